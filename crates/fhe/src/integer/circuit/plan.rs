//! The executable form of a circuit: batches of bootstraps, with linear combinations between them.
//!
//! A plan runs once per row of the input table. Each row has an *arena* of slots, which hold its live
//! wires (ciphertexts). A plan first loads the inputs into slots. For each batch it gathers the bootstrap
//! inputs from slots, and scatters the extracted samples to slots. Finally it gathers the outputs.
//!
//! A *half unit* is Δ/2, where Δ is the encoding scale.

use std::ops::Range;

use super::lut::LUT_SIZE;

/// Writes a linear combination of ciphertexts of a source array to one index of a target array.
pub(crate) struct PlannedCombination {
    /// A range of [`CircuitPlan::terms`].
    pub terms: Range<usize>,
    /// The constant term, in half units.
    pub half_units: i32,
    pub target_index: usize,
}

/// Copies the inputs of one ciphertext list into the arena.
pub(crate) struct InputLoad {
    /// The index of the ciphertext list.
    pub list: usize,
    /// The range of the list that row 0 reads. Source indices are relative to its start.
    pub source_range: Range<usize>,
    /// The distance between rows, in ciphertexts. It is 0 for a broadcast value.
    pub stride: usize,
    pub combinations: Range<usize>,
}

/// Mutually independent bootstraps.
pub(crate) struct BootstrapBatch {
    /// The combinations that compute the input of each bootstrap.
    pub gather: Range<usize>,
    /// For each bootstrap, an index into [`CircuitPlan::tables`].
    pub table_indices: Vec<u32>,
    /// The number of equally spaced samples that are extracted from each blind rotation.
    pub sample_count: usize,
    /// The combinations that store each used sample in a slot. They add its *bias*, the constant that
    /// was subtracted from its table entries to make them negacyclic.
    pub scatter: Range<usize>,
}

/// The instructions for one row. Ranges of combinations index [`Self::combinations`].
#[derive(Default)]
pub(crate) struct CircuitPlan {
    pub slot_count: usize,
    pub loads: Vec<InputLoad>,
    pub batches: Vec<BootstrapBatch>,
    /// For each output list, one combination per ciphertext of a row.
    pub outputs: Vec<Range<usize>>,
    pub combinations: Vec<PlannedCombination>,
    /// `(coefficient, source index)` pairs.
    pub terms: Vec<(i32, usize)>,
    /// The distinct lookup tables, in half units.
    pub tables: Vec<[u8; LUT_SIZE]>,
    /// The number of bootstraps on the critical path.
    pub depth: usize,
}

impl CircuitPlan {
    /// Returns the number of bootstraps per row.
    pub fn bootstrap_count(&self) -> usize {
        self.batches
            .iter()
            .map(|batch| batch.table_indices.len())
            .sum()
    }

    pub(super) fn push_combination(
        &mut self,
        terms: impl IntoIterator<Item = (i32, usize)>,
        half_units: i32,
        target_index: usize,
    ) {
        let first_term = self.terms.len();
        self.terms.extend(terms);
        self.combinations.push(PlannedCombination {
            terms: first_term..self.terms.len(),
            half_units,
            target_index,
        });
    }
}
