//! Parsing the name of a device.

use crate::{Error, Result};
use std::str::FromStr;

/// Selects the device to open. It parses from `auto`, `cpu`, `gpu` and `gpu:INDEX`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// The first usable GPU, or else the CPU. See [`Device::best`](crate::Device::best).
    #[default]
    Auto,
    /// The CPU. See [`Device::cpu`](crate::Device::cpu).
    Cpu,
    /// The GPU with this CUDA device ordinal. See [`Device::gpu`](crate::Device::gpu).
    Gpu(usize),
}

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu(0)),
            _ => text
                .strip_prefix("gpu:")
                .and_then(|index| index.parse().ok())
                .map(Self::Gpu)
                .ok_or_else(|| Error::UnknownDevice(text.to_owned())),
        }
    }
}
