//! Scans on a GPU.

use super::operator::ScanOperator;
use crate::error::Result;
use crate::strided::{borrow_input, borrow_output};
use crate::tiling::{TilingHints, choose_tiling};
use cyclotome_kernels::zk::vector::scan::{ScanArgs, max_items_per_thread, tile_state_words};
use cyclotome_kernels::zk::vector::{Strided, Tiling, VectorKernels};
use cyclotome_runtime::{Buffer, Device, MatrixView, MatrixViewMut, Shape, ViewMut};
use cyclotome_simt::GlobalMut;

/// Prefetched input occupies at most the L2 cache size divided by this.
const PREFETCH_CACHE_DIVISOR: usize = 10;

/// The grid of a scan.
struct ScanGrid {
    tiling: Tiling,
    items_per_thread: usize,
    tile_count: usize,
    /// The length of the look-back state, which is zero if there is only one row tile.
    tile_state_words: usize,
}

impl ScanGrid {
    fn new<F>(shape: Shape) -> Self {
        let max_items = max_items_per_thread::<F>() as usize;
        let hints = TilingHints {
            threads_per_column: shape.rows.div_ceil(max_items),
            min_rows_per_thread: 4,
            // The look-back window has one tile per thread of a column. With this width, the windows of
            // all column tiles together are large enough to keep up with the memory bandwidth.
            row_major_width: (2 * shape.columns.isqrt()).min(32),
        };
        let tiling = choose_tiling(shape, size_of::<F>(), hints);
        let threads_per_column = tiling.threads_per_column() as usize;
        let items_per_thread = shape
            .rows
            .div_ceil(threads_per_column)
            .min(max_items)
            .next_power_of_two();
        let row_tiles = shape.rows.div_ceil(threads_per_column * items_per_thread);
        let tile_count = row_tiles.saturating_mul(tiling.column_tiles as usize);
        // The cap avoids an overflow. A larger grid is rejected at launch.
        let state_words = tile_state_words::<F>(tile_count.min(u32::MAX as usize), tiling);
        Self {
            tiling,
            items_per_thread,
            tile_count,
            tile_state_words: if row_tiles > 1 { state_words } else { 0 },
        }
    }
}

/// Returns the scratch memory of a scan, which is its look-back state.
pub fn scratch_bytes<F>(device: &Device, shape: Shape) -> usize {
    if device.is_cpu() {
        return 0;
    }
    ScanGrid::new::<F>(shape).tile_state_words * size_of::<u64>()
}

/// Queues the scan of `input` into `output`, or of `output` in place if `input` is `None`.
///
/// # Safety
/// `output` must not be empty, and `input` must have its dimensions. With Horner's recurrence, `totals`
/// must have one element per column.
pub(super) unsafe fn scan_columns<F: VectorKernels>(
    operator: ScanOperator<F>,
    input: Option<MatrixView<'_, F>>,
    output: MatrixViewMut<'_, F>,
    totals: Option<ViewMut<'_, F>>,
) -> Result<()> {
    let (device, shape) = (output.device(), output.shape());
    let grid = ScanGrid::new::<F>(shape);
    // The kernel always scans forwards. A reversed scan starts at the last row, with a negative row step.
    let apply_direction = |matrix: Strided<F>| {
        if operator.reversed {
            Strided {
                origin: matrix.at(shape.rows - 1, 0),
                row_step: matrix.row_step.wrapping_neg(),
                ..matrix
            }
        } else {
            matrix
        }
    };
    let tile_rows = grid.items_per_thread * grid.tiling.threads_per_column() as usize;
    let prefetch_rows =
        device.info().cache_bytes / PREFETCH_CACHE_DIVISOR / size_of::<F>() / shape.columns;
    let mut tile_state = (grid.tile_state_words > 0)
        .then(|| Buffer::zeroed(device, grid.tile_state_words))
        .transpose()?;

    let launcher = device.launcher();
    let output = borrow_output(&launcher, output)?;
    let input = input.map_or(Ok(output), |input| borrow_input(&launcher, input))?;
    let args = ScanArgs {
        point: operator.step.weight,
        thread_weight: operator.step.repeat(grid.items_per_thread).weight,
        tile_weight: operator.step.repeat(tile_rows).weight,
        input: apply_direction(input),
        output: apply_direction(output),
        rows: shape.rows,
        columns: shape.columns,
        prefetch_distance: prefetch_rows / tile_rows * tile_rows,
        totals: totals.map_or(Ok(GlobalMut::at(0)), |totals| launcher.output(totals))?,
        tile_state: match &mut tile_state {
            Some(state) => launcher.output(state.view_mut())?,
            None => GlobalMut::at(0),
        },
        tiling: grid.tiling,
        log_items_per_thread: grid.items_per_thread.ilog2(),
        recurrence: operator.step.recurrence,
        exclusive: operator.exclusive,
    };
    // SAFETY: the tiles cover both matrices, which are equal or, by their borrows, disjoint. `tile_state`
    // is freshly zeroed, and the caller guarantees `totals` if the kernel writes it.
    Ok(unsafe { launcher.launch(F::SCAN, grid.tile_count, &args) }?)
}
