//! Validating and deduplicating the lookup tables of a list of ciphertexts.

use std::{collections::HashMap, ops::Range};

use super::{
    encoding::{box_size, encode_entries},
    table::Table,
};
use crate::{
    Bounds, Error, Keyset, Parameters, Result,
    allocation::zeroed_words,
    ciphertext::{CiphertextShape, SeededCiphertextList},
};

/// The initial accumulator of a blind rotation, before it is encoded.
enum InitialAccumulator<'a> {
    /// One entry per plaintext, to be encoded as a trivial GLWE ciphertext.
    Clear(Vec<u64>),
    /// One GLWE ciphertext.
    Encrypted(&'a SeededCiphertextList),
}

/// The lookup tables of a list of ciphertexts, validated against the ciphertexts' degrees.
///
/// A ciphertext's accumulator depends only on its own tables and degree, so its result does not depend on
/// the other ciphertexts in its batch.
pub(crate) struct LookupTableSet<'a> {
    parameters: Parameters,
    /// The distinct accumulators.
    accumulators: Vec<InitialAccumulator<'a>>,
    /// The index into `accumulators` of each input ciphertext.
    accumulator_indices: Vec<usize>,
    /// The number of tables that share one accumulator, as in tfhe-rs's many-LUT bootstrap.
    outputs_per_input: usize,
    /// The bounds of all output ciphertexts, in order.
    pub output_bounds: Vec<Bounds>,
}

impl<'a> LookupTableSet<'a> {
    /// Prepares `tables` for ciphertexts with `input_bounds`.
    ///
    /// `tables` consists of consecutive groups of `outputs_per_input` tables, and `select_group(i)` returns
    /// the group of ciphertext i. The tables of a group occupy equal segments of one polynomial.
    pub fn new(
        keyset: &Keyset,
        tables: &'a [Table<'_>],
        outputs_per_input: usize,
        input_bounds: &[Bounds],
        select_group: impl Fn(usize) -> usize,
    ) -> Result<Self> {
        let parameters = keyset.parameters;
        let modulus = parameters.plaintext_modulus() as usize;
        if !(1..=modulus).contains(&outputs_per_input) {
            return Err(Error::Invalid(format!(
                "invalid number of tables per bootstrap: expected 1..={modulus}, got {outputs_per_input}"
            )));
        }
        let entries_per_table = modulus / outputs_per_input;
        let (mut accumulators, mut output_degrees) = (Vec::new(), Vec::new());
        let (mut accumulator_indices, mut output_bounds) = (Vec::new(), Vec::new());
        let mut index_by_group_and_degree = HashMap::new();
        for (index, &Bounds { degree, .. }) in input_bounds.iter().enumerate() {
            if usize::from(degree) >= entries_per_table {
                return Err(Error::Degree {
                    index,
                    value: degree.into(),
                    max: entries_per_table as u64 - 1,
                });
            }
            let group = select_group(index);
            Error::check_index("tables", group, tables.len() / outputs_per_input)?;
            let accumulator_index = *index_by_group_and_degree
                .entry((group, degree))
                .or_insert(accumulators.len());
            if accumulator_index == accumulators.len() {
                let tables = &tables[group * outputs_per_input..][..outputs_per_input];
                accumulators.push(InitialAccumulator::new(
                    keyset,
                    tables,
                    degree,
                    &mut output_degrees,
                )?);
            }
            accumulator_indices.push(accumulator_index);
            let degrees =
                &output_degrees[accumulator_index * outputs_per_input..][..outputs_per_input];
            output_bounds.extend(degrees.iter().map(|&degree| Bounds {
                degree,
                noise_level: 1,
            }));
        }
        Ok(Self {
            parameters,
            accumulators,
            accumulator_indices,
            outputs_per_input,
            output_bounds,
        })
    }

    /// Returns the distance, in coefficients, between the samples extracted from one accumulator.
    pub fn sample_stride(&self) -> usize {
        self.parameters.plaintext_modulus() as usize / self.outputs_per_input
            * box_size(&self.parameters)
    }

    /// Encodes the distinct accumulators of the ciphertexts in `batch` as GLWE ciphertexts. Returns their
    /// words, and each ciphertext's index among them.
    pub fn encode_batch(&self, batch: Range<usize>) -> Result<(Vec<u64>, Vec<u32>)> {
        let batch_indices = &self.accumulator_indices[batch];
        let mut distinct = batch_indices.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let shape = CiphertextShape::glwe(self.parameters.specification());
        let mut words = zeroed_words(distinct.len(), shape.width())?;
        for (glwe, &index) in words.chunks_mut(shape.width()).zip(&distinct) {
            match &self.accumulators[index] {
                InitialAccumulator::Clear(entries) => {
                    encode_entries(&self.parameters, entries, &mut glwe[shape.mask_len..])
                }
                InitialAccumulator::Encrypted(list) => list.expand(0, glwe),
            }
        }
        let find_glwe = |index| distinct.partition_point(|other| other < index) as u32;
        Ok((words, batch_indices.iter().map(find_glwe).collect()))
    }
}

impl<'a> InitialAccumulator<'a> {
    /// Builds the accumulator of `tables` for an input of `degree`, and appends the degree of each table's
    /// result to `output_degrees`.
    fn new(
        keyset: &Keyset,
        tables: &'a [Table<'_>],
        degree: u8,
        output_degrees: &mut Vec<u8>,
    ) -> Result<Self> {
        let modulus = keyset.parameters.plaintext_modulus() as usize;
        if let [table] = tables
            && let Some(encrypted) = table.as_encrypted()
        {
            keyset.check(&encrypted.keyset)?;
            output_degrees.push((modulus - 1) as u8);
            return Ok(Self::Encrypted(&encrypted.glwe));
        }
        let mut packed_entries = vec![0; modulus];
        for (segment, table) in packed_entries
            .chunks_mut(modulus / tables.len())
            .zip(tables)
        {
            let entries = table.get_entries(&keyset.parameters, degree)?;
            segment[..entries.len()].copy_from_slice(&entries);
            output_degrees.push(entries.into_iter().fold(0, u64::max) as u8);
        }
        Ok(Self::Clear(packed_entries))
    }
}
