//! Copies from a device to host memory.

use super::plan::{CPU_CHUNK_BYTES, StagingPlan};
use crate::{Error, Result, View, zeroed_vec};
use bytemuck::Pod;
use rayon::prelude::*;

impl<T: Pod> View<'_, T> {
    /// Waits for queued writes to the elements and copies them into `host`.
    ///
    /// # Errors
    /// Returns [`Error::WrongShape`] if the lengths differ, and [`Error::Driver`] if the copy or earlier
    /// work fails.
    #[doc(alias = "download")]
    pub fn copy_to_slice(self, host: &mut [T]) -> Result<()> {
        let _span = tracing::debug_span!("download", bytes = self.byte_len()).entered();
        let device = self.device();
        let Some(plan) = StagingPlan::for_bytes(device, self.byte_len()) else {
            return self.download_unstaged(host);
        };
        Error::check_shape("length", self.len(), host.len())?;
        let addresses = (self.prepare_read(device)?..).step_by(plan.chunk_bytes);
        let chunks = bytemuck::cast_slice_mut(host)
            .chunks_mut(plan.chunk_bytes)
            .zip(addresses);
        let (staging, stream) = (device.staging(), device.stream());
        staging.copy_chunks(stream, plan.thread_count, chunks, |(to, from), buffer| {
            // SAFETY: the chunk is inside the borrowed view, and `copy_chunks` waits for its writes.
            to.copy_from_slice(unsafe { buffer.download(from, to.len())? });
            Ok(())
        })
    }

    /// Waits for queued writes to the elements and copies them into a new vector.
    ///
    /// # Errors
    /// Returns [`Error::OutOfMemory`] if the vector cannot be allocated, and [`Error::Driver`] if the
    /// copy or earlier work fails.
    pub fn to_vec(self) -> Result<Vec<T>> {
        let mut values = zeroed_vec(self.len())?;
        self.copy_to_slice(&mut values)?;
        Ok(values)
    }

    /// Copies the elements into `host` with a single driver call, and waits for it.
    pub(super) fn download_unstaged(self, host: &mut [T]) -> Result<()> {
        // SAFETY: `host` stays borrowed until the stream is idle.
        let queued = unsafe { self.queue_download(host) };
        queued.and(self.device().synchronize())
    }

    /// Queues a copy of the elements into `host`.
    ///
    /// # Safety
    /// `host` must stay alive and unused until the stream has completed the copy.
    pub(super) unsafe fn queue_download(self, host: &mut [T]) -> Result<()> {
        Error::check_shape("length", self.len(), host.len())?;
        if self.is_empty() {
            return Ok(());
        }
        let from = self.prepare_read(self.device())?;
        // SAFETY: the view is as long as `host`, which the caller keeps alive and unused.
        unsafe {
            self.device()
                .stream()
                .download(bytemuck::cast_slice_mut(host), from)
        }
    }

    /// Waits for queued writes to the elements, and calls `read(byte_offset, chunk)` from several
    /// threads for non-empty chunks that cover them.
    pub(super) fn read_chunks(self, read: impl Fn(usize, &[u8]) + Sync) -> Result<()> {
        let (device, bytes) = (self.device(), self.cast::<u8>()?);
        if let Some(host) = bytes.as_host() {
            let chunks = host.par_chunks(CPU_CHUNK_BYTES).enumerate();
            chunks.for_each(|(index, chunk)| read(index * CPU_CHUNK_BYTES, chunk));
        } else if let Some(plan) = StagingPlan::for_bytes(device, bytes.len()) {
            let from = bytes.prepare_read(device)?;
            let offsets = (0..bytes.len()).step_by(plan.chunk_bytes);
            let (staging, stream) = (device.staging(), device.stream());
            staging.copy_chunks(stream, plan.thread_count, offsets, |offset, buffer| {
                let len = plan.chunk_bytes.min(bytes.len() - offset);
                // SAFETY: the chunk is inside the borrowed view, and `copy_chunks` waits for its writes.
                let chunk = unsafe { buffer.download(from + offset as u64, len)? };
                read(offset, chunk);
                Ok(())
            })?;
        } else if !bytes.is_empty() {
            read(0, &bytes.to_vec()?);
        }
        Ok(())
    }
}
