//! Running an operation over a ciphertext list in batches, on a group of devices.

use std::{ops::Range, sync::Arc};

use cyclotome_runtime::{
    Buffer, ChunkSize, Device, Group, HostMatrixMut, Shape, View, ViewMut, run_in_chunks,
};

use crate::{
    Bounds, Result,
    allocation::zeroed_words,
    ciphertext::{CHUNK_WORDS, CiphertextShape, LweList, SeededCiphertextList, Storage},
};

/// A batch's input, output and scratch memory total at most about this multiple of the larger of its input
/// and output.
const MEMORY_FACTOR: usize = 6;

/// A multiple of every number of blind rotations that can be resident on one multiprocessor.
const ROTATIONS_PER_WAVE: usize = 24;

/// What dominates the run time of an operation on a list in host memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bottleneck {
    Transfer,
    Compute,
}

impl Bottleneck {
    /// Returns the batch size per multiprocessor for a pipelined list. It is small because the first batch's
    /// upload and the last batch's download do not overlap with computation.
    fn ciphertexts_per_multiprocessor(self) -> usize {
        match self {
            Self::Transfer => 4,
            Self::Compute => 8,
        }
    }
}

/// Returns the maximum number of ciphertexts of `input` per batch, given `output_words` words of output for
/// each. Large batches are rounded down to full waves of blind rotations.
pub(super) fn max_batch_size(input: &LweList, device: &Device, output_words: usize) -> usize {
    let size = CHUNK_WORDS / output_words.max(input.shape().width());
    let wave_size = ROTATIONS_PER_WAVE * device.info().processors.max(1);
    if size > wave_size {
        size - size % wave_size
    } else {
        size
    }
}

/// Maps `input` to a list with `output_shape` and `output_bounds`, which has the same number of outputs for
/// each input ciphertext.
///
/// A list in host memory is pipelined through all members of `group` and its output returns to the host. A
/// list on a device is processed by that member, which also stores the output. A batch that runs out of
/// device memory is retried in halves.
///
/// `run_batch(member, indices, input, output)` must queue its work on the stream of `output`, and
/// overwrite all of it.
pub(super) fn map_in_batches(
    input: &LweList,
    group: &Group,
    output_shape: CiphertextShape,
    output_bounds: Arc<[Bounds]>,
    bottleneck: Bottleneck,
    run_batch: impl Fn(usize, Range<usize>, View<'_, u64>, ViewMut<'_, u64>) -> Result<()> + Sync,
) -> Result<LweList> {
    let outputs_per_input = (output_bounds.len() / input.len().max(1)).max(1);
    let output_words = output_shape.width() * outputs_per_input;
    let storage = if let Some(input_device) = input.device() {
        let member = group.position(input_device)?;
        let device = &group.devices()[member];
        let mut buffer = Buffer::for_overwrite(device, input.len() * output_words)?;
        run_in_chunks(
            0..input.len(),
            max_batch_size(input, device, output_words),
            |indices| {
                let output =
                    buffer.slice_mut(indices.start * output_words..indices.end * output_words)?;
                input.with_view(device, indices.clone(), |batch| {
                    run_batch(member, indices, batch, output)
                })
            },
        )?;
        Storage::Device(output_shape, buffer)
    } else {
        let words = map_host_list(input, group, output_words, bottleneck, run_batch)?;
        Storage::Host(SeededCiphertextList::from_expanded(output_shape, words))
    };
    Ok(LweList::new(input.keyset, output_bounds, storage))
}

/// Pipelines `input` from the host through `group`, and returns `output_words` words per ciphertext.
fn map_host_list(
    input: &LweList,
    group: &Group,
    output_words: usize,
    bottleneck: Bottleneck,
    run_batch: impl Fn(usize, Range<usize>, View<'_, u64>, ViewMut<'_, u64>) -> Result<()> + Sync,
) -> Result<Vec<u64>> {
    let get_chunk_size = |member: usize, _| {
        let device = &group.devices()[member];
        let mut items = max_batch_size(input, device, output_words);
        // Small batches overlap transfers with computation, which benefits only a GPU.
        if !device.is_cpu() {
            items =
                items.min(bottleneck.ciphertexts_per_multiprocessor() * device.info().processors);
        }
        let batch_words = items * output_words.max(input.shape().width());
        Ok(ChunkSize {
            items,
            bytes: MEMORY_FACTOR * batch_words * size_of::<u64>(),
            is_compute_bound: bottleneck == Bottleneck::Compute,
        })
    };
    let mut words = zeroed_words(input.len(), output_words)?;
    // Column i holds the outputs of ciphertext i.
    let outputs = HostMatrixMut::new(&mut words, Shape::column_major(output_words, input.len()))?;
    group
        .run_pipelined(
            outputs,
            get_chunk_size,
            |member, stream, indices, outputs| {
                outputs.overwrite_on(stream, |output| {
                    input.with_view(stream, indices.clone(), |batch| {
                        run_batch(member, indices, batch, output.elements())
                    })
                })
            },
        )
        .map_err(|failure| failure.error)?;
    Ok(words)
}
