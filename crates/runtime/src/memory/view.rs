//! Shared borrows of device memory.

use super::allocation::{Access, Allocation};
use super::range::resolve_range;
use crate::backend::host_memory::pointer_at;
use crate::{Device, Error, Result};
use bytemuck::Pod;
use cyclotome_simt::access_width;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// A shared borrow of contiguous elements of a [`Buffer`](crate::Buffer): the device's `&[T]`.
///
/// It cannot outlive its buffer:
/// ```compile_fail,E0505
/// # use cyclotome_runtime::{Buffer, Device};
/// let buffer = Buffer::<u32>::zeroed(&Device::cpu(), 4).unwrap();
/// let view = buffer.view();
/// drop(buffer);
/// view.to_vec();
/// ```
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    pub(super) allocation: &'a Allocation,
    pub(super) address: u64,
    len: usize,
    element: PhantomData<&'a [T]>,
}

impl<'a, T: Pod> View<'a, T> {
    /// Creates a view of `len` elements at `address`.
    ///
    /// # Safety
    /// The elements must be aligned, and must not be freed or written through any other path during
    /// `'a`. They must be inside `allocation`, or be initialized host memory if that is on the CPU.
    pub(crate) unsafe fn from_raw_parts(
        allocation: &'a Allocation,
        address: u64,
        len: usize,
    ) -> Self {
        Self {
            allocation,
            address,
            len,
            element: PhantomData,
        }
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Returns whether the view has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns the device handle, and thus the stream, that owns the buffer.
    pub fn device(&self) -> &'a Device {
        &self.allocation.device
    }

    /// Narrows the view to `range`.
    ///
    /// # Errors
    /// Returns [`Error::OutOfRange`] if `range` is out of bounds.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = resolve_range(range, self.len)?;
        let address = self.address + (range.start * size_of::<T>()) as u64;
        Ok(Self {
            address,
            len: range.len(),
            ..self
        })
    }

    /// Splits the view into the elements `..index` and `index..`.
    ///
    /// # Errors
    /// Returns [`Error::OutOfRange`] if `index` exceeds the length.
    pub fn split_at(self, index: usize) -> Result<(Self, Self)> {
        Ok((self.slice(..index)?, self.slice(index..)?))
    }

    /// Reinterprets the bytes as elements of type `U`.
    ///
    /// # Errors
    /// Returns [`Error::Misaligned`] if the size in bytes is not a multiple of `U`'s, or if the start is
    /// not aligned for `U` and for the widest load (at most 16 bytes) that divides its size.
    pub fn cast<U: Pod>(self) -> Result<View<'a, U>> {
        const { assert!(size_of::<U>() > 0) };
        let alignment = access_width::<U>().max(align_of::<U>());
        if !self.address.is_multiple_of(alignment as u64)
            || !self.byte_len().is_multiple_of(size_of::<U>())
        {
            return Err(Error::Misaligned {
                multiple: size_of::<U>(),
            });
        }
        Ok(View {
            allocation: self.allocation,
            address: self.address,
            len: self.byte_len() / size_of::<U>(),
            element: PhantomData,
        })
    }

    /// Returns the elements as a slice, without copying, if the device is the CPU.
    pub fn as_host(self) -> Option<&'a [T]> {
        // SAFETY: CPU memory is initialized and aligned, and this view borrows the range for `'a`.
        let as_slice = || unsafe { std::slice::from_raw_parts(pointer_at(self.address), self.len) };
        self.device().is_cpu().then(as_slice)
    }

    /// Returns the elements of a view that is known to be on the CPU.
    ///
    /// # Panics
    /// Panics for any other device.
    #[doc(hidden)]
    #[track_caller]
    pub fn host_slice(self) -> &'a [T] {
        self.as_host().expect("the view must be on the CPU")
    }

    pub(crate) fn byte_len(&self) -> usize {
        self.len * size_of::<T>()
    }

    /// Orders `reader`'s stream after the queued writes to the buffer, and returns the view's address.
    pub(crate) fn prepare_read(&self, reader: &Device) -> Result<u64> {
        self.allocation.prepare_access(reader, Access::Read)?;
        Ok(self.address)
    }
}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = self.allocation.device.id();
        write!(f, "View({} elements on {device})", self.len)
    }
}
