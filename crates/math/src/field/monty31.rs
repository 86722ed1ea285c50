//! Fields whose prime has 31 bits, in Montgomery form.

use core::fmt;
use core::hash::Hash;
use core::marker::PhantomData;
use core::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};

use super::limbs::{halves, join};
use super::traits::prime_field_members;
use super::{Extendable, Extension, Field, Limbs, PrimeField};

/// The constants that define a [`Monty31`] field and its quartic extension.
pub trait Prime31: Copy + Eq + Hash + Send + Sync + 'static {
    /// The prime p. It must be below 2^31 and congruent to 1 modulo 2^16.
    const ORDER: u32;
    /// A generator of the multiplicative group.
    const GENERATOR: u32;
    /// The non-residue w of the extension polynomial x⁴ - w.
    const NONRESIDUE: u32;
    /// The name of the field.
    const NAME: &'static str;
    /// The name of the extension.
    const EXTENSION_NAME: &'static str;
}

/// The prime 2^31 - 2^27 + 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BabyBearPrime;

impl Prime31 for BabyBearPrime {
    const ORDER: u32 = (1 << 31) - (1 << 27) + 1;
    const GENERATOR: u32 = 31;
    const NONRESIDUE: u32 = 11;
    const NAME: &'static str = "babybear";
    const EXTENSION_NAME: &'static str = "babybear4";
}

/// The prime 2^31 - 2^24 + 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KoalaBearPrime;

impl Prime31 for KoalaBearPrime {
    const ORDER: u32 = (1 << 31) - (1 << 24) + 1;
    const GENERATOR: u32 = 3;
    const NONRESIDUE: u32 = 3;
    const NAME: &'static str = "koalabear";
    const EXTENSION_NAME: &'static str = "koalabear4";
}

/// The field of order 2^31 - 2^27 + 1.
pub type BabyBear = Monty31<BabyBearPrime>;
/// [`BabyBear`] extended by a root of x⁴ - 11.
pub type BabyBear4 = Extension<BabyBear, 4>;
/// The field of order 2^31 - 2^24 + 1.
pub type KoalaBear = Monty31<KoalaBearPrime>;
/// [`KoalaBear`] extended by a root of x⁴ - 3.
pub type KoalaBear4 = Extension<KoalaBear, 4>;

/// The field of a 31-bit prime p. As in Plonky3, x is stored in Montgomery form, x·2^32 modulo p.
///
/// A stored word of p or more, which only a cast from bytes can produce, is invalid, and results computed
/// from it are unspecified.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Monty31<P>(u32, PhantomData<P>);

// SAFETY: the type is a transparent `u32`, and the zero word is the element 0.
unsafe impl<P> Zeroable for Monty31<P> {}
// SAFETY: the type is a transparent `u32`, and no bit pattern makes its methods unsound.
unsafe impl<P: Prime31> Pod for Monty31<P> {}

impl<P: Prime31> Monty31<P> {
    /// The prime p.
    pub const ORDER: u32 = P::ORDER;

    /// The inverse of p modulo 2^32. It equals 2 - p, because (p - 1)² is 0 modulo 2^32.
    pub const ORDER_INVERSE: u32 = {
        assert!(P::ORDER < 1 << 31 && P::ORDER % (1 << 16) == 1);
        2u32.wrapping_sub(P::ORDER)
    };

    /// Constructs the element `value` modulo p.
    #[inline(always)]
    pub const fn new(value: u32) -> Self {
        Self::from_montgomery((((value as u64) << 32) % P::ORDER as u64) as u32)
    }

    /// Returns the canonical integer value, in `0..p`.
    #[inline(always)]
    pub fn value(self) -> u32 {
        Self::reduce(self.0.into()).0
    }

    /// Constructs an element from its Montgomery form `word`, which must be below p.
    #[inline(always)]
    pub const fn from_montgomery(word: u32) -> Self {
        Self(word, PhantomData)
    }

    /// Returns the Montgomery form, x·2^32 modulo p.
    #[inline(always)]
    pub const fn montgomery(self) -> u32 {
        self.0
    }

    /// Applies Montgomery reduction: returns the element stored as `value`/2^32, for `value` < p·2^32.
    #[inline(always)]
    fn reduce(value: u64) -> Self {
        let [low, high] = halves(value);
        let multiple = u64::from(low.wrapping_mul(Self::ORDER_INVERSE)) * u64::from(P::ORDER);
        Self::from_montgomery(high) - Self::from_montgomery(halves(multiple)[1])
    }

    /// Reduces `word` from `0..2p` to `0..p`. If the subtraction wraps, `word` is the minimum.
    #[inline(always)]
    pub(crate) fn reduce_once(word: u32) -> u32 {
        word.min(word.wrapping_sub(P::ORDER))
    }
}

impl<P: Prime31> Add for Monty31<P> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::from_montgomery(Self::reduce_once(self.0.wrapping_add(other.0)))
    }
}

impl<P: Prime31> Sub for Monty31<P> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        let difference = self.0.wrapping_sub(other.0);
        Self::from_montgomery(difference.min(difference.wrapping_add(P::ORDER)))
    }
}

impl<P: Prime31> Mul for Monty31<P> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::reduce(u64::from(self.0) * u64::from(other.0))
    }
}

impl<P: Prime31> fmt::Display for Monty31<P> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(formatter)
    }
}

derive_operators!([P: Prime31] Monty31<P>);

impl<P: Prime31> Field for Monty31<P> {
    prime_field_members!();
    const NAME: &'static str = P::NAME;
    const ZERO: Self = Self::new(0);
    const ONE: Self = Self::new(1);
}

impl<P: Prime31> PrimeField for Monty31<P> {
    const MODULUS: Limbs = [P::ORDER as u64, 0, 0, 0];
    const GENERATOR: Self = Self::new(P::GENERATOR);
    const TWO_ADICITY: u32 = (P::ORDER - 1).trailing_zeros();

    #[inline(always)]
    fn from_u64(value: u64) -> Self {
        Self::new((value % u64::from(P::ORDER)) as u32)
    }

    #[inline]
    fn from_limbs(value: Limbs) -> Option<Self> {
        let [low, 0, 0, 0] = value else { return None };
        (low < P::ORDER.into()).then(|| Self::new(low as u32))
    }

    #[inline]
    fn to_limbs(self) -> Limbs {
        [self.value().into(), 0, 0, 0]
    }

    #[inline(always)]
    fn dot<const N: usize>(left: [Self; N], right: [Self; N]) -> Self {
        // The sum of two products is below p·2^32. The accumulator therefore holds four products at first,
        // and two more after each reduction of its high word to below p.
        let mut sum = 0u64;
        for i in 0..N {
            sum = sum.wrapping_add(u64::from(left[i].0) * u64::from(right[i].0));
            if i >= 2 && (i % 2 == 1 || i == N - 1) {
                let [low, high] = halves(sum);
                sum = join(low, Self::reduce_once(high));
            }
        }
        Self::reduce(sum)
    }
}

impl<P: Prime31> Extendable<4> for Monty31<P> {
    const NONRESIDUE: Self = Self::new(P::NONRESIDUE);
    const EXTENSION_NAME: &'static str = P::EXTENSION_NAME;
}
