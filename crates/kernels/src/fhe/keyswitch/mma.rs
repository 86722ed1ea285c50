//! The MMA accumulator of the keyswitch product, and the epilogue that stores it.

use cyclotome_math::tfhe::modulus_switch::round_to_bits;
use cyclotome_simt as simt;

use super::layout::{Fragment, KeyswitchArgs, STRIP_COLUMNS, TILE_ROWS};

/// A thread's part of the product of a tile of ciphertexts and a strip of key columns: four entries
/// for each *byte plane*, the matrix of the same byte of every key word.
#[derive(Clone, Copy)]
pub(super) struct MmaAccumulator([[i32; 4]; 8]);

impl MmaAccumulator {
    pub const ZERO: Self = Self([[0; 4]; 8]);

    /// Accumulates the product of `digits` and `key` for one step of `K_STEP_ROWS` key rows.
    ///
    /// # Safety
    /// Every thread of the warp must call it.
    #[inline(always)]
    pub unsafe fn multiply_add(&mut self, digits: Fragment, key: &[Fragment; 4]) {
        for plane in 0..8 {
            let (fragment, register) = (key[plane / 2], 2 * (plane % 2));
            // SAFETY: the caller guarantees that the whole warp executes this instruction.
            self.0[plane] = unsafe {
                simt::mma_s8_u8(
                    digits,
                    [fragment[register], fragment[register + 1]],
                    self.0[plane],
                )
            };
        }
    }

    /// Recombines the byte planes of `entry` into the products with the low and the high 32 bits of its
    /// key column.
    #[inline(always)]
    pub fn recombine_planes(&self, entry: usize) -> [u64; 2] {
        let mut halves = [0u64; 2];
        for plane in 0..8 {
            let term = (i64::from(self.0[plane][entry]) << (8 * (plane % 4))) as u64;
            halves[plane / 4] = halves[plane / 4].wrapping_add(term);
        }
        halves
    }
}

impl KeyswitchArgs {
    /// Stores the output for accumulator `entry` of this lane in `tile` and `strip`.
    ///
    /// # Safety
    /// `self` must meet the preconditions of its fields, and no other thread may store the same entry.
    #[inline(always)]
    pub(super) unsafe fn store_entry(
        &self,
        tile: u32,
        strip: u32,
        entry: u32,
        [low, high]: [u64; 2],
    ) {
        let lane = simt::lane_index();
        let row = tile * TILE_ROWS as u32 + lane / 4 + 8 * (entry / 2);
        let column = strip * STRIP_COLUMNS as u32 + 2 * (lane % 4) + entry % 2;
        // SAFETY: distinct entries map to distinct words, and this thread alone stores this entry.
        unsafe {
            if self.output_bits == 64 {
                self.store_word(row, column, low.wrapping_add(high << 32));
            } else {
                self.store_word(row, 2 * column, low << 32);
                self.store_word(row, 2 * column + 1, high << 32);
            }
        }
    }

    /// Stores `word` of `(0, ..., 0, body) - product` for ciphertext `row`, unless it is padding.
    ///
    /// # Safety
    /// `self` must meet the preconditions of its fields, and no other thread may store the same word.
    #[inline(always)]
    unsafe fn store_word(&self, row: u32, word: u32, product: u64) {
        if row >= self.count || word > self.output_dimension {
            return;
        }
        let (row, input_dimension) = (row as usize, self.input_dimension as usize);
        let mut result = product.wrapping_neg();
        // SAFETY: `row` and `word` were checked against the dimensions of `input` and `output` above.
        unsafe {
            if word == self.output_dimension {
                let body = self
                    .input
                    .add(row * (input_dimension + 1) + input_dimension)
                    .load();
                result = result.wrapping_add(round_to_bits(body, self.output_bits));
            }
            self.output
                .add(row * (self.output_dimension as usize + 1) + word as usize)
                .store(result);
        }
    }
}
