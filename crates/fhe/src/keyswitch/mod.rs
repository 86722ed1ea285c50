//! The LWE keyswitch from the large key (dimension kN) to the small key (dimension n).
//!
//! The result is `(0, ..., 0, body)` minus the sum of each digit of the mask times its row of the
//! keyswitch key. All arithmetic is exact modulo 2^64, so the order of summation does not matter.

mod cpu;
mod gpu;

use cyclotome_runtime::{Device, View, ViewMut};

use self::{cpu::CpuKeyswitchKey, gpu::GpuKeyswitchKey};
use crate::{
    Error, Result, Specification, ciphertext::SeededCiphertextList, watchdog::MAX_LAUNCH_CYCLES,
};

/// A keyswitch key on a device, in the layout that the device's implementation reads.
pub(crate) struct KeyswitchKey {
    spec: Specification,
    storage: KeyStorage,
}

enum KeyStorage {
    Cpu(CpuKeyswitchKey),
    Gpu(GpuKeyswitchKey),
}

impl KeyswitchKey {
    /// Expands the seeded `key` and stores it on `device`.
    ///
    /// # Errors
    /// Returns an error if an allocation or the upload fails.
    pub fn load(device: &Device, spec: &Specification, key: &SeededCiphertextList) -> Result<Self> {
        let _span =
            tracing::debug_span!("load_keyswitch_key", rows = spec.keyswitch_rows()).entered();
        let words = key.all_words()?;
        let storage = if device.is_cpu() {
            KeyStorage::Cpu(CpuKeyswitchKey::new(spec, &words))
        } else {
            KeyStorage::Gpu(GpuKeyswitchKey::upload(device, spec, &words)?)
        };
        Ok(Self {
            spec: *spec,
            storage,
        })
    }

    /// Queues the keyswitch of each ciphertext of `input` on the stream of `output`.
    ///
    /// # Errors
    /// Returns an error if the views hold different numbers of ciphertexts or are not on the key's
    /// device, or if an allocation or a launch fails.
    pub fn apply(&self, input: View<'_, u64>, mut output: ViewMut<'_, u64>) -> Result<()> {
        let count = input.len() / (self.spec.large_dimension() + 1);
        let _span = tracing::debug_span!("keyswitch", ciphertexts = count).entered();
        Error::check_length(
            "output words",
            count * (self.spec.lwe_dimension + 1),
            output.len(),
        )?;
        match &self.storage {
            KeyStorage::Cpu(key) => {
                for device in [input.device(), output.device()] {
                    Device::cpu().check_same(device)?;
                }
                key.apply(input.host_slice(), output.host_slice_mut());
                Ok(())
            }
            KeyStorage::Gpu(key) => key.apply(input, output, MAX_LAUNCH_CYCLES),
        }
    }
}
