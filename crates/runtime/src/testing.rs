//! The devices that tests run on.

use crate::backend::emulator::EmulatorStream;
use crate::{Device, Group, Limits};
use std::sync::{Arc, OnceLock};

pub use crate::backend::emulator::{Call, Probe};

/// Returns every available device: the CPU, an emulated GPU, and the first real GPU if there is one.
///
/// `CYCLOTOME_REQUIRE_GPU=1` makes a missing GPU a test failure. `CYCLOTOME_ONLY_GPU=1` additionally
/// omits the other two devices, which saves time under a sanitizer.
pub fn devices() -> Vec<Device> {
    let others = (!is_flag_set("CYCLOTOME_ONLY_GPU")).then(|| [Device::cpu(), emulator(4 << 30)]);
    others.into_iter().flatten().chain(gpu()).collect()
}

/// Returns [`devices`], plus each GPU again with [`Limits::BASELINE`], for operations that select their
/// kernels by the limits.
pub fn devices_and_baselines() -> Vec<Device> {
    let all = devices();
    let above_baseline = all
        .iter()
        .filter(|device| !device.is_cpu() && device.info().limits != Limits::BASELINE);
    let baselines: Vec<_> = above_baseline
        .map(|device| device.limited_to(Limits::BASELINE))
        .collect();
    [all, baselines].concat()
}

/// Returns a new stream on the first GPU, if there is one.
///
/// `CYCLOTOME_SMALL_GPU=1` applies [`Device::as_small_gpu`] to it.
///
/// # Panics
/// Panics if the environment requires a GPU (see [`devices`]) and none can be opened.
pub fn gpu() -> Option<Device> {
    // Opened once, so that each kernel is loaded once.
    static GPU: OnceLock<crate::Result<Device>> = OnceLock::new();
    match GPU.get_or_init(open_gpu) {
        Ok(device) => Some(device.new_stream().expect("stream creation failed")),
        Err(error) => {
            let required =
                is_flag_set("CYCLOTOME_REQUIRE_GPU") || is_flag_set("CYCLOTOME_ONLY_GPU");
            assert!(!required, "a GPU is required: {error}");
            None
        }
    }
}

fn open_gpu() -> crate::Result<Device> {
    let device = Device::gpu(0)?;
    Ok(if is_flag_set("CYCLOTOME_SMALL_GPU") {
        device.as_small_gpu()
    } else {
        device
    })
}

/// Returns heterogeneous groups: two emulated GPUs with the CPU between them, and, if there is a real
/// GPU, that GPU opened twice. Each opened handle has its own memory pool, kernels and staging buffers.
pub fn groups() -> Vec<Group> {
    static SECOND: OnceLock<Device> = OnceLock::new();
    let small = || emulator(1 << 30).as_small_gpu();
    let emulated = (!is_flag_set("CYCLOTOME_ONLY_GPU"))
        .then(|| vec![emulator(4 << 30), Device::cpu(), small()]);
    let real = gpu().map(|first| {
        let second =
            SECOND.get_or_init(|| open_gpu().expect("opening the GPU a second time failed"));
        vec![first, second.new_stream().expect("stream creation failed")]
    });
    let members = emulated.into_iter().chain(real);
    members.flat_map(Group::new).collect()
}

/// Creates an emulated GPU with the limits of an H100 and `memory_bytes` of memory.
pub fn emulator(memory_bytes: usize) -> Device {
    probed_emulator(memory_bytes).0
}

/// Creates an [`emulator()`] and a [`Probe`] that inspects it and injects faults.
pub fn probed_emulator(memory_bytes: usize) -> (Device, Probe) {
    let stream = EmulatorStream::open(memory_bytes);
    (
        Device::new(Arc::new(stream.clone()), stream.info.clone()),
        Probe(stream),
    )
}

fn is_flag_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| value == "1")
}
