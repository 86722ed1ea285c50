//! Shifts and rotations.

use super::{
    bitwise::any_nonzero,
    radix::{RadixInteger, extension_digit, select},
};
use crate::integer::circuit::{Circuit, Digit};

#[derive(Clone, Copy)]
pub enum ShiftKind {
    Left,
    /// Arithmetic if `is_signed`, and otherwise logical.
    Right {
        is_signed: bool,
    },
    RotateLeft,
    RotateRight,
}

/// The digits beyond the ends of a shifted integer.
#[derive(Clone, Copy)]
enum Padding {
    /// Zeros below the least significant digit, and this digit above the most significant one.
    Fill(Digit),
    /// The integer repeats, as in a rotation.
    Wrap,
}

/// Returns the low `digit_count` digits of `floor(integer * 2^exponent)`, for an unsigned `integer`.
pub fn scale_by_power_of_two(
    circuit: &mut Circuit,
    integer: &[Digit],
    exponent: isize,
    digit_count: usize,
) -> RadixInteger {
    let padding = Padding::Fill(Digit::constant(0));
    shift_by_constant(circuit, integer, exponent, padding, digit_count)
}

/// Shifts or rotates `integer` by `amount` modulo its bit width.
pub fn wrapping_shift(
    circuit: &mut Circuit,
    kind: ShiftKind,
    integer: &[Digit],
    amount: &[Digit],
) -> RadixInteger {
    barrel_shift(circuit, kind, integer, amount, Digit::constant(0))
}

/// Shifts `integer` by `amount`. An amount that is negative or at least the bit width, which tfhe-rs
/// calls an overshift, yields 0 or the sign extension.
pub fn unbounded_shift(
    circuit: &mut Circuit,
    kind: ShiftKind,
    integer: &[Digit],
    amount: &[Digit],
    is_amount_signed: bool,
) -> RadixInteger {
    // The sign bit of an `i8` amount is below the bits that overshift 256 bits, but counts too.
    let magnitude_bits = 2 * amount.len() - usize::from(is_amount_signed);
    let first_high_bit = log2_bit_width(integer).min(magnitude_bits);
    let mut high_digits = amount[first_high_bit.div_ceil(2)..].to_vec();
    if first_high_bit % 2 == 1 {
        high_digits.push(circuit.apply_lut(amount[first_high_bit / 2], |digit| digit >> 1));
    }
    let is_overshift = any_nonzero(circuit, &high_digits);
    barrel_shift(circuit, kind, integer, amount, is_overshift)
}

/// Selects a shift by each power of two from the bits of `amount`. Clear bits fold their selections.
///
/// `is_overshift` forces the last selection, which fills half of the digits. One lookup fills each of
/// the others, and replaces the one that an output needs to reduce its noise. Both read the flag
/// late, so that computing it adds no level.
fn barrel_shift(
    circuit: &mut Circuit,
    kind: ShiftKind,
    integer: &[Digit],
    amount: &[Digit],
    is_overshift: Digit,
) -> RadixInteger {
    let (direction, padding) = match kind {
        ShiftKind::Left => (1, Padding::Fill(Digit::constant(0))),
        ShiftKind::Right { is_signed } => (
            -1,
            Padding::Fill(extension_digit(circuit, integer, is_signed)),
        ),
        ShiftKind::RotateLeft => (1, Padding::Wrap),
        ShiftKind::RotateRight => (-1, Padding::Wrap),
    };
    let (digit_count, amount_bits) = (integer.len(), log2_bit_width(integer));
    let mut result = integer.to_vec();
    for bit in 0..amount_bits {
        let mut flag = circuit.apply_lut(amount[bit / 2], |digit| digit >> (bit % 2) & 1);
        if bit + 1 == amount_bits {
            flag = any_nonzero(circuit, &[flag, is_overshift]);
        }
        let shifted = shift_by_constant(circuit, &result, direction << bit, padding, digit_count);
        result = select(circuit, flag, &shifted, &result);
    }
    if let Padding::Fill(fill) = padding {
        if is_overshift.as_constant() == Some(1) {
            return vec![fill; digit_count];
        }
        // 0 keeps a digit, 1 clears its bits and 2 sets them.
        let selector =
            circuit.apply_bivariate_lut(is_overshift, fill, |flag, fill| flag * (1 + fill / 3));
        let (low_half, high_half) = result.split_at_mut(digit_count / 2);
        for digit in if direction > 0 { high_half } else { low_half } {
            *digit = circuit.apply_bivariate_lut(selector, *digit, |selector, digit| {
                [digit, 0, 3][selector as usize]
            });
        }
    }
    result
}

/// Returns the low `digit_count` digits of `integer` shifted left by `bits`, or right if `bits < 0`.
fn shift_by_constant(
    circuit: &mut Circuit,
    integer: &[Digit],
    bits: isize,
    padding: Padding,
    digit_count: usize,
) -> RadixInteger {
    let len = integer.len() as isize;
    let digit_at = |index: isize| match padding {
        Padding::Fill(_) if index < 0 => Digit::constant(0),
        Padding::Fill(fill) if index >= len => fill,
        _ => integer[index.rem_euclid(len) as usize],
    };
    let shifted_digit = |position: isize| {
        let index = (2 * position - bits).div_euclid(2);
        match bits % 2 {
            0 => digit_at(index),
            _ => circuit.apply_bivariate_lut(digit_at(index + 1), digit_at(index), |high, low| {
                (high << 1 | low >> 1) & 3
            }),
        }
    };
    (0..digit_count as isize).map(shifted_digit).collect()
}

fn log2_bit_width(integer: &[Digit]) -> usize {
    (2 * integer.len()).ilog2() as usize
}
