//! The kernels that run NTT passes.
//!
//! A block owns one [`Tile`] of one pass. A thread owns N rows of that tile in one column, and runs
//! radix-N steps on them in registers. Between steps the block exchanges the tile through shared
//! memory, which holds the whole padded tile, so that the registers cover other bits of the position.
//! A warp exchanges on its own where no element crosses warps.
//!
//! The host precomputes the steps and every register's offsets. One short loop therefore serves all
//! sizes, orders, layouts, roots and directions, and it fits in the instruction cache.
//!
//! Up to three passes share a launch, each trailing the previous one by a few tiles. A pass then finds
//! its input in the L2 cache, and memory-bound passes share the multiprocessors with compute-bound ones.

use super::args::{PassesArgs, RegisterExchange, SMALL_PASS_PAIRS, SmallPassArgs};
use super::step::NttField;
use super::tile::Tile;
use core::marker::PhantomData;
use cyclotome_simt::{self as simt, Kernel, Shared};

/// Multi-pass NTT kernel with `N` values per thread and up to `THREADS` threads per block.
///
/// With `OVERLAPS` it uses programmatic dependent launch on sm_90.
pub struct NttPasses<F, const N: usize, const THREADS: u32, const OVERLAPS: bool>(PhantomData<F>);

/// Single-pass NTT kernel for inputs too small to hide memory latency.
///
/// It has smaller arguments than [`NttPasses`], and uses programmatic dependent launch on sm_90.
pub struct SmallNttPass<F, const N: usize, const THREADS: u32>(PhantomData<F>);

impl<F: NttField, const N: usize, const THREADS: u32, const OVERLAPS: bool> Kernel
    for NttPasses<F, N, THREADS, OVERLAPS>
{
    type Args = PassesArgs<F>;
    const THREADS: u32 = THREADS;
    const CAPABILITY: u32 = if OVERLAPS { 90 } else { 80 };
    const WAITS_FOR_EARLIER_BLOCKS: bool = true;

    #[inline(always)]
    unsafe fn run(args: &PassesArgs<F>) {
        // SAFETY: the launch guarantees that `args` describes valid memory for radix `N`.
        unsafe { args.run_tile::<N, false, OVERLAPS>() }
    }
}

impl<F: NttField, const N: usize, const THREADS: u32> Kernel for SmallNttPass<F, N, THREADS> {
    type Args = SmallPassArgs<F>;
    const THREADS: u32 = THREADS;
    const CAPABILITY: u32 = 90;

    #[inline(always)]
    unsafe fn run(args: &SmallPassArgs<F>) {
        const { assert!(6 * N <= SMALL_PASS_PAIRS) };
        // SAFETY: the launch guarantees that `args` describes valid memory for radix `N`.
        unsafe { args.run_tile::<N, true, true>() }
    }
}

impl<F: NttField, const PASSES: usize, const STEPS: usize, const PAIRS: usize>
    PassesArgs<F, PASSES, STEPS, PAIRS>
{
    /// Loads this block's tile, runs the steps of its pass, and stores the tile.
    ///
    /// # Safety
    /// `self` must be the kernel's arguments. For radix `N`, its pass, step and list indices must be in
    /// bounds, and its tiles must be within the matrices, the twiddle tables and shared memory.
    #[inline(always)]
    unsafe fn run_tile<const N: usize, const SINGLE_PASS: bool, const OVERLAPS: bool>(&self) {
        // SAFETY: every index and address derives from `self`, which is in bounds by the precondition.
        // The branches around barriers depend only on the block index, so the whole block reaches each.
        unsafe {
            let block = simt::block_index();
            let (pass, block_ordinal) = if SINGLE_PASS {
                (0, block)
            } else {
                self.block_mapping.pass_and_ordinal(block)
            };
            let pass = simt::read_argument(self, self.passes.get_unchecked(pass as usize));
            let (tile, tile_ordinal) = (&pass.tile, block_ordinal.wrapping_sub(pass.idle_blocks));
            if tile_ordinal >= self.block_mapping.tile_count {
                return;
            }
            let (row_tile, column_tile) = self.block_mapping.tile_coordinates(tile_ordinal);
            let (origin, thread) = (tile.first_position(row_tile), simt::thread_index());
            let mut index = pass.load_window.insert_zeros(thread);
            // A thread beyond the last column loads that column and stores nothing.
            let column = tile.column(thread, column_tile).min(self.last_column);
            let source = pass.source.element(origin + tile.position(index), column);

            if OVERLAPS {
                simt::sync_grid_dependency();
            }
            if !SINGLE_PASS {
                pass.source_ready.acquire(tile_ordinal);
            }
            let mut values = [F::ZERO; N];
            for register in 0..N {
                values[register] = pass
                    .source
                    .add_rows(source, self.read_offset(pass.source.offset_list, register))
                    .load();
            }

            let mut step_index = pass.first_step;
            loop {
                let step = simt::read_argument(self, self.steps.get_unchecked(step_index as usize));
                step.computation
                    .run(&mut values, origin + tile.position(index), &self.roots);
                if step_index == pass.last_step {
                    break;
                }
                if step.exchange.offset_lists != 0 {
                    index = self.exchange_registers(&step.exchange, tile, &mut values, index);
                }
                step_index += 1;
            }

            let column = tile.column(simt::reload_thread_index(), column_tile);
            if column <= self.last_column {
                if pass.is_last {
                    F::canonicalize_outputs(&mut values);
                }
                let target = pass.target.element(origin + tile.position(index), column);
                let element = |register| {
                    pass.target
                        .add_rows(target, self.read_offset(pass.target.offset_list, register))
                };
                if pass.uses_streaming_stores {
                    for register in 0..N {
                        element(register).store_streaming(values[register]);
                    }
                } else {
                    for register in 0..N {
                        element(register).store(values[register]);
                    }
                }
            }
            if !SINGLE_PASS {
                pass.target_ready.release(tile_ordinal);
            }
        }
    }

    /// Returns the offset of `register` in the offset list that starts at pair `list`.
    ///
    /// # Safety
    /// `self` must be the kernel's arguments, and `list + register / 2` must be below `PAIRS`.
    #[inline(always)]
    unsafe fn read_offset(&self, list: u32, register: usize) -> u32 {
        // SAFETY: the pair is in bounds, and is therefore a part of the kernel's arguments.
        unsafe {
            simt::read_argument(
                self,
                self.offsets.get_unchecked(list as usize + register / 2),
            )
            .0[register % 2]
        }
    }

    /// Exchanges `values` through shared memory. `index` is the tile index of the thread's first
    /// register; the result is that index in the new window.
    ///
    /// # Safety
    /// All threads of the block must call this, with an `exchange` whose offsets are within `tile`.
    #[inline(always)]
    unsafe fn exchange_registers<const N: usize>(
        &self,
        exchange: &RegisterExchange,
        tile: &Tile,
        values: &mut [F; N],
        index: u32,
    ) -> u32 {
        let shared_address = |index| {
            Shared::<F>::base()
                .add(tile.shared_index(index, N.ilog2()))
                .cast::<u8>()
        };
        // SAFETY: shared memory holds the tile. A thread stores to the addresses that it loaded in the
        // previous exchange, so no barrier is needed before the stores, only between them and the loads.
        unsafe {
            let store_base = shared_address(index);
            for register in 0..N {
                store_base
                    .add(self.read_offset(exchange.offset_lists, register))
                    .cast()
                    .store(values[register]);
            }
            let index = tile.first_index(simt::reload_thread_index(), exchange.window);
            let load_base = shared_address(index);
            if exchange.is_warp_local {
                simt::sync_warp()
            } else {
                simt::sync_block()
            }
            for register in 0..N {
                values[register] = load_base
                    .add(self.read_offset(exchange.offset_lists, N + register))
                    .cast()
                    .load();
            }
            index
        }
    }
}
