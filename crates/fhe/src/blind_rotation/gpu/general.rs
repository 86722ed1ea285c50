//! The launch plan for all shapes that the tuned kernels do not support.

use cyclotome_kernels::fhe::blind_rotation::{GeneralArgs, SharedMemoryLayout, padded_index};
use cyclotome_kernels::registry;
use cyclotome_math::tfhe::fft::Complex;
use cyclotome_runtime::{Buffer, DeviceInfo, LaunchConfig, Result};
use cyclotome_simt::CompiledKernel;

use super::{job::RotationJob, partition::LaunchSize};
use crate::blind_rotation::{regime::Regime, shape::RotationShape};

/// The scratch occupies at most the device's memory divided by this, or one ciphertext's worth.
const MEMORY_DIVISOR: usize = 16;
/// The maximum number of ciphertexts per multiprocessor in a launch, which bounds the scratch.
const MAX_CIPHERTEXTS_PER_SM: usize = 48;

/// A compiled instance of the general kernel.
struct KernelInstance {
    kernel: &'static CompiledKernel<GeneralArgs>,
    layout: SharedMemoryLayout,
    /// `(N, k + 1, levels)` of the classic shape that the instance is specialized for, if any.
    dimensions: Option<(usize, usize, u32)>,
}

/// All instances, fastest first.
static INSTANCES: [KernelInstance; 6] = [
    KernelInstance {
        kernel: &registry::blind_rotation_general_512_spectra,
        layout: SharedMemoryLayout::Spectra,
        dimensions: Some((512, 5, 1)),
    },
    KernelInstance {
        kernel: &registry::blind_rotation_general_8192_accumulator,
        layout: SharedMemoryLayout::Accumulator,
        dimensions: Some((8192, 2, 2)),
    },
    KernelInstance {
        kernel: &registry::blind_rotation_general_8192_fft_buffer,
        layout: SharedMemoryLayout::FftBuffer,
        dimensions: Some((8192, 2, 2)),
    },
    KernelInstance {
        kernel: &registry::blind_rotation_general_spectra,
        layout: SharedMemoryLayout::Spectra,
        dimensions: None,
    },
    KernelInstance {
        kernel: &registry::blind_rotation_general_fft_buffer,
        layout: SharedMemoryLayout::FftBuffer,
        dimensions: None,
    },
    KernelInstance {
        kernel: &registry::blind_rotation_general_global,
        layout: SharedMemoryLayout::Global,
        dimensions: None,
    },
];

/// The kernel instance and the resources for one ciphertext.
struct BlockPlan {
    kernel: &'static CompiledKernel<GeneralArgs>,
    /// Polynomials in a block's FFT buffer.
    buffer_polynomials: usize,
    blocks_per_ciphertext: usize,
    threads: usize,
    shared_bytes: usize,
    /// Points of global scratch for the ciphertext's digit spectra.
    scratch_spectra_points: usize,
    /// Points of global scratch for the FFT buffers of the ciphertext's blocks.
    scratch_buffer_points: usize,
}

impl BlockPlan {
    /// Returns the fastest plan that fits in the device's shared memory.
    fn select(shape: RotationShape, info: &DeviceInfo, for_latency: bool) -> Self {
        let dimensions = (!shape.is_multi_bit()).then_some((
            shape.polynomial_size,
            shape.glwe_size,
            shape.decomposer.levels,
        ));
        INSTANCES
            .iter()
            .filter(|instance| instance.dimensions.is_none() || instance.dimensions == dimensions)
            .flat_map(|instance| {
                // If the spectra do not fit in shared memory, one block per GGSW row has lower latency.
                let is_multi_block = for_latency && instance.layout < SharedMemoryLayout::Spectra;
                let buffer_sizes = match instance.layout {
                    SharedMemoryLayout::Spectra => vec![shape.ggsw_rows(), shape.glwe_size],
                    SharedMemoryLayout::Accumulator if is_multi_block => vec![],
                    SharedMemoryLayout::Accumulator | SharedMemoryLayout::FftBuffer
                        if !is_multi_block =>
                    {
                        (1..=shape.glwe_size).rev().collect()
                    }
                    _ => vec![1],
                };
                let blocks = if is_multi_block { shape.ggsw_rows() } else { 1 };
                buffer_sizes.into_iter().map(move |polynomials| {
                    Self::new(shape, instance, polynomials, blocks, for_latency)
                })
            })
            .find(|plan| plan.shared_bytes <= info.limits.shared_bytes as usize)
            .expect("the last instance needs no shared memory")
    }

    fn new(
        shape: RotationShape,
        instance: &KernelInstance,
        buffer_polynomials: usize,
        blocks_per_ciphertext: usize,
        for_latency: bool,
    ) -> Self {
        let point_count = shape.polynomial_size / 2;
        let buffer_points = padded_index((buffer_polynomials * point_count) as u32) as usize;
        let spectra_points = shape.ggsw_rows() * point_count;
        let points_if_shared = |layout, points| if instance.layout >= layout { points } else { 0 };
        let shared_buffer = points_if_shared(SharedMemoryLayout::FftBuffer, buffer_points);
        let shared_accumulator = points_if_shared(
            SharedMemoryLayout::Accumulator,
            shape.glwe_size * point_count,
        );
        let shared_spectra = points_if_shared(SharedMemoryLayout::Spectra, spectra_points);
        // A thread holds eight points in most passes, and four in the longest.
        let threads = buffer_polynomials * point_count / if for_latency { 4 } else { 8 };
        Self {
            kernel: instance.kernel,
            buffer_polynomials,
            blocks_per_ciphertext,
            threads: threads
                .next_multiple_of(32)
                .min(instance.kernel.requirements.threads as usize),
            shared_bytes: (shared_buffer + shared_accumulator + shared_spectra)
                * size_of::<Complex>(),
            scratch_spectra_points: spectra_points - shared_spectra,
            scratch_buffer_points: blocks_per_ciphertext * (buffer_points - shared_buffer),
        }
    }

    /// Returns the launch size that respects both `job.limit`, which bounds the kernel run time, and
    /// the limit on scratch memory.
    fn launch_size(&self, job: &RotationJob<'_, u64>) -> LaunchSize {
        let info = job.device.info();
        let scratch_points = (self.scratch_spectra_points + self.scratch_buffer_points).max(1);
        let memory_limit =
            info.memory_bytes / MEMORY_DIVISOR / size_of::<Complex>() / scratch_points;
        let ciphertexts = job
            .ciphertext_count()
            .min(MAX_CIPHERTEXTS_PER_SM * info.processors)
            .min(memory_limit.max(1));
        let max_size = job.limit.launch_size(
            ciphertexts.div_ceil(info.processors),
            job.key.shape.step_count,
        );
        LaunchSize {
            ciphertexts: ciphertexts.min(max_size.ciphertexts),
            ..max_size
        }
    }
}

/// Queues all external products of `job`.
///
/// # Safety
/// `job` must be valid, as [`RotationJob`] defines it.
pub(super) unsafe fn queue_steps(job: RotationJob<'_, u64>) -> Result<()> {
    let (shape, device, count) = (job.key.shape, job.device, job.ciphertext_count());
    let for_latency = match job.regime {
        Regime::Auto => 3 * count <= 2 * device.info().processors,
        Regime::Throughput => false,
        Regime::Latency => true,
    };
    let plan = BlockPlan::select(shape, device.info(), for_latency);
    let size = plan.launch_size(&job);
    let mut spectra =
        Buffer::<Complex>::for_overwrite(device, size.ciphertexts * plan.scratch_spectra_points)?;
    let mut fft_buffers =
        Buffer::<Complex>::for_overwrite(device, size.ciphertexts * plan.scratch_buffer_points)?;
    let launcher = device.launcher();
    let spectra = launcher.output(spectra.view_mut())?;
    let fft_buffers = launcher.output(fft_buffers.view_mut())?;
    let job = job.bind(&launcher)?;

    for (ciphertexts, steps) in size.split(0..count, shape.step_count) {
        let chunk = job.slice(ciphertexts);
        let config = LaunchConfig {
            shared_bytes: Some(plan.shared_bytes as u32),
            threads: Some(plan.threads as u32),
            ..(chunk.ciphertext_count * plan.blocks_per_ciphertext).into()
        };
        // Each step has a forward FFT phase and an inverse FFT phase.
        let phases = 2 * steps.start..2 * steps.end;
        // Only a launch boundary synchronizes several blocks of a ciphertext.
        let phases_per_launch = if plan.blocks_per_ciphertext == 1 {
            phases.len()
        } else {
            1
        };
        for first_phase in phases.step_by(phases_per_launch) {
            let args = GeneralArgs {
                accumulators: chunk.accumulators,
                spectra,
                fft_buffers,
                exponents: chunk.exponents,
                key: job.key,
                twiddles: job.twiddles,
                decomposer: shape.decomposer,
                exponent_stride: shape.exponent_count() as u32,
                log_points: shape.polynomial_size.ilog2() - 1,
                glwe_size: shape.glwe_size as u32,
                ggsws_per_step: shape.ggsws_per_step as u32,
                step_count: shape.step_count as u32,
                buffer_polynomials: plan.buffer_polynomials as u32,
                blocks_per_ciphertext: plan.blocks_per_ciphertext as u32,
                threads: plan.threads as u32,
                first_phase: first_phase as u32,
                end_phase: (first_phase + phases_per_launch) as u32,
            };
            // SAFETY: the scratch is sized for `size.ciphertexts`, the phases are within the key's steps,
            // and a launch runs either whole steps in one block per ciphertext or a single phase.
            unsafe { launcher.launch(plan.kernel, config, &args) }?;
        }
    }
    Ok(())
}
