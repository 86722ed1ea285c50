//! Element-wise operations on a GPU.

use super::operand::Operand;
use crate::error::Result;
use cyclotome_kernels::zk::vector::VectorKernels;
use cyclotome_kernels::zk::vector::invert::{self, BlockProduct, InvertArgs};
use cyclotome_kernels::zk::vector::map::{self, MapArgs, MapOperand};
use cyclotome_math::field::Field;
use cyclotome_math::vector::{Formula, Map};
use cyclotome_runtime::{Buffer, Device, View, ViewMut};
use cyclotome_simt::GlobalMut;

/// Queues the evaluation of `map` at the operands a, b and c.
///
/// # Safety
/// Every vector operand must be as long as `output`.
pub(super) unsafe fn apply_map<F: VectorKernels>(
    map: Map,
    output: ViewMut<'_, F>,
    [a, b, c]: [Operand<'_, F>; 3],
) -> Result<()> {
    let (launcher, len) = (output.device().launcher(), output.len());
    let output = launcher.output(output)?;
    let borrow_operand = |operand| -> Result<_> {
        Ok(match operand {
            Operand::Vector(vector) => {
                MapOperand::Vector(GlobalMut::at(launcher.input(vector)?.address()))
            }
            Operand::Base(vector) => {
                MapOperand::Base(GlobalMut::at(launcher.input(vector)?.address()))
            }
            Operand::Scalar(value) => MapOperand::Scalar(value),
            Operand::Output => MapOperand::Vector(output),
        })
    };
    let args = MapArgs {
        operands: [borrow_operand(a)?, borrow_operand(b)?, borrow_operand(c)?],
        output,
        len,
        map,
    };
    // SAFETY: the caller guarantees that every vector has `len` elements. The exclusive borrow of the
    // output rules out a partial overlap with an operand.
    Ok(unsafe { launcher.launch(F::MAP, len.div_ceil(map::block_len::<F>()), &args) }?)
}

/// Returns a vector of `base^i` for `i` in `0..len`. Each element is a separate exponentiation.
pub fn compute_powers<F: VectorKernels>(device: &Device, base: F, len: usize) -> Result<Buffer<F>> {
    let mut powers = Buffer::for_overwrite(device, len)?;
    let map = Map {
        formula: Formula::Pow,
        is_base_factor: false,
        exponent: 0,
        exponent_step: 1,
    };
    let operands = [base.into(), Operand::UNUSED, Operand::UNUSED];
    // SAFETY: all operands are scalars, so none has a length that must match `powers`.
    unsafe { apply_map(map, powers.view_mut(), operands) }?;
    Ok(powers)
}

/// Returns the scratch memory of a batch inversion of `len` elements.
pub fn inverse_scratch_bytes<F: Field>(device: &Device, len: usize) -> usize {
    if device.is_cpu() {
        return 0;
    }
    match exported_product_count::<F>(device, len) {
        0 => 0,
        count => count * size_of::<F>() + inverse_scratch_bytes::<F>(device, count),
    }
}

/// Returns the number of blocks whose products are batch-inverted by a recursive call: all or none.
///
/// In a large prime field, one field inversion takes far longer than the rest of a block's work. Avoiding
/// it is worth reading the input twice once the grid needs more than one wave.
fn exported_product_count<F: Field>(device: &Device, len: usize) -> usize {
    let blocks = len.div_ceil(invert::block_len::<F>());
    if size_of::<F::Base>() > 8 && blocks > 2 * device.info().processors {
        blocks
    } else {
        0
    }
}

/// Queues the batch inversion of `input` into `output`, or of `output` in place if `input` is `None`.
///
/// # Safety
/// `input` must be as long as `output`.
pub(super) unsafe fn invert<F: VectorKernels>(
    input: Option<View<'_, F>>,
    mut output: ViewMut<'_, F>,
) -> Result<()> {
    let (device, len) = (output.device(), output.len());
    let mut launch = |products: ViewMut<'_, F>, mode: fn(GlobalMut<F>) -> BlockProduct<F>| {
        let launcher = device.launcher();
        let output = launcher.output(output.reborrow())?;
        let input = match input {
            Some(input) => GlobalMut::at(launcher.input(input)?.address()),
            None => output,
        };
        let block_product = if products.is_empty() {
            BlockProduct::Invert
        } else {
            mode(launcher.output(products)?)
        };
        let args = InvertArgs {
            input,
            output,
            len,
            block_product,
        };
        // SAFETY: the caller guarantees that both vectors have `len` elements, and `products` is either
        // unused or has one element per block.
        Ok(unsafe { launcher.launch(F::INVERT, len.div_ceil(invert::block_len::<F>()), &args) }?)
    };
    let mut products = Buffer::for_overwrite(device, exported_product_count::<F>(device, len))?;
    if !products.is_empty() {
        launch(products.view_mut(), BlockProduct::Export)?;
        // SAFETY: an in-place inversion has no separate input.
        unsafe { invert(None, products.view_mut()) }?;
    }
    launch(products.view_mut(), BlockProduct::Import)
}
