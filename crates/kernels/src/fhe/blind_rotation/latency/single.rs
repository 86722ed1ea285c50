//! The latency kernel for one ciphertext per block or per cluster of two blocks.
//!
//! Shared memory holds the exchange buffers and, for a classic key, the accumulator. In a cluster, each
//! block owns one polynomial in the first and last pass and half of the positions in the middle passes.
//! Points that change owner are stored directly into the peer's shared memory.

use cyclotome_math::tfhe::fft::Complex;
use cyclotome_simt::{self as simt, Kernel, Shared};

use super::{
    common::{THREADS, load_key_matrices, swizzle},
    exchange::Exchange,
    passes::{CoefficientPass, ForwardPass, InversePass, ProductPass},
};
use crate::fhe::blind_rotation::{
    accumulator_u32::AccumulatorFragment,
    tuned::{GGSW_POINTS, POLYNOMIAL_SIZE, TunedArgs},
};

/// The latency kernel. The grid must have `BLOCKS` blocks, one or two, per ciphertext.
pub struct Latency<const MULTI_BIT: bool, const BLOCKS: u32>;

impl<const MULTI_BIT: bool, const BLOCKS: u32> Kernel for Latency<MULTI_BIT, BLOCKS> {
    type Args = TunedArgs;
    const THREADS: u32 = THREADS / BLOCKS;
    const SHARED_BYTES: u32 = Exchange::<BLOCKS>::BYTES
        + if MULTI_BIT {
            0
        } else {
            2 * 4 * POLYNOMIAL_SIZE / BLOCKS
        };
    const CAPABILITY: u32 = if BLOCKS > 1 { 90 } else { 80 };
    const CLUSTER: u32 = BLOCKS;

    #[inline(always)]
    unsafe fn run(args: &TunedArgs) {
        let ciphertext = simt::block_index() / BLOCKS;
        let thread = simt::block_index() % BLOCKS * Self::THREADS + simt::thread_index();
        let (polynomial, first_position) = (thread / 128, thread / 2 % 64 + thread % 2 * 64);
        let (forward_exchange, inverse_exchange) =
            (Exchange::<BLOCKS>::new(0), Exchange::<BLOCKS>::new(1));
        // SAFETY: all indices are within a transform of 1024 points, control flow is uniform across the
        // cluster, and barriers separate the passes.
        unsafe {
            if BLOCKS > 1 {
                if simt::thread_index() == 0 {
                    forward_exchange.mbarrier.init();
                    inverse_exchange.mbarrier.init();
                }
                simt::sync_cluster();
            }
            let coefficient_pass = CoefficientPass::new(&args.twiddles, polynomial, first_position);
            let forward_pass = ForwardPass::new(&args.twiddles, thread);
            let product_pass = ProductPass::new(&args.twiddles, thread);
            let inverse_pass = InversePass::new(&args.twiddles, thread);
            let mut accumulator = AccumulatorFragment::<8, MULTI_BIT, _>::load(
                args,
                2 * ciphertext as usize + polynomial as usize,
                first_position,
                Shared::<u8>::base()
                    .add(Exchange::<BLOCKS>::BYTES)
                    .cast()
                    .add(simt::thread_index() / 128 * POLYNOMIAL_SIZE),
                swizzle,
            );
            let first_ggsw = if MULTI_BIT {
                ciphertext as usize * args.step_count as usize
            } else {
                0
            };
            let mut ggsw = args.key.add(first_ggsw * GGSW_POINTS);
            let mut key_matrices = [[Complex::ZERO; 4]; 4];
            load_key_matrices(&mut key_matrices, 0, ggsw, thread);
            if BLOCKS == 1 {
                load_key_matrices(&mut key_matrices, 1, ggsw, thread);
            }
            let load_exponent = |step| {
                if MULTI_BIT {
                    0
                } else {
                    args.load_exponent(ciphertext, step)
                }
            };
            let mut exponent = load_exponent(0);

            // The key loads are scheduled to minimize contention with the exchanges: in a cluster, global
            // loads and remote stores enter the multiprocessor through the same port.
            for step in 0..args.step_count {
                accumulator.synchronize();
                let digits = accumulator.decompose(exponent);
                exponent = load_exponent(step + 1);
                coefficient_pass.forward(digits, &forward_exchange);
                args.prefetch_key(ggsw, step, thread);
                args.prefetch_key(ggsw, step, thread + THREADS);
                forward_exchange.wait(step);
                if BLOCKS > 1 {
                    load_key_matrices(&mut key_matrices, 1, ggsw, thread);
                }
                let buffer = forward_exchange.buffer;
                forward_pass.run(forward_pass.load_inputs(buffer), buffer);
                product_pass.run(buffer, key_matrices);
                ggsw = ggsw.add(if step + 1 < args.step_count {
                    GGSW_POINTS
                } else {
                    0
                });
                load_key_matrices(&mut key_matrices, 0, ggsw, thread);
                simt::sync_warp();
                inverse_pass.run(buffer, &inverse_exchange);
                let twiddles = coefficient_pass.load_column_twiddles();
                inverse_exchange.wait(step);
                let products =
                    coefficient_pass.inverse(coefficient_pass.load_inputs(inverse_exchange.buffer));
                if BLOCKS == 1 {
                    load_key_matrices(&mut key_matrices, 1, ggsw, thread);
                }
                for index in 0..8 {
                    accumulator.accumulate(index, products[index].multiply(twiddles[index]));
                }
            }
            accumulator.store();
        }
    }
}
