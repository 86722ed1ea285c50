//! Gadget decomposition of a batch of masks into MMA fragments.
//!
//! A warp owns 32 mask elements of the 16 ciphertexts of a tile, and writes one step per level. A
//! thread owns 8 elements in each of two ciphertexts. No shared memory is used.

use super::layout::{
    Fragment, K_STEP_ROWS, KeyswitchArgs, TILE_FRAGMENTS, TILE_ROWS, mask_index_in_step,
};
use cyclotome_simt::Kernel;
use cyclotome_simt::{self as simt, WARP_SIZE};

/// The decomposition kernel. The grid has one block per [`BLOCK_WORDS`](Self::BLOCK_WORDS) mask
/// elements of each tile.
pub struct Decompose;

impl Decompose {
    /// Mask elements per ciphertext that one block decomposes.
    pub const BLOCK_WORDS: u32 = 128;
}

impl Kernel for Decompose {
    type Args = KeyswitchArgs;
    const THREADS: u32 = Self::BLOCK_WORDS / K_STEP_ROWS as u32 * WARP_SIZE;

    #[inline(always)]
    unsafe fn run(args: &KeyswitchArgs) {
        let lane = simt::lane_index() as usize;
        let warp =
            simt::block_index() * (Self::THREADS / WARP_SIZE) + simt::thread_index() / WARP_SIZE;
        let warps_per_tile = args.input_dimension / K_STEP_ROWS as u32;
        let (tile, first_word) = (
            (warp / warps_per_tile) as usize,
            (warp % warps_per_tile) as usize * K_STEP_ROWS,
        );

        let mut words = [[0; 4]; 4];
        for register in 0..4 {
            // Padding rows repeat the last ciphertext; their results are discarded.
            let row =
                (tile * TILE_ROWS + lane / 4 + 8 * (register % 2)).min(args.count as usize - 1);
            let mask = args
                .input
                .add(row * (args.input_dimension as usize + 1) + first_word);
            for byte in 0..4 {
                // SAFETY: `row` is less than `count`, and the grid covers the mask exactly.
                words[register][byte] = unsafe {
                    mask.add(mask_index_in_step(lane, register / 2, byte))
                        .load()
                };
            }
        }

        let mut digits = [[args.decomposer.balanced_digits(0); 4]; 4];
        for index in 0..16 {
            digits[index / 4][index % 4] =
                args.decomposer.balanced_digits(words[index / 4][index % 4]);
        }
        let first_step = warp as usize * args.decomposer.levels as usize;
        for step in first_step..first_step + args.decomposer.levels as usize {
            let mut fragment: Fragment = [0; 4];
            for index in 0..16 {
                let digit = digits[index / 4][index % 4].next_digit();
                fragment[index / 4] |= u32::from(digit as u8) << (8 * (index % 4));
            }
            // SAFETY: `digits` stores the steps of all tiles contiguously in warp order, so this
            // fragment is in bounds and has one writer.
            unsafe {
                args.digits
                    .add(step * TILE_FRAGMENTS + lane)
                    .store(fragment)
            };
        }
    }
}
