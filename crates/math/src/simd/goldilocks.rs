//! SIMD vectors of Goldilocks elements.
//!
//! SIMD instructions have no carry flag. Within a radix-8 butterfly a value is therefore kept unreduced as
//! `low` + `high`·φ, with φ = 2^32 and two signed 64-bit words. The roots of unity of order 8 are powers of
//! two, and φ² = φ - 1.
//!
//! Bounds on the magnitude of each word: below 2^34 on input, and below 2^35 after the first stage. The
//! second stage multiplies by 2^48, giving below 2^52 + 2^35. The third multiplies by up to 2^72, giving
//! below 1.01·2^61. The first input is biased by a multiple of p with both words near 2^62, so the words of
//! every output are between 0 and 1.51·2^62.

use super::MulOps;
use super::ops::SimdOps;
use super::packed::{SimdField, operator};
use crate::field::Goldilocks;
use crate::ntt::Butterflies;

/// 2^64 modulo p.
const EPSILON: u64 = u32::MAX as u64;
/// `BIAS_LOW` + `BIAS_HIGH`·φ is a multiple of p.
const BIAS_HIGH: u64 = (1 << 62) + (1 << 31);
const BIAS_LOW: u64 =
    Goldilocks::ORDER - (((BIAS_HIGH as u128) << 32) % Goldilocks::ORDER as u128) as u64;

/// Unreduced elements `low` + `high`·φ.
#[derive(Clone, Copy)]
pub struct Wide<S: SimdOps> {
    isa: S,
    low: S::Register,
    high: S::Register,
}

impl<S: SimdOps> Wide<S> {
    #[inline(always)]
    fn with(self, low: S::Register, high: S::Register) -> Self {
        Self { low, high, ..self }
    }

    #[inline(always)]
    fn add_lazy(self, other: Self) -> Self {
        let Self { isa, low, high } = self;
        self.with(isa.add64(low, other.low), isa.add64(high, other.high))
    }

    #[inline(always)]
    fn sub_lazy(self, other: Self) -> Self {
        let Self { isa, low, high } = self;
        self.with(isa.sub64(low, other.low), isa.sub64(high, other.high))
    }

    #[inline(always)]
    fn shift_left(self, bits: u64) -> Self {
        let Self { isa, low, high } = self;
        self.with(isa.shl64(low, bits), isa.shl64(high, bits))
    }

    #[inline(always)]
    fn mul_phi(self) -> Self {
        let Self { isa, low, high } = self;
        self.with(isa.sub64(isa.splat64(0), high), isa.add64(low, high))
    }

    /// Multiplies by 2^24. All but the low 8 bits of each word are shifted right and multiplied by φ, which
    /// keeps the words small.
    #[inline(always)]
    fn mul_2_exp_24(self) -> Self {
        let (Self { isa, low, high }, byte) = (self, self.isa.splat64(0xff));
        let kept = self.with(isa.and(low, byte), isa.and(high, byte));
        let moved = self.with(isa.sar64(low, 8), isa.sar64(high, 8));
        kept.shift_left(24).add_lazy(moved.mul_phi())
    }

    /// Divides by 2^`bits`, for `bits` up to 32. No word grows by more than 2^33.
    #[inline(always)]
    pub(super) fn div_2_exp(self, bits: u64) -> Self {
        // The bits that the shift drops are (a + b·φ)/φ, and 1/φ is 1 - φ.
        let (Self { isa, low, high }, mask) = (self, self.isa.splat64((1 << bits) - 1));
        let dropped = self.with(isa.and(low, mask), isa.and(high, mask));
        let Self {
            low: a, high: b, ..
        } = dropped.shift_left(32 - bits);
        self.with(
            isa.add64(isa.sar64(low, bits), isa.add64(a, b)),
            isa.sub64(isa.sar64(high, bits), a),
        )
    }

    /// Reduces partially, to words of magnitude below 2^33.
    #[inline(always)]
    pub(super) fn reduce_partially(self) -> Self {
        let (Self { isa, low, high }, ones) = (self, self.isa.splat64(EPSILON));
        let moved = self.with(isa.sar64(low, 32), isa.sar64(high, 32));
        (self.with(isa.and(low, ones), isa.and(high, ones))).add_lazy(moved.mul_phi())
    }
}

impl<S: SimdOps> SimdField<Goldilocks, S> {
    #[inline(always)]
    pub(super) fn canonical(self) -> Self {
        let Self { isa, words, .. } = self;
        Self::new(
            isa,
            isa.add_epsilon_if_less(words, isa.splat64(Goldilocks::ORDER - 1), words),
        )
    }

    /// Multiplies by `factor`. Neither the operands nor the result need be canonical.
    #[inline(always)]
    pub(super) fn mul_lazy(self, factor: Self) -> Self {
        let (isa, [first, third, top]) = (self.isa, self.product_parts(factor));
        Self::from_halves(isa, isa.exchange(first, third, 4)[0], top)
    }

    /// Squares `self`, with one partial product fewer than a multiplication. The result need not be
    /// canonical.
    #[inline(always)]
    pub(super) fn square_lazy(self) -> Self {
        let (isa, a) = (self.isa, self.words);
        let a_high = isa.upper_halves(a);
        let (first, mixed) = (isa.mul_halves(a, a), isa.mul_halves(a_high, a));
        let carries = isa.shr64(isa.add64(mixed, isa.shr64(first, 33)), 31);
        let top = isa.add64(isa.mul_halves(a_high, a_high), carries);
        Self::from_halves(isa, isa.add64(first, isa.shl64(mixed, 33)), top)
    }

    /// Computes the 128-bit product w0 + w1·φ + w2·φ² + w3·φ³. Returns two words whose low halves are w0 and
    /// w1, and one word that holds w2 and w3. No intermediate sum overflows.
    #[inline(always)]
    fn product_parts(self, factor: Self) -> [S::Register; 3] {
        let (isa, a, b) = (self.isa, self.words, factor.words);
        let (a_high, b_high) = (isa.upper_halves(a), isa.upper_halves(b));
        let first = isa.mul_halves(a, b);
        let second = isa.add64(isa.mul_halves(a_high, b), isa.shr64(first, 32));
        let second = Self::new(isa, second).widen();
        let third = isa.add64(isa.mul_halves(a, b_high), second.low);
        let carries = isa.add64(second.high, isa.shr64(third, 32));
        [
            first,
            third,
            isa.add64(isa.mul_halves(a_high, b_high), carries),
        ]
    }

    /// Reduces `low` + `top`·φ² to 64 bits, using φ² = φ - 1 and φ³ = -1. A borrow or a carry also has weight
    /// φ - 1.
    #[inline(always)]
    fn from_halves(isa: S, low: S::Register, top: S::Register) -> Self {
        let w3 = isa.shr64(top, 32);
        let rest = isa.sub64(low, isa.add_epsilon_if_less(w3, low, w3));
        let folded = isa.opaque(isa.mul_halves(top, isa.opaque(isa.splat64(EPSILON))));
        let sum = isa.add64(rest, folded);
        Self::new(isa, isa.add_epsilon_if_less(sum, sum, folded))
    }

    /// Returns the canonical sum with `words`, which must be at most p so that the carry correction cannot
    /// overflow.
    #[inline(always)]
    fn add_words(self, words: S::Register) -> Self {
        let sum = self.isa.add64(self.words, words);
        Self::new(self.isa, self.isa.add_epsilon_if_less(sum, sum, words)).canonical()
    }
}

operator!([] Goldilocks, Add add |a, b| a.add_words(b.canonical().words));
operator!([] Goldilocks, Sub sub |a, b| a.add_words(a.isa.sub64(a.isa.splat64(Goldilocks::ORDER), b.canonical().words)));
operator!([] Goldilocks, Mul mul |a, b| a.mul_lazy(b).canonical());

impl<S: SimdOps> Butterflies for SimdField<Goldilocks, S> {
    type Wide = Wide<S>;
    type Root = ();
    const MAX_STAGES: u32 = 3;

    fn prepare_root(_root: Goldilocks) {}

    #[inline(always)]
    fn widen(self) -> Wide<S> {
        let isa = self.isa;
        Wide {
            isa,
            low: isa.and(self.words, isa.splat64(EPSILON)),
            high: isa.shr64(self.words, 32),
        }
    }

    #[inline(always)]
    fn mul_twiddle(self, factor: Self) -> Wide<S> {
        let (isa, [first, third, top]) = (self.isa, self.product_parts(factor));
        let (first, third) = (Self::new(isa, first).widen(), Self::new(isa, third).widen());
        let top = Self::new(isa, top).widen();
        let (w0, w1, w2, w3) = (first.low, third.low, top.low, top.high);
        first.with(isa.sub64(isa.sub64(w0, w2), w3), isa.add64(w1, w2))
    }

    #[inline(always)]
    fn add_bias(first: Wide<S>) -> Wide<S> {
        first.add_lazy(first.with(first.isa.splat64(BIAS_LOW), first.isa.splat64(BIAS_HIGH)))
    }

    #[inline(always)]
    fn butterfly(
        a: Wide<S>,
        b: Wide<S>,
        _stage: u32,
        root_exponent: usize,
        (): &(),
    ) -> [Wide<S>; 2] {
        // The powers of the default root of order 8 are 1, -2^24, 2^48 and -2^72.
        let b = match root_exponent {
            0 => b,
            4 => b.mul_2_exp_24(),
            8 => b.mul_phi().shift_left(16),
            _ => b.mul_phi().mul_phi().shift_left(8),
        };
        match root_exponent % 8 {
            0 => [a.add_lazy(b), a.sub_lazy(b)],
            _ => [a.sub_lazy(b), a.add_lazy(b)],
        }
    }

    #[inline(always)]
    fn narrow(Wide { isa, low, high }: Wide<S>) -> Self {
        // The high half of `high` has weight φ - 1, and so has a carry. `small` is below 0.76·2^64, so the
        // correction cannot carry again.
        let folded = isa.mul_halves(isa.upper_halves(high), isa.splat64(EPSILON));
        let small = isa.add64(low, folded);
        let sum = isa.add64(small, isa.shl64(high, 32));
        Self::new(isa, isa.add_epsilon_if_less(sum, sum, small))
    }

    #[inline(always)]
    fn canonicalize_outputs<const N: usize>(values: &mut [Self; N]) {
        for index in 0..N {
            values[index] = values[index].canonical();
        }
    }
}

impl<S: SimdOps> MulOps for SimdField<Goldilocks, S> {
    #[inline(always)]
    fn running_product(self, factor: Self) -> Self {
        self.mul_lazy(factor)
    }

    #[inline(always)]
    fn canonicalize(self) -> Self {
        self.canonical()
    }
}
