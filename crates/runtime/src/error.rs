//! The runtime's error type.

use crate::DeviceId;
use std::fmt;

/// A result with the runtime's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error of a device, or of the arguments to an operation on it.
///
/// Only [`Driver`](Self::Driver) can leave an opened device unusable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant documents its fields")]
pub enum Error {
    /// The CUDA driver library is not installed.
    #[error("no NVIDIA driver was found; install one for CUDA 12.1 or later, or use the CPU")]
    NoDriver,
    /// The library that was loaded is the CUDA toolkit's link-time stub.
    #[error(
        "the CUDA library is the toolkit's stub, not a driver; install the NVIDIA driver, and remove the `stubs` directory from the library search path"
    )]
    StubDriver,
    /// The driver library does not export the function `symbol`.
    #[error(
        "the NVIDIA driver library does not export {symbol}; install a complete driver for CUDA 12.1 or later, or use the CPU"
    )]
    IncompleteDriver { symbol: &'static str },
    /// The driver supports CUDA version `found`, which is older than `needed`. Both are (major, minor).
    #[error("the NVIDIA driver is for CUDA {}.{}; update it to one for CUDA {}.{} or later", found.0, found.1, needed.0, needed.1)]
    OldDriver {
        found: (u32, u32),
        needed: (u32, u32),
    },
    /// The GPU's compute `capability`, as (major, minor), is below 8.0.
    #[error("{name} has compute capability {}.{}; use a card of 8.0 or later (A100, RTX 30 and newer), or the CPU", capability.0, capability.1)]
    UnsupportedGpu {
        name: String,
        capability: (u32, u32),
    },
    /// The GPU `index` is not below the `count` of GPUs that the driver reports.
    #[error(fmt = format_no_such_gpu)]
    NoSuchGpu { index: usize, count: usize },
    /// The string does not parse as a [`DeviceChoice`](crate::DeviceChoice).
    #[error("`{0}` is not a device; use auto, cpu, gpu or gpu:INDEX")]
    UnknownDevice(String),
    /// The string does not parse as a [`GroupChoice`](crate::GroupChoice).
    #[error(
        "`{0}` is not a device; use auto, cpu, gpu, gpu:INDEX, a list like gpu:0,1, or gpu:all"
    )]
    UnknownGroup(String),
    /// A group was created from no devices.
    #[error("a group needs at least one device")]
    EmptyGroup,
    /// An allocation of `needed` bytes failed with `available` bytes free. The device remains usable.
    ///
    /// `needed` is 0 if the allocation was the driver's own, for a kernel's code, whose size it does
    /// not report.
    #[error(fmt = format_out_of_memory)]
    OutOfMemory {
        device: DeviceId,
        needed: u128,
        available: usize,
    },
    /// An operation on the device `expected` was given data on the device `actual`.
    #[error("device mismatch: the data is on {actual}, but the operation runs on {expected}")]
    WrongDevice {
        expected: DeviceId,
        actual: DeviceId,
    },
    /// The length or dimension named by `what` has the wrong value.
    #[error("wrong {what}: expected {expected}, got {actual}")]
    WrongShape {
        what: &'static str,
        expected: usize,
        actual: usize,
    },
    /// The range `start..end` is decreasing or exceeds the length `len`.
    #[error("range {start}..{end} is out of bounds for length {len}")]
    OutOfRange {
        start: usize,
        end: usize,
        len: usize,
    },
    /// A matrix's `stride` is less than the length `line_len` of its contiguous rows or columns.
    #[error("rows or columns overlap: expected a `stride` of at least {line_len}, got {stride}")]
    Overlap { stride: usize, line_len: usize },
    /// A view cannot be cast to elements of `multiple` bytes.
    #[error("misaligned cast: the view must start and end at a multiple of {multiple} bytes")]
    Misaligned { multiple: usize },
    /// A launch of `kernel` needs more of the resource `what` than the device's `limit`.
    #[error("kernel {kernel} needs {needed} {what}, but the device allows {limit}")]
    Unlaunchable {
        kernel: &'static str,
        what: &'static str,
        needed: usize,
        limit: usize,
    },
    /// The emulator detected a `fault` in `kernel`.
    #[error("kernel {kernel} faulted: {fault}")]
    KernelFault { kernel: &'static str, fault: String },
    /// The driver function `call` returned the `CUresult` `code`, possibly for earlier queued work.
    #[error("the NVIDIA driver failed in {call}: {message} (CUDA error {code})")]
    Driver {
        call: &'static str,
        code: u32,
        message: String,
    },
}

impl Error {
    /// Checks that the length or dimension named by `what` has the `expected` value.
    ///
    /// # Errors
    /// Returns [`WrongShape`](Self::WrongShape) if `actual` differs from `expected`.
    pub fn check_shape(what: &'static str, expected: usize, actual: usize) -> Result<()> {
        if expected == actual {
            return Ok(());
        }
        Err(Self::WrongShape {
            what,
            expected,
            actual,
        })
    }
}

fn format_no_such_gpu(index: &usize, count: &usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match count {
        0 => f.write_str(
            "the NVIDIA driver reports no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES",
        ),
        _ => write!(
            f,
            "there is no GPU {index}: expected an index in 0..{count}"
        ),
    }
}

fn format_out_of_memory(
    device: &DeviceId,
    needed: &u128,
    available: &usize,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    write!(f, "{device} is out of memory: ")?;
    match needed {
        0 => write!(f, "a kernel cannot be loaded with {available} bytes free"),
        _ => write!(f, "{needed} bytes are needed and {available} are free"),
    }
}
