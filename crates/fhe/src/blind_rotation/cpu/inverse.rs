//! The inverse FFT on the CPU, up to the column twiddle factors, which the accumulator applies.

use std::{cell::Cell, hint::black_box};

use cyclotome_math::packed::PackedReal;
use cyclotome_math::simd::real::RealVector;
use cyclotome_math::tfhe::fft::{
    Complex, InverseButterfly, ROW_LEN, Twiddle, last_row_butterfly, last_row_root,
};
use cyclotome_math::unrolled;

use super::{
    fft_plan::FftPlan,
    fft_stages::{StridedPoints, inverse_stages, multiply_from_copies, opaque_copies},
    panel::{GROUP_COLUMNS, Panel, for_each_panel, next_radix, transpose},
    prefetcher::Prefetcher,
};

/// The inverse butterflies within a row, as constants so that multiplications by 1 are compiled out.
const ROW_BUTTERFLIES: [InverseButterfly; ROW_LEN / 2] = InverseButterfly::table();

/// [`last_row_root`] of the first half of a row.
const LAST_ROW_ROOTS: [Complex; ROW_LEN / 2] = {
    let mut roots = [Complex::ZERO; ROW_LEN / 2];
    let mut column = 0;
    while column < ROW_LEN / 2 {
        roots[column] = last_row_root(column);
        column += 1;
    }
    roots
};

impl<V: RealVector, const W: usize> FftPlan<'_, V, W> {
    /// Runs the inverse stages within panel `panel_index` and writes the result to `panel`.
    ///
    /// Each column group of `products` must have gone through [`first_inverse_stages`].
    #[inline(never)]
    pub fn inverse_within_panel(
        &self,
        panel_index: usize,
        products: &Panel<V>,
        panel: &mut Panel<V>,
        prefetcher: &mut Prefetcher,
    ) {
        prefetcher.vectorize::<V>(
            self.isa,
            #[inline(always)]
            move |prefetcher| {
                let (twiddles, products) = (
                    opaque_copies::<V, _>(&self.row_twiddles[panel_index]),
                    opaque_copies::<V, _>(products),
                );
                unrolled!(V, for first in 0..GROUP_COLUMNS => {
                    self.finish_row_transform(first, products, twiddles, panel);
                    prefetcher.prefetch_for_pass::<W, 8>();
                });
                for square in panel.as_chunks_mut::<W>().0 {
                    let mut values = *square;
                    transpose(&mut values);
                    *square = first_inverse_stages(values);
                    prefetcher.prefetch_for_pass::<W, W>();
                }
            },
        );
    }

    /// Applies the stages of span 4, 8 and 16 and the row twiddle factors to every fourth column from
    /// `first`.
    #[inline(always)]
    fn finish_row_transform(
        &self,
        first: usize,
        products: [&[Complex<V>]; 2],
        twiddles: [&[Complex<V>]; 2],
        panel: &mut Panel<V>,
    ) {
        let mut halves = [[products[0][first]; 4]; 2];
        unrolled!(V, for half in 0..2 => {
            let start = half * ROW_LEN / 2 + first;
            inverse_stages::<V, 4>(
                #[inline(always)]
                |i| [products[0][start + GROUP_COLUMNS * i], products[1][start + GROUP_COLUMNS * i]],
                #[inline(always)]
                |span, offset| ROW_BUTTERFLIES[GROUP_COLUMNS * (span + offset) + first],
                #[inline(always)]
                |i, point| halves[half][i] = point,
            );
        });
        unrolled!(V, for i in 0..4 => {
            let (low, high) = (first + GROUP_COLUMNS * i, first + GROUP_COLUMNS * i + ROW_LEN / 2);
            let (a, b, root) = (halves[0][i], halves[1][i], LAST_ROW_ROOTS[low].splat(self.isa));
            for (column, root) in [(low, root), (high, root.negated())] {
                let point = last_row_butterfly(a, b, root);
                let copies = [twiddles[0][column], twiddles[1][column]];
                panel[column] = multiply_from_copies(copies, #[inline(always)] |twiddle| point.multiply(twiddle));
            }
        });
    }

    /// Runs the inverse stages between `panels`.
    pub fn inverse_across_panels(&self, panels: &mut [Panel<V>], prefetcher: &mut Prefetcher) {
        let mut size = 1;
        while size < panels.len() {
            let radix = next_radix(panels.len() / size);
            size *= radix;
            for block in panels.chunks_exact_mut(size) {
                match radix {
                    2 => self.inverse_block::<2>(block, prefetcher),
                    4 => self.inverse_block::<4>(block, prefetcher),
                    _ => self.inverse_block::<8>(block, prefetcher),
                }
            }
        }
    }

    /// Runs a radix-`R` pass that combines the `R` sub-transforms of `block`.
    #[inline(never)]
    fn inverse_block<const R: usize>(&self, block: &mut [Panel<V>], prefetcher: &mut Prefetcher) {
        prefetcher.vectorize::<V>(
            self.isa,
            #[inline(always)]
            move |prefetcher| {
                for_each_panel::<V, R>(
                    block,
                    #[inline(always)]
                    |points, first, stride| {
                        for row in 0..W {
                            let (span, offset) = (stride / ROW_LEN * W, first / ROW_LEN * W + row);
                            let mut twiddles = [Twiddle::default(); R];
                            unrolled!(V, for i in 1..R => {
                                twiddles[i] = self.tables.inverse_butterflies[i * span + offset].twiddle_or_one();
                            });
                            let twiddles = black_box(&twiddles);
let first = first + row;
if InverseButterfly::needs_neg_i(span, offset) {
Self::inverse_rows::<R, true>(points, first, stride, twiddles, prefetcher);
} else {
Self::inverse_rows::<R, false>(points, first, stride, twiddles, prefetcher);
}
                        }
                    },
                );
            },
        );
    }

    /// Applies the butterflies among the `R` rows that start at `first`, `first + stride` and so on.
    /// `HAS_NEG_I` is the flag of the first stage's butterfly.
    #[inline(always)]
    fn inverse_rows<const R: usize, const HAS_NEG_I: bool>(
        points: &[Cell<Complex<V>>],
        first: usize,
        stride: usize,
        twiddles: &[Twiddle; R],
        prefetcher: &mut Prefetcher,
    ) {
        for square in 0..ROW_LEN / W {
            let strided = StridedPoints::<V, R>::new(points, first + square * W, stride);
            inverse_stages::<V, R>(
                #[inline(always)]
                |i| strided.get(i),
                #[inline(always)]
                |span, offset| InverseButterfly {
                    // Both halves of a span have the same twiddle factors, apart from the factor -i.
                    twiddle: Some(twiddles[span + offset % span.div_ceil(2)]),
                    has_neg_i: if span == 1 {
                        HAS_NEG_I
                    } else {
                        InverseButterfly::needs_neg_i(span, offset)
                    },
                },
                #[inline(always)]
                |i, point| strided.set(i, [point]),
            );
            prefetcher.prefetch_for_pass::<W, R>();
        }
    }
}

/// Returns `points` after the first `log2(R)` stages of a cyclic inverse transform.
#[inline(always)]
pub(super) fn first_inverse_stages<V: PackedReal, const R: usize>(
    points: [Complex<V>; R],
) -> [Complex<V>; R] {
    let mut block = points;
    inverse_stages::<V, R>(
        #[inline(always)]
        |i| [points[i]; 2],
        #[inline(always)]
        |span, offset| ROW_BUTTERFLIES[span + offset],
        #[inline(always)]
        |i, point| block[i] = point,
    );
    block
}
