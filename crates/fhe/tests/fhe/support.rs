//! Parameters, keys and arithmetic that the tests share.

use cyclotome_fhe::{ClientKey, Decomposition, Parameters, Server, Specification, Torus};
use cyclotome_runtime::{Device, DeviceId, testing};
use rand::{RngExt, SeedableRng, rngs::StdRng};

/// The smallest supported dimensions, which provide no security.
pub const TINY: Specification = Specification {
    message_bits: 1,
    carry_bits: 1,
    max_noise_level: 3,
    lwe_dimension: 2,
    lwe_torus: Torus {
        bits: 64,
        noise_log: 30,
    },
    glwe_dimension: 1,
    polynomial_size: 256,
    glwe_torus: Torus {
        bits: 64,
        noise_log: 17,
    },
    keyswitch: Decomposition {
        base_log: 6,
        levels: 2,
    },
    bootstrap: Decomposition {
        base_log: 23,
        levels: 1,
    },
    group_size: 1,
};

pub fn tiny_parameters() -> Parameters {
    Parameters::unvetted(TINY).unwrap()
}

/// Generates `count` reproducible values below `modulus`.
pub fn random_values(seed: u64, count: usize, modulus: u64) -> Vec<u64> {
    let mut rng = StdRng::seed_from_u64(seed);
    (0..count).map(|_| rng.random_range(0..modulus)).collect()
}

/// Returns the phase of an LWE ciphertext: its encoded plaintext plus its noise.
pub fn compute_phase(secret: &[u64], ciphertext: &[u64]) -> u64 {
    let terms = ciphertext.iter().zip(secret).filter(|&(_, &bit)| bit == 1);
    terms.fold(ciphertext[secret.len()], |phase, (&word, _)| {
        phase.wrapping_sub(word)
    })
}

/// Returns `parameters` with `lwe_dimension` replaced. A small dimension is fast on the emulator, and insecure.
pub fn with_lwe_dimension(parameters: Parameters, lwe_dimension: usize) -> Parameters {
    Parameters::unvetted(Specification {
        lwe_dimension,
        ..*parameters.specification()
    })
    .unwrap()
}

/// Generates a client key, and loads its server key on each of `devices`.
pub fn generate_keys(parameters: Parameters, devices: &[Device]) -> (ClientKey, Vec<Server>) {
    let client = ClientKey::generate(parameters).unwrap();
    let key = client.server_key().unwrap();
    (
        client,
        devices
            .iter()
            .map(|device| key.load(device).unwrap())
            .collect(),
    )
}

/// Returns the devices that are fast enough for a named set: all but the emulator.
pub fn hardware_devices() -> Vec<Device> {
    let mut devices = testing::devices();
    devices.retain(|device| !matches!(device.id(), DeviceId::Emulator(_)));
    devices
}
