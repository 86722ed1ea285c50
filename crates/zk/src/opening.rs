//! Openings of polynomials in coefficient form. Each column of a matrix is one polynomial.

use crate::reduce::reduction::Reduction;
use crate::{Result, Subfield, VectorOpsField};
use cyclotome_runtime::{Buffer, MatrixView, MatrixViewMut};

/// Evaluates each column of `coefficients` at `point`. Row `i` holds the coefficients of x^i.
///
/// The coefficients may be in the base field of `point`. The result has one element per column, and is
/// allocated on the device of `coefficients`.
///
/// # Errors
/// [`Error::Runtime`](crate::Error::Runtime) if the device runs out of memory or fails.
///
/// # Examples
/// ```
/// # use cyclotome_runtime::{Buffer, Device};
/// # use cyclotome_zk::{evaluate, field::BabyBear};
/// # let device = Device::best()?;
/// // 1 + 2x + 3x² at x = 10
/// let coefficients = Buffer::from_slice(&device, &[1, 2, 3].map(BabyBear::new))?;
/// assert_eq!(evaluate(&coefficients, BabyBear::new(10))?.to_vec()?, [BabyBear::new(321)]);
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[doc(alias("horner", "eval_poly"))]
pub fn evaluate<'a, T: Subfield<F>, F: VectorOpsField>(
    coefficients: impl Into<MatrixView<'a, T>>,
    point: F,
) -> Result<Buffer<F>> {
    let input = T::erase_subfield(coefficients.into());
    F::run_reduction(Reduction::Evaluate { input, point })
}

/// Divides each column of `coefficients` by x - `point` in place, and returns the remainders.
///
/// Row `i` holds the coefficients of x^i, so the last row of the quotients is zero. The remainder of a
/// column is its value at `point`.
///
/// # Errors
/// [`Error::Runtime`](crate::Error::Runtime) if the device runs out of memory or fails.
///
/// # Examples
/// ```
/// # use cyclotome_runtime::{Buffer, Device};
/// # use cyclotome_zk::{divide_by_linear, field::BabyBear};
/// # let device = Device::best()?;
/// // 1 + 2x + 3x² = (x - 10)(32 + 3x) + 321
/// let mut coefficients = Buffer::from_slice(&device, &[1, 2, 3].map(BabyBear::new))?;
/// let remainders = divide_by_linear(&mut coefficients, BabyBear::new(10))?;
/// assert_eq!(coefficients.to_vec()?, [32, 3, 0].map(BabyBear::new));
/// assert_eq!(remainders.to_vec()?, [BabyBear::new(321)]);
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[doc(alias("synthetic_division", "ruffini"))]
pub fn divide_by_linear<'a, F: VectorOpsField>(
    coefficients: impl Into<MatrixViewMut<'a, F>>,
    point: F,
) -> Result<Buffer<F>> {
    F::run_synthetic_division(coefficients.into(), point)
}
