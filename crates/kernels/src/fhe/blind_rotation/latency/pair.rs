//! The classic latency kernel for two ciphertexts per block.
//!
//! A thread runs each pass for one ciphertext and then for the other, with the same twiddle factors and
//! key points in its registers. Shared memory holds an exchange buffer and an accumulator for each.
//!
//! The two halves of the block alternate their shared memory loads in a [`PingPong`] schedule, so that
//! one half computes while the other loads. The schedule replaces the block barriers: every value that a
//! pass loads was stored before the other half's last load.

use cyclotome_math::tfhe::fft::Complex;
use cyclotome_math::unrolled;

use super::{
    common::{THREADS, load_key_matrices, swizzle},
    exchange::Exchange,
    passes::{CoefficientPass, ForwardPass, InversePass, ProductPass},
};
use crate::fhe::blind_rotation::{
    accumulator_u32::AccumulatorFragment,
    fft_stages::IS_GPU,
    tuned::{GGSW_POINTS, POLYNOMIAL_SIZE, SchedulingBarrier, TunedArgs},
};
use cyclotome_simt::Kernel;
use cyclotome_simt::{self as simt, Shared};

/// Shared memory bytes per ciphertext.
const CIPHERTEXT_BYTES: u32 = Exchange::<1>::BYTES + 2 * 4 * POLYNOMIAL_SIZE;

/// The pair kernel. The grid must have one block per two ciphertexts.
pub struct LatencyPair;

impl Kernel for LatencyPair {
    type Args = TunedArgs;
    const THREADS: u32 = THREADS;
    const SHARED_BYTES: u32 = 2 * CIPHERTEXT_BYTES;

    #[inline(always)]
    unsafe fn run(args: &TunedArgs) {
        let thread = simt::thread_index();
        let (polynomial, first) = (thread / 128, thread / 2 % 64 + thread % 2 * 64);
        // The last block of an odd batch computes its single ciphertext twice.
        let ciphertext =
            |slot: u32| (2 * simt::block_index() + slot).min(args.ciphertext_count - 1);
        let exchange =
            |slot: usize| Exchange::<1>::new(0).offset_by(slot as u32 * CIPHERTEXT_BYTES);
        // SAFETY: all indices are within a transform of 1024 points, control flow is uniform across the
        // block, and the ping-pong barriers separate the passes.
        unsafe {
            // A function for this set-up, common to both latency kernels, would change their tuned PTX.
            let coefficient_pass = CoefficientPass::new(&args.twiddles, polynomial, first);
            let forward_pass = ForwardPass::new(&args.twiddles, thread);
            let product_pass = ProductPass::new(&args.twiddles, thread);
            let inverse_pass = InversePass::new(&args.twiddles, thread);
            let load = |slot: u32| {
                AccumulatorFragment::<8, false, _>::load(
                    args,
                    2 * ciphertext(slot) as usize + polynomial as usize,
                    first,
                    Shared::<u8>::base()
                        .add(slot * CIPHERTEXT_BYTES + Exchange::<1>::BYTES)
                        .cast()
                        .add(polynomial * POLYNOMIAL_SIZE),
                    swizzle,
                )
            };
            let accumulators = [load(0), load(1)];
            let accumulator =
                |slot: usize| accumulators[0].offset_by(slot as u32 * CIPHERTEXT_BYTES);
            let mut ggsw = args.key;
            let mut matrices = [[Complex::ZERO; 4]; 4];
            load_key_matrices(&mut matrices, 0, ggsw, thread);
            // Even lanes hold the first ciphertext's exponent, and odd lanes the second's.
            let lane_ciphertext = ciphertext(thread % 2);
            let mut exponent = args.load_exponent(lane_ciphertext, 0);
            let ping_pong = PingPong::new(polynomial, SchedulingBarrier(args.base_log));

            for step in 0..args.step_count {
                load_key_matrices(&mut matrices, 1, ggsw, thread);
                unrolled!(if IS_GPU, for slot in 0..2 => {
                    let exponent = simt::shuffle(exponent, slot as u32);
                    let digits = ping_pong.load(16 * slot, || accumulator(slot).decompose(exponent));
                    coefficient_pass.forward(digits, &exchange(slot));
                });
                exponent = args.load_exponent(lane_ciphertext, step + 1);
                args.prefetch_key(ggsw, step, thread);
                args.prefetch_key(ggsw, step, thread + THREADS);
                ggsw = ggsw.add(if step + 1 < args.step_count {
                    GGSW_POINTS
                } else {
                    0
                });
                unrolled!(if IS_GPU, for slot in 0..2 => {
                    let (exchange, buffer) = (exchange(slot), exchange(slot).buffer);
                    let points = ping_pong.load(16 * slot + 2, || forward_pass.load_inputs(buffer));
                    forward_pass.run(points, buffer);
                    product_pass.run(buffer, matrices);
                    if slot == 1 {
                        load_key_matrices(&mut matrices, 0, ggsw, thread);
                        simt::sync_warp();
                    }
                    inverse_pass.run(buffer, &exchange);
                });
                let twiddles = coefficient_pass.load_column_twiddles();
                unrolled!(if IS_GPU, for slot in 0..2 => {
                    let load_inputs = || coefficient_pass.load_inputs(exchange(slot).buffer);
                    let products = coefficient_pass.inverse(ping_pong.load(16 * slot + 8, load_inputs));
                    for index in 0..8 {
                        accumulator(slot).accumulate(index, products[index].multiply(twiddles[index]));
                    }
                });
            }
            ping_pong.finish();
            accumulators[0].store();
            if 2 * simt::block_index() + 1 < args.ciphertext_count {
                accumulators[1].store();
            }
        }
    }
}

/// Alternates the shared memory loads of the two halves of a block, with one named barrier per half.
/// Half 0 loads first.
#[derive(Clone, Copy)]
struct PingPong {
    half: u32,
    barrier: SchedulingBarrier,
}

/// # Safety
/// Every thread of the block must make the same sequence of calls.
impl PingPong {
    /// Starts the schedule for a thread of `half`, after a block barrier.
    #[inline(always)]
    unsafe fn new(half: u32, barrier: SchedulingBarrier) -> Self {
        // SAFETY: every thread reaches the block barrier, and half 1's arrival pairs with half 0's
        // first wait.
        unsafe {
            simt::sync_block();
            if half == 1 {
                simt::arrive_named_barrier(1, THREADS);
            }
        }
        Self { half, barrier }
    }

    /// Waits for this half's threads and for the other half's last load, calls `read`, and releases the
    /// other half.
    #[inline(always)]
    unsafe fn load(self, tag: usize, read: impl FnOnce() -> [Complex; 8]) -> [Complex; 8] {
        // SAFETY: all threads of this half wait here, and all of the other half arrive once for it.
        unsafe { simt::sync_named_barrier(1 + self.half, THREADS) };
        let mut points = read();
        // SAFETY: the other half has left its barrier's previous phase, since it has released this
        // half.
        unsafe { simt::arrive_named_barrier(2 - self.half, THREADS) };
        // Otherwise `ptxas` would move the arrival after the arithmetic that follows.
        self.barrier.after(tag, &mut points);
        points
    }

    /// Consumes half 1's last arrival, so that no barrier is pending when the block exits.
    #[inline(always)]
    unsafe fn finish(self) {
        if self.half == 0 {
            // SAFETY: all threads of half 0 wait here, and half 1 has arrived in its last `load`.
            unsafe { simt::sync_named_barrier(1, THREADS) }
        }
    }
}
