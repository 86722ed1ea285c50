//! Page-locked staging buffers, for large copies between a GPU and pageable host memory.
//!
//! The bus is several times faster than one core's `memcpy`, and reaches full speed only on page-locked
//! memory. A copy is therefore split into chunks, and several threads each move chunks through a
//! staging buffer: while some fill or drain their buffers, the others' are being transferred.
//!
//! No thread ever waits for a staging buffer, and the workers are OS threads. A rayon task would need
//! an idle rayon worker, and would let the caller steal other tasks while it holds a lock.

use crate::Result;
use crate::backend::cpu::CpuStream;
use crate::backend::host_memory::{align_address, out_of_memory, pointer_at};
use crate::backend::stream::Stream;
use parking_lot::Mutex;
use std::sync::Arc;
use std::{iter, panic, slice, thread};

/// The size of a staging buffer. Each chunk costs a round trip to the driver, so smaller buffers leave
/// the bus idle.
pub(crate) const STAGING_BUFFER_BYTES: usize = 4 << 20;
/// The maximum number of staging buffers of a device.
pub(crate) const MAX_STAGING_BUFFERS: usize = 16;
/// Worker threads start only while fewer buffers are in use. That reserves some for the calling threads
/// of other copies, which would otherwise stage through pageable memory.
pub(crate) const MAX_WORKER_BUFFERS: usize = 12;

/// The staging buffers that all streams of a device share. They are allocated on demand.
pub(crate) struct StagingPool {
    stream: Arc<dyn Stream>,
    state: Mutex<PoolState>,
}

#[derive(Default)]
struct PoolState {
    idle: Vec<StagingBuffer>,
    in_use_count: usize,
}

/// [`STAGING_BUFFER_BYTES`] of host memory, and a stream for copies to and from it.
pub(crate) struct StagingBuffer {
    address: u64,
    /// The stream whose `allocate_pinned` returned `address`.
    allocator: Arc<dyn Stream>,
    stream: Arc<dyn Stream>,
}

/// A staging buffer that returns to its pool when dropped.
struct StagingGuard<'a> {
    pool: &'a StagingPool,
    /// `None` only while the buffer is being allocated.
    buffer: Option<StagingBuffer>,
}

impl StagingPool {
    pub fn new(stream: Arc<dyn Stream>) -> Self {
        let state = Mutex::default();
        Self { stream, state }
    }

    /// Frees the idle staging buffers.
    pub fn trim(&self) {
        let idle = std::mem::take(&mut self.state.lock().idle);
        drop(idle);
    }

    /// Calls `copy` for each of `chunks`, from up to `thread_count` threads. It first waits for
    /// `stream`, because the staging buffers copy on their own streams.
    pub fn copy_chunks<Chunk>(
        &self,
        stream: &Arc<dyn Stream>,
        thread_count: usize,
        chunks: impl Iterator<Item = Chunk> + Send,
        copy: impl Fn(Chunk, &mut StagingBuffer) -> Result<()> + Sync,
    ) -> Result<()> {
        stream.synchronize()?;
        let chunks = Mutex::new(chunks);
        let next_chunk = || chunks.lock().next();
        let run_worker = |mut guard: StagingGuard<'_>| {
            iter::from_fn(next_chunk).try_for_each(|chunk| copy(chunk, guard.buffer()))
        };
        let (mut guard, mut pageable) = (self.try_acquire(MAX_STAGING_BUFFERS), None);
        let buffer = match &mut guard {
            Some(guard) => guard.buffer(),
            None => pageable.insert(StagingBuffer::new(Arc::new(CpuStream), stream.clone())?),
        };
        thread::scope(|scope| {
            let mut workers = Vec::new();
            let own_result = iter::from_fn(next_chunk).try_for_each(|chunk| {
                // Other copies may have released buffers since the previous chunk.
                while workers.len() + 1 < thread_count
                    && let Some(guard) = self.try_acquire(MAX_WORKER_BUFFERS)
                    && let Ok(worker) =
                        thread::Builder::new().spawn_scoped(scope, || run_worker(guard))
                {
                    workers.push(worker);
                }
                copy(chunk, buffer)
            });
            let results = workers.into_iter().map(|worker| worker.join());
            results.fold(own_result, |combined, result| {
                combined.and(result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
            })
        })
    }

    /// Takes a buffer from the pool. Returns `None` if `max_in_use` buffers are in use, or if no more
    /// memory can be page-locked.
    fn try_acquire(&self, max_in_use: usize) -> Option<StagingGuard<'_>> {
        let mut guard = {
            let mut state = self.state.lock();
            if state.in_use_count >= max_in_use {
                return None;
            }
            state.in_use_count += 1;
            StagingGuard {
                pool: self,
                buffer: state.idle.pop(),
            }
        };
        if guard.buffer.is_none() {
            let stream = self.stream.new_stream().ok()?;
            guard.buffer = Some(StagingBuffer::new(self.stream.clone(), stream).ok()?);
        }
        Some(guard)
    }
}

impl StagingGuard<'_> {
    fn buffer(&mut self) -> &mut StagingBuffer {
        self.buffer
            .as_mut()
            .expect("an acquired guard has a buffer")
    }
}

impl Drop for StagingGuard<'_> {
    fn drop(&mut self) {
        let mut state = self.pool.state.lock();
        state.in_use_count -= 1;
        state.idle.extend(self.buffer.take());
    }
}

impl StagingBuffer {
    fn new(allocator: Arc<dyn Stream>, stream: Arc<dyn Stream>) -> Result<Self> {
        let address = allocator.allocate_pinned(STAGING_BUFFER_BYTES)?;
        Ok(Self {
            address: address.ok_or_else(|| out_of_memory(STAGING_BUFFER_BYTES as u128))?,
            allocator,
            stream,
        })
    }

    /// Lets `write` fill the first `len` bytes, which still hold an earlier chunk, then uploads them to
    /// the device address `to` and waits for the copy.
    ///
    /// # Safety
    /// The range at `to` must be non-empty, inside a live allocation, and not otherwise accessed.
    pub unsafe fn upload(
        &mut self,
        to: u64,
        len: usize,
        write: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let (bytes, stream) = self.prefix_and_stream(len);
        write(bytes)?;
        // SAFETY: the caller guarantees the range at `to`, and `bytes` outlives the copy.
        unsafe { stream.upload(to, bytes) }.and(stream.synchronize())
    }

    /// Downloads `len` bytes from the device address `from`, waits for the copy and returns them.
    ///
    /// # Safety
    /// The range at `from` must be non-empty, inside a live allocation, and not being written.
    pub unsafe fn download(&mut self, from: u64, len: usize) -> Result<&[u8]> {
        let (bytes, stream) = self.prefix_and_stream(len);
        // SAFETY: the caller guarantees the range at `from`, and `bytes` outlives the copy.
        unsafe { stream.download(bytes, from) }.and(stream.synchronize())?;
        Ok(bytes)
    }

    fn prefix_and_stream(&mut self, len: usize) -> (&mut [u8], &dyn Stream) {
        let start = pointer_at(align_address(self.address));
        // SAFETY: `self` owns this many initialized bytes, and is borrowed exclusively.
        let bytes = unsafe { slice::from_raw_parts_mut(start, STAGING_BUFFER_BYTES) };
        (&mut bytes[..len], &*self.stream)
    }
}

impl Drop for StagingBuffer {
    fn drop(&mut self) {
        // SAFETY: `allocator` allocated the memory, and every copy was waited for.
        unsafe {
            self.allocator
                .free_pinned(self.address, STAGING_BUFFER_BYTES)
        }
    }
}
