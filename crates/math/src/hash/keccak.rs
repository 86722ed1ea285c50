//! Keccak-f\[1600\], as specified in FIPS 202. Word x + 5y of a state is A\[x, y\] in that standard.

use super::permutation::{ConstantLoader, Permutation};
use crate::field::PrimeField;
use crate::unrolled;
use core::array::from_fn;

/// The number of 64-bit words in a state.
pub const STATE_WORDS: usize = 25;
const ROUND_COUNT: usize = 24;
/// The sponge rate of Keccak-256.
const RATE_BYTES: usize = 136;

/// The rotation offset of each word in the ρ step.
const RHO_OFFSETS: [u32; STATE_WORDS] = {
    let (mut offsets, mut x, mut y, mut t) = ([0; STATE_WORDS], 1, 0, 0);
    while t < STATE_WORDS as u32 - 1 {
        offsets[x + 5 * y] = (t + 1) * (t + 2) / 2 % 64;
        (x, y, t) = (y, (2 * x + 3 * y) % 5, t + 1);
    }
    offsets
};

/// The Keccak-f\[1600\] permutation.
///
/// Field elements enter the state in their in-memory representation, little-endian.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Keccak {
    /// The constant of each round's ι step.
    pub round_constants: [u64; ROUND_COUNT],
}

impl Default for Keccak {
    fn default() -> Self {
        // The constants' bits are the output of an LFSR with the polynomial x^8 + x^6 + x^5 + x^4 + 1.
        let mut lfsr = 1_u8;
        let mut next_bit = || {
            let bit = lfsr & 1;
            lfsr = (lfsr << 1) ^ ((lfsr >> 7) * 0x71);
            u64::from(bit)
        };
        Self {
            round_constants: from_fn(|_| (0..7).map(|j| next_bit() << ((1 << j) - 1)).sum()),
        }
    }
}

/// Applies one round to `state`. It is branch-free, so a loop over many states auto-vectorizes.
#[inline(always)]
pub fn apply_round(state: &mut [u64; STATE_WORDS], round_constant: u64) {
    let (mut parities, mut permuted) = ([0; 5], [0; STATE_WORDS]);
    unrolled!(for i in 0..STATE_WORDS => { parities[i % 5] ^= state[i] });
    // θ, ρ and π
    unrolled!(for i in 0..STATE_WORDS => {
        let (x, y) = (i % 5, i / 5);
        let theta = state[i] ^ parities[(x + 4) % 5] ^ parities[(x + 1) % 5].rotate_left(1);
        permuted[y + 5 * ((2 * x + 3 * y) % 5)] = theta.rotate_left(RHO_OFFSETS[i]);
    });
    // χ
    unrolled!(for i in 0..STATE_WORDS => {
        let (x, plane) = (i % 5, i / 5 * 5);
        state[i] = permuted[i] ^ (!permuted[plane + (x + 1) % 5] & permuted[plane + (x + 2) % 5]);
    });
    // ι
    state[0] ^= round_constant;
}

impl<F: PrimeField, const W: usize> Permutation<F, W> for Keccak {
    const RATE: usize = RATE_BYTES / size_of::<F>();
    const PADS_TO_U64: bool = size_of::<F>() == 4;

    #[inline(always)]
    fn permute(&self, state: &mut [F; W], loader: impl ConstantLoader) {
        let mut words: [u64; STATE_WORDS] = bytemuck::cast(*state);
        for round in 0..loader.loop_bound(ROUND_COUNT) {
            // The loop bound is opaque, so `min` is what removes the bounds check.
            let round_constant = &self.round_constants[round.min(ROUND_COUNT - 1)];
            apply_round(&mut words, loader.load(round_constant));
        }
        *state = bytemuck::cast(words);
    }
}
