//! The randomness of encryption: public seeds for masks and secret seeds for noise.
//!
//! The two are distinct types, generated independently by the operating system, because an attacker who
//! could derive the noise from a stored mask seed could solve a linear system for the secret key.

use chacha20::{
    ChaCha20Rng,
    rand_core::{Rng, SeedableRng},
};
use zeroize::Zeroizing;

use crate::{Error, Result, Torus};

/// Fills `bytes` from the operating system's random number generator.
pub(crate) fn fill_random(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes).map_err(|cause| Error::Randomness(cause.to_string()))
}

/// Returns the ChaCha20 stream of ciphertext `index`. Separate streams let ciphertexts be generated in parallel.
fn create_stream(seed: &[u8; 32], index: usize) -> ChaCha20Rng {
    let mut stream = ChaCha20Rng::from_seed(*seed);
    stream.set_stream(index as u64);
    stream
}

/// The public seed that generates the masks of a list of ciphertexts, and replaces them in files.
#[derive(Clone, Copy)]
pub(crate) struct MaskSeed(pub [u8; 32]);

impl MaskSeed {
    pub fn generate() -> Result<Self> {
        let mut seed = [0; 32];
        fill_random(&mut seed)?;
        Ok(Self(seed))
    }

    /// Writes the mask of ciphertext `index`. The expansion is part of the file format and must not change.
    pub fn expand(&self, index: usize, torus: Torus, mask: &mut [u64]) {
        create_stream(&self.0, index).fill_bytes(bytemuck::cast_slice_mut(mask));
        let torus_bits_mask = u64::MAX << (64 - torus.bits);
        for word in mask {
            *word = u64::from_le(*word) & torus_bits_mask;
        }
    }
}

/// The secret seed that generates the noise of one list of ciphertexts. It is never stored.
pub(crate) struct NoiseSeed(Zeroizing<[u8; 32]>);

impl NoiseSeed {
    pub fn generate() -> Result<Self> {
        let mut seed = Zeroizing::new([0; 32]);
        fill_random(&mut *seed)?;
        Ok(Self(seed))
    }

    /// Adds TUniform noise to each word of the body of ciphertext `index`.
    pub fn add_noise(&self, index: usize, torus: Torus, body: &mut [u64]) {
        let mut stream = create_stream(&self.0, index);
        for word in body {
            *word = word.wrapping_add(sample_t_uniform(stream.next_u64(), torus));
        }
    }
}

/// Maps uniform `random` bits to a TUniform sample in [-2^b, 2^b], where b is `torus.noise_log`.
///
/// It halves a (b + 2)-bit integer, rounding up. Each value in 0..=2^(b+1) then has two preimages, except
/// for the endpoints, which have one.
fn sample_t_uniform(random: u64, torus: Torus) -> u64 {
    let bits = random >> (62 - torus.noise_log);
    let centered = ((bits >> 1) + (bits & 1)).wrapping_sub(1 << torus.noise_log);
    centered << (64 - torus.bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn t_uniform_endpoints_have_half_the_probability() {
        let torus = Torus {
            bits: 32,
            noise_log: 1,
        };
        let noise: Vec<_> = (0..8)
            .map(|bits| sample_t_uniform(bits << 61, torus) as i64)
            .collect();
        assert_eq!(
            noise,
            [-2, -1, -1, 0, 0, 1, 1, 2].map(|units: i64| units << 32)
        );
    }

    /// Test vectors 1, 2 and 5 of RFC 8439, appendix A.1.
    #[test]
    fn masks_are_the_chacha20_keystream() {
        let expand = |index, bits| {
            let mut mask = [0; 9];
            MaskSeed([0; 32]).expand(index, Torus { bits, noise_log: 0 }, &mut mask);
            mask.map(u64::swap_bytes)
        };
        assert_eq!(
            expand(0, 64)[..2],
            [0x76b8_e0ad_a0f1_3d90, 0x405d_6ae5_5386_bd28]
        );
        assert_eq!(expand(0, 64)[8], 0x9f07_e7be_5551_387a);
        assert_eq!(expand(2 << 56, 64)[0], 0xc2c6_4d37_8cd5_3637);
        assert_eq!(expand(0, 32)[..2], [0xa0f1_3d90, 0x5386_bd28]);
    }
}
