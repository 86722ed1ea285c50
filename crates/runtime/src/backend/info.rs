//! The properties that a back end reports for its device.

use crate::{DeviceId, Error, Result};

/// The hardware limits by which kernels are selected. All are zero for the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// The compute capability times ten: 90 for an H100.
    pub capability: u32,
    /// The maximum shared memory per block, in bytes.
    pub shared_bytes: u32,
}

impl Limits {
    /// The limits that every supported GPU meets.
    pub const BASELINE: Self = Self {
        capability: 80,
        shared_bytes: 99 << 10,
    };
    /// The limits of an H100.
    pub const HOPPER: Self = Self {
        capability: 90,
        shared_bytes: 227 << 10,
    };
}

/// The properties of a device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The identity of the device.
    pub id: DeviceId,
    /// The product name.
    pub name: String,
    /// The total memory. For the CPU in a container, it is the container's limit.
    pub memory_bytes: usize,
    /// The number of multiprocessors of a GPU, or of threads that the CPU back end uses.
    pub processors: usize,
    /// The size of a GPU's L2 cache; zero for the CPU.
    pub cache_bytes: usize,
    /// The hardware limits of a GPU.
    pub limits: Limits,
}

impl DeviceInfo {
    /// Checks that Cyclotome supports this device.
    ///
    /// # Errors
    /// Returns [`Error::UnsupportedGpu`] for a GPU whose compute capability is below 8.0.
    pub fn check_supported(&self) -> Result<()> {
        let capability = self.limits.capability;
        if self.id == DeviceId::Cpu || capability >= Limits::BASELINE.capability {
            return Ok(());
        }
        Err(Error::UnsupportedGpu {
            name: self.name.clone(),
            capability: (capability / 10, capability % 10),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_before_ampere_is_rejected_by_name() {
        let gpu = |capability| DeviceInfo {
            id: DeviceId::Gpu(0),
            name: "Tesla T4".into(),
            memory_bytes: 16 << 30,
            processors: 40,
            cache_bytes: 4 << 20,
            limits: Limits {
                capability,
                shared_bytes: 64 << 10,
            },
        };
        let message = gpu(75).check_supported().unwrap_err().to_string();
        assert!(
            message.starts_with("Tesla T4 has compute capability 7.5"),
            "{message}"
        );
        assert_eq!(gpu(80).check_supported(), Ok(()));
    }
}
