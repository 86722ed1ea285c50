//! Host allocations that return [`Error::OutOfMemory`] where `Vec` would abort the process.

use crate::{Error, Result};

/// Allocates `row_count * row_words` zeroed words.
pub(crate) fn zeroed_words(row_count: usize, row_words: usize) -> Result<Vec<u64>> {
    let bytes = 8 * row_count as u128 * row_words as u128;
    cyclotome_runtime::zeroed_vec(row_count.saturating_mul(row_words))
        .map_err(|_| Error::OutOfMemory { bytes })
}

/// Reserves capacity for exactly `additional` more elements in `vector`.
pub(crate) fn reserve_exact<T>(vector: &mut Vec<T>, additional: usize) -> Result<()> {
    let bytes = (vector.len() as u128 + additional as u128) * size_of::<T>() as u128;
    vector
        .try_reserve_exact(additional)
        .map_err(|_| Error::OutOfMemory { bytes })
}
