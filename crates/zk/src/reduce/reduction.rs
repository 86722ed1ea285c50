//! The description of a reduction, which both back ends consume.

use crate::subfield::SubfieldMatrix;
use cyclotome_math::field::Field;
use cyclotome_math::vector::Fold;
use cyclotome_runtime::{MatrixView, View};

/// A reduction of each column of `input` to one element of `F`.
#[derive(Clone, Copy)]
pub enum Reduction<'a, F: Field> {
    /// The sum or the product of the column.
    Fold {
        input: MatrixView<'a, F>,
        fold: Fold,
    },
    /// The dot product of the column and `weights`.
    Dot {
        input: SubfieldMatrix<'a, F>,
        weights: View<'a, F>,
    },
    /// The value at `point` of the polynomial whose coefficients are the column.
    Evaluate {
        input: SubfieldMatrix<'a, F>,
        point: F,
    },
}

impl<'a, F: Field> Reduction<'a, F> {
    pub(super) fn input(self) -> SubfieldMatrix<'a, F> {
        match self {
            Self::Fold { input, .. } => SubfieldMatrix::Field(input),
            Self::Dot { input, .. } | Self::Evaluate { input, .. } => input,
        }
    }
}
