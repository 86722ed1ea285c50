//! The keyswitch product for small batches, which is bound by the bandwidth of reading the key.
//!
//! A block owns one tile and one strip. Its warps stride over the steps (split-K), loading operands
//! directly from global memory, and then reduce their partial sums through shared memory.

use super::layout::{KeyswitchArgs, STRIP_FRAGMENTS, TILE_FRAGMENTS};
use super::mma::MmaAccumulator;
use cyclotome_simt::Kernel;
use cyclotome_simt::{self as simt, Shared, WARP_SIZE};

const WARPS: u32 = 16;
/// Steps that a warp loads before it multiplies the first, to keep enough loads in flight.
const PREFETCH_STEPS: usize = 4;
/// Accumulator entries per thread.
const ENTRIES: u32 = 4;

/// The product kernel for small batches. The grid has one block per tile and strip.
pub struct SmallBatchProduct;

impl Kernel for SmallBatchProduct {
    type Args = KeyswitchArgs;
    const THREADS: u32 = WARPS * WARP_SIZE;
    const SHARED_BYTES: u32 = Self::THREADS * ENTRIES * size_of::<[u64; 2]>() as u32;

    #[inline(always)]
    unsafe fn run(args: &KeyswitchArgs) {
        let (lane, warp) = (simt::lane_index(), simt::thread_index() / WARP_SIZE);
        let (strip, tile) = (
            simt::block_index() / args.tiles,
            simt::block_index() % args.tiles,
        );
        let steps = args.steps();
        let digits = args
            .digits
            .add(tile as usize * steps * TILE_FRAGMENTS + lane as usize);
        let key = args
            .key
            .add(strip as usize * steps * STRIP_FRAGMENTS + lane as usize);

        let mut sums = MmaAccumulator::ZERO;
        let mut first_step = warp as usize * PREFETCH_STEPS;
        while first_step < steps {
            let mut operands = [([0; 4], [[0; 4]; 4]); PREFETCH_STEPS];
            // SAFETY: `steps` is a multiple of `PREFETCH_STEPS`, so the loads are in bounds, and the
            // loop condition is warp-uniform.
            unsafe {
                for (step, (digit_fragment, key_fragments)) in (first_step..).zip(&mut operands) {
                    *digit_fragment = digits.add(step * TILE_FRAGMENTS).load();
                    for pair in 0..4 {
                        key_fragments[pair] = key
                            .add(step * STRIP_FRAGMENTS + pair * WARP_SIZE as usize)
                            .load();
                    }
                }
                for (digit_fragment, key_fragments) in &operands {
                    sums.multiply_add(*digit_fragment, key_fragments);
                }
            }
            first_step += WARPS as usize * PREFETCH_STEPS;
        }

        let partial_sum = |warp, entry| {
            Shared::<[u64; 2]>::base().add((warp * ENTRIES + entry) * WARP_SIZE + lane)
        };
        // SAFETY: each thread writes only its own partial sums, before the barrier, and exactly one
        // warp stores each entry.
        unsafe {
            for entry in 0..ENTRIES {
                partial_sum(warp, entry).store(sums.recombine_planes(entry as usize));
            }
            simt::sync_block();
            if warp < ENTRIES {
                let mut total = [0u64; 2];
                for other_warp in 0..WARPS {
                    let [low, high] = partial_sum(other_warp, warp).load();
                    total = [total[0].wrapping_add(low), total[1].wrapping_add(high)];
                }
                args.store_entry(tile, strip, warp, total);
            }
        }
    }
}
