//! Sample extraction: LWE ciphertexts of single coefficients of the accumulators.
//!
//! A block owns one output ciphertext, and its threads stride over the words. No shared memory is used.

use core::marker::PhantomData;

use cyclotome_math::tfhe::torus::{TorusWord, sample_source_index};
use cyclotome_simt::{self as simt, Global, GlobalMut, Kernel};

/// The extraction kernel for accumulator words `W`. The grid has `sample_count` blocks per ciphertext.
pub struct SampleExtract<W>(PhantomData<W>);

/// The arguments of [`SampleExtract`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SampleExtractArgs<W> {
    /// A GLWE accumulator for each ciphertext.
    pub accumulators: Global<W>,
    /// Receives `kN + 1` words for each sample of each ciphertext.
    pub output: GlobalMut<u64>,
    /// Samples per accumulator.
    pub sample_count: u32,
    /// Sample `i` encrypts coefficient `i * stride`, which must be less than N.
    pub stride: u32,
    /// Polynomials per GLWE ciphertext, k + 1.
    pub glwe_size: u32,
    /// Coefficients per polynomial, N.
    pub polynomial_size: u32,
}

impl<W: TorusWord> Kernel for SampleExtract<W> {
    type Args = SampleExtractArgs<W>;
    const THREADS: u32 = 1024;

    #[inline(always)]
    unsafe fn run(args: &SampleExtractArgs<W>) {
        let (block, mask_len) = (
            simt::block_index(),
            (args.glwe_size - 1) * args.polynomial_size,
        );
        let (ciphertext, coefficient) = (
            block / args.sample_count,
            block % args.sample_count * args.stride,
        );
        let input = args
            .accumulators
            .add(ciphertext as usize * (mask_len + args.polynomial_size) as usize);
        let output = args.output.add(block as usize * (mask_len + 1) as usize);
        for index in (simt::thread_index()..mask_len + 1).step_by(Self::THREADS as usize) {
            let (source, negate) =
                sample_source_index(args.polynomial_size, mask_len, coefficient, index);
            // SAFETY: the grid has one block per output ciphertext, and `source` is inside the
            // accumulator.
            unsafe {
                let word = input.add(source as usize).load();
                output
                    .add(index as usize)
                    .store(word.negate_if(negate).to_torus());
            }
        }
    }
}
