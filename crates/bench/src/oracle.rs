//! Reference checks of field results. They share no arithmetic with the library: every modular product
//! is a wide integer product followed by a division.

use std::marker::PhantomData;
use std::ops::{Add, Mul, Sub};

use cyclotome::runtime::Layout;
use cyclotome::zk::Order;
use cyclotome::zk::field::{Field, PrimeField};
use rayon::prelude::*;
use ruint::aliases::U256;

use crate::workload::FieldOperation;

/// A canonical residue modulo the order of `P`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Residue<P>(U256, PhantomData<P>);

impl<P: PrimeField> Residue<P> {
    const MODULUS: U256 = U256::from_limbs(P::MODULUS);
    const BITS: usize = Self::MODULUS.bit_len();
    pub const ZERO: Self = Self::new(U256::ZERO);
    pub const ONE: Self = Self::new(U256::ONE);

    const fn new(value: U256) -> Self {
        Self(value, PhantomData)
    }

    #[inline]
    pub fn from_element(element: P) -> Self {
        Self::new(U256::from_limbs(element.to_limbs()))
    }

    fn random() -> Self {
        Self::new(U256::from_limbs(rand::random()) % Self::MODULUS)
    }

    /// Computes the default root of unity, g^((p - 1) / `order`) for the generator g.
    fn root_of_unity(order: usize) -> Self {
        let exponent = (Self::MODULUS - U256::ONE) / U256::from(order);
        Self::new(
            Self::from_element(P::GENERATOR)
                .0
                .pow_mod(exponent, Self::MODULUS),
        )
    }

    pub fn pow(self, exponent: usize) -> Self {
        let bits = (0..usize::BITS - exponent.leading_zeros()).rev();
        bits.fold(Self::ONE, |power, bit| match exponent >> bit & 1 {
            0 => power * power,
            _ => power * power * self,
        })
    }

    fn inverse(self) -> Self {
        Self::new(self.0.inv_mod(Self::MODULUS).unwrap_or_default())
    }

    #[inline]
    fn low_limb(self) -> u64 {
        self.0.as_limbs()[0]
    }
}

impl<P: PrimeField> Add for Residue<P> {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let sum = self.0 + other.0;
        Self::new(sum.checked_sub(Self::MODULUS).unwrap_or(sum))
    }
}

impl<P: PrimeField> Sub for Residue<P> {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self + Self::new(Self::MODULUS - other.0)
    }
}

impl<P: PrimeField> Mul for Residue<P> {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let (left, right, modulus) = (self.low_limb(), other.low_limb(), P::MODULUS[0]);
        Self::new(match Self::BITS {
            ..=32 => U256::from(left * right % modulus),
            33..=64 => U256::from(u128::from(left) * u128::from(right) % u128::from(modulus)),
            _ => self.0.mul_mod(other.0, Self::MODULUS),
        })
    }
}

/// The input or the output of a transform: a matrix with one polynomial in each column.
pub struct PolynomialBatch<'a, F: Field> {
    pub elements: &'a [F],
    pub width: usize,
    pub layout: Layout,
    pub order: Order,
    pub representation: Representation<F::Base>,
}

#[derive(Clone, Copy)]
pub enum Representation<P> {
    Coefficients,
    /// The evaluations at `shift * w^i`, for the default root of unity `w`.
    Evaluations {
        shift: Residue<P>,
    },
}

/// Tests whether both batches represent the same polynomials, by evaluating a random linear
/// combination of all columns at a random point (Schwartz-Zippel). This detects a single incorrect
/// element with high probability, and costs a few multiplications per element.
pub fn are_same_polynomials<F: Field>(
    left: &PolynomialBatch<F>,
    right: &PolynomialBatch<F>,
) -> bool {
    loop {
        let (weight, point) = (Residue::random(), Residue::random());
        let values = [left, right].map(|batch| batch.evaluate(weight, point));
        if let [Some(left), Some(right)] = values {
            return left == right;
        }
    }
}

impl<F: Field> PolynomialBatch<'_, F> {
    const BLOCK_ROWS: usize = 256;

    fn height(&self) -> usize {
        self.elements.len() / self.width
    }

    /// Evaluates at `point` the linear combination of the columns by powers of `weight`. Returns `None`
    /// if `point` is in the evaluation domain, where the barycentric formula is undefined.
    fn evaluate(
        &self,
        weight: Residue<F::Base>,
        point: Residue<F::Base>,
    ) -> Option<Residue<F::Base>> {
        let Representation::Evaluations { shift } = self.representation else {
            let terms = self.combine_rows(weight, Residue::ONE, point);
            let terms = terms.map(|(coefficient, power)| coefficient * power);
            return Some(terms.reduce(|| Residue::ZERO, Add::add));
        };
        // The barycentric formula: (z^n - s^n) / (n s^n) times the sum of y x / (z - x).
        let vanishing = point.pow(self.height()) - shift.pow(self.height());
        if vanishing == Residue::ZERO {
            return None;
        }
        let (numerator, denominator) = self
            .combine_rows(weight, shift, Residue::root_of_unity(self.height()))
            .map(|(y, x)| (y * x, point - x))
            .reduce(
                || (Residue::ZERO, Residue::ONE),
                |(a, b), (c, d)| (a * d + c * b, b * d),
            );
        let scale = Residue::new(U256::from(self.height())) * shift.pow(self.height());
        Some(vanishing * numerator * (denominator * scale).inverse())
    }

    /// Returns for each row its linear combination by powers of `weight`, and `first * ratio^i`, where
    /// i is the row's index in natural order.
    fn combine_rows(
        &self,
        weight: Residue<F::Base>,
        first: Residue<F::Base>,
        ratio: Residue<F::Base>,
    ) -> impl ParallelIterator<Item = (Residue<F::Base>, Residue<F::Base>)> {
        let (height, width) = (self.height(), self.width);
        let (row_stride, column_stride) = match self.layout {
            Layout::RowMajor => (width, 1),
            Layout::ColumnMajor => (1, height),
        };
        let power = move |row: usize| match self.order {
            Order::Natural => ratio.pow(row),
            Order::BitReversed => ratio.pow(row.reverse_bits().rotate_left(height.ilog2())),
        };
        // In both orders, a row's natural index is that of its block's first row plus that of its offset.
        let block_height = Self::BLOCK_ROWS.min(height);
        let offset_powers: Vec<_> = (0..block_height).map(power).collect();
        let block_starts = (0..height).into_par_iter().step_by(block_height);
        block_starts.flat_map_iter(move |block_start| {
            let mut rows = Vec::with_capacity(block_height);
            let scale = first * power(block_start);
            rows.extend(offset_powers.iter().map(|&x| (Residue::ZERO, scale * x)));
            for column in 0..width {
                for (row, (sum, _)) in (block_start..).zip(&mut rows) {
                    let element = &self.elements[row * row_stride + column * column_stride];
                    for &coefficient in element.coefficients() {
                        *sum = *sum * weight + Residue::from_element(coefficient);
                    }
                }
            }
            rows
        })
    }
}

/// The largest supported extension degree.
const MAX_DEGREE: usize = 4;

type ExtensionResidue<P> = [Residue<P>; MAX_DEGREE];

/// Checks sums or products in `F`, computed on polynomials modulo x^D - w, where w is `non_residue`.
pub struct FieldOracle<F: Field> {
    operation: FieldOperation,
    non_residue: Residue<F::Base>,
}

impl<F: Field> FieldOracle<F> {
    pub fn new(operation: FieldOperation) -> Self {
        let x = F::from_coefficients(|degree| F::Base::from_u64((degree == 1).into()));
        let non_residue = Residue::from_element(x.pow(F::DEGREE as u64).coefficients()[0]);
        Self {
            operation,
            non_residue,
        }
    }

    /// Returns whether `result` is the sum or product of `operands`.
    pub fn check_reduction(&self, operands: &[F], result: F) -> bool {
        let partial_results = operands.par_chunks(1 << 12).filter_map(|chunk| {
            let elements = chunk.iter().map(Self::to_residues);
            elements.reduce(|left, right| self.apply(left, right))
        });
        partial_results.reduce_with(|left, right| self.apply(left, right))
            == Some(Self::to_residues(&result))
    }

    /// Returns whether `result` is the sum or product of `left` and `right`.
    pub fn check_binary(&self, left: F, right: F, result: F) -> bool {
        self.apply(Self::to_residues(&left), Self::to_residues(&right))
            == Self::to_residues(&result)
    }

    #[inline]
    fn to_residues(value: &F) -> ExtensionResidue<F::Base> {
        const { assert!(F::DEGREE <= MAX_DEGREE) };
        let coefficients = value.coefficients();
        std::array::from_fn(|i| {
            coefficients
                .get(i)
                .map_or(Residue::ZERO, |&c| Residue::from_element(c))
        })
    }

    #[inline]
    fn apply(
        &self,
        left: ExtensionResidue<F::Base>,
        right: ExtensionResidue<F::Base>,
    ) -> ExtensionResidue<F::Base> {
        let mut result = [Residue::ZERO; MAX_DEGREE];
        for i in 0..F::DEGREE {
            match self.operation {
                FieldOperation::Sum => result[i] = left[i] + right[i],
                FieldOperation::Product => {
                    for (j, &factor) in right[..F::DEGREE].iter().enumerate() {
                        let term = left[i] * factor;
                        let term = if i + j < F::DEGREE {
                            term
                        } else {
                            term * self.non_residue
                        };
                        let degree = (i + j) % F::DEGREE;
                        result[degree] = result[degree] + term;
                    }
                }
            }
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use cyclotome::zk::field::{BabyBear, Goldilocks2};

    use super::*;

    #[test]
    fn one_incorrect_evaluation_at_any_index_is_detected() {
        // The polynomials 5 + 3x and 1 + 2x, evaluated at 2 and -2.
        let coefficients = [5, 3, 1, 2].map(BabyBear::new);
        let values = [11, BabyBear::ORDER - 1, 5, BabyBear::ORDER - 3].map(BabyBear::new);
        let matches_coefficients = |values: &[BabyBear]| {
            let (width, layout, order) = (2, Layout::ColumnMajor, Order::Natural);
            let to_batch = |elements, representation| PolynomialBatch {
                elements,
                width,
                layout,
                order,
                representation,
            };
            let shift = Residue::from_element(BabyBear::new(2));
            are_same_polynomials(
                &to_batch(&coefficients[..], Representation::Coefficients),
                &to_batch(values, Representation::Evaluations { shift }),
            )
        };
        assert!(matches_coefficients(&values));
        for index in 0..values.len() {
            let mut corrupted = values;
            corrupted[index] += BabyBear::ONE;
            assert!(!matches_coefficients(&corrupted));
        }
    }

    #[test]
    fn an_incorrect_reduction_is_detected() {
        let element =
            |pair: [u64; 2]| Goldilocks2::from_coefficients(|i| PrimeField::from_u64(pair[i]));
        let operands = [[1, 2], [3, 4]].map(element);
        let product = FieldOracle::new(FieldOperation::Product);
        assert!(product.check_reduction(&operands, element([59, 10])));
        assert!(!product.check_reduction(&operands, element([59, 11])));
    }
}
