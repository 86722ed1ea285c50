//! The kernel that copies a matrix to another layout or stride.
//!
//! A block owns a tile of 2048 elements, and a thread 8 of them. Shared memory holds the tile, with one
//! padding element per 32 against bank conflicts. Warps load along the source's contiguous dimension
//! and store along the target's, so both sides are coalesced.

use bytemuck::Pod;
use core::marker::PhantomData;
use cyclotome_simt::{self as simt, Global, GlobalMut, Kernel, Shared, WARP_SIZE};

/// The base-2 logarithm of the number of elements in a tile.
pub const LOG_TILE_LEN: u32 = 11;
const ITEMS_PER_THREAD: usize = 8;

/// The arguments of [`Transpose`]. The launch must have one block per tile.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TransposeArgs {
    /// A row-major matrix. A column-major source is passed as its transpose.
    pub source: Global<u8>,
    /// Receives element (row, column) at index row·`target_row_stride` + column·`target_column_stride`.
    pub target: GlobalMut<u8>,
    /// The number of columns.
    pub column_count: u64,
    /// The number of rows.
    pub row_count: u64,
    /// The distance in elements between adjacent rows of `source`.
    pub source_row_stride: u64,
    /// The distance in elements between adjacent columns of `target`.
    pub target_column_stride: u64,
    /// The distance in elements between adjacent rows of `target`.
    pub target_row_stride: u64,
    /// The base-2 logarithm of the number of columns in a tile.
    pub log_tile_width: u32,
    /// The number of tiles that cover a row.
    pub tiles_per_row: u32,
}

/// Kernel that copies a matrix of `T`.
pub struct Transpose<T>(PhantomData<T>);

impl<T: Pod> Kernel for Transpose<T> {
    type Args = TransposeArgs;
    const THREADS: u32 = (1 << LOG_TILE_LEN) / ITEMS_PER_THREAD as u32;
    const SHARED_BYTES: u32 =
        (1 << LOG_TILE_LEN) / WARP_SIZE * (WARP_SIZE + 1) * size_of::<T>() as u32;

    #[inline(always)]
    unsafe fn run(args: &TransposeArgs) {
        let (log_width, log_height) = (args.log_tile_width, LOG_TILE_LEN - args.log_tile_width);
        let (block, tiles_per_row) = (simt::block_index(), args.tiles_per_row.max(1));
        let origin = [
            u64::from(block % tiles_per_row) << log_width,
            u64::from(block / tiles_per_row) << log_height,
        ];
        // Returns the column and row of this thread's `item`, if in bounds, and its shared address.
        let locate_item = |item: usize, is_row_major: bool| {
            let index = item as u32 * Self::THREADS + simt::thread_index();
            let (x, y) = if is_row_major {
                (index % (1 << log_width), index >> log_width)
            } else {
                (index >> log_height, index % (1 << log_height))
            };
            let (column, row, tile_index) = (
                origin[0] + u64::from(x),
                origin[1] + u64::from(y),
                y << log_width | x,
            );
            let is_in_bounds = column < args.column_count && row < args.row_count;
            (
                is_in_bounds.then_some((column, row)),
                Shared::<T>::base().add(tile_index + tile_index / WARP_SIZE),
            )
        };
        // SAFETY: only in-bounds elements of the matrices are accessed. Each shared element is stored by
        // one thread before the barrier and loaded by one thread after it.
        unsafe {
            let mut values = [T::zeroed(); ITEMS_PER_THREAD];
            for item in 0..ITEMS_PER_THREAD {
                if let (Some((column, row)), _) = locate_item(item, true) {
                    values[item] = args
                        .source
                        .cast::<T>()
                        .add((row * args.source_row_stride + column) as usize)
                        .load();
                }
            }
            for item in 0..ITEMS_PER_THREAD {
                locate_item(item, true).1.store(values[item]);
            }
            simt::sync_block();
            for item in 0..ITEMS_PER_THREAD {
                if let (Some((column, row)), shared) =
                    locate_item(item, args.target_column_stride == 1)
                {
                    let index = column * args.target_column_stride + row * args.target_row_stride;
                    args.target
                        .cast::<T>()
                        .add(index as usize)
                        .store(shared.load());
                }
            }
        }
    }
}
