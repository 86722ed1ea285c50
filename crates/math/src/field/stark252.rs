//! The field of order p = 2^251 + 17·2^192 + 1, in Montgomery form with R = 2^256.
//!
//! With c = 2^59 + 17, p = 1 + c·2^192. The inverse of p modulo R is then 1 - c·2^192, so Montgomery
//! reduction needs only shifts and subtractions. The multiplier, which limits GPU throughput, is used only
//! for the product itself.

use core::fmt;
use core::hash::{Hash, Hasher};
use core::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};

use super::limbs::{self, halves, join};
use super::traits::prime_field_members;
use super::{Field, Limbs, PrimeField};

const C: u64 = (1 << 59) + 17;
const P: Limbs = multiple_of_order(1);
/// R² modulo p. A Montgomery product with it converts an integer to Montgomery form.
const R_SQUARED: Stark252 = Stark252([
    0xffff_fd73_7e00_0401,
    0x1_330f_ffff,
    0xffff_ffff_ff6f_8000,
    0x7ff_d4ab_5e00_8810,
]);

/// Returns `k`·p, for `k` < 32.
#[inline(always)]
const fn multiple_of_order(k: u64) -> Limbs {
    [k, 0, 0, k * C]
}

/// Returns `value` + `k`·p, for `k` < 32.
#[inline(always)]
fn add_modulus_multiple(value: Limbs, k: u64) -> Limbs {
    let [low, .., high] = multiple_of_order(k);
    limbs::add(value, [limbs::opaque(low), 0, 0, high]).0
}

/// The field of order 2^251 + 17·2^192 + 1.
///
/// x is stored in Montgomery form, x·2^256 modulo p, least significant limb first. lambdaworks stores the
/// same limbs in the opposite order. A stored value of p or more, which only a cast from bytes can produce,
/// is invalid, and results computed from it are unspecified.
#[derive(Clone, Copy, Eq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Stark252(Limbs);

impl Stark252 {
    /// Constructs an element from its Montgomery form `limbs`, which must be below p.
    #[inline(always)]
    pub const fn from_montgomery(limbs: Limbs) -> Self {
        Self(limbs)
    }

    /// Returns the Montgomery form, x·2^256 modulo p.
    #[inline(always)]
    pub const fn montgomery(self) -> Limbs {
        self.0
    }

    /// Converts to the lazily reduced representation, with bound p.
    #[inline(always)]
    pub const fn lazy(self) -> Stark252Lazy {
        Stark252Lazy(self.0)
    }

    /// Reduces a two's complement `value` in [-p, p) to `0..p`.
    #[inline(always)]
    fn from_signed(value: Limbs) -> Self {
        let sign = (halves(value[3])[1] as i32 >> 31) as u32;
        let [low, high] = halves(C);
        Self(
            limbs::add(
                value,
                [join(sign & 1, 0), 0, 0, join(sign & low, sign & high)],
            )
            .0,
        )
    }
}

/// Returns the Montgomery product `a`·`b`/R in (-p, p), in two's complement. Requires `b` < p; `a` may be any
/// value.
#[inline(always)]
fn signed_product(a: Limbs, b: Limbs) -> Limbs {
    let [t0, t1, t2, t3, t4, t5, t6, t7] = limbs::mul(a, b);
    // m = t/p modulo R, so t - m·p ends in 256 zeros. Above bit 192 that difference is
    // t - m·c - m3, and m3 only clears the limb that is dropped.
    if cfg!(not(target_arch = "nvptx64")) {
        // A CPU multiplies by c faster than it shifts.
        let m3 = t3.wrapping_sub(t0.wrapping_mul(C));
        let ([_, quotient @ ..], _) =
            limbs::sub([t3, t4, t5, t6, t7], limbs::scale([t0, t1, t2, m3], C));
        return quotient;
    }
    let lowest_shifted = |bits| limbs::shift_left([t0, 0, 0, 0], bits)[0];
    let m3 = [t0, lowest_shifted(4), lowest_shifted(59)]
        .iter()
        .fold(t3, |rest, &term| rest.wrapping_sub(term));
    let m = [t0, t1, t2, m3];
    let (rest, _) = limbs::sub([t3, t4, t5, t6, t7], [t0, t1, t2, m3, 0]);
    let (rest, _) = limbs::sub(rest, limbs::shift_left(m, 4));
    let ([_, quotient @ ..], _) = limbs::sub(rest, limbs::shift_left(m, 59));
    quotient
}

impl Add for Stark252 {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::from_signed(limbs::sub(limbs::add(self.0, other.0).0, P).0)
    }
}

impl Sub for Stark252 {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::from_signed(limbs::sub(self.0, other.0).0)
    }
}

impl Mul for Stark252 {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.lazy().mul_reduced(other)
    }
}

impl PartialEq for Stark252 {
    /// Compares limb by limb, since array equality calls `memcmp`, which GPU code cannot link.
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (0..4).fold(0, |bits, i| bits | self.0[i] ^ other.0[i]) == 0
    }
}

impl Hash for Stark252 {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl fmt::Display for Stark252 {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        limbs::write_decimal(self.to_limbs(), formatter)
    }
}

derive_operators!([] Stark252);

impl Field for Stark252 {
    prime_field_members!();
    const NAME: &'static str = "stark252";
    const ZERO: Self = Self([0; 4]);
    const ONE: Self = Self([
        0xffff_ffff_ffff_ffe1,
        0xffff_ffff_ffff_ffff,
        0xffff_ffff_ffff_ffff,
        0x7ff_ffff_ffff_fdf0,
    ]);
}

impl PrimeField for Stark252 {
    const MODULUS: Limbs = P;
    /// The element 3.
    const GENERATOR: Self = Self([
        0xffff_ffff_ffff_ffa1,
        0xffff_ffff_ffff_ffff,
        0xffff_ffff_ffff_ffff,
        0x7ff_ffff_ffff_f9b0,
    ]);
    const TWO_ADICITY: u32 = 192;

    #[inline(always)]
    fn from_u64(value: u64) -> Self {
        Self([value, 0, 0, 0]) * R_SQUARED
    }

    #[inline]
    fn from_limbs(value: Limbs) -> Option<Self> {
        let (_, borrow) = limbs::sub(value, P);
        (borrow != 0).then(|| Self(value) * R_SQUARED)
    }

    #[inline]
    fn to_limbs(self) -> Limbs {
        (self * Self([1, 0, 0, 0])).0
    }
}

/// A lazily reduced [`Stark252`]: any representative below 2^256, a range that includes 31p.
///
/// The caller tracks an upper bound. A butterfly adds 2p to it, so values below 2p can pass through 14
/// butterflies before they need a multiplication or [`reduce`](Self::reduce).
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Stark252Lazy(pub Limbs);

impl Stark252Lazy {
    /// Adds `other` without reduction. The sum of the two bounds must not exceed 31p.
    #[doc(alias = "add")]
    #[must_use]
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Self(limbs::add(self.0, other.0).0)
    }

    /// Subtracts `other`, which must be at most `k`·p. The bound grows by `k`·p and must not exceed 31p.
    #[doc(alias = "sub")]
    #[must_use]
    #[inline(always)]
    pub fn minus(self, other: Self, k: u64) -> Self {
        Self(limbs::sub(add_modulus_multiple(self.0, k), other.0).0)
    }

    /// Multiplies by `factor`. `self` may have any bound, and the result is below 2p.
    #[doc(alias = "mul")]
    #[must_use]
    #[inline(always)]
    pub fn times(self, factor: Stark252) -> Self {
        Self(add_modulus_multiple(signed_product(self.0, factor.0), 1))
    }

    /// Multiplies by `factor` and reduces fully. `self` may have any bound.
    #[inline(always)]
    pub fn mul_reduced(self, factor: Stark252) -> Stark252 {
        Stark252::from_signed(signed_product(self.0, factor.0))
    }

    /// Returns `self` ± `other`·`twiddle`. The bound of `self` grows by 2p and must not exceed 31p; `other`
    /// may have any bound.
    #[inline(always)]
    pub fn butterfly(self, other: Self, twiddle: Stark252) -> (Self, Self) {
        let product = signed_product(other.0, twiddle.0);
        let offset_value = add_modulus_multiple(self.0, 1);
        (
            Self(limbs::add(offset_value, product).0),
            Self(limbs::sub(offset_value, product).0),
        )
    }

    /// Reduces partially, from any bound to below 2p.
    #[doc(alias = "partial_reduce")]
    #[must_use]
    #[inline(always)]
    pub fn shrunk(self) -> Self {
        Self(add_modulus_multiple(self.sub_quotient_estimate(), 1))
    }

    /// Returns a congruent value in (-p, p), in two's complement.
    #[inline(always)]
    fn sub_quotient_estimate(self) -> Limbs {
        // The top five bits are the quotient by p, or one more.
        limbs::sub(self.0, multiple_of_order(limbs::opaque(self.0[3] >> 59))).0
    }

    /// Reduces fully, from any bound to the canonical element.
    #[inline(always)]
    pub fn reduce(self) -> Stark252 {
        Stark252::from_signed(self.sub_quotient_estimate())
    }
}
