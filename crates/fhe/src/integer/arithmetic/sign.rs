//! Conditional negation and absolute values.

use super::{
    carry_save::CarrySaveSum,
    radix::{RadixInteger, is_negative},
};
use crate::integer::circuit::{Circuit, Digit};

/// Returns `-integer` if `flag` is 1, and otherwise `integer`.
pub fn negate_if(circuit: &mut Circuit, flag: Digit, integer: &[Digit]) -> CarrySaveSum {
    let complement =
        |&digit| circuit.apply_bivariate_lut(flag, digit, |flag, digit| digit ^ (3 * flag));
    let mut sum =
        CarrySaveSum::from_integer(&integer.iter().map(complement).collect::<RadixInteger>());
    sum.push(0, flag);
    sum
}

/// Returns the wrapping absolute value of the signed `integer`.
pub fn abs(circuit: &mut Circuit, integer: &[Digit]) -> CarrySaveSum {
    let sign_bit = is_negative(circuit, integer);
    negate_if(circuit, sign_bit, integer)
}
