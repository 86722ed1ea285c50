//! Accumulator initialization: each ciphertext's lookup table, multiplied by `X^-body`.
//!
//! A block owns one polynomial, and its threads stride over the coefficients. No shared memory is used.

use core::marker::PhantomData;

use cyclotome_math::tfhe::torus::{TorusWord, monomial_source_index};
use cyclotome_simt::Kernel;
use cyclotome_simt::{self as simt, Global, GlobalMut};

/// The initialization kernel for accumulator words `W`. The grid has `glwe_size` blocks per ciphertext.
pub struct InitAccumulator<W>(PhantomData<W>);

/// The arguments of [`InitAccumulator`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct InitAccumulatorArgs<W> {
    /// Receives a GLWE accumulator for each ciphertext.
    pub accumulators: GlobalMut<W>,
    /// The lookup tables, as consecutive GLWE ciphertexts.
    pub tables: Global<u64>,
    /// For each ciphertext, its index into `tables`.
    pub table_indices: Global<u32>,
    /// The modulus-switched body of the first ciphertext.
    pub bodies: Global<u16>,
    /// Distance between the bodies of consecutive ciphertexts.
    pub exponent_stride: u32,
    /// Polynomials per GLWE ciphertext, k + 1.
    pub glwe_size: u32,
    /// Coefficients per polynomial, N.
    pub polynomial_size: u32,
}

impl<W: TorusWord> Kernel for InitAccumulator<W> {
    type Args = InitAccumulatorArgs<W>;
    const THREADS: u32 = 1024;

    #[inline(always)]
    unsafe fn run(args: &InitAccumulatorArgs<W>) {
        let (block, polynomial_size) = (simt::block_index(), args.polynomial_size as usize);
        let (ciphertext, polynomial) = (block / args.glwe_size, block % args.glwe_size);
        // SAFETY: the grid has one block per accumulator polynomial, the host has checked the table
        // indices, and `source` is less than N.
        unsafe {
            let body = args
                .bodies
                .add(ciphertext as usize * args.exponent_stride as usize)
                .load();
            let table_index = args.table_indices.add(ciphertext as usize).load() as usize;
            let input = args.tables.add(
                (table_index * args.glwe_size as usize + polynomial as usize) * polynomial_size,
            );
            let output = args.accumulators.add(block as usize * polynomial_size);
            for index in
                (simt::thread_index()..args.polynomial_size).step_by(Self::THREADS as usize)
            {
                let (source, negate) = monomial_source_index(
                    args.polynomial_size,
                    u32::from(body).wrapping_neg(),
                    index,
                );
                let word = W::from_torus(input.add(source as usize).load());
                output.add(index as usize).store(word.negate_if(negate));
            }
        }
    }
}
