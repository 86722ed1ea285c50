//! Lowering of shifts and predicates.

use ruint::aliases::U256;

use crate::integer::{
    arithmetic::{
        compare::{is_greater, is_not_equal},
        overflow::{product_overflows, sum_overflows},
        radix::{RadixInteger, constant_integer, not},
        shift::{ShiftKind, unbounded_shift, wrapping_shift},
    },
    circuit::{Circuit, Digit},
    ir::Binary,
};

/// Lowers an `operation` for which [`Binary::is_shift`] holds.
pub(super) fn lower_shift(
    circuit: &mut Circuit,
    operation: Binary,
    integer: &[Digit],
    amount: &[Digit],
    [is_signed, is_amount_signed]: [bool; 2],
) -> RadixInteger {
    let kind = match operation {
        Binary::Shl | Binary::WrappingShl => ShiftKind::Left,
        Binary::Shr | Binary::WrappingShr => ShiftKind::Right { is_signed },
        Binary::RotateLeft => ShiftKind::RotateLeft,
        Binary::RotateRight => ShiftKind::RotateRight,
        _ => unreachable!("{operation:?} is not a shift"),
    };
    if matches!(operation, Binary::Shl | Binary::Shr) {
        unbounded_shift(circuit, kind, integer, amount, is_amount_signed)
    } else {
        wrapping_shift(circuit, kind, integer, amount)
    }
}

/// Lowers an `operation` for which [`Binary::is_test`] holds.
pub(super) fn lower_predicate(
    circuit: &mut Circuit,
    operation: Binary,
    left: &[Digit],
    right: &[Digit],
    is_signed: bool,
) -> Digit {
    match operation {
        Binary::Eq => not(is_not_equal(circuit, left, right)),
        Binary::Ne => is_not_equal(circuit, left, right),
        Binary::Lt => is_greater(circuit, right, left, is_signed),
        Binary::Le => not(is_greater(circuit, left, right, is_signed)),
        Binary::Gt => is_greater(circuit, left, right, is_signed),
        Binary::Ge => not(is_greater(circuit, right, left, is_signed)),
        Binary::AddOverflows => sum_overflows(circuit, left, right, is_signed, false),
        Binary::SubOverflows => sum_overflows(circuit, left, right, is_signed, true),
        Binary::MulOverflows => product_overflows(circuit, left, right, is_signed),
        Binary::DivOverflows if !is_signed => Digit::constant(0),
        Binary::DivOverflows => {
            // Only `T::MIN / -1` overflows.
            let min = U256::ONE << (2 * left.len() - 1);
            let overflowing = [min, U256::MAX].map(|bits| constant_integer(bits, left.len()));
            not(is_not_equal(
                circuit,
                &[left, right].concat(),
                &overflowing.concat(),
            ))
        }
        _ => unreachable!("{operation:?} is not a predicate"),
    }
}
