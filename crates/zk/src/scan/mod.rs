//! Prefix sums and prefix products of columns.

mod cpu;
pub(crate) mod entry;
pub(crate) mod gpu;
mod kind;
mod operator;

pub use kind::Scan;

use crate::{Result, VectorOpsField};
use cyclotome_runtime::{MatrixView, MatrixViewMut};

/// Writes the prefix sums or prefix products of each column of `input` to `output`.
///
/// The matrices must have the same dimensions and layout, and may differ in stride.
///
/// # Errors
/// [`Error::WrongLayout`](crate::Error::WrongLayout) if the layouts differ.
/// [`Error::Runtime`](crate::Error::Runtime) if the dimensions or the devices differ, or if the device runs
/// out of memory or fails.
///
/// # Examples
/// ```
/// # use cyclotome_runtime::{Buffer, Device};
/// # use cyclotome_zk::{Fold, Scan, field::BabyBear, scan};
/// # let device = Device::best()?;
/// let input = Buffer::from_slice(&device, &[2, 3, 4].map(BabyBear::new))?;
/// let mut output = Buffer::zeroed(&device, 3)?;
/// scan(Scan::exclusive(Fold::Product), &input, &mut output)?;
/// assert_eq!(output.to_vec()?, [1, 2, 6].map(BabyBear::new));
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[doc(alias("prefix_sum", "prefix_product", "cumsum", "cumprod"))]
pub fn scan<'a, F: VectorOpsField>(
    scan: Scan,
    input: impl Into<MatrixView<'a, F>>,
    output: impl Into<MatrixViewMut<'a, F>>,
) -> Result<()> {
    F::run_scan(scan, Some(input.into()), output.into())
}

/// Replaces each column of `matrix` by its prefix sums or prefix products. See [`scan`].
///
/// # Errors
/// [`Error::Runtime`](crate::Error::Runtime) if the device runs out of memory or fails.
pub fn scan_in_place<'a, F: VectorOpsField>(
    scan: Scan,
    matrix: impl Into<MatrixViewMut<'a, F>>,
) -> Result<()> {
    F::run_scan(scan, None, matrix.into())
}
