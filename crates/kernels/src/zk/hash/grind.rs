//! Proof-of-work search (grinding) with Poseidon2.
//!
//! Each thread tests one candidate, with the state in registers. Threads do not cooperate, and the
//! kernel uses no shared memory.

use super::loader::ParameterLoader;
use core::marker::PhantomData;
use cyclotome_math::hash::Permutation;
use cyclotome_math::hash::poseidon2::{Poseidon2, Poseidon2Instance};
use cyclotome_simt::{self as simt, GlobalMut, Kernel};

/// The number of threads in a block.
pub const THREADS: u32 = 128;

/// The arguments of [`GrindKernel`]. A launch must have fewer than 2^32 threads.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GrindArgs<F, const W: usize> {
    /// The round constants.
    pub permutation: Poseidon2<F, W>,
    /// The input state. Its element at `position` is ignored.
    pub state: [F; W],
    /// The candidate of thread 0. Global thread i tests `first_candidate + i`.
    pub first_candidate: u64,
    /// The bits that must be zero in the last rate element of the permuted state.
    pub mask: u64,
    /// Receives the minimum of its initial value and the global index of each successful thread.
    pub min_index: GlobalMut<u32>,
    /// The index of the state element that the candidate replaces.
    pub position: u32,
}

/// The grinding kernel for Poseidon2 of width `W` over `F`.
pub struct GrindKernel<F, const W: usize>(PhantomData<F>);

impl<F: Poseidon2Instance<W>, const W: usize> Kernel for GrindKernel<F, W> {
    type Args = GrindArgs<F, W>;
    const THREADS: u32 = THREADS;

    #[inline(always)]
    unsafe fn run(args: &Self::Args) {
        let index = simt::block_index() * THREADS + simt::thread_index();
        let candidate = F::from_u64(args.first_candidate + u64::from(index));
        // Indexing by `position` would move the state from registers to local memory.
        let mut state = [candidate; W];
        for i in 0..W {
            if i as u32 != args.position {
                state[i] = args.state[i];
            }
        }
        // SAFETY: `args` is this kernel's arguments, and contains the permutation.
        let loader = unsafe { ParameterLoader::new(args) };
        args.permutation.permute(&mut state, loader);
        if state[Poseidon2::<F, W>::RATE - 1].to_limbs()[0] & args.mask == 0 {
            // SAFETY: `min_index` points to a writable `u32`, which all threads access atomically.
            unsafe { args.min_index.atomic_min(index) };
        }
    }
}
