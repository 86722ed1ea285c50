//! The single-launch kernel for sums, products and dot products of columns.
//!
//! A block owns one tile. A thread owns rows of one column, striped over the column's threads, and loads
//! them in batches. Shared memory holds one partial result per thread and an is-last-block flag. The first
//! warps combine the partial results, finishing with shuffles.
//!
//! With several row tiles, each block publishes its aggregates in global memory. The blocks of a column
//! tile take a *ticket* from an atomic counter as they start. When the last is taken, all other blocks are
//! running, so its block can wait for their aggregates without deadlock and combine them.

use super::tile_status::{AGGREGATE, INVALID, TileStatus};
use super::tiling::{Strided, THREADS, Tiling};
use super::with_item_count;
use core::marker::PhantomData;
use cyclotome_math::field::Field;
use cyclotome_math::vector::{Fold, fold_pairwise, weighted_sum};
use cyclotome_simt::Kernel;
use cyclotome_simt::{self as simt, Global, GlobalMut, Shared, WARP_SIZE};

/// The number of bytes that a thread loads before it uses any of them.
pub const BATCH_BYTES: usize = 64;

/// The reduction kernel. The grid has `tiling.column_tiles * row_tiles` blocks.
pub struct Reduce<F>(PhantomData<F>);

/// The terms that [`Reduce`] combines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Terms {
    /// The input elements.
    Elements,
    /// Each input element times the weight of its row. The operator must be [`Fold::Sum`].
    Weighted,
    /// As `Weighted`, for an input over the base field.
    WeightedBase,
}

/// The arguments of [`Reduce`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ReduceArgs<F> {
    /// The aggregate of row tile `i` is multiplied by `tile_ratio^i`.
    pub tile_ratio: F,
    /// The matrix to reduce, which is only read.
    pub input: Strided<F>,
    /// The number of rows of `input`.
    pub rows: usize,
    /// The number of columns of `input`.
    pub columns: usize,
    /// Null, or `columns + 1` non-decreasing row indices for a segmented reduction. Column `c` then
    /// consists of the rows `segment_offsets[c]..segment_offsets[c + 1]`, and `row_tiles` must be 1.
    pub segment_offsets: Global<usize>,
    /// The weights of the rows of row tile 0, if the terms are weighted.
    pub weights: Global<F>,
    /// The offset from the weights of one row tile to those of the next.
    pub weights_step: usize,
    /// The results, one per column.
    pub output: GlobalMut<F>,
    /// Required if `row_tiles > 1`: one ticket counter per column tile, followed by
    /// [`status_words`](super::status_words) words for each column of each tile. All words must be zero,
    /// and the kernel resets them to zero.
    pub tile_state: GlobalMut<u64>,
    /// The number of rows in a row tile.
    pub tile_rows: usize,
    /// The number of row tiles. They must cover `rows`.
    pub row_tiles: u32,
    /// The tiling of `input`. Its column tiles must cover `columns`.
    pub tiling: Tiling,
    /// The reduction operator.
    pub fold: Fold,
    /// The terms to combine.
    pub terms: Terms,
}

impl<F: Field> Kernel for Reduce<F> {
    type Args = ReduceArgs<F>;
    const THREADS: u32 = THREADS;
    const MIN_BLOCKS: u32 = if size_of::<F>() > 16 { 3 } else { 4 };
    const SHARED_BYTES: u32 = THREADS * size_of::<F>() as u32 + 4;

    #[inline(always)]
    unsafe fn run(args: &ReduceArgs<F>) {
        // SAFETY: the whole block runs this, and the launch guarantees the requirements of `ReduceArgs`.
        unsafe { with_item_count!(N = BATCH_BYTES, F, reduce_tile::<F, N, { 2 * N }>(args)) }
    }
}

/// A cursor over the evenly spaced elements that one thread reads.
///
/// The unsafe methods require all `remaining` elements to be in bounds.
#[derive(Clone, Copy)]
struct StridedReader<T> {
    next: GlobalMut<T>,
    step: usize,
    remaining: usize,
}

impl<T: Field> StridedReader<T> {
    /// Loads the next `N` elements, with `padding` in place of those past the end.
    #[inline(always)]
    unsafe fn load_batch<const N: usize>(&mut self, padding: T) -> [T; N] {
        let count = self.remaining.min(N);
        self.remaining -= count;
        let mut batch = [padding; N];
        for i in 0..N {
            if (i as u32) < count as u32 {
                // SAFETY: `next` is one of the remaining elements, which no thread writes.
                batch[i] = unsafe { Global::at(self.next.address()).load() };
            }
            self.next = self.next.advance(self.step);
        }
        batch
    }

    /// Reduces the remaining elements in batches of `N`.
    #[inline(always)]
    unsafe fn fold<const N: usize>(mut self, fold: Fold) -> T {
        let mut total = fold.identity();
        while self.remaining > 0 {
            // SAFETY: the caller guarantees that the remaining elements are in bounds.
            let batch: [T; N] = unsafe { self.load_batch(fold.identity()) };
            total = fold.apply(total, fold_pairwise(fold, batch));
        }
        total
    }

    /// Returns the dot product of the remaining elements and `weights`, in batches of `N`.
    #[inline(always)]
    unsafe fn dot<F: Field<Base = T::Base>, const N: usize>(
        mut self,
        mut weights: StridedReader<F>,
    ) -> F {
        let mut total = F::ZERO;
        while self.remaining > 0 {
            // SAFETY: the caller guarantees that the remaining elements of both readers are in bounds.
            total +=
                unsafe { weighted_sum(self.load_batch::<N>(T::ZERO), weights.load_batch(F::ZERO)) };
        }
        total
    }
}

/// Reduces the block's tile. A batch has `N` elements, or `BASE_N` if the input is over the base field.
///
/// # Safety
/// Every thread of the block must make this call, and `args` must meet the requirements of [`ReduceArgs`].
#[inline(always)]
unsafe fn reduce_tile<F: Field, const N: usize, const BASE_N: usize>(args: &ReduceArgs<F>) {
    let ReduceArgs {
        tiling, row_tiles, ..
    } = *args;
    let (thread, width) = (simt::thread_index(), tiling.width());
    let (column_tile, row_tile) = tiling.tile_coordinates(simt::block_index());
    let counter = args.tile_state.add(column_tile as usize).cast::<u32>();
    let is_last_block = Shared::<F>::base().add(THREADS).cast::<u32>();

    // SAFETY: the early returns are uniform over the block, so all threads reach the same barriers. The
    // barrier in the first `block_reduce` orders the write of `is_last_block` before its reads.
    // `tile_state` is accessed only if `row_tiles > 1`, and then holds the counter and the statuses.
    unsafe {
        let draws_ticket = row_tiles > 1 && thread == 0;
        let ticket = if draws_ticket {
            counter.atomic_inc(row_tiles - 1)
        } else {
            0
        };
        let input_column = tiling.matrix_column(column_tile, tiling.thread_coordinates().column);
        let partial = thread_reduce::<F, N, BASE_N>(args, input_column, row_tile);
        if width == THREADS && row_tiles == 1 {
            // Each thread has reduced a whole column.
            let column = tiling.matrix_column(column_tile, thread);
            if column < args.columns {
                args.output.add(column).store(partial);
            }
            return;
        }
        // Without `opaque`, the compiler merges this test with `draws_ticket` and duplicates the loops
        // between them for thread 0.
        if simt::opaque(thread) == 0 {
            is_last_block.store(u32::from(ticket == row_tiles - 1));
        }
        let mut total = block_reduce(args, partial, THREADS);

        if row_tiles > 1 {
            let statuses = args.tile_state.add(tiling.column_tiles as usize);
            let first_status = column_tile * row_tiles * width;
            let status_at = |index: u32| TileStatus::at(statuses, (first_status + index) as usize);
            if thread < width {
                if args.tile_ratio != F::ONE {
                    total *= args.tile_ratio.pow(row_tile.into());
                }
                status_at(row_tile * width + thread).publish(total, AGGREGATE);
            }
            if is_last_block.load() == 0 {
                return;
            }
            simt::sync_block();
            let partial = reduce_aggregates(args, status_at);
            total = block_reduce(args, partial, THREADS.min(row_tiles * width));
        }

        let column = tiling.matrix_column(column_tile, thread);
        if thread < width && column < args.columns {
            args.output.add(column).store(total);
        }
    }
}

/// Waits for the calling thread's share of the column tile's aggregates, reduces them and resets them.
///
/// # Safety
/// `status_at` must map `0..row_tiles * width` to the statuses of this column tile. Only the block with
/// the last ticket may make this call.
#[inline(always)]
unsafe fn reduce_aggregates<F: Field>(
    args: &ReduceArgs<F>,
    status_at: impl Fn(u32) -> TileStatus<F>,
) -> F {
    const BATCH_LEN: usize = 3;
    let mut next = args.tiling.row_major_index();
    let end = args.row_tiles * args.tiling.width();
    let mut total = args.fold.identity();
    while next < end {
        let index = |i: usize| next + i as u32 * THREADS;
        let mut batch = [(F::ZERO, AGGREGATE); BATCH_LEN];
        for i in 0..BATCH_LEN {
            if index(i) < end {
                // SAFETY: the index is below `end`, so the status is within `tile_state`.
                batch[i] = unsafe { status_at(index(i)).poll() };
            }
        }
        if batch.iter().all(|&(_, flag)| flag != INVALID) {
            for (aggregate, _) in &batch {
                if next < end {
                    total = args.fold.apply(total, *aggregate);
                    // SAFETY: the status is within `tile_state`, and no other thread reads it.
                    unsafe { status_at(next).publish(F::ZERO, INVALID) };
                }
                next += THREADS;
            }
        }
    }
    total
}

/// Reduces `value` over the threads of each column, and returns the result of column `c` to thread `c`.
///
/// `value` must be the identity in threads whose row-major index is `valid_count` or more. This step
/// dominates the latency of a small reduction, so it uses one barrier and few warps.
///
/// # Safety
/// Every thread of the block must make this call, and none may still be reading the partial results in
/// shared memory.
#[inline(always)]
unsafe fn block_reduce<F: Field>(args: &ReduceArgs<F>, value: F, valid_count: u32) -> F {
    let (thread, width) = (simt::thread_index(), args.tiling.width());
    let (partials, raking_threads) = (Shared::<F>::base(), width.max(WARP_SIZE));
    // SAFETY: each thread writes its own element, and the barrier orders the writes before the reads.
    // `raking_threads` is a multiple of the warp size, so whole warps shuffle.
    unsafe {
        partials.add(args.tiling.row_major_index()).store(value);
        simt::sync_block();
        let mut total = partials.add(thread).load();
        if thread < raking_threads {
            if size_of::<F>() <= 16 && raking_threads == WARP_SIZE && valid_count == THREADS {
                let mut batch = [total; (THREADS / WARP_SIZE) as usize];
                for i in 1..batch.len() {
                    batch[i] = partials.add(thread + i as u32 * WARP_SIZE).load();
                }
                total = match args.fold {
                    Fold::Sum => fold_pairwise(Fold::Sum, batch),
                    Fold::Product => fold_pairwise(Fold::Product, batch),
                };
            } else {
                let mut index = thread + raking_threads;
                while index < valid_count {
                    total = args.fold.apply(total, partials.add(index).load());
                    index += raking_threads;
                }
            }
            let mut lane_mask = width;
            while lane_mask < WARP_SIZE {
                total = args.fold.apply(total, simt::shuffle_xor(total, lane_mask));
                lane_mask *= 2;
            }
        }
        total
    }
}

/// Reduces the calling thread's rows of `row_tile` in `column`.
///
/// # Safety
/// `args` must meet the requirements of [`ReduceArgs`], and `row_tile` must be below `args.row_tiles`.
#[inline(always)]
unsafe fn thread_reduce<F: Field, const N: usize, const BASE_N: usize>(
    args: &ReduceArgs<F>,
    column: usize,
    row_tile: u32,
) -> F {
    let rank = args.tiling.thread_coordinates().rank as usize;
    let (start, end) = if column >= args.columns {
        (0, 0)
    } else if args.segment_offsets.address() != 0 {
        // SAFETY: `column < columns`, and there are `columns + 1` offsets.
        unsafe {
            (
                args.segment_offsets.add(column).load(),
                args.segment_offsets.add(column + 1).load(),
            )
        }
    } else {
        let start = row_tile as usize * args.tile_rows;
        (start, args.rows.min(start + args.tile_rows))
    };
    let threads_per_column = args.tiling.threads_per_column() as usize;
    let remaining =
        (end - start + threads_per_column - 1 - rank) >> args.tiling.log_threads_per_column();
    let Strided {
        origin,
        row_step,
        column_step,
    } = args.input;
    // These products wrap only for a thread that reads nothing.
    let offset = (start + rank)
        .wrapping_mul(row_step)
        .wrapping_add(column.wrapping_mul(column_step));
    let step = threads_per_column.wrapping_mul(row_step);
    let rows = StridedReader::<F> {
        next: origin.add(offset),
        step,
        remaining,
    };
    let base_rows = StridedReader::<F::Base> {
        next: origin.cast().add(offset),
        step,
        remaining,
    };
    let first_weight = args
        .weights
        .add(row_tile as usize * args.weights_step + rank);
    let weights = StridedReader {
        next: GlobalMut::at(first_weight.address()),
        step: threads_per_column,
        remaining,
    };

    // SAFETY: the readers stay within rows `start..end` of the input, and with weighted terms each of
    // those rows has a weight. `terms` selects the reader with the input's element type.
    unsafe {
        // A constant operator in each arm keeps branches out of the loops.
        match (args.terms, args.fold) {
            (Terms::Elements, Fold::Sum) => rows.fold::<N>(Fold::Sum),
            (Terms::Elements, Fold::Product) => rows.fold::<N>(Fold::Product),
            (Terms::WeightedBase, _) if F::DEGREE > 1 => base_rows.dot::<F, BASE_N>(weights),
            _ => rows.dot::<F, N>(weights),
        }
    }
}
