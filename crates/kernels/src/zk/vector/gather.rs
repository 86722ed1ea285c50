//! The kernel that copies selected rows of a matrix.
//!
//! A block owns one tile of the output. A thread owns [`ROWS_PER_THREAD`] rows of one column, striped
//! over the column's threads. Warps do not cooperate, and no shared memory is used.

use super::tiling::{Strided, THREADS, Tiling};
use core::array::from_fn;
use core::marker::PhantomData;
use cyclotome_math::field::Field;
use cyclotome_simt::Kernel;
use cyclotome_simt::{self as simt, Global};

/// The number of rows that a thread copies.
pub const ROWS_PER_THREAD: usize = 4;

/// The row gather kernel.
///
/// The grid has `tiling.column_tiles` blocks for every `tiling.threads_per_column() * ROWS_PER_THREAD`
/// rows of the output.
pub struct Gather<F>(PhantomData<F>);

/// The arguments of [`Gather`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GatherArgs<F> {
    /// The source matrix, which is only read.
    pub input: Strided<F>,
    /// The destination matrix. It must not overlap `input`.
    pub output: Strided<F>,
    /// For each row of `output`, the index of a row of `input`.
    pub indices: Global<usize>,
    /// The number of rows of `output`.
    pub row_count: usize,
    /// The number of columns of both matrices.
    pub column_count: usize,
    /// The tiling of `output`. Its column tiles must cover `column_count`.
    pub tiling: Tiling,
}

impl<F: Field> Kernel for Gather<F> {
    type Args = GatherArgs<F>;
    const THREADS: u32 = THREADS;

    #[inline(always)]
    unsafe fn run(args: &GatherArgs<F>) {
        let (tiling, coordinates) = (args.tiling, args.tiling.thread_coordinates());
        let (column_tile, row_tile) = tiling.tile_coordinates(simt::block_index());
        let column = tiling.matrix_column(column_tile, coordinates.column);
        let output_row = |item| {
            (row_tile as usize * ROWS_PER_THREAD + item) * tiling.threads_per_column() as usize
                + coordinates.rank as usize
        };
        let is_in_bounds = |item| output_row(item) < args.row_count && column < args.column_count;
        // SAFETY: every access is guarded by `is_in_bounds`, the launch guarantees that each index is a
        // row of `input`, and each output element belongs to one thread.
        unsafe {
            let input_rows: [usize; ROWS_PER_THREAD] = from_fn(|item| {
                if is_in_bounds(item) {
                    args.indices.add(output_row(item)).load()
                } else {
                    0
                }
            });
            let values: [F; ROWS_PER_THREAD] = from_fn(|item| {
                if is_in_bounds(item) {
                    args.input.at(input_rows[item], column).load()
                } else {
                    F::ZERO
                }
            });
            for item in 0..ROWS_PER_THREAD {
                if is_in_bounds(item) {
                    args.output.at(output_row(item), column).store(values[item]);
                }
            }
        }
    }
}
