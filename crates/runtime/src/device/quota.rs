//! An optional limit on the memory that a device handle may allocate.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The bytes that may still be allocated. Clones share the count, and the default is unlimited.
#[derive(Clone, Default)]
pub(super) struct MemoryQuota(Option<Arc<AtomicUsize>>);

impl MemoryQuota {
    pub fn new(bytes: usize) -> Self {
        Self(Some(Arc::new(bytes.into())))
    }

    pub fn remaining_bytes(&self) -> usize {
        (self.0.as_ref()).map_or(usize::MAX, |remaining| remaining.load(Ordering::Relaxed))
    }

    /// Subtracts `bytes` from the quota. Returns `false`, and changes nothing, if fewer remain.
    pub fn try_reserve(&self, bytes: usize) -> bool {
        let subtract = |remaining: usize| remaining.checked_sub(bytes);
        self.0.as_ref().is_none_or(|remaining| {
            (remaining.try_update(Ordering::Relaxed, Ordering::Relaxed, subtract)).is_ok()
        })
    }

    /// Adds back `bytes` that were reserved.
    pub fn release(&self, bytes: usize) {
        if let Some(remaining) = &self.0 {
            remaining.fetch_add(bytes, Ordering::Relaxed);
        }
    }
}
