//! Binary secret keys: encryption and phase computation, without branches or addresses that depend on the key.

use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::{
    Error, Result,
    allocation::zeroed_words,
    ciphertext::{
        CiphertextShape, SeededCiphertextList,
        random::{MaskSeed, NoiseSeed, fill_random},
    },
};

/// A binary LWE or GLWE secret key, stored as one word per bit and zeroized on drop.
pub(super) struct SecretKey(Zeroizing<Vec<u64>>);

impl SecretKey {
    /// Generates `len` uniformly random bits.
    pub fn generate(len: usize) -> Result<Self> {
        let mut bytes = Zeroizing::new(vec![0; len]);
        fill_random(&mut bytes)?;
        Ok(Self(Zeroizing::new(
            bytes.iter().map(|&byte| u64::from(byte & 1)).collect(),
        )))
    }

    /// Copies `bits`, which must be `len` zeros and ones.
    pub fn from_bits<T: Copy + Into<u64>>(bits: &[T], len: usize) -> Result<Self> {
        Error::check_length("key bits", len, bits.len())?;
        let secret = Self(Zeroizing::new(bits.iter().map(|&bit| bit.into()).collect()));
        match secret.bits().iter().fold(0, |union, bit| union | bit) {
            0 | 1 => Ok(secret),
            _ => Err(Error::Invalid(
                "invalid secret key: expected each element to be 0 or 1".to_owned(),
            )),
        }
    }

    pub fn bits(&self) -> &[u64] {
        &self.0
    }

    /// Encrypts `count` plaintexts with fresh mask and noise seeds. `write_plaintext(index, body)` writes
    /// the encoded plaintext of ciphertext `index` into its zeroed body.
    pub fn encrypt(
        &self,
        shape: CiphertextShape,
        count: usize,
        write_plaintext: impl Fn(usize, &mut [u64]) + Sync,
    ) -> Result<SeededCiphertextList> {
        let (mask_seed, noise_seed) = (MaskSeed::generate()?, NoiseSeed::generate()?);
        let mut bodies = zeroed_words(count, shape.body_len)?;
        bodies
            .par_chunks_mut(shape.body_len)
            .enumerate()
            .for_each_init(
                || vec![0; shape.mask_len],
                |mask, (index, body)| {
                    mask_seed.expand(index, shape.torus, mask);
                    write_plaintext(index, body);
                    self.add_mask_product(mask, body);
                    noise_seed.add_noise(index, shape.torus, body);
                },
            );
        Ok(SeededCiphertextList {
            shape,
            seed: Some(mask_seed),
            stored: bodies,
        })
    }

    /// Adds the inner product of `mask` and the key to `body`. Both are vectors of polynomials modulo
    /// X^N + 1, where N is `body.len()`. LWE is the case N = 1.
    fn add_mask_product(&self, mask: &[u64], body: &mut [u64]) {
        if let [body] = body {
            *body = body.wrapping_add(self.dot_product(mask));
            return;
        }
        let size = body.len();
        let mut workspace = Zeroizing::new(vec![0; 6 * size]);
        let (product, scratch) = workspace.split_at_mut(2 * size);
        for (mask, key) in mask.chunks(size).zip(self.0.chunks(size)) {
            karatsuba_multiply(mask, key, product, scratch);
            let (low, high) = product.split_at(size);
            zip_in_place(body, low, u64::wrapping_add);
            zip_in_place(body, high, u64::wrapping_sub);
        }
    }

    /// Returns the phase of an LWE ciphertext, body - <mask, key>: its encoded plaintext plus its noise.
    pub fn compute_phase(&self, ciphertext: &[u64]) -> u64 {
        ciphertext[self.0.len()].wrapping_sub(self.dot_product(ciphertext))
    }

    fn dot_product(&self, mask: &[u64]) -> u64 {
        let terms = mask.iter().zip(self.bits());
        terms.fold(0, |sum, (word, &bit)| {
            sum.wrapping_add(word.wrapping_mul(bit))
        })
    }
}

/// Sets `left[i] = operation(left[i], right[i])`.
#[inline(always)]
fn zip_in_place(left: &mut [u64], right: &[u64], operation: impl Fn(u64, u64) -> u64) {
    for (left, &right) in left.iter_mut().zip(right) {
        *left = operation(*left, right);
    }
}

/// Multiplies two polynomials with coefficients modulo 2^64. Unlike a floating-point FFT, this is exact.
///
/// `left` and `right` have n coefficients, where n is a power of two and at least `SCHOOLBOOK_SIZE`. `product` has 2n
/// words and `scratch` has 4n.
fn karatsuba_multiply(left: &[u64], right: &[u64], product: &mut [u64], scratch: &mut [u64]) {
    const SCHOOLBOOK_SIZE: usize = 16;
    let size = left.len();
    if size == SCHOOLBOOK_SIZE {
        let mut sums = [0u64; 2 * SCHOOLBOOK_SIZE];
        for (shift, &factor) in right[..SCHOOLBOOK_SIZE].iter().enumerate() {
            zip_in_place(&mut sums[shift..][..SCHOOLBOOK_SIZE], left, |sum, word| {
                sum.wrapping_add(word.wrapping_mul(factor))
            });
        }
        product.copy_from_slice(&sums);
        return;
    }
    let half = size / 2;
    let (low, high) = product.split_at_mut(size);
    karatsuba_multiply(&left[..half], &right[..half], low, scratch);
    karatsuba_multiply(&left[half..], &right[half..], high, scratch);

    let (sums, scratch) = scratch.split_at_mut(size);
    let (middle, scratch) = scratch.split_at_mut(size);
    for (sum, factor) in sums.chunks_mut(half).zip([left, right]) {
        sum.copy_from_slice(&factor[..half]);
        zip_in_place(sum, &factor[half..], u64::wrapping_add);
    }
    karatsuba_multiply(&sums[..half], &sums[half..], middle, scratch);
    zip_in_place(middle, low, u64::wrapping_sub);
    zip_in_place(middle, high, u64::wrapping_sub);
    zip_in_place(&mut product[half..], middle, u64::wrapping_add);
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn mask_product_equals_schoolbook_negacyclic_multiplication() {
        let mut rng = StdRng::seed_from_u64(1);
        for size in [1, 16, 256] {
            let mask: Vec<u64> = (0..3 * size).map(|_| rng.random()).collect();
            let bits: Vec<bool> = (0..3 * size).map(|_| rng.random()).collect();
            let mut expected = vec![7u64; size];
            for j in (0..3 * size).filter(|&j| bits[j]) {
                for (i, &word) in mask[j - j % size..][..size].iter().enumerate() {
                    let power = i + j % size;
                    let term = if power < size {
                        word
                    } else {
                        word.wrapping_neg()
                    };
                    expected[power % size] = expected[power % size].wrapping_add(term);
                }
            }
            let mut body = vec![7; size];
            SecretKey::from_bits(&bits, 3 * size)
                .unwrap()
                .add_mask_product(&mask, &mut body);
            assert_eq!(body, expected);
        }
    }
}
