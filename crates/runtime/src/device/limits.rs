//! Handles that behave like a smaller GPU.

use super::handle::Device;
use super::quota::MemoryQuota;
use crate::Limits;
use std::sync::OnceLock;

const SMALL_GPU_BYTES: usize = 8_usize.saturating_mul(1_000_000_000);

impl Device {
    /// Returns a handle on the same stream that selects only kernels within `limits`, as a smaller GPU
    /// would. Limits below [`Limits::BASELINE`], which every operation requires, are raised to it.
    pub fn limited_to(&self, limits: Limits) -> Self {
        let capability = limits.capability.max(Limits::BASELINE.capability);
        let shared_bytes = limits.shared_bytes.max(Limits::BASELINE.shared_bytes);
        self.derive_handle(|state| {
            let limits = &mut state.info.limits;
            limits.capability = limits.capability.min(capability);
            limits.shared_bytes = limits.shared_bytes.min(shared_bytes);
        })
    }

    /// Returns a handle on the same stream with a memory quota of `bytes`. The buffers of that handle,
    /// its clones and its new streams share the quota.
    pub fn with_memory(&self, bytes: usize) -> Self {
        self.derive_handle(|state| {
            state.info.memory_bytes = state.info.memory_bytes.min(bytes);
            state.memory_quota = MemoryQuota::new(state.info.memory_bytes);
            state.side_stream = OnceLock::new();
        })
    }

    /// Returns a handle with [`Limits::BASELINE`] and a memory quota of 8 GB. For the CPU it returns
    /// a clone.
    pub fn as_small_gpu(&self) -> Self {
        if self.is_cpu() {
            return self.clone();
        }
        self.limited_to(Limits::BASELINE)
            .with_memory(SMALL_GPU_BYTES)
    }
}
