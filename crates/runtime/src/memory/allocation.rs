//! Untyped device memory, and the ordering of the streams that use it.
//!
//! An allocation is owned by the stream that created it, and tracks every other ("foreign") stream that
//! uses it. Before a read, a stream waits for the owner and for the foreign streams that have written;
//! before a write, and before the memory is freed, it waits for all. A program with one stream records
//! no events.

use crate::backend::host_memory::{ALIGNMENT, align_address};
use crate::backend::stream::Stream;
use crate::{Device, Result};
use parking_lot::Mutex;
use std::sync::{Arc, Weak};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

pub(crate) struct Allocation {
    /// The handle on the owner stream.
    pub device: Device,
    /// The address that the back end returned, or an aligned placeholder if `bytes` is zero.
    base_address: u64,
    bytes: usize,
    foreign_uses: Mutex<Vec<ForeignStreamUse>>,
}

/// A stream other than the owner, and its strongest access to the memory.
struct ForeignStreamUse {
    stream: Arc<dyn Stream>,
    /// Dangles once no handle can queue work on the stream.
    stream_token: Weak<()>,
    access: Access,
}

impl ForeignStreamUse {
    /// Returns whether the stream is idle and can receive no more work.
    fn is_finished(&self) -> bool {
        self.stream_token.strong_count() == 0 && self.stream.is_idle()
    }
}

impl Allocation {
    /// Allocates `len` values of `T`. They are zeroed on the CPU, and unspecified on a GPU.
    pub fn new<T>(device: &Device, len: usize) -> Result<Self> {
        let bytes = len as u128 * size_of::<T>() as u128;
        let base_address = match isize::try_from(bytes) {
            Ok(0) => Some(ALIGNMENT as u64),
            Ok(bytes) => device.allocate(bytes as usize)?,
            Err(_) => None,
        };
        Ok(Self {
            base_address: base_address.ok_or_else(|| device.out_of_memory(bytes))?,
            device: device.clone(),
            bytes: bytes as usize,
            foreign_uses: Mutex::default(),
        })
    }

    /// Returns the address of the first value.
    pub fn address(&self) -> u64 {
        align_address(self.base_address)
    }

    /// Makes `user`'s stream wait for the queued uses of the memory that conflict with `access`.
    pub fn prepare_access(&self, user: &Device, access: Access) -> Result<()> {
        user.check_same(&self.device)?;
        if user.is_cpu() {
            return Ok(());
        }
        let stream = user.stream();
        let mut foreign_uses = self.foreign_uses.lock();
        let mut is_tracked = false;
        for foreign in foreign_uses.iter_mut() {
            if Arc::ptr_eq(&foreign.stream, stream) {
                (foreign.access, is_tracked) = (foreign.access.max(access), true);
            } else if foreign.access.max(access) == Access::Write {
                stream.wait_for(&foreign.stream.record()?)?;
            }
        }
        if Arc::ptr_eq(stream, self.device.stream()) {
            return Ok(());
        }
        if !is_tracked {
            // A long-lived buffer, such as a key, must not accumulate short-lived streams.
            foreign_uses.retain(|foreign| !foreign.is_finished());
            foreign_uses.push(ForeignStreamUse {
                stream: stream.clone(),
                stream_token: user.stream_token(),
                access,
            });
        }
        stream.wait_for(&self.device.record()?)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // If the foreign streams cannot be waited for, the memory is leaked rather than freed in use.
        if self.bytes > 0 && self.prepare_access(&self.device, Access::Write).is_ok() {
            // SAFETY: this handle allocated the memory, and its stream now follows every use.
            unsafe { self.device.free(self.base_address, self.bytes) }
        }
    }
}

/// The emulator is synchronous, so these tests observe the waits through a mock stream.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::cpu;
    use crate::backend::stream::Launch;
    use crate::{DeviceId, DeviceInfo, Event};

    /// Pairs of a stream that waited and the stream that it waited for.
    type Waits = Arc<Mutex<Vec<(usize, usize)>>>;

    struct RecordingStream {
        index: usize,
        waits: Waits,
    }

    impl Stream for RecordingStream {
        fn record(&self) -> Result<Event> {
            Ok(Event::reached(DeviceId::Emulator(self.index)))
        }

        fn wait_for(&self, event: &Event) -> Result<()> {
            if let DeviceId::Emulator(other) = event.device() {
                self.waits.lock().push((self.index, other));
            }
            Ok(())
        }

        fn allocate(&self, _: usize) -> Result<Option<u64>> {
            Ok(Some(0))
        }

        unsafe fn free(&self, _: u64, _: usize) {}

        fn new_stream(&self) -> Result<Arc<dyn Stream>> {
            unreachable!()
        }

        fn available_bytes(&self) -> Result<usize> {
            unreachable!()
        }

        unsafe fn upload(&self, _: u64, _: &[u8]) -> Result<()> {
            unreachable!()
        }

        unsafe fn download(&self, _: &mut [u8], _: u64) -> Result<()> {
            unreachable!()
        }

        unsafe fn copy(&self, _: u64, _: u64, _: usize) -> Result<()> {
            unreachable!()
        }

        unsafe fn fill(&self, _: u64, _: usize, _: &[u8]) -> Result<()> {
            unreachable!()
        }

        unsafe fn launch(&self, _: &Launch<'_>) -> Result<()> {
            unreachable!()
        }
    }

    #[test]
    fn a_stream_waits_for_exactly_the_uses_that_conflict() -> Result<()> {
        let waits = Waits::default();
        let streams = [0, 1, 2].map(|index| {
            let info = DeviceInfo {
                id: DeviceId::Gpu(0),
                ..cpu::query_info()
            };
            Device::new(
                Arc::new(RecordingStream {
                    index,
                    waits: waits.clone(),
                }),
                info,
            )
        });
        let take_waits = || {
            let mut recorded = std::mem::take(&mut *waits.lock());
            recorded.sort_unstable();
            recorded
        };
        let allocation = Allocation::new::<u8>(&streams[0], 1)?;
        for (user, access, awaited) in [
            (0, Access::Write, &[][..]),
            (1, Access::Read, &[0]),
            (2, Access::Read, &[0]),
            (0, Access::Read, &[]),
            (0, Access::Write, &[1, 2]),
            (1, Access::Write, &[0, 2]),
            (2, Access::Read, &[0, 1]),
            (0, Access::Read, &[1]),
        ] {
            allocation.prepare_access(&streams[user], access)?;
            let expected: Vec<_> = awaited.iter().map(|&other| (user, other)).collect();
            assert_eq!(take_waits(), expected);
        }
        drop(allocation);
        assert_eq!(take_waits(), [(0, 1), (0, 2)]);
        Ok(())
    }
}
