//! Linear combinations on the CPU.

use rayon::prelude::*;

use super::layout::{EncodedCombination, EncodedTerm, RowLayout};
use crate::ciphertext::SeededCiphertextList;

/// The ciphertexts that terms refer to.
#[derive(Clone, Copy)]
pub(super) enum HostInput<'a> {
    Expanded(&'a [u64]),
    /// Each ciphertext is expanded when a term reads it.
    Seeded(&'a SeededCiphertextList),
}

/// Evaluates `combinations` on each row of `input`, in parallel over the rows.
pub(super) fn combine_rows(
    combinations: &[EncodedCombination],
    terms: &[EncodedTerm],
    layout: RowLayout,
    input: &[u64],
    output: &mut [u64],
) {
    let width = layout.width;
    let output_rows = output.par_chunks_mut(layout.output_stride * width);
    output_rows
        .zip(0..layout.count)
        .for_each(|(output_row, row)| {
            let input_row = HostInput::Expanded(&input[row * layout.input_stride * width..]);
            for combination @ &[.., output_index] in combinations {
                let result = &mut output_row[output_index as usize * width..][..width];
                evaluate_combination(combination, terms, input_row, &mut Vec::new(), result);
            }
        });
}

/// Writes combination i of a single list to ciphertext i of `output`, in parallel over the combinations.
pub(super) fn combine_list(
    combinations: &[EncodedCombination],
    terms: &[EncodedTerm],
    width: usize,
    input: HostInput<'_>,
    output: &mut [u64],
) {
    output
        .par_chunks_mut(width)
        .zip(combinations)
        .for_each_init(Vec::new, |scratch, (result, combination)| {
            evaluate_combination(combination, terms, input, scratch, result);
        });
}

/// Overwrites the ciphertext `result` with `combination`. `scratch` receives expanded seeded ciphertexts.
fn evaluate_combination(
    &[first_term, end_term, constant, _]: &EncodedCombination,
    terms: &[EncodedTerm],
    input: HostInput<'_>,
    scratch: &mut Vec<u64>,
    result: &mut [u64],
) {
    let width = result.len();
    result.fill(0);
    result[width - 1] = constant;
    for &[factor, input_index] in &terms[first_term as usize..end_term as usize] {
        let ciphertext = match input {
            HostInput::Expanded(words) => &words[input_index as usize * width..],
            HostInput::Seeded(list) => {
                scratch.resize(width, 0);
                list.expand(input_index as usize, scratch);
                &scratch[..]
            }
        };
        for (sum, word) in result.iter_mut().zip(ciphertext) {
            *sum = sum.wrapping_add(word.wrapping_mul(factor));
        }
    }
}
