//! The launch plan for a classic key with a tuned shape.

use cyclotome_kernels::fhe::blind_rotation::{ColumnTwiddles, ThroughputArgs};
use cyclotome_kernels::registry;
use cyclotome_runtime::{Device, Result};

use super::{
    job::RotationJob,
    tuned::{launch_latency, tuned_args},
};
use crate::blind_rotation::regime::Regime;

/// Ciphertexts per multiprocessor at which the throughput kernel is fastest.
const THROUGHPUT_DEPTH: usize = 4;
/// Ciphertexts per multiprocessor at which the pair kernel is fastest.
const PAIR_DEPTH: usize = 2;
/// Ciphertexts per multiprocessor at which the latency kernel is fastest.
const LATENCY_DEPTH: usize = 1;

/// Divides `count` ciphertexts among the kernels, and returns the numbers for the pair kernel and for
/// the latency kernel. The throughput kernel takes the others.
fn assign_kernels(device: &Device, count: usize, regime: Regime) -> (usize, usize) {
    let processors = device.info().processors;
    let last_wave = count % (THROUGHPUT_DEPTH * processors);
    let (pair_count, latency_count) = match regime {
        Regime::Throughput => (0, 0),
        Regime::Latency => (0, count),
        Regime::Auto => match last_wave.div_ceil(processors) {
            1 => (0, last_wave),
            2 => (last_wave, 0),
            3 => (PAIR_DEPTH * processors, last_wave - PAIR_DEPTH * processors),
            _ => (0, 0),
        },
    };
    if device.supports(&registry::blind_rotation_pair_classic) {
        (pair_count, latency_count)
    } else {
        (0, latency_count)
    }
}

/// Queues all external products of `job`.
///
/// # Safety
/// `job` must be valid, and its key must be classic with a tuned shape.
pub(super) unsafe fn queue_steps(job: RotationJob<'_, u32>) -> Result<()> {
    let (shape, limit, count) = (job.key.shape, job.limit, job.ciphertext_count());
    let (pair_count, latency_count) = assign_kernels(job.device, count, job.regime);
    let (pair_start, latency_start) = (count - latency_count - pair_count, count - latency_count);
    let launcher = job.device.launcher();
    let throughput_key = launcher.input(job.key.throughput_spectra.view())?;
    let job = job.bind(&launcher)?;
    let split_launches = |ciphertexts, depth| {
        let launches = limit
            .launch_size(depth, shape.step_count)
            .split(ciphertexts, shape.step_count);
        launches.map(|(ciphertexts, steps)| (job.slice(ciphertexts), steps))
    };

    for (chunk, steps) in split_launches(0..pair_start, THROUGHPUT_DEPTH) {
        let ggsws = throughput_key.add(steps.start * shape.ggsw_points());
        let args = ThroughputArgs {
            common: tuned_args(chunk, steps, ggsws),
            thread_twiddles: job.thread_twiddles,
            column_twiddles: ColumnTwiddles::VALUES,
        };
        let blocks = chunk.ciphertext_count.div_ceil(2);
        // SAFETY: `ggsws` starts at the first of `steps`, in this kernel's spectrum order. The next step's
        // exponent or the body follows the last exponent of `steps`.
        unsafe { launcher.launch(&registry::blind_rotation_throughput_classic, blocks, &args) }?;
    }
    for (chunk, steps) in split_launches(pair_start..latency_start, PAIR_DEPTH) {
        let ggsws = job.key.add(steps.start * shape.ggsw_points());
        let (blocks, args) = (
            chunk.ciphertext_count.div_ceil(2),
            tuned_args(chunk, steps, ggsws),
        );
        // SAFETY: `ggsws` starts at the first of `steps`. The next step's exponent or the body follows the
        // last exponent of `steps`.
        unsafe { launcher.launch(&registry::blind_rotation_pair_classic, blocks, &args) }?;
    }
    for (chunk, steps) in split_launches(latency_start..count, LATENCY_DEPTH) {
        let ggsws = job.key.add(steps.start * shape.ggsw_points());
        // SAFETY: `steps` is a nonempty range of the key's steps, and `ggsws` starts at its first.
        unsafe { launch_latency(&launcher, chunk, steps, ggsws) }?;
    }
    Ok(())
}
