//! The choice of tile width for the vector kernels.

use cyclotome_kernels::zk::vector::{THREADS, Tiling};
use cyclotome_runtime::{Layout, Shape};

/// The size of a GPU memory transaction. Adjacent threads should access at least this many contiguous bytes.
const SECTOR_BYTES: usize = 32;

/// An operation's preferences for its tiling. [`choose_tiling`] balances them against coalescing.
pub struct TilingHints {
    /// The preferred number of threads per column.
    pub threads_per_column: usize,
    /// The number of rows that a thread should keep, even if its accesses then coalesce less.
    pub min_rows_per_thread: usize,
    /// The preferred tile width of a row-major matrix. A wider tile has fewer threads per column.
    pub row_major_width: usize,
}

/// Returns the tiling that is closest to `hints`, for a matrix whose elements have `element_bytes` bytes.
pub fn choose_tiling(shape: Shape, element_bytes: usize, hints: TilingHints) -> Tiling {
    let threads = THREADS as usize;
    let round_up = |count: usize| count.min(threads).next_power_of_two();
    let sector_len = (SECTOR_BYTES / element_bytes).min(round_up(shape.line_len()));
    let row_major = shape.layout == Layout::RowMajor;
    let width = if row_major {
        // Threads past the last column are idle. Limit them to a fifth of all threads.
        let has_little_padding =
            |width: &usize| shape.columns.wrapping_neg() % width <= shape.columns / 4;
        let max_width = (0..=hints.row_major_width.max(1).ilog2())
            .rev()
            .map(|log_width| 1 << log_width)
            .find(has_little_padding)
            .unwrap_or(1);
        max_width
            .max(sector_len)
            .max(threads / round_up(hints.threads_per_column))
    } else {
        let coalescing_threads = sector_len.min(shape.rows / hints.min_rows_per_thread);
        threads / round_up(hints.threads_per_column.max(coalescing_threads))
    };
    let width = width.min(round_up(shape.columns));
    // A saturated count exceeds the grid limit, so the launch is rejected.
    let column_tiles = shape.columns.div_ceil(width).try_into().unwrap_or(u32::MAX);
    Tiling {
        column_tiles,
        log_width: width.ilog2(),
        row_major,
    }
}
