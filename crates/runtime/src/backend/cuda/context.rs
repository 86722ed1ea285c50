//! A GPU's primary context, and the guard that makes it current.
//!
//! The CUDA runtime API, and with it PyTorch, derives its current device from the thread's current
//! context. This back end therefore pushes its context only for the duration of a call.

use super::discovery::find_gpu;
use super::driver::Driver;
use super::sys::{CUcontext, CUdevice};
use crate::{DeviceId, Result};
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

/// A reference to a GPU's primary context, which other CUDA libraries in the process share.
pub struct Context {
    index: usize,
    device: CUdevice,
    handle: CUcontext,
    driver: &'static Driver,
}

/// Keeps a [`Context`] current on this thread, and restores the previous one when dropped.
///
/// It dereferences to the [`Driver`], and is the only way to reach the driver from a `Context`.
pub struct ContextGuard<'a> {
    context: &'a Context,
    was_pushed: bool,
    /// The context stack is thread-local, so the guard must not be `Send`.
    thread_bound: PhantomData<*const ()>,
}

impl Context {
    /// Retains the primary context of the GPU with ordinal `index`.
    pub fn retain(index: usize) -> Result<Self> {
        let (driver, device) = (Driver::load()?, find_gpu(index)?);
        // An incomplete driver must fail here, while the caller can still fall back to the CPU.
        driver.check_complete()?;
        let mut handle = CUcontext::NULL;
        // SAFETY: `find_gpu` initialized the driver, which writes one handle.
        unsafe { driver.cuDevicePrimaryCtxRetain(&mut handle, device)? };
        Ok(Self {
            index,
            device,
            handle,
            driver,
        })
    }

    /// Returns the device ordinal.
    pub fn index(&self) -> usize {
        self.index
    }

    pub fn id(&self) -> DeviceId {
        DeviceId::Gpu(self.index)
    }

    /// Returns the value of the GPU's `CUdevice_attribute` `attribute`.
    pub fn query_attribute(&self, attribute: u32) -> Result<u32> {
        self.driver.query_attribute(self.device, attribute)
    }

    /// Makes this context current, unless it is already. Guards must be dropped in reverse order.
    #[inline]
    pub fn enter(&self) -> Result<ContextGuard<'_>> {
        let mut current = CUcontext::NULL;
        // SAFETY: the driver is initialized, and writes one handle.
        unsafe { self.driver.cuCtxGetCurrent(&mut current)? };
        let was_pushed = current != self.handle;
        if was_pushed {
            // SAFETY: the context is retained while `self` exists.
            unsafe { self.driver.cuCtxPushCurrent_v2(self.handle)? };
        }
        Ok(ContextGuard {
            context: self,
            was_pushed,
            thread_bound: PhantomData,
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this balances the retain in `Context::retain`, and no guard borrows `self`.
        unsafe { self.driver.cuDevicePrimaryCtxRelease_v2(self.device).ok() };
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.id()).finish()
    }
}

impl Deref for ContextGuard<'_> {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        self.context.driver
    }
}

impl Drop for ContextGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.was_pushed {
            let mut popped = CUcontext::NULL;
            // SAFETY: `enter` pushed the context on this thread, and the driver writes one handle.
            unsafe { self.cuCtxPopCurrent_v2(&mut popped).ok() };
        }
    }
}
