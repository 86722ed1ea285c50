//! The object-safe interface of a permutation, which erases its type and width.

use crate::Result;
use cyclotome_kernels::zk::hash::KeccakKernels;
use cyclotome_kernels::zk::hash::sponge::{SpongeArgs, SpongeOperands, THREADS};
use cyclotome_math::field::PrimeField;
use cyclotome_math::hash::Permutation;
use cyclotome_math::hash::keccak::{self, Keccak};
use cyclotome_math::simd::hash::{BATCH_LEN, permute_keccak_batch};
use cyclotome_math::simd::instruction_set;
use cyclotome_runtime::Launcher;
use cyclotome_simt::CompiledKernel;
use std::marker::PhantomData;

/// A permutation with its sponge parameters, for the CPU and for GPUs. Sizes count `F`-sized words.
pub trait Sponge<F>: Send + Sync {
    /// Returns the size of the state.
    fn width(&self) -> usize;

    /// Returns [`Permutation::RATE`].
    fn rate(&self) -> usize;

    /// Returns [`Permutation::PADS_TO_U64`].
    fn pads_to_u64(&self) -> bool {
        false
    }

    /// Permutes at least the first `state_count` states of the word-major `batch`, on the calling thread.
    fn permute_batch(&self, batch: &mut [[F; BATCH_LEN]], state_count: usize);

    /// Queues the sponge kernel.
    ///
    /// # Safety
    /// The addresses in `operands` must come from `launcher`, and have the extents that
    /// [`SpongeOperands`] documents for elements of `F` and this sponge's width.
    unsafe fn launch(&self, launcher: &Launcher<'_>, operands: SpongeOperands) -> Result<()>;
}

/// Queues `kernel` with one thread for each row.
///
/// # Safety
/// The preconditions of [`Sponge::launch`] must hold for the sponge of `permutation`.
pub(super) unsafe fn launch_sponge<F: Copy, P: Copy>(
    launcher: &Launcher<'_>,
    kernel: &CompiledKernel<SpongeArgs<F, P>>,
    permutation: P,
    operands: SpongeOperands,
) -> Result<()> {
    let args = SpongeArgs {
        permutation,
        operands,
        field: PhantomData,
    };
    let block_count = operands.row_count.div_ceil(THREADS as usize);
    // SAFETY: the caller guarantees that `launcher` borrows every address in `operands`, with the
    // documented extents. The grid has a thread for each row.
    Ok(unsafe { launcher.launch(kernel, block_count, &args) }?)
}

// Keccak's `Permutation` constants do not depend on the width, so any width selects them.
impl<F: PrimeField + KeccakKernels> Sponge<F> for Keccak {
    fn width(&self) -> usize {
        size_of::<[u64; keccak::STATE_WORDS]>() / size_of::<F>()
    }

    fn rate(&self) -> usize {
        <Self as Permutation<F, 0>>::RATE
    }

    fn pads_to_u64(&self) -> bool {
        <Self as Permutation<F, 0>>::PADS_TO_U64
    }

    fn permute_batch(&self, batch: &mut [[F; BATCH_LEN]], state_count: usize) {
        permute_keccak_batch(instruction_set(), self, batch, state_count);
    }

    unsafe fn launch(&self, launcher: &Launcher<'_>, operands: SpongeOperands) -> Result<()> {
        // SAFETY: the caller guarantees that `operands` is valid on `launcher` for this sponge.
        unsafe { launch_sponge(launcher, F::KECCAK_SPONGE, *self, operands) }
    }
}
