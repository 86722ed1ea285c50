//! Sums, products and dot products of columns.

mod cpu;
pub(crate) mod entry;
pub(crate) mod gpu;
pub(crate) mod reduction;
mod segment_plan;
mod segments;

pub use segments::Segments;

use crate::{Fold, Result, Subfield, VectorOpsField};
use cyclotome_runtime::{Buffer, MatrixView, View, ViewMut};
use reduction::Reduction;

/// Returns the sum or the product of each column of `input`.
///
/// The result is allocated on the device of `input`. An empty column reduces to [`Fold::identity`]. To
/// reduce rows, pass [`input.transposed()`](MatrixView::transposed).
///
/// # Errors
/// [`Error::Runtime`](crate::Error::Runtime) if the device runs out of memory or fails.
///
/// # Examples
/// ```
/// # use cyclotome_runtime::{Buffer, Device};
/// # use cyclotome_zk::{Fold, MatrixView, Shape, field::BabyBear, reduce};
/// # let device = Device::best()?;
/// let values = Buffer::from_slice(&device, &[1, 2, 3, 4].map(BabyBear::new))?;
/// let matrix = MatrixView::new(values.view(), Shape::row_major(2, 2))?;
/// assert_eq!(reduce(Fold::Sum, matrix)?.to_vec()?, [4, 6].map(BabyBear::new));
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
pub fn reduce<'a, F: VectorOpsField>(
    fold: Fold,
    input: impl Into<MatrixView<'a, F>>,
) -> Result<Buffer<F>> {
    let input = input.into();
    F::run_reduction(Reduction::Fold { input, fold })
}

/// Writes the sum or the product of each column of `input` to `output`. See [`reduce`].
///
/// # Errors
/// [`Error::Runtime`](crate::Error::Runtime) if `output` does not have one element per column or is on
/// another device, or if the device runs out of memory or fails.
pub fn reduce_into<'a, F: VectorOpsField>(
    fold: Fold,
    input: impl Into<MatrixView<'a, F>>,
    output: impl Into<ViewMut<'a, F>>,
) -> Result<()> {
    let input = input.into();
    F::run_reduction_into(Reduction::Fold { input, fold }, output.into())
}

/// Returns the dot product of each column of `input` with `weights`: the sum of `column[i] * weights[i]`.
///
/// `input` may be over the base field of `weights`. The result is allocated on the device of `input`.
///
/// # Errors
/// [`Error::Runtime`](crate::Error::Runtime) if `weights` does not have one element per row or is on
/// another device, or if the device runs out of memory or fails.
///
/// # Examples
/// ```
/// # use cyclotome_runtime::{Buffer, Device};
/// # use cyclotome_zk::{dot, field::BabyBear};
/// # let device = Device::best()?;
/// let column = Buffer::from_slice(&device, &[1, 2].map(BabyBear::new))?;
/// let weights = Buffer::from_slice(&device, &[10, 100].map(BabyBear::new))?;
/// assert_eq!(dot(&column, &weights)?.to_vec()?, [BabyBear::new(210)]);
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[doc(alias("inner_product", "columnwise_dot_product"))]
pub fn dot<'a, T: Subfield<F>, F: VectorOpsField>(
    input: impl Into<MatrixView<'a, T>>,
    weights: impl Into<View<'a, F>>,
) -> Result<Buffer<F>> {
    let (input, weights) = (T::erase_subfield(input.into()), weights.into());
    F::run_reduction(Reduction::Dot { input, weights })
}

/// Writes the dot product of each column of `input` with `weights` to `output`. See [`dot`].
///
/// # Errors
/// [`Error::Runtime`](crate::Error::Runtime) if `weights` does not have one element per row, if `output`
/// does not have one element per column, if the arguments are on different devices, or if the device runs
/// out of memory or fails.
pub fn dot_into<'a, T: Subfield<F>, F: VectorOpsField>(
    input: impl Into<MatrixView<'a, T>>,
    weights: impl Into<View<'a, F>>,
    output: impl Into<ViewMut<'a, F>>,
) -> Result<()> {
    let (input, weights) = (T::erase_subfield(input.into()), weights.into());
    F::run_reduction_into(Reduction::Dot { input, weights }, output.into())
}
