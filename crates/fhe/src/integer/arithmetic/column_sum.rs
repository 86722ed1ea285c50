//! Column compression, as in a Dadda multiplier: groups of terms of one digit position become a
//! digit and a carry.

use crate::integer::circuit::{Circuit, Digit, MAX_NOISE_LEVEL};

/// The maximum total that lookups can split into a message and a carry.
pub const MAX_TOTAL: i32 = 15;
/// The maximum total for which one blind rotation yields both the message and the carry.
const MAX_MANY_LUT_TOTAL: i32 = 7;

/// Compresses `terms` to about a quarter of their number in linear time, and appends to `carries`.
pub fn compress_in_chunks(
    circuit: &mut Circuit,
    mut terms: Vec<Digit>,
    carries: &mut Vec<Digit>,
) -> Vec<Digit> {
    const CHUNK_LEN: usize = 64;
    terms.retain(|term| !term.is_zero());
    terms.sort_by_key(|term| (term.level, term.max()));
    let compress_chunk = |chunk: &[Digit]| {
        let (terms, target_max) = (chunk.to_vec(), MAX_TOTAL);
        let mut column = ColumnSum { terms, target_max };
        while column.terms.len() > CHUNK_LEN / 4 {
            carries.push(column.compress(circuit));
        }
        column.terms
    };
    terms.chunks(CHUNK_LEN).flat_map(compress_chunk).collect()
}

/// Returns whether the sum of `terms` is at most `target_max` and within the noise limit.
pub fn sum_fits<'a>(terms: impl IntoIterator<Item = &'a Digit>, target_max: i32) -> bool {
    let add = |(total, noise_level), term: &Digit| {
        let sums = (total + term.max(), noise_level + term.noise_level());
        (sums.0 <= target_max && sums.1 <= MAX_NOISE_LEVEL).then_some(sums)
    };
    terms.into_iter().try_fold((0, 0), add).is_some()
}

/// The terms of one digit position, which are compressed until their sum is at most `target_max`.
pub struct ColumnSum {
    pub terms: Vec<Digit>,
    pub target_max: i32,
}

impl ColumnSum {
    /// Replaces a group of terms by the low digit of their sum, and returns the carry.
    pub fn compress(&mut self, circuit: &mut Circuit) -> Digit {
        self.terms.retain(|term| !term.is_zero());
        for term in &mut self.terms {
            if term.noise_level() == MAX_NOISE_LEVEL {
                *term = circuit.clean(*term);
            }
        }
        self.terms.sort_by_key(|term| (term.level, term.max()));
        let mut group = self.choose_group(circuit.is_shallow);
        group.sort_unstable_by(|left, right| right.cmp(left));
        let group: Vec<_> = group
            .into_iter()
            .map(|index| self.terms.remove(index))
            .collect();
        let total = circuit.sum(&group);
        let low = circuit.apply_lut(total, |total| total & 3);
        self.terms.push(circuit.clean(low));
        circuit.apply_lut(total, |total| total >> 2)
    }

    /// Returns the indices of the terms to compress next. It prefers groups that use the whole noise
    /// budget, and have either only multi-bit terms or a total that needs one blind rotation.
    fn choose_group(&self, is_shallow: bool) -> Vec<usize> {
        let earliest = self.choose_earliest_group(is_shallow);
        if sum_fits(&self.terms, MAX_TOTAL) {
            return earliest;
        }
        let full_group_len = MAX_NOISE_LEVEL as usize;
        let encrypted = (0..self.terms.len()).filter(|&index| self.terms[index].noise_level() > 0);
        let (bits, multi_bit): (Vec<_>, Vec<_>) =
            encrypted.partition(|&index| self.terms[index].max() == 1);
        let with_bits =
            |others: &[usize]| Some([bits.get(..full_group_len - others.len())?, others].concat());
        let candidates = [
            (multi_bit.get(..1).and_then(with_bits), MAX_MANY_LUT_TOTAL),
            (with_bits(&[]), MAX_MANY_LUT_TOTAL),
            (
                multi_bit.get(..full_group_len).map(<[_]>::to_vec),
                MAX_TOTAL,
            ),
        ];
        let level = |group: &Vec<usize>| self.group_terms(group).map(|term| term.level).max();
        let feasible = candidates.into_iter().filter_map(|(group, max_total)| {
            group.filter(|group| sum_fits(self.group_terms(group), max_total))
        });
        match feasible.min_by_key(level) {
            Some(group) if !is_shallow || level(&group) <= level(&earliest) => group,
            _ => earliest,
        }
    }

    /// Returns the indices of as many terms as fit `MAX_TOTAL` and the noise limit, in order of level
    /// (bootstrap depth). If `is_shallow`, which minimizes depth, it excludes terms of higher levels when
    /// the column reaches `target_max` without compressing them.
    fn choose_earliest_group(&self, is_shallow: bool) -> Vec<usize> {
        let (mut group, mut level) = (Vec::new(), 0);
        for (index, term) in self.terms.iter().enumerate() {
            if is_shallow && group.len() > 1 && term.level > level && self.is_final_group(&group) {
                break;
            }
            if sum_fits(self.group_terms(&group).chain([term]), MAX_TOTAL) {
                group.push(index);
                level = term.level;
            }
        }
        group
    }

    /// Returns whether the column reaches `target_max` once `group` is compressed to one digit.
    fn is_final_group(&self, group: &[usize]) -> bool {
        let others = (0..self.terms.len()).filter(|index| !group.contains(index));
        let others = others.map(|index| &self.terms[index]);
        sum_fits(others.clone(), self.target_max - 3)
            && others.map(|term| term.noise_level()).sum::<i32>() < MAX_NOISE_LEVEL
    }

    fn group_terms(&self, group: &[usize]) -> impl Iterator<Item = &Digit> {
        group.iter().map(|&index| &self.terms[index])
    }
}
