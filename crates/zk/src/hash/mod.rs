//! Poseidon2 and Keccak, for Merkle trees and proofs of work.

mod cpu;
mod digest;
mod gpu;
mod job;
mod poseidon2;
mod sponge;

pub use digest::Digest;
pub use poseidon2::{Poseidon2, Poseidon2Field, max_grinding_bits};

use crate::{Result, StarkField};
use cyclotome_math::hash::digest_len;
use cyclotome_math::hash::keccak::Keccak;
use cyclotome_runtime::{Buffer, MatrixView, MatrixViewMut, Shape, View, ViewMut};
use job::{HashJob, SpongeStates};
use sponge::Sponge;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// A callback that writes a range of a matrix's columns, given that range and a view of those columns.
pub(crate) type FillColumns<'a, F> =
    dyn FnMut(Range<usize>, MatrixViewMut<'_, F>) -> Result<()> + 'a;

/// The leaf hash and the 2-to-1 compression function of a [`MerkleTree`](crate::MerkleTree) over `F`.
///
/// A row is hashed by a padding-free sponge in overwrite mode, like Plonky3's `PaddingFreeSponge`. It
/// is collision-resistant only among rows of one length, so a verifier must know that length. Two
/// digests are compressed by one permutation and a truncation, like `TruncatedPermutation`.
///
/// # Examples
/// ```
/// use cyclotome_zk::field::BabyBear;
/// use cyclotome_zk::hash::{Hasher, Poseidon2};
///
/// let hasher = Hasher::<BabyBear>::poseidon2::<24, 16>(&Poseidon2::default(), &Poseidon2::default());
/// ```
#[derive(Clone)]
pub struct Hasher<F> {
    row_sponge: Arc<dyn Sponge<F>>,
    compression: Arc<dyn Sponge<F>>,
}

impl<F: StarkField> Hasher<F> {
    /// Creates a hasher that absorbs rows with the permutation `rows`, and compresses digests with `pairs`.
    ///
    /// The sponge's capacity is one digest, so its rate is [`Poseidon2::RATE`].
    pub fn poseidon2<const ROWS: usize, const PAIRS: usize>(
        rows: &Poseidon2<F, ROWS>,
        pairs: &Poseidon2<F, PAIRS>,
    ) -> Self
    where
        F: Poseidon2Field<ROWS> + Poseidon2Field<PAIRS>,
    {
        Self {
            row_sponge: rows.to_sponge(),
            compression: pairs.to_sponge(),
        }
    }

    /// Creates a hasher that uses Keccak-f\[1600\] with a rate of 136 bytes.
    ///
    /// Elements are absorbed in their canonical in-memory representation, and the last 64-bit word is
    /// padded with zeros.
    pub fn keccak() -> Self {
        F::new_keccak_hasher()
    }

    /// Implements [`keccak`](Self::keccak).
    pub(crate) fn keccak_impl() -> Self {
        let sponge = Arc::new(Keccak::default());
        Self {
            row_sponge: sponge.clone(),
            compression: sponge,
        }
    }

    /// Hashes row i of the horizontal concatenation of `matrices` to `output[i * output_stride]`.
    pub(crate) fn hash_rows(
        &self,
        matrices: &[MatrixView<'_, F>],
        mut output: ViewMut<'_, Digest>,
        output_stride: usize,
    ) -> Result<()> {
        let job = HashJob::new(matrices, output.reborrow(), output_stride, false)?;
        run_job(job, &*self.row_sponge)
    }

    /// Compresses `digests[2 * i]` and `digests[2 * i + 1]` to `output[i * output_stride]`.
    pub(crate) fn compress_pairs(
        &self,
        digests: View<'_, Digest>,
        mut output: ViewMut<'_, Digest>,
        output_stride: usize,
    ) -> Result<()> {
        let shape = Shape::row_major(digests.len() / 2, 2 * digest_len::<F>());
        let pairs = [MatrixView::new(digests.cast()?, shape)?];
        let job = HashJob::new(&pairs, output.reborrow(), output_stride, true)?;
        run_job(job, &*self.compression)
    }

    /// Writes `matrix` with `fill`, and hashes row i to `output[i]`.
    ///
    /// A GPU calls `fill` for tiles of `tile_columns` columns, rounded up to a multiple of the rate, and
    /// queues the hashing of each tile before it requests the next.
    pub(crate) fn fill_and_hash_rows(
        &self,
        mut matrix: MatrixViewMut<'_, F>,
        tile_columns: usize,
        fill: &mut FillColumns<'_, F>,
        mut output: ViewMut<'_, Digest>,
    ) -> Result<()> {
        let (device, Shape { rows, columns, .. }) = (output.device(), matrix.shape());
        let tile_columns = tile_columns
            .clamp(1, columns.max(1))
            .next_multiple_of(self.row_sponge.rate());
        if device.is_cpu() || tile_columns >= columns {
            fill(0..columns, matrix.reborrow())?;
            return self.hash_rows(&[matrix.view()], output, 1);
        }
        let mut state_words = Buffer::for_overwrite(device, rows * self.row_sponge.width())?;
        for start in (0..columns).step_by(tile_columns) {
            let end = columns.min(start + tile_columns);
            let mut tile = matrix.reborrow().block(.., start..end)?;
            fill(start..end, tile.reborrow())?;
            let states = SpongeStates {
                words: state_words.view_mut(),
                is_first_tile: start == 0,
                is_last_tile: end == columns,
            };
            let tile = [tile.view()];
            let job = HashJob::new(&tile, output.reborrow(), 1, false)?;
            gpu::hash_rows(job, &*self.row_sponge, Some(states))?;
        }
        Ok(())
    }
}

impl<F: StarkField> fmt::Debug for Hasher<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (row_width, compression_width) = (self.row_sponge.width(), self.compression.width());
        write!(
            f,
            "Hasher({}, widths {row_width} and {compression_width})",
            F::NAME
        )
    }
}

fn run_job<F: StarkField>(job: HashJob<'_, F>, sponge: &dyn Sponge<F>) -> Result<()> {
    if job.output.device().is_cpu() {
        cpu::hash_rows(job, sponge);
        Ok(())
    } else {
        gpu::hash_rows(job, sponge, None)
    }
}
