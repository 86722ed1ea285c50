//! Device memory, from a stream-ordered pool or, on GPUs without pools, from `cuMemAlloc`.

use super::context::Context;
use super::driver::none_on_error;
use super::sys::*;
use crate::Result;
use std::ffi::c_int;
use std::sync::Arc;

/// The allocator that the streams of one opened GPU share.
pub struct Allocator {
    context: Arc<Context>,
    /// `None` if the GPU has no memory pools, as in Windows TCC mode and on some vGPUs.
    pool: Option<CUmemoryPool>,
}

impl Allocator {
    pub fn new(context: Arc<Context>) -> Result<Self> {
        let pool = create_pool(&context)?;
        // Constructed first, so that the pool is destroyed if the next call fails.
        let allocator = Self { context, pool };
        if let Some(pool) = pool {
            // The pool keeps freed memory until it is trimmed.
            let mut threshold = u64::MAX;
            let driver = allocator.context.enter()?;
            // SAFETY: the pool is live, and this attribute is a `cuuint64_t`.
            unsafe {
                let value = (&raw mut threshold).cast();
                driver.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, value)?;
            }
        }
        Ok(allocator)
    }

    /// Allocates `bytes` for use on `stream`. Returns `None` if the GPU is out of memory.
    ///
    /// # Safety
    /// `stream` must be a live stream of this allocator's context.
    pub unsafe fn allocate(&self, bytes: usize, stream: CUstream) -> Result<Option<u64>> {
        let driver = self.context.enter()?;
        let mut address = 0;
        // SAFETY: the pool and `stream` are live, and the driver writes one address.
        let result = unsafe {
            match self.pool {
                Some(pool) => driver.cuMemAllocFromPoolAsync(&mut address, bytes, pool, stream),
                None => driver.cuMemAlloc_v2(&mut address, bytes),
            }
        };
        none_on_error(CUDA_ERROR_OUT_OF_MEMORY, result.map(|()| address))
    }

    /// Frees `address` after the work that is queued on `stream`.
    ///
    /// # Safety
    /// `address` must come from [`allocate`](Self::allocate), and every use of it must be ordered
    /// before this call on the live stream `stream`.
    pub unsafe fn free(&self, address: u64, stream: CUstream) -> Result<()> {
        let driver = self.context.enter()?;
        // SAFETY: the caller guarantees that all uses precede this call on `stream`. `cuMemFree` is not
        // stream-ordered, so the host waits for them first.
        unsafe {
            if self.pool.is_some() {
                return driver.cuMemFreeAsync(address, stream);
            }
            driver.cuStreamSynchronize(stream)?;
            driver.cuMemFree_v2(address)
        }
    }

    /// Returns the GPU's free memory plus the unused memory in the pool.
    pub fn available_bytes(&self) -> Result<usize> {
        let driver = self.context.enter()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: the context is current, and the driver writes two `size_t`.
        unsafe { driver.cuMemGetInfo_v2(&mut free, &mut total)? };
        let Some(pool) = self.pool else {
            return Ok(free);
        };
        let query_pool = |attribute| -> Result<usize> {
            let mut bytes = 0u64;
            // SAFETY: the pool is live, and both queried attributes are `cuuint64_t`.
            unsafe { driver.cuMemPoolGetAttribute(pool, attribute, (&raw mut bytes).cast())? };
            Ok(bytes as usize)
        };
        let reserved = query_pool(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?;
        let used = query_pool(CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?;
        Ok(free + reserved.saturating_sub(used))
    }

    /// Releases the pool's unused memory to the driver.
    pub fn trim(&self) -> Result<()> {
        match self.pool {
            // SAFETY: the pool is live.
            Some(pool) => unsafe { self.context.enter()?.cuMemPoolTrimTo(pool, 0) },
            None => Ok(()),
        }
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        if let Some(pool) = self.pool
            && let Ok(driver) = self.context.enter()
        {
            // SAFETY: every stream has completed and been dropped, so nothing uses the pool.
            unsafe { driver.cuMemPoolDestroy(pool).ok() };
        }
    }
}

/// Creates a memory pool. Returns `None` if the GPU does not support pools.
fn create_pool(context: &Context) -> Result<Option<CUmemoryPool>> {
    if context.query_attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
        return Ok(None);
    }
    let properties = CUmemPoolProps {
        allocation_type: CU_MEM_ALLOCATION_TYPE_PINNED,
        handle_types: CU_MEM_HANDLE_TYPE_NONE,
        location_type: CU_MEM_LOCATION_TYPE_DEVICE,
        location_id: context.index() as c_int,
        win32_security_attributes: std::ptr::null_mut(),
        reserved: [0; _],
    };
    let mut pool = CUmemoryPool::NULL;
    // SAFETY: `properties` is fully initialized, and the driver writes one handle.
    let result = unsafe { context.enter()?.cuMemPoolCreate(&mut pool, &properties) };
    none_on_error(CUDA_ERROR_NOT_SUPPORTED, result.map(|()| pool))
}
