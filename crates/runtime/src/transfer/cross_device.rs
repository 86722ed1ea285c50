//! Copies between any two devices.

use crate::{Buffer, Device, Error, Result, View, ViewMut};
use bytemuck::Pod;

impl<T: Pod> View<'_, T> {
    /// Copies the elements to a new buffer on `device`, as [`ViewMut::copy_across`] does.
    ///
    /// # Errors
    /// Returns [`Error::OutOfMemory`] if the buffer cannot be allocated, and [`Error::Driver`] if the
    /// copy or earlier work fails.
    pub fn to_device(self, device: &Device) -> Result<Buffer<T>> {
        let mut copy = Buffer::for_overwrite(device, self.len())?;
        copy.view_mut().copy_across(self)?;
        Ok(copy)
    }
}

impl<T: Pod> ViewMut<'_, T> {
    /// Copies `source`, which may be on any device, into this view.
    ///
    /// Within one device this is [`copy_from`](Self::copy_from). Otherwise the call blocks until the
    /// copy has completed; between two GPUs the elements pass through page-locked host memory.
    ///
    /// # Errors
    /// Returns [`Error::WrongShape`] if the lengths differ, and [`Error::Driver`] if the copy or earlier
    /// work fails.
    pub fn copy_across(&mut self, source: View<'_, T>) -> Result<()> {
        let _span = tracing::debug_span!("copy_across", bytes = source.byte_len()).entered();
        Error::check_shape("length", self.len(), source.len())?;
        if source.device().id() == self.device().id() {
            return self.copy_from(source);
        }
        if let Some(host) = source.as_host() {
            return self.copy_from_slice(host);
        }
        if let Some(host) = self.as_host_mut() {
            return source.copy_to_slice(host);
        }
        let source = source.cast::<u8>()?;
        self.write_chunks(|offset, chunk| {
            source
                .slice(offset..offset + chunk.len())?
                .download_unstaged(chunk)
        })
    }
}
