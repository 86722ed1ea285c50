//! Element-wise arithmetic on vectors.
//!
//! Each function writes its first argument. The other arguments are [`Operand`]s: vectors of the same
//! length, scalars, or the previous contents of the output. Results are in canonical form.
//!
//! # Errors
//! Each function returns [`Error::Runtime`](crate::Error::Runtime) if a vector operand differs from the
//! output in length or device, or if the device runs out of memory or fails.
//!
//! # Examples
//! ```
//! # use cyclotome_runtime::{Buffer, Device};
//! use cyclotome_zk::elementwise::{self, Operand};
//! use cyclotome_zk::field::{BabyBear, BabyBear4, Extension, Field};
//!
//! # let device = Device::best()?;
//! let column = Buffer::from_slice(&device, &[5, 6].map(BabyBear::new))?;
//! let challenge = Extension([1, 2, 3, 4].map(BabyBear::new));
//! let mut sum = Buffer::from_slice(&device, &[BabyBear4::ONE; 2])?;
//!
//! // sum = sum·challenge + column
//! elementwise::mul_add(&mut sum, Operand::Output, challenge, Operand::Base(column.view()))?;
//! assert_eq!(sum.to_vec()?[0], challenge + BabyBear::new(5).into());
//! # Ok::<(), cyclotome_zk::Error>(())
//! ```

mod cpu;
pub(crate) mod entry;
pub(crate) mod gpu;
mod operand;

pub use operand::Operand;

use crate::{Result, VectorOpsField};
use cyclotome_math::vector::Formula;
use cyclotome_runtime::ViewMut;

/// Sets `output[i] = a[i]` in canonical form. With [`Operand::Base`], this embeds a vector in an extension.
///
/// # Errors
/// Returns the [errors common to this module](self#errors).
pub fn assign<'a, F: VectorOpsField>(
    output: impl Into<ViewMut<'a, F>>,
    a: impl Into<Operand<'a, F>>,
) -> Result<()> {
    add(output, a, F::ZERO)
}

/// Sets `output[i] = a[i] + b[i]`.
///
/// # Errors
/// Returns the [errors common to this module](self#errors).
pub fn add<'a, F: VectorOpsField>(
    output: impl Into<ViewMut<'a, F>>,
    a: impl Into<Operand<'a, F>>,
    b: impl Into<Operand<'a, F>>,
) -> Result<()> {
    F::run_arithmetic(
        Formula::Add,
        output.into(),
        [a.into(), b.into(), Operand::UNUSED],
    )
}

/// Sets `output[i] = a[i] - b[i]`.
///
/// # Errors
/// Returns the [errors common to this module](self#errors).
pub fn sub<'a, F: VectorOpsField>(
    output: impl Into<ViewMut<'a, F>>,
    a: impl Into<Operand<'a, F>>,
    b: impl Into<Operand<'a, F>>,
) -> Result<()> {
    F::run_arithmetic(
        Formula::Sub,
        output.into(),
        [a.into(), b.into(), Operand::UNUSED],
    )
}

/// Sets `output[i] = a[i] * b[i]`.
///
/// # Errors
/// Returns the [errors common to this module](self#errors).
#[doc(alias = "hadamard")]
pub fn mul<'a, F: VectorOpsField>(
    output: impl Into<ViewMut<'a, F>>,
    a: impl Into<Operand<'a, F>>,
    b: impl Into<Operand<'a, F>>,
) -> Result<()> {
    F::run_arithmetic(
        Formula::Mul,
        output.into(),
        [a.into(), b.into(), Operand::UNUSED],
    )
}

/// Sets `output[i] = a[i] * b[i] + c[i]`.
///
/// # Errors
/// Returns the [errors common to this module](self#errors).
#[doc(alias = "axpy")]
pub fn mul_add<'a, F: VectorOpsField>(
    output: impl Into<ViewMut<'a, F>>,
    a: impl Into<Operand<'a, F>>,
    b: impl Into<Operand<'a, F>>,
    c: impl Into<Operand<'a, F>>,
) -> Result<()> {
    F::run_arithmetic(
        Formula::MulAdd,
        output.into(),
        [a.into(), b.into(), c.into()],
    )
}

/// Sets `output[i] = -a[i]`.
///
/// # Errors
/// Returns the [errors common to this module](self#errors).
pub fn neg<'a, F: VectorOpsField>(
    output: impl Into<ViewMut<'a, F>>,
    a: impl Into<Operand<'a, F>>,
) -> Result<()> {
    sub(output, F::ZERO, a)
}

/// Sets `output[i] = a[i] * a[i]`.
///
/// # Errors
/// Returns the [errors common to this module](self#errors).
pub fn square<'a, F: VectorOpsField>(
    output: impl Into<ViewMut<'a, F>>,
    a: impl Into<Operand<'a, F>>,
) -> Result<()> {
    let a = a.into();
    mul(output, a, a)
}

/// Sets `output[i]` to `a[i]` raised to the power `exponent`, with 0^0 = 1.
///
/// # Errors
/// Returns the [errors common to this module](self#errors).
pub fn pow<'a, F: VectorOpsField>(
    output: impl Into<ViewMut<'a, F>>,
    a: impl Into<Operand<'a, F>>,
    exponent: u64,
) -> Result<()> {
    F::run_power(output.into(), a.into(), exponent)
}

/// Sets `output[i] = 1 / a[i]` by Montgomery's batch inversion.
///
/// A zero maps to zero and does not affect the other results.
///
/// # Errors
/// Returns the [errors common to this module](self#errors).
///
/// # Examples
/// ```
/// # use cyclotome_runtime::{Buffer, Device};
/// # use cyclotome_zk::elementwise::{self, Operand};
/// # use cyclotome_zk::field::{BabyBear, Field};
/// # let device = Device::best()?;
/// let mut values = Buffer::from_slice(&device, &[2, 0].map(BabyBear::new))?;
/// elementwise::inverse(&mut values, Operand::Output)?;
/// assert_eq!(values.to_vec()?, [BabyBear::new(2).inverse_or_zero(), BabyBear::ZERO]);
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[doc(alias("batch_inverse", "batch_multiplicative_inverse"))]
pub fn inverse<'a, F: VectorOpsField>(
    output: impl Into<ViewMut<'a, F>>,
    a: impl Into<Operand<'a, F>>,
) -> Result<()> {
    F::run_batch_inversion(output.into(), a.into())
}
