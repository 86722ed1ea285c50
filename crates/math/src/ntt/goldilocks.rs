//! Multiplication-free NTT butterflies for Goldilocks.
//!
//! With φ = 2^32, the field has φ² = φ - 1 and φ³ = -1. So 2 has order 192, and every root in a step
//! is a power of two. Multiplying by it is a left shift followed by a reduction of the high words.
//!
//! Bounds: the inputs of a step and the results of a shift have magnitudes below 1.5·2^64. Each stage
//! at most doubles that, so the operands of shifts are below 24·2^64 and the outputs below 48·2^64.
//! The first input, which is never shifted, is biased by 64·p, so all outputs are in 0..2^71.

use super::Butterflies;
use crate::field::Goldilocks;
use crate::field::limbs::{halves, join};

/// The base-2 logarithm, modulo p, of the default 32nd root of unity.
const ROOT_LOG: usize = 78;

/// A signed 96-bit integer: `top`·2^64 + `low`.
#[derive(Clone, Copy)]
pub struct Wide {
    low: u64,
    top: i32,
}

/// Defines an addition or subtraction of [`Wide`] values as one carry chain.
macro_rules! carry_chain {
    ($name:ident, $instructions:literal, $overflowing:ident, $wrapping:ident) => {
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            let (low, top);
            #[cfg(target_arch = "nvptx64")]
            // SAFETY: the instructions access only their operands and the carry flag, which the first one sets.
            unsafe {
                core::arch::asm!($instructions, out(reg64) low, in(reg64) self.low, in(reg64) other.low,
                    out(reg32) top, in(reg32) self.top, in(reg32) other.top, options(pure, nomem, nostack));
            }
            #[cfg(not(target_arch = "nvptx64"))]
            {
                let carry;
                (low, carry) = self.low.$overflowing(other.low);
                top = self.top.$wrapping(other.top).$wrapping(carry.into());
            }
            Self { low, top }
        }
    };
}

impl Wide {
    /// 64·p, which exceeds the magnitude of every output of a step.
    const BIAS: Self = Self {
        low: Goldilocks::ORDER << 6,
        top: (Goldilocks::ORDER >> 58) as i32,
    };

    carry_chain!(
        plus,
        "add.cc.u64 {}, {}, {}; addc.u32 {}, {}, {};",
        overflowing_add,
        wrapping_add
    );
    carry_chain!(
        minus,
        "sub.cc.u64 {}, {}, {}; subc.u32 {}, {}, {};",
        overflowing_sub,
        wrapping_sub
    );

    #[inline(always)]
    fn from_u64(low: u64) -> Self {
        Self { low, top: 0 }
    }

    /// Returns a 64-bit value congruent to -`third`·φ² - `fourth`·φ³, the negated high words of a
    /// 128-bit integer. Requires -2^32 <= `fourth` < 2^32 - 1.
    #[inline(always)]
    fn reduce_high_words(third: u32, fourth: i64) -> Self {
        // p - third·(φ - 1) is in [2^32, p], so adding `fourth` cannot wrap.
        Self::from_u64(
            u64::from(third)
                .wrapping_add(fourth as u64)
                .wrapping_sub(join(u32::MAX, third)),
        )
    }

    /// Multiplies by 2^`bits` if `bits` < 32, and otherwise by -2^`bits`, which needs fewer instructions.
    /// Requires `bits` < 96.
    #[inline(always)]
    fn mul_power_of_two(self, bits: usize) -> Self {
        if bits == 0 {
            return self;
        }
        let (words, bits) = (bits / 32, bits as u32 % 32);
        let ([low, middle], top) = (halves(self.low), self.top);
        let funnel_shift = |low: u32, high: u32| high << bits | low.unbounded_shr(32 - bits);
        let [w0, w1, w2] = [
            low << bits,
            funnel_shift(low, middle),
            funnel_shift(middle, top as u32),
        ];
        let w3 = top.unbounded_shr(32 - bits);
        let in_second_word = Self::from_u64(join(0, w0));
        // The top word has 5 bits and a sign, so after a shift by up to 26 it fits in `w2`.
        let is_short = bits <= 26;
        match words {
            0 => Self::from_u64(join(w0, w1)).minus(Self::reduce_high_words(w2, w3.into())),
            1 if is_short => Self::reduce_high_words(w1, (w2 as i32).into()).minus(in_second_word),
            1 => Self::reduce_high_words(w1, 0)
                .minus(in_second_word)
                .plus(Self {
                    low: join(w2, w3 as u32),
                    top: top >> 31,
                }),
            _ => Self {
                low: join(w1, w2),
                top: w3,
            }
            .minus(Self::from_u64(in_second_word.low.wrapping_sub(w0.into()))),
        }
    }
}

impl Butterflies for Goldilocks {
    type Wide = Wide;
    type Root = ();

    fn prepare_root(_root: Self) {}

    #[inline(always)]
    fn widen(self) -> Wide {
        Wide::from_u64(self.unreduced())
    }

    #[inline(always)]
    fn mul_twiddle(self, factor: Self) -> Wide {
        // With a canonical factor, the fourth word is below 2^32 - 1.
        let (low, high) = self.unreduced().carrying_mul(factor.unreduced(), 0);
        let [third, fourth] = halves(high);
        Wide::from_u64(low).minus(Wide::reduce_high_words(third, fourth.into()))
    }

    #[inline(always)]
    fn add_bias(first: Wide) -> Wide {
        first.plus(Wide::BIAS)
    }

    #[inline(always)]
    fn butterfly(a: Wide, b: Wide, _stage: u32, root_exponent: usize, (): &()) -> [Wide; 2] {
        let bits = root_exponent * ROOT_LOG % 192;
        let b = b.mul_power_of_two(bits % 96);
        // Both 2^96 = -1 and a shift by 32 or more negate `b`. One negation swaps the outputs.
        if (bits < 96) == (bits % 96 < 32) {
            [a.plus(b), a.minus(b)]
        } else {
            [a.minus(b), a.plus(b)]
        }
    }

    #[inline(always)]
    fn narrow(value: Wide) -> Self {
        // Adds top·(φ - 1), and φ - 1 once more if that overflows. It cannot overflow again.
        let [low, high] = halves(value.low);
        let top = add_carry_of_sum(value.top as u32, high);
        Self::new(join(low, high.wrapping_add(top)).wrapping_sub(top.into()))
    }

    #[inline(always)]
    fn canonicalize_outputs<const N: usize>(values: &mut [Self; N]) {
        // Only a value whose upper half is all ones can be p or more, and those are rare.
        let mut max_high_word = 0;
        for index in 0..N {
            max_high_word = max_high_word.max(halves(values[index].unreduced())[1]);
        }
        if max_high_word == u32::MAX {
            for index in 0..N {
                values[index] = Self::new(values[index].value());
            }
        }
    }
}

/// Returns `word` plus the carry of `word + other`.
#[inline(always)]
fn add_carry_of_sum(word: u32, other: u32) -> u32 {
    cfg_select! {
        target_arch = "nvptx64" => {
            let sum;
            // SAFETY: the instructions access only their operands and the carry flag, which the first one sets.
            unsafe {
                core::arch::asm!("add.cc.u32 {}, {word}, {}; addc.u32 {}, {word}, 0;", out(reg32) _,
                    in(reg32) other, out(reg32) sum, word = in(reg32) word, options(pure, nomem, nostack));
            }
            sum
        }
        _ => word + u32::from(word.overflowing_add(other).1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::field::PrimeField;

    const P: i128 = Goldilocks::ORDER as i128;
    const LOW_WORDS: [u64; 7] = [
        0,
        1,
        (1 << 32) - 1,
        1 << 32,
        Goldilocks::ORDER - 1,
        Goldilocks::ORDER,
        u64::MAX,
    ];

    fn to_i128(value: Wide) -> i128 {
        (i128::from(value.top) << 64) + i128::from(value.low)
    }

    fn mul_mod(a: i128, b: i128) -> i128 {
        (a.rem_euclid(P) as u128 * b.rem_euclid(P) as u128 % P as u128) as i128
    }

    #[test]
    fn default_root_of_order_32_is_a_power_of_two() {
        assert_eq!(
            i128::from(Goldilocks::root_of_unity(5).unwrap().value()),
            (1 << ROOT_LOG) % P
        );
    }

    #[test]
    fn shifts_are_congruent_and_bounded_for_extreme_operands() {
        for bits in (6..96).step_by(6) {
            for value in [-24, -1, 0, 23]
                .into_iter()
                .flat_map(|top| LOW_WORDS.map(|low| Wide { low, top }))
            {
                let shifted = to_i128(value.mul_power_of_two(bits));
                let sign = if bits < 32 { 1 } else { -1 };
                assert_eq!(shifted.rem_euclid(P), mul_mod(to_i128(value), sign << bits));
                assert!(shifted.abs() < 3 << 63, "{} << {bits}", to_i128(value));
            }
        }
    }

    #[test]
    fn twiddle_products_are_congruent_at_carry_boundaries() {
        for value in LOW_WORDS {
            for factor in LOW_WORDS
                .into_iter()
                .filter(|&factor| factor < Goldilocks::ORDER)
            {
                let product = to_i128(Goldilocks::new(value).mul_twiddle(Goldilocks::new(factor)));
                assert_eq!(product.rem_euclid(P), mul_mod(value.into(), factor.into()));
            }
        }
    }

    #[test]
    fn narrowing_is_congruent_for_extreme_operands() {
        for value in [0, 1, 127]
            .into_iter()
            .flat_map(|top| LOW_WORDS.map(|low| Wide { low, top }))
        {
            assert_eq!(
                i128::from(Goldilocks::narrow(value).value()),
                to_i128(value) % P
            );
        }
    }
}
