//! Splits a batch of blind rotations into launches that a display watchdog tolerates.
//!
//! The model counts FP64 operations, which bound the speed of every kernel on a consumer GPU. A batch is
//! split by ciphertexts first, and also by steps if one wave of blocks would still exceed the limit. The
//! accumulators in global memory are the only state between steps, so no split changes the result.

use std::ops::Range;

use cyclotome_runtime::Limits;

use crate::{blind_rotation::shape::RotationShape, watchdog::fp64_operations_per_cycle};

/// The modelled FP64 operations per cycle of the general kernel are at most this many, because it is
/// bound by memory rather than arithmetic on data-center GPUs.
const GENERAL_KERNEL_MAX_RATE: u64 = 8;

/// Returns the modelled number of FP64 operations in one step for one ciphertext.
fn step_operations(shape: RotationShape) -> u64 {
    let point_count = shape.polynomial_size / 2;
    // A butterfly costs 3 FMAs per point. Twiddle multiplications and conversions add about 12.
    let transform = point_count * (3 * point_count.ilog2() as usize + 12);
    // Each key point takes part in one complex multiply-add, in the product or in the key bundle.
    ((shape.ggsw_rows() + shape.glwe_size) * transform + 4 * shape.key_points_per_step()) as u64
}

/// The amount of work that one launch may contain.
#[derive(Clone, Copy, Debug)]
pub(super) struct LaunchLimit {
    /// The maximum product of steps and ciphertexts per multiprocessor, at least 1.
    ciphertext_steps: usize,
    processors: usize,
}

impl LaunchLimit {
    /// Returns the limit for launches of `max_cycles` on a GPU with `limits` and `processors`
    /// multiprocessors.
    ///
    /// One step of one ciphertext is never split. For the largest accepted parameters on a consumer GPU,
    /// that takes about 1.3 times the default limit.
    pub fn new(shape: RotationShape, limits: Limits, processors: usize, max_cycles: u64) -> Self {
        let mut rate = fp64_operations_per_cycle(limits);
        if !shape.has_u32_accumulator() {
            rate = rate.min(GENERAL_KERNEL_MAX_RATE);
        }
        Self {
            ciphertext_steps: (max_cycles * rate / step_operations(shape)).max(1) as usize,
            processors,
        }
    }

    /// Returns the largest launch size within the limit for a rotation of `step_count` steps.
    ///
    /// A *wave* is `wave_depth` ciphertexts on every multiprocessor. The size is a whole number of waves
    /// unless a single step of one wave exceeds the limit.
    pub fn launch_size(self, wave_depth: usize, step_count: usize) -> LaunchSize {
        let depth = wave_depth.min(self.ciphertext_steps);
        let steps_per_wave = self.ciphertext_steps / depth;
        let wave_count = (steps_per_wave / step_count).max(1);
        LaunchSize {
            ciphertexts: wave_count * depth * self.processors,
            steps: steps_per_wave.min(step_count),
        }
    }
}

/// The maximum numbers of ciphertexts and steps in one launch, each at least 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LaunchSize {
    pub ciphertexts: usize,
    pub steps: usize,
}

impl LaunchSize {
    /// Returns the ciphertext range and the step range of each launch, in execution order.
    pub fn split(
        self,
        ciphertexts: Range<usize>,
        step_count: usize,
    ) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        split_range(ciphertexts, self.ciphertexts).flat_map(move |ciphertexts| {
            split_range(0..step_count, self.steps).map(move |steps| (ciphertexts.clone(), steps))
        })
    }
}

fn split_range(range: Range<usize>, max_len: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range
        .step_by(max_len)
        .map(move |start| start..end.min(start + max_len))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Decomposition, Parameters, Specification, watchdog::MAX_LAUNCH_CYCLES};

    fn create_limit(
        specification: &Specification,
        capability: u32,
        processors: usize,
    ) -> LaunchLimit {
        let limits = Limits {
            capability,
            ..Limits::BASELINE
        };
        LaunchLimit::new(
            RotationShape::new(specification),
            limits,
            processors,
            MAX_LAUNCH_CYCLES,
        )
    }

    #[test]
    fn launches_on_a_consumer_gpu_take_well_under_two_seconds_for_any_parameters() {
        let with_most_levels = |group_size, lwe_dimension| Specification {
            polynomial_size: 16_384,
            glwe_dimension: 4,
            bootstrap: Decomposition {
                base_log: 1,
                levels: 63,
            },
            group_size,
            lwe_dimension,
            ..*Parameters::CLASSIC.specification()
        };
        let longest = Specification {
            lwe_dimension: 4096,
            ..*Parameters::CLASSIC.specification()
        };
        let extremes = [with_most_levels(1, 20), with_most_levels(4, 4), longest]
            .map(|specification| Parameters::unvetted(specification).unwrap());
        for parameters in Parameters::NAMED
            .map(|(_, parameters)| parameters)
            .into_iter()
            .chain(extremes)
        {
            let shape = RotationShape::new(parameters.specification());
            for (capability, processors) in [(86, 20), (89, 128), (103, 160), (120, 170), (990, 1)]
            {
                let limit = create_limit(parameters.specification(), capability, processors);
                for wave_depth in [1, 2, 4, 48] {
                    let size = limit.launch_size(wave_depth, shape.step_count);
                    let ciphertext_steps = size.ciphertexts.div_ceil(processors) * size.steps;
                    // Two FP64 operations per cycle at 1 GHz.
                    let seconds = (ciphertext_steps as u64 * step_operations(shape)) as f64 / 2e9;
                    let max_seconds = if ciphertext_steps == 1 { 0.52 } else { 0.4 };
                    assert!(
                        seconds <= max_seconds,
                        "{shape:?}, {limit:?}, {size:?}: {seconds} s"
                    );
                }
            }
        }
    }

    #[test]
    fn the_default_set_runs_one_wave_per_launch_on_a_consumer_gpu() {
        let size = create_limit(Parameters::CLASSIC.specification(), 89, 128).launch_size(4, 918);
        assert_eq!(
            size,
            LaunchSize {
                ciphertexts: 4 * 128,
                steps: 918
            }
        );
    }

    #[test]
    fn the_default_set_runs_eighteen_waves_per_launch_on_a_data_center_gpu() {
        for capability in [80, 90, 100] {
            let size = create_limit(Parameters::CLASSIC.specification(), capability, 132)
                .launch_size(4, 918);
            assert_eq!(
                size,
                LaunchSize {
                    ciphertexts: 18 * 4 * 132,
                    steps: 918
                }
            );
        }
    }

    #[test]
    fn launches_cover_each_step_of_each_ciphertext_once_in_order() {
        let launches: Vec<_> = LaunchSize {
            ciphertexts: 4,
            steps: 2,
        }
        .split(1..7, 3)
        .collect();
        assert_eq!(
            launches,
            [(1..5, 0..2), (1..5, 2..3), (5..7, 0..2), (5..7, 2..3)]
        );
    }
}
