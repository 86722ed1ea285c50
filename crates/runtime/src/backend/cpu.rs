//! The CPU back end. It is synchronous, and its device addresses are host pointers.

use super::event::Event;
use super::fill::repeat_pattern;
use super::host_memory::{self, pointer_at};
use super::info::{DeviceInfo, Limits};
use super::stream::{Launch, Stream};
use crate::{DeviceId, Result};
use rayon::prelude::*;
use std::slice;
use std::sync::{Arc, LazyLock};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

/// The bytes that one rayon task copies. Large copies are parallel mainly to distribute page faults.
const TASK_BYTES: usize = 1 << 20;

/// Cached, because the query reads several system files.
static BRAND: LazyLock<String> = LazyLock::new(|| {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let first = system
        .as_ref()
        .ok()
        .and_then(|system| system.cpus().first());
    first.map_or("CPU", |cpu| cpu.brand().trim()).to_owned()
});

pub struct CpuStream;

/// Describes the CPU, with the thread count of the current rayon pool.
pub fn query_info() -> DeviceInfo {
    DeviceInfo {
        id: DeviceId::Cpu,
        name: BRAND.clone(),
        memory_bytes: host_memory::total_bytes(),
        processors: rayon::current_num_threads(),
        cache_bytes: 0,
        limits: Limits::default(),
    }
}

fn copy_bytes(to: &mut [u8], from: &[u8]) {
    if to.len() <= TASK_BYTES {
        return to.copy_from_slice(from);
    }
    (to.par_chunks_mut(TASK_BYTES)
        .zip(from.par_chunks(TASK_BYTES)))
    .for_each(|(to, from)| to.copy_from_slice(from));
}

impl Stream for CpuStream {
    fn new_stream(&self) -> Result<Arc<dyn Stream>> {
        Ok(Arc::new(Self))
    }

    fn record(&self) -> Result<Event> {
        Ok(Event::reached(DeviceId::Cpu))
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        Ok(host_memory::allocate(bytes))
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: the caller guarantees that `address` came from `allocate(bytes)` and is unused.
        unsafe { host_memory::free(address, bytes) }
    }

    fn available_bytes(&self) -> Result<usize> {
        Ok(host_memory::available_bytes())
    }

    unsafe fn upload(&self, to: u64, from: &[u8]) -> Result<()> {
        // SAFETY: the caller guarantees that the range at `to` is live and not otherwise accessed.
        let to = unsafe { slice::from_raw_parts_mut(pointer_at(to), from.len()) };
        copy_bytes(to, from);
        Ok(())
    }

    unsafe fn download(&self, to: &mut [u8], from: u64) -> Result<()> {
        // SAFETY: the caller guarantees that the range at `from` is live and not being written.
        let from = unsafe { slice::from_raw_parts(pointer_at(from), to.len()) };
        copy_bytes(to, from);
        Ok(())
    }

    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller guarantees that the ranges are live, disjoint and free of conflicting accesses.
        unsafe { self.upload(to, slice::from_raw_parts(pointer_at(from), bytes)) }
    }

    unsafe fn fill(&self, to: u64, bytes: usize, pattern: &[u8]) -> Result<()> {
        // SAFETY: the caller guarantees that the range at `to` is live and not otherwise accessed.
        let to = unsafe { slice::from_raw_parts_mut(pointer_at(to), bytes) };
        to.par_chunks_mut(TASK_BYTES.next_multiple_of(pattern.len()))
            .for_each(|chunk| repeat_pattern(chunk, pattern));
        Ok(())
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let name = launch.code.name;
        unreachable!("kernel {name} passed the CPU's limits, which admit no kernel")
    }
}
