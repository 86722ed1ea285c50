//! The terms of a reduction on the CPU: the input elements themselves, or their products with weights.

use cyclotome_math::field::Field;
use cyclotome_math::simd::{PackedElements, Vector};
use cyclotome_math::vector::{Fold, fold_pairwise, weighted_sum};
use std::array::from_fn;

/// Maps the elements of a column over `T` to the terms in `F` that a reduction combines.
///
/// A `row` is relative to its `row_tile`.
pub trait TermSource<T: Field<Base = F::Base>, F: Field>: Copy + Sync {
    /// The operator that combines the terms.
    const FOLD: Fold;

    /// Reduces the terms of `values`, which are `N` consecutive rows starting at `row`.
    fn reduce_batch<const N: usize>(self, values: [T; N], row_tile: usize, row: usize) -> F;

    /// Returns the terms of `values`. If `LANES_ARE_ROWS`, the lanes are consecutive rows starting at
    /// `row`. Otherwise they are consecutive columns of `row`.
    fn simd_terms<V: Vector<Scalar = F::Base>, const LANES_ARE_ROWS: bool>(
        self,
        isa: V::Isa,
        values: PackedElements<T, V>,
        row_tile: usize,
        row: usize,
    ) -> PackedElements<F, V>;

    /// Converts the `aggregates` of `row_tile` to its contributions to the results. Those of row tile 0
    /// must not change.
    fn scale_aggregates(self, _row_tile: usize, _aggregates: &mut [F]) {}
}

/// The terms of a sum or, if `IS_PRODUCT`, of a product.
#[derive(Clone, Copy)]
pub struct ElementTerms<const IS_PRODUCT: bool>;

impl<F: Field, const IS_PRODUCT: bool> TermSource<F, F> for ElementTerms<IS_PRODUCT> {
    const FOLD: Fold = if IS_PRODUCT { Fold::Product } else { Fold::Sum };

    #[inline(always)]
    fn reduce_batch<const N: usize>(self, values: [F; N], _row_tile: usize, _row: usize) -> F {
        fold_pairwise(<Self as TermSource<F, F>>::FOLD, values)
    }

    #[inline(always)]
    fn simd_terms<V: Vector<Scalar = F::Base>, const LANES_ARE_ROWS: bool>(
        self,
        _isa: V::Isa,
        values: PackedElements<F, V>,
        _row_tile: usize,
        _row: usize,
    ) -> PackedElements<F, V> {
        values
    }
}

/// The terms of a dot product. Row `i` of row tile `j` has the weight
/// `weights[j * weights_step + i] * tile_ratio^j`.
#[derive(Clone, Copy)]
pub struct WeightedTerms<'a, F> {
    pub weights: &'a [F],
    pub weights_step: usize,
    pub tile_ratio: F,
}

/// `T` must be `F` or its base field.
impl<T: Field<Base = F::Base>, F: Field> TermSource<T, F> for WeightedTerms<'_, F> {
    const FOLD: Fold = Fold::Sum;

    #[inline(always)]
    fn reduce_batch<const N: usize>(self, values: [T; N], row_tile: usize, row: usize) -> F {
        let weights = &self.weights[row_tile * self.weights_step + row..][..N];
        weighted_sum(values, from_fn(|i| weights[i]))
    }

    #[inline(always)]
    fn simd_terms<V: Vector<Scalar = F::Base>, const LANES_ARE_ROWS: bool>(
        self,
        isa: V::Isa,
        values: PackedElements<T, V>,
        row_tile: usize,
        row: usize,
    ) -> PackedElements<F, V> {
        let weights = &self.weights[row_tile * self.weights_step + row..];
        let weights = if LANES_ARE_ROWS {
            PackedElements::load(isa, &weights[..V::WIDTH])
        } else {
            PackedElements::splat(isa, weights[0])
        };
        if const { T::DEGREE == 1 } {
            weights.mul_base(values.embedded())
        } else {
            weights * values.embedded()
        }
    }

    fn scale_aggregates(self, row_tile: usize, aggregates: &mut [F]) {
        let factor = self.tile_ratio.pow(row_tile as u64);
        for aggregate in aggregates {
            *aggregate *= factor;
        }
    }
}
