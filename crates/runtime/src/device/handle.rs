//! The device handle, and the operations on its stream.

use super::quota::MemoryQuota;
use super::staging::StagingPool;
use super::sync_workspace::SyncWorkspace;
use crate::backend::stream::Stream;
use crate::{DeviceId, DeviceInfo, Error, Event, Result};
use cyclotome_simt::GlobalMut;
use std::fmt;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

/// A handle on a GPU or the CPU, and on one stream of work there.
///
/// Open one with [`best`](Self::best), [`gpu`](Self::gpu) or [`cpu`](Self::cpu). Clones share the
/// stream, and any number of threads may use it. Work on one stream runs in the order in which it was
/// queued; the CPU completes its work before the call returns.
///
/// No call, and no drop, changes the calling thread's current CUDA context.
#[derive(Clone)]
pub struct Device(Arc<DeviceState>);

#[derive(Clone)]
pub(super) struct DeviceState {
    stream: Arc<dyn Stream>,
    /// Shared by all handles on the stream, so that its strong count tells whether any remain.
    stream_token: Arc<()>,
    pub side_stream: OnceLock<Device>,
    sync_workspace: Arc<SyncWorkspace>,
    /// Shared by all streams of the device.
    staging: Arc<StagingPool>,
    /// The number of threads that one copy may use, if other streams copy concurrently.
    copy_threads: Option<usize>,
    /// Shared with the streams that are created from this handle.
    pub memory_quota: MemoryQuota,
    pub info: DeviceInfo,
    pub skipped_gpu: Option<Error>,
}

impl Device {
    /// Creates the first handle on a newly opened device.
    pub(crate) fn new(stream: Arc<dyn Stream>, info: DeviceInfo) -> Self {
        let staging = Arc::new(StagingPool::new(stream.clone()));
        Self::on_stream(stream, staging, MemoryQuota::default(), info)
    }

    fn on_stream(
        stream: Arc<dyn Stream>,
        staging: Arc<StagingPool>,
        memory_quota: MemoryQuota,
        info: DeviceInfo,
    ) -> Self {
        Self(Arc::new(DeviceState {
            sync_workspace: Arc::new(SyncWorkspace::new(stream.clone())),
            stream,
            stream_token: Arc::default(),
            side_stream: OnceLock::new(),
            staging,
            copy_threads: None,
            memory_quota,
            info,
            skipped_gpu: None,
        }))
    }

    /// Returns a handle on the same stream, with the changes that `modify` makes to its state.
    pub(super) fn derive_handle(&self, modify: impl FnOnce(&mut DeviceState)) -> Self {
        let mut state = DeviceState::clone(&self.0);
        modify(&mut state);
        Self(Arc::new(state))
    }

    /// Returns the description of the device, with any limits of this handle applied.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// Returns the identity of the device.
    pub fn id(&self) -> DeviceId {
        self.0.info.id
    }

    /// Returns whether the device is the CPU.
    pub fn is_cpu(&self) -> bool {
        self.id() == DeviceId::Cpu
    }

    /// Returns the reason why [`best`](Self::best) fell back to the CPU, unless the reason is that no
    /// driver library is installed.
    pub fn skipped_gpu(&self) -> Option<&Error> {
        self.0.skipped_gpu.as_ref()
    }

    /// Creates a handle on the same device and memory pool, with a new stream.
    ///
    /// Work on different streams can overlap. An operation may use buffers of any stream of its device,
    /// and then waits for the work that was queued on that stream before it.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if the stream cannot be created.
    pub fn new_stream(&self) -> Result<Self> {
        let (stream, staging) = (self.stream().new_stream()?, self.0.staging.clone());
        let (memory_quota, info) = (self.0.memory_quota.clone(), self.info().clone());
        Ok(Self::on_stream(stream, staging, memory_quota, info))
    }

    /// Creates one of several streams that copy concurrently, each with `thread_count` threads.
    pub(crate) fn new_copying_stream(&self, thread_count: usize) -> Result<Self> {
        Ok(self
            .new_stream()?
            .derive_handle(|state| state.copy_threads = Some(thread_count)))
    }

    /// Blocks until all work on this stream has completed.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if any queued work failed.
    pub fn synchronize(&self) -> Result<()> {
        self.stream().synchronize()
    }

    /// Records an event after the work that is currently queued on this stream.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if the event cannot be created, or if earlier work failed.
    #[doc(alias = "record_event")]
    pub fn record(&self) -> Result<Event> {
        self.stream().record()
    }

    /// Runs `work` and waits for what it queued on this stream. Returns the elapsed time by the
    /// device's clock, and the result of `work`.
    ///
    /// # Errors
    /// Returns the error of `work`, or [`Error::Driver`] if the queued work failed.
    pub fn time<T, E: From<Error>>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<(Duration, T), E> {
        // Created first, so that its creation is not timed.
        let mut end = self.record()?;
        let start = self.record()?;
        let result = work()?;
        self.stream().record_again(&mut end)?;
        Ok((end.duration_since(&start)?, result))
    }

    /// Makes later work on this stream wait until `event` is reached.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if earlier work failed.
    #[doc(alias = "wait_event")]
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.stream().wait_for(event)
    }

    /// Returns the bytes that new buffers can occupy now, including the memory cached in the pool.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if the query fails.
    pub fn available_bytes(&self) -> Result<usize> {
        let quota = self.0.memory_quota.remaining_bytes();
        Ok(self.stream().available_bytes()?.min(quota))
    }

    /// Returns whether `bytes` are available now. Other threads and processes can change that.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if the query fails.
    pub fn fits(&self, bytes: usize) -> Result<bool> {
        Ok(bytes <= self.available_bytes()?)
    }

    /// Waits for this stream and releases cached memory to the system.
    ///
    /// A GPU caches the memory of dropped buffers, which makes allocation cheap, and the page-locked
    /// staging buffers of large copies.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if any queued work failed.
    #[doc(alias = "empty_cache")]
    pub fn trim_pool(&self) -> Result<()> {
        self.staging().trim();
        self.stream().trim_pool()
    }

    /// Checks that `other` is a handle on the same device, on any stream.
    ///
    /// # Errors
    /// Returns [`Error::WrongDevice`] otherwise.
    pub fn check_same(&self, other: &Device) -> Result<()> {
        let (expected, actual) = (self.id(), other.id());
        if expected != actual {
            return Err(Error::WrongDevice { expected, actual });
        }
        Ok(())
    }

    /// Allocates device memory within the quota. Returns `None` if the device is out of memory.
    pub(crate) fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        if !self.0.memory_quota.try_reserve(bytes) {
            return Ok(None);
        }
        let address = self.stream().allocate(bytes);
        if !matches!(address, Ok(Some(_))) {
            self.0.memory_quota.release(bytes);
        }
        address
    }

    /// Frees device memory after the work that is queued on this stream.
    ///
    /// # Safety
    /// `address` must come from `allocate(bytes)` on this handle, and every use of the memory must be
    /// ordered before this call on this stream.
    pub(crate) unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: the caller guarantees that this stream allocated `address` and follows all its uses.
        unsafe { self.stream().free(address, bytes) };
        self.0.memory_quota.release(bytes);
    }

    /// Returns the error for a failed allocation of `needed` bytes.
    pub(crate) fn out_of_memory(&self, needed: u128) -> Error {
        match self.available_bytes() {
            Ok(available) => Error::OutOfMemory {
                device: self.id(),
                needed,
                available,
            },
            Err(error) => error,
        }
    }

    pub(crate) fn stream(&self) -> &Arc<dyn Stream> {
        &self.0.stream
    }

    /// Returns a token whose strong count drops to zero with the last handle on this stream.
    pub(crate) fn stream_token(&self) -> Weak<()> {
        Arc::downgrade(&self.0.stream_token)
    }

    pub(crate) fn staging(&self) -> &StagingPool {
        &self.0.staging
    }

    pub(crate) fn copy_threads(&self) -> Option<usize> {
        self.0.copy_threads
    }
}

/// For Cyclotome's own crates.
#[doc(hidden)]
impl Device {
    /// The number of words in [`sync_workspace`](Self::sync_workspace).
    pub const SYNC_WORKSPACE_LEN: usize = SyncWorkspace::LEN;

    /// Returns zeroed words through which the blocks of a kernel on this stream can synchronize. The
    /// kernel must reset them to zero before it ends.
    pub fn sync_workspace(&self) -> Result<GlobalMut<u64>> {
        match self.0.sync_workspace.get_or_allocate()? {
            Some(address) => Ok(GlobalMut::at(address)),
            None => Err(self.out_of_memory(SyncWorkspace::BYTES as u128)),
        }
    }

    /// Returns a second stream, which this handle creates on first use and keeps.
    pub fn side_stream(&self) -> Result<&Device> {
        if let Some(side) = self.0.side_stream.get() {
            return Ok(side);
        }
        let side = self.new_stream()?;
        Ok(self.0.side_stream.get_or_init(|| side))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.id(), self.info().name)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(self.info()).finish()
    }
}
