//! The launch plan for a multi-bit key with a tuned shape.
//!
//! Launches alternate between computing the key bundles of some steps of some ciphertexts, and running
//! those steps. Reading the bundles takes longer than the arithmetic, so the latency kernel serves every
//! regime.

use std::ops::Range;

use cyclotome_kernels::fhe::blind_rotation::KeyBundleArgs;
use cyclotome_kernels::registry;
use cyclotome_math::tfhe::fft::Complex;
use cyclotome_runtime::{Buffer, Launcher, Result};
use cyclotome_simt::{Global, GlobalMut};

use super::{
    job::{JobAddresses, RotationJob},
    partition::LaunchSize,
    tuned::launch_latency,
};

/// The key bundles occupy at most the device's memory divided by this, or one step's worth.
const MEMORY_DIVISOR: usize = 64;
/// The maximum number of ciphertexts per multiprocessor in a launch.
const MAX_CIPHERTEXTS_PER_SM: usize = 4;

/// Returns the launch size that respects both the duration limit and the limit on scratch memory.
fn choose_launch_size(job: &RotationJob<'_, u32>) -> LaunchSize {
    let (shape, info) = (job.key.shape, job.device.info());
    let ciphertexts = job
        .ciphertext_count()
        .min(MAX_CIPHERTEXTS_PER_SM * info.processors);
    let max_size = job
        .limit
        .launch_size(ciphertexts.div_ceil(info.processors), shape.step_count);
    let ciphertexts = ciphertexts.min(max_size.ciphertexts);
    let step_bytes = ciphertexts * shape.ggsw_points() * size_of::<Complex>();
    let max_steps = (info.memory_bytes / MEMORY_DIVISOR / step_bytes).clamp(1, max_size.steps);
    // Equal step ranges need the least scratch for the same number of launches.
    LaunchSize {
        ciphertexts,
        steps: shape
            .step_count
            .div_ceil(shape.step_count.div_ceil(max_steps)),
    }
}

/// Queues all external products of `job`.
///
/// # Safety
/// `job` must be valid, and its key must be multi-bit with a tuned shape.
pub(super) unsafe fn queue_steps(job: RotationJob<'_, u32>) -> Result<()> {
    let (shape, device, count) = (job.key.shape, job.device, job.ciphertext_count());
    let (processors, step_count) = (device.info().processors, shape.step_count);
    let size = choose_launch_size(&job);
    let step_points = size.ciphertexts * shape.ggsw_points();
    let mut scratch = Buffer::<Complex>::for_overwrite(device, size.steps * step_points)?;
    let launcher = device.launcher();
    let bundles = launcher.output(scratch.view_mut())?;
    let job = job.bind(&launcher)?;

    // A few ciphertexts leave most of the device idle, and their bundles take about a sixth as long as
    // their steps. The steps therefore start after a sixth of the bundles, and overlap with the rest.
    let lead_steps = step_count / 6;
    if count <= processors.div_ceil(16) && size.steps == step_count && lead_steps > 0 {
        let (early, late) = (0..lead_steps, lead_steps..step_count);
        let late_bundles = bundles.add(lead_steps * step_points);
        // The bundles only need to stay ahead. More blocks would take bandwidth from the steps.
        let side_blocks = (processors / 4 + 6 * count).min(processors * 3 / 4).max(1);
        // SAFETY: the scratch holds the bundles of all steps. Each part is written before it is read, and
        // the main stream waits for the side stream before its last launch.
        return unsafe {
            launch_key_bundles(&launcher, job, early.clone(), processors, bundles)?;
            launcher.with_side_stream(|side_launcher| {
                launch_latency(&launcher, job, early, Global::at(bundles.address()))?;
                launch_key_bundles(side_launcher, job, late.clone(), side_blocks, late_bundles)
            })?;
            launch_latency(&launcher, job, late, Global::at(late_bundles.address()))
        };
    }
    for (ciphertexts, steps) in size.split(0..count, step_count) {
        let chunk = job.slice(ciphertexts);
        // SAFETY: the scratch holds the bundles of one launch size, and the first launch writes them.
        unsafe {
            launch_key_bundles(&launcher, chunk, steps.clone(), processors, bundles)?;
            launch_latency(&launcher, chunk, steps, Global::at(bundles.address()))?;
        }
    }
    Ok(())
}

/// Queues `blocks` blocks that compute the key bundles of `steps` for each ciphertext of `job`.
///
/// # Safety
/// The addresses must be valid on the stream of `launcher`, `steps` must be a range of the key's steps,
/// and `bundles` must have capacity for one GGSW ciphertext per step and ciphertext.
unsafe fn launch_key_bundles(
    launcher: &Launcher<'_>,
    job: JobAddresses<u32>,
    steps: Range<usize>,
    blocks: usize,
    bundles: GlobalMut<Complex>,
) -> Result<()> {
    let shape = job.shape;
    let kernel = match shape.ggsws_per_step {
        4 => &registry::blind_rotation_key_bundle_4,
        8 => &registry::blind_rotation_key_bundle_8,
        _ => &registry::blind_rotation_key_bundle_16,
    };
    let args = KeyBundleArgs {
        key: job.key.add(steps.start * shape.key_points_per_step()),
        exponents: job.exponents.add(steps.start * shape.exponents_per_step()),
        powers: job.twiddles.powers,
        bundles,
        exponent_stride: shape.exponent_count() as u32,
        ciphertext_count: job.ciphertext_count as u32,
        step_count: steps.len() as u32,
    };
    // SAFETY: the caller guarantees the steps and the capacity. A group has two to four key bits, so the
    // kernel matches `ggsws_per_step`.
    unsafe { launcher.launch(kernel, blocks, &args) }
}
