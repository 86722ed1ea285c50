//! The methods that expressions can call.

use super::ast::{ExpressionId, ExpressionKind};
use crate::integer::{Binary, Reduction, Unary};

/// Resolves `receiver.name(arguments)`. Returns `None` if no method has that name and arity.
pub(super) fn resolve_method(
    name: &str,
    receiver: ExpressionId,
    arguments: &[ExpressionId],
) -> Option<ExpressionKind> {
    match *arguments {
        [] => resolve_unary_method(name, receiver),
        [argument] => resolve_binary_method(name, [receiver, argument]),
        _ => None,
    }
}

fn resolve_unary_method(name: &str, receiver: ExpressionId) -> Option<ExpressionKind> {
    let unary = |operation| ExpressionKind::Unary(operation, receiver);
    Some(match name {
        "abs" | "wrapping_abs" => unary(Unary::Abs),
        "wrapping_neg" => unary(Unary::Neg),
        "overflowing_neg" => {
            let flag = ExpressionKind::NegOverflows(receiver);
            ExpressionKind::Tuple(Box::new([unary(Unary::Neg), flag]))
        }
        "sum" => ExpressionKind::Reduce(Reduction::Sum, receiver),
        "min" => ExpressionKind::Reduce(Reduction::Min, receiver),
        "max" => ExpressionKind::Reduce(Reduction::Max, receiver),
        _ => return None,
    })
}

fn resolve_binary_method(name: &str, operands: [ExpressionId; 2]) -> Option<ExpressionKind> {
    let binary = |operation| ExpressionKind::Binary(operation, operands);
    if let Some(suffix) = name.strip_prefix("overflowing_") {
        let elements = resolve_arithmetic(suffix)?.map(binary);
        return Some(ExpressionKind::Tuple(Box::new(elements)));
    }
    Some(binary(match name {
        "min" => Binary::Min,
        "max" => Binary::Max,
        "rotate_left" => Binary::RotateLeft,
        "rotate_right" => Binary::RotateRight,
        "wrapping_shl" => Binary::WrappingShl,
        "wrapping_shr" => Binary::WrappingShr,
        _ => resolve_arithmetic(name.strip_prefix("wrapping_")?)?[0],
    }))
}

/// Returns the wrapping operation called `name`, and the operation that computes its overflow flag.
fn resolve_arithmetic(name: &str) -> Option<[Binary; 2]> {
    Some(match name {
        "add" => [Binary::Add, Binary::AddOverflows],
        "sub" => [Binary::Sub, Binary::SubOverflows],
        "mul" => [Binary::Mul, Binary::MulOverflows],
        "div" => [Binary::Div, Binary::DivOverflows],
        "rem" => [Binary::Rem, Binary::DivOverflows],
        _ => return None,
    })
}
