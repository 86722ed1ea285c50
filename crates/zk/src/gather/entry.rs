//! The per-field entry point of the row gather: validation and device dispatch.

use super::{cpu, gpu};
use crate::error::{Error, Result, check_shape};
use bytemuck::{cast_slice, cast_slice_mut};
use cyclotome_kernels::zk::vector::VectorKernels;
use cyclotome_math::{field, with_fields};
use cyclotome_runtime::{MatrixView, MatrixViewMut, Shape};

/// A field whose row gather is compiled in this crate.
pub trait GatherOps: VectorKernels {
    /// Implements [`gather_rows`](super::gather_rows).
    fn run_gather(
        input: MatrixView<'_, Self>,
        indices: &[usize],
        output: MatrixViewMut<'_, Self>,
    ) -> Result<()>;
}

macro_rules! impl_gather_ops {
    ($($($_name:ident: $field:ident),+;)+) => {$($(
        impl GatherOps for field::$field {
            #[inline(never)]
            fn run_gather(
                input: MatrixView<'_, Self>,
                indices: &[usize],
                output: MatrixViewMut<'_, Self>,
            ) -> Result<()> {
                gather_rows(input, indices, output)
            }
        }
    )+)+};
}
with_fields!(vector, [impl_gather_ops]);

fn gather_rows<F: VectorKernels>(
    input: MatrixView<'_, F>,
    indices: &[usize],
    output: MatrixViewMut<'_, F>,
) -> Result<()> {
    let (device, input_shape, output_shape) = (output.device(), input.shape(), output.shape());
    let (rows, columns) = (output_shape.rows, output_shape.columns);
    let _span = tracing::debug_span!("gather_rows", field = F::NAME, rows, columns).entered();
    device.check_same(input.device())?;
    check_shapes(input_shape, indices, output_shape)?;
    if output_shape.is_empty() {
        return Ok(());
    }
    if device.is_cpu() {
        cpu::gather_rows(
            size_of::<F>(),
            (cast_slice(input.elements().host_slice()), input_shape),
            indices,
            (
                cast_slice_mut(output.elements().host_slice_mut()),
                output_shape,
            ),
        );
        Ok(())
    } else {
        // SAFETY: `check_shapes` has checked both shapes and every index.
        unsafe { gpu::gather_rows(input, indices, output) }
    }
}

fn check_shapes(input: Shape, indices: &[usize], output: Shape) -> Result<()> {
    check_shape("number of rows", indices.len(), output.rows)?;
    check_shape("number of columns", input.columns, output.columns)?;
    let rows = input.rows;
    match indices.iter().find(|&&row| row >= rows) {
        Some(&row) => Err(Error::NoSuchRow { row, rows }),
        None => Ok(()),
    }
}
