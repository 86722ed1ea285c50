//! Repeated operations leak neither device memory nor host heap memory.

use crate::jobs;
use cyclotome::runtime::testing::probed_emulator;
use cyclotome::zk::field::Goldilocks;
use cyclotome::{Buffer, Result};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// The net bytes allocated by this thread. A per-thread counter excludes concurrent tests.
    static HEAP_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

// SAFETY: both methods forward their arguments unchanged to the system allocator.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP_BYTES.set(HEAP_BYTES.get() + layout.size() as isize);
        // SAFETY: `GlobalAlloc::alloc` requires `layout` to have a nonzero size.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP_BYTES.set(HEAP_BYTES.get() - layout.size() as isize);
        // SAFETY: `pointer` was returned by `alloc`, and thus by `System`, for this `layout`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn memory_usage_is_unchanged_after_100_000_operations() -> Result<()> {
    let _guard = crate::EMULATOR_LOCK.write();
    // With several workers, one thread may free what another allocated, which would skew the counter.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    pool.unwrap().install(check_memory_usage_is_constant)
}

fn check_memory_usage_is_constant() -> Result<()> {
    let (device, probe) = probed_emulator(1 << 30);
    let run_ntt = jobs::prepare_ntt(&device, 4)?;
    let run_bootstrap = jobs::prepare_bootstrap(&device, &jobs::CLASSIC_KEYS, false)?;
    let shared = Buffer::from_slice(&device, &[Goldilocks::new(1)])?;
    // One round has about 10,000 operations, mostly cheap ones because the emulator is slow.
    let run_round = || -> Result<_> {
        for step in 0..2500 {
            // A buffer records each stream that reads it, and that list must not grow without bound.
            let mut copy = Buffer::zeroed(&device.new_stream()?, 1)?;
            copy.view_mut().copy_from(shared.view())?;
            copy.to_vec()?;
            if step % 10 == 0 {
                run_ntt()?;
            }
            if step % 250 == 0 {
                run_bootstrap()?;
            }
        }
        Ok((probe.device_bytes(), probe.pinned_bytes(), HEAP_BYTES.get()))
    };
    let baseline = run_round()?;
    for _ in 0..10 {
        assert_eq!(run_round()?, baseline);
    }
    Ok(())
}
