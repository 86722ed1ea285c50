//! GPU intrinsics, address spaces and the [`Kernel`] trait.
//!
//! Each intrinsic wraps one PTX instruction or a short sequence. When compiled for the host, it operates on
//! the [emulator] instead, so that tests run the same kernel source without a GPU.

#![cfg_attr(target_arch = "nvptx64", no_std)]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch, stdarch_nvptx))]
// Register arrays are indexed in loops of constant length, which the compiler unrolls.
#![allow(clippy::needless_range_loop)]

mod arguments;
mod cluster;
mod copy;
#[cfg(not(target_arch = "nvptx64"))]
pub mod emulator;
mod hardware;
mod hint;
mod kernel;
mod memory;
mod sync;
mod thread;
mod warp;

pub use arguments::read_argument;
pub use cluster::{Mbarrier, sync_cluster};
pub use copy::{commit_copies, copy_async, prefetch_l2, wait_copies};
pub use hardware::{WARP_SIZE, access_width};
pub use hint::{disable_unroll, opaque, order_after};
pub use kernel::{CompiledKernel, Kernel, Requirements};
pub use memory::{Global, GlobalMut, Remote, Shared};
pub use sync::{
    arrive_named_barrier, fence, sync_block, sync_block_and, sync_grid_dependency,
    sync_named_barrier, sync_warp,
};
pub use thread::{block_count, block_index, lane_index, reload_thread_index, thread_index};
pub use warp::{mma_s8_u8, shuffle, shuffle_xor};

/// Emits `K`'s launch bounds as a PTX comment, which xtask converts to directives. rustc has no attribute
/// for them.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub fn declare_launch_bounds<K: crate::Kernel>() {
    // SAFETY: a comment executes nothing.
    unsafe {
        core::arch::asm!(
            "// directives: .target sm_{}; .maxntid {}; .minnctapersm {}",
            const K::CAPABILITY,
            const K::THREADS,
            const K::MIN_BLOCKS,
            options(nomem, nostack),
        );
        if K::CLUSTER > 1 {
            core::arch::asm!("// cluster: {}", const K::CLUSTER, options(nomem, nostack));
        }
    }
}
