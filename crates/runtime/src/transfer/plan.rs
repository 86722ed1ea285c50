//! Chooses the chunk size and thread count of a copy through staging buffers.

use crate::Device;
use crate::device::staging::{MAX_WORKER_BUFFERS, STAGING_BUFFER_BYTES};

/// The bytes that one rayon task copies if the device is the CPU.
pub(super) const CPU_CHUNK_BYTES: usize = 1 << 18;

/// The division of one staged copy into chunks and among threads.
#[derive(Clone, Copy)]
pub(super) struct StagingPlan {
    pub chunk_bytes: usize,
    pub thread_count: usize,
}

impl StagingPlan {
    /// Plans a copy of `bytes` to or from host memory. Returns `None` if a direct copy is as fast.
    pub fn for_bytes(device: &Device, bytes: usize) -> Option<Self> {
        Self::new(device, bytes, 1, 1 << 20)
    }

    /// Plans an upload of rows that are computed during the copy, for which threads pay off at smaller
    /// sizes. Returns `None` if a direct copy is as fast.
    pub fn for_rows(device: &Device, bytes: usize, row_bytes: usize) -> Option<Self> {
        Self::new(device, bytes, row_bytes, 64 << 10)
    }

    /// Plans chunks of about `min_chunk_bytes` or more, which are multiples of `unit_bytes`.
    fn new(
        device: &Device,
        bytes: usize,
        unit_bytes: usize,
        min_chunk_bytes: usize,
    ) -> Option<Self> {
        // The driver serializes its own copies from pageable memory, so concurrent streams stage sooner.
        let min_chunk_count = device.copy_threads().map_or(8, |_| 1);
        if device.is_cpu()
            || bytes < min_chunk_count * min_chunk_bytes
            || unit_bytes > STAGING_BUFFER_BYTES
        {
            return None;
        }
        // With two threads, even one core overlaps its `memcpy` with the bus transfer.
        let default_threads = || rayon::current_num_threads().clamp(2, MAX_WORKER_BUFFERS);
        let max_threads = device.copy_threads().unwrap_or_else(default_threads);
        let target_bytes = (bytes / (2 * max_threads))
            .clamp(min_chunk_bytes.max(unit_bytes), STAGING_BUFFER_BYTES);
        let chunk_bytes = target_bytes / unit_bytes * unit_bytes;
        Some(Self {
            chunk_bytes,
            thread_count: max_threads.min(bytes / chunk_bytes / 2),
        })
    }
}
