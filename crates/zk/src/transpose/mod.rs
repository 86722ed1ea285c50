//! Copies of a matrix to another layout or stride.
//!
//! A copy depends only on the size of an element, so the implementation is not generic over the field.

mod cpu;
mod gpu;

use crate::error::{Result, check_shape};
use cyclotome_math::field::Field;
use cyclotome_runtime::{Layout, MatrixView, MatrixViewMut, Shape, View, ViewMut};
use tracing::debug_span;

/// Copies `input` to `output`, which must have the same dimensions and may have any layout and stride.
///
/// Elements are copied bit for bit. To transpose, pass [`input.transposed()`](MatrixView::transposed).
///
/// ```
/// use cyclotome_runtime::Device;
/// use cyclotome_zk::field::Goldilocks;
/// use cyclotome_zk::{Matrix, Shape, copy_matrix};
///
/// let device = Device::best()?;
/// let input = Matrix::from_rows(&device, &[1, 2, 3, 4, 5, 6].map(Goldilocks::new), 3)?;
/// let mut output = Matrix::zeroed(&device, Shape::row_major(3, 2))?;
/// copy_matrix(input.view().transposed(), &mut output)?;
/// assert_eq!(output.to_rows()?, [1, 4, 2, 5, 3, 6].map(Goldilocks::new));
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
///
/// # Errors
/// Returns [`Error::Runtime`](crate::Error::Runtime) if the matrices differ in their dimensions or
/// device, or if the device fails.
#[doc(alias = "transpose")]
pub fn copy_matrix<'a, 'b, F: Field>(
    input: impl Into<MatrixView<'a, F>>,
    output: impl Into<MatrixViewMut<'b, F>>,
) -> Result<()> {
    const {
        assert!(
            matches!(
                (size_of::<F>(), align_of::<F>()),
                (4 | 16, 4..) | (8, 8..) | (32, 16..)
            ),
            "no matrix copy supports the size and alignment of this field"
        );
    }
    let (input, output) = (input.into(), output.into());
    let (input_shape, output_shape) = (input.shape(), output.shape());
    let (input, output) = (input.elements().cast()?, output.elements().cast()?);
    copy_matrix_bytes(input, input_shape, output, output_shape, size_of::<F>())
}

/// Implements [`copy_matrix`] for elements of `element_bytes` bytes, in which the shapes are measured.
///
/// # Panics
/// Panics unless each view holds exactly the span of its shape, and `element_bytes` is 4, 8, 16 or 32.
#[inline(never)]
pub(crate) fn copy_matrix_bytes(
    input: View<'_, u8>,
    mut input_shape: Shape,
    mut output: ViewMut<'_, u8>,
    mut output_shape: Shape,
    element_bytes: usize,
) -> Result<()> {
    let Shape { rows, columns, .. } = input_shape;
    let _span = debug_span!("copy_matrix", rows, columns).entered();
    output.device().check_same(input.device())?;
    check_shape("number of rows", rows, output_shape.rows)?;
    check_shape("number of columns", columns, output_shape.columns)?;
    // The back ends require a row-major input.
    if input_shape.layout == Layout::ColumnMajor {
        (input_shape, output_shape) = (input_shape.transposed(), output_shape.transposed());
    }
    let has_same_order = output_shape.layout == input_shape.layout || rows <= 1 || columns <= 1;
    if input_shape.is_empty()
        || (has_same_order && !input_shape.has_gaps() && !output_shape.has_gaps())
    {
        return Ok(output.copy_from(input)?);
    }
    if output.device().is_cpu() {
        cpu::copy(
            input.host_slice(),
            input_shape,
            output.host_slice_mut(),
            output_shape,
            element_bytes,
        );
        Ok(())
    } else {
        gpu::copy(input, input_shape, output, output_shape, element_bytes)
    }
}
