//! The global allocator of this test binary, which counts and limits the allocations of each thread.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    ptr,
};

thread_local! {
    static ALLOCATED_BYTES: Cell<usize> = const { Cell::new(0) };
    static MAX_ALLOCATION_BYTES: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// Records a request for `size` bytes, and returns whether it is within the thread's limit.
fn record_request(size: usize) -> bool {
    ALLOCATED_BYTES.set(ALLOCATED_BYTES.get().saturating_add(size));
    size <= MAX_ALLOCATION_BYTES.get()
}

// SAFETY: each method forwards its arguments to `System`, or reports failure with a null pointer.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !record_request(layout.size()) {
            return ptr::null_mut();
        }
        // SAFETY: the caller guarantees that `layout` has a nonzero size.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if !record_request(layout.size()) {
            return ptr::null_mut();
        }
        // SAFETY: the caller guarantees that `layout` has a nonzero size.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `pointer` came from this allocator with `layout`, and therefore from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Returns the result of `run`, and the total size of this thread's allocations during it.
pub fn count_allocated_bytes<T>(run: impl FnOnce() -> T) -> (T, usize) {
    ALLOCATED_BYTES.set(0);
    (run(), ALLOCATED_BYTES.get())
}

/// Calls `run` while this thread's allocations of more than `max_bytes` fail.
pub fn with_allocation_limit<T>(max_bytes: usize, run: impl FnOnce() -> T) -> T {
    MAX_ALLOCATION_BYTES.set(max_bytes);
    let result = run();
    MAX_ALLOCATION_BYTES.set(usize::MAX);
    result
}
