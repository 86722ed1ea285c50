//! The negacyclic FFT of the bootstrap, defined as one fixed graph of IEEE 754 operations.
//!
//! A real polynomial modulo `X^N + 1` is folded into `M = N / 2` complex coefficients
//! `x[j] + i x[j + M]`, which multiply modulo `X^M - i`. The transform evaluates that polynomial in
//! place: position `p` receives its value at `w^e`, where `w = exp(2 pi i / 4M)` and `e` is
//! [`evaluation_exponent`]`(M, p)`. The `M` values are the polynomial's *spectrum*, and each is a
//! *point*.
//!
//! A back end may distribute the operations below over threads and SIMD lanes in any way, and may omit
//! a multiplication by 1, which is exact. It must change nothing else, because every output ciphertext
//! depends on each rounding. Only the sign of a zero may differ, since it affects no integer.
//!
//! # Forward transform
//!
//! The sub-transforms form a binary tree in heap order: node 1 is the whole polynomial, and the halves
//! of node `n` are nodes `2n` and `2n + 1`. The Cooley-Tukey butterflies between the halves of node `n`
//! all use [`forward_twiddle`]`(n)`.
//!
//! # Inverse transform, without the factor `1 / M`
//!
//! This is a four-step FFT on a row-major matrix of `M / 32` rows of [`ROW_LEN`]` = 32` points.
//!
//! 1. Each row gets a cyclic transform: [`InverseButterfly`] stages of span 1, 2, 4 and 8, then
//!    [`last_row_butterfly`] with span 16. The span is the distance between a butterfly's inputs.
//! 2. Each point is multiplied by its [`row_twiddle`].
//! 3. Each column gets a cyclic transform: [`InverseButterfly`] stages that span 1, 2, ... rows.
//! 4. Each point is multiplied by its [`column_twiddle`].
//!
//! This needs fewer operations than the reversed forward graph, because many twiddle factors of the
//! cyclic transforms are 1 or `-i`, and only those of step 2 depend on both the row and the column.

mod complex;
mod roots;

pub use complex::{Complex, Twiddle};
pub use roots::Angle;

use crate::packed::PackedReal;

/// Points per row of the inverse transform.
pub const ROW_LEN: usize = 32;

/// Returns the exponent `e` such that `position` of a spectrum holds the polynomial's value at
/// `exp(2 pi i e / (4 point_count))`.
#[inline(always)]
pub const fn evaluation_exponent(point_count: usize, position: usize) -> usize {
    // Two shifts keep each shift amount below 32 when `point_count` is 1.
    let reversed = (position as u32).reverse_bits() >> 1 >> (31 - point_count.ilog2());
    1 + 4 * reversed as usize
}

/// Returns the twiddle factor of the forward butterflies of `node`.
pub const fn forward_twiddle(node: usize) -> Twiddle {
    let level_width = 1 << node.ilog2();
    Angle::from_fraction(
        evaluation_exponent(level_width, node - level_width),
        8 * level_width,
    )
    .to_twiddle()
}

/// Returns the heap index of node `relative` of the subtree at `root`, where `root` itself is node 1.
#[inline(always)]
pub const fn descendant_node(root: usize, relative: usize) -> usize {
    ((root - 1) << relative.ilog2()) + relative
}

/// A butterfly of a cyclic inverse transform.
#[derive(Clone, Copy, Debug, Default)]
pub struct InverseButterfly {
    /// The twiddle factor, or `None` for 1.
    pub twiddle: Option<Twiddle>,
    /// Whether the twiddle factor is further multiplied by `-i`, which has no tangent form.
    pub has_neg_i: bool,
}

impl InverseButterfly {
    /// Creates the butterfly between positions `offset` and `offset + span` of a sub-transform.
    pub const fn new(span: usize, offset: usize) -> Self {
        let has_neg_i = Self::needs_neg_i(span, offset);
        let exponent = if has_neg_i { offset - span / 2 } else { offset };
        let twiddle = Angle::from_fraction(exponent, 2 * span)
            .negated()
            .to_twiddle();
        Self {
            twiddle: if exponent == 0 { None } else { Some(twiddle) },
            has_neg_i,
        }
    }

    /// Returns the butterflies of a `LEN`-point transform, indexed by `span + offset`. Entry 0 is unused.
    pub const fn table<const LEN: usize>() -> [Self; LEN] {
        let (mut butterflies, mut index) = ([Self::new(1, 0); LEN], 1);
        while index < LEN {
            let span = 1 << index.ilog2();
            butterflies[index] = Self::new(span, index - span);
            index += 1;
        }
        butterflies
    }

    /// Returns the field [`has_neg_i`](Self::has_neg_i) of `InverseButterfly::new(span, offset)`.
    #[inline(always)]
    pub const fn needs_neg_i(span: usize, offset: usize) -> bool {
        2 * offset >= span
    }

    /// Returns the twiddle factor without the factor `-i`, for tables that store 1 explicitly.
    pub const fn twiddle_or_one(self) -> Twiddle {
        match self.twiddle {
            Some(twiddle) => twiddle,
            None => Twiddle { cos: 1.0, tan: 0.0 },
        }
    }

    /// Returns `(a + w b, a - w b)` for this butterfly's twiddle factor `w`.
    #[inline(always)]
    pub fn apply<P: PackedReal>(self, a: Complex<P>, b: Complex<P>) -> (Complex<P>, Complex<P>) {
        let b = b.mul_neg_i_if(self.has_neg_i);
        match self.twiddle {
            Some(twiddle) => twiddle.splat(a.re.isa()).butterfly(a, b),
            None => a.sum_and_difference(b),
        }
    }
}

/// Returns the root of unity that [`last_row_butterfly`] uses for `column`. The root of `column + 16`
/// is its negation.
pub const fn last_row_root(column: usize) -> Complex {
    Angle::from_fraction(column, ROW_LEN).negated().to_root()
}

/// Returns `a + root * b`, one output of a row's last stage. `a` and `b` come from columns
/// `column % 16` and `column % 16 + 16`.
///
/// `root` is not in tangent form, so that threads with different roots execute the same instructions.
#[inline(always)]
pub fn last_row_butterfly<P: PackedReal>(
    a: Complex<P>,
    b: Complex<P>,
    root: Complex<P>,
) -> Complex<P> {
    b.mul_add(root, a)
}

/// Returns the twiddle factor of step 2 of an inverse transform with `row_count` rows.
pub const fn row_twiddle(row_count: usize, row: usize, column: usize) -> Complex {
    Angle::from_fraction(
        column * evaluation_exponent(row_count, row),
        4 * ROW_LEN * row_count,
    )
    .negated()
    .to_root()
}

/// Returns the twiddle factor of step 4 of an inverse transform with `row_count` rows.
pub const fn column_twiddle(row_count: usize, row: usize) -> Complex {
    Angle::from_fraction(row, 4 * row_count).negated().to_root()
}
