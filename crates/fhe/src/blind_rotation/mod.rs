//! Blind rotation and sample extraction: the part of a bootstrap after the modulus switch.
//!
//! Every device and kernel evaluates the same graph of floating-point operations, so all produce the
//! same bytes. [`cyclotome_math::tfhe::fft`] fixes the transforms, and [`RotationShape`] the accumulator
//! width and the rounding of digits. Sums follow the order of the standard key: first over the GGSW
//! ciphertexts of a multi-bit group (one per subset of its key bits), then over the GGSW rows.

mod batch;
mod cpu;
mod gpu;
mod regime;
mod shape;
#[cfg(test)]
mod tests;
mod twiddles;

use cyclotome_runtime::{Device, Error, Result, ViewMut};

pub(crate) use self::batch::{BlindRotationBatch, DeviceLookupTables, SampleExtraction};
pub use self::regime::Regime;
use self::{
    cpu::CpuBootstrapKey,
    gpu::{GpuBootstrapKey, LaunchPolicy},
    shape::RotationShape,
};
use crate::{Specification, watchdog::MAX_LAUNCH_CYCLES};

/// A bootstrap key in the Fourier domain, on a device.
pub(crate) struct FourierBootstrapKey {
    shape: RotationShape,
    storage: KeyStorage,
}

enum KeyStorage {
    Cpu(CpuBootstrapKey),
    Gpu(GpuBootstrapKey),
}

impl FourierBootstrapKey {
    /// Transforms `standard_key`, a key in the standard domain and in tfhe-rs's order, and stores it on
    /// `device`.
    ///
    /// # Errors
    /// Returns an error if the key's length does not match `specification`, or if an allocation or the
    /// upload fails.
    pub fn load(
        device: &Device,
        specification: &Specification,
        standard_key: &[u64],
    ) -> Result<Self> {
        let shape = RotationShape::new(specification);
        let word_count = shape.step_count * shape.ggsws_per_step * shape.ggsw_words();
        let _span = tracing::debug_span!("load_bootstrap_key", words = word_count).entered();
        Error::check_shape(
            "length of the bootstrap key",
            word_count,
            standard_key.len(),
        )?;
        let key = CpuBootstrapKey::new(shape, standard_key)?;
        let storage = if device.is_cpu() {
            KeyStorage::Cpu(key)
        } else {
            KeyStorage::Gpu(GpuBootstrapKey::upload(device, &key)?)
        };
        Ok(Self { shape, storage })
    }

    /// Queues the blind rotation of each ciphertext's lookup table on the stream of `output`, which
    /// receives the extracted samples, grouped by ciphertext.
    ///
    /// # Errors
    /// Returns an error if a length or an index of `batch` or `output` is invalid, if a view is not on
    /// the key's device, or if an allocation or a launch fails.
    pub fn rotate(
        &self,
        batch: BlindRotationBatch,
        output: ViewMut<u64>,
        regime: Regime,
    ) -> Result<()> {
        self.rotate_with_policy(
            batch,
            output,
            LaunchPolicy {
                regime,
                max_cycles: MAX_LAUNCH_CYCLES,
            },
        )
    }

    fn rotate_with_policy(
        &self,
        batch: BlindRotationBatch,
        mut output: ViewMut<u64>,
        policy: LaunchPolicy,
    ) -> Result<()> {
        let _span = tracing::debug_span!("blind_rotation", ciphertexts = batch.ciphertext_count())
            .entered();
        batch.validate(self.shape, output.len())?;
        match &self.storage {
            KeyStorage::Cpu(key) => {
                let (tables, table_indices) = batch.tables.views()?;
                for device in [batch.exponents.device(), tables.device(), output.device()] {
                    Device::cpu().check_same(device)?;
                }
                key.rotate(
                    batch.exponents.host_slice(),
                    tables.host_slice(),
                    table_indices.host_slice(),
                    batch.samples,
                    output.host_slice_mut(),
                );
                Ok(())
            }
            // SAFETY: `batch` was validated above for this key's shape and the length of `output`.
            KeyStorage::Gpu(key) => unsafe { gpu::rotate(key, batch, output, policy) },
        }
    }
}
