//! Runs cases and collects their results.

use std::num::NonZero;

use cyclotome::Group;
use cyclotome::zk::field::{BabyBear, Goldilocks, KoalaBear};
use cyclotome::zk::with_field;
use serde_json::json;

use crate::case::Case;
use crate::cases::keys::KeyCache;
use crate::cases::{bootstrap, integer, merkle, ntt, proof, transfer, vector};
use crate::error::Result;
use crate::measurement::Measurement;
use crate::timer::Timer;
use crate::workload::{MerkleField, Workload};

/// Runs cases on a group of devices. TFHE keys are generated once for each parameter set.
pub struct Runner {
    timer: Timer,
    key_cache: KeyCache,
    json_cases: Vec<serde_json::Value>,
}

impl Runner {
    /// Creates a runner. All devices of `group` share the `/host` cases, and the first runs all others.
    ///
    /// With a `run_count`, each case runs exactly that many times, without warm-up. Otherwise a case
    /// is warmed up and then timed up to 21 times, or fewer if it is slow.
    pub fn new(group: Group, run_count: Option<NonZero<usize>>) -> Self {
        Self {
            timer: Timer::new(group, run_count),
            key_cache: KeyCache::default(),
            json_cases: Vec::new(),
        }
    }

    /// Times `case` on random input, checks its output, and adds it to the [report](Self::to_json).
    ///
    /// # Errors
    /// Fails if the case exceeds the available memory, or a library operation fails. The runner
    /// remains usable.
    pub fn run(&mut self, case: &Case) -> Result<Measurement> {
        let measurement = self.measure_workload(case.workload)?;
        self.json_cases.push(json!({
            "id": case.id(),
            "median_us": measurement.median().as_nanos() as f64 / 1e3,
            "runs": measurement.run_count(),
            "checked": measurement.is_correct(),
        }));
        Ok(measurement)
    }

    /// Returns the JSON report of all measurements so far, as `cyclotome bench --json` writes it.
    pub fn to_json(&self) -> String {
        let report = json!({
            "device": self.timer.device.info().name,
            "devices": self.timer.group.devices().len(),
            "threads": rayon::current_num_threads(),
            "version": env!("CARGO_PKG_VERSION"),
            "cases": self.json_cases,
        });
        format!("{report:#}\n")
    }

    fn measure_workload(&mut self, workload: Workload) -> Result<Measurement> {
        let timer = &mut self.timer;
        match workload {
            Workload::Transform(field, case) => {
                with_field!(field, |F| ntt::measure_transform::<F>(case, timer))
            }
            Workload::Reduce(field, operation, size, location) => {
                with_field!(field, |F| vector::measure_reduce::<F>(
                    operation, size, location, timer
                ))
            }
            Workload::Scan(field, operation, length) => {
                with_field!(field, |F| vector::measure_scan::<F>(
                    operation, length, timer
                ))
            }
            Workload::Elementwise(field, operation, length) => {
                with_field!(field, |F| vector::measure_elementwise::<F>(
                    operation, length, timer
                ))
            }
            Workload::Merkle(field, size) => match field {
                MerkleField::Goldilocks => merkle::measure_tree::<Goldilocks, 12, 8>(size, timer),
                MerkleField::BabyBear => merkle::measure_tree::<BabyBear, 16, 16>(size, timer),
                MerkleField::KoalaBear => merkle::measure_tree::<KoalaBear, 16, 16>(size, timer),
            },
            Workload::KeccakProof(row_count) => proof::measure_keccak_proof(row_count, timer),
            Workload::Transfer(direction, byte_count) => {
                transfer::measure_transfer(direction, byte_count, timer)
            }
            Workload::Lwe(parameters, operation, batch_size, location) => {
                let keys = self.key_cache.get_or_generate(parameters, &timer.group)?;
                bootstrap::measure_lwe_operation(keys, operation, batch_size, location, timer)
            }
            Workload::Integer(case) => {
                let parameters = case.select_parameters(&timer.device);
                let keys = self.key_cache.get_or_generate(parameters, &timer.group)?;
                integer::measure_program(&case, keys, timer)
            }
        }
    }
}
