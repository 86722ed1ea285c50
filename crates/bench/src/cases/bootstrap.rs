//! Keyswitch and bootstrap cases. The check decrypts every output.

use cyclotome::fhe::{self, Table};
use rand::seq::SliceRandom;

use super::keys::Keys;
use crate::data::check_available_memory;
use crate::error::Result;
use crate::measurement::{Measurement, WorkPerRun};
use crate::timer::{Clock, Timer};
use crate::workload::{DataLocation, LweOperation};

pub fn measure_lwe_operation(
    keys: &Keys,
    operation: LweOperation,
    batch_size: usize,
    location: DataLocation,
    timer: &mut Timer,
) -> Result<Measurement> {
    let Keys { client, server } = keys;
    let storage_device = location.storage_device(&timer.device);
    check_available_memory(
        &storage_device,
        3 * batch_size as u128,
        keys.ciphertext_bytes(),
    )?;
    let modulus = keys.parameters().plaintext_modulus();
    let values: Vec<u64> = (0..batch_size)
        .map(|_| rand::random_range(0..modulus))
        .collect();
    let mut inputs = client.encrypt(&values)?;
    if location == DataLocation::Device {
        inputs = inputs.to_device(&storage_device)?;
    }

    let (timing, decrypted, expected) = match operation {
        LweOperation::Keyswitch => {
            let (timing, outputs) =
                timer.measure(Clock::Host, || Ok(server.keyswitch(&inputs)?))?;
            (timing, client.decrypt_keyswitched(&outputs), values)
        }
        LweOperation::KeyswitchTransfers => {
            let device = timer.device.clone();
            let keyswitched = server.keyswitch(&inputs.to_device(&device)?)?;
            let (timing, outputs) = timer.measure(Clock::Host, || {
                inputs.to_device(&device)?;
                Ok(keyswitched.to_host()?)
            })?;
            (timing, client.decrypt_keyswitched(&outputs), values)
        }
        LweOperation::Bootstrap => {
            let mut entries: Vec<u64> = (0..modulus).collect();
            entries.shuffle(&mut rand::rng());
            let lookup_table = Table::from_values(&entries);
            let (timing, outputs) =
                timer.measure(Clock::Host, || Ok(server.apply(&lookup_table, &inputs)?))?;
            let expected = values.iter().map(|&value| entries[value as usize]);
            (timing, client.decrypt(&outputs), expected.collect())
        }
    };
    let is_correct = match decrypted {
        Err(fhe::Error::Undecryptable { .. }) => false,
        decrypted => decrypted? == expected,
    };
    Ok(Measurement {
        timing,
        work: WorkPerRun::Ciphertexts(batch_size),
        is_correct,
    })
}
