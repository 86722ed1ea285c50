//! The stub's contexts, handles and memory.

use crate::discovery::MEMORY_BYTES;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

/// The handle of GPU 0's primary context. Those of the other GPUs follow it.
pub const FIRST_PRIMARY_CONTEXT: usize = 0x100;
/// The handle of every context from `cuCtxCreate`.
pub const CREATED_CONTEXT: usize = 1;

thread_local! {
    pub static CONTEXT_STACK: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

pub static STATE: Mutex<State> = Mutex::new(State {
    objects: BTreeMap::new(),
    next_id: 1,
    allocations: BTreeMap::new(),
    pending_accesses: BTreeMap::new(),
    used_bytes: 0,
    cached_bytes: 0,
    retain_count: 0,
});

pub struct State {
    /// The live streams, events, pools and modules, by handle.
    pub objects: BTreeMap<usize, Object>,
    next_id: usize,
    /// Device and pinned allocations, by address.
    pub allocations: BTreeMap<usize, Vec<u8>>,
    /// The address of each queued access that the host has not waited for, by access id.
    pending_accesses: BTreeMap<usize, usize>,
    /// The device memory in live allocations.
    pub used_bytes: usize,
    /// The device memory that a pool retains after frees.
    pub cached_bytes: usize,
    /// The number of unreleased references to primary contexts.
    pub retain_count: usize,
}

pub struct Object {
    context: usize,
    /// For a stream or an event, the ids of the accesses that precede its end.
    pub accesses: BTreeSet<usize>,
}

/// Returns this thread's current context, or 0 if it has none.
pub fn current_context() -> usize {
    CONTEXT_STACK.with_borrow(|stack| stack.last().copied().unwrap_or(0))
}

/// Locks the state for a call that requires a primary context to be current.
pub fn lock_in_context() -> MutexGuard<'static, State> {
    assert!(
        current_context() >= FIRST_PRIMARY_CONTEXT,
        "no primary context is current"
    );
    STATE.lock().unwrap()
}

impl State {
    pub fn free_bytes(&self) -> usize {
        MEMORY_BYTES - self.used_bytes - self.cached_bytes
    }

    /// Creates an object in the current context and returns its handle.
    pub fn create_object(&mut self) -> usize {
        let (context, accesses) = (current_context(), BTreeSet::new());
        self.next_id += 1;
        self.objects
            .insert(self.next_id, Object { context, accesses });
        self.next_id
    }

    /// Returns a live object of the current context.
    pub fn object(&mut self, handle: usize) -> &mut Object {
        let object = self
            .objects
            .get_mut(&handle)
            .expect("the handle is not live");
        assert_eq!(
            object.context,
            current_context(),
            "the wrong context is current"
        );
        object
    }

    pub fn destroy_object(&mut self, handle: usize) {
        self.object(handle);
        self.objects.remove(&handle);
    }

    /// Allocates memory that is aligned like the driver's, and returns its address.
    pub fn allocate(&mut self, bytes: usize) -> usize {
        const ALIGNMENT: usize = 256;
        let mut memory = vec![0x5b; bytes + ALIGNMENT];
        let address = memory
            .as_mut_ptr()
            .expose_provenance()
            .next_multiple_of(ALIGNMENT);
        memory.truncate(bytes); // Keeps the capacity, and records the size.
        self.allocations.insert(address, memory);
        address
    }

    /// Frees the allocation at `address` and returns its size.
    pub fn free(&mut self, address: usize) -> usize {
        self.allocations
            .remove(&address)
            .expect("the address is not allocated")
            .len()
    }

    /// Records an access to `address` on `stream`, and returns the address as a pointer.
    pub fn queue_access(&mut self, stream: usize, address: usize) -> *mut u8 {
        self.next_id += 1;
        let id = self.next_id;
        self.object(stream).accesses.insert(id);
        self.pending_accesses.insert(id, address);
        std::ptr::with_exposed_provenance_mut(address)
    }

    /// Completes the accesses that precede the end of a stream or an event.
    pub fn synchronize(&mut self, handle: usize) {
        for id in std::mem::take(&mut self.object(handle).accesses) {
            self.pending_accesses.remove(&id);
        }
    }

    /// Returns whether any access to the allocation at `address` is pending.
    pub fn is_in_use(&self, address: usize) -> bool {
        let range = address..address + self.allocations[&address].len();
        self.pending_accesses
            .values()
            .any(|access| range.contains(access))
    }
}
