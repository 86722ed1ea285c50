//! Parallel loops over mutable chunks of a slice.
//!
//! Rayon's iterators are instantiated for every element type and closure. These functions erase both, so
//! that each loop is compiled once, at the cost of one indirect call per chunk.

use bytemuck::{Pod, cast_slice_mut};
use rayon::prelude::*;

/// Calls `visit(chunk_index, chunk)` in parallel for each chunk of `chunk_len` elements of `values`.
///
/// The last chunk may be shorter. A rayon job processes at least `min_chunks_per_job` chunks.
pub fn for_each_chunk<T: Pod>(
    values: &mut [T],
    chunk_len: usize,
    min_chunks_per_job: usize,
    visit: impl Fn(usize, &mut [T]) + Sync,
) {
    for_each_byte_chunk(
        cast_slice_mut(values),
        chunk_len.saturating_mul(size_of::<T>()),
        min_chunks_per_job,
        &|index, chunk| visit(index, cast_slice_mut(chunk)),
    );
}

/// Calls `visit(chunk_index, left_chunk, right_chunk)` in parallel for corresponding chunks of two slices.
///
/// Each slice is paired with its chunk length. Otherwise this behaves as [`for_each_chunk`].
pub fn for_each_chunk_pair<T: Pod>(
    slices: [(&mut [T], usize); 2],
    min_chunks_per_job: usize,
    visit: impl Fn(usize, &mut [T], &mut [T]) + Sync,
) {
    let byte_slices = slices.map(|(values, chunk_len)| {
        let chunk_bytes = chunk_len.saturating_mul(size_of::<T>());
        (cast_slice_mut(values), chunk_bytes)
    });
    for_each_byte_chunk_pair(byte_slices, min_chunks_per_job, &|index, left, right| {
        visit(index, cast_slice_mut(left), cast_slice_mut(right));
    });
}

type ChunkVisitor<'a> = dyn Fn(usize, &mut [u8]) + Sync + 'a;
type ChunkPairVisitor<'a> = dyn Fn(usize, &mut [u8], &mut [u8]) + Sync + 'a;

fn for_each_byte_chunk(
    bytes: &mut [u8],
    chunk_bytes: usize,
    min_chunks_per_job: usize,
    visit: &ChunkVisitor<'_>,
) {
    if (1..=chunk_bytes).contains(&bytes.len()) {
        return visit(0, bytes);
    }
    bytes
        .par_chunks_mut(chunk_bytes)
        .with_min_len(min_chunks_per_job)
        .enumerate()
        .for_each(|(index, chunk)| visit(index, chunk));
}

fn for_each_byte_chunk_pair(
    [(left, left_chunk_bytes), (right, right_chunk_bytes)]: [(&mut [u8], usize); 2],
    min_chunks_per_job: usize,
    visit: &ChunkPairVisitor<'_>,
) {
    left.par_chunks_mut(left_chunk_bytes)
        .zip(right.par_chunks_mut(right_chunk_bytes))
        .with_min_len(min_chunks_per_job)
        .enumerate()
        .for_each(|(index, (left, right))| visit(index, left, right));
}
