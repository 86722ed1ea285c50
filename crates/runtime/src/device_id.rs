//! The identity of a device.

use std::fmt;

/// Identifies a device. An operation can combine buffers whose devices have the same `DeviceId`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceId {
    /// The host's processors.
    Cpu,
    /// The GPU with this CUDA device ordinal.
    Gpu(usize),
    /// An emulated GPU, for tests.
    Emulator(usize),
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Gpu(index) => write!(f, "gpu:{index}"),
            Self::Emulator(index) => write!(f, "emulator:{index}"),
        }
    }
}
