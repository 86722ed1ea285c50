//! The arithmetic of reductions, scans and element-wise operations, shared by the CPU and the GPU.

use core::array::from_fn;

use crate::field::{Field, PrimeField};

/// The associative operator of a reduction or a scan.
#[doc(alias("ReduceOp", "monoid"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Fold {
    /// Addition, with identity 0.
    Sum,
    /// Multiplication, with identity 1.
    Product,
}

impl Fold {
    /// Returns the operator's identity element, which is the reduction of an empty sequence.
    #[inline(always)]
    pub fn identity<F: Field>(self) -> F {
        match self {
            Self::Sum => F::ZERO,
            Self::Product => F::ONE,
        }
    }

    /// Returns `left + right` or `left * right`.
    #[inline(always)]
    pub fn apply<F: Field>(self, left: F, right: F) -> F {
        match self {
            Self::Sum => left + right,
            Self::Product => left * right,
        }
    }
}

/// The recurrence by which a scan computes its next prefix from the previous prefix y and an element x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Recurrence {
    /// y + x
    Sum,
    /// y·x
    Product,
    /// y·z + x, for an evaluation point z
    Horner,
}

impl From<Fold> for Recurrence {
    fn from(fold: Fold) -> Self {
        match fold {
            Fold::Sum => Self::Sum,
            Fold::Product => Self::Product,
        }
    }
}

/// The operator that advances a scan's prefix over n consecutive elements, for a fixed n.
#[derive(Clone, Copy, Debug)]
pub struct ScanStep<F> {
    /// The recurrence of the scan.
    pub recurrence: Recurrence,
    /// z^n for [`Recurrence::Horner`] at the point z. The other recurrences ignore it.
    pub weight: F,
}

impl<F: Field> ScanStep<F> {
    /// Returns the prefix of an empty sequence.
    #[inline(always)]
    pub fn identity(self) -> F {
        if self.recurrence == Recurrence::Product {
            F::ONE
        } else {
            F::ZERO
        }
    }

    /// Advances `prefix` over n elements whose own reduction, from the identity, is `aggregate`.
    #[inline(always)]
    pub fn apply(self, prefix: F, aggregate: F) -> F {
        match self.recurrence {
            Recurrence::Sum => prefix + aggregate,
            Recurrence::Product => prefix * aggregate,
            Recurrence::Horner => prefix * self.weight + aggregate,
        }
    }

    /// Returns the step over the elements of `self` followed by those of `other`.
    #[must_use]
    #[inline(always)]
    pub fn compose(self, other: Self) -> Self {
        match self.recurrence {
            Recurrence::Horner => Self {
                weight: self.weight * other.weight,
                ..self
            },
            _ => self,
        }
    }

    /// Returns the step over `count * n` elements.
    #[must_use]
    pub fn repeat(self, count: usize) -> Self {
        match self.recurrence {
            Recurrence::Horner => Self {
                weight: self.weight.pow(count as u64),
                ..self
            },
            _ => self,
        }
    }
}

/// An element-wise operation on up to three operands a, b and c.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Map {
    /// The formula to evaluate.
    pub formula: Formula,
    /// Whether b is in the base field, which makes a·b cheaper.
    pub is_base_factor: bool,
    /// The exponent of [`Formula::Pow`] at index 0.
    pub exponent: u64,
    /// The increment of that exponent from one index to the next.
    pub exponent_step: u64,
}

/// The formula of a [`Map`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Formula {
    /// a + b
    Add,
    /// a - b
    Sub,
    /// a·b
    Mul,
    /// a·b + c
    MulAdd,
    /// a^(exponent + index·exponent_step)
    Pow,
}

impl Formula {
    /// Returns whether the formula contains the product a·b.
    #[inline(always)]
    pub fn has_product(self) -> bool {
        matches!(self, Self::Mul | Self::MulAdd)
    }
}

/// A batch of elements of `F` that a [`Map`] updates in place: a SIMD vector, or a GPU thread's array.
pub trait MapAccumulator<F: Field> {
    /// A handle to the corresponding elements of another operand.
    type Operand: Copy;

    /// Adds `operand`.
    fn add(&mut self, operand: Self::Operand);

    /// Subtracts `operand`.
    fn sub(&mut self, operand: Self::Operand);

    /// Multiplies by `operand`.
    fn mul(&mut self, operand: Self::Operand);

    /// Multiplies by the constant coefficient of `operand`.
    fn mul_base(&mut self, operand: Self::Operand);

    /// Raises the element at each vector index i to the power `exponent + i * exponent_step`.
    fn pow(&mut self, exponent: u64, exponent_step: u64);
}

impl Map {
    /// Replaces `a` by the value of the formula at `a`, `b` and `c`.
    #[inline(always)]
    pub fn apply<F: Field, A: MapAccumulator<F>>(self, a: &mut A, b: A::Operand, c: A::Operand) {
        // `Mul` and `MulAdd` share one inlined copy of the multiplication.
        if self.formula.has_product() {
            if F::DEGREE > 1 && self.is_base_factor {
                a.mul_base(b);
            } else {
                a.mul(b);
            }
        }
        match self.formula {
            Formula::Add => a.add(b),
            Formula::Sub => a.sub(b),
            Formula::Mul => {}
            Formula::MulAdd => a.add(c),
            Formula::Pow => a.pow(self.exponent, self.exponent_step),
        }
    }
}

/// Reduces `values` in a balanced tree, for instruction-level parallelism. `N` must be a power of two.
#[inline(always)]
pub fn fold_pairwise<F: Field, const N: usize>(fold: Fold, mut values: [F; N]) -> F {
    for level in (0..N.ilog2()).rev() {
        for i in 0..N / 2 {
            if i < 1 << level {
                values[i] = fold.apply(values[2 * i], values[2 * i + 1]);
            }
        }
    }
    values[0]
}

/// Returns the sum of `values[i] * weights[i]`. `T` is `F` or its base field.
#[inline(always)]
pub fn weighted_sum<T: Field, F: Field<Base = T::Base>, const N: usize>(
    values: [T; N],
    weights: [F; N],
) -> F {
    if T::DEGREE == 1 {
        let values = values.map(|value| value.coefficients()[0]);
        F::from_coefficients(
            #[inline(always)]
            |k| F::Base::dot(values, from_fn(|i| weights[i].coefficients()[k])),
        )
    } else {
        let mut sum = F::ZERO;
        for i in 0..N {
            sum += F::from_coefficients(|k| values[i].coefficients()[k]) * weights[i];
        }
        sum
    }
}

/// Runs the forward pass of Montgomery's batch inversion, treating zeros as ones.
///
/// Sets `prefixes[i]` to the product of `value_at(0..i)`, and returns the product of all values.
#[inline(always)]
pub fn prefix_products<F: Field>(prefixes: &mut [F], value_at: impl Fn(usize) -> F) -> F {
    let mut product = F::ONE;
    for (i, prefix) in prefixes.iter_mut().enumerate() {
        let factor = zero_to_one(value_at(i));
        *prefix = product;
        product = if i == 0 { factor } else { product * factor };
    }
    product
}

/// Runs the backward pass of Montgomery's batch inversion.
///
/// `prefixes` is the output of [`prefix_products`], and `inverse` is the inverse of its return value.
/// Replaces `prefixes[i]` by the inverse of `value_at(i)`, or by zero if that value is zero.
#[inline(always)]
pub fn prefixes_to_inverses<F: Field>(
    prefixes: &mut [F],
    mut inverse: F,
    value_at: impl Fn(usize) -> F,
) {
    for (i, prefix) in prefixes.iter_mut().enumerate().rev() {
        let value = value_at(i);
        let result = if i == 0 { inverse } else { *prefix * inverse };
        *prefix = if value.is_zero() { F::ZERO } else { result };
        inverse *= zero_to_one(value);
    }
}

#[inline(always)]
fn zero_to_one<F: Field>(value: F) -> F {
    if value.is_zero() { F::ONE } else { value }
}
