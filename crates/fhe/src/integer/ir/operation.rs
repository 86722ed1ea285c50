//! The operations of a program, and their typing rules.

use crate::{Error, Result, ValueType};

/// An operation on one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unary {
    /// `wrapping_neg`, for unsigned integers too.
    Neg,
    /// `!`
    Not,
    /// `wrapping_abs`
    Abs,
}

/// An operation on two values of the same type.
///
/// The amount of a shift or rotation may have any integer type. Booleans support only the bitwise
/// operations, the comparisons, `Min` and `Max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binary {
    /// `wrapping_add`
    Add,
    /// `wrapping_sub`
    Sub,
    /// `wrapping_mul`
    Mul,
    /// `wrapping_div`. Division by zero sets all bits, except that a negative dividend yields 1.
    Div,
    /// `wrapping_rem`. Division by zero yields the dividend.
    Rem,
    /// `&`
    And,
    /// `|`
    Or,
    /// `^`
    Xor,
    /// `<<`. An amount that is negative or at least the width yields 0.
    Shl,
    /// `>>`. An amount that is negative or at least the width yields 0, or -1 for a negative value.
    Shr,
    /// `wrapping_shl`: `<<` by the amount modulo the width.
    WrappingShl,
    /// `wrapping_shr`: `>>` by the amount modulo the width.
    WrappingShr,
    /// `rotate_left`, by the amount modulo the width.
    RotateLeft,
    /// `rotate_right`, by the amount modulo the width.
    RotateRight,
    /// `min`
    Min,
    /// `max`
    Max,
    /// `==`
    Eq,
    /// `!=`
    Ne,
    /// `<`
    Lt,
    /// `<=`
    Le,
    /// `>`
    Gt,
    /// `>=`
    Ge,
    /// The flag of `overflowing_add`.
    AddOverflows,
    /// The flag of `overflowing_sub`.
    SubOverflows,
    /// The flag of `overflowing_mul`.
    MulOverflows,
    /// The flag of `overflowing_div` and `overflowing_rem`, which is set for `T::MIN / -1`.
    DivOverflows,
}

/// An operation that reduces a column to a single value. It is the identity on a single value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The wrapping sum.
    Sum,
    /// The minimum. For booleans, whether all are true.
    Min,
    /// The maximum. For booleans, whether any is true.
    Max,
}

impl Unary {
    pub(super) fn check_operand(self, operand: ValueType) -> Result<()> {
        match (self, operand) {
            (Self::Not, _) | (Self::Abs, ValueType::Signed(_)) => Ok(()),
            (Self::Neg, _) => check_integer(operand),
            (Self::Abs, _) => Err(type_mismatch("a signed integer", operand)),
        }
    }
}

impl Binary {
    /// Returns whether this is a shift or a rotation, whose second operand may have any integer type.
    pub fn is_shift(self) -> bool {
        matches!(
            self,
            Self::Shl
                | Self::Shr
                | Self::WrappingShl
                | Self::WrappingShr
                | Self::RotateLeft
                | Self::RotateRight
        )
    }

    /// Returns whether this is a predicate: a comparison or an overflow flag, with a `bool` result.
    #[doc(alias = "is_predicate")]
    pub fn is_test(self) -> bool {
        use Binary::*;
        let overflows = [AddOverflows, SubOverflows, MulOverflows, DivOverflows];
        self.is_comparison() || overflows.contains(&self)
    }

    fn is_comparison(self) -> bool {
        matches!(
            self,
            Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge
        )
    }

    pub(super) fn result_type(self, left: ValueType, right: ValueType) -> Result<ValueType> {
        let accepts_bool = matches!(
            self,
            Self::And | Self::Or | Self::Xor | Self::Min | Self::Max
        );
        if !accepts_bool && !self.is_comparison() {
            check_integer(left)?;
            check_integer(right)?;
        }
        if !self.is_shift() {
            check_same_type(left, right)?;
        }
        Ok(if self.is_test() {
            ValueType::Bool
        } else {
            left
        })
    }
}

pub(super) fn check_integer(value_type: ValueType) -> Result<()> {
    match value_type {
        ValueType::Unsigned(_) | ValueType::Signed(_) => value_type.check(),
        _ => Err(type_mismatch("an integer", value_type)),
    }
}

pub(super) fn check_same_type(expected: ValueType, actual: ValueType) -> Result<()> {
    if expected != actual {
        return Err(type_mismatch(expected, actual));
    }
    Ok(())
}

fn type_mismatch(expected: impl ToString, actual: ValueType) -> Error {
    Error::Type {
        expected: expected.to_string(),
        actual,
    }
}
