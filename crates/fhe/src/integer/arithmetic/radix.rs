//! Radix integers, and the digit-wise operations that the other algorithms build on.

use ruint::Uint;

use crate::integer::circuit::{Circuit, Digit, MAX_NOISE_LEVEL};

/// An integer as digits in `0..=3` (tfhe-rs's blocks), least significant first. A boolean is one
/// digit in `0..=1`.
pub type RadixInteger = Vec<Digit>;

/// Returns the low `digit_count` digits of `value` as constants.
pub fn constant_integer<const BITS: usize, const LIMBS: usize>(
    value: Uint<BITS, LIMBS>,
    digit_count: usize,
) -> RadixInteger {
    let digit = |index| i32::from(value.bit(2 * index)) + 2 * i32::from(value.bit(2 * index + 1));
    (0..digit_count).map(digit).map(Digit::constant).collect()
}

/// Reduces the noise level of each digit to at most 1.
pub fn clean_integer(circuit: &mut Circuit, integer: &[Digit]) -> RadixInteger {
    integer.iter().map(|&digit| circuit.clean(digit)).collect()
}

pub fn not(flag: Digit) -> Digit {
    flag.negate().plus(1)
}

/// Returns the sign bit.
pub fn is_negative(circuit: &mut Circuit, integer: &[Digit]) -> Digit {
    circuit.apply_lut(integer[integer.len() - 1], |top| top >> 1)
}

/// Returns the digit of the sign extension, or of the zero extension if `is_signed` is false.
pub fn extension_digit(circuit: &mut Circuit, integer: &[Digit], is_signed: bool) -> Digit {
    if is_signed {
        circuit.apply_lut(integer[integer.len() - 1], |top| 3 * (top >> 1))
    } else {
        Digit::constant(0)
    }
}

/// Truncates or extends `integer` to `digit_count` digits.
pub fn resize(
    circuit: &mut Circuit,
    integer: &[Digit],
    is_signed: bool,
    digit_count: usize,
) -> RadixInteger {
    let mut resized = integer.to_vec();
    resized.resize(digit_count, extension_digit(circuit, integer, is_signed));
    resized
}

/// Returns `digit` if `flag` is 1, and otherwise 0.
pub fn mask_digit(circuit: &mut Circuit, flag: Digit, digit: Digit) -> Digit {
    circuit.apply_bivariate_lut(flag, digit, |flag, digit| flag * digit)
}

/// Returns `if flag { if_true } else { if_false }`, with one lookup per digit: the masked difference
/// of the operands is added to the one with less noise.
pub fn select(
    circuit: &mut Circuit,
    flag: Digit,
    if_true: &[Digit],
    if_false: &[Digit],
) -> RadixInteger {
    let digit = |(&(mut if_true), &(mut if_false)): (&Digit, &Digit)| {
        if let Some(flag) = flag.as_constant() {
            return if flag == 1 { if_true } else { if_false };
        }
        if if_true.noise_level() + if_false.noise_level() >= MAX_NOISE_LEVEL {
            (if_true, if_false) = (circuit.clean(if_true), circuit.clean(if_false));
        }
        let (flag, base, other) = if if_false.noise_level() <= if_true.noise_level() {
            (flag, if_false, if_true)
        } else {
            (not(flag), if_true, if_false)
        };
        let difference = circuit.difference(other, base);
        let change = mask_digit(circuit, flag, difference);
        (circuit.sum(&[base, change])).restrict_to(if_true.values.union(if_false.values))
    };
    if_true.iter().zip(if_false).map(digit).collect()
}
