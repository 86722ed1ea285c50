//! A prefix tree over the signs of signed digits, for carry lookahead and comparisons.

use std::{collections::HashMap, ops::Range};

use crate::integer::circuit::{Circuit, Digit};

/// The number of signs that one lookup combines. With weights 1, 2, 4 and 8, the most significant
/// nonzero sign determines the sign of the sum. The sum is in `-15..=15` and uses the padding bit,
/// which is valid because `signum` is an odd function.
const ARITY: usize = 4;

/// Memoizes the sign of each range of digits, which is that of its most significant nonzero digit.
pub(super) struct SignTree {
    signs: HashMap<Range<usize>, Digit>,
}

impl SignTree {
    pub fn new(circuit: &mut Circuit, digits: impl Iterator<Item = Digit>) -> Self {
        let sign = |(index, digit)| (index..index + 1, circuit.apply_lut(digit, i32::signum));
        Self {
            signs: digits.enumerate().map(sign).collect(),
        }
    }

    /// Returns the number of digits under each child of a node that covers `length` digits.
    pub fn child_length(length: usize) -> usize {
        ARITY.pow(length.saturating_sub(1).max(1).ilog(ARITY))
    }

    /// Returns -1, 0 or 1. An empty `range` has the sign 0.
    pub fn range_sign(&mut self, circuit: &mut Circuit, range: Range<usize>) -> Digit {
        if let Some(&sign) = self.signs.get(&range) {
            return sign;
        }
        let child_length = Self::child_length(range.len());
        let child = |(index, start): (usize, usize)| {
            let sign = self.range_sign(circuit, start..range.end.min(start + child_length));
            (1 << index, sign)
        };
        let children: Vec<_> = range
            .clone()
            .step_by(child_length)
            .enumerate()
            .map(child)
            .collect();
        let sum = circuit.weighted_sum(&children);
        let sign = circuit.apply_lut(sum, i32::signum);
        self.signs.insert(range, sign);
        sign
    }
}
