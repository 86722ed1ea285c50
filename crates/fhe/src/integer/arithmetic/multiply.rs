//! Schoolbook multiplication, with results in carry-save form.

use std::ops::Range;

use super::{
    carry_save::CarrySaveSum,
    radix::{RadixInteger, clean_integer},
    shift::scale_by_power_of_two,
};
use crate::integer::circuit::{Circuit, Digit};

/// Returns the low `digit_count` digits of the product of two unsigned integers.
pub fn multiply(
    circuit: &mut Circuit,
    left: &[Digit],
    right: &[Digit],
    digit_count: usize,
) -> CarrySaveSum {
    let (left, right) = (clean_integer(circuit, left), clean_integer(circuit, right));
    let (left_range, right_range) = (encrypted_range(&left), encrypted_range(&right));
    let mut sum = CarrySaveSum::zero(digit_count);
    let (left_encrypted, left_clear) = split_clear_digits(&left, &left_range);
    add_multiple(circuit, &mut sum, &right, &left_clear);
    add_multiple(
        circuit,
        &mut sum,
        &left_encrypted,
        &split_clear_digits(&right, &right_range).1,
    );

    let position = left_range.start + right_range.start;
    let (left, right) = (&left[left_range], &right[right_range]);
    // Encoding costs one blind rotation per digit, and saves one per pair of digits.
    if digit_pairs(left, right, position, digit_count).count() > 2 * (left.len() + right.len()) {
        add_encoded_products(circuit, &mut sum, left, right, position)
    } else {
        add_products(circuit, &mut sum, left, right, position)
    }
    sum
}

/// Returns the smallest range that contains all non-constant digits.
fn encrypted_range(integer: &[Digit]) -> Range<usize> {
    let is_encrypted = |digit: &Digit| digit.as_constant().is_none();
    let start = integer.iter().position(is_encrypted).unwrap_or(0);
    start
        ..integer
            .iter()
            .rposition(is_encrypted)
            .map_or(0, |last| last + 1)
}

/// Splits `integer` into the digits in `range` and the constant digits outside it. Both results are
/// padded with zeros to the length of `integer`.
fn split_clear_digits(integer: &[Digit], range: &Range<usize>) -> (RadixInteger, Vec<i32>) {
    let parts = |(position, &digit): (usize, &Digit)| {
        if range.contains(&position) {
            (digit, 0)
        } else {
            (Digit::constant(0), digit.constant)
        }
    };
    integer.iter().enumerate().map(parts).unzip()
}

/// Adds `integer` times the clear `factor` to `sum`, with one term per nonzero digit of the
/// non-adjacent form of `factor`.
fn add_multiple(circuit: &mut Circuit, sum: &mut CarrySaveSum, integer: &[Digit], factor: &[i32]) {
    let bit = |index: usize| {
        factor
            .get(index / 2)
            .map_or(0, |digit| digit >> (index % 2) & 1)
    };
    let (mut doubled, mut carry) = (None, 0);
    for index in 0..2 * sum.digit_count() {
        if bit(index) == carry {
            continue;
        }
        let term = match index % 2 {
            0 => integer,
            _ => doubled.get_or_insert_with(|| {
                scale_by_power_of_two(circuit, integer, 1, integer.len() + 1)
            }),
        };
        carry = bit(index + 1);
        match carry {
            0 => sum.add(term, index / 2),
            _ => sum.subtract(term, index / 2),
        }
    }
}

/// Yields each pair of digits with the position of its product, offset by `position`, if that is
/// below `digit_count`.
fn digit_pairs(
    left: &[Digit],
    right: &[Digit],
    position: usize,
    digit_count: usize,
) -> impl Iterator<Item = (usize, Digit, Digit)> {
    (position..).zip(left).flat_map(move |(position, &left)| {
        (position..digit_count)
            .zip(right)
            .map(move |(position, &right)| (position, left, right))
    })
}

/// Adds the partial products to `sum`, with two blind rotations per pair of digits.
fn add_products(
    circuit: &mut Circuit,
    sum: &mut CarrySaveSum,
    left: &[Digit],
    right: &[Digit],
    position: usize,
) {
    for (position, left, right) in digit_pairs(left, right, position, sum.digit_count()) {
        sum.push(
            position,
            circuit.apply_bivariate_lut(left, right, |a, b| (a * b) & 3),
        );
        sum.push(
            position + 1,
            circuit.apply_bivariate_lut(left, right, |a, b| (a * b) >> 2),
        );
    }
}

/// An encoding of digits, found by exhaustive search. The sum of two codes determines the digits'
/// [`reduced_product`], and takes few enough values for its message and carry to share one table.
const CODES: [i32; 4] = [0, 8, 1, 7];

/// Returns the product plus 3, minus 3 times each digit's high bit. The result is in `0..=6`, so its
/// carry is one bit.
fn reduced_product(a: usize, b: usize) -> i32 {
    (a * b + 3 - 3 * (a >> 1) - 3 * (b >> 1)) as i32
}

/// Adds the partial products to `sum`, with one blind rotation per pair of digits.
///
/// [`reduced_product`] omits 3 times each digit's high bit at each of the other operand's n
/// positions. Since 3 + 3·4 + ... + 3·4^(n-1) = 4^n - 1, the correction has two terms per digit.
fn add_encoded_products(
    circuit: &mut Circuit,
    sum: &mut CarrySaveSum,
    left: &[Digit],
    right: &[Digit],
    position: usize,
) {
    let mut product_by_code = [0; 17];
    for (a, b) in (0..16).map(|pair| (pair / 4, pair % 4)) {
        product_by_code[(CODES[a] + CODES[b]) as usize] = reduced_product(a, b);
    }
    let mut encode = |integer: &[Digit], other_len: usize| {
        let high_bits: RadixInteger = (integer.iter())
            .map(|&digit| circuit.apply_lut(digit, |digit| digit >> 1))
            .collect();
        sum.add(&high_bits, position + other_len);
        sum.subtract(&high_bits, position);
        let code = |&digit| circuit.apply_lut(digit, |digit| CODES[digit as usize]);
        integer.iter().map(code).collect::<RadixInteger>()
    };
    let (left, right) = (encode(left, right.len()), encode(right, left.len()));
    for (position, left, right) in digit_pairs(&left, &right, position, sum.digit_count()) {
        let code = circuit.sum(&[left, right]);
        let low = circuit.apply_lut(code, |code| product_by_code[code as usize] & 3);
        sum.push(position, low.plus(-3));
        sum.push(
            position + 1,
            circuit.apply_lut(code, |code| product_by_code[code as usize] >> 2),
        );
    }
}
