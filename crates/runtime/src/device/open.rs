//! Enumerating and opening devices.

use super::choice::DeviceChoice;
use super::handle::Device;
use crate::backend::cpu::{self, CpuStream};
use crate::backend::cuda::discovery;
use crate::backend::cuda::stream::CudaStream;
use crate::{DeviceInfo, Error, Result};
use std::sync::Arc;

impl Device {
    /// Opens the first usable GPU, or else the CPU.
    ///
    /// If it falls back to the CPU although a driver library is installed,
    /// [`skipped_gpu`](Self::skipped_gpu) returns the reason.
    ///
    /// ```
    /// let device = cyclotome_runtime::Device::best()?;
    /// if let Some(reason) = device.skipped_gpu() {
    ///     eprintln!("running on {device}: {reason}");
    /// }
    /// # Ok::<(), cyclotome_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// None at present: every failure to open a GPU selects the CPU.
    pub fn best() -> Result<Self> {
        match Self::open_first_usable_gpu() {
            Ok(device) => Ok(device),
            Err(Error::NoDriver) => Ok(Self::cpu()),
            Err(reason) => {
                tracing::warn!(%reason, "no GPU is usable; falling back to the CPU");
                Ok(Self::cpu().derive_handle(|state| state.skipped_gpu = Some(reason)))
            }
        }
    }

    /// Opens the first usable GPU, or returns the error of GPU 0.
    fn open_first_usable_gpu() -> Result<Self> {
        let count = discovery::count_gpus()?;
        let mut first_error = None;
        for index in 0..count {
            match Self::gpu(index) {
                Ok(device) => return Ok(device),
                Err(error) => {
                    tracing::info!(index, %error, "skipping a GPU");
                    first_error.get_or_insert(error);
                }
            }
        }
        Err(first_error.unwrap_or(Error::NoSuchGpu { index: 0, count }))
    }

    /// Returns a handle on the host's processors. Work runs on the current rayon pool.
    pub fn cpu() -> Self {
        Self::new(Arc::new(CpuStream), cpu::query_info())
    }

    /// Opens the GPU with the CUDA device ordinal `index`.
    ///
    /// The handle uses the GPU's primary context, and has its own memory pool and loaded kernels.
    ///
    /// # Errors
    /// - [`Error::NoDriver`], [`Error::StubDriver`], [`Error::IncompleteDriver`] or
    ///   [`Error::OldDriver`] if there is no usable driver.
    /// - [`Error::NoSuchGpu`] if `index` is out of range.
    /// - [`Error::UnsupportedGpu`] if the compute capability is below 8.0.
    /// - [`Error::Driver`] if a driver call fails.
    pub fn gpu(index: usize) -> Result<Self> {
        let _span = tracing::debug_span!("open_gpu", index).entered();
        let info = discovery::query_info(index)?;
        info.check_supported()?;
        tracing::info!(index, name = info.name, "opening a GPU");
        let stream = CudaStream::open(index, info.memory_bytes)?;
        Ok(Self::new(Arc::new(stream), info))
    }

    /// Opens the device that `choice` selects.
    ///
    /// # Errors
    /// Returns the errors of [`gpu`](Self::gpu) for [`DeviceChoice::Gpu`].
    pub fn open(choice: DeviceChoice) -> Result<Self> {
        match choice {
            DeviceChoice::Auto => Self::best(),
            DeviceChoice::Cpu => Ok(Self::cpu()),
            DeviceChoice::Gpu(index) => Self::gpu(index),
        }
    }

    /// Describes every GPU that the driver reports, supported or not, without opening any.
    ///
    /// # Errors
    /// Fails if there is no usable driver, or if any GPU cannot be queried. Use
    /// [`probe_gpus`](Self::probe_gpus) to list the other GPUs in that case.
    pub fn gpus() -> Result<Vec<DeviceInfo>> {
        Self::probe_gpus()?.into_iter().collect()
    }

    /// Queries each GPU separately, without opening any. Element `i` of the result is the description
    /// of GPU `i`, or the error from querying it.
    ///
    /// # Errors
    /// Fails if there is no usable driver; see [`gpu`](Self::gpu).
    pub fn probe_gpus() -> Result<Vec<Result<DeviceInfo>>> {
        Ok((0..discovery::count_gpus()?)
            .map(discovery::query_info)
            .collect())
    }
}
