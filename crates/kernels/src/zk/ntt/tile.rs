//! The mapping from blocks, threads and registers to matrix elements.
//!
//! An element's index within its tile consists of four bit fields, from low to high: inner columns,
//! lower rows, upper rows and outer columns. Every mapping here only moves bits, so it is additive over
//! disjoint bits. The host can therefore tabulate the term that depends on the register.

use super::bit_field::BitField;

/// The bits of a tile index that vary over a thread's registers. The thread index supplies the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct RegisterWindow {
    /// The bits of the tile index.
    pub bits: BitField,
    /// Whether the row bits of the thread index are reversed, so that adjacent threads differ in the
    /// highest bits of the position. This coalesces stores to bit-reversed rows.
    pub reverses_threads: bool,
}

/// The elements that one block owns: a set of positions in a range of columns.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Tile {
    /// The bits of the tile index that map to `lower_positions`.
    pub lower_rows: BitField,
    /// The lower range of position bits that vary within the tile.
    pub lower_positions: BitField,
    /// The bits of the tile index that map to `upper_positions`.
    pub upper_rows: BitField,
    /// The upper range of position bits that vary within the tile.
    pub upper_positions: BitField,
    /// The bits of the thread index that select rows. The bits below them select inner columns, which
    /// are adjacent in memory.
    pub thread_rows: BitField,
    /// The bits of the thread index that select outer columns. They follow `thread_rows`.
    pub thread_outer_columns: BitField,
    /// The base-2 logarithm of the number of columns.
    pub log_columns: u32,
    /// Shared memory has one padding element per radix elements, and another per
    /// 2^`log_padding_interval` elements, so that no register window causes bank conflicts.
    pub log_padding_interval: u32,
}

impl Tile {
    /// Returns the base-2 logarithm of the number of rows.
    pub const fn log_rows(&self) -> u32 {
        self.lower_rows.width() + self.upper_rows.width()
    }

    /// Returns the number of threads in a block.
    pub const fn thread_count(&self) -> u32 {
        1 << self.thread_outer_columns.end()
    }

    /// Returns the number of shared-memory elements, with padding, for 2^`log_radix` values per thread.
    pub const fn shared_len(&self, log_radix: u32) -> u32 {
        self.shared_index((1 << (self.log_rows() + self.log_columns)) - 1, log_radix) + 1
    }

    /// Returns the first position of the tile whose ordinal along the rows is `row_tile`.
    #[inline(always)]
    pub const fn first_position(&self, row_tile: u32) -> u32 {
        self.upper_positions
            .insert_zeros(self.lower_positions.insert_zeros(row_tile))
    }

    /// Returns the tile index of the first register of `thread` in `window`.
    #[inline(always)]
    pub const fn first_index(&self, mut thread: u32, window: RegisterWindow) -> u32 {
        if window.reverses_threads {
            let rows = self.thread_rows;
            thread ^= (rows.extract(thread) ^ rows.extract_reversed(thread)) << rows.offset();
        }
        window.bits.insert_zeros(thread)
    }

    /// Returns the position of the tile index `index`, relative to the tile's first position.
    #[inline(always)]
    pub const fn position(&self, index: u32) -> u32 {
        (self.lower_rows.extract(index) << self.lower_positions.offset())
            + (self.upper_rows.extract(index) << self.upper_positions.offset())
    }

    /// Returns the column of `thread` in the tiles whose ordinal along the columns is `column_tile`.
    #[inline(always)]
    pub const fn column(&self, thread: u32, column_tile: u32) -> u32 {
        let inner_bits = self.thread_rows.offset();
        let inner = thread & !(u32::MAX << inner_bits);
        column_tile.wrapping_shl(self.log_columns)
            + (self.thread_outer_columns.extract(thread) << inner_bits)
            + inner
    }

    /// Returns the padded shared-memory index of the tile index `index`, for 2^`log_radix` values per
    /// thread.
    #[inline(always)]
    pub const fn shared_index(&self, index: u32, log_radix: u32) -> u32 {
        index + (index >> log_radix) + index.wrapping_shr(self.log_padding_interval)
    }
}
