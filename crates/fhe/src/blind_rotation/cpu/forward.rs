//! The forward FFT on the CPU.

use std::{hint::black_box, slice};

use cyclotome_math::simd::real::RealVector;
use cyclotome_math::tfhe::fft::{Complex, ROW_LEN, Twiddle, descendant_node};
use cyclotome_math::unrolled;

use super::{
    fft_plan::FftPlan,
    fft_stages::{StridedPoints, forward_stages},
    panel::{Panel, as_cells, for_each_panel, next_radix, transpose},
    prefetcher::Prefetcher,
};

impl<V: RealVector, const W: usize> FftPlan<'_, V, W> {
    /// Folds the real `polynomial` into `panels` and runs the forward stages between panels.
    ///
    /// `convert` loads a vector from the first `W` coefficients of a slice.
    pub fn forward_across_panels<C>(
        &self,
        polynomial: &[C],
        convert: impl Fn(&[C]) -> V,
        panels: &mut [Panel<V>],
        prefetcher: &mut Prefetcher,
    ) {
        let mut block_count = next_radix(panels.len());
        match block_count {
            1 => self.fold_and_transform::<C, 1>(polynomial, convert, panels, prefetcher),
            2 => self.fold_and_transform::<C, 2>(polynomial, convert, panels, prefetcher),
            4 => self.fold_and_transform::<C, 4>(polynomial, convert, panels, prefetcher),
            _ => self.fold_and_transform::<C, 8>(polynomial, convert, panels, prefetcher),
        }
        while block_count < panels.len() {
            let (size, radix) = (
                panels.len() / block_count,
                next_radix(panels.len() / block_count),
            );
            for (node, block) in (block_count..).zip(panels.chunks_exact_mut(size)) {
                match radix {
                    2 => self.forward_block::<2>(node, block, prefetcher),
                    4 => self.forward_block::<4>(node, block, prefetcher),
                    _ => self.forward_block::<8>(node, block, prefetcher),
                }
            }
            block_count *= radix;
        }
    }

    /// Loads the halves of `polynomial` as real and imaginary parts and runs the first radix-`R` pass.
    #[inline(never)]
    fn fold_and_transform<C, const R: usize>(
        &self,
        polynomial: &[C],
        convert: impl Fn(&[C]) -> V,
        panels: &mut [Panel<V>],
        prefetcher: &mut Prefetcher,
    ) {
        prefetcher.vectorize::<V>(
            self.isa,
            #[inline(always)]
            move |prefetcher| {
                let twiddles = self.subtree_twiddles::<R>(1);
                let twiddles = black_box(&twiddles);
                for_each_panel::<V, R>(
                    panels,
                    #[inline(always)]
                    |points, first, stride| {
                        let (re, im) = polynomial[..2 * R * stride * W].split_at(R * stride * W);
                        for index in 0..ROW_LEN {
                            let offset = first * W + ((index % W * ROW_LEN) | (index / W * W));
                            StridedPoints::<V, R>::new(points, first + index, stride).forward_from(
                                #[inline(always)]
                                |i| {
                                    let (re, im) = (
                                        &re[offset + i * stride * W..],
                                        &im[offset + i * stride * W..],
                                    );
                                    [Complex {
                                        re: convert(re),
                                        im: convert(im),
                                    }; 2]
                                },
                                #[inline(always)]
                                |node| twiddles[node].splat(self.isa),
                            );
                            prefetcher.prefetch_for_pass::<W, R>();
                        }
                    },
                );
            },
        );
    }

    /// Runs a radix-`R` pass on `block`, the sub-transform of `node`.
    #[inline(never)]
    fn forward_block<const R: usize>(
        &self,
        node: usize,
        block: &mut [Panel<V>],
        prefetcher: &mut Prefetcher,
    ) {
        prefetcher.vectorize::<V>(
            self.isa,
            #[inline(always)]
            move |prefetcher| {
                let twiddles = self.subtree_twiddles::<R>(node);
                let twiddles = black_box(&twiddles);
                for_each_panel::<V, R>(
                    block,
                    #[inline(always)]
                    |points, first, stride| {
                        for index in 0..ROW_LEN {
                            StridedPoints::<V, R>::new(points, first + index, stride)
                                .forward_in_place(
                                    #[inline(always)]
                                    |node| twiddles[node].splat(self.isa),
                                );
                            prefetcher.prefetch_for_pass::<W, R>();
                        }
                    },
                );
            },
        );
    }

    /// Returns the twiddle factors of nodes `1..R` of the subtree at `root`.
    ///
    /// A radix-8 pass has too few registers to hold them, so callers pass the array through
    /// `black_box`, which forces a load at each use.
    #[inline(always)]
    fn subtree_twiddles<const R: usize>(&self, root: usize) -> [Twiddle; R] {
        let mut twiddles = [Twiddle::default(); R];
        unrolled!(V, for node in 1..R => { twiddles[node] = self.tables.forward_twiddles[descendant_node(root, node)]; });
        twiddles
    }

    /// Finishes the forward transform of `panel`, whose index in its polynomial is `panel_index`.
    #[inline(never)]
    pub fn forward_within_panel(
        &self,
        panel_index: usize,
        panel: &mut Panel<V>,
        prefetcher: &mut Prefetcher,
    ) {
        prefetcher.vectorize::<V>(
            self.isa,
            #[inline(always)]
            move |prefetcher| {
                let twiddles = self.subtree_twiddles::<W>(self.panel_count() + panel_index);
                let points = as_cells(slice::from_mut(panel));
                for square in 0..ROW_LEN / W {
                    let rows = StridedPoints::<V, W>::new(points, square * W, 1);
                    let mut square = forward_stages(
                        #[inline(always)]
                        |row| rows.get(row),
                        #[inline(always)]
                        |node| twiddles[node].splat(self.isa),
                    );
                    transpose::<V, W>(&mut square);
                    rows.set(0, square);
                    prefetcher.prefetch_for_pass::<W, W>();
                }
                let twiddles = &self.row_forward_twiddles[panel_index];
                let first_twiddles = [twiddles[0], twiddles[1], twiddles[2], twiddles[3]];
                for first in 0..ROW_LEN / 4 {
                    StridedPoints::<V, 4>::new(points, first, ROW_LEN / 4).forward_in_place(
                        #[inline(always)]
                        |node| first_twiddles[node],
                    );
                    prefetcher.prefetch_for_pass::<W, 4>();
                }
                for block in 0..ROW_LEN / 8 {
                    StridedPoints::<V, 8>::new(points, 8 * block, 1).forward_in_place(
                        #[inline(always)]
                        |node| twiddles[descendant_node(4 + block, node)],
                    );
                    prefetcher.prefetch_for_pass::<W, 8>();
                }
            },
        );
    }
}
