//! The abstract syntax tree of an assignment.

use std::ops::Range;

use crate::{
    ValueType,
    integer::{Binary, Reduction, U256, Unary},
};

/// An index into [`Assignment::expressions`].
pub(super) type ExpressionId = usize;

/// `NAME = EXPRESSION`
pub(super) struct Assignment {
    pub name: String,
    pub name_span: Range<usize>,
    /// All subexpressions in post-order, so that no pass needs recursion. The last is the root.
    pub expressions: Vec<Expression>,
}

pub(super) struct Expression {
    pub kind: ExpressionKind,
    /// The byte range in the source text.
    pub span: Range<usize>,
}

/// Parentheses and braces only group, and have no variant.
#[derive(Clone)]
pub(super) enum ExpressionKind {
    Literal(IntegerLiteral),
    /// `true`, `false`, `T::MIN` or `T::MAX`, in two's complement.
    Constant(U256, ValueType),
    /// A column, or the result of an earlier assignment.
    Name(String),
    /// `-`, which unlike `wrapping_neg` accepts only signed integers.
    Minus(ExpressionId),
    Unary(Unary, ExpressionId),
    /// The flag of `overflowing_neg`.
    NegOverflows(ExpressionId),
    Binary(Binary, [ExpressionId; 2]),
    /// `&&` or `||`, which unlike `&` and `|` accept only booleans.
    Logical(Binary, [ExpressionId; 2]),
    Reduce(Reduction, ExpressionId),
    Cast(ExpressionId, ValueType),
    /// The condition and the two branches.
    If([ExpressionId; 3]),
    /// The result of an `overflowing_*` method. A field access replaces it by one of its elements.
    Tuple(Box<[ExpressionKind; 2]>),
}

/// An integer literal. It includes a preceding minus sign, so that `-128i8` is in range.
#[derive(Clone, Copy)]
pub(super) struct IntegerLiteral {
    pub is_negative: bool,
    pub magnitude: U256,
    pub suffix: Option<ValueType>,
}

/// Returns the absolute values of the minimum and the maximum of `value_type`.
pub(super) fn limit_magnitudes(value_type: ValueType) -> (U256, U256) {
    let all_ones = U256::MAX >> (256 - value_type.bits());
    match value_type {
        ValueType::Signed(width) => (U256::ONE << (width - 1), all_ones >> 1),
        _ => (U256::ZERO, all_ones),
    }
}
