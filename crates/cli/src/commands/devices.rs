//! `cyclotome devices`

use cyclotome::runtime::{DeviceId, DeviceInfo, Error};
use cyclotome::{Device, Group};
use serde_json::{Value, json};

use crate::device_options::{DeviceOptions, warn_if_gpu_skipped};
use crate::error::{Result, format_count, print_to_stderr};
use crate::output::print_line;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print a JSON array, with one object for each device
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, device_options: &DeviceOptions) -> Result<()> {
    let mut devices = vec![Device::cpu().info().clone()];
    match Device::probe_gpus() {
        Ok(gpus) if gpus.is_empty() => {
            print_to_stderr("no GPU: the NVIDIA driver reports no device")
        }
        Ok(gpus) => {
            let (working_gpus, warnings) = partition_gpus(gpus);
            devices.extend(working_gpus);
            warnings.iter().for_each(print_to_stderr);
        }
        Err(error) if device_options.device.needs_gpu() => return Err(error.into()),
        Err(Error::NoDriver) => print_to_stderr("no GPU: no NVIDIA driver was found"),
        Err(error) => print_to_stderr(format_args!("no GPU: {error}")),
    }
    let selected = Group::open(&device_options.device)?;
    // If no GPU is listed, the reason is already printed.
    if devices.len() > 1 {
        warn_if_gpu_skipped(&selected);
    }
    let is_selected = |info: &DeviceInfo| {
        selected
            .devices()
            .iter()
            .any(|device| device.id() == info.id)
    };
    if arguments.json {
        let objects = devices
            .iter()
            .map(|info| format_json(info, is_selected(info)));
        print_line(format_args!("{:#}", objects.collect::<Value>()))
    } else {
        devices
            .iter()
            .try_for_each(|info| print_line(format_line(info, is_selected(info))))
    }
}

/// Splits the result of probing each GPU into the working GPUs, and a warning for each of the others.
fn partition_gpus(gpus: Vec<Result<DeviceInfo, Error>>) -> (Vec<DeviceInfo>, Vec<String>) {
    let (mut working_gpus, mut warnings) = (Vec::new(), Vec::new());
    for (index, gpu) in gpus.into_iter().enumerate() {
        match gpu {
            Ok(info) => working_gpus.push(info),
            Err(error) => warnings.push(format!("warning: gpu:{index}: {error}")),
        }
    }
    (working_gpus, warnings)
}

fn format_compute_capability(info: &DeviceInfo) -> Option<String> {
    let capability = info.limits.capability;
    (info.id != DeviceId::Cpu).then(|| format!("{}.{}", capability / 10, capability % 10))
}

fn format_line(info: &DeviceInfo, is_selected: bool) -> String {
    let gibibytes = info.memory_bytes as f64 / f64::from(1 << 30);
    let details = match format_compute_capability(info) {
        None => format_count(info.processors, "thread"),
        Some(capability) => format!(
            "{} multiprocessors, compute capability {capability}, {} KiB shared memory per block",
            info.processors,
            info.limits.shared_bytes >> 10
        ),
    };
    let status = match info.check_supported() {
        Err(reason) => format!(" (unusable: {reason})"),
        Ok(()) if is_selected => " (selected)".into(),
        Ok(()) => String::new(),
    };
    let (id, name) = (info.id.to_string(), &info.name);
    format!("{id:6} {name}, {gibibytes:.1} GiB, {details}{status}")
}

fn format_json(info: &DeviceInfo, is_selected: bool) -> Value {
    let is_gpu = info.id != DeviceId::Cpu;
    json!({
        "id": info.id.to_string(),
        "name": info.name,
        "selected": is_selected,
        "unusable": info.check_supported().err().map(|reason| reason.to_string()),
        "memory_bytes": info.memory_bytes,
        "processors": info.processors,
        "compute_capability": format_compute_capability(info),
        "shared_bytes": is_gpu.then_some(info.limits.shared_bytes),
        "l2_bytes": is_gpu.then_some(info.cache_bytes),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failing_device_is_reported_and_the_others_are_listed() {
        let info = Device::cpu().info().clone();
        let (working_gpus, warnings) =
            partition_gpus(vec![Ok(info.clone()), Err(Error::NoDriver), Ok(info)]);
        assert_eq!(working_gpus.len(), 2);
        assert_eq!(warnings, [format!("warning: gpu:1: {}", Error::NoDriver)]);
    }
}
