//! Torus elements of a blind rotation accumulator: digit extraction, conversion from FFT outputs, and
//! negacyclic indexing.

use bytemuck::Pod;

use super::decomposition::{SignedDecomposer, TieBreak};

/// A torus element, truncated to its 32 or 64 most significant bits.
pub trait TorusWord: Pod + Default + Send + Sync {
    /// The value that represents the modulus in the argument of [`from_real`](Self::from_real).
    const REAL_MODULUS: f64;

    /// Rounds an `element` of the 64-bit torus to the nearest word.
    fn from_torus(element: u64) -> Self;

    /// Converts this word to the 64-bit torus.
    fn to_torus(self) -> u64;

    /// Reduces `value`, an output of the inverse FFT, modulo [`REAL_MODULUS`](Self::REAL_MODULUS).
    fn from_real(value: f64) -> Self;

    /// Returns a function that extracts the digit at `level` from a word.
    ///
    /// Level 0 is the least significant. Digits are in `-B/2..B/2` for the base `B`.
    fn digit_extractor(
        decomposer: SignedDecomposer,
        level: u32,
        tie_break: TieBreak,
    ) -> impl Fn(Self) -> i32 + Copy;

    /// Adds `other` on the torus.
    fn wrapping_add(self, other: Self) -> Self;

    /// Subtracts `other` on the torus.
    fn wrapping_sub(self, other: Self) -> Self;

    /// Returns `-self` if `negate` is set, and `self` otherwise.
    #[inline(always)]
    fn negate_if(self, negate: bool) -> Self {
        if negate {
            Self::default().wrapping_sub(self)
        } else {
            self
        }
    }
}

/// Implements the methods that differ only in the word width.
macro_rules! wrapping_methods {
    ($signed:ty) => {
        #[inline(always)]
        fn digit_extractor(
            decomposer: SignedDecomposer,
            level: u32,
            tie_break: TieBreak,
        ) -> impl Fn(Self) -> i32 + Copy {
            let dropped_bits = Self::BITS - decomposer.base_log * decomposer.levels;
            // Adding B/2 at each lower level carries exactly when that level's digit is negative.
            let mut bias: Self = 1 << (dropped_bits - 1);
            for lower_level in 1..level + 1 {
                bias |= 1 << (dropped_bits + decomposer.base_log * lower_level - 1);
            }
            let higher_bits = decomposer.base_log * (decomposer.levels - 1 - level);
            #[inline(always)]
            move |word| {
                let tie_correction = if tie_break == TieBreak::Even {
                    !word >> dropped_bits & 1
                } else {
                    0
                };
                let top = word.wrapping_add(bias - tie_correction) << higher_bits;
                (top as $signed >> (Self::BITS - decomposer.base_log)) as i32
            }
        }

        #[inline(always)]
        fn wrapping_add(self, other: Self) -> Self {
            self.wrapping_add(other)
        }

        #[inline(always)]
        fn wrapping_sub(self, other: Self) -> Self {
            self.wrapping_sub(other)
        }
    };
}

impl TorusWord for u32 {
    const REAL_MODULUS: f64 = (1u64 << 32) as f64;

    #[inline(always)]
    fn from_torus(element: u64) -> u32 {
        (element.wrapping_add(1 << 31) >> 32) as u32
    }

    #[inline(always)]
    fn to_torus(self) -> u64 {
        u64::from(self) << 32
    }

    /// Returns the low 32 bits of the nearest `i64`. Saturates if `|value| >= 2^63`.
    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    fn from_real(value: f64) -> u32 {
        let nearest: i64;
        // SAFETY: the instruction accesses only its register operands.
        unsafe {
            core::arch::asm!(
                "cvt.rni.s64.f64 {}, {};",
                out(reg64) nearest,
                in(reg64) value,
                options(pure, nomem, nostack),
            );
        }
        nearest as u32
    }

    /// Returns the low 32 bits of the nearest `i64`. Saturates if `|value| >= 2^63`.
    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    fn from_real(value: f64) -> u32 {
        // A saturating cast would not be vectorized. Adding 1.5 * 2^52 leaves an integer in the low
        // bits of a double, and adding 1.5 * 2^84 rounds to a multiple of 2^32.
        const LIMIT: f64 = (1u64 << 63) as f64;
        const ROUND_TO_INTEGER: f64 = (3u64 << 51) as f64;
        const ROUND_TO_MODULUS: f64 = (3u128 << 83) as f64;
        let wraps = (value + ROUND_TO_MODULUS) - ROUND_TO_MODULUS;
        let low = ((value - wraps) + ROUND_TO_INTEGER).to_bits() as u32;
        let low = if value <= -LIMIT { 0 } else { low };
        if value >= LIMIT { u32::MAX } else { low }
    }

    wrapping_methods!(i32);
}

impl TorusWord for u64 {
    const REAL_MODULUS: f64 = 1.0;

    #[inline(always)]
    fn from_torus(element: u64) -> u64 {
        element
    }

    #[inline(always)]
    fn to_torus(self) -> u64 {
        self
    }

    #[inline(always)]
    fn from_real(value: f64) -> u64 {
        #[cfg(target_arch = "nvptx64")]
        let wraps = core::f64::math::round_ties_even(value);
        #[cfg(not(target_arch = "nvptx64"))]
        let wraps = value.round_ties_even();
        // Scaling by 2^64 would overflow at one half.
        (((value - wraps) * (1u64 << 63) as f64) as i64 as u64) << 1
    }

    wrapping_methods!(i64);
}

/// Maps coefficient `index` of `X^exponent * p` modulo `X^polynomial_size + 1` to its source.
///
/// Returns an index into `p` and whether that coefficient is negated. `exponent` is taken modulo
/// `2 * polynomial_size`.
#[inline(always)]
pub const fn monomial_source_index(polynomial_size: u32, exponent: u32, index: u32) -> (u32, bool) {
    let source = index.wrapping_sub(exponent);
    (
        source & (polynomial_size - 1),
        source & polynomial_size != 0,
    )
}

/// Maps word `index` of the LWE sample extracted at `coefficient` to its source.
///
/// Returns an index into a GLWE ciphertext with `mask_len` mask coefficients, and whether that
/// coefficient is negated.
#[inline(always)]
pub const fn sample_source_index(
    polynomial_size: u32,
    mask_len: u32,
    coefficient: u32,
    index: u32,
) -> (u32, bool) {
    let index_in_polynomial = index & (polynomial_size - 1);
    if index == mask_len {
        return (mask_len + coefficient, false);
    }
    let (source, negate) = monomial_source_index(polynomial_size, index_in_polynomial, coefficient);
    (index - index_in_polynomial + source, negate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_balanced_and_sum_to_the_nearest_multiple() {
        for (base_log, levels) in [(1, 1), (23, 1), (15, 2), (4, 7), (1, 63), (21, 3), (32, 1)] {
            let decomposer = SignedDecomposer { base_log, levels };
            let dropped_bits = 64 - base_log * levels;
            let half = 1u64 << (dropped_bits - 1);
            let random = (1..500u64).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            for word in random.chain([0, half, half.wrapping_mul(3), u64::MAX, 1 << 63]) {
                let mut sum = 0u64;
                for level in 0..levels {
                    let digit = i64::from(u64::digit_extractor(decomposer, level, TieBreak::Even)(
                        word,
                    ));
                    assert!((-1 << (base_log - 1)..1 << (base_log - 1)).contains(&digit));
                    sum = sum.wrapping_add((digit as u64) << (dropped_bits + base_log * level));
                }
                let error = (sum.wrapping_sub(word) as i64).unsigned_abs();
                assert!(error < half || error == half && sum >> dropped_bits & 1 == 0);
            }
        }
    }

    #[test]
    fn u32_from_real_matches_the_gpu_conversion() {
        for exponent in -2..70 {
            for mantissa in [
                1.0,
                1.25,
                1.5,
                1.0 + f64::EPSILON,
                2.0 - f64::EPSILON,
                1.234_567_891,
            ] {
                for value in [mantissa, -mantissa].map(|m| m * 2f64.powi(exponent)) {
                    assert_eq!(u32::from_real(value), value.round_ties_even() as i64 as u32);
                }
            }
        }
    }
}
