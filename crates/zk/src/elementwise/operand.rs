//! The inputs of element-wise operations.

use crate::error::{Result, check_shape};
use cyclotome_math::field::Field;
use cyclotome_runtime::{Buffer, View, ViewMut};

/// An input of an element-wise operation. Buffers, views and field elements convert into it.
#[derive(Clone, Copy, Debug)]
pub enum Operand<'a, F: Field> {
    /// A vector with the length and the device of the output.
    Vector(View<'a, F>),
    /// A vector over the base field of `F`, with the length and the device of the output.
    Base(View<'a, F::Base>),
    /// A value that is broadcast to every index.
    Scalar(F),
    /// The previous contents of the output, for an in-place operation.
    Output,
}

impl<'a, F: Field> From<View<'a, F>> for Operand<'a, F> {
    fn from(vector: View<'a, F>) -> Self {
        Self::Vector(vector)
    }
}

impl<'a, F: Field> From<&'a Buffer<F>> for Operand<'a, F> {
    fn from(vector: &'a Buffer<F>) -> Self {
        Self::Vector(vector.view())
    }
}

impl<F: Field> From<F> for Operand<'_, F> {
    fn from(scalar: F) -> Self {
        Self::Scalar(scalar)
    }
}

impl<F: Field> Operand<'_, F> {
    /// The placeholder for an operand that a formula does not read.
    pub(super) const UNUSED: Self = Self::Scalar(F::ZERO);

    /// Checks that a vector operand has the device and the length of `output`.
    pub(super) fn check_matches(self, output: &ViewMut<'_, F>) -> Result<()> {
        let (device, len) = match self {
            Self::Vector(vector) => (vector.device(), vector.len()),
            Self::Base(vector) => (vector.device(), vector.len()),
            Self::Scalar(_) | Self::Output => return Ok(()),
        };
        output.device().check_same(device)?;
        check_shape("length of an operand", output.len(), len)
    }

    /// Returns whether all values are known to be in the base field.
    pub(super) fn is_in_base_field(self) -> bool {
        match self {
            Self::Base(_) => true,
            Self::Scalar(value) => value.coefficients()[1..]
                .iter()
                .all(|coefficient| coefficient.is_zero()),
            Self::Vector(_) | Self::Output => false,
        }
    }
}
