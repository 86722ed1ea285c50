//! Block-wide up-sweeps and down-sweeps over one binary tree per column (Blelloch, 1990).

use super::tiling::{THREADS, Tiling};
use bytemuck::Pod;
use cyclotome_simt::{self as simt, Shared};

/// One binary tree per column of a tile, with a leaf for each of the column's threads.
///
/// Nodes are indices into shared-memory arrays of length [`Self::NODES`]. The nodes of one level are
/// contiguous and belong to the block's first threads, so that the upper levels occupy few warps.
/// Thread `c` owns the root of column `c`.
#[derive(Clone, Copy)]
pub(super) struct ReductionTree(pub Tiling);

/// The indices of an inner node of a [`ReductionTree`] and of its children.
#[derive(Clone, Copy)]
pub(super) struct TreeNode {
    pub index: u32,
    /// The child that covers the lower ranks.
    pub left: u32,
    pub right: u32,
    /// The height of the children above the leaves.
    pub level: u32,
}

impl ReductionTree {
    /// The length of an array that has one element per node.
    pub const NODES: u32 = 2 * THREADS;

    /// Returns the index of the calling thread's leaf.
    #[inline(always)]
    pub fn leaf(self) -> u32 {
        THREADS + self.0.row_major_index()
    }

    /// Returns the index of the root of `column`, which is relative to the tile.
    #[inline(always)]
    pub fn root(self, column: u32) -> u32 {
        self.0.width() + column
    }

    /// Visits every inner node, children before parents, with a barrier before and after each level.
    ///
    /// # Safety
    /// Every thread of the block must make this call, with the same tiling.
    #[inline(always)]
    pub unsafe fn up_sweep(self, visit: impl FnMut(TreeNode)) {
        // SAFETY: the whole block makes this call, and the levels depend only on the tiling.
        unsafe { self.visit_levels(0..self.0.log_threads_per_column(), visit) }
    }

    /// Visits every inner node, parents before children, with a barrier before and after each level.
    ///
    /// # Safety
    /// Every thread of the block must make this call, with the same tiling.
    #[inline(always)]
    pub unsafe fn down_sweep(self, visit: impl FnMut(TreeNode)) {
        // SAFETY: the whole block makes this call, and the levels depend only on the tiling.
        unsafe { self.visit_levels((0..self.0.log_threads_per_column()).rev(), visit) }
    }

    /// # Safety
    /// Every thread of the block must make this call, with the same `levels`.
    #[inline(always)]
    unsafe fn visit_levels(
        self,
        levels: impl Iterator<Item = u32>,
        mut visit: impl FnMut(TreeNode),
    ) {
        let (thread, width) = (simt::thread_index(), self.0.width());
        for level in levels {
            // SAFETY: all threads iterate over the same levels, so all reach this barrier.
            unsafe { simt::sync_block() };
            let node_count = (THREADS / 2) >> level;
            if thread < node_count {
                let index = node_count + thread;
                let left = 2 * index - (thread & (width - 1));
                visit(TreeNode {
                    index,
                    left,
                    right: left + width,
                    level,
                });
            }
        }
        // SAFETY: all threads leave the loop after the same number of barriers.
        unsafe { simt::sync_block() };
    }

    /// Stores `value` at the calling thread's leaf of `nodes`, and sets every inner node to
    /// `combine(left, right, level)`.
    ///
    /// # Safety
    /// Every thread of the block must make this call, with the same tiling. `nodes` must have
    /// [`Self::NODES`] elements, and no thread may still be accessing the leaves.
    #[inline(always)]
    pub unsafe fn build<T: Pod>(
        self,
        nodes: Shared<T>,
        value: T,
        mut combine: impl FnMut(T, T, u32) -> T,
    ) {
        // SAFETY: each node has one writer, and a barrier separates its write from its parent's read.
        unsafe {
            nodes.add(self.leaf()).store(value);
            self.up_sweep(
                #[inline(always)]
                |node| {
                    nodes.add(node.index).store(combine(
                        nodes.add(node.left).load(),
                        nodes.add(node.right).load(),
                        node.level,
                    ));
                },
            );
        }
    }
}
