//! Launch helpers for the kernels tuned for N = 2048, k = 1 and one level.

use std::ops::Range;

use cyclotome_kernels::fhe::blind_rotation::TunedArgs;
use cyclotome_kernels::registry;
use cyclotome_math::tfhe::fft::Complex;
use cyclotome_runtime::{LaunchConfig, Launcher, Result};
use cyclotome_simt::Global;

use super::job::JobAddresses;

/// Returns the arguments that apply `steps` to the ciphertexts of `job`. `ggsws` is the address of the
/// GGSW ciphertext of the first of those steps.
pub(super) fn tuned_args(
    job: JobAddresses<u32>,
    steps: Range<usize>,
    ggsws: Global<Complex>,
) -> TunedArgs {
    TunedArgs {
        accumulators: job.accumulators,
        exponents: job
            .exponents
            .add(steps.start * job.shape.exponents_per_step()),
        key: ggsws,
        twiddles: job.twiddles,
        exponent_stride: job.shape.exponent_count() as u32,
        ciphertext_count: job.ciphertext_count as u32,
        step_count: steps.len() as u32,
        base_log: job.shape.decomposer.base_log,
    }
}

/// Queues `steps` of `job` on the latency kernel, in clusters if every block gets its own multiprocessor.
///
/// # Safety
/// `job` must have a tuned shape and be bound to `launcher`. `steps` must be a nonempty range of its
/// steps, and `ggsws` must be what [`TunedArgs::key`] describes for them.
pub(super) unsafe fn launch_latency(
    launcher: &Launcher<'_>,
    job: JobAddresses<u32>,
    steps: Range<usize>,
    ggsws: Global<Complex>,
) -> Result<()> {
    let (device, info) = (launcher.device(), launcher.device().info());
    let (single_block, cluster) = if job.shape.is_multi_bit() {
        (
            &registry::blind_rotation_latency_multi_bit,
            &registry::blind_rotation_cluster_multi_bit,
        )
    } else {
        (
            &registry::blind_rotation_latency_classic,
            &registry::blind_rotation_cluster_classic,
        )
    };
    let (kernel, config) =
        if 2 * job.ciphertext_count <= info.processors && device.supports(cluster) {
            // Requesting over half of the shared memory keeps two blocks off the same multiprocessor.
            let shared_bytes = cluster
                .requirements
                .shared_bytes
                .max(info.limits.shared_bytes / 16 * 9);
            (
                cluster,
                LaunchConfig {
                    shared_bytes: Some(shared_bytes),
                    ..(2 * job.ciphertext_count).into()
                },
            )
        } else {
            (single_block, job.ciphertext_count.into())
        };
    // SAFETY: the caller guarantees the shape, the steps and `ggsws`. The next step's exponent or the body
    // follows the last exponent of `steps`.
    unsafe { launcher.launch(kernel, config, &tuned_args(job, steps, ggsws)) }
}
