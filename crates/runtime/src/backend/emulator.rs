//! The emulated GPU as a synchronous back end, with fault injection.

use super::event::Event;
use super::fill::repeat_pattern;
use super::host_memory;
use super::info::{DeviceInfo, Limits};
use super::stream::{KernelCode, Launch, Stream};
use crate::{DeviceId, Error, Result};
use cyclotome_simt::emulator::{self, GlobalMemory};
use parking_lot::{Mutex, MutexGuard};
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A stream of an emulated GPU. Clones share the device's state.
#[derive(Clone)]
pub struct EmulatorStream {
    pub info: DeviceInfo,
    state: Arc<Mutex<EmulatorState>>,
}

#[derive(Default)]
struct EmulatorState {
    memory: GlobalMemory,
    /// Seeds the thread schedule, which thus differs between launches and is reproducible.
    launch_count: u64,
    loaded_kernels: HashSet<&'static str>,
    pinned_bytes: usize,
    /// The kind of call that is to fail, and the number of such calls that succeed before it.
    injected_fault: Option<(Call, usize)>,
}

/// A kind of call into which [`Probe::fail`] can inject a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// An allocation of device memory or page-locked host memory. It runs out of memory.
    Allocation,
    /// The first use of a kernel on the device. It runs out of memory.
    ModuleLoad,
    /// A kernel launch. It fails with [`Error::Driver`] before the kernel starts.
    Launch,
    /// A copy or a fill. It fails with [`Error::Driver`] before anything is written.
    Copy,
}

/// Inspects an emulated GPU and injects faults, without keeping a [`Device`](crate::Device) alive.
pub struct Probe(pub(crate) EmulatorStream);

impl Probe {
    /// Runs `work` and makes call number `index` of this `kind`, counted from 0, fail. Returns the
    /// result of `work`, and whether that call was reached.
    pub fn fail<T>(&self, kind: Call, index: usize, work: impl FnOnce() -> T) -> (T, bool) {
        self.0.state.lock().injected_fault = Some((kind, index));
        let result = work();
        (result, self.0.state.lock().injected_fault.take().is_none())
    }

    /// Returns the bytes of device memory that are allocated.
    pub fn device_bytes(&self) -> usize {
        self.0.state.lock().memory.used_bytes()
    }

    /// Returns the bytes of page-locked host memory that are allocated.
    pub fn pinned_bytes(&self) -> usize {
        self.0.state.lock().pinned_bytes
    }
}

impl EmulatorState {
    /// Counts a call, and returns whether the injected fault hits it.
    fn trigger_fault(&mut self, call: Call) -> bool {
        match &mut self.injected_fault {
            Some((kind, 0)) if *kind == call => {
                self.injected_fault = None;
                return true;
            }
            Some((kind, remaining)) if *kind == call => *remaining -= 1,
            _ => {}
        }
        false
    }
}

impl EmulatorStream {
    /// Creates an emulated GPU with the limits of an H100 and `memory_bytes` of memory.
    pub fn open(memory_bytes: usize) -> Self {
        static NEXT_INDEX: AtomicUsize = AtomicUsize::new(0);
        let info = DeviceInfo {
            id: DeviceId::Emulator(NEXT_INDEX.fetch_add(1, Ordering::Relaxed)),
            name: "emulated GPU".to_owned(),
            memory_bytes,
            // Small, so that small inputs select the plans for work that saturates the device.
            processors: 3,
            cache_bytes: 256 << 10,
            limits: Limits::HOPPER,
        };
        let state = Arc::default();
        Self { info, state }
    }

    /// Locks the state for `call`, or returns the injected fault.
    fn begin_call(&self, call: Call) -> Result<MutexGuard<'_, EmulatorState>> {
        let mut state = self.state.lock();
        if state.trigger_fault(call) {
            return Err(Error::Driver {
                call: "the emulator",
                code: 0,
                message: format!("a fault was injected into this {call:?}"),
            });
        }
        Ok(state)
    }
}

impl Stream for EmulatorStream {
    fn new_stream(&self) -> Result<Arc<dyn Stream>> {
        Ok(Arc::new(self.clone()))
    }

    fn record(&self) -> Result<Event> {
        Ok(Event::reached(self.info.id))
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let Ok(mut state) = self.begin_call(Call::Allocation) else {
            return Ok(None);
        };
        let memory = &mut state.memory;
        Ok((bytes <= self.info.memory_bytes - memory.used_bytes()).then(|| memory.allocate(bytes)))
    }

    unsafe fn free(&self, address: u64, _bytes: usize) {
        self.state.lock().memory.free(address);
    }

    fn available_bytes(&self) -> Result<usize> {
        Ok(self.info.memory_bytes - self.state.lock().memory.used_bytes())
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Option<u64>> {
        let Ok(mut state) = self.begin_call(Call::Allocation) else {
            return Ok(None);
        };
        Ok(host_memory::allocate(bytes).inspect(|_| state.pinned_bytes += bytes))
    }

    unsafe fn free_pinned(&self, address: u64, bytes: usize) {
        self.state.lock().pinned_bytes -= bytes;
        // SAFETY: `allocate_pinned` took the memory from `host_memory::allocate(bytes)`.
        unsafe { host_memory::free(address, bytes) }
    }

    unsafe fn upload(&self, to: u64, from: &[u8]) -> Result<()> {
        let mut state = self.begin_call(Call::Copy)?;
        state.memory.bytes_mut(to, from.len()).copy_from_slice(from);
        Ok(())
    }

    unsafe fn download(&self, to: &mut [u8], from: u64) -> Result<()> {
        to.copy_from_slice(
            self.begin_call(Call::Copy)?
                .memory
                .bytes_mut(from, to.len()),
        );
        Ok(())
    }

    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        let source = self.state.lock().memory.bytes_mut(from, bytes).to_vec();
        // SAFETY: the emulator checks the range at `to`, and completes the copy before it returns.
        unsafe { self.upload(to, &source) }
    }

    unsafe fn fill(&self, to: u64, bytes: usize, pattern: &[u8]) -> Result<()> {
        repeat_pattern(
            self.begin_call(Call::Copy)?.memory.bytes_mut(to, bytes),
            pattern,
        );
        Ok(())
    }

    fn load_kernel(&self, code: KernelCode) -> Result<()> {
        let mut state = self.state.lock();
        if !state.loaded_kernels.contains(code.name) && state.trigger_fault(Call::ModuleLoad) {
            return Err(Error::OutOfMemory {
                device: self.info.id,
                needed: 0,
                available: self.info.memory_bytes - state.memory.used_bytes(),
            });
        }
        state.loaded_kernels.insert(code.name);
        Ok(())
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        self.load_kernel(launch.code)?;
        let mut state = self.begin_call(Call::Launch)?;
        state.launch_count += 1;
        let config = emulator::GridConfig {
            blocks: launch.blocks,
            cluster_size: launch.requirements.cluster,
            threads: launch.threads,
            shared_bytes: launch.shared_bytes,
            starts_blocks_in_order: launch.requirements.waits_for_earlier_blocks,
            seed: state.launch_count,
        };
        emulator::run_grid(&mut state.memory, config, launch.host_fn).map_err(|fault| {
            Error::KernelFault {
                kernel: launch.code.name,
                fault: fault.to_string(),
            }
        })
    }
}
