//! Hashing and grinding on the CPU. Each task permutes one batch of states, which stays in the L1 cache.

use super::digest::Digest;
use super::job::{GrindJob, HashJob};
use super::sponge::Sponge;
use cyclotome_math::field::PrimeField;
use cyclotome_math::hash::digest_len;
use cyclotome_math::simd::hash::BATCH_LEN;
use cyclotome_math::simd::prefetch_slice;
use cyclotome_runtime::MatrixView;
use rayon::prelude::*;
use std::array::from_fn;
use std::ops::Range;

pub(super) fn hash_rows<F: PrimeField>(mut job: HashJob<'_, F>, sponge: &dyn Sponge<F>) {
    let (matrices, output_stride, is_compression) =
        (job.matrices, job.output_stride, job.is_compression);
    let rate = if is_compression {
        2 * digest_len::<F>()
    } else {
        sponge.rate()
    };
    let output = job.output.host_slice_mut();
    let batches = output.par_chunks_mut(BATCH_LEN * output_stride).enumerate();
    batches.for_each(|(batch_index, output)| {
        let (first_row, row_count) = (
            batch_index * BATCH_LEN,
            output.len().div_ceil(output_stride),
        );
        let (mut states, mut filled) = (vec![[F::ZERO; BATCH_LEN]; sponge.width()], 0);
        let mut prefetch_columns = matrices.iter().flat_map(iter_columns).skip(rate);
        for (column, row_step) in matrices.iter().flat_map(iter_columns) {
            // The hardware prefetcher does not follow jumps between columns. This loads the next
            // sponge block during the permutation of the current one.
            if let Some((next_column, 1)) = prefetch_columns.next() {
                prefetch_slice(&next_column[first_row..][..row_count]);
            }
            let (words, column) = (
                &mut states[filled][..row_count],
                &column[first_row * row_step..],
            );
            match row_step {
                1 => words.copy_from_slice(&column[..row_count]),
                _ => (0..row_count).for_each(|row| words[row] = column[row * row_step]),
            }
            if !is_compression {
                words.iter_mut().for_each(|word| *word = word.canonical());
            }
            filled += 1;
            if filled == rate {
                sponge.permute_batch(&mut states, row_count);
                filled = 0;
            }
        }
        if sponge.pads_to_u64() && filled % 2 == 1 {
            states[filled].fill(F::ZERO);
        }
        if filled > 0 {
            sponge.permute_batch(&mut states, row_count);
        }
        for (row, Digest(digest)) in output.iter_mut().step_by(output_stride).enumerate() {
            for (word, words) in bytemuck::cast_slice_mut(digest).iter_mut().zip(&states) {
                *word = words[row];
            }
        }
    });
}

/// Yields, for each column, the elements from its first one onwards, and the distance between rows.
fn iter_columns<'a, F: PrimeField>(
    matrix: &MatrixView<'a, F>,
) -> impl Iterator<Item = (&'a [F], usize)> {
    let (shape, elements) = (matrix.shape(), matrix.elements().host_slice());
    (0..shape.columns)
        .map(move |column| (&elements[column * shape.column_step()..], shape.row_step()))
}

/// Returns the smallest witness among `candidates`, whose count must be a multiple of [`BATCH_LEN`].
///
/// `sponge` is the permutation of `job`.
pub(super) fn find_witness<F: PrimeField, const W: usize>(
    job: &GrindJob<'_, F, W>,
    sponge: &impl Sponge<F>,
    candidates: Range<u64>,
) -> Option<u64> {
    let batch_count = (candidates.end - candidates.start) / BATCH_LEN as u64;
    let witnesses = (0..batch_count).into_par_iter().filter_map(|batch_index| {
        let first_candidate = candidates.start + batch_index * BATCH_LEN as u64;
        let mut states = job.state.map(|element| [element; BATCH_LEN]);
        states[job.position] = from_fn(|i| F::from_u64(first_candidate + i as u64));
        sponge.permute_batch(&mut states, BATCH_LEN);
        let mut samples = states[sponge.rate() - 1].iter();
        let index = samples.position(|sample| sample.to_limbs()[0] & job.mask == 0)?;
        Some(first_candidate + index as u64)
    });
    witnesses.min()
}
