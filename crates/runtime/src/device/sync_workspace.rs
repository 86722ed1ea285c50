//! Device memory that each stream keeps zeroed, so that the blocks of a kernel can synchronize through
//! it without an allocation and a memset for each launch.

use crate::Result;
use crate::backend::stream::Stream;
use parking_lot::Mutex;
use std::sync::Arc;

/// Allocated on first use. It is not a `Buffer`, which would form a reference cycle with its device.
pub(super) struct SyncWorkspace {
    stream: Arc<dyn Stream>,
    address: Mutex<Option<u64>>,
}

impl SyncWorkspace {
    /// The number of 64-bit words.
    pub const LEN: usize = 1 << 16;
    pub const BYTES: usize = Self::LEN * size_of::<u64>();

    pub fn new(stream: Arc<dyn Stream>) -> Self {
        let address = Mutex::default();
        Self { stream, address }
    }

    /// Returns the address of the workspace, or `None` if the device is out of memory.
    pub fn get_or_allocate(&self) -> Result<Option<u64>> {
        let mut address = self.address.lock();
        if address.is_none()
            && let Some(start) = self.stream.allocate(Self::BYTES)?
        {
            // SAFETY: the range is the new allocation, which is not yet shared.
            unsafe {
                self.stream
                    .fill(start, Self::BYTES, &[0])
                    .inspect_err(|_| self.stream.free(start, Self::BYTES))?;
            }
            *address = Some(start);
        }
        Ok(*address)
    }
}

impl Drop for SyncWorkspace {
    fn drop(&mut self) {
        if let Some(address) = *self.address.get_mut() {
            // SAFETY: only this stream has used the memory, and no handle remains to queue another use.
            unsafe { self.stream.free(address, Self::BYTES) }
        }
    }
}
