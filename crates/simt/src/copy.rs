//! Asynchronous copies and prefetches, which overlap with computation.

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator;
use crate::memory::{Global, Shared};
use bytemuck::Pod;
#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

/// Starts a copy of a 4-, 8- or 16-byte element from global to shared memory (`cp.async`).
///
/// # Safety
/// The conditions of [`Global::load`] and [`Shared::store`] apply. `to` must not be accessed until
/// [`wait_copies`] has completed the copy, and other threads need a barrier after that.
#[inline(always)]
pub unsafe fn copy_async<T: Pod>(to: Shared<T>, from: Global<T>) {
    const { assert!(matches!(size_of::<T>(), 4 | 8 | 16)) };
    cfg_select! {
        // SAFETY: the caller guarantees valid addresses, and that `to` is unused until the copy completes.
        target_arch = "nvptx64" => unsafe {
            match size_of::<T>() {
                16 => asm!("cp.async.cg.shared.global [{}], [{}], 16;",
                    in(reg32) to.0, in(reg64) from.0, options(nostack)),
                _ => asm!("cp.async.ca.shared.global [{}], [{}], {};",
                    in(reg32) to.0, in(reg64) from.0, const size_of::<T>(), options(nostack)),
            }
        },
        _ => emulator::with_block(|block| block.start_copy::<T>(to.0, from.0)),
    }
}

/// Commits this thread's uncommitted copies as one group (`cp.async.commit_group`).
#[inline(always)]
pub fn commit_copies() {
    cfg_select! {
        // SAFETY: the instruction accesses no memory.
        target_arch = "nvptx64" => unsafe { asm!("cp.async.commit_group;", options(nostack)) },
        _ => emulator::with_block(|block| block.commit_copies()),
    }
}

/// Waits for all but the newest `PENDING` of this thread's copy groups (`cp.async.wait_group`).
#[inline(always)]
pub fn wait_copies<const PENDING: u32>() {
    cfg_select! {
        // SAFETY: the instruction only waits for this thread's own copies.
        target_arch = "nvptx64" => unsafe { asm!("cp.async.wait_group {};", const PENDING, options(nostack)) },
        _ => emulator::with_block(|block| block.finish_copies(PENDING)),
    }
}

/// Prefetches the global memory at `address` into the L2 cache.
///
/// # Safety
/// `address` must be inside a buffer.
#[inline(always)]
pub unsafe fn prefetch_l2(address: u64) {
    cfg_select! {
        // SAFETY: the caller guarantees that `address` is inside a buffer.
        target_arch = "nvptx64" => unsafe {
            asm!("prefetch.global.L2 [{}];", in(reg64) address, options(nostack, readonly));
        },
        _ => {
            emulator::with_block(|block| block.global.load::<u8>(address));
        }
    }
}
