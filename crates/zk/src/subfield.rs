//! The bound for inputs that may be in a field or in its base field.

use cyclotome_math::field::{Extendable, Extension, Field};
use cyclotome_runtime::{Device, MatrixView, Shape};

/// Implemented by `F` itself and by its base field, and by no other type.
pub trait Subfield<F: Field>: Field<Base = F::Base> + Sealed<F> {}

impl<F: Field, T: Field<Base = F::Base> + Sealed<F>> Subfield<F> for T {}

/// A matrix over a [`Subfield`] of `F`, without a type parameter for the subfield.
#[derive(Clone, Copy)]
pub enum SubfieldMatrix<'a, F: Field> {
    /// The elements are in `F`.
    Field(MatrixView<'a, F>),
    /// `F` is a proper extension, and the elements are in its base field.
    Base(MatrixView<'a, F::Base>),
}

impl<'a, F: Field> SubfieldMatrix<'a, F> {
    pub(crate) fn shape(self) -> Shape {
        match self {
            Self::Field(matrix) => matrix.shape(),
            Self::Base(matrix) => matrix.shape(),
        }
    }

    pub(crate) fn device(self) -> &'a Device {
        match self {
            Self::Field(matrix) => matrix.device(),
            Self::Base(matrix) => matrix.device(),
        }
    }
}

/// Seals [`Subfield`]: the kernels handle exactly the two cases of [`SubfieldMatrix`].
pub trait Sealed<F: Field>: Sized {
    /// Wraps `matrix` in the variant for this subfield.
    fn erase_subfield(matrix: MatrixView<'_, Self>) -> SubfieldMatrix<'_, F>;
}

impl<F: Field> Sealed<F> for F {
    fn erase_subfield(matrix: MatrixView<'_, F>) -> SubfieldMatrix<'_, F> {
        SubfieldMatrix::Field(matrix)
    }
}

impl<F: Extendable<D>, const D: usize> Sealed<Extension<F, D>> for F {
    fn erase_subfield(matrix: MatrixView<'_, F>) -> SubfieldMatrix<'_, Extension<F, D>> {
        SubfieldMatrix::Base(matrix)
    }
}
