//! Linear combinations on a GPU.

use cyclotome_kernels::{fhe::combine::CombineArgs, registry};
use cyclotome_runtime::{View, ViewMut};

use super::layout::{EncodedCombination, EncodedTerm, RowLayout};
use crate::Result;

/// Queues `combinations` for each row of `input` on the stream of `output`.
///
/// # Safety
/// Each combination's term range must be within `terms`. For each row of `layout`, every term's ciphertext
/// must be within `input`, and the output indices must be distinct, below the stride and within `output`.
pub(super) unsafe fn combine_rows(
    combinations: View<'_, EncodedCombination>,
    terms: View<'_, EncodedTerm>,
    layout: RowLayout,
    input: View<'_, u64>,
    output: ViewMut<'_, u64>,
) -> Result<()> {
    let launcher = output.device().launcher();
    let args = CombineArgs {
        input: launcher.input(input)?,
        sums: launcher.input(combinations)?,
        terms: launcher.input(terms)?,
        output: launcher.output(output)?,
        input_stride: layout.input_stride as u64,
        output_stride: layout.output_stride as u64,
        count: combinations.len() as u32,
        width: layout.width as u32,
    };
    let block_count = layout.count * combinations.len();
    // SAFETY: the grid has one block per combination and row. By this function's precondition, each block
    // reads within `input` and `terms`, and writes its own ciphertext of `output`.
    Ok(unsafe { launcher.launch(&registry::lwe_combine, block_count, &args) }?)
}
