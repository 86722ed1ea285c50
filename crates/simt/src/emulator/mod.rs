//! Runs kernels on the host, for tests. It is not the CPU back end.
//!
//! Clusters run one after another, and the threads of a cluster run as coroutines, both in an order
//! that a seed determines. A thread runs until it blocks at a barrier, and the threads that a barrier
//! has just released run first. Threads thus diverge as far as the barriers allow, so that a missing
//! barrier causes a wrong result or a [`Fault`].
//!
//! The intrinsics call into this module, which depends on none of them.

// The intrinsics' host implementations must compile without the scheduler.
#![cfg_attr(not(feature = "emulator"), allow(dead_code))]

mod block;
mod fault;
mod mbarrier;
mod memory;
#[cfg(feature = "emulator")]
mod scheduler;

pub(crate) use block::{Barrier, exchange_in_warp, wait_at, with_block};
pub use fault::{Fault, MemoryAccess};
pub(crate) use mbarrier::RemoteStore;
pub use memory::GlobalMemory;
#[cfg(feature = "emulator")]
pub use scheduler::{GridConfig, run_grid};
