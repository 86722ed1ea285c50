//! Linear combinations that are resident on a device.

use std::ops::Range;

use cyclotome_runtime::{Buffer, Device, View, ViewMut};

use super::{
    cpu, gpu,
    layout::{EncodedCombination, EncodedTerm, RowLayout},
};
use crate::Result;

/// Encoded combinations and their terms in device memory.
pub(crate) struct DeviceCombinations {
    combinations: Buffer<EncodedCombination>,
    terms: Buffer<EncodedTerm>,
}

impl DeviceCombinations {
    pub fn upload(
        device: &Device,
        combinations: &[EncodedCombination],
        terms: &[EncodedTerm],
    ) -> Result<Self> {
        Ok(Self {
            combinations: Buffer::from_slice(device, combinations)?,
            terms: Buffer::from_slice(device, terms)?,
        })
    }

    /// Queues the combinations in `range` for each row of `layout`, on the stream of `output`.
    ///
    /// # Safety
    /// Each combination's term range must be within the uploaded terms. For each row, every term's ciphertext
    /// must be within `input`, and the output indices must be distinct, below the stride and within `output`.
    pub unsafe fn run(
        &self,
        range: Range<usize>,
        layout: RowLayout,
        input: View<'_, u64>,
        mut output: ViewMut<'_, u64>,
    ) -> Result<()> {
        let (combinations, terms) = (self.combinations.slice(range)?, self.terms.view());
        if combinations.is_empty() {
            return Ok(());
        }
        if output.device().is_cpu() {
            cpu::combine_rows(
                combinations.host_slice(),
                terms.host_slice(),
                layout,
                input.host_slice(),
                output.host_slice_mut(),
            );
            Ok(())
        } else {
            // SAFETY: the term ranges, input indices and output indices are in bounds, and the output indices
            // are distinct, by this function's precondition.
            unsafe { gpu::combine_rows(combinations, terms, layout, input, output) }
        }
    }
}
