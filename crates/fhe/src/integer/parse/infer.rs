//! Type inference for integer literals without a suffix, following Rust's rules.
//!
//! One pass propagates types from operands to results, and a second from results back to operands,
//! so each expression is visited twice.

use super::ast::{Expression, ExpressionId, ExpressionKind};
use crate::{
    ValueType,
    integer::{Binary, Unary},
};

/// The type of the amount of `rotate_left`, `wrapping_shl` and the like, as in Rust.
const METHOD_AMOUNT_TYPE: ValueType = ValueType::Unsigned(32);

/// Returns the type that its context expects of each expression, if the context determines one.
pub(super) fn infer_expected_types(
    expressions: &[Expression],
    type_of_name: impl Fn(&str) -> Option<ValueType>,
) -> Vec<Option<ValueType>> {
    let own_types = synthesize_types(expressions, type_of_name);
    let mut expected = vec![None; expressions.len()];
    for (id, expression) in expressions.iter().enumerate().rev() {
        let outer = expected[id];
        match expression.kind {
            ExpressionKind::Minus(operand)
            | ExpressionKind::Unary(_, operand)
            | ExpressionKind::Reduce(_, operand) => expected[operand] = outer,
            ExpressionKind::Binary(operation, [value, amount]) if operation.is_shift() => {
                let is_method = !matches!(operation, Binary::Shl | Binary::Shr);
                expected[value] = outer;
                expected[amount] = is_method.then_some(METHOD_AMOUNT_TYPE);
            }
            ExpressionKind::Binary(operation, [left, right]) if operation.is_test() => {
                let common = own_types[right].or(own_types[left]);
                (expected[left], expected[right]) = (common, common);
            }
            ExpressionKind::Binary(_, [left, right]) | ExpressionKind::If([_, left, right]) => {
                let common = own_types[id].or(outer);
                (expected[left], expected[right]) = (common, common);
            }
            ExpressionKind::Cast(operand, target) if is_literal(expressions, operand) => {
                expected[operand] = Some(target);
            }
            _ => {}
        }
    }
    expected
}

/// Returns the type of each expression, or `None` if it consists of literals without a suffix.
fn synthesize_types(
    expressions: &[Expression],
    type_of_name: impl Fn(&str) -> Option<ValueType>,
) -> Vec<Option<ValueType>> {
    let mut types: Vec<Option<ValueType>> = Vec::with_capacity(expressions.len());
    for expression in expressions {
        types.push(match expression.kind {
            ExpressionKind::Literal(literal) => literal.suffix,
            ExpressionKind::Constant(_, value_type) | ExpressionKind::Cast(_, value_type) => {
                Some(value_type)
            }
            ExpressionKind::Name(ref name) => type_of_name(name),
            ExpressionKind::Logical(..) | ExpressionKind::NegOverflows(_) => Some(ValueType::Bool),
            ExpressionKind::Binary(operation, _) if operation.is_test() => Some(ValueType::Bool),
            ExpressionKind::Binary(operation, [value, _]) if operation.is_shift() => types[value],
            ExpressionKind::Minus(operand)
            | ExpressionKind::Unary(_, operand)
            | ExpressionKind::Reduce(_, operand) => types[operand],
            ExpressionKind::Binary(_, [left, right]) | ExpressionKind::If([_, left, right]) => {
                types[right].or(types[left])
            }
            ExpressionKind::Tuple(_) => None,
        });
    }
    types
}

/// Returns whether `id` is a literal under any number of `-` and `!`. Only those infer their type
/// from a cast.
fn is_literal(expressions: &[Expression], mut id: ExpressionId) -> bool {
    while let ExpressionKind::Minus(operand) | ExpressionKind::Unary(Unary::Not, operand) =
        expressions[id].kind
    {
        id = operand;
    }
    matches!(expressions[id].kind, ExpressionKind::Literal(_))
}
