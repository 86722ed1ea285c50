//! SIMD vectors of prime or extension field elements, in structure-of-arrays form.

use super::{Vector, prefetch};
use crate::field::Field;
use crate::unrolled;
use crate::vector::{Fold, Recurrence};
use bytemuck::{cast_slice, cast_slice_mut};
use core::marker::PhantomData;
use core::ops::{Add, Mul, Sub};

const MAX_DEGREE: usize = 4;

/// `L::WIDTH` elements of `F`. Results are canonical.
#[derive(Clone, Copy)]
pub struct PackedElements<F, L> {
    /// One vector for each coefficient. Entries from `F::DEGREE` on are unused.
    coefficients: [L; MAX_DEGREE],
    field: PhantomData<F>,
}

impl<F: Field, L: Vector<Scalar = F::Base>> PackedElements<F, L> {
    #[inline(always)]
    fn zero(isa: L::Isa) -> Self {
        const { assert!(F::DEGREE.is_power_of_two() && F::DEGREE <= MAX_DEGREE) };
        Self {
            coefficients: [L::splat(isa, F::Base::ZERO); MAX_DEGREE],
            field: PhantomData,
        }
    }

    /// Broadcasts `value` to every lane.
    #[inline(always)]
    pub fn splat(isa: L::Isa, value: F) -> Self {
        let mut result = Self::zero(isa);
        for i in 0..F::DEGREE {
            result.coefficients[i] = L::splat(isa, value.coefficients()[i]);
        }
        result
    }

    /// Loads up to `L::WIDTH` elements of `values`, and sets the remaining lanes to zero.
    #[inline(always)]
    pub fn load(isa: L::Isa, values: &[F]) -> Self {
        let (mut result, values) = (Self::zero(isa), cast_slice(values));
        if values.len() >= F::DEGREE * L::WIDTH {
            for i in 0..F::DEGREE {
                result.coefficients[i] = L::load(isa, &values[i * L::WIDTH..]);
            }
        } else {
            for i in 0..F::DEGREE {
                result.coefficients[i] =
                    L::load_partial(isa, &values[values.len().min(i * L::WIDTH)..]);
            }
        }
        for _ in 0..F::DEGREE.ilog2() {
            let from = result.coefficients;
            for i in 0..F::DEGREE / 2 {
                [
                    result.coefficients[i],
                    result.coefficients[i + F::DEGREE / 2],
                ] = from[2 * i].unzip(from[2 * i + 1]);
            }
        }
        result
    }

    /// Stores the first `min(L::WIDTH, values.len())` lanes.
    #[inline(always)]
    pub fn store(self, values: &mut [F]) {
        let (mut vectors, values) = (self.coefficients, cast_slice_mut(values));
        for _ in 0..F::DEGREE.ilog2() {
            let from = vectors;
            for i in 0..F::DEGREE / 2 {
                [vectors[2 * i], vectors[2 * i + 1]] = from[i].zip(from[i + F::DEGREE / 2]);
            }
        }
        let len = values.len();
        if len >= F::DEGREE * L::WIDTH {
            for i in 0..F::DEGREE {
                vectors[i].store(&mut values[i * L::WIDTH..]);
            }
        } else {
            for i in 0..F::DEGREE {
                vectors[i].store_partial(&mut values[len.min(i * L::WIDTH)..]);
            }
        }
    }

    /// Embeds the elements into `G`, which is `F` itself or an extension of the prime field `F`.
    #[inline(always)]
    pub fn embedded<G: Field<Base = F::Base>>(self) -> PackedElements<G, L> {
        let mut result = PackedElements::zero(self.coefficients[0].isa());
        for i in 0..F::DEGREE {
            result.coefficients[i] = self.coefficients[i];
        }
        result
    }

    /// Multiplies by the base-field elements in the lowest coefficient of `factor`.
    #[inline(always)]
    pub fn mul_base(mut self, factor: Self) -> Self {
        unrolled!(L, for i in 0..F::DEGREE => {
            self.coefficients[i] = self.coefficients[i] * factor.coefficients[0];
        });
        self
    }

    /// Raises each lane to `exponent`, with 0^0 = 1.
    #[inline(always)]
    pub fn pow(self, exponent: u64) -> Self {
        let mut power = Self::splat(self.coefficients[0].isa(), F::ONE);
        for bit in (0..u64::BITS - exponent.leading_zeros()).rev() {
            power = power * power;
            if exponent >> bit & 1 == 1 {
                power = power * self;
            }
        }
        power
    }

    /// Returns `self + other` or `self * other`, as `fold` selects.
    #[inline(always)]
    pub fn fold(self, fold: Fold, other: Self) -> Self {
        match fold {
            Fold::Sum => self + other,
            Fold::Product => self * other,
        }
    }

    /// Folds `term` into this accumulator with lazy reduction. Pass the final value to
    /// [`canonicalize`](Self::canonicalize).
    #[inline(always)]
    pub fn accumulate(mut self, fold: Fold, term: Self) -> Self {
        if fold == Fold::Sum || F::DEGREE > 1 {
            return self.fold(fold, term);
        }
        self.coefficients[0] = self.coefficients[0].running_product(term.coefficients[0]);
        self
    }

    /// Reduces the result of [`accumulate`](Self::accumulate) to canonical form.
    #[inline(always)]
    pub fn canonicalize(mut self, fold: Fold) -> Self {
        if fold == Fold::Product && F::DEGREE == 1 {
            self.coefficients[0] = self.coefficients[0].canonicalize();
        }
        self
    }

    /// Extends the scan prefix `self` over a segment whose aggregate is `aggregate`, lane by lane. For
    /// Horner's rule, `weights` holds the evaluation point raised to the segment length.
    #[inline(always)]
    pub fn apply_scan_step(self, recurrence: Recurrence, weights: Self, aggregate: Self) -> Self {
        if recurrence == Recurrence::Sum {
            return self + aggregate;
        }
        let is_horner = recurrence == Recurrence::Horner;
        let product = self * if is_horner { weights } else { aggregate };
        if is_horner {
            product + aggregate
        } else {
            product
        }
    }

    /// Copies only the `F::DEGREE` coefficients in use from `value`.
    #[inline(always)]
    pub fn set(&mut self, value: Self) {
        for i in 0..F::DEGREE {
            self.coefficients[i] = value.coefficients[i];
        }
    }

    /// Prefetches the cache lines of one vector at `address`, which need not be valid.
    #[inline(always)]
    pub fn prefetch(address: *const F) {
        for offset in (0..L::WIDTH * size_of::<F>()).step_by(64) {
            prefetch(address.wrapping_byte_add(offset));
        }
    }

    /// Transposes the `W` x `W` matrix `rows`, where `W` equals `L::WIDTH`.
    #[inline(always)]
    pub fn transpose<const W: usize>(rows: &mut [Self; W]) {
        for i in 0..F::DEGREE {
            let mut square = [rows[0].coefficients[i]; W];
            for row in 0..W {
                square[row] = rows[row].coefficients[i];
            }
            L::transpose(&mut square);
            for row in 0..W {
                rows[row].coefficients[i] = square[row];
            }
        }
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident) => {
        impl<F: Field, L: Vector<Scalar = F::Base>> $trait for PackedElements<F, L> {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for i in 0..F::DEGREE {
                    self.coefficients[i] = self.coefficients[i].$method(other.coefficients[i]);
                }
                self
            }
        }
    };
}

operator!(Add, add);
operator!(Sub, sub);

impl<F: Field, L: Vector<Scalar = F::Base>> Mul for PackedElements<F, L> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let isa = self.coefficients[0].isa();
        if L::WIDTH == 1 {
            let (mut a, mut b) = ([F::ZERO], [F::ZERO]);
            self.store(&mut a);
            other.store(&mut b);
            return Self::splat(isa, a[0] * b[0]);
        }
        // Terms of degree D or more wrap around with the non-residue x^D, which the compiler constant-folds.
        let power = |degree| {
            F::from_coefficients(
                #[inline(always)]
                |i| {
                    if i == degree {
                        F::Base::ONE
                    } else {
                        F::Base::ZERO
                    }
                },
            )
        };
        let nonresidue = (power(F::DEGREE - 1) * power(1)).coefficients()[0];
        let (mut product, mut wrapped) = (self, other.coefficients);
        unrolled!(L, for i in 1..F::DEGREE => { wrapped[i] = wrapped[i].mul_constant(nonresidue); });
        unrolled!(L, for k in 0..F::DEGREE => {
            let mut factors = wrapped;
            for i in 0..F::DEGREE {
                factors[i] = if i <= k { other.coefficients[k - i] } else { wrapped[F::DEGREE + k - i] };
            }
            product.coefficients[k] = L::sum_of_products(self.coefficients, factors, F::DEGREE);
        });
        product
    }
}
