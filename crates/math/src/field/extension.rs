//! Binomial extensions: polynomials over a prime field modulo x^D - w.

use core::array::from_fn;
use core::fmt;
use core::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};

use super::{Field, PrimeField};

/// A prime field over which x^D - w is irreducible, where `D` is a power of two.
pub trait Extendable<const D: usize>: PrimeField {
    /// The non-residue w.
    const NONRESIDUE: Self;
    /// The name of the extension.
    const EXTENSION_NAME: &'static str;
}

/// An element of F\[x\]/(x^D - w), stored as its coefficients, lowest degree first.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Extension<F, const D: usize>(pub [F; D]);

impl<F: Extendable<D>, const D: usize> Add for Extension<F, D> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i] + other.0[i]))
    }
}

impl<F: Extendable<D>, const D: usize> Sub for Extension<F, D> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i] - other.0[i]))
    }
}

impl<F: Extendable<D>, const D: usize> Mul for Extension<F, D> {
    type Output = Self;

    /// Computes each coefficient as one dot product, with one modular reduction. Terms of degree `D` or more
    /// wrap around with a factor w.
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let wrapped = other.mul_base(F::NONRESIDUE);
        let mut product = Self::ZERO;
        for k in 0..D {
            let factor = |i| {
                if i <= k {
                    other.0[k - i]
                } else {
                    wrapped.0[D + k - i]
                }
            };
            product.0[k] = F::dot(self.0, from_fn(factor));
        }
        product
    }
}

impl<F: Extendable<D>, const D: usize> From<F> for Extension<F, D> {
    #[inline(always)]
    fn from(value: F) -> Self {
        Self::from_base(value)
    }
}

impl<F: Extendable<D>, const D: usize> fmt::Display for Extension<F, D> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.0).finish()
    }
}

derive_operators!([F: Extendable<D>, const D: usize] Extension<F, D>);

impl<F: Extendable<D>, const D: usize> Field for Extension<F, D> {
    type Base = F;
    const DEGREE: usize = D;
    const NAME: &'static str = F::EXTENSION_NAME;
    const ZERO: Self = Self([F::ZERO; D]);
    const ONE: Self = {
        let mut one = Self::ZERO;
        one.0[0] = F::ONE;
        one
    };

    #[inline(always)]
    fn from_base(value: F) -> Self {
        Self(from_fn(
            |i| if i == 0 { value.canonical() } else { F::ZERO },
        ))
    }

    #[inline(always)]
    fn mul_base(self, factor: F) -> Self {
        let mut product = self;
        for coefficient in &mut product.0 {
            *coefficient *= factor;
        }
        product
    }

    #[inline(always)]
    fn canonical(self) -> Self {
        Self(self.0.map(F::canonical))
    }

    /// Inverts through the tower of quadratic extensions: a(x)·a(-x) is a polynomial in x², and repeating
    /// this yields the norm, which is inverted in the base field.
    #[inline(always)]
    fn inverse_or_zero(self) -> Self {
        const { assert!(D.is_power_of_two()) };
        let (mut norm, mut cofactor) = (self, Self::ONE);
        for level in 0..D.ilog2() {
            let conjugate = Self(from_fn(|i| {
                if i >> level & 1 == 1 {
                    -norm.0[i]
                } else {
                    norm.0[i]
                }
            }));
            norm *= conjugate;
            cofactor = if level == 0 {
                conjugate
            } else {
                cofactor * conjugate
            };
        }
        cofactor.mul_base(norm.0[0].inverse_or_zero())
    }
}
