//! The field of order p = 2^64 - 2^32 + 1, in which 2^64 = 2^32 - 1 and 2^96 = -1.

use core::fmt;
use core::hash::{Hash, Hasher};
use core::hint::select_unpredictable;
use core::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};

use super::limbs::{self, halves, join};
use super::traits::prime_field_members;
use super::{Extendable, Extension, Field, Limbs, PrimeField};

/// The field of order 2^64 - 2^32 + 1.
///
/// As in Plonky3 and boojum, any `u64` is a valid representation of its residue. Results are canonical.
#[derive(Clone, Copy, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Goldilocks(u64);

/// [`Goldilocks`] extended by a root of x² - 7.
pub type Goldilocks2 = Extension<Goldilocks, 2>;

const P: u64 = Goldilocks::ORDER;

impl Goldilocks {
    /// The prime p.
    pub const ORDER: u64 = 0xffff_ffff_0000_0001;

    /// Constructs the element `value` modulo p, without reducing the stored word.
    #[inline(always)]
    pub const fn new(value: u64) -> Self {
        Self(value)
    }

    /// Returns the canonical integer value, in `0..p`.
    #[inline(always)]
    pub const fn value(self) -> u64 {
        if self.0 >= P { self.0 - P } else { self.0 }
    }

    /// Returns the stored word, which may be p or more.
    #[inline(always)]
    pub const fn unreduced(self) -> u64 {
        self.0
    }

    /// Reduces `low` + `high`·2^64 + `top`·2^128, for `top` < 2^32 - 1.
    #[inline(always)]
    fn reduce([low, high]: [u64; 2], top: u32) -> Self {
        let [w2, w3] = halves(high);
        let rest = wrapping_difference(low, join(w3, top));
        // Adds w2·(2^32 - 1) by subtracting its complement to p. That complement is at least 2^32, so the
        // result is below p for any `rest`.
        Self(wrapping_difference(rest, join(w2, !w2) + 1))
    }
}

/// Returns `a - b`, plus p on underflow. Requires `b <= p`. The result is below p if `a - b` is.
#[inline(always)]
fn wrapping_difference(a: u64, b: u64) -> u64 {
    if cfg!(target_arch = "nvptx64") {
        let ([difference], borrow) = limbs::sub([a], [b]);
        difference.wrapping_sub(join(borrow, 0))
    } else {
        // Without the hint, loops compile to a branch that is mispredicted half of the time.
        let (difference, borrow) = a.overflowing_sub(b);
        select_unpredictable(borrow, difference.wrapping_add(P), difference)
    }
}

/// Returns p - `value`, for `value` below p.
#[inline(always)]
fn complement(value: u64) -> u64 {
    P - value
}

impl Add for Goldilocks {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(wrapping_difference(self.value(), complement(other.value())))
    }
}

impl Sub for Goldilocks {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(wrapping_difference(self.value(), other.value()))
    }
}

impl Mul for Goldilocks {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::reduce(limbs::mul_limb(self.0, other.0), 0)
    }
}

impl PartialEq for Goldilocks {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.value() == other.value()
    }
}

impl Hash for Goldilocks {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value().hash(state);
    }
}

impl fmt::Display for Goldilocks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(formatter)
    }
}

derive_operators!([] Goldilocks);

impl Field for Goldilocks {
    prime_field_members!();
    const NAME: &'static str = "goldilocks";
    const ZERO: Self = Self(0);
    const ONE: Self = Self(1);

    #[inline(always)]
    fn canonical(self) -> Self {
        Self(self.value())
    }
}

impl PrimeField for Goldilocks {
    const MODULUS: Limbs = [P, 0, 0, 0];
    const GENERATOR: Self = Self(7);
    const TWO_ADICITY: u32 = 32;

    #[inline(always)]
    fn from_u64(value: u64) -> Self {
        Self(value).canonical()
    }

    #[inline]
    fn from_limbs(value: Limbs) -> Option<Self> {
        matches!(value, [..P, 0, 0, 0]).then_some(Self(value[0]))
    }

    #[inline]
    fn to_limbs(self) -> Limbs {
        [self.value(), 0, 0, 0]
    }

    #[inline(always)]
    fn dot<const N: usize>(left: [Self; N], right: [Self; N]) -> Self {
        let product = |i: usize| limbs::mul_limb(left[i].0, right[i].0);
        let (mut sum, mut top) = (if N == 0 { [0; 2] } else { product(0) }, 0);
        for i in 1..N {
            let (next, carry) = limbs::add(sum, product(i));
            (sum, top) = (next, top + carry);
        }
        Self::reduce(sum, top)
    }
}

impl Extendable<2> for Goldilocks {
    const NONRESIDUE: Self = Self(7);
    const EXTENSION_NAME: &'static str = "goldilocks2";
}
