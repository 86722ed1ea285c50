//! The assignment of matrix tiles to blocks, and of a tile's columns to threads.

use cyclotome_simt::{self as simt, Global, GlobalMut, Shared};

/// The block size of every vector kernel.
pub const THREADS: u32 = 256;

/// A strided matrix in global memory.
///
/// Steps count elements. Offsets wrap, so a step can be negative in two's complement.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Strided<T> {
    /// The address of row 0, column 0.
    pub origin: GlobalMut<T>,
    /// The offset from one row to the next.
    pub row_step: usize,
    /// The offset from one column to the next.
    pub column_step: usize,
}

impl<T> Strided<T> {
    /// Returns the address of the element at `row` and `column`.
    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> GlobalMut<T> {
        self.origin
            .add(row.wrapping_mul(self.row_step))
            .add(column.wrapping_mul(self.column_step))
    }
}

/// Starts an asynchronous copy of one element of 4 or 8 bytes, or of a multiple of 16 bytes.
///
/// # Safety
/// `source` and `destination` must be aligned and in bounds. No thread may write `source` or access
/// `destination` until this thread has waited for the copy.
#[inline(always)]
pub(super) unsafe fn copy_element_async<T>(destination: Shared<T>, source: GlobalMut<T>) {
    let source = source.address();
    // SAFETY: the copies cover exactly the element, which the caller guarantees is valid and not in use.
    unsafe {
        match size_of::<T>() {
            4 => simt::copy_async::<u32>(destination.cast(), Global::at(source)),
            8 => simt::copy_async::<u64>(destination.cast(), Global::at(source)),
            size => {
                for chunk in 0..size / 16 {
                    simt::copy_async::<[u64; 2]>(
                        destination.cast().add(chunk as u32),
                        Global::at(source).add(chunk),
                    );
                }
            }
        }
    }
}

/// The partition of a matrix into tiles, one per block.
///
/// A *column tile* is a range of [`width`](Self::width) columns, and a *row tile* is a range of rows
/// whose height the kernel chooses. A block owns the intersection of one of each. It assigns
/// [`threads_per_column`](Self::threads_per_column) threads to each column, and a thread's index among
/// those is its *rank*.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tiling {
    /// The number of column tiles. A block's index is `row_tile * column_tiles + column_tile`.
    pub column_tiles: u32,
    /// The base-2 logarithm of the tile width, at most that of [`THREADS`].
    pub log_width: u32,
    /// Whether consecutive threads own consecutive columns. Otherwise they have consecutive ranks.
    pub row_major: bool,
}

/// The position of a thread within its block's tile.
#[derive(Clone, Copy)]
pub(super) struct ThreadCoordinates {
    /// The thread's column, relative to the tile.
    pub column: u32,
    /// The thread's index among the threads of that column.
    pub rank: u32,
}

impl Tiling {
    /// Returns the number of columns in a tile.
    #[inline(always)]
    pub const fn width(self) -> u32 {
        1 << self.log_width
    }

    /// Returns the number of a block's threads that share one column.
    #[inline(always)]
    pub const fn threads_per_column(self) -> u32 {
        THREADS >> self.log_width
    }

    #[inline(always)]
    pub(super) const fn log_threads_per_column(self) -> u32 {
        THREADS.ilog2() - self.log_width
    }

    /// Returns `(column_tile, row_tile)` for the tile with the linear index `tile_index`.
    #[inline(always)]
    pub(super) fn tile_coordinates(self, tile_index: u32) -> (u32, u32) {
        let column_tiles = self.column_tiles.max(1);
        (tile_index % column_tiles, tile_index / column_tiles)
    }

    /// Converts `column`, which is relative to `column_tile`, to a column of the matrix.
    #[inline(always)]
    pub(super) fn matrix_column(self, column_tile: u32, column: u32) -> usize {
        ((column_tile as usize) << self.log_width) + column as usize
    }

    /// Returns the calling thread's column and rank.
    #[inline(always)]
    pub(super) fn thread_coordinates(self) -> ThreadCoordinates {
        let thread = simt::thread_index();
        if self.row_major {
            ThreadCoordinates {
                column: thread & (self.width() - 1),
                rank: thread >> self.log_width,
            }
        } else {
            ThreadCoordinates {
                column: thread >> self.log_threads_per_column(),
                rank: thread & (self.threads_per_column() - 1),
            }
        }
    }

    /// Returns `rank * width + column` for the calling thread, which is unique within the block.
    #[inline(always)]
    pub(super) fn row_major_index(self) -> u32 {
        let coordinates = self.thread_coordinates();
        (coordinates.rank << self.log_width) + coordinates.column
    }
}
