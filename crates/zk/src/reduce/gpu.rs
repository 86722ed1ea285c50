//! Reductions on a GPU.

use super::reduction::Reduction;
use super::segment_plan::{SegmentPass, SegmentPlan};
use crate::elementwise::gpu::compute_powers;
use crate::error::Result;
use crate::strided::borrow_input;
use crate::subfield::SubfieldMatrix;
use crate::tiling::{TilingHints, choose_tiling};
use cyclotome_kernels::zk::vector::reduce::{BATCH_BYTES, ReduceArgs, Terms};
use cyclotome_kernels::zk::vector::{Strided, THREADS, Tiling, VectorKernels, status_words};
use cyclotome_math::vector::Fold;
use cyclotome_runtime::{Buffer, Device, Launcher, Shape, View, ViewMut};
use cyclotome_simt::{Global, GlobalMut};

/// The maximum number of waves (sets of co-resident blocks) into which long columns are split.
const MAX_WAVES: usize = 4;
/// The number of batches per thread that amortizes the block reduction, or the split of a column.
const MIN_EFFICIENT_BATCHES: usize = 4;
/// The size in bytes of the results of one column tile, for a row-major matrix with long columns.
const COLUMN_TILE_BYTES: usize = 128;

/// The grid of a reduction. It balances elements over threads, for few long columns or many short ones.
#[derive(Clone, Copy)]
struct ReduceGrid {
    tiling: Tiling,
    row_tiles: usize,
    tile_rows: usize,
}

impl ReduceGrid {
    /// Chooses the grid for results in `F`, and an input whose elements have `element_bytes` bytes.
    fn new<F: VectorKernels>(device: &Device, shape: Shape, element_bytes: usize) -> Self {
        // The kernel doubles its batch for an input over the base field.
        let batch_factor = if element_bytes < size_of::<F>() { 2 } else { 1 };
        let batch_len = BATCH_BYTES / size_of::<F>() * batch_factor;
        let wave_blocks = device.info().processors * F::REDUCE.requirements.min_blocks as usize;
        // The number of batches per thread if the grid were exactly one wave.
        let batches_per_thread = shape
            .rows
            .saturating_mul(shape.columns)
            .div_ceil(wave_blocks * THREADS as usize * batch_len);
        let rows_per_thread = batch_len * batches_per_thread.clamp(1, MIN_EFFICIENT_BATCHES);
        let hints = TilingHints {
            threads_per_column: shape.rows.div_ceil(rows_per_thread),
            min_rows_per_thread: batch_len,
            row_major_width: COLUMN_TILE_BYTES / size_of::<F>(),
        };
        let tiling = choose_tiling(shape, element_bytes, hints);

        let batch_rows = batch_len * tiling.threads_per_column() as usize;
        let column_tiles = (tiling.column_tiles as usize).max(1);
        // Each column tile needs a counter, and the statuses of its row tiles, in the sync workspace.
        let max_row_tiles = (Device::SYNC_WORKSPACE_LEN / column_tiles).saturating_sub(1)
            / (tiling.width() as usize * status_words::<F>());
        if shape.rows <= MIN_EFFICIENT_BATCHES * batch_rows || max_row_tiles == 0 {
            return Self {
                tiling,
                row_tiles: 1,
                tile_rows: shape.rows,
            };
        }
        // Use the fewest waves that are at least 7/8 full on average.
        let row_tiles_in =
            |waves: usize| (waves * wave_blocks / column_tiles).clamp(1, max_row_tiles);
        let fills_waves = |&row_tiles: &usize| {
            let blocks = row_tiles * column_tiles;
            8 * blocks >= 7 * blocks.next_multiple_of(wave_blocks)
        };
        let row_tiles = (1..MAX_WAVES)
            .map(row_tiles_in)
            .find(fills_waves)
            .unwrap_or(row_tiles_in(MAX_WAVES));
        let tile_rows = shape
            .rows
            .div_ceil(row_tiles)
            .div_ceil(batch_rows)
            .saturating_mul(batch_rows);
        Self {
            tiling,
            row_tiles: shape.rows.div_ceil(tile_rows),
            tile_rows,
        }
    }

    fn block_count(self) -> usize {
        self.tiling.column_tiles as usize * self.row_tiles
    }

    fn needs_sync_workspace(self) -> bool {
        self.row_tiles > 1
    }

    /// Borrows `input` and `output`, and returns the kernel arguments for the sum of each column.
    fn build_sum_args<'a, F: VectorKernels>(
        self,
        launcher: &Launcher<'a>,
        input: SubfieldMatrix<'a, F>,
        output: ViewMut<'a, F>,
    ) -> Result<ReduceArgs<F>> {
        let (rows, columns) = (input.shape().rows, output.len());
        let input = match input {
            SubfieldMatrix::Field(matrix) => borrow_input(launcher, matrix)?,
            // With `Terms::WeightedBase`, the kernel casts the address back.
            SubfieldMatrix::Base(matrix) => {
                let matrix = borrow_input(launcher, matrix)?;
                Strided {
                    origin: matrix.origin.cast(),
                    row_step: matrix.row_step,
                    column_step: matrix.column_step,
                }
            }
        };
        Ok(ReduceArgs {
            tile_ratio: F::ONE,
            input,
            rows,
            columns,
            segment_offsets: Global::at(0),
            weights: Global::at(0),
            weights_step: 0,
            output: launcher.output(output)?,
            tile_state: if self.needs_sync_workspace() {
                launcher.device().sync_workspace()?
            } else {
                GlobalMut::at(0)
            },
            tile_rows: self.tile_rows,
            row_tiles: self.row_tiles as u32,
            tiling: self.tiling,
            fold: Fold::Sum,
            terms: Terms::Elements,
        })
    }
}

/// Returns the scratch memory of a sum, product or dot product of a matrix over `T`, with results in `F`.
pub fn scratch_bytes<T, F: VectorKernels>(device: &Device, shape: Shape) -> usize {
    if device.is_cpu() {
        return 0;
    }
    if ReduceGrid::new::<F>(device, shape, size_of::<T>()).needs_sync_workspace() {
        Device::SYNC_WORKSPACE_LEN * size_of::<u64>()
    } else {
        0
    }
}

/// Returns the scratch memory of a polynomial evaluation: that of a dot product, and the table of powers.
pub fn evaluate_scratch_bytes<T, F: VectorKernels>(device: &Device, shape: Shape) -> usize {
    if device.is_cpu() {
        return 0;
    }
    ReduceGrid::new::<F>(device, shape, size_of::<T>())
        .tile_rows
        .saturating_mul(size_of::<F>())
        .saturating_add(scratch_bytes::<T, F>(device, shape))
}

/// Queues `reduction`.
///
/// # Safety
/// `output` must have one element per input column, and a dot product must have one weight per input row.
pub(super) unsafe fn reduce_columns<F: VectorKernels>(
    reduction: Reduction<'_, F>,
    output: ViewMut<'_, F>,
) -> Result<()> {
    let (device, input) = (output.device(), reduction.input());
    let (element_bytes, weighted_terms) = match input {
        SubfieldMatrix::Field(_) => (size_of::<F>(), Terms::Weighted),
        SubfieldMatrix::Base(_) => (size_of::<F::Base>(), Terms::WeightedBase),
    };
    let grid = ReduceGrid::new::<F>(device, input.shape(), element_bytes);
    let powers;
    let launcher = device.launcher();
    let mut args = grid.build_sum_args(&launcher, input, output)?;
    match reduction {
        Reduction::Fold { fold, .. } => args.fold = fold,
        Reduction::Dot { weights, .. } => {
            args.terms = weighted_terms;
            args.weights = launcher.input(weights)?;
            args.weights_step = grid.tile_rows;
        }
        // All row tiles share one table of `tile_rows` powers, and each scales its aggregate.
        Reduction::Evaluate { point, .. } => {
            powers = compute_powers(device, point, grid.tile_rows)?;
            args.terms = weighted_terms;
            args.weights = launcher.input(powers.view())?;
            args.tile_ratio = point.pow(grid.tile_rows as u64);
        }
    }
    // SAFETY: the grid covers the input, and its tile state fits in the stream's zeroed sync workspace.
    // The caller guarantees the lengths of `output` and of the weights.
    Ok(unsafe { launcher.launch(F::REDUCE, grid.block_count(), &args) }?)
}

/// Queues the passes of `plan`.
///
/// # Safety
/// `input` must have at least `plan.input_len()` elements, and `output` must have one element per segment.
pub(super) unsafe fn reduce_segments<F: VectorKernels>(
    plan: &SegmentPlan,
    fold: Fold,
    input: View<'_, F>,
    output: ViewMut<'_, F>,
) -> Result<()> {
    let mut partials: Option<Buffer<F>> = None;
    for pass in plan.partial_passes() {
        let mut results = Buffer::for_overwrite(output.device(), pass.segment_count())?;
        let pass_input = partials.as_ref().map_or(input, Buffer::view);
        // SAFETY: the plan keeps each pass's offsets within its input, and `results` has its length.
        unsafe { launch_segment_pass(pass, fold, pass_input, results.view_mut()) }?;
        partials = Some(results);
    }
    let pass_input = partials.as_ref().map_or(input, Buffer::view);
    // SAFETY: the plan keeps the offsets within `pass_input`, and the caller guarantees `output.len()`.
    unsafe { launch_segment_pass(plan.final_pass(), fold, pass_input, output) }
}

/// Queues one pass of a segmented reduction. The kernel treats each segment as a column.
///
/// # Safety
/// The offsets of `pass` must be within `input`, and `output` must have one element per segment of `pass`.
unsafe fn launch_segment_pass<F: VectorKernels>(
    pass: &SegmentPass,
    fold: Fold,
    input: View<'_, F>,
    output: ViewMut<'_, F>,
) -> Result<()> {
    let hints = TilingHints {
        threads_per_column: pass.threads_per_segment(),
        min_rows_per_thread: BATCH_BYTES / size_of::<F>(),
        row_major_width: 1,
    };
    let mean_shape = Shape::column_major(input.len().div_ceil(output.len().max(1)), output.len());
    let grid = ReduceGrid {
        tiling: choose_tiling(mean_shape, size_of::<F>(), hints),
        row_tiles: 1,
        tile_rows: 0,
    };
    let launcher = output.device().launcher();
    let mut args = grid.build_sum_args(&launcher, SubfieldMatrix::Field(input.into()), output)?;
    args.fold = fold;
    args.segment_offsets = launcher.input(pass.offsets())?;
    args.input.column_step = 0;
    // SAFETY: the tiling covers the segments, whose offsets are non-decreasing. The caller guarantees that
    // they are within `input`, and that `output` has one element per segment.
    Ok(unsafe { launcher.launch(F::REDUCE, grid.block_count(), &args) }?)
}
