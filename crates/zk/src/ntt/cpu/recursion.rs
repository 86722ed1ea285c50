//! The depth-first recursion of a CPU transform.
//!
//! A radix-2^k step over the top k bits of the row index splits a block of rows into 2^k independent
//! sub-blocks, which are transformed recursively. A sub-block that fits in a core's private cache is a
//! *leaf*, and is transformed breadth-first, one level at a time. Twiddle factors are computed on the
//! fly, from tables with at most one entry per block of a leaf.

use super::level::{Level, LevelTask, MAX_LEVEL_STAGES, SCALAR_BLOCK_LEN};
use super::reversal::bit_reverse_rows;
use super::rows::{MIN_TASK_BYTES, RawRows, RowLayout};
use crate::ntt::order::Order;
use crate::ntt::parameters::{TransformField, TransformParameters};
use cyclotome_math::field::PrimeField;
use cyclotome_math::ntt::reverse_bits;
use cyclotome_math::simd::{Arch, MAX_WIDTH};
use rayon::prelude::*;

/// The bounds on the size of a leaf. Large leaves run faster, but their tables take longer to compute.
const MIN_LEAF_BYTES: usize = 32 << 10;
const MAX_LEAF_BYTES: usize = 256 << 10;
/// The number of leaves over which the tables should be amortized.
const MIN_LEAF_COUNT: usize = 32;

/// Identifies a block: its first output is `scale` times the polynomial's value at `point`.
#[derive(Clone, Copy)]
struct BlockOrigin<B> {
    point: B,
    scale: B,
}

/// The levels and twiddle tables of a transform of one row-major matrix.
pub(super) struct RecursiveNtt<B: TransformField> {
    arch: Arch,
    parameters: TransformParameters<B>,
    output_layout: RowLayout,
    /// The output has 2^`log_padding` times as many rows as the input.
    log_padding: u32,
    /// The levels in execution order. The last `leaf_level_count` of them run within a leaf.
    levels: Vec<Level<B>>,
    leaf_level_count: usize,
}

impl<B: TransformField> RecursiveNtt<B> {
    /// Plans the transform from `input_rows` rows to a matrix with `output_layout`. The size of a leaf is
    /// tuned for `matrix_count` such matrices.
    ///
    /// # Panics
    /// Panics unless the output has one row per point, and `input_rows` is a power of two up to that.
    pub fn new(
        arch: Arch,
        parameters: &TransformParameters<B>,
        input_rows: usize,
        output_layout: RowLayout,
        matrix_count: usize,
    ) -> Self {
        let RowLayout {
            row_count,
            width,
            stride,
        } = output_layout;
        assert!(row_count == 1 << parameters.log_len);
        assert!(input_rows.is_power_of_two() && input_rows <= row_count);
        let log_input_rows = input_rows.ilog2();
        // The number of elements in a block of a tabulated level.
        let block_len = match B::width(arch) {
            1 if width == 1 => SCALAR_BLOCK_LEN,
            lane_count => lane_count,
        };
        let tabulates_last_level = width == stride
            && width < block_len
            && width.is_power_of_two()
            && input_rows * width >= block_len * block_len;
        let last_stages = if tabulates_last_level {
            (block_len / width).ilog2()
        } else {
            log_input_rows.min(MAX_LEVEL_STAGES)
        };
        // List the stages of each level, last level first. A level below the full radix belongs in the
        // leaf, where a pass over the data is cheapest, but before the levels with the smallest blocks.
        let row_bytes = width * size_of::<B>();
        let leaf_bytes = matrix_count * row_count * row_bytes / MIN_LEAF_COUNT;
        let max_log_leaf_rows = (leaf_bytes.clamp(MIN_LEAF_BYTES, MAX_LEAF_BYTES) / row_bytes)
            .max(1)
            .ilog2();
        let outer_level_count = log_input_rows
            .saturating_sub(max_log_leaf_rows)
            .div_ceil(MAX_LEVEL_STAGES)
            .min((log_input_rows - last_stages) / MAX_LEVEL_STAGES);
        let log_leaf_rows = log_input_rows - outer_level_count * MAX_LEVEL_STAGES;
        let mut level_stages = vec![last_stages];
        let inner_starts = (last_stages..log_leaf_rows).step_by(MAX_LEVEL_STAGES as usize);
        level_stages.extend(inner_starts.map(|start| MAX_LEVEL_STAGES.min(log_leaf_rows - start)));
        let leaf_level_count = level_stages.len();
        level_stages.extend((0..outer_level_count).map(|_| MAX_LEVEL_STAGES));

        let (mut levels, mut log_sub_block_rows) = (Vec::new(), 0);
        for stages in level_stages {
            let log_block_rows = log_sub_block_rows + stages;
            let log_blocks_per_task = log_leaf_rows.saturating_sub(log_block_rows);
            // The number of stages before this level, and before the first level of its task's rows.
            let depth = parameters.log_len - log_block_rows;
            let task_depth = depth - log_blocks_per_task;
            let power_table =
                |base, depth, log_len| bit_reversed_powers(square_repeatedly(base, depth), log_len);
            let is_last = levels.is_empty();
            let is_tabulated = is_last && tabulates_last_level;
            let exponents = if is_tabulated { 0..1 << stages } else { 1..2 };
            let twiddles = exponents.map(|exponent| {
                let base = parameters.root.pow(exponent);
                power_table(base, task_depth + log_sub_block_rows, log_blocks_per_task)
            });
            levels.push(Level {
                stages,
                log_sub_block_rows,
                is_tabulated,
                twiddles: twiddles.collect::<Vec<_>>().concat(),
                sub_block_points: power_table(parameters.root, depth, stages),
                sub_block_scales: power_table(parameters.ratio, depth, stages),
                block_scales: (is_last && parameters.ratio != B::ONE)
                    .then(|| power_table(parameters.ratio, task_depth, log_blocks_per_task)),
            });
            log_sub_block_rows = log_block_rows;
        }
        levels.reverse();
        Self {
            arch,
            parameters: *parameters,
            output_layout,
            log_padding: parameters.log_len - log_input_rows,
            levels,
            leaf_level_count,
        }
    }

    /// Transforms `input`, whose rows have no gaps, into `output`. Without an `input`, the first rows of
    /// `output` hold the input.
    ///
    /// # Panics
    /// Panics if a slice is too short for the dimensions given to [`new`](Self::new).
    pub fn run(&self, input: Option<&[B]>, output: &mut [B]) {
        let parameters = &self.parameters;
        let target = RawRows::new(output, self.output_layout);
        let first_coset = target.sub_block(self.log_padding, 0);
        let input_layout = RowLayout {
            row_count: first_coset.row_count(),
            width: target.width(),
            stride: target.width(),
        };
        let mut source = input.map_or(first_coset, |input| RawRows::read_only(input, input_layout));
        if parameters.input_order == Order::BitReversed {
            // SAFETY: both have the same dimensions. `source` is `first_coset`, which is part of the
            // exclusively borrowed `output`, or else it is `input`, which cannot overlap that.
            unsafe { bit_reverse_rows(self.arch, source, first_coset) };
            source = first_coset;
        }
        // A zero-padded transform is one transform of the input for each coset of the smaller subgroup.
        let transform_coset = |index: usize| {
            let k = reverse_bits(index as u32, self.log_padding).into();
            let origin = BlockOrigin {
                point: parameters.shift * parameters.root.pow(k),
                scale: parameters.scale * parameters.ratio.pow(k),
            };
            let coset = target.sub_block(self.log_padding, index);
            // SAFETY: the cosets are disjoint and have the dimensions of `source`. If `source` is the
            // first coset, that one is written only after all others have finished reading it.
            unsafe { self.transform_block(&self.levels, source, coset, origin) };
        };
        (1..1 << self.log_padding)
            .into_par_iter()
            .with_min_len(MIN_TASK_BYTES / first_coset.byte_len())
            .for_each(transform_coset);
        transform_coset(0);
        if parameters.output_order == Order::Natural {
            // SAFETY: the source and the target are identical, and `output` is borrowed exclusively.
            unsafe { bit_reverse_rows(self.arch, target, target) };
        }
    }

    /// Returns the [`LevelTask::lane_factors`] that a leaf's first level applies on behalf of its last:
    /// a scale that all outputs share, and the powers of the leaf's point that a tabulated level omits.
    fn lane_factors(&self, origin: BlockOrigin<B>, width: usize) -> Option<[B; MAX_WIDTH]> {
        let last = self.levels.last()?;
        let scale = if last.block_scales.is_none() {
            origin.scale
        } else {
            B::ONE
        };
        if !last.is_tabulated {
            return (scale != B::ONE).then_some([scale; MAX_WIDTH]);
        }
        let mut factors = [scale; MAX_WIDTH];
        for lane in width..width << last.stages {
            factors[lane] = factors[lane - width] * origin.point;
        }
        Some(factors)
    }

    /// Runs `levels`, a suffix of `self.levels`, on one block.
    ///
    /// # Safety
    /// `source` and `target` must have the output's width and one row per point of `levels`, and be
    /// identical or disjoint. No other thread may access `target` or write `source`.
    unsafe fn transform_block(
        &self,
        levels: &[Level<B>],
        source: RawRows<'_, B>,
        target: RawRows<'_, B>,
        origin: BlockOrigin<B>,
    ) {
        let run_level = |level: &Level<B>, source, row_range, lane_factors: Option<&[B]>| {
            let task = LevelTask {
                parameters: &self.parameters,
                level,
                source,
                target,
                row_range,
                first_twiddle: square_repeatedly(origin.point, level.log_sub_block_rows),
                first_scale: origin.scale,
                lane_factors,
            };
            // SAFETY: each call below passes `source` or `target`, and a row range within a sub-block.
            // Concurrent calls have disjoint row ranges.
            unsafe { task.run(self.arch) };
        };
        let level = &levels[0];
        let sub_block_rows = 1 << level.log_sub_block_rows;
        if levels.len() == self.leaf_level_count {
            let lane_factors = self.lane_factors(origin, target.width());
            let lane_factors = lane_factors.as_ref().map(|factors| &factors[..]);
            run_level(level, source, 0..sub_block_rows, lane_factors);
            for level in &levels[1..] {
                run_level(level, target, 0..1 << level.log_sub_block_rows, None);
            }
            return;
        }
        let transform_sub_block = |index| {
            let sub_block = target.sub_block(level.stages, index);
            let origin = BlockOrigin {
                point: origin.point * level.sub_block_points[index],
                scale: origin.scale * level.sub_block_scales[index],
            };
            // SAFETY: the sub-blocks are disjoint, and each has one row per point of `levels[1..]`.
            unsafe { self.transform_block(&levels[1..], sub_block, sub_block, origin) };
        };
        let task_count = (target.byte_len() / MIN_TASK_BYTES).min(sub_block_rows);
        if task_count <= 1 {
            run_level(level, source, 0..sub_block_rows, None);
            (0..1 << level.stages).for_each(transform_sub_block);
        } else {
            let task_rows = sub_block_rows >> task_count.ilog2();
            (0..sub_block_rows / task_rows)
                .into_par_iter()
                .for_each(|task| {
                    run_level(
                        level,
                        source,
                        task * task_rows..(task + 1) * task_rows,
                        None,
                    )
                });
            (0..1 << level.stages)
                .into_par_iter()
                .for_each(transform_sub_block);
        }
    }
}

/// Returns `value`^(2^`count`).
fn square_repeatedly<B: PrimeField>(value: B, count: u32) -> B {
    (0..count).fold(value, |power, _| power.square())
}

/// Returns the first 2^`log_len` powers of `base`, in bit-reversed order.
fn bit_reversed_powers<B: PrimeField>(base: B, log_len: u32) -> Vec<B> {
    let mut powers = vec![B::ONE; 1 << log_len];
    for bit in 0..log_len {
        let factor = square_repeatedly(base, log_len - 1 - bit);
        let (computed, remaining) = powers.split_at_mut(1 << bit);
        for (power, &lower) in remaining.iter_mut().zip(&*computed) {
            *power = lower * factor;
        }
    }
    powers
}
