//! The public bit-reversal permutations.

use super::base_matrix::{BaseMatrix, BaseMatrixMut, BaseShape};
use super::ops::NttOps;
use crate::error::exact_log;
use crate::{DeviceField, Domain, Error, Result};
use cyclotome_runtime::{Device, MatrixView, MatrixViewMut, Shape};

/// Applies the bit-reversal permutation to the rows of `matrix`, which converts either
/// [`Order`](crate::Order) to the other. The results are canonical.
///
/// ```
/// use cyclotome_runtime::{Buffer, Device};
/// use cyclotome_zk::field::Goldilocks;
///
/// let mut column = Buffer::from_slice(&Device::best()?, &[0, 1, 2, 3].map(Goldilocks::new))?;
/// cyclotome_zk::bit_reverse(&mut column)?;
/// assert_eq!(column.to_vec()?, [0, 2, 1, 3].map(Goldilocks::new));
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
///
/// # Errors
/// - [`Error::NotPowerOfTwo`] or [`Error::DomainTooLarge`] if the row count is not the size of a
///   [`Domain`] of the field.
/// - [`Error::RowTooLong`] if the row stride is 4 GiB or more.
/// - [`Error::Runtime`] if the device fails or runs out of memory.
#[doc(alias = "reverse_matrix_index_bits")]
pub fn bit_reverse<'a, F: DeviceField>(matrix: impl Into<MatrixViewMut<'a, F>>) -> Result<()> {
    let matrix = matrix.into();
    check_row_count::<F>(matrix.shape().rows)?;
    F::Base::bit_reverse_rows(BaseMatrixMut::from_view(matrix)?)
}

/// Writes the rows of `input` to `output`, permuted as by [`bit_reverse`]. The layouts may differ.
///
/// # Errors
/// - The errors of [`bit_reverse`], for either matrix.
/// - [`Error::Runtime`] if the matrices differ in their dimensions or device.
pub fn bit_reverse_into<'a, F: DeviceField>(
    input: impl Into<MatrixView<'a, F>>,
    output: impl Into<MatrixViewMut<'a, F>>,
) -> Result<()> {
    let (input, output) = (input.into(), output.into());
    check_row_count::<F>(input.shape().rows)?;
    F::Base::bit_reverse_rows_into(
        BaseMatrix::from_view(input)?,
        BaseMatrixMut::from_view(output)?,
    )
}

/// Returns the device memory in bytes that [`bit_reverse`] allocates for a matrix of `F` with `shape`.
pub(crate) fn bit_reverse_scratch_bytes<F: DeviceField>(device: &Device, shape: Shape) -> usize {
    if device.is_cpu() {
        return 0;
    }
    let batch = BaseShape::of::<F>(shape).batch_shape::<F::Base>(device);
    batch.span_bytes::<F::Base>()
}

fn check_row_count<F: DeviceField>(row_count: usize) -> Result<()> {
    let log_len = exact_log("the number of rows", row_count)?;
    let limit = Domain::<F::Base>::MAX_LOG_LEN;
    if log_len > limit {
        return Err(Error::DomainTooLarge {
            field: F::NAME,
            log_len,
            limit,
        });
    }
    Ok(())
}
