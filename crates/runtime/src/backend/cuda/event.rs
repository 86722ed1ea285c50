//! CUDA events.

use super::context::Context;
use super::driver::none_on_error;
use super::sys::{CU_EVENT_DEFAULT, CUDA_ERROR_NOT_READY, CUevent};
use crate::backend::event::{Event, QueuedEvent};
use crate::{Error, Result};
use std::sync::Arc;
use std::time::Duration;

/// An owned `CUevent`.
#[derive(Debug)]
pub struct CudaEvent {
    handle: CUevent,
    context: Arc<Context>,
}

impl CudaEvent {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let mut handle = CUevent::NULL;
        // SAFETY: the context is current, and the driver writes one handle.
        unsafe {
            context
                .enter()?
                .cuEventCreate(&mut handle, CU_EVENT_DEFAULT)?
        };
        let context = context.clone();
        Ok(Self { handle, context })
    }

    pub fn handle(&self) -> CUevent {
        self.handle
    }
}

impl QueuedEvent for CudaEvent {
    fn is_reached(&self) -> Result<bool> {
        // SAFETY: the event is live.
        let result = unsafe { self.context.enter()?.cuEventQuery(self.handle) };
        Ok(none_on_error(CUDA_ERROR_NOT_READY, result)?.is_some())
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { self.context.enter()?.cuEventSynchronize(self.handle) }
    }

    fn duration_since(&self, earlier: &Event) -> Result<Duration> {
        let start = earlier.downcast::<Self>().ok_or(Error::WrongDevice {
            expected: self.context.id(),
            actual: earlier.device(),
        })?;
        let driver = self.context.enter()?;
        start.synchronize()?;
        self.synchronize()?;
        let mut milliseconds = 0.0;
        // SAFETY: both events are live and complete, and the driver writes one `float`.
        unsafe { driver.cuEventElapsedTime(&mut milliseconds, start.handle, self.handle)? };
        let seconds = f64::from(milliseconds.max(0.0)) / 1e3;
        Ok(Duration::from_secs_f64(seconds))
    }
}

impl Drop for CudaEvent {
    fn drop(&mut self) {
        if let Ok(driver) = self.context.enter() {
            // SAFETY: the event is live. The driver defers its release while a stream waits for it.
            unsafe { driver.cuEventDestroy_v2(self.handle).ok() };
        }
    }
}
