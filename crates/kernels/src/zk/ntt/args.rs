//! The arguments of the pass kernels: a description of passes and steps that the kernel interprets.

use super::bit_field::BitField;
use super::semaphore::PassSemaphore;
use super::step::{NttField, RadixStep};
use super::tile::{RegisterWindow, Tile};
use core::array::from_fn;
use cyclotome_math::ntt::ButterflyRoots;
use cyclotome_math::word::{mul_add_wide, mul_high};
use cyclotome_simt::GlobalMut;

/// The maximum number of passes in a launch.
pub const MAX_PASSES: usize = 3;
/// The maximum number of [`PassStep`]s in a launch.
pub const MAX_STEPS: usize = 14;
/// The maximum number of register offsets in a launch.
pub const MAX_OFFSETS: usize = 448;

/// The capacity for steps in [`SmallPassArgs`]: four with butterflies, one that scales the outputs, and
/// one at each end that only changes the register window.
const SMALL_PASS_STEPS: usize = 7;
/// The capacity for offset pairs in [`SmallPassArgs`]: two lists of 16 offsets for each of six windows.
pub(super) const SMALL_PASS_PAIRS: usize = 96;

/// The arguments of [`SmallNttPass`](super::SmallNttPass). They are kept small because each kilobyte of
/// arguments delays a launch by half a microsecond.
pub type SmallPassArgs<F> = PassesArgs<F, 1, SMALL_PASS_STEPS, SMALL_PASS_PAIRS>;

/// The arguments of [`NttPasses`](super::NttPasses).
///
/// The launch must have [`block_count`](Self::block_count) blocks, each with [`Tile::thread_count`]
/// threads and shared memory for the largest [`Tile::shared_len`] of its passes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PassesArgs<
    F: NttField,
    const PASSES: usize = MAX_PASSES,
    const STEPS: usize = MAX_STEPS,
    const PAIRS: usize = { MAX_OFFSETS / 2 },
> {
    /// The mapping from block indices to passes and tiles.
    pub block_mapping: BlockMapping,
    /// The index of the matrices' last column.
    pub last_column: u32,
    /// The passes, in order.
    pub passes: [Pass<F>; PASSES],
    /// The steps of all passes.
    pub steps: [PassStep<F>; STEPS],
    /// Lists with one offset per register. Other fields refer to a list by the index of its first pair.
    pub offsets: [OffsetPair; PAIRS],
    /// The roots that the butterflies use.
    pub roots: ButterflyRoots<F>,
}

impl<F: NttField> PassesArgs<F> {
    /// Returns the number of blocks to launch.
    pub fn block_count(&self) -> usize {
        let pass_count = self.block_mapping.pass_count as usize;
        let idle_blocks = self.passes[pass_count - 1].idle_blocks;
        pass_count * (self.block_mapping.tile_count + idle_blocks) as usize
    }

    /// Returns the arguments for running the first pass alone.
    ///
    /// # Panics
    /// Panics if that pass has more steps than [`SmallPassArgs`] holds.
    pub fn to_small_pass(&self) -> SmallPassArgs<F> {
        let [pass, ..] = self.passes;
        assert!((pass.last_step as usize) < SMALL_PASS_STEPS);
        SmallPassArgs {
            block_mapping: self.block_mapping,
            last_column: self.last_column,
            passes: [pass],
            steps: from_fn(|index| self.steps[index]),
            offsets: from_fn(|index| self.offsets[index]),
            roots: self.roots,
        }
    }
}

/// The offsets of two consecutive registers, aligned so that one instruction loads both.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct OffsetPair(pub [u32; 2]);

/// Assigns blocks to passes round-robin, and the blocks of each pass to its tiles in order.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct BlockMapping {
    pass_count: u32,
    /// ⌈2^31 / `pass_count`⌉, which turns the division by `pass_count` into a multiplication.
    reciprocal: u32,
    /// The number of tiles in each pass.
    pub tile_count: u32,
    /// The bits of a tile's ordinal that hold its row tile, if row tiles vary fastest.
    row_tile_bits: BitField,
    /// The bits of a tile's ordinal that hold its column tile, if row tiles vary fastest.
    column_tile_bits: BitField,
    /// The number of column tiles if they vary fastest, and otherwise zero.
    interleaved_column_tiles: u32,
}

impl BlockMapping {
    /// Returns the mapping for `pass_count` passes over a grid of 2^`log_row_tiles` by `column_tiles`
    /// tiles.
    ///
    /// Tiles that run concurrently should be adjacent in memory, so column tiles vary fastest if the
    /// matrix `is_row_major`.
    pub fn new(pass_count: u32, column_tiles: u32, log_row_tiles: u32, is_row_major: bool) -> Self {
        Self {
            pass_count,
            reciprocal: (1_u32 << 31).div_ceil(pass_count),
            tile_count: column_tiles << log_row_tiles,
            row_tile_bits: BitField::new(0, log_row_tiles),
            column_tile_bits: BitField::new(log_row_tiles, 31 - log_row_tiles),
            interleaved_column_tiles: if is_row_major && column_tiles > 1 {
                column_tiles
            } else {
                0
            },
        }
    }

    /// Returns the pass index of `block`, and its ordinal among the blocks of that pass.
    #[inline(always)]
    pub(super) fn pass_and_ordinal(&self, block: u32) -> (u32, u32) {
        let block_ordinal = mul_high(2 * block, self.reciprocal);
        (block - block_ordinal * self.pass_count, block_ordinal)
    }

    /// Returns the row tile and the column tile of the tile with ordinal `tile`.
    #[inline(always)]
    pub(super) fn tile_coordinates(&self, tile: u32) -> (u32, u32) {
        match self.interleaved_column_tiles {
            0 => (
                self.row_tile_bits.extract(tile),
                self.column_tile_bits.extract(tile),
            ),
            column_tiles => (tile / column_tiles, tile % column_tiles),
        }
    }
}

/// One round trip of the matrix through global memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pass<F> {
    /// The matrix to read. It may alias `target` if each block writes only the elements that it reads.
    pub source: MatrixDescriptor<F>,
    /// The matrix to write.
    pub target: MatrixDescriptor<F>,
    /// Acquired before `source` is read. A block may wait only for blocks with a lower index.
    pub source_ready: PassSemaphore,
    /// Released after `target` is written.
    pub target_ready: PassSemaphore,
    /// The elements of each block.
    pub tile: Tile,
    /// The register window in which `source` is loaded.
    pub load_window: BitField,
    /// The index of the pass's first step in [`PassesArgs::steps`].
    pub first_step: u32,
    /// The index of the pass's last step, inclusive.
    pub last_step: u32,
    /// The number of the pass's blocks that exit at once, so that it trails the previous pass.
    pub idle_blocks: u32,
    /// Whether stores are evict-first, so that the cache retains the output of the other passes.
    pub uses_streaming_stores: bool,
    /// Whether this is the transform's last pass, whose output must be canonical.
    pub is_last: bool,
}

/// The addressing of a matrix that a pass reads or writes. Its columns are over the base field, so an
/// extension-field column counts as one column per coefficient.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MatrixDescriptor<F> {
    /// The address of the first element.
    pub start: GlobalMut<F>,
    /// The distance in bytes between adjacent extension-field columns.
    pub column_stride_bytes: u64,
    /// The base-2 logarithm of the extension degree. That many low bits of a column index select the
    /// coefficient.
    pub log_degree: u32,
    /// The bits of a position that select the row. If some are omitted, rows repeat, which implements
    /// zero padding.
    pub row_bits: BitField,
    /// The distance in bytes between adjacent rows.
    pub row_stride_bytes: u32,
    /// The offset list that holds each register's row, relative to the thread's first row.
    pub offset_list: u32,
    /// Whether the row is the bit reversal of the position's `row_bits`.
    pub is_bit_reversed: bool,
}

impl<F> MatrixDescriptor<F> {
    /// Returns the row that holds `position`.
    #[inline(always)]
    pub fn row(&self, position: u32) -> u32 {
        if self.is_bit_reversed {
            self.row_bits.extract_reversed(position)
        } else {
            self.row_bits.extract(position)
        }
    }

    /// Returns the address of the element at `position` in `column`.
    #[inline(always)]
    pub fn element(&self, position: u32, column: u32) -> GlobalMut<F> {
        let extension_column = column.wrapping_shr(self.log_degree);
        let coefficient = column - extension_column.wrapping_shl(self.log_degree);
        let column_start = self
            .start
            .cast::<u8>()
            .add(extension_column as usize * self.column_stride_bytes as usize);
        self.add_rows(
            column_start.cast().add(coefficient as usize),
            self.row(position),
        )
    }

    /// Returns the address `row_count` rows after `element`.
    #[inline(always)]
    pub(super) fn add_rows(&self, element: GlobalMut<F>, row_count: u32) -> GlobalMut<F> {
        GlobalMut::at(mul_add_wide(
            row_count,
            self.row_stride_bytes,
            element.address(),
        ))
    }
}

/// A step of a pass: a computation in registers, followed by an optional exchange.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PassStep<F> {
    /// The computation.
    pub computation: RadixStep<F>,
    /// The exchange. It is ignored in the last step of a pass.
    pub exchange: RegisterExchange,
}

/// A redistribution of the tile through shared memory, from one register window to another.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct RegisterExchange {
    /// The first of two consecutive offset lists, or zero for no exchange. They hold each register's byte
    /// offset in shared memory, relative to the thread's first element, in the old and the new window.
    pub offset_lists: u32,
    /// The new window.
    pub window: RegisterWindow,
    /// Whether every element stays in its warp, so that a warp barrier suffices.
    pub is_warp_local: bool,
}
