//! Emulated memory, in which every access is checked.

use super::fault::{Fault, MemoryAccess};
use crate::hardware::access_width;
use bytemuck::Pod;
use core::ops::Range;

/// An address holds its buffer's index plus one above this many offset bits, so that an overrun cannot
/// reach another buffer.
const OFFSET_BITS: u32 = 40;
/// The initial contents of a buffer, so that a read before a write corrupts the result.
const POISON_BYTE: u8 = 0x5b;

/// Returns the byte range of a `T` at `offset`, or raises a fault if it is misaligned or exceeds `len`.
#[inline]
fn check_access<T>(space: &'static str, offset: usize, len: usize) -> Range<usize> {
    let size = size_of::<T>();
    let access = MemoryAccess {
        space,
        offset,
        size,
    };
    if offset + size > len {
        Fault::OutOfBounds(access).raise();
    }
    if !offset.is_multiple_of(access_width::<T>()) {
        Fault::Misaligned(access).raise();
    }
    offset..offset + size
}

/// The buffers of one emulated device.
#[derive(Default)]
pub struct GlobalMemory {
    buffers: Vec<Box<[u8]>>,
    free_indices: Vec<usize>,
    used_bytes: usize,
}

impl GlobalMemory {
    /// Allocates a buffer and returns its address.
    pub fn allocate(&mut self, bytes: usize) -> u64 {
        let index = self.free_indices.pop().unwrap_or_else(|| {
            self.buffers.push(Box::default());
            self.buffers.len() - 1
        });
        self.buffers[index] = vec![POISON_BYTE; bytes].into();
        self.used_bytes += bytes;
        (index as u64 + 1) << OFFSET_BITS
    }

    /// Frees the buffer at `address`.
    pub fn free(&mut self, address: u64) {
        let (index, _) = Self::split_address(address);
        self.used_bytes -= core::mem::take(&mut self.buffers[index]).len();
        self.free_indices.push(index);
    }

    /// Returns the total size of all buffers.
    pub fn used_bytes(&self) -> usize {
        self.used_bytes
    }

    /// Returns the `len` bytes at `address`, for copies to and from the host.
    ///
    /// # Panics
    /// Panics if the range is not inside a buffer.
    pub fn bytes_mut(&mut self, address: u64, len: usize) -> &mut [u8] {
        let (index, offset) = Self::split_address(address);
        &mut self.buffers[index][offset..offset + len]
    }

    #[inline]
    pub(crate) fn load<T: Pod>(&mut self, address: u64) -> T {
        bytemuck::pod_read_unaligned(self.element_bytes::<T>(address))
    }

    #[inline]
    pub(crate) fn store<T: Pod>(&mut self, address: u64, value: T) {
        self.element_bytes::<T>(address)
            .copy_from_slice(bytemuck::bytes_of(&value));
    }

    #[inline]
    fn element_bytes<T>(&mut self, address: u64) -> &mut [u8] {
        let (index, offset) = Self::split_address(address);
        let buffer = self
            .buffers
            .get_mut(index)
            .map_or(&mut [][..], |buffer| buffer);
        let range = check_access::<T>("global", offset, buffer.len());
        &mut buffer[range]
    }

    /// Splits an address into the buffer's index and the offset in it.
    #[inline]
    fn split_address(address: u64) -> (usize, usize) {
        let index = ((address >> OFFSET_BITS) as usize).wrapping_sub(1);
        (index, (address % (1 << OFFSET_BITS)) as usize)
    }
}

/// The shared memory of one block.
pub(crate) struct SharedMemory {
    bytes: Vec<u8>,
    is_initialized: Vec<bool>,
}

impl SharedMemory {
    pub(super) fn new(len: usize) -> Self {
        Self {
            bytes: vec![0; len],
            is_initialized: vec![false; len],
        }
    }

    #[inline]
    pub(crate) fn load<T: Pod>(&self, address: u32) -> T {
        let range = check_access::<T>("shared", address as usize, self.bytes.len());
        if !self.is_initialized[range.clone()]
            .iter()
            .fold(true, |all, &byte| all & byte)
        {
            Fault::Uninitialized(MemoryAccess {
                space: "shared",
                offset: range.start,
                size: range.len(),
            })
            .raise();
        }
        bytemuck::pod_read_unaligned(&self.bytes[range])
    }

    #[inline]
    pub(crate) fn store<T: Pod>(&mut self, address: u32, value: T) {
        let range = self.store_pending(address, value);
        self.set_initialized(range, true);
    }

    /// Stores `value`, but marks its range as uninitialized, and returns that range.
    #[inline]
    pub(super) fn store_pending<T: Pod>(&mut self, address: u32, value: T) -> Range<usize> {
        let range = check_access::<T>("shared", address as usize, self.bytes.len());
        self.bytes[range.clone()].copy_from_slice(bytemuck::bytes_of(&value));
        self.set_initialized(range.clone(), false);
        range
    }

    #[inline]
    pub(super) fn set_initialized(&mut self, range: Range<usize>, is_initialized: bool) {
        self.is_initialized[range].fill(is_initialized);
    }
}
