//! Bitwise operations, and logical reductions of digits.

use super::radix::RadixInteger;
use crate::integer::circuit::{Circuit, Digit, MAX_NOISE_LEVEL};

/// Applies `function` to each pair of corresponding digits.
pub fn map_digit_pairs(
    circuit: &mut Circuit,
    left: &[Digit],
    right: &[Digit],
    function: fn(i32, i32) -> i32,
) -> RadixInteger {
    let digit = |(&left, &right)| circuit.apply_bivariate_lut(left, right, function);
    left.iter().zip(right).map(digit).collect()
}

/// Returns whether any digit is nonzero, by a tree of sums. Slices with a common prefix share lookups.
pub fn any_nonzero(circuit: &mut Circuit, digits: &[Digit]) -> Digit {
    let mut flags = digits.to_vec();
    loop {
        flags.retain(|flag| !flag.is_zero());
        let reduce_group = |group: &[Digit]| {
            let sum = circuit.sum(group);
            circuit.apply_lut(sum, |sum| (sum != 0).into())
        };
        flags = flags
            .chunks(MAX_NOISE_LEVEL as usize)
            .map(reduce_group)
            .collect();
        if flags.len() <= 1 {
            return flags.pop().unwrap_or(Digit::constant(0));
        }
    }
}
