//! The layout of functions in the lookup table of a blind rotation.
//!
//! With its padding bit, a ciphertext holds a residue modulo 32. The table has 16 entries and is
//! negacyclic: the residue r + 16 reads the negative of entry r. A function may therefore be defined
//! at both r and r + 16, provided that all such pairs of outputs have the same sum. Half of that sum,
//! the *bias*, is subtracted from the entries and added back after the bootstrap.
//!
//! Sample extraction at an offset of d entries reads the entry of r + d. So several functions of one
//! input share a blind rotation if their entries do not collide.

use std::rc::Rc;

/// The number of entries in a lookup table.
pub(crate) const LUT_SIZE: usize = 16;
/// Entries and biases are in *half units*, multiples of half the encoding scale Δ, modulo this.
pub(crate) const HALF_UNIT_MODULUS: i32 = 4 * LUT_SIZE as i32;
/// The minimum offset, in entries, between two samples of one blind rotation.
pub(crate) const SAMPLE_SPACING: usize = 4;

/// The `(input, output)` pair of each possible input, in ascending order.
pub(crate) type LutFunction = Rc<[(i16, i16)]>;

/// The entries of a lookup table in half units, or `None` where no function uses them.
#[derive(Clone, Copy, Default)]
pub(crate) struct LutEntries([Option<u8>; LUT_SIZE]);

impl LutEntries {
    /// Adds `function` for the sample at `offset`. Returns `None` if an entry collides.
    pub fn try_insert(mut self, function: &LutFunction, offset: usize) -> Option<Self> {
        let bias = compute_bias(function);
        for &(input, output) in function.iter() {
            let (entry, sign) = locate_entry(i32::from(input) + offset as i32);
            let half_units =
                (sign * (2 * i32::from(output) - bias)).rem_euclid(HALF_UNIT_MODULUS) as u8;
            if *self.0[entry].get_or_insert(half_units) != half_units {
                return None;
            }
        }
        Some(self)
    }

    /// Returns the entries, with 0 for the unused ones.
    pub fn to_table(self) -> [u8; LUT_SIZE] {
        self.0.map(|entry| entry.unwrap_or(0))
    }
}

/// Returns the index of the entry that `value` reads, and the negacyclic sign.
pub(crate) fn locate_entry(value: i32) -> (usize, i32) {
    let residue = value.rem_euclid(2 * LUT_SIZE as i32) as usize;
    (residue % LUT_SIZE, if residue < LUT_SIZE { 1 } else { -1 })
}

/// Returns the bias of `function` in half units.
pub(crate) fn compute_bias(function: &LutFunction) -> i32 {
    let mut first_use = [None; LUT_SIZE];
    let pair_sum = |&(input, output): &(i16, i16)| {
        let (entry, sign) = locate_entry(input.into());
        let (other_sign, other) = *first_use[entry].get_or_insert((sign, output));
        (other_sign != sign).then(|| i32::from(output + other))
    };
    function.iter().find_map(pair_sum).unwrap_or(0)
}
