//! Overflow flags. Each computes the exact result, whose low digits share their lookups with the
//! wrapping operation.

use super::{
    bitwise::any_nonzero,
    carry_save::CarrySaveSum,
    compare::is_not_equal,
    multiply::multiply,
    radix::{RadixInteger, extension_digit, is_negative, mask_digit, resize},
};
use crate::integer::circuit::{Circuit, Digit};

/// Returns whether `left + right`, or `left - right` if `is_subtraction`, is outside the operands' type.
pub fn sum_overflows(
    circuit: &mut Circuit,
    left: &[Digit],
    right: &[Digit],
    is_signed: bool,
    is_subtraction: bool,
) -> Digit {
    let digit_count = left.len();
    let [left, right] = [left, right].map(|integer| {
        CarrySaveSum::from_integer(&resize(circuit, integer, is_signed, digit_count + 1))
    });
    let exact = left
        .plus(if is_subtraction {
            right.negate()
        } else {
            right
        })
        .propagate_carries(circuit);
    if is_signed {
        circuit.apply_bivariate_lut(exact[digit_count], exact[digit_count - 1], |above, top| {
            (above & 1) ^ (top >> 1)
        })
    } else {
        any_nonzero(circuit, &exact[digit_count..])
    }
}

/// Returns whether `left * right` is outside the operands' type.
pub fn product_overflows(
    circuit: &mut Circuit,
    left: &[Digit],
    right: &[Digit],
    is_signed: bool,
) -> Digit {
    let digit_count = left.len();
    let mut product = multiply(circuit, left, right, 2 * digit_count);
    if is_signed {
        // Interpreted as unsigned, a negative operand is too large by `4^digit_count`.
        for (integer, other) in [(left, right), (right, left)] {
            let sign_bit = is_negative(circuit, integer);
            let correction: RadixInteger = other
                .iter()
                .map(|&digit| mask_digit(circuit, sign_bit, digit))
                .collect();
            product.subtract(&correction, digit_count);
        }
    }
    let exact = product.propagate_carries(circuit);
    let (low, high) = exact.split_at(digit_count);
    if !is_signed {
        return any_nonzero(circuit, high);
    }
    let expected = vec![extension_digit(circuit, low, is_signed); digit_count];
    is_not_equal(circuit, high, &expected)
}
