//! The position of a thread in the grid.

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator;
use crate::hardware::WARP_SIZE;
#[cfg(target_arch = "nvptx64")]
use core::arch::{asm, nvptx};

/// Returns this thread's index in its block (`threadIdx.x`).
#[inline(always)]
pub fn thread_index() -> u32 {
    cfg_select! {
        // SAFETY: reading a special register has no side effects.
        target_arch = "nvptx64" => unsafe { nvptx::_thread_idx_x() as u32 },
        _ => emulator::with_block(|block| block.running_thread as u32),
    }
}

/// Returns this thread's index in its warp.
#[inline(always)]
pub fn lane_index() -> u32 {
    thread_index() % WARP_SIZE
}

/// Returns this block's index in the grid (`blockIdx.x`).
#[inline(always)]
pub fn block_index() -> u32 {
    cfg_select! {
        // SAFETY: reading a special register has no side effects.
        target_arch = "nvptx64" => unsafe { nvptx::_block_idx_x() as u32 },
        _ => emulator::with_block(|block| block.index),
    }
}

/// Returns the number of blocks in the grid (`gridDim.x`).
#[inline(always)]
pub fn block_count() -> u32 {
    cfg_select! {
        // SAFETY: reading a special register has no side effects.
        target_arch = "nvptx64" => unsafe { nvptx::_grid_dim_x() as u32 },
        _ => emulator::with_block(|block| block.block_count),
    }
}

/// Reads [`thread_index`] again, so that values derived from an earlier read need not stay in registers.
#[inline(always)]
pub fn reload_thread_index() -> u32 {
    cfg_select! {
        target_arch = "nvptx64" => {
            let index;
            // SAFETY: reading a special register has no side effects.
            unsafe { asm!("mov.u32 {}, %tid.x;", out(reg32) index, options(nomem, nostack)) };
            index
        }
        _ => thread_index(),
    }
}
