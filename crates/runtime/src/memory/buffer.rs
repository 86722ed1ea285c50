//! Owned, typed device memory.

use super::allocation::Allocation;
#[cfg(doc)]
use crate::Error;
use crate::backend::host_memory::ALIGNMENT;
use crate::{Device, Result, View, ViewMut};
use bytemuck::Pod;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// An array of `T` in a device's memory.
///
/// It is owned by the stream of the [`Device`] handle that created it. It can be dropped at any time:
/// its memory returns to the pool once the work that uses it has completed. Any method that accesses
/// a GPU returns [`Error::Driver`] if the driver reports a failure.
///
/// ```
/// use cyclotome_runtime::{Buffer, Device};
///
/// let mut buffer = Buffer::from_slice(&Device::best()?, &[1u64, 2, 3])?;
/// buffer.slice_mut(1..)?.fill(7)?;
/// assert_eq!(buffer.to_vec()?, [1, 7, 7]);
/// # Ok::<(), cyclotome_runtime::Error>(())
/// ```
pub struct Buffer<T> {
    allocation: Allocation,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Allocates `len` elements without initializing them. Until they are overwritten, they may hold the
    /// data of a buffer that was dropped earlier.
    ///
    /// # Errors
    /// Returns [`Error::OutOfMemory`] if the buffer cannot be allocated.
    pub fn for_overwrite(device: &Device, len: usize) -> Result<Self> {
        const { assert!(size_of::<T>() > 0 && align_of::<T>() <= ALIGNMENT) };
        Ok(Self {
            allocation: Allocation::new::<T>(device, len)?,
            len,
            element: PhantomData,
        })
    }

    /// Allocates `len` zeroed elements.
    ///
    /// # Errors
    /// Returns [`Error::OutOfMemory`] if the buffer cannot be allocated.
    pub fn zeroed(device: &Device, len: usize) -> Result<Self> {
        let mut buffer = Self::for_overwrite(device, len)?;
        if !device.is_cpu() {
            buffer.fill(T::zeroed())?;
        }
        Ok(buffer)
    }

    /// Copies `values` to a new buffer on `device`, and blocks until the copy has completed.
    ///
    /// # Errors
    /// Returns [`Error::OutOfMemory`] if the buffer cannot be allocated.
    pub fn from_slice(device: &Device, values: &[T]) -> Result<Self> {
        let mut buffer = Self::for_overwrite(device, values.len())?;
        buffer.view_mut().copy_from_slice(values)?;
        Ok(buffer)
    }

    /// Queues a copy to a new buffer on the same device and stream.
    ///
    /// # Errors
    /// Returns [`Error::OutOfMemory`] if the buffer cannot be allocated.
    pub fn try_clone(&self) -> Result<Self> {
        self.view().to_buffer()
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Returns whether the buffer has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns the device handle, and thus the stream, that owns the buffer.
    pub fn device(&self) -> &Device {
        &self.allocation.device
    }

    /// Borrows all elements.
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: the allocation holds `len` aligned elements, and `self` is borrowed.
        unsafe { View::from_raw_parts(&self.allocation, self.allocation.address(), self.len) }
    }

    /// Borrows all elements for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        let address = self.allocation.address();
        // SAFETY: the allocation holds `len` aligned elements, and `self` is borrowed exclusively.
        unsafe { ViewMut::from_raw_parts(&mut self.allocation, address, self.len) }
    }

    /// Borrows the elements in `range`.
    ///
    /// # Errors
    /// Returns [`Error::OutOfRange`] if `range` is out of bounds.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.view().slice(range)
    }

    /// Borrows the elements in `range` for writing.
    ///
    /// # Errors
    /// Returns [`Error::OutOfRange`] if `range` is out of bounds.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.view_mut().slice(range)
    }

    /// Sets every element to `value`.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if the fill cannot be queued.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.view_mut().fill(value)
    }

    /// Waits for queued writes to the elements and copies them into a new vector.
    ///
    /// # Errors
    /// Returns the errors of [`View::to_vec`].
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }
}

impl<T: Pod> View<'_, T> {
    /// Queues a copy of the elements to a new buffer on the same device and stream.
    ///
    /// # Errors
    /// Returns [`Error::OutOfMemory`] if the buffer cannot be allocated.
    pub fn to_buffer(self) -> Result<Buffer<T>> {
        let mut copy = Buffer::for_overwrite(self.device(), self.len())?;
        copy.view_mut().copy_from(self)?;
        Ok(copy)
    }
}

impl<'a, T: Pod> From<&'a Buffer<T>> for View<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.view()
    }
}

impl<'a, T: Pod> From<&'a mut Buffer<T>> for ViewMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.view_mut()
    }
}

impl<T: Pod> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} elements on {})", self.len, self.device().id())
    }
}
