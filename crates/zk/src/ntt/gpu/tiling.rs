//! The size and shape of a pass's tiles, and the cost model of a pass.

use super::plan::{PassBitRange, PassPlan};
use super::tables::max_log_table_len;
use crate::ntt::base_matrix::BaseShape;
use crate::ntt::parameters::TransformField;
use cyclotome_kernels::zk::ntt::{BitField, Tile};
use cyclotome_runtime::{Device, Layout};
use cyclotome_simt::WARP_SIZE;

pub(super) const LOG_WARP_SIZE: u32 = WARP_SIZE.ilog2();
/// The granularity of global-memory transactions.
const SECTOR_BYTES: usize = 32;
/// The combined width of the shared-memory banks.
const BANK_BYTES: usize = 128;

/// The base-2 logarithm of the preferred minimum block size.
const LOG_MIN_THREADS: u32 = 7;
/// The base-2 logarithm of the preferred maximum block size. Small blocks overlap better on a
/// multiprocessor.
const LOG_MAX_THREADS: u32 = 8;
/// The number of threads per multiprocessor up to which the small-pass kernel is used.
const SMALL_KERNEL_MAX_THREADS: usize = 512;
/// The maximum number of butterfly steps in a pass.
const MAX_STEPS_PER_PASS: u32 = 4;

/// The properties of a matrix and a device that determine the tiles. Sizes count base-field elements.
pub(super) struct Tiling {
    /// The base-2 logarithm of the number of rows.
    pub log_len: u32,
    /// The number of base-field columns.
    pub column_count: usize,
    pub is_row_major: bool,
    /// Whether the passes run on `SmallNttPass`.
    pub uses_small_kernel: bool,
    /// Whether consecutive passes share a launch where they can.
    pub fuses_passes: bool,
    /// The base-2 logarithm of the number of elements per thread.
    pub log_radix: u32,
    /// The base-2 logarithm of the number of a tile's columns that are adjacent in memory.
    pub log_inner_columns: u32,
    /// The number of threads for which a multiprocessor has registers.
    resident_threads: u32,
    /// The base-2 logarithm of the largest tile that fits in a block.
    max_log_tile_len: u32,
    element_bytes: usize,
    multiprocessor_count: usize,
}

impl Tiling {
    /// Returns the tiling of a transform of 2^`log_len` points with the columns and layout of `output`.
    pub fn new<B: TransformField>(device: &Device, log_len: u32, output: BaseShape) -> Self {
        let (info, BaseShape { shape, degree }) = (device.info(), output);
        let column_count = shape.columns.saturating_mul(degree);
        let element_count = column_count.saturating_mul(1 << log_len);
        // The small kernel's arguments cannot hold steps with two twiddle tables.
        let uses_small_kernel = element_count >> B::SMALL_PASS.log_radix
            <= SMALL_KERNEL_MAX_THREADS * info.processors
            && log_len <= max_log_table_len::<B>()
            && device.supports(B::SMALL_PASS.kernel);
        let (log_radix, requirements) = if uses_small_kernel {
            (B::SMALL_PASS.log_radix, B::SMALL_PASS.kernel.requirements)
        } else {
            (B::PASSES.log_radix, B::PASSES.kernel.requirements)
        };
        let is_row_major = shape.layout == Layout::RowMajor;
        // Padding enlarges a tile by less than a third.
        let log_shared_capacity = (info.limits.shared_bytes as usize / size_of::<B>() * 3 / 4)
            .max(1)
            .ilog2();
        Self {
            log_len,
            column_count,
            is_row_major,
            uses_small_kernel,
            // Synchronizing blocks pays off only if the transform is bound by DRAM traffic.
            fuses_passes: !uses_small_kernel
                && !is_compute_bound(size_of::<B>())
                && element_count > info.cache_bytes / 2 / size_of::<B>(),
            log_radix,
            log_inner_columns: if is_row_major {
                choose_log_inner_columns(column_count, size_of::<B>())
            } else {
                degree.ilog2()
            },
            resident_threads: requirements.threads,
            max_log_tile_len: log_shared_capacity.min(log_radix + requirements.threads.ilog2()),
            element_bytes: size_of::<B>(),
            multiprocessor_count: info.processors,
        }
    }

    /// Returns the base-2 logarithm of the number of adjacent rows that fill `sector_count` sectors.
    pub fn log_rows_to_fill(&self, sector_count: usize) -> u32 {
        (sector_count * SECTOR_BYTES / self.element_bytes)
            .ilog2()
            .saturating_sub(self.log_inner_columns)
    }

    /// Returns the base-2 logarithm of the smallest tile for `range` that accesses `sector_count`
    /// contiguous sectors at a time.
    fn min_log_tile_len(&self, range: PassBitRange, sector_count: usize) -> u32 {
        let coalescing_bits = if range.needs_top_bits() {
            self.log_len - range.bits.end()
        } else {
            range.bits.offset()
        };
        self.log_inner_columns
            + range.bits.width()
            + coalescing_bits.min(self.log_rows_to_fill(sector_count))
    }

    /// Returns the number of blocks with tiles of 2^`log_tile_len` elements that the device runs at once.
    pub fn resident_blocks(&self, log_tile_len: u32) -> u32 {
        self.multiprocessor_count as u32
            * (self.resident_threads >> log_tile_len.saturating_sub(self.log_radix))
    }

    /// Estimates the relative time of a pass over `range`, or returns `None` if it does not fit in a
    /// block. The weights were fitted to measurements on an H100.
    pub fn estimate_cost(&self, range: PassBitRange) -> Option<u32> {
        let log_tile_len = self.min_log_tile_len(range, 1);
        let log_two_sector_len = self.min_log_tile_len(range, 2);
        let step_count = range.bits.width().div_ceil(self.log_radix);
        let is_compute_bound = is_compute_bound(self.element_bytes);
        // With fused passes, Goldilocks gains more from small blocks than an extra pass costs.
        let favours_small_blocks = self.fuses_passes && self.element_bytes == 8;
        let has_small_blocks = log_two_sector_len <= self.log_radix + LOG_MIN_THREADS;
        let memory_cost = if is_compute_bound && !self.uses_small_kernel {
            15
        } else if favours_small_blocks && has_small_blocks {
            70
        } else {
            110
        };
        // With few resident blocks, a multiprocessor idles while they load.
        let occupancy_cost =
            match self.resident_blocks(log_tile_len) / self.multiprocessor_count as u32 {
                0 | 1 => 250,
                2 => 50,
                _ => 0,
            };
        let has_single_sector_accesses =
            log_tile_len < log_two_sector_len && log_tile_len >= self.log_radix + LOG_MAX_THREADS;
        let coalescing_cost = if has_single_sector_accesses && !is_compute_bound {
            60
        } else {
            0
        };
        let size_cost = log_tile_len * log_tile_len / 8;
        (log_tile_len <= self.max_log_tile_len && step_count <= MAX_STEPS_PER_PASS).then_some(
            memory_cost + 120 * step_count + occupancy_cost + coalescing_cost + size_cost,
        )
    }

    /// Returns the base-2 logarithm of the tile size that all `passes` share: the size that coalesces
    /// their accesses, or a smaller one if that would leave multiprocessors idle.
    pub fn choose_log_tile_len(&self, passes: &[PassPlan]) -> u32 {
        let first = passes[0].range;
        let window_width = self.window_width(first);
        let min_sizes = |sector_count| {
            passes
                .iter()
                .map(move |pass| self.min_log_tile_len(pass.range, sector_count))
        };
        let required = min_sizes(1).fold(window_width + LOG_WARP_SIZE, u32::max);
        let preferred = min_sizes(2)
            .fold(window_width + LOG_MIN_THREADS, u32::max)
            .min(window_width + LOG_MAX_THREADS)
            .min(self.max_log_tile_len);
        let fills_device = |&log_tile_len: &u32| {
            let tile = self.tile(log_tile_len, first);
            let uses_all_columns = tile.log_columns == self.log_inner_columns
                || self.column_count >> tile.log_columns > 0;
            let tile_count = self.column_count.div_ceil(1 << tile.log_columns)
                << (self.log_len - tile.log_rows());
            uses_all_columns && tile_count >= self.multiprocessor_count * 3 / 4
        };
        (required + 1..=preferred)
            .rev()
            .find(fills_device)
            .unwrap_or(required)
    }

    /// Returns the number of bits in the register windows of a pass over `range`.
    fn window_width(&self, range: PassBitRange) -> u32 {
        self.log_radix.min(range.bits.width())
    }

    /// Returns the tile of 2^`log_tile_len` elements for a pass over `range`. The index bits that the
    /// pass does not transform select adjacent rows first, and then further columns.
    pub fn tile(&self, log_tile_len: u32, range: PassBitRange) -> Tile {
        let bits = range.bits;
        let spare_bits = log_tile_len - self.log_inner_columns - bits.width();
        let bits_below = if range.needs_top_bits() {
            0
        } else {
            spare_bits.min(bits.offset())
        };
        let bits_above = (spare_bits - bits_below).min(self.log_len - bits.end());
        let (lower_positions, upper_positions) = if range.needs_top_bits() {
            (bits, BitField::new(self.log_len - bits_above, bits_above))
        } else {
            (
                BitField::new(0, bits_below),
                BitField::new(bits.offset(), bits.width() + bits_above),
            )
        };
        let (lower_width, upper_width) = (lower_positions.width(), upper_positions.width());
        let (inner_bits, outer_bits) =
            (self.log_inner_columns, spare_bits - bits_below - bits_above);
        let thread_rows = BitField::new(
            inner_bits,
            lower_width + upper_width - self.window_width(range),
        );
        // In the lowest window, adjacent threads are one radix apart, which the fixed padding covers.
        // With reversed threads they are much further apart, which this second padding covers.
        let log_banks = (BANK_BYTES / self.element_bytes.min(16)).ilog2();
        let log_padding_interval = (log_tile_len - outer_bits)
            .saturating_sub(log_banks)
            .max(self.log_radix + log_banks);
        Tile {
            lower_rows: BitField::new(inner_bits, lower_width),
            upper_rows: BitField::new(inner_bits + lower_width, upper_width),
            lower_positions,
            upper_positions,
            thread_rows,
            thread_outer_columns: BitField::new(thread_rows.end(), outer_bits),
            log_columns: inner_bits + outer_bits,
            log_padding_interval,
        }
    }
}

/// Returns whether multiplications dominate memory accesses for a field with elements of this size.
fn is_compute_bound(element_bytes: usize) -> bool {
    element_bytes > 8
}

/// Returns [`Tiling::log_inner_columns`] for a row-major matrix. Wider tiles waste more threads beyond
/// the last column, and narrower tiles access partial sectors.
fn choose_log_inner_columns(column_count: usize, element_bytes: usize) -> u32 {
    let cost = |log_width: &u32| {
        let partial_sector_cost = if column_count <= 1 << log_width {
            0
        } else {
            8 * SECTOR_BYTES / (element_bytes << log_width)
        };
        column_count
            .div_ceil(1 << log_width)
            .saturating_mul((48 + partial_sector_cost) << log_width)
    };
    (0..=(2 * SECTOR_BYTES / element_bytes).ilog2())
        .min_by_key(cost)
        .unwrap_or_default()
}
