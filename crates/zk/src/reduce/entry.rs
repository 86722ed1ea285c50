//! The per-field entry points of reductions: validation and device dispatch.

use super::reduction::Reduction;
use super::segment_plan::SegmentPlan;
use super::{cpu, gpu};
use crate::error::{Result, check_shape};
use cyclotome_kernels::zk::vector::VectorKernels;
use cyclotome_math::simd::Vectorized;
use cyclotome_math::vector::Fold;
use cyclotome_math::{field, with_fields};
use cyclotome_runtime::{Buffer, Shape, View, ViewMut};
use tracing::debug_span;

/// A field whose reductions are compiled in this crate.
pub trait ReduceOps: VectorKernels {
    /// Runs `reduction` into a new buffer on the device of its input.
    fn run_reduction(reduction: Reduction<'_, Self>) -> Result<Buffer<Self>> {
        let input = reduction.input();
        let mut output = Buffer::for_overwrite(input.device(), input.shape().columns)?;
        Self::run_reduction_into(reduction, output.view_mut())?;
        Ok(output)
    }

    /// Runs `reduction` into `output`.
    fn run_reduction_into(reduction: Reduction<'_, Self>, output: ViewMut<'_, Self>) -> Result<()>;

    /// Implements [`Segments::reduce_into`](super::Segments::reduce_into).
    fn run_segmented_reduction(
        plan: &SegmentPlan,
        fold: Fold,
        input: View<'_, Self>,
        output: ViewMut<'_, Self>,
    ) -> Result<()>;
}

macro_rules! impl_reduce_ops {
    ($($($_name:ident: $field:ident),+;)+) => {$($(
        impl ReduceOps for field::$field {
            #[inline(never)]
            fn run_reduction_into(reduction: Reduction<'_, Self>, output: ViewMut<'_, Self>) -> Result<()> {
                reduce_columns(reduction, output)
            }

            #[inline(never)]
            fn run_segmented_reduction(
                plan: &SegmentPlan,
                fold: Fold,
                input: View<'_, Self>,
                output: ViewMut<'_, Self>,
            ) -> Result<()> {
                reduce_segments(plan, fold, input, output)
            }
        }
    )+)+};
}
with_fields!(vector, [impl_reduce_ops]);

fn reduce_columns<F: VectorKernels<Base: Vectorized>>(
    reduction: Reduction<'_, F>,
    mut output: ViewMut<'_, F>,
) -> Result<()> {
    let (device, input) = (output.device(), reduction.input());
    let (field, Shape { rows, columns, .. }) = (F::NAME, input.shape());
    let _span = match reduction {
        Reduction::Fold { .. } => debug_span!("reduce", field, rows, columns),
        Reduction::Dot { .. } => debug_span!("dot", field, rows, columns),
        Reduction::Evaluate { .. } => debug_span!("evaluate", field, rows, columns),
    }
    .entered();
    device.check_same(input.device())?;
    check_shape("number of results", columns, output.len())?;
    if let Reduction::Dot { weights, .. } = reduction {
        device.check_same(weights.device())?;
        check_shape("number of weights", rows, weights.len())?;
    }
    if device.is_cpu() {
        cpu::reduce_columns(reduction, output.host_slice_mut());
        Ok(())
    } else {
        // SAFETY: the checks above ensure one result per column, and one weight per row.
        unsafe { gpu::reduce_columns(reduction, output) }
    }
}

fn reduce_segments<F: VectorKernels<Base: Vectorized>>(
    plan: &SegmentPlan,
    fold: Fold,
    input: View<'_, F>,
    mut output: ViewMut<'_, F>,
) -> Result<()> {
    let (len, segments) = (plan.input_len(), plan.final_pass().segment_count());
    let _span = debug_span!("reduce_segments", field = F::NAME, len, segments).entered();
    let (device, input) = (output.device(), input.slice(..len)?);
    let offsets = plan.final_pass().offsets();
    device.check_same(input.device())?;
    device.check_same(offsets.device())?;
    check_shape("number of results", segments, output.len())?;
    if device.is_cpu() {
        let (input, output) = (input.host_slice(), output.host_slice_mut());
        cpu::reduce_segments(fold, input, offsets.host_slice(), output);
        Ok(())
    } else {
        // SAFETY: `input` has `plan.input_len()` elements, and `output` has one element per segment.
        unsafe { gpu::reduce_segments(plan, fold, input, output) }
    }
}
