//! The interface that each back end implements.

use super::event::Event;
use super::host_memory;
use crate::Result;
use cyclotome_simt::{CompiledKernel, Requirements};
use std::ffi::c_void;
use std::sync::Arc;

/// The code of a [`CompiledKernel`], without its argument type.
#[derive(Clone, Copy)]
pub struct KernelCode {
    /// The name of the entry point, which is unique among kernels.
    pub name: &'static str,
    /// The zlib-compressed PTX module.
    pub ptx: &'static [u8],
}

impl<A> From<&CompiledKernel<A>> for KernelCode {
    fn from(kernel: &CompiledKernel<A>) -> Self {
        Self {
            name: kernel.name(),
            ptx: kernel.ptx(),
        }
    }
}

/// A type-erased kernel launch.
#[cfg_attr(not(feature = "emulator"), allow(dead_code))]
pub struct Launch<'a> {
    pub code: KernelCode,
    /// Only the emulator reads these; on a GPU they are directives in the PTX.
    pub requirements: &'a Requirements,
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
    /// Whether this is a programmatic dependent launch.
    pub overlaps: bool,
    /// The kernel's argument struct.
    pub args: *const c_void,
    /// Executes one thread on the emulator.
    pub host_fn: &'a dyn Fn(),
}

/// An in-order queue of work on a device. The provided methods suit a synchronous device.
///
/// # Safety of the copy methods
/// For `upload`, `download`, `copy` and `fill`, each device range must be non-empty, inside a live
/// allocation and free of conflicting accesses. Host memory must stay valid until the stream has
/// completed the copy.
pub trait Stream: Send + Sync {
    /// Creates another stream on the same device.
    fn new_stream(&self) -> Result<Arc<dyn Stream>>;
    /// Records a new event after the queued work.
    fn record(&self) -> Result<Event>;
    /// Records `event`, which this stream created, again after the queued work.
    fn record_again(&self, event: &mut Event) -> Result<()> {
        *event = self.record()?;
        Ok(())
    }
    /// Makes later work on this stream wait for `event`.
    fn wait_for(&self, event: &Event) -> Result<()> {
        event.synchronize()
    }
    /// Blocks until the queued work has completed.
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
    /// Returns whether all queued work is known to have completed.
    fn is_idle(&self) -> bool {
        true
    }

    /// Allocates device memory. Returns `None` if the device is out of memory.
    fn allocate(&self, bytes: usize) -> Result<Option<u64>>;
    /// Frees device memory once the queued work has completed.
    ///
    /// # Safety
    /// `address` must come from `allocate(bytes)` on this stream, and every use of the memory must be
    /// ordered before this call on this stream.
    unsafe fn free(&self, address: u64, bytes: usize);
    /// Returns the bytes that can be allocated now, including those cached in the memory pool.
    fn available_bytes(&self) -> Result<usize>;
    /// Releases the memory that is cached in the memory pool.
    fn trim_pool(&self) -> Result<()> {
        Ok(())
    }
    /// Allocates zeroed, page-locked host memory, padded as by [`host_memory::allocate`]. Returns
    /// `None` if the host is out of such memory.
    fn allocate_pinned(&self, bytes: usize) -> Result<Option<u64>> {
        Ok(host_memory::allocate(bytes))
    }
    /// Frees page-locked host memory.
    ///
    /// # Safety
    /// `address` must come from `allocate_pinned(bytes)` on this device, and must no longer be in use.
    unsafe fn free_pinned(&self, address: u64, bytes: usize) {
        // SAFETY: `allocate_pinned` took the memory from `host_memory::allocate(bytes)`.
        unsafe { host_memory::free(address, bytes) }
    }

    /// Queues a copy from the host to the device.
    unsafe fn upload(&self, to: u64, from: &[u8]) -> Result<()>;
    /// Queues a copy from the device to the host.
    unsafe fn download(&self, to: &mut [u8], from: u64) -> Result<()>;
    /// Queues a copy between two disjoint ranges on the device.
    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()>;
    /// Repeats `pattern` over `bytes`, a multiple of its length. `pattern` need not outlive the call.
    unsafe fn fill(&self, to: u64, bytes: usize, pattern: &[u8]) -> Result<()>;

    /// Loads a kernel's module, unless it is loaded already.
    fn load_kernel(&self, _code: KernelCode) -> Result<()> {
        Ok(())
    }
    /// Queues a kernel, loading it first if necessary.
    ///
    /// # Safety
    /// `launch` must satisfy the kernel's preconditions, and `args` must point to its argument struct.
    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()>;
}
