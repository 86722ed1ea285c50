//! Barriers and fences.

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::{self, Barrier};
#[cfg(target_arch = "nvptx64")]
use core::arch::{asm, nvptx};

/// Waits for all threads of the block, and orders their memory accesses (`__syncthreads`).
///
/// # Safety
/// Every thread of the block must execute this same call.
#[inline(always)]
pub unsafe fn sync_block() {
    cfg_select! {
        // SAFETY: the caller guarantees that every thread of the block executes this barrier.
        target_arch = "nvptx64" => unsafe { nvptx::_syncthreads() },
        _ => emulator::wait_at(Barrier::Block),
    }
}

/// Runs [`sync_block`] and returns whether `vote` is true in every thread (`__syncthreads_and`).
///
/// # Safety
/// Every thread of the block must execute this same call.
#[inline(always)]
pub unsafe fn sync_block_and(vote: bool) -> bool {
    cfg_select! {
        target_arch = "nvptx64" => {
            let all: u32;
            // SAFETY: the caller guarantees that every thread of the block executes this barrier.
            unsafe {
                asm!("{{ .reg .pred p; setp.ne.u32 p, {1}, 0; bar.red.and.pred p, 0, p; selp.u32 {0}, 1, 0, p; }}",
                    out(reg32) all, in(reg32) u32::from(vote), options(nostack));
            }
            all != 0
        }
        _ => {
            let before = emulator::with_block(|block| block.false_vote_count);
            emulator::wait_at(Barrier::Block);
            emulator::with_block(|block| block.false_vote_count += usize::from(!vote));
            emulator::wait_at(Barrier::Block);
            emulator::with_block(|block| block.false_vote_count == before)
        }
    }
}

/// Waits at the named barrier `id`, in `1..=15`, until `threads` threads have arrived, and orders their
/// memory accesses (`bar.sync`).
///
/// # Safety
/// Whole warps, `threads` threads in total, must execute this same call or [`arrive_named_barrier`].
#[inline(always)]
pub unsafe fn sync_named_barrier(id: u32, threads: u32) {
    cfg_select! {
        // SAFETY: the caller guarantees that whole warps, `threads` threads in total, reach barrier `id`.
        target_arch = "nvptx64" => unsafe {
            asm!("bar.sync {}, {};", in(reg32) id, in(reg32) threads, options(nostack));
        },
        _ => emulator::wait_at(Barrier::NamedSync { id, threads }),
    }
}

/// Arrives at the named barrier `id` without waiting (`bar.arrive`). The threads that wait there observe
/// this thread's earlier memory accesses.
///
/// # Safety
/// The conditions of [`sync_named_barrier`] apply. The barrier must complete before this thread arrives
/// at it again.
#[inline(always)]
pub unsafe fn arrive_named_barrier(id: u32, threads: u32) {
    cfg_select! {
        // SAFETY: the caller guarantees that whole warps, `threads` threads in total, reach barrier `id`.
        target_arch = "nvptx64" => unsafe {
            asm!("bar.arrive {}, {};", in(reg32) id, in(reg32) threads, options(nostack));
        },
        _ => emulator::wait_at(Barrier::NamedArrive { id, threads }),
    }
}

/// Waits for all lanes of the warp, and orders their memory accesses (`__syncwarp`).
///
/// # Safety
/// Every lane of the warp must call it.
#[inline(always)]
pub unsafe fn sync_warp() {
    cfg_select! {
        // SAFETY: the caller guarantees that every lane of the warp executes this instruction.
        target_arch = "nvptx64" => unsafe { asm!("bar.warp.sync 0xffffffff;", options(nostack)) },
        _ => emulator::wait_at(Barrier::Warp),
    }
}

/// Orders this thread's memory accesses as observed by other blocks (`fence.acq_rel.gpu`). It does nothing
/// on the emulator, which is sequentially consistent.
#[inline(always)]
pub fn fence() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: a fence only orders memory accesses.
    unsafe {
        asm!("fence.acq_rel.gpu;", options(nostack));
    }
}

/// Lets a programmatic dependent launch of the next kernel start, then waits until the previous kernel has
/// completed and its writes are visible (`griddepcontrol`). It requires compute capability 9.0.
#[inline(always)]
pub fn sync_grid_dependency() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the instructions only signal and wait.
    unsafe {
        asm!(
            "griddepcontrol.launch_dependents;",
            "griddepcontrol.wait;",
            options(nostack)
        );
    }
}
