//! Blind rotation on a GPU: accumulator initialization, the external products, and sample extraction.

mod classic;
mod general;
mod job;
mod key;
mod multi_bit;
mod partition;
mod tuned;

use cyclotome_kernels::fhe::blind_rotation::{InitAccumulatorArgs, SampleExtractArgs};
use cyclotome_kernels::registry;
use cyclotome_math::tfhe::torus::TorusWord;
use cyclotome_runtime::{Buffer, Result, ViewMut};
use cyclotome_simt::CompiledKernel;

pub(super) use self::key::GpuBootstrapKey;
use self::{job::RotationJob, partition::LaunchLimit};
use super::{batch::BlindRotationBatch, regime::Regime};

/// Selects the kernels of a rotation and bounds their launches. It does not affect the result.
#[derive(Clone, Copy, Debug)]
pub(super) struct LaunchPolicy {
    pub regime: Regime,
    /// The limit for one launch, in the cycles of [`crate::watchdog`].
    pub max_cycles: u64,
}

/// The three stages of a rotation with accumulator words `W`.
struct RotationStages<W: TorusWord> {
    init: &'static CompiledKernel<InitAccumulatorArgs<W>>,
    queue_steps: unsafe fn(RotationJob<'_, W>) -> Result<()>,
    sample_extract: &'static CompiledKernel<SampleExtractArgs<W>>,
}

/// Queues the rotations of `batch` on the stream of `output`.
///
/// # Safety
/// `batch` must have passed [`BlindRotationBatch::validate`] for the shape of `key` and the length of
/// `output`.
pub(super) unsafe fn rotate(
    key: &GpuBootstrapKey,
    batch: BlindRotationBatch,
    output: ViewMut<u64>,
    policy: LaunchPolicy,
) -> Result<()> {
    if batch.ciphertext_count() == 0 {
        return Ok(());
    }
    if key.shape.has_u32_accumulator() {
        let stages = RotationStages {
            init: &registry::blind_rotation_init_u32,
            queue_steps: if key.shape.is_multi_bit() {
                multi_bit::queue_steps
            } else {
                classic::queue_steps
            },
            sample_extract: &registry::blind_rotation_sample_extract_u32,
        };
        // SAFETY: the caller has validated `batch`, and the tuned kernels support this shape.
        unsafe { stages.queue(key, batch, output, policy) }
    } else {
        let stages = RotationStages {
            init: &registry::blind_rotation_init_u64,
            queue_steps: general::queue_steps,
            sample_extract: &registry::blind_rotation_sample_extract_u64,
        };
        // SAFETY: the caller has validated `batch`, and the general kernel supports every shape.
        unsafe { stages.queue(key, batch, output, policy) }
    }
}

impl<W: TorusWord> RotationStages<W> {
    /// Allocates the accumulators and queues all three stages.
    ///
    /// # Safety
    /// `batch` must be nonempty and validated as for [`rotate`], and `queue_steps` must support the shape
    /// of `key`.
    unsafe fn queue(
        &self,
        key: &GpuBootstrapKey,
        batch: BlindRotationBatch,
        output: ViewMut<u64>,
        policy: LaunchPolicy,
    ) -> Result<()> {
        let (shape, device, count) = (key.shape, output.device(), batch.ciphertext_count());
        let (glwe_size, polynomial_size) = (shape.glwe_size as u32, shape.polynomial_size as u32);
        let (tables, table_indices) = batch.tables.views()?;
        let mut accumulators = Buffer::<W>::for_overwrite(device, count * shape.glwe_words())?;

        let launcher = device.launcher();
        let args = InitAccumulatorArgs {
            accumulators: launcher.output(accumulators.view_mut())?,
            tables: launcher.input(tables)?,
            table_indices: launcher.input(table_indices)?,
            bodies: launcher
                .input(batch.exponents)?
                .add(shape.exponent_count() - 1),
            exponent_stride: shape.exponent_count() as u32,
            glwe_size,
            polynomial_size,
        };
        // SAFETY: validation checked the number of exponents and every table index.
        unsafe { launcher.launch(self.init, count * shape.glwe_size, &args) }?;

        let job = RotationJob {
            key,
            device,
            accumulators: accumulators.view_mut(),
            exponents: batch.exponents,
            regime: policy.regime,
            limit: LaunchLimit::new(
                shape,
                device.info().limits,
                device.info().processors,
                policy.max_cycles,
            ),
        };
        // SAFETY: the job is nonempty, its views have the same number of ciphertexts, and the caller
        // guarantees that the function supports its shape.
        unsafe { (self.queue_steps)(job) }?;

        let launcher = device.launcher();
        let args = SampleExtractArgs {
            accumulators: launcher.input(accumulators.view())?,
            output: launcher.output(output)?,
            sample_count: batch.samples.count as u32,
            stride: batch.samples.stride as u32,
            glwe_size,
            polynomial_size,
        };
        // SAFETY: validation checked the extracted coefficients and the length of `output`.
        unsafe { launcher.launch(self.sample_extract, count * batch.samples.count, &args) }
    }
}
