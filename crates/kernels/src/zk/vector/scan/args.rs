//! The arguments of the scan kernel, and the sizes that the host needs to build them.

use crate::zk::vector::tile_status::status_words;
use crate::zk::vector::tiling::{Strided, Tiling};
use cyclotome_math::vector::Recurrence;
use cyclotome_simt::GlobalMut;

/// Returns the maximum number of consecutive rows that a thread scans.
///
/// They span all 32 shared-memory banks, and amortize the thread's share of the tree sweeps.
pub const fn max_items_per_thread<F>() -> u32 {
    if size_of::<F>() > 16 {
        8
    } else {
        128 / size_of::<F>() as u32
    }
}

/// Returns the length of [`ScanArgs::tile_state`]: a tile counter, and a status for each column of each tile.
pub const fn tile_state_words<F>(tile_count: usize, tiling: Tiling) -> usize {
    1 + tile_count * tiling.width() as usize * status_words::<F>()
}

/// The arguments of [`Scan`](super::Scan).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ScanArgs<F> {
    /// The evaluation point z of [`Recurrence::Horner`].
    pub point: F,
    /// z to the power of the number of items per thread.
    pub thread_weight: F,
    /// z to the power of the number of rows in a tile.
    pub tile_weight: F,
    /// The matrix to scan. It must equal `output` or not overlap it.
    pub input: Strided<F>,
    /// The matrix of prefixes.
    pub output: Strided<F>,
    /// The number of rows of both matrices.
    pub rows: usize,
    /// The number of columns of both matrices.
    pub columns: usize,
    /// The offset in rows of the tile that a block prefetches into the L2 cache, or zero for none.
    pub prefetch_distance: usize,
    /// Required for [`Recurrence::Horner`]: receives the last inclusive prefix of each column.
    pub totals: GlobalMut<F>,
    /// Null if there is one row tile. Otherwise [`tile_state_words`] words, which must be zero.
    pub tile_state: GlobalMut<u64>,
    /// The tiling of both matrices. Its column tiles must cover `columns`.
    pub tiling: Tiling,
    /// The base-2 logarithm of the number of items per thread, at most that of [`max_items_per_thread`].
    pub log_items_per_thread: u32,
    /// The scan operator.
    pub recurrence: Recurrence,
    /// Whether the prefix of a row excludes that row.
    pub exclusive: bool,
}
