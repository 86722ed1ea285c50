//! The steps in which a block scans its tile.

use super::args::{ScanArgs, max_items_per_thread};
use crate::zk::vector::tile_status::{AGGREGATE, INCLUSIVE_PREFIX, TileStatus};
use crate::zk::vector::tiling::{Strided, THREADS, ThreadCoordinates, copy_element_async};
use crate::zk::vector::tree::ReductionTree;
use cyclotome_math::field::Field;
use cyclotome_math::vector::{Recurrence, ScanStep};
use cyclotome_simt::{self as simt, GlobalMut, Shared};

/// The arrays in a block's shared memory.
#[derive(Clone, Copy)]
pub(super) struct SharedMemoryLayout<F> {
    /// The elements of the tile, swizzled by [`Tile::swizzled_index`].
    items: Shared<F>,
    /// The tree over the threads' aggregates.
    nodes: Shared<F>,
    /// The Horner weight of each level of that tree.
    level_weights: Shared<F>,
    /// The tree over the statuses of preceding tiles.
    look_back_nodes: Shared<F>,
    /// For each look-back node, whether its value is an inclusive prefix.
    is_prefix: Shared<u32>,
    /// The tile index that thread 0 drew from the counter.
    tile_index: Shared<u32>,
}

impl<F> SharedMemoryLayout<F> {
    /// The total size of the arrays.
    pub const BYTES: u32 = Self::at(Shared::at(0)).tile_index.add(1).address();
    const MAX_ITEMS: u32 = max_items_per_thread::<F>();

    /// Lays out the arrays consecutively, starting at `items`.
    #[inline(always)]
    const fn at(items: Shared<F>) -> Self {
        let nodes = items.add(THREADS * Self::MAX_ITEMS);
        let level_weights = nodes.add(ReductionTree::NODES);
        let look_back_nodes = level_weights.add(THREADS.ilog2());
        let is_prefix = look_back_nodes.add(ReductionTree::NODES).cast::<u32>();
        Self {
            items,
            nodes,
            level_weights,
            look_back_nodes,
            is_prefix,
            tile_index: is_prefix.add(ReductionTree::NODES),
        }
    }
}

/// One thread's view of its block's tile.
///
/// The unsafe methods contain barriers, so every thread of the block must call them, in the order
/// `acquire`, `load`, `scan`, `store`. The arguments must meet the requirements of [`ScanArgs`].
#[derive(Clone, Copy)]
pub(super) struct Tile<'a, F> {
    args: &'a ScanArgs<F>,
    shared: SharedMemoryLayout<F>,
    coordinates: ThreadCoordinates,
    column_tile: u32,
    row_tile: u32,
    /// The matrix row of the tile's row 0.
    first_row: usize,
    /// The thread's matrix column.
    column: usize,
    /// The number of the tile's rows that are in bounds, or zero if `column` is out of bounds.
    valid_rows: u32,
}

impl<'a, F: Field> Tile<'a, F> {
    /// Assigns a tile to the block: by the counter if tiles depend on each other, or else by block index.
    #[inline(always)]
    pub unsafe fn acquire(args: &'a ScanArgs<F>) -> Self {
        let (tiling, shared) = (args.tiling, SharedMemoryLayout::at(Shared::base()));
        let mut tile_index = simt::block_index();
        if args.tile_state.address() != 0 {
            // SAFETY: `tile_state` starts with the counter. The condition is uniform over the block, and
            // the barrier orders the write of `tile_index` before its reads.
            unsafe {
                if simt::thread_index() == 0 {
                    let counter = args.tile_state.cast::<u32>();
                    shared.tile_index.store(counter.atomic_add(1));
                }
                simt::sync_block();
                tile_index = shared.tile_index.load();
            }
        }
        let (column_tile, row_tile) = tiling.tile_coordinates(tile_index);
        let coordinates = tiling.thread_coordinates();
        let tile_rows = (tiling.threads_per_column() << args.log_items_per_thread) as usize;
        let first_row = row_tile as usize * tile_rows;
        let column = tiling.matrix_column(column_tile, coordinates.column);
        let valid_rows = if column < args.columns {
            tile_rows.min(args.rows - first_row) as u32
        } else {
            0
        };
        Self {
            args,
            shared,
            coordinates,
            column_tile,
            row_tile,
            first_row,
            column,
            valid_rows,
        }
    }

    /// Returns the index in `items` of `row` of the thread's column, and the unswizzled row stride.
    ///
    /// The tile keeps the matrix's layout, except for an XOR swizzle that spreads the items of adjacent
    /// threads over the banks. The index of a thread's item `i` is that of its item 0 XOR `i * row_stride`.
    #[inline(always)]
    fn swizzled_index(self, row: u32) -> (u32, u32) {
        let ScanArgs {
            tiling,
            log_items_per_thread,
            ..
        } = *self.args;
        let (row_stride, column_offset) = if tiling.row_major {
            (tiling.width(), self.coordinates.column)
        } else {
            let log_tile_rows = tiling.log_threads_per_column() + log_items_per_thread;
            (1, self.coordinates.column << log_tile_rows)
        };
        let index = column_offset + row * row_stride;
        let max_items = SharedMemoryLayout::<F>::MAX_ITEMS;
        (
            index ^ (index / max_items) & ((max_items - 1) & !(row_stride - 1)),
            row_stride,
        )
    }

    /// Calls `visit` with the shared address and the address in `matrix` of each of the thread's rows in
    /// a striped arrangement, which coalesces global accesses.
    #[inline(always)]
    fn for_each_striped_row(self, matrix: Strided<F>, visit: impl Fn(Shared<F>, GlobalMut<F>)) {
        let stripe_rows = self.args.tiling.threads_per_column();
        let mut global = matrix.at(self.first_row + self.coordinates.rank as usize, self.column);
        // Without `opaque`, the shared addresses of one call would occupy registers until the next call.
        let mut row = simt::opaque(self.coordinates.rank);
        let mut visit_and_advance = |row: &mut u32| {
            visit(self.shared.items.add(self.swizzled_index(*row).0), global);
            *row += stripe_rows;
            global = global.advance(matrix.row_step.wrapping_mul(stripe_rows as usize));
        };
        // A full tile has a constant trip count, which unrolls.
        if self.valid_rows == stripe_rows * SharedMemoryLayout::<F>::MAX_ITEMS {
            (0..SharedMemoryLayout::<F>::MAX_ITEMS).for_each(|_| visit_and_advance(&mut row));
        }
        while row < self.valid_rows {
            visit_and_advance(&mut row);
        }
    }

    /// Copies the tile from the input to shared memory, and prefetches a later tile.
    #[inline(always)]
    pub unsafe fn load(self) {
        let ScanArgs {
            input,
            rows,
            prefetch_distance,
            ..
        } = *self.args;
        self.for_each_striped_row(
            input,
            #[inline(always)]
            // SAFETY: the rows are in bounds. Only this block writes them, after the copies complete.
            |shared, global| unsafe { copy_element_async(shared, global) },
        );
        // Prefetching keeps the memory system busy while blocks wait in the look-back.
        if prefetch_distance > 0
            && self.first_row + prefetch_distance + self.valid_rows as usize <= rows
        {
            let shifted_input = Strided {
                origin: input.at(prefetch_distance, 0),
                ..input
            };
            self.for_each_striped_row(
                shifted_input,
                #[inline(always)]
                // SAFETY: the enclosing condition keeps the shifted rows in bounds.
                |_, global| unsafe { simt::prefetch_l2(global.address()) },
            );
        }
        simt::commit_copies();
        simt::wait_copies::<0>();
        // SAFETY: every thread of the block calls `load`, and this barrier is unconditional.
        unsafe { simt::sync_block() };
    }

    /// Copies the tile from shared memory to the output.
    #[inline(always)]
    pub unsafe fn store(self) {
        // SAFETY: the rows are in bounds and belong to this block only. The barrier orders the scan's
        // writes to shared memory before these reads.
        unsafe {
            simt::sync_block();
            self.for_each_striped_row(
                self.args.output,
                #[inline(always)]
                |shared, global| global.store(shared.load()),
            );
        }
    }

    /// Scans the tile in shared memory, continuing from the preceding tiles.
    #[inline(always)]
    pub unsafe fn scan(self, recurrence: Recurrence) {
        let args = self.args;
        let SharedMemoryLayout {
            nodes,
            level_weights,
            ..
        } = self.shared;
        let (thread, tree) = (simt::thread_index(), ReductionTree(args.tiling));
        let is_horner = recurrence == Recurrence::Horner;
        let item_step = ScanStep {
            recurrence,
            weight: args.point,
        };
        let thread_row = self.coordinates.rank << args.log_items_per_thread;
        let item_count = self
            .valid_rows
            .saturating_sub(thread_row)
            .min(1 << args.log_items_per_thread);
        let (first_index, row_stride) = self.swizzled_index(thread_row);
        let item = |index: u32| self.shared.items.add(first_index ^ (index * row_stride));

        // SAFETY: each item belongs to one thread, and the barriers of the sweeps order the accesses to
        // `nodes` and `level_weights`. One thread per column holds the last row and writes `totals`.
        unsafe {
            let mut aggregate = item_step.identity();
            for index in 0..item_count {
                aggregate = item_step.apply(aggregate, item(index).load());
            }
            // A thread that is active at one level was active at all lower levels, so it has doubled
            // `level_step` once per level.
            let mut level_step = ScanStep {
                recurrence,
                weight: args.thread_weight,
            };
            tree.build(
                nodes,
                aggregate,
                #[inline(always)]
                |left, right, level| {
                    if is_horner && thread == 0 {
                        level_weights.add(level).store(level_step.weight);
                    }
                    let parent = level_step.apply(left, right);
                    level_step = level_step.compose(level_step);
                    parent
                },
            );

            // The down-sweep replaces each node's aggregate by its exclusive prefix.
            let tile_prefix = self.look_back(ScanStep {
                recurrence,
                weight: args.tile_weight,
            });
            if thread < args.tiling.width() {
                nodes.add(tree.root(thread)).store(tile_prefix);
            }
            tree.down_sweep(
                #[inline(always)]
                |node| {
                    let weight = if is_horner {
                        level_weights.add(node.level).load()
                    } else {
                        F::ONE
                    };
                    let prefix = nodes.add(node.index).load();
                    nodes.add(node.right).store(
                        ScanStep { recurrence, weight }.apply(prefix, nodes.add(node.left).load()),
                    );
                    nodes.add(node.left).store(prefix);
                },
            );

            let mut prefix = nodes.add(tree.leaf()).load();
            for index in 0..item_count {
                let inclusive = item_step.apply(prefix, item(index).load());
                item(index).store(if args.exclusive { prefix } else { inclusive });
                prefix = inclusive;
            }
            if is_horner
                && item_count > 0
                && self.first_row + (thread_row + item_count) as usize == args.rows
            {
                args.totals.add(self.column).store(prefix);
            }
        }
    }

    /// Returns the status of `column` of `row_tile`, in this block's column tile.
    #[inline(always)]
    fn status_at(self, row_tile: u32, column: u32) -> TileStatus<F> {
        let tile_index =
            row_tile as usize * self.args.tiling.column_tiles as usize + self.column_tile as usize;
        let index = tile_index * self.args.tiling.width() as usize + column as usize;
        TileStatus::at(self.args.tile_state.add(1), index)
    }

    /// Publishes the tile's aggregates and then its inclusive prefixes, and returns the exclusive prefix
    /// of column `c` to thread `c`. `tile_step` advances a prefix over one tile.
    ///
    /// Each iteration reduces a window of `threads_per_column` preceding tiles.
    #[inline(always)]
    unsafe fn look_back(self, tile_step: ScanStep<F>) -> F {
        if self.args.tile_state.address() == 0 {
            return tile_step.identity();
        }
        let SharedMemoryLayout {
            nodes,
            look_back_nodes,
            is_prefix,
            ..
        } = self.shared;
        let (thread, tiling) = (simt::thread_index(), self.args.tiling);
        let (tree, owns_root) = (ReductionTree(tiling), thread < tiling.width());
        let root = tree.root(thread);

        // SAFETY: the statuses belong to this tile or to preceding ones, whose blocks are running. The
        // loop exits uniformly over the block, and barriers order the accesses to shared memory.
        unsafe {
            let aggregate = if owns_root {
                nodes.add(root).load()
            } else {
                tile_step.identity()
            };
            if owns_root {
                self.status_at(self.row_tile, thread)
                    .publish(aggregate, AGGREGATE);
            }
            // `prefix` reduces the tiles `window_end..row_tile`, and `visited_step` spans them.
            let mut prefix = tile_step.identity();
            let mut visited_step = ScanStep {
                weight: F::ONE,
                ..tile_step
            };
            let (mut window_end, mut is_done) = (self.row_tile, false);
            loop {
                let predecessor =
                    (window_end + self.coordinates.rank).checked_sub(tiling.threads_per_column());
                let (value, flag) = match predecessor {
                    Some(row_tile) => self
                        .status_at(row_tile, self.coordinates.column)
                        .wait_until_valid(),
                    None => (tile_step.identity(), INCLUSIVE_PREFIX),
                };
                look_back_nodes.add(tree.leaf()).store(value);
                is_prefix
                    .add(tree.leaf())
                    .store(u32::from(flag == INCLUSIVE_PREFIX));
                let mut level_step = tile_step;
                tree.up_sweep(
                    #[inline(always)]
                    |node| {
                        // An inclusive prefix on the right already covers the left child.
                        let right = look_back_nodes.add(node.right).load();
                        let right_is_prefix = is_prefix.add(node.right).load();
                        let combined =
                            level_step.apply(look_back_nodes.add(node.left).load(), right);
                        look_back_nodes
                            .add(node.index)
                            .store(if right_is_prefix != 0 {
                                right
                            } else {
                                combined
                            });
                        is_prefix
                            .add(node.index)
                            .store(right_is_prefix | is_prefix.add(node.left).load());
                        level_step = level_step.compose(level_step);
                    },
                );
                if owns_root && !is_done {
                    prefix = visited_step.apply(look_back_nodes.add(root).load(), prefix);
                    visited_step = visited_step.compose(level_step);
                    is_done = is_prefix.add(root).load() != 0;
                    if is_done {
                        self.status_at(self.row_tile, thread)
                            .publish(tile_step.apply(prefix, aggregate), INCLUSIVE_PREFIX);
                    }
                }
                if simt::sync_block_and(is_done || !owns_root) {
                    return prefix;
                }
                window_end -= tiling.threads_per_column();
            }
        }
    }
}
