//! Bit reversal of rows on a GPU, as an NTT pass without butterflies.

use super::args::{LaunchContext, PassMatrices};
use super::launch::prepare_launches;
use super::plan::PassPlan;
use super::tiling::Tiling;
use crate::error::Result;
use crate::ntt::base_matrix::{BaseMatrix, BaseMatrixMut, ScratchMatrix};
use crate::ntt::parameters::TransformField;
use cyclotome_math::ntt::ButterflyRoots;
use cyclotome_simt::{Global, GlobalMut};

/// Bit-reverses the rows of `matrix`, passing batches of columns through a scratch matrix.
pub(in crate::ntt) fn bit_reverse<B: TransformField>(
    mut matrix: BaseMatrixMut<'_, B>,
) -> Result<()> {
    let (device, base_shape) = (matrix.device(), matrix.base_shape());
    let batch = base_shape.batch_shape::<B>(device);
    let mut scratch = ScratchMatrix::new(device, batch)?;
    for columns in base_shape.column_batches(batch) {
        let mut reversed = scratch.view_mut()?.columns(0..columns.len())?;
        let original = matrix.reborrow().columns(columns)?;
        bit_reverse_into(original.view(), reversed.reborrow())?;
        original.copy_from(reversed.view())?;
    }
    Ok(())
}

/// Writes the rows of `input` to `output` in bit-reversed order. They have the same dimensions, and the
/// same layout unless there is one column.
pub(in crate::ntt) fn bit_reverse_into<B: TransformField>(
    input: BaseMatrix<'_, B>,
    output: BaseMatrixMut<'_, B>,
) -> Result<()> {
    let (device, output_shape) = (output.device(), output.base_shape());
    let shapes = PassMatrices {
        source: input.base_shape(),
        work: output_shape,
        target: output_shape,
    };
    let launcher = device.launcher();
    let source = GlobalMut::at(launcher.input(input.elements())?.address());
    let target = launcher.output(output.elements())?;
    if output_shape.shape.is_empty() {
        return Ok(());
    }
    let log_len = input.shape().rows.ilog2();
    shapes.assert_compatible(log_len);
    let tiling = Tiling::new::<B>(device, log_len, output_shape);
    let context = LaunchContext {
        passes: &[PassPlan::bit_reversal(log_len, tiling.log_radix)],
        tiling: &tiling,
        twiddle_tables: Global::at(0),
        roots: &ButterflyRoots::default(),
        shapes,
    };
    let addresses = PassMatrices {
        source,
        work: target,
        target,
    };
    for launch in prepare_launches::<B>(device, &context) {
        // SAFETY: the launches were prepared for these shapes, `launcher` borrows both matrices, and the
        // pass reads no twiddle table.
        unsafe { launch.enqueue(&launcher, addresses)? };
    }
    Ok(())
}
