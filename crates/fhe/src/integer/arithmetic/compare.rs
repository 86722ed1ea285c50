//! Comparisons.

use super::{
    bitwise::any_nonzero,
    radix::{RadixInteger, select},
    sign_tree::SignTree,
};
use crate::integer::circuit::{Circuit, Digit, LUT_SIZE, MAX_NOISE_LEVEL};

/// Digit differences, least significant first. The most significant nonzero one has the sign of
/// `left - right`.
struct DigitDifferences {
    parts: Vec<Digit>,
    /// Whether to combine the parts by a tree. A sequential chain needs only one lookup per part, but
    /// its table cannot hold a part of two packed digits.
    use_tree: bool,
}

impl DigitDifferences {
    fn new(circuit: &mut Circuit, left: &[Digit], right: &[Digit], is_signed: bool) -> Self {
        let difference = |(position, (&left_digit, &right_digit))| {
            if is_signed && position + 1 == left.len() {
                return circuit
                    .apply_bivariate_lut(left_digit, right_digit, |a, b| (a ^ 2) - (b ^ 2));
            }
            circuit.difference(left_digit, right_digit)
        };
        let differences = left.iter().zip(right).enumerate().map(difference);
        let digits: Vec<_> = differences.filter(|digit| !digit.is_zero()).collect();

        // If one operand is clear, two digit differences fit in one lookup table.
        let mut packed = Vec::new();
        for pair in digits.chunks(2) {
            match *pair {
                [low, high]
                    if low.noise_level() + 4 * high.noise_level() <= MAX_NOISE_LEVEL
                        && low.span() + 4 * (high.span() - 1) <= LUT_SIZE as i32 =>
                {
                    packed.push(circuit.weighted_sum(&[(1, low), (4, high)]));
                }
                _ => packed.extend(pair),
            }
        }
        let use_tree = circuit.is_shallow || 4 * packed.len() <= 3 * digits.len();
        Self {
            parts: if use_tree { packed } else { digits },
            use_tree,
        }
    }
}

/// Returns `left > right`.
pub fn is_greater(
    circuit: &mut Circuit,
    left: &[Digit],
    right: &[Digit],
    is_signed: bool,
) -> Digit {
    let DigitDifferences { parts, use_tree } =
        DigitDifferences::new(circuit, left, right, is_signed);
    if use_tree {
        let full_range = 0..parts.len();
        let sign = SignTree::new(circuit, parts.into_iter()).range_sign(circuit, full_range);
        return circuit.apply_lut(sign, |sign| (sign > 0).into());
    }
    parts
        .into_iter()
        .fold(Digit::constant(0), |lower_result, part| {
            let sum = circuit.sum(&[part, lower_result]);
            circuit.apply_lut(sum, |sum| (sum > 0).into())
        })
}

/// Returns `left != right`.
pub fn is_not_equal(circuit: &mut Circuit, left: &[Digit], right: &[Digit]) -> Digit {
    let DigitDifferences { parts, use_tree } = DigitDifferences::new(circuit, left, right, false);
    if use_tree {
        let flag = |part| circuit.apply_lut(part, |part| (part != 0).into());
        let flags: Vec<_> = parts.into_iter().map(flag).collect();
        return any_nonzero(circuit, &flags);
    }
    parts
        .into_iter()
        .fold(Digit::constant(0), |lower_result, part| {
            circuit.apply_bivariate_lut(lower_result, part, |lower_result, part| {
                (lower_result != 0 || part != 0).into()
            })
        })
}

/// Returns the maximum of the operands if `is_max`, and otherwise the minimum.
pub fn min_or_max(
    circuit: &mut Circuit,
    left: &[Digit],
    right: &[Digit],
    is_signed: bool,
    is_max: bool,
) -> RadixInteger {
    if let (&[left], &[right], false) = (left, right, is_signed) {
        let function = if is_max { i32::max } else { i32::min };
        return vec![circuit.apply_bivariate_lut(left, right, function)];
    }
    let flag = is_greater(circuit, left, right, is_signed);
    if is_max {
        select(circuit, flag, left, right)
    } else {
        select(circuit, flag, right, left)
    }
}
