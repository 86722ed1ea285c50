//! The round-constant generator of the Poseidon paper: a Grain LFSR in self-shrinking mode.

use crate::field::PrimeField;

const STATE_BITS: u32 = 80;
/// The feedback taps, counted from the oldest bit.
const TAPS: [u32; 6] = [0, 13, 23, 38, 51, 62];

/// The LFSR state, in the low [`STATE_BITS`] bits. The most significant of those is the oldest.
pub struct GrainLfsr(u128);

fn modulus_bits<F: PrimeField>() -> u32 {
    const { assert!(size_of::<F>() <= 8) };
    F::MODULUS[0].ilog2() + 1
}

impl GrainLfsr {
    /// Seeds the generator with the parameters of an instance over `F`, and discards 160 bits.
    pub fn new<F: PrimeField>(width: usize, full_rounds: usize, partial_rounds: usize) -> Self {
        // Each value with its bit width. The first two encode "prime field" and "S-box x^d with d > 0".
        let seed = [
            (1, 2),
            (0, 4),
            (modulus_bits::<F>() as usize, 12),
            (width, 12),
            (full_rounds, 10),
            (partial_rounds, 10),
            ((1 << 30) - 1, 30),
        ];
        let append = |state: u128, &(value, bits): &(usize, u32)| state << bits | value as u128;
        let mut lfsr = Self(seed.iter().fold(0, append));
        for _ in 0..2 * STATE_BITS {
            lfsr.next_raw_bit();
        }
        lfsr
    }

    fn next_raw_bit(&mut self) -> bool {
        let feedback = TAPS
            .iter()
            .fold(0, |sum, tap| sum ^ self.0 >> (STATE_BITS - 1 - tap))
            & 1;
        self.0 = self.0 << 1 | feedback;
        feedback == 1
    }

    /// Returns the second bit of the next pair of raw bits whose first bit is set.
    fn next_bit(&mut self) -> bool {
        loop {
            if let (true, bit) = (self.next_raw_bit(), self.next_raw_bit()) {
                return bit;
            }
        }
    }

    /// Returns the next field element, by rejection sampling of big-endian integers.
    pub fn next_element<F: PrimeField>(&mut self) -> F {
        loop {
            let value = (0..modulus_bits::<F>())
                .fold(0, |value, _| value << 1 | u64::from(self.next_bit()));
            if let Some(element) = F::from_limbs([value, 0, 0, 0]) {
                return element;
            }
        }
    }
}
