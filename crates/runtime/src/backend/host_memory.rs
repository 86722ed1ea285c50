//! Host memory: its capacity, and allocation that fails with an error instead of aborting.

use crate::{DeviceId, Error, Result};
use bytemuck::Pod;
use std::alloc::{self, Layout};
use std::slice;
use std::sync::LazyLock;
use sysinfo::{CGroupLimits, MemoryRefreshKind, RefreshKind, System};

/// The alignment of every buffer. Host allocations are padded by this many bytes.
pub const ALIGNMENT: usize = 64;

/// Cached, because the query reads several system files.
static TOTAL_BYTES: LazyLock<usize> = LazyLock::new(|| Capacity::query().total);

/// The bytes of memory that this process may use.
#[derive(Debug, PartialEq)]
struct Capacity {
    total: usize,
    available: usize,
}

impl Capacity {
    fn query() -> Self {
        let system = System::new_with_specifics(
            RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
        );
        let Some(system) = system.ok().filter(|system| system.total_memory() > 0) else {
            // The operating system reports no size, so only the allocator limits memory.
            return Self {
                total: isize::MAX as usize,
                available: isize::MAX as usize,
            };
        };
        let machine = Self {
            total: system.total_memory() as usize,
            available: system.available_memory() as usize,
        };
        system
            .cgroup_limits()
            .into_iter()
            .fold(machine, Self::limited_by)
    }

    /// Applies a container's limit. Its page cache can be evicted, so it counts as available.
    fn limited_by(self, container: CGroupLimits) -> Self {
        let unused = container.total_memory.saturating_sub(container.rss);
        Self {
            total: self.total.min(container.total_memory as usize),
            available: self.available.min(unused as usize),
        }
    }
}

/// Returns the size of the machine's memory, or the container's limit if that is lower.
pub fn total_bytes() -> usize {
    *TOTAL_BYTES
}

/// Returns the part of [`total_bytes`] that is available now.
pub fn available_bytes() -> usize {
    Capacity::query().available
}

/// Returns the error for a failed host allocation of `needed` bytes.
pub fn out_of_memory(needed: u128) -> Error {
    Error::OutOfMemory {
        device: DeviceId::Cpu,
        needed,
        available: available_bytes(),
    }
}

/// Returns whether `bytes` is at most [`total_bytes`]. With overcommit a larger allocation can succeed,
/// and the process is then killed when it touches the memory.
fn is_within_capacity(bytes: u128) -> bool {
    // Small allocations skip the first, slow query.
    bytes <= 1 << 20 || bytes <= total_bytes() as u128
}

/// Advises the kernel to back `memory`, which has not been touched yet, with transparent huge pages.
#[cfg(target_os = "linux")]
fn advise_huge_pages(memory: &mut [u8]) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let offset = memory
        .as_ptr()
        .align_offset(HUGE_PAGE_BYTES)
        .min(memory.len());
    let pages = &mut memory[offset..];
    let bytes = pages.len() / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    if bytes > 0 {
        // SAFETY: the range consists of whole pages of the slice, and the advice changes no contents.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_: &mut [u8]) {}

/// Allocates a vector of `len` zeroed elements, without aborting on failure as `vec!` does.
///
/// Where the system allows, the vector is backed by huge pages. It then incurs far fewer page faults
/// as the target of a large copy.
///
/// # Errors
/// Returns [`Error::OutOfMemory`] if the allocation fails or exceeds the host's memory.
pub fn zeroed_vec<T: Pod>(len: usize) -> Result<Vec<T>> {
    let bytes = len as u128 * size_of::<T>() as u128;
    let values = is_within_capacity(bytes).then(|| bytemuck::allocation::try_zeroed_vec(len));
    let mut values = values
        .and_then(Result::ok)
        .ok_or_else(|| out_of_memory(bytes))?;
    advise_huge_pages(bytemuck::cast_slice_mut(&mut values));
    Ok(values)
}

/// Converts a host address, whose provenance has been exposed, to a pointer.
pub fn pointer_at<T>(address: u64) -> *mut T {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

/// Returns the address at which the data of the allocation at `address` starts.
pub fn align_address(address: u64) -> u64 {
    address.next_multiple_of(ALIGNMENT as u64)
}

/// Pads instead of aligning, so that the allocator can use `calloc` and return untouched zero pages.
fn padded_layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes + ALIGNMENT, 1).ok()
}

/// Allocates zeroed memory that holds `bytes` from [`align_address`] of the result. Returns `None` if
/// the host is out of memory.
pub fn allocate(bytes: usize) -> Option<u64> {
    if !is_within_capacity(bytes as u128) {
        return None;
    }
    // SAFETY: the padding makes the size positive.
    let start = unsafe { alloc::alloc_zeroed(padded_layout(bytes)?) };
    if start.is_null() {
        return None;
    }
    // SAFETY: the range is inside the new allocation, which is initialized and not yet shared.
    advise_huge_pages(unsafe { slice::from_raw_parts_mut(start, bytes) });
    Some(start.expose_provenance() as u64)
}

/// Frees host memory.
///
/// # Safety
/// `address` must come from `allocate(bytes)`, and must no longer be in use.
pub unsafe fn free(address: u64, bytes: usize) {
    if let Some(layout) = padded_layout(bytes) {
        // SAFETY: `allocate(bytes)` used the same layout.
        unsafe { alloc::dealloc(pointer_at(address), layout) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_limits_the_capacity() {
        let capacity = |total, available| Capacity { total, available };
        let container = |total_memory, rss| CGroupLimits {
            total_memory,
            rss,
            ..CGroupLimits::default()
        };
        assert_eq!(capacity(64, 40).limited_by(container(8, 3)), capacity(8, 5));
        assert_eq!(
            capacity(64, 40).limited_by(container(64, 3)),
            capacity(64, 40)
        );
    }
}
