//! The row gather on a GPU.

use crate::error::Result;
use crate::strided::{borrow_input, borrow_output};
use crate::tiling::{TilingHints, choose_tiling};
use cyclotome_kernels::zk::vector::VectorKernels;
use cyclotome_kernels::zk::vector::gather::{GatherArgs, ROWS_PER_THREAD};
use cyclotome_runtime::{Buffer, Device, Layout, MatrixView, MatrixViewMut, Shape};

/// Returns the scratch memory of a gather, which is the device copy of its indices.
pub fn scratch_bytes(device: &Device, index_count: usize) -> usize {
    if device.is_cpu() {
        return 0;
    }
    index_count.saturating_mul(size_of::<usize>())
}

/// Uploads `indices`, and queues the copy of row `indices[i]` of `input` to row `i` of `output`.
///
/// # Safety
/// `output` must have `indices.len()` rows and as many columns as `input`, and every index must be below
/// the number of rows of `input`.
pub(super) unsafe fn gather_rows<F: VectorKernels>(
    input: MatrixView<'_, F>,
    indices: &[usize],
    output: MatrixViewMut<'_, F>,
) -> Result<()> {
    let (device, shape) = (output.device(), output.shape());
    let indices = Buffer::from_slice(device, indices)?;
    // Adjacent threads own adjacent columns if either matrix is row-major.
    let layout = match input.shape().layout {
        Layout::RowMajor => Layout::RowMajor,
        Layout::ColumnMajor => shape.layout,
    };
    let hints = TilingHints {
        threads_per_column: shape.rows.div_ceil(ROWS_PER_THREAD),
        min_rows_per_thread: 1,
        row_major_width: 32,
    };
    let tiling = choose_tiling(Shape { layout, ..shape }, size_of::<F>(), hints);
    let tile_rows = tiling.threads_per_column() as usize * ROWS_PER_THREAD;
    let blocks = tiling.column_tiles as usize * shape.rows.div_ceil(tile_rows);

    let launcher = device.launcher();
    let args = GatherArgs {
        input: borrow_input(&launcher, input)?,
        output: borrow_output(&launcher, output)?,
        indices: launcher.input(indices.view())?,
        row_count: shape.rows,
        column_count: shape.columns,
        tiling,
    };
    // SAFETY: the caller guarantees matching shapes and indices in range. The tiles cover `output`, and
    // its exclusive borrow rules out an overlap with `input`.
    Ok(unsafe { launcher.launch(F::GATHER, blocks, &args) }?)
}
