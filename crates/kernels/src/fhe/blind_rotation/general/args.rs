//! The arguments of the general kernel, and the layout of its FFT buffer.

use cyclotome_math::tfhe::decomposition::SignedDecomposer;
use cyclotome_math::tfhe::fft::Complex;
use cyclotome_simt::{self as simt, Global, GlobalMut};

use crate::fhe::blind_rotation::twiddles::TwiddleTables;

/// Returns the offset of point `index` in the FFT buffer, which is also the length of a buffer for
/// `index` points. The padding prevents bank conflicts.
#[inline(always)]
pub const fn padded_index(index: u32) -> u32 {
    index + index / 8
}

/// The arguments of the general kernel.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GeneralArgs {
    /// A GLWE accumulator for each ciphertext, updated in place.
    pub accumulators: GlobalMut<u64>,
    /// Scratch for each ciphertext's digit spectra, one per GGSW row. Unused if they are in shared
    /// memory.
    pub spectra: GlobalMut<Complex>,
    /// Scratch for each block's FFT buffer. Unused if that is in shared memory.
    pub fft_buffers: GlobalMut<Complex>,
    /// For each ciphertext and step, one exponent (classic) or one per nonempty subset (multi-bit).
    pub exponents: Global<u16>,
    /// The GGSW ciphertexts of each step, in `SpectrumOrder::BY_4`.
    pub key: Global<Complex>,
    /// The twiddle factors for this polynomial size.
    pub twiddles: TwiddleTables,
    /// The decomposition of the accumulator.
    pub decomposer: SignedDecomposer,
    /// Distance between the exponents of consecutive ciphertexts.
    pub exponent_stride: u32,
    /// log2(N / 2), at least 7.
    pub log_points: u32,
    /// Polynomials per GLWE ciphertext, k + 1.
    pub glwe_size: u32,
    /// GGSW ciphertexts per step: 1 (classic) or the number of subsets (multi-bit).
    pub ggsws_per_step: u32,
    /// Number of steps in `key`.
    pub step_count: u32,
    /// Polynomials that the FFT buffer holds.
    pub buffer_polynomials: u32,
    /// Blocks per ciphertext. With more than one, a launch must run a single phase.
    pub blocks_per_ciphertext: u32,
    /// Threads per block.
    pub threads: u32,
    /// The first phase to run. Step `s` consists of phases `2s` and `2s + 1`.
    pub first_phase: u32,
    /// The exclusive end of the phases to run.
    pub end_phase: u32,
}

impl GeneralArgs {
    /// Returns the number of rows of a GGSW ciphertext.
    #[inline(always)]
    pub(super) fn ggsw_rows(&self) -> u32 {
        self.decomposer.levels * self.glwe_size
    }

    /// Returns the number of key points that one step reads.
    #[inline(always)]
    pub(super) fn step_points(&self) -> usize {
        ((self.ggsws_per_step * self.ggsw_rows() * self.glwe_size) as usize) << self.log_points
    }

    /// Prefetches the key of `step` into L2, if that step exists. The blocks of four consecutive
    /// ciphertexts divide the cache lines among themselves.
    #[inline(always)]
    pub(super) fn prefetch_key(&self, step: u32) {
        /// Points per 128-byte cache line.
        const LINE_POINTS: usize = 8;
        let block_count = simt::block_count().min(4 * self.blocks_per_ciphertext);
        let mut point = LINE_POINTS
            * (simt::block_index() % block_count * self.threads + simt::thread_index()) as usize;
        while step < self.step_count && point < self.step_points() {
            // SAFETY: the loop condition keeps `point` inside the key of an existing step.
            unsafe {
                simt::prefetch_l2(
                    self.key
                        .add(step as usize * self.step_points() + point)
                        .address(),
                )
            };
            point += LINE_POINTS * (block_count * self.threads) as usize;
        }
    }
}
