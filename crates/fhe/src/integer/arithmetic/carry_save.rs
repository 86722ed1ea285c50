//! Multi-operand addition in carry-save form, which defers carry propagation.

use std::mem;

use super::{
    column_sum::{ColumnSum, MAX_TOTAL, compress_in_chunks, sum_fits},
    radix::RadixInteger,
    sign_tree::SignTree,
};
use crate::integer::circuit::{Circuit, Digit};

/// Choosing a group scans the whole column, so taller columns are first compressed in chunks. The
/// columns of a single product are shorter than this.
const MAX_COLUMN_HEIGHT: usize = 512;

/// A wrapping sum of any number of operands, stored as a column of terms for each digit position.
#[derive(Clone)]
pub(crate) struct CarrySaveSum {
    /// The non-constant terms of each position, offset so that each has the minimum 0.
    columns: Vec<Vec<Digit>>,
    /// The constant term of each position.
    constants: Vec<i64>,
}

impl CarrySaveSum {
    pub fn zero(digit_count: usize) -> Self {
        Self {
            columns: vec![Vec::new(); digit_count],
            constants: vec![0; digit_count],
        }
    }

    pub fn from_integer(integer: &[Digit]) -> Self {
        let mut sum = Self::zero(integer.len());
        sum.add(integer, 0);
        sum
    }

    pub fn digit_count(&self) -> usize {
        self.columns.len()
    }

    /// Adds `term * 4^position`. `term` may be negative, and spans at most four values.
    pub fn push(&mut self, position: usize, term: Digit) {
        if position < self.digit_count() {
            self.constants[position] += i64::from(term.min());
            if term.as_constant().is_none() {
                self.columns[position].push(term.plus(-term.min()));
            }
        }
    }

    /// Adds `integer * 4^position`.
    pub fn add(&mut self, integer: &[Digit], position: usize) {
        (position..)
            .zip(integer)
            .for_each(|(position, &digit)| self.push(position, digit));
    }

    /// Subtracts `integer * 4^position`.
    pub fn subtract(&mut self, integer: &[Digit], position: usize) {
        (position..)
            .zip(integer)
            .for_each(|(position, digit)| self.push(position, digit.negate()));
    }

    pub fn plus(mut self, other: Self) -> Self {
        for (position, column) in other.columns.into_iter().enumerate() {
            self.columns[position].extend(column);
            self.constants[position] += other.constants[position];
        }
        self
    }

    pub fn negate(self) -> Self {
        let mut negated = Self::zero(self.digit_count());
        for (position, column) in self.columns.into_iter().enumerate() {
            negated.constants[position] = -self.constants[position];
            column
                .iter()
                .for_each(|term| negated.push(position, term.negate()));
        }
        negated
    }

    /// Compresses each column, least significant first, and adds its carries to the next.
    ///
    /// A frugal circuit compresses each column to one digit, which is a ripple-carry adder. A shallow
    /// circuit stops once each position can carry at most 1, and finishes with carry lookahead.
    pub fn propagate_carries(mut self, circuit: &mut Circuit) -> RadixInteger {
        let (digit_count, mut constant) = (self.digit_count(), 0);
        let mut totals = Vec::new();
        for position in 0..digit_count {
            let mut terms = mem::take(&mut self.columns[position]);
            constant = (constant >> 2) + self.constants[position];
            terms.push(Digit::constant((constant & 3) as i32));
            let target_max = match position {
                _ if !circuit.is_shallow => 3,
                _ if position + 1 == digit_count => MAX_TOTAL,
                0 => 7,
                _ => 6,
            };
            let mut carries = Vec::new();
            while terms.len() > MAX_COLUMN_HEIGHT {
                terms = compress_in_chunks(circuit, terms, &mut carries);
            }
            let mut column = ColumnSum { terms, target_max };
            while !sum_fits(&column.terms, target_max) {
                carries.push(column.compress(circuit));
            }
            if let Some(next) = self.columns.get_mut(position + 1) {
                next.extend(carries);
            }
            totals.push(circuit.sum(&column.terms));
        }
        if circuit.is_shallow {
            propagate_by_lookahead(circuit, &totals)
        } else {
            totals
        }
    }
}

/// Returns the digits of a number from its column `totals`, each of which carries at most 1.
///
/// A position propagates a carry if its total is 3, generates one above 3 and kills it below. So a
/// range carries out if the sign of its `total - 3` is positive, or is zero with a carry in.
fn propagate_by_lookahead(circuit: &mut Circuit, totals: &[Digit]) -> RadixInteger {
    let mut signs = SignTree::new(circuit, totals.iter().map(|total| total.plus(-3)));
    let digit = |(position, &total): (usize, &Digit)| {
        // The root of the tree shares the lookup that extracts the digit.
        let child_length = SignTree::child_length(position);
        let split = position.saturating_sub(1) / child_length * child_length;
        let (low_sign, high_sign) = (
            signs.range_sign(circuit, 0..split),
            signs.range_sign(circuit, split..position),
        );
        let carry = circuit.apply_lut(low_sign, |sign| (sign > 0).into());
        let low = circuit.apply_lut(total, |total| total & 3);
        if high_sign.max() + carry.max() < 1 {
            return low;
        }
        let doubled = circuit.apply_lut(total, |total| 2 * (total & 3));
        let sum = circuit.sum(&[doubled, high_sign.plus(1), carry]);
        circuit.apply_lut(sum, |sum| (sum >> 1) & 3)
    };
    totals.iter().enumerate().map(digit).collect()
}
