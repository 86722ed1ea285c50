//! Page-locked host memory, and asynchronous copies.

#[cfg(doc)]
use crate::Error;
use crate::backend::host_memory::{ALIGNMENT, align_address, out_of_memory, pointer_at};
use crate::{Device, Event, Result, View, ViewMut};
use bytemuck::Pod;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// A page-locked host array, which a GPU copies to and from at full bus speed. It dereferences to a slice.
///
/// A copy consumes the array, and [`Transfer::wait`] returns it. If the copy fails, the array is freed.
///
/// ```
/// use cyclotome_runtime::{Buffer, Device, Pinned};
///
/// let device = Device::best()?;
/// let buffer = Buffer::from_slice(&device, &[1u32, 2, 3])?;
/// let transfer = Pinned::zeroed(&device, 3)?.download(buffer.view())?;
/// assert_eq!(*transfer.wait()?, [1, 2, 3]);
/// # Ok::<(), cyclotome_runtime::Error>(())
/// ```
pub struct Pinned<T> {
    device: Device,
    base_address: u64,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Pinned<T> {
    /// Allocates `len` zeroed elements.
    ///
    /// # Errors
    /// Returns [`Error::OutOfMemory`] if the memory cannot be page-locked.
    pub fn zeroed(device: &Device, len: usize) -> Result<Self> {
        const { assert!(size_of::<T>() > 0 && align_of::<T>() <= ALIGNMENT) };
        let needed = len as u128 * size_of::<T>() as u128;
        let base_address = match isize::try_from(needed) {
            Ok(bytes) => device.stream().allocate_pinned(bytes as usize)?,
            Err(_) => None,
        };
        let base_address = base_address.ok_or_else(|| out_of_memory(needed))?;
        Ok(Self {
            device: device.clone(),
            base_address,
            len,
            element: PhantomData,
        })
    }

    /// Allocates a copy of `values`.
    ///
    /// # Errors
    /// Returns [`Error::OutOfMemory`] if the memory cannot be page-locked.
    pub fn from_slice(device: &Device, values: &[T]) -> Result<Self> {
        let mut pinned = Self::zeroed(device, values.len())?;
        pinned.copy_from_slice(values);
        Ok(pinned)
    }

    /// Queues a copy of these elements to `target`.
    ///
    /// # Errors
    /// Returns [`Error::WrongShape`] if the lengths differ, and [`Error::Driver`] if the copy cannot
    /// be queued.
    pub fn upload(self, mut target: ViewMut<'_, T>) -> Result<Transfer<T>> {
        // SAFETY: the transfer owns the host memory until the stream has completed the copy.
        Transfer::begin(self, target.device(), |host| unsafe {
            target.queue_upload(host)
        })
    }

    /// Queues a copy of `source` into these elements.
    ///
    /// # Errors
    /// Returns [`Error::WrongShape`] if the lengths differ, and [`Error::Driver`] if the copy cannot
    /// be queued.
    pub fn download(self, source: View<'_, T>) -> Result<Transfer<T>> {
        // SAFETY: the transfer owns the host memory until the stream has completed the copy.
        Transfer::begin(self, source.device(), |host| unsafe {
            source.queue_download(host)
        })
    }

    fn data_pointer(&self) -> *mut T {
        pointer_at(align_address(self.base_address))
    }
}

impl<T: Pod> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is owned, aligned and initialized.
        unsafe { std::slice::from_raw_parts(self.data_pointer(), self.len) }
    }
}

impl<T: Pod> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the memory is owned, aligned and initialized.
        unsafe { std::slice::from_raw_parts_mut(self.data_pointer(), self.len) }
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        // SAFETY: this device allocated the memory, and no pending transfer owns it.
        unsafe {
            self.device
                .stream()
                .free_pinned(self.base_address, self.len * size_of::<T>())
        }
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pinned({} elements)", self.len)
    }
}

/// A queued copy, which owns its host memory until it has completed.
///
/// Dropping it waits for the copy; forgetting it leaks the memory. While it is pending, the host cannot
/// access that memory:
/// ```compile_fail,E0382
/// # use cyclotome_runtime::{Buffer, Device, Pinned};
/// # let device = Device::cpu();
/// let mut buffer = Buffer::<u32>::zeroed(&device, 4).unwrap();
/// let mut host = Pinned::zeroed(&device, 4).unwrap();
/// let transfer = host.upload(buffer.view_mut());
/// host[0] = 1;
/// ```
#[derive(Debug)]
#[must_use = "dropping a transfer waits for it"]
pub struct Transfer<T> {
    // Declared before `host`, so that the copy completes before the memory is freed.
    end: WaitOnDrop,
    host: Pinned<T>,
}

/// An event that is synchronized when dropped.
#[derive(Debug)]
struct WaitOnDrop(Event);

impl<T: Pod> Transfer<T> {
    fn begin(
        mut host: Pinned<T>,
        device: &Device,
        queue: impl FnOnce(&mut [T]) -> Result<()>,
    ) -> Result<Self> {
        match queue(&mut host).and_then(|()| device.record()) {
            Ok(end) => Ok(Self {
                end: WaitOnDrop(end),
                host,
            }),
            Err(error) => device.synchronize().and(Err(error)),
        }
    }

    /// Returns whether the copy has completed, without blocking.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if the copy or earlier work failed.
    pub fn is_done(&self) -> Result<bool> {
        self.end.0.is_reached()
    }

    /// Waits for the copy and returns the host memory.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if the copy or earlier work failed.
    pub fn wait(self) -> Result<Pinned<T>> {
        self.end.0.synchronize()?;
        Ok(self.host)
    }
}

impl Drop for WaitOnDrop {
    fn drop(&mut self) {
        // A failed context runs no more copies, so the memory is unused even after an error.
        self.0.synchronize().ok();
    }
}
