//! One level of a CPU transform: a radix-2^k step on each of several consecutive blocks of rows.
//!
//! A block consists of 2^k sub-blocks. Normally a vector holds adjacent elements, and the butterflies
//! combine one vector from each sub-block. Once a block has shrunk to a single vector, the level is
//! *tabulated*: it transposes a square of vectors so that each lane works on a separate block, and
//! loads its twiddle factors from a table.

// Index loops over a few registers unroll completely.
#![allow(clippy::needless_range_loop)]

use super::rows::{RawRows, load, store};
use crate::ntt::parameters::{TransformField, TransformParameters};
use cyclotome_math::ntt::{ButterflyRoots, run_butterflies};
use cyclotome_math::simd::{Arch, Vector, VectorJob};
use cyclotome_math::unrolled;
use std::ops::Range;

/// The maximum number of stages in a level that is not tabulated. Its eight sub-blocks map to the same
/// cache sets, and more would exceed the cache's associativity.
pub(super) const MAX_LEVEL_STAGES: u32 = 3;
/// The number of elements in a block of a tabulated level, if there are no SIMD vectors.
pub(super) const SCALAR_BLOCK_LEN: usize = 1 << MAX_LEVEL_STAGES;

/// The dimensions and tables of a level, which all its tasks share.
pub(super) struct Level<B> {
    pub stages: u32,
    /// The base-2 logarithm of the number of rows in a sub-block.
    pub log_sub_block_rows: u32,
    /// Whether this is a last level whose blocks, of one vector or [`SCALAR_BLOCK_LEN`] scalars, are too
    /// small to amortize computing their twiddle factors.
    pub is_tabulated: bool,
    /// For each block of a task, its twiddle base divided by that of the first block. A tabulated level
    /// has one such table for each exponent from 0, and relies on [`LevelTask::lane_factors`] for the
    /// first block's own twiddle factors.
    pub twiddles: Vec<B>,
    /// For each sub-block, its first evaluation point divided by that of the block.
    pub sub_block_points: Vec<B>,
    /// For each sub-block, the scale of its first output divided by that of the block.
    pub sub_block_scales: Vec<B>,
    /// For a last level whose outputs have different scales: the scale of each block of a task divided by
    /// that of the first block.
    pub block_scales: Option<Vec<B>>,
}

/// One thread's work in a level.
pub(super) struct LevelTask<'a, B: TransformField> {
    pub parameters: &'a TransformParameters<B>,
    pub level: &'a Level<B>,
    pub source: RawRows<'a, B>,
    pub target: RawRows<'a, B>,
    /// The rows to process within each sub-block.
    pub row_range: Range<usize>,
    /// The twiddle base of the first block: its sub-block j is multiplied by the j-th power of this.
    pub first_twiddle: B,
    /// The scale of the first block's first output.
    pub first_scale: B,
    /// For a task of one block: an extra factor for each lane, or for each index modulo
    /// [`SCALAR_BLOCK_LEN`]. Levels before a tabulated one never mix lanes, so this replaces a
    /// multiplication in a later level at almost no cost.
    pub lane_factors: Option<&'a [B]>,
}

/// The [`VectorJob`] of a tabulated level. Only [`LevelTask::run`] creates one, under its preconditions.
struct TabulatedJob<'a, B: TransformField>(LevelTask<'a, B>);

impl<B: TransformField> VectorJob<B> for TabulatedJob<'_, B> {
    #[inline(always)]
    fn run<P: Vector<Scalar = B, Root = B::Root>, const W: usize>(self, isa: P::Isa) {
        let roots = &self.0.parameters.roots.for_packed::<P>();
        // SAFETY: the task meets the preconditions of `LevelTask::run`, and its level is tabulated.
        unsafe {
            if const { W == 1 } {
                self.0.run_tabulated::<P, W, SCALAR_BLOCK_LEN>(isa, roots);
            } else {
                self.0.run_tabulated::<P, W, W>(isa, roots);
            }
        }
    }
}

/// The [`VectorJob`] of any other level, with the parameters of [`LevelTask::run_strided`]. Only
/// [`LevelTask::run`] creates one, under its preconditions.
struct StridedJob<'a, B: TransformField, const N: usize, const M: usize, const FAST_PATH: bool>(
    LevelTask<'a, B>,
);

impl<B: TransformField, const N: usize, const M: usize, const FAST_PATH: bool> VectorJob<B>
    for StridedJob<'_, B, N, M, FAST_PATH>
{
    #[inline(always)]
    fn run<P: Vector<Scalar = B, Root = B::Root>, const W: usize>(self, isa: P::Isa) {
        if const { W == 1 && M > N } {
            unreachable!("only SIMD vectors are processed in pairs");
        } else {
            let roots = &self.0.parameters.roots.for_packed::<P>();
            // SAFETY: the task meets the preconditions of `LevelTask::run`, which chose `N` from its
            // level, and `M` and `FAST_PATH` from the length of its segments.
            unsafe { self.0.run_strided::<P, W, N, M, FAST_PATH>(isa, roots) };
        }
    }
}

impl<B: TransformField> LevelTask<'_, B> {
    /// Runs the task with the instruction set `arch`.
    ///
    /// Each loop is a separate job, since one unoptimized stack frame for all would overflow the stack.
    ///
    /// # Safety
    /// `source` and `target` must have the same row count and width, and be identical or disjoint.
    /// `target` must be writable, and `row_range` within a sub-block. In that range of each sub-block, no
    /// other thread may access `target` or write `source`.
    pub unsafe fn run(self, arch: Arch) {
        let lane_count = B::width(arch);
        let is_fast_path = self.lane_factors.is_none()
            && self.level.log_sub_block_rows > 0
            && (self.block_count() > 1 || self.first_twiddle != B::ONE)
            && self.segments().1.is_multiple_of(lane_count);
        match self.level.stages {
            _ if self.level.is_tabulated => B::dispatch(arch, TabulatedJob(self)),
            0 => B::dispatch(arch, StridedJob::<B, 1, 1, false>(self)),
            1 => B::dispatch(arch, StridedJob::<B, 2, 2, false>(self)),
            2 => B::dispatch(arch, StridedJob::<B, 4, 4, false>(self)),
            _ if const { size_of::<B>() == 4 }
                && lane_count > 1
                && self.has_whole_vector_pairs(lane_count) =>
            {
                if is_fast_path {
                    B::dispatch(arch, StridedJob::<B, 8, 16, true>(self));
                } else {
                    B::dispatch(arch, StridedJob::<B, 8, 16, false>(self));
                }
            }
            _ if is_fast_path => B::dispatch(arch, StridedJob::<B, 8, 8, true>(self)),
            _ => B::dispatch(arch, StridedJob::<B, 8, 8, false>(self)),
        }
    }

    fn has_gaps(&self) -> bool {
        self.source.has_gaps() || self.target.has_gaps()
    }

    /// Returns the number and the length of the contiguous segments in a sub-block's `row_range`.
    fn segments(&self) -> (usize, usize) {
        if self.has_gaps() {
            (self.row_range.len(), self.target.width())
        } else {
            (1, self.row_range.len() * self.target.width())
        }
    }

    fn block_count(&self) -> usize {
        self.target.row_count() >> (self.level.stages + self.level.log_sub_block_rows)
    }

    /// Returns whether a sub-block's `row_range` is one segment of an even number of whole vectors.
    fn has_whole_vector_pairs(&self, lane_count: usize) -> bool {
        !self.has_gaps() && self.segments().1.is_multiple_of(2 * lane_count)
    }

    /// Returns the first `N` powers of the twiddle bases of the blocks from `first_block` on, one block
    /// per lane.
    #[inline(always)]
    fn twiddle_powers<P: Vector<Scalar = B>, const N: usize>(
        &self,
        isa: P::Isa,
        first_block: usize,
    ) -> [P; N] {
        let mut powers = [P::splat(isa, B::ONE); N];
        for j in 1..N {
            powers[j] = match j {
                1 => {
                    P::load_partial(isa, &self.level.twiddles[first_block..])
                        * P::splat(isa, self.first_twiddle)
                }
                _ => powers[j / 2] * powers[j - j / 2],
            };
        }
        powers
    }

    /// Fills `scales` with the scale of each output of the blocks from `first_block` on, one block per lane.
    #[inline(always)]
    fn fill_scales<P: Vector<Scalar = B>>(
        &self,
        isa: P::Isa,
        first_block: usize,
        scales: &mut [P],
    ) {
        let Some(block_scales) = &self.level.block_scales else {
            return;
        };
        let block_scales =
            P::load_partial(isa, &block_scales[first_block..]) * P::splat(isa, self.first_scale);
        for (scale, &sub_block_scale) in scales.iter_mut().zip(&self.level.sub_block_scales) {
            *scale = block_scales * P::splat(isa, sub_block_scale);
        }
    }

    /// Runs radix-`N` steps on `M` vectors of `W` lanes at a time. With `M` = 2·`N`, two independent steps
    /// hide the latency of 32-bit multiplications.
    ///
    /// The `FAST_PATH` loop has no branches. It assumes twiddle factors, no lane factors, and a level
    /// that is not the last.
    ///
    /// # Safety
    /// The preconditions of [`run`](Self::run) must hold, and `N` must be 2^`stages`. If `FAST_PATH` or
    /// `M` > `N`, the length of a segment must be a multiple of `W`·`M`/`N`.
    #[inline(always)]
    unsafe fn run_strided<
        P: Vector<Scalar = B>,
        const W: usize,
        const N: usize,
        const M: usize,
        const FAST_PATH: bool,
    >(
        &self,
        isa: P::Isa,
        roots: &ButterflyRoots<P>,
    ) {
        let (source, target, log_sub_block_rows) =
            (self.source, self.target, self.level.log_sub_block_rows);
        let (lane_factors, is_scaled) = if FAST_PATH {
            (None, false)
        } else {
            (self.lane_factors, self.level.block_scales.is_some())
        };
        let (segment_count, segment_len) = self.segments();
        // For each input of the butterflies: the sub-block that supplies it, and its offset in `source`.
        let (mut sub_blocks, mut source_offsets) = ([0; N], [0; N]);
        for input in 0..N {
            sub_blocks[input] = self
                .parameters
                .input_permutation
                .source_index(input as u32, N.ilog2()) as usize;
            source_offsets[input] = (sub_blocks[input] << log_sub_block_rows) * source.stride();
        }
        // An iteration processes k vectors per sub-block. Vector i is vector i % k of sub-block i / k.
        let k = M / N;
        let target_sub_block_stride = target.stride() << log_sub_block_rows;
        let zero = P::splat(isa, B::ZERO);
        // The number of iterations after which the lane factors repeat.
        let period = if W == 1 { SCALAR_BLOCK_LEN } else { 1 };
        let (mut lane_twiddles, mut packed_scales) = ([[zero; N]; SCALAR_BLOCK_LEN], [zero; N]);
        let (mut twiddles, mut scales) = ([[[B::ZERO; W]; 2]; N], [[B::ZERO; W]; N]);

        for block in 0..self.block_count() {
            // The factors of `W` consecutive blocks are computed together, one block per lane.
            let lane = block % W;
            if lane == 0 {
                let powers = self.twiddle_powers::<P, N>(isa, block);
                for input in 0..N {
                    let (power, [first, second]) =
                        (powers[sub_blocks[input] % N], &mut twiddles[input]);
                    if let Some(lane_factors) = lane_factors {
                        power.store(first);
                        for phase in 0..period {
                            lane_twiddles[phase][input] =
                                P::load(isa, &lane_factors[phase..]) * P::splat(isa, first[0]);
                        }
                    } else {
                        let prepared = power.prepare_twiddles();
                        prepared[0].store(first);
                        prepared[1].store(second);
                    }
                }
                if is_scaled {
                    self.fill_scales(isa, block, &mut packed_scales);
                    for output in 0..N {
                        packed_scales[output].store(&mut scales[output]);
                    }
                }
            }
            let has_twiddles = FAST_PATH || block > 0 || self.first_twiddle != B::ONE;
            let first_row = ((block * N) << log_sub_block_rows) + self.row_range.start;
            for row in first_row..first_row + segment_count {
                let mut offset = 0;
                while offset < segment_len {
                    let (load_base, store_base) =
                        (source.address(row, offset), target.address(row, offset));
                    let remaining = if k > 1 || FAST_PATH {
                        W
                    } else {
                        segment_len - offset
                    };
                    let mut values = [zero; M];
                    for i in 0..M {
                        // SAFETY: in each sub-block, the segment has `remaining` elements at this offset.
                        values[i] = unsafe {
                            load(
                                isa,
                                load_base.add(source_offsets[i / k] + i % k * W),
                                remaining,
                            )
                        };
                    }
                    let mut wide = [values[0].widen(); M];
                    if lane_factors.is_some() {
                        unrolled!(P, for i in 0..M => {
                            wide[i] = values[i].mul_twiddle(lane_twiddles[offset % period][i / k]);
                        });
                    } else if has_twiddles {
                        unrolled!(P, for i in 1..M => {
                            let [first, second] = &twiddles[i / k];
                            wide[i] = if i < k {
                                values[i].widen()
                            } else {
                                values[i].mul_prepared_twiddle([first[lane], second[lane]])
                            };
                        });
                    } else {
                        unrolled!(P, for i in 1..M => { wide[i] = values[i].widen(); });
                    }
                    let mut outputs = run_butterflies::<P, M>(wide, N.ilog2(), roots);
                    if is_scaled {
                        unrolled!(P, for i in 0..M => {
                            outputs[i] = outputs[i] * P::splat(isa, scales[i / k][lane]);
                        });
                    } else if !FAST_PATH && log_sub_block_rows == 0 {
                        P::canonicalize_outputs(&mut outputs);
                    }
                    unrolled!(P, for i in 0..M => {
                        let index = i / k * target_sub_block_stride + i % k * W;
                        // SAFETY: these are the elements of `target` that correspond to the loads. They
                        // are in `row_range`, so no other thread accesses them.
                        unsafe { store(outputs[i], store_base.add(index), remaining) };
                    });
                    offset += k * W;
                }
            }
        }
    }

    /// Runs a tabulated level on blocks of `N` elements, `W` blocks at a time. `W` is 1 or `N`.
    ///
    /// # Safety
    /// The preconditions of [`run`](Self::run) must hold, and the level must be tabulated: it is the last,
    /// `target` has no gaps, and `row_range` covers the single row of a sub-block.
    #[inline(always)]
    unsafe fn run_tabulated<P: Vector<Scalar = B>, const W: usize, const N: usize>(
        &self,
        isa: P::Isa,
        roots: &ButterflyRoots<P>,
    ) {
        let (stages, block_count) = (self.level.stages, self.block_count());
        let log_width = N.ilog2() - stages;
        assert!(self.target.stride() == 1 << log_width && block_count % W == 0);
        assert!(self.source.has_same_start(self.target));
        // For each input of the butterflies: its index within a block, and its twiddle factor per block.
        let (mut source_indices, mut twiddles) = ([0; N], [&self.level.twiddles[..block_count]; N]);
        for input in 0..N {
            let row = (input >> log_width) as u32;
            let source_row = self.parameters.input_permutation.source_index(row, stages) as usize;
            source_indices[input] = source_row << log_width | input & ((1 << log_width) - 1);
            twiddles[input] = &self.level.twiddles[source_row * block_count..][..block_count];
        }
        let zero = P::splat(isa, B::ZERO);
        let mut scales = [zero; N];

        for first_block in (0..block_count).step_by(W) {
            let start = self.target.address(0, first_block * N);
            let mut square = [zero; N];
            for index in 0..N {
                // SAFETY: by the assertions, `target` holds `W` contiguous blocks of `N` elements at `start`.
                square[index] = unsafe { load(isa, start.add(index * W), W) };
            }
            P::transpose(&mut square);
            let mut wide = [square[0].widen(); N];
            unrolled!(P, for input in 1..N => {
                // SAFETY: the slice has `block_count` elements, and `first_block + W <= block_count`.
                let twiddle = unsafe { load(isa, twiddles[input].as_ptr().add(first_block), W) };
                wide[input] = square[source_indices[input] % N].mul_twiddle(twiddle);
            });
            // A single column is the common case, and is faster with a constant number of stages.
            let mut outputs = match log_width {
                0 => run_butterflies::<P, N>(wide, N.ilog2(), roots),
                _ => run_butterflies::<P, N>(wide, stages, roots),
            };
            if self.level.block_scales.is_some() {
                self.fill_scales(isa, first_block, &mut scales);
                unrolled!(P, for index in 0..N => {
                    outputs[index] = outputs[index] * scales[(index >> log_width) % N];
                });
            } else {
                P::canonicalize_outputs(&mut outputs);
            }
            P::transpose(&mut outputs);
            for index in 0..N {
                // SAFETY: these are the elements loaded above, which no other thread accesses.
                unsafe { store(outputs[index], start.add(index * W), W) };
            }
        }
    }
}
