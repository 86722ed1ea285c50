//! The single-pass kernel for scans of columns, with decoupled look-back (Merrill and Garland, 2016).
//!
//! A block owns one tile. A thread owns up to [`max_items_per_thread`] consecutive rows of one column (a
//! blocked arrangement). Warps have no role of their own. Shared memory holds the tile, a tree over the
//! threads' aggregates, and a second tree for the look-back.
//!
//! 1. The block loads its tile into shared memory.
//! 2. Each thread reduces its items, and an up-sweep yields the tile's aggregate, which is published.
//! 3. Each thread of a column reads the status of one preceding tile, until one is an inclusive prefix.
//! 4. A down-sweep distributes the tile's exclusive prefix, and each thread scans its items.
//! 5. The block stores the tile.
//!
//! An atomic counter assigns the tiles in order, so a block waits only for blocks that are running.

mod args;
mod tile;

pub use args::{ScanArgs, max_items_per_thread, tile_state_words};

use super::tiling::THREADS;
use core::marker::PhantomData;
use cyclotome_math::field::Field;
use cyclotome_math::vector::Recurrence;
use cyclotome_simt::Kernel;
use tile::{SharedMemoryLayout, Tile};

/// The scan kernel.
///
/// The grid has `tiling.column_tiles` blocks for every
/// `tiling.threads_per_column() << log_items_per_thread` rows.
pub struct Scan<F>(PhantomData<F>);

impl<F: Field> Kernel for Scan<F> {
    type Args = ScanArgs<F>;
    const THREADS: u32 = THREADS;
    const MIN_BLOCKS: u32 = match size_of::<F>() {
        ..=8 => 5,
        16 => 4,
        _ => 2,
    };
    const SHARED_BYTES: u32 = SharedMemoryLayout::<F>::BYTES;

    #[inline(always)]
    unsafe fn run(args: &ScanArgs<F>) {
        // SAFETY: the launch guarantees the requirements of `ScanArgs`, and all threads of the block run
        // these steps in this order.
        unsafe {
            let tile = Tile::acquire(args);
            tile.load();
            // A constant recurrence in each arm keeps branches out of the loops.
            match args.recurrence {
                Recurrence::Sum => tile.scan(Recurrence::Sum),
                Recurrence::Product => tile.scan(Recurrence::Product),
                Recurrence::Horner => tile.scan(Recurrence::Horner),
            }
            tile.store();
        }
    }
}
