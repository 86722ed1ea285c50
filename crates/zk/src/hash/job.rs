//! The validated inputs of the CPU and GPU implementations.

use super::digest::Digest;
use crate::Result;
use bytemuck::Pod;
use cyclotome_math::hash::poseidon2::Poseidon2;
use cyclotome_runtime::{MatrixView, ViewMut};

/// A request to hash each row of a horizontal concatenation of matrices.
///
/// [`new`](Self::new) establishes that there is at least one matrix, that all have the same non-zero
/// height and are on the device of `output`, and that `output` ends with the last row's digest.
pub(super) struct HashJob<'a, F: Pod> {
    pub matrices: &'a [MatrixView<'a, F>],
    /// Receives the digest of row i at index `i * output_stride`.
    pub output: ViewMut<'a, Digest>,
    pub output_stride: usize,
    /// Whether each row is two digests, which are absorbed as one block without canonicalization.
    pub is_compression: bool,
    _validated: (),
}

impl<'a, F: Pod> HashJob<'a, F> {
    /// Validates a request.
    ///
    /// # Panics
    /// Panics if `matrices` is empty, if their heights differ or are zero, or if `output_stride` is zero.
    pub fn new(
        matrices: &'a [MatrixView<'a, F>],
        output: ViewMut<'a, Digest>,
        output_stride: usize,
        is_compression: bool,
    ) -> Result<Self> {
        let row_count = matrices[0].shape().rows;
        assert!(row_count > 0 && output_stride > 0);
        let output = output.slice(..(row_count - 1) * output_stride + 1)?;
        for matrix in matrices {
            assert_eq!(matrix.shape().rows, row_count);
            output.device().check_same(matrix.device())?;
        }
        Ok(Self {
            matrices,
            output,
            output_stride,
            is_compression,
            _validated: (),
        })
    }
}

/// The sponge states of rows that a GPU hashes in several launches, one for each column tile.
///
/// Every tile but the last must have a multiple of the rate as its width. Only the last writes digests.
pub(super) struct SpongeStates<'a, F: Pod> {
    /// One state for each row.
    pub words: ViewMut<'a, F>,
    pub is_first_tile: bool,
    pub is_last_tile: bool,
}

/// A proof-of-work search.
pub(super) struct GrindJob<'a, F, const W: usize> {
    pub permutation: &'a Poseidon2<F, W>,
    pub state: [F; W],
    /// The index of the state element that each candidate replaces, less than `W`.
    pub position: usize,
    /// The bits that must be zero in the last rate element of the permuted state.
    pub mask: u64,
}
