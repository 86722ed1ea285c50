//! Synchronization between the blocks of consecutive passes in one launch.

use core::num::NonZeroU32;
use cyclotome_simt::{self as simt, GlobalMut};

/// Blocks the tiles of a pass until the previous pass has written the elements that they read.
///
/// In both passes, `tiles_per_counter` consecutive tiles cover the same elements and share a counter.
/// The counter starts at zero. It first counts the tiles that the producing pass has written, then the
/// tiles that the consuming pass has acquired, and the last of those wraps it back to zero.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PassSemaphore {
    /// The counters, or null if there is nothing to synchronize.
    pub counters: GlobalMut<u32>,
    /// The number of consecutive tiles that share a counter.
    pub tiles_per_counter: NonZeroU32,
}

impl PassSemaphore {
    /// A semaphore that never blocks.
    pub const NONE: Self = Self {
        counters: GlobalMut::at(0),
        tiles_per_counter: NonZeroU32::MIN,
    };

    /// Waits until the previous pass has written the input of the tile with ordinal `tile`.
    ///
    /// # Safety
    /// All threads of the block must call this. `counters` must be null or hold a counter for `tile`.
    #[inline(always)]
    pub(super) unsafe fn acquire(self, tile: u32) {
        if self.counters.address() == 0 {
            return;
        }
        // SAFETY: the counter exists and the whole block reaches the barrier, which extends thread 0's
        // acquire to the other threads.
        unsafe {
            if simt::thread_index() == 0 {
                let (counter, tile_count) = self.counter_and_tile_count(tile);
                counter.spin_until_at_least(tile_count);
                counter.atomic_inc(2 * tile_count - 1);
            }
            simt::sync_block();
        }
    }

    /// Signals that the block has written the tile with ordinal `tile`.
    ///
    /// # Safety
    /// All threads of the block must call this. `counters` must be null or hold a counter for `tile`.
    #[inline(always)]
    pub(super) unsafe fn release(self, tile: u32) {
        if self.counters.address() == 0 {
            return;
        }
        // SAFETY: the counter exists and the whole block reaches the barrier, which orders the block's
        // stores before thread 0's fence.
        unsafe {
            simt::sync_block();
            if simt::reload_thread_index() == 0 {
                let (counter, tile_count) = self.counter_and_tile_count(tile);
                simt::fence();
                counter.atomic_inc(2 * tile_count - 1);
            }
        }
    }

    /// Returns the counter of `tile` and the number of tiles that share it.
    #[inline(always)]
    fn counter_and_tile_count(self, tile: u32) -> (GlobalMut<u32>, u32) {
        (
            self.counters.add((tile / self.tiles_per_counter) as usize),
            self.tiles_per_counter.get(),
        )
    }
}
