//! The interface between a sponge and its permutation.

use crate::field::PrimeField;

/// The size of a digest in bytes, for every permutation and field.
pub const DIGEST_BYTES: usize = 32;

/// Returns the number of `F`-sized words in a digest.
pub const fn digest_len<F>() -> usize {
    DIGEST_BYTES / size_of::<F>()
}

/// A permutation of a state of `W` words, each the size of `F`. The value holds the round constants.
pub trait Permutation<F: PrimeField, const W: usize>: Copy {
    /// The sponge rate: the number of words that are overwritten between two permutations.
    const RATE: usize;
    /// Whether 32-bit words are absorbed as 64-bit pairs, so that an odd-length input is zero-padded.
    const PADS_TO_U64: bool = false;

    /// Permutes `state` in place, loading the round constants through `loader`.
    fn permute(&self, state: &mut [F; W], loader: impl ConstantLoader);
}

/// Loads a permutation's round constants. A GPU kernel overrides it to read its parameter space.
pub trait ConstantLoader: Copy {
    /// Loads the `constants` of one round. It is the first call in the body of each round loop.
    #[inline(always)]
    fn load<T: Copy>(self, constants: &T) -> T {
        *constants
    }

    /// Returns `round_count`. An override can hide the value from the optimizer, to prevent unrolling.
    #[inline(always)]
    fn loop_bound(self, round_count: usize) -> usize {
        round_count
    }
}

/// Loads round constants by dereferencing them, as CPU code does.
#[derive(Clone, Copy)]
pub struct DirectLoader;

impl ConstantLoader for DirectLoader {}
