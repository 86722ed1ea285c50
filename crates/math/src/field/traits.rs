//! The traits that all fields implement.

use core::fmt::{Debug, Display};
use core::hash::Hash;
use core::iter::{Product, Sum};
use core::ops::{AddAssign, MulAssign, SubAssign};

use bytemuck::Pod;

use super::limbs;
use crate::packed::Scalar;

/// An integer below 2^256, least significant limb first.
pub type Limbs = [u64; 4];

/// A prime field or an extension of one.
///
/// In memory an element is [`DEGREE`](Self::DEGREE) adjacent elements of [`Base`](Self::Base), lowest
/// coefficient first.
pub trait Field:
    Scalar
    + Pod
    + Eq
    + Hash
    + Default
    + Debug
    + Display
    + AddAssign
    + SubAssign
    + MulAssign
    + Sum
    + Product
{
    /// The prime subfield. For a prime field it is `Self`.
    type Base: PrimeField;
    /// The extension degree over [`Base`](Self::Base).
    const DEGREE: usize;
    /// The name in lower case, such as `babybear4`.
    const NAME: &'static str;
    /// The additive identity. All its bytes are zero.
    const ZERO: Self;
    /// The multiplicative identity.
    const ONE: Self;

    /// Embeds an element of the base field.
    fn from_base(value: Self::Base) -> Self;

    /// Multiplies by `factor` from the base field, which takes one base-field product per coefficient.
    #[must_use]
    fn mul_base(self, factor: Self::Base) -> Self;

    /// Returns the canonical representation of this element, which every operation produces.
    #[must_use]
    #[inline(always)]
    fn canonical(self) -> Self {
        self
    }

    /// Returns the multiplicative inverse, or zero if `self` is zero.
    #[must_use]
    fn inverse_or_zero(self) -> Self;

    /// Returns the multiplicative inverse, or `None` if `self` is zero.
    #[inline]
    fn inverse(self) -> Option<Self> {
        (!self.is_zero()).then(|| self.inverse_or_zero())
    }

    /// Returns whether `self` is zero.
    #[inline(always)]
    fn is_zero(self) -> bool {
        self == Self::ZERO
    }

    /// Returns `self * self`.
    #[must_use]
    #[inline(always)]
    fn square(self) -> Self {
        self * self
    }

    /// Raises `self` to `exponent` by square-and-multiply, with 0^0 = 1.
    #[must_use]
    #[inline(always)]
    fn pow(self, exponent: u64) -> Self {
        self.pow_limbs(&[exponent])
    }

    /// Raises `self` to a multi-limb `exponent`, given least significant limb first.
    #[must_use]
    #[inline(always)]
    fn pow_limbs(self, exponent: &[u64]) -> Self {
        let mut power = Self::ONE;
        let mut has_nonzero_limb = false;
        for &limb in exponent.iter().rev() {
            let skipped_bits = if has_nonzero_limb {
                0
            } else {
                limb.leading_zeros()
            };
            for bit in (0..64 - skipped_bits).rev() {
                power = power.square();
                if limb >> bit & 1 == 1 {
                    power *= self;
                }
            }
            has_nonzero_limb |= limb != 0;
        }
        power
    }

    /// Returns an infinite iterator over 1, x, x², ... for x = `self`.
    #[inline]
    fn powers(self) -> impl Iterator<Item = Self> {
        core::iter::successors(Some(Self::ONE), move |&power| Some(power * self))
    }

    /// Returns the coefficients over the base field, lowest degree first.
    #[inline(always)]
    fn coefficients(&self) -> &[Self::Base] {
        bytemuck::cast_slice(core::slice::from_ref(self))
    }

    /// Constructs the element whose coefficient of degree `i` is `coefficient(i)`.
    #[inline(always)]
    fn from_coefficients(mut coefficient: impl FnMut(usize) -> Self::Base) -> Self {
        let mut element = [Self::ZERO];
        for (degree, slot) in bytemuck::cast_slice_mut(&mut element)
            .iter_mut()
            .enumerate()
        {
            *slot = coefficient(degree);
        }
        element[0]
    }
}

/// The integers modulo a prime p below 2^256. `Display` prints the canonical value in decimal.
pub trait PrimeField: Field<Base = Self> {
    /// The prime p.
    const MODULUS: Limbs;
    /// A generator g of the multiplicative group.
    const GENERATOR: Self;
    /// The largest k for which 2^k divides p - 1.
    const TWO_ADICITY: u32;

    /// Returns `value` reduced modulo p.
    fn from_u64(value: u64) -> Self;

    /// Converts the integer `value` to an element, or returns `None` if it is not below p.
    fn from_limbs(value: Limbs) -> Option<Self>;

    /// Returns the canonical integer value, in `0..p`.
    fn to_limbs(self) -> Limbs;

    /// Returns the default primitive root of unity of order n = 2^`log_order`, g^((p - 1)/n), or `None` if
    /// `log_order` exceeds [`TWO_ADICITY`](Self::TWO_ADICITY).
    fn root_of_unity(log_order: u32) -> Option<Self> {
        // p and p - 1 differ only in the lowest bit, which the shift discards.
        (log_order <= Self::TWO_ADICITY).then(|| match log_order {
            0 => Self::ONE,
            _ => Self::GENERATOR.pow_limbs(&limbs::shift_right(Self::MODULUS, log_order)),
        })
    }

    /// Returns the sum of `left[i] * right[i]`. Implementations may defer the modular reduction to the end.
    #[inline(always)]
    fn dot<const N: usize>(left: [Self; N], right: [Self; N]) -> Self {
        (0..N).map(|i| left[i] * right[i]).sum()
    }
}

/// Defines the members of [`Field`] that are identical for every prime field.
macro_rules! prime_field_members {
    () => {
        type Base = Self;
        const DEGREE: usize = 1;

        #[inline(always)]
        fn from_base(value: Self) -> Self {
            value.canonical()
        }

        #[inline(always)]
        fn mul_base(self, factor: Self) -> Self {
            self * factor
        }

        #[inline(always)]
        fn inverse_or_zero(self) -> Self {
            let (exponent, _) = super::limbs::sub(Self::MODULUS, [2, 0, 0, 0]);
            // With a constant exponent the compiler would unroll the loop into hundreds of products.
            self.pow_limbs(core::hint::black_box(&exponent))
        }
    };
}
pub(super) use prime_field_members;
