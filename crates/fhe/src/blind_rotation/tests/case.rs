//! Random inputs for the blind rotation tests.

use cyclotome_runtime::{Buffer, Device, Result};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::blind_rotation::{
    BlindRotationBatch, DeviceLookupTables, FourierBootstrapKey, Regime, SampleExtraction,
    gpu::LaunchPolicy, shape::RotationShape,
};
use crate::{Decomposition, Parameters, Specification, watchdog::MAX_LAUNCH_CYCLES};

/// Number of lookup tables in a [`RotationCase`].
pub const TABLE_COUNT: u32 = 3;

/// Returns the default specification with other dimensions, bootstrap decomposition and group size.
pub fn create_specification(
    polynomial_size: usize,
    glwe_dimension: usize,
    (base_log, levels): (u32, u32),
    group_size: usize,
) -> Specification {
    Specification {
        polynomial_size,
        glwe_dimension,
        bootstrap: Decomposition { base_log, levels },
        group_size,
        ..*Parameters::CLASSIC.specification()
    }
}

/// The inputs of a batch of rotations, all uniformly random.
pub struct RotationCase {
    pub specification: Specification,
    pub shape: RotationShape,
    pub key: Vec<u64>,
    pub exponents: Vec<u16>,
    pub tables: Vec<u64>,
    pub table_indices: Vec<u32>,
}

impl RotationCase {
    pub fn new(specification: Specification, step_count: usize, ciphertext_count: usize) -> Self {
        let specification = Specification {
            lwe_dimension: step_count * specification.group_size,
            ..specification
        };
        let shape = RotationShape::new(&specification);
        let mut rng = StdRng::seed_from_u64(7);
        Self {
            specification,
            shape,
            key: (0..step_count * shape.ggsws_per_step * shape.ggsw_words())
                .map(|_| rng.random())
                .collect(),
            exponents: (0..ciphertext_count * shape.exponent_count())
                .map(|_| rng.random_range(0..2 * shape.polynomial_size as u16))
                .collect(),
            tables: (0..TABLE_COUNT as usize * shape.glwe_words())
                .map(|_| u64::from(rng.random::<u32>()) << 32)
                .collect(),
            table_indices: (0..ciphertext_count)
                .map(|_| rng.random_range(0..TABLE_COUNT))
                .collect(),
        }
    }

    /// Returns the extracted `samples` of every rotation, computed on `device`.
    pub fn rotate(&self, device: &Device, samples: SampleExtraction, regime: Regime) -> Vec<u64> {
        let policy = LaunchPolicy {
            regime,
            max_cycles: MAX_LAUNCH_CYCLES,
        };
        self.rotate_with_policy(device, samples, policy).unwrap()
    }

    pub fn rotate_with_policy(
        &self,
        device: &Device,
        samples: SampleExtraction,
        policy: LaunchPolicy,
    ) -> Result<Vec<u64>> {
        let key = FourierBootstrapKey::load(device, &self.specification, &self.key)?;
        let exponents = Buffer::from_slice(device, &self.exponents)?;
        let tables = DeviceLookupTables::upload(device, self.tables.clone(), &self.table_indices)?;
        let output_words = self.table_indices.len() * samples.count * self.shape.lwe_words();
        let mut output = Buffer::zeroed(device, output_words)?;
        let batch = BlindRotationBatch {
            exponents: exponents.view(),
            tables: &tables,
            samples,
        };
        key.rotate_with_policy(batch, output.view_mut(), policy)?;
        output.to_vec()
    }

    /// Asserts that every device of `devices` produces the CPU's bytes in every regime.
    pub fn assert_matches_cpu(&self, devices: &[Device]) {
        self.assert_matches_cpu_with_limit(devices, MAX_LAUNCH_CYCLES);
    }

    /// Like [`assert_matches_cpu`](Self::assert_matches_cpu), with launches of at most `max_cycles`.
    pub fn assert_matches_cpu_with_limit(&self, devices: &[Device], max_cycles: u64) {
        let samples = SampleExtraction {
            count: 2,
            stride: self.shape.polynomial_size - 1,
        };
        let expected = self.rotate(&Device::cpu(), samples, Regime::Auto);
        for device in devices.iter().filter(|device| !device.is_cpu()) {
            for regime in [Regime::Auto, Regime::Throughput, Regime::Latency] {
                let actual = self
                    .rotate_with_policy(device, samples, LaunchPolicy { regime, max_cycles })
                    .unwrap();
                let mismatch = actual.iter().zip(&expected).position(|(a, b)| a != b);
                assert_eq!(mismatch, None, "{device}, {regime:?}, {:?}", self.shape);
            }
        }
    }
}
