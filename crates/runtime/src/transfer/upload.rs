//! Copies from host memory to a device.

use super::plan::{CPU_CHUNK_BYTES, StagingPlan};
use crate::{Error, Result, ViewMut, zeroed_vec};
use bytemuck::Pod;
use rayon::prelude::*;

/// `write_rows` zeroes rows in batches of about this many bytes. A batch is still in the L1 cache when
/// its rows are written, so zeroing adds no pass over main memory.
const ZEROING_BATCH_BYTES: usize = 8 << 10;

impl<T: Pod> ViewMut<'_, T> {
    /// Copies `host` into this view, and blocks until the copy has completed.
    ///
    /// # Errors
    /// Returns [`Error::WrongShape`] if the lengths differ, and [`Error::Driver`] if the copy or earlier
    /// work fails.
    #[doc(alias = "upload")]
    pub fn copy_from_slice(&mut self, host: &[T]) -> Result<()> {
        let bytes = self.view().byte_len();
        let _span = tracing::debug_span!("upload", bytes).entered();
        let Some(plan) = StagingPlan::for_bytes(self.device(), bytes) else {
            // SAFETY: `host` stays borrowed until the stream is idle.
            let queued = unsafe { self.queue_upload(host) };
            return queued.and(self.device().synchronize());
        };
        Error::check_shape("length", self.len(), host.len())?;
        let host: &[u8] = bytemuck::cast_slice(host);
        self.upload_staged(plan, |offset, chunk| {
            chunk.copy_from_slice(&host[offset..][..chunk.len()]);
            Ok(())
        })
    }

    /// Fills this view with rows of `row_len` elements that `write(row_index, row)` computes on the
    /// host, and blocks until all are uploaded.
    ///
    /// This saves a full host copy of data that is computed or decoded. `write` is called from several
    /// threads. It receives each row zeroed, so an element that it skips is zero.
    ///
    /// ```
    /// use cyclotome_runtime::{Buffer, Device};
    ///
    /// let mut buffer = Buffer::<u32>::for_overwrite(&Device::best()?, 4)?;
    /// buffer.view_mut().write_rows(2, |index, row| row[index] = 1)?;
    /// assert_eq!(buffer.to_vec()?, [1, 0, 0, 1]);
    /// # Ok::<(), cyclotome_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// Returns [`Error::WrongShape`] if the length is not a multiple of `row_len`,
    /// [`Error::OutOfMemory`] if the host has no memory for the rows, and [`Error::Driver`] if the copy
    /// or earlier work fails.
    pub fn write_rows(
        &mut self,
        row_len: usize,
        write: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<()>
    where
        T: Send,
    {
        let row_count = self.len().checked_div(row_len).unwrap_or(0);
        let _span = tracing::debug_span!("write_rows", row_count, row_len).entered();
        Error::check_shape("length for whole rows", row_count * row_len, self.len())?;
        if self.is_empty() {
            return Ok(());
        }
        let write_from = |first_row: usize, rows: &mut [T]| {
            for (index, row) in (first_row..).zip(rows.chunks_mut(row_len)) {
                write(index, row);
            }
        };
        let row_bytes = row_len * size_of::<T>();
        let batch_rows = (ZEROING_BATCH_BYTES / row_bytes).max(1);
        let zero_and_write = |first_row: usize, batch: &mut [T]| {
            bytemuck::fill_zeroes(batch);
            write_from(first_row, batch);
        };
        if let Some(host) = self.as_host_mut() {
            let batches = host.par_chunks_mut(batch_rows * row_len).enumerate();
            batches.for_each(|(index, batch)| zero_and_write(index * batch_rows, batch));
            return Ok(());
        }
        if let Some(plan) = StagingPlan::for_rows(self.device(), row_count * row_bytes, row_bytes) {
            return self.upload_staged(plan, |offset, chunk| {
                let batches = bytemuck::cast_slice_mut(chunk).chunks_mut(batch_rows * row_len);
                for (first_row, batch) in (offset / row_bytes..).step_by(batch_rows).zip(batches) {
                    zero_and_write(first_row, batch);
                }
                Ok(())
            });
        }
        let mut host = zeroed_vec(self.len())?;
        write_from(0, &mut host);
        self.copy_from_slice(&host)
    }

    /// Calls `write(byte_offset, chunk)` from several threads for non-empty chunks that cover this view,
    /// and blocks until all are uploaded. `write` must set every byte, since `chunk` is not zeroed.
    pub(super) fn write_chunks(
        &mut self,
        write: impl Fn(usize, &mut [u8]) -> Result<()> + Sync,
    ) -> Result<()> {
        let mut bytes = self.reborrow().cast::<u8>()?;
        if bytes.is_empty() {
            return Ok(());
        }
        if let Some(host) = bytes.as_host_mut() {
            let chunks = host.par_chunks_mut(CPU_CHUNK_BYTES).enumerate();
            return chunks.try_for_each(|(index, chunk)| write(index * CPU_CHUNK_BYTES, chunk));
        }
        if let Some(plan) = StagingPlan::for_bytes(bytes.device(), bytes.len()) {
            return bytes.upload_staged(plan, write);
        }
        let mut host = zeroed_vec(bytes.len())?;
        write(0, &mut host)?;
        bytes.copy_from_slice(&host)
    }

    /// Uploads the chunks that `write(byte_offset, chunk)` produces in staging buffers.
    fn upload_staged(
        &mut self,
        plan: StagingPlan,
        write: impl Fn(usize, &mut [u8]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (device, bytes) = (self.device(), self.view().byte_len());
        let to = self.prepare_write(device)?;
        let offsets = (0..bytes).step_by(plan.chunk_bytes);
        let (staging, stream) = (device.staging(), device.stream());
        staging.copy_chunks(stream, plan.thread_count, offsets, |offset, buffer| {
            let len = plan.chunk_bytes.min(bytes - offset);
            // SAFETY: the chunks are disjoint parts of the exclusively borrowed view, and `copy_chunks`
            // waits for its earlier uses.
            unsafe { buffer.upload(to + offset as u64, len, |chunk| write(offset, chunk)) }
        })
    }

    /// Queues a copy of `host` into this view.
    ///
    /// # Safety
    /// `host` must stay alive and unchanged until the stream has completed the copy.
    pub(super) unsafe fn queue_upload(&mut self, host: &[T]) -> Result<()> {
        Error::check_shape("length", self.len(), host.len())?;
        if self.is_empty() {
            return Ok(());
        }
        let to = self.prepare_write(self.device())?;
        // SAFETY: the view is as long as `host`, which the caller keeps alive and unchanged.
        unsafe {
            self.device()
                .stream()
                .upload(to, bytemuck::cast_slice(host))
        }
    }
}
