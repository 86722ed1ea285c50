//! Copies of selected rows.

mod cpu;
pub(crate) mod entry;
pub(crate) mod gpu;

use crate::{Result, VectorOpsField};
use cyclotome_runtime::{MatrixView, MatrixViewMut};

/// Copies row `indices[i]` of `input` to row `i` of `output`.
///
/// Indices may repeat, and the matrices may differ in layout. Elements are copied bit for bit. On a GPU,
/// the call waits until `indices` has been uploaded.
///
/// # Errors
/// [`Error::NoSuchRow`](crate::Error::NoSuchRow) if an index is out of range.
/// [`Error::Runtime`](crate::Error::Runtime) if `output` does not have `indices.len()` rows and the columns
/// of `input`, if the matrices are on different devices, or if the device fails.
///
/// # Examples
/// ```
/// # use cyclotome_runtime::{Buffer, Device};
/// # use cyclotome_zk::{field::BabyBear, gather_rows};
/// # let device = Device::best()?;
/// let input = Buffer::from_slice(&device, &[10, 11, 12].map(BabyBear::new))?;
/// let mut output = Buffer::zeroed(&device, 2)?;
/// gather_rows(&input, &[2, 0], &mut output)?;
/// assert_eq!(output.to_vec()?, [12, 10].map(BabyBear::new));
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
pub fn gather_rows<'a, F: VectorOpsField>(
    input: impl Into<MatrixView<'a, F>>,
    indices: &[usize],
    output: impl Into<MatrixViewMut<'a, F>>,
) -> Result<()> {
    F::run_gather(input.into(), indices, output.into())
}
