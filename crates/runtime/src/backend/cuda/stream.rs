//! CUDA streams.

use super::allocator::Allocator;
use super::context::{Context, ContextGuard};
use super::driver::none_on_error;
use super::event::CudaEvent;
use super::modules::ModuleCache;
use super::sys::*;
use crate::backend::event::Event;
use crate::backend::fill::doubling_copies;
use crate::backend::host_memory::{ALIGNMENT, pointer_at};
use crate::backend::stream::{KernelCode, Launch, Stream};
use crate::{Error, Result};
use std::ptr::null_mut;
use std::sync::Arc;

/// The resources that the streams of one opened GPU share.
struct OpenGpu {
    modules: ModuleCache,
    allocator: Allocator,
    context: Arc<Context>,
    memory_bytes: usize,
}

/// An owned `CUstream` that does not synchronize with the default stream.
pub struct CudaStream {
    handle: CUstream,
    gpu: Arc<OpenGpu>,
}

impl CudaStream {
    /// Opens the GPU with ordinal `index` and `memory_bytes` of memory, and creates its first stream.
    pub fn open(index: usize, memory_bytes: usize) -> Result<Self> {
        let context = Arc::new(Context::retain(index)?);
        Self::new(Arc::new(OpenGpu {
            modules: ModuleCache::new(context.clone()),
            allocator: Allocator::new(context.clone())?,
            context,
            memory_bytes,
        }))
    }

    fn new(gpu: Arc<OpenGpu>) -> Result<Self> {
        let mut handle = CUstream::NULL;
        // SAFETY: the context is current, and the driver writes one handle.
        unsafe {
            gpu.context
                .enter()?
                .cuStreamCreate(&mut handle, CU_STREAM_NON_BLOCKING)?
        };
        Ok(Self { handle, gpu })
    }

    #[inline]
    fn enter(&self) -> Result<ContextGuard<'_>> {
        self.gpu.context.enter()
    }

    /// Runs `attempt`, which returns `None` if the GPU is out of memory. In that case it is repeated
    /// once the queued frees have completed and the pool has released its unused memory.
    fn retry_after_trim<T>(&self, attempt: impl Fn() -> Result<Option<T>>) -> Result<Option<T>> {
        if let Some(value) = attempt()? {
            return Ok(Some(value));
        }
        self.trim_pool()?;
        attempt()
    }

    fn get_or_load_function(&self, code: KernelCode) -> Result<CUfunction> {
        match self.retry_after_trim(|| self.gpu.modules.get_or_load(code))? {
            Some(function) => Ok(function),
            None => Err(Error::OutOfMemory {
                device: self.gpu.context.id(),
                needed: 0,
                available: self.available_bytes()?,
            }),
        }
    }
}

impl Stream for CudaStream {
    fn new_stream(&self) -> Result<Arc<dyn Stream>> {
        Ok(Arc::new(Self::new(self.gpu.clone())?))
    }

    fn record(&self) -> Result<Event> {
        let context = &self.gpu.context;
        let _guard = context.enter()?;
        let mut event = Event::queued(context.id(), CudaEvent::new(context)?);
        self.record_again(&mut event)?;
        Ok(event)
    }

    fn record_again(&self, event: &mut Event) -> Result<()> {
        if let Some(event) = event.downcast::<CudaEvent>() {
            // SAFETY: both handles are live, and this stream created the event in its own context.
            unsafe { self.enter()?.cuEventRecord(event.handle(), self.handle)? };
        }
        Ok(())
    }

    fn wait_for(&self, event: &Event) -> Result<()> {
        match event.downcast::<CudaEvent>() {
            // SAFETY: both handles are live. The event may belong to any context.
            Some(event) => unsafe {
                self.enter()?
                    .cuStreamWaitEvent(self.handle, event.handle(), 0)
            },
            None => event.synchronize(),
        }
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { self.enter()?.cuStreamSynchronize(self.handle) }
    }

    fn is_idle(&self) -> bool {
        // SAFETY: the stream is live.
        let query = |driver: ContextGuard<'_>| unsafe { driver.cuStreamQuery(self.handle) };
        self.enter().and_then(query).is_ok()
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        if bytes > self.gpu.memory_bytes {
            return Ok(None);
        }
        // SAFETY: the stream is live and belongs to the allocator's context.
        let attempt = || unsafe { self.gpu.allocator.allocate(bytes, self.handle) };
        let address = self.retry_after_trim(attempt)?;
        if address.is_none() {
            // A failed attempt leaves the memory that it obtained in the pool.
            self.trim_pool()?;
        }
        Ok(address)
    }

    unsafe fn free(&self, address: u64, _bytes: usize) {
        // SAFETY: the caller guarantees that this stream allocated `address`, and that all its uses
        // precede this call in stream order.
        unsafe { self.gpu.allocator.free(address, self.handle).ok() };
    }

    fn available_bytes(&self) -> Result<usize> {
        self.gpu.allocator.available_bytes()
    }

    fn trim_pool(&self) -> Result<()> {
        self.synchronize()?;
        self.gpu.allocator.trim()
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Option<u64>> {
        let (driver, padded_bytes) = (self.enter()?, bytes + ALIGNMENT);
        let mut start = null_mut();
        // Not write-combined, which would make host reads slow.
        let flags = CU_MEMHOSTALLOC_PORTABLE;
        // SAFETY: the context is current, and the driver writes one pointer.
        let result = unsafe { driver.cuMemHostAlloc(&mut start, padded_bytes, flags) };
        Ok(none_on_error(CUDA_ERROR_OUT_OF_MEMORY, result)?.map(|()| {
            // SAFETY: `start` is a new allocation of `padded_bytes`.
            unsafe { start.cast::<u8>().write_bytes(0, padded_bytes) };
            start.expose_provenance() as u64
        }))
    }

    unsafe fn free_pinned(&self, address: u64, _bytes: usize) {
        if let Ok(driver) = self.enter() {
            // SAFETY: the caller guarantees that `address` came from `allocate_pinned` and is unused.
            unsafe { driver.cuMemFreeHost(pointer_at(address)).ok() };
        }
    }

    unsafe fn upload(&self, to: u64, from: &[u8]) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: the caller guarantees that both ranges stay valid until the copy has completed.
        unsafe { driver.cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), from.len(), self.handle) }
    }

    unsafe fn download(&self, to: &mut [u8], from: u64) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: the caller guarantees that both ranges stay valid until the copy has completed.
        unsafe { driver.cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, to.len(), self.handle) }
    }

    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller guarantees that the ranges are disjoint and inside live allocations.
        unsafe {
            self.enter()?
                .cuMemcpyDtoDAsync_v2(to, from, bytes, self.handle)
        }
    }

    unsafe fn fill(&self, to: u64, bytes: usize, pattern: &[u8]) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: every range is inside the one that the caller guarantees, no copy overlaps its source,
        // and the stream is synchronized while `pattern` is borrowed.
        unsafe {
            if pattern.iter().all(|&byte| byte == pattern[0]) {
                return driver.cuMemsetD8Async(to, pattern[0], bytes, self.handle);
            }
            self.upload(to, pattern).and(self.synchronize())?;
            doubling_copies(pattern.len(), bytes)
                .try_for_each(|(offset, len)| self.copy(to + offset as u64, to, len))
        }
    }

    fn load_kernel(&self, code: KernelCode) -> Result<()> {
        self.get_or_load_function(code).map(drop)
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let function = self.get_or_load_function(launch.code)?;
        let mut dependent_launch = CUlaunchAttribute {
            id: CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            id_padding: [0; _],
            value: 1,
            value_padding: [0; _],
        };
        let config = CUlaunchConfig {
            grid_dim: [launch.blocks, 1, 1],
            block_dim: [launch.threads, 1, 1],
            shared_bytes: launch.shared_bytes,
            stream: self.handle,
            attributes: &mut dependent_launch,
            attribute_count: launch.overlaps.into(),
        };
        let mut parameters = [launch.args.cast_mut()];
        let driver = self.enter()?;
        // SAFETY: the caller guarantees the kernel's preconditions. Its only parameter is the argument
        // struct, which the driver copies before it returns.
        unsafe { driver.cuLaunchKernelEx(&config, function, parameters.as_mut_ptr(), null_mut()) }
    }
}

impl Drop for CudaStream {
    fn drop(&mut self) {
        if let Ok(driver) = self.enter() {
            // SAFETY: the stream is live. It is synchronized first, because dropping the last stream
            // unloads the modules.
            unsafe {
                driver.cuStreamSynchronize(self.handle).ok();
                driver.cuStreamDestroy_v2(self.handle).ok();
            }
        }
    }
}
