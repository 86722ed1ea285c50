//! Exclusive borrows of device memory.

use super::allocation::{Access, Allocation};
use super::view::View;
use crate::backend::host_memory::pointer_at;
use crate::{Device, Error, Result};
use bytemuck::Pod;
use std::ops::RangeBounds;

/// An exclusive borrow of contiguous elements of a [`Buffer`](crate::Buffer): the device's `&mut [T]`.
///
/// No other view can overlap it:
/// ```compile_fail,E0502
/// # use cyclotome_runtime::{Buffer, Device};
/// let mut buffer = Buffer::<u32>::zeroed(&Device::cpu(), 4).unwrap();
/// let source = buffer.view();
/// buffer.view_mut().copy_from(source);
/// ```
/// It cannot be copied:
/// ```compile_fail,E0382
/// # use cyclotome_runtime::{Buffer, Device};
/// let mut buffer = Buffer::<u32>::zeroed(&Device::cpu(), 4).unwrap();
/// let view = buffer.view_mut();
/// let (mut front, mut all) = (view.slice(..2).unwrap(), view);
/// ```
/// It cannot be used while a host slice borrows it:
/// ```compile_fail,E0499
/// # use cyclotome_runtime::{Buffer, Device};
/// let mut buffer = Buffer::<u32>::zeroed(&Device::cpu(), 4).unwrap();
/// let mut view = buffer.view_mut();
/// let host = view.as_host_mut().unwrap();
/// view.fill(1);
/// host[0] = 2;
/// ```
#[derive(Debug)]
pub struct ViewMut<'a, T: Pod>(View<'a, T>);

impl<'a, T: Pod> ViewMut<'a, T> {
    /// Creates an exclusive view of `len` elements at `address`.
    ///
    /// # Safety
    /// The conditions of [`View::from_raw_parts`] apply. The elements must also be writable, and must
    /// not be read through any other path during `'a`.
    pub(crate) unsafe fn from_raw_parts(
        allocation: &'a mut Allocation,
        address: u64,
        len: usize,
    ) -> Self {
        // SAFETY: the caller guarantees exclusive access, which implies shared access.
        Self(unsafe { View::from_raw_parts(allocation, address, len) })
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns whether the view has no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the device handle, and thus the stream, that owns the buffer.
    pub fn device(&self) -> &'a Device {
        self.0.device()
    }

    /// Borrows the elements for reading.
    pub fn view(&self) -> View<'_, T> {
        self.0
    }

    /// Reborrows the elements, so that they can be passed on without consuming this view.
    pub fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0)
    }

    /// Narrows the view to `range`.
    ///
    /// # Errors
    /// Returns [`Error::OutOfRange`] if `range` is out of bounds.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(range).map(Self)
    }

    /// Splits the view into the elements `..index` and `index..`.
    ///
    /// # Errors
    /// Returns [`Error::OutOfRange`] if `index` exceeds the length.
    pub fn split_at(self, index: usize) -> Result<(Self, Self)> {
        let (front, back) = self.0.split_at(index)?;
        Ok((Self(front), Self(back)))
    }

    /// Reinterprets the bytes as elements of type `U`.
    ///
    /// # Errors
    /// Returns [`Error::Misaligned`] under the conditions of [`View::cast`].
    pub fn cast<U: Pod>(self) -> Result<ViewMut<'a, U>> {
        self.0.cast().map(ViewMut)
    }

    /// Returns the elements as a mutable slice, without copying, if the device is the CPU.
    pub fn as_host_mut(&mut self) -> Option<&mut [T]> {
        let (start, len) = (pointer_at(self.0.address), self.len());
        // SAFETY: CPU memory is initialized and aligned, and this view borrows the range exclusively.
        let as_slice = || unsafe { std::slice::from_raw_parts_mut(start, len) };
        self.device().is_cpu().then(as_slice)
    }

    /// Returns the elements of a view that is known to be on the CPU.
    ///
    /// # Panics
    /// Panics for any other device.
    #[doc(hidden)]
    #[track_caller]
    pub fn host_slice_mut(&mut self) -> &mut [T] {
        self.as_host_mut().expect("the view must be on the CPU")
    }

    /// Queues a copy of `source` into this view.
    ///
    /// # Errors
    /// Returns [`Error::WrongShape`] if the lengths differ, [`Error::WrongDevice`] if the devices
    /// differ, and [`Error::Driver`] if the copy cannot be queued.
    pub fn copy_from(&mut self, source: View<'_, T>) -> Result<()> {
        Error::check_shape("length", self.len(), source.len())?;
        let from = source.prepare_read(self.device())?;
        if self.is_empty() {
            return Ok(());
        }
        let to = self.prepare_write(self.device())?;
        // SAFETY: both views have this size and are on this device, and the borrows make them disjoint.
        unsafe { self.device().stream().copy(to, from, source.byte_len()) }
    }

    /// Sets every element to `value`.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if the fill cannot be queued.
    pub fn fill(&mut self, value: T) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let (to, pattern) = (
            self.prepare_write(self.device())?,
            bytemuck::bytes_of(&value),
        );
        // SAFETY: the range is this view, whose size is a multiple of the pattern's.
        unsafe { self.device().stream().fill(to, self.0.byte_len(), pattern) }
    }

    /// Orders `writer`'s stream after all queued uses of the buffer, and returns the view's address.
    pub(crate) fn prepare_write(&mut self, writer: &Device) -> Result<u64> {
        self.0.allocation.prepare_access(writer, Access::Write)?;
        Ok(self.0.address)
    }
}
