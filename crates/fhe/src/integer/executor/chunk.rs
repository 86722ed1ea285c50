//! Execution of a plan on a chunk: the rows that are in flight on one device.
//!
//! All batches of a chunk are enqueued without synchronizing with the stream.

use std::ops::Range;

use cyclotome_runtime::{Buffer, Device, ViewMut};

use super::device_plan::{DeviceBatch, DevicePlan};
use crate::{
    Result, Server,
    blind_rotation::SampleExtraction,
    ciphertext::{LweList, Storage},
    integer::circuit::CircuitPlan,
    linear_combination::RowLayout,
};

/// Receives the number of bootstraps of each launch.
pub(super) type ProgressCallback<'a> = &'a (dyn Fn(usize) + Sync);

/// The state that all chunks of a stage share.
pub(super) struct StageContext<'a> {
    pub server: &'a Server,
    pub plan: &'a CircuitPlan,
    /// All lists written so far, by list number.
    pub inputs: &'a [LweList],
    /// The number of words per ciphertext.
    pub lwe_words: usize,
    pub on_progress: ProgressCallback<'a>,
}

impl StageContext<'_> {
    fn row_layout(&self, count: usize, input_stride: usize, output_stride: usize) -> RowLayout {
        RowLayout {
            count,
            input_stride,
            output_stride,
            width: self.lwe_words,
        }
    }
}

/// A mutable range of rows of an output list.
pub(super) enum OutputView<'a> {
    Device(ViewMut<'a, u64>),
    Host(&'a mut [u64]),
}

impl<'a> From<&'a mut Storage> for OutputView<'a> {
    fn from(storage: &'a mut Storage) -> Self {
        match storage {
            Storage::Device(_, buffer) => Self::Device(buffer.view_mut()),
            Storage::Host(list) => Self::Host(&mut list.stored),
        }
    }
}

impl OutputView<'_> {
    /// Splits the view after `word_count` words.
    pub fn split_at(self, word_count: usize) -> Result<(Self, Self)> {
        Ok(match self {
            Self::Device(view) => {
                let (front, back) = view.split_at(word_count)?;
                (Self::Device(front), Self::Device(back))
            }
            Self::Host(slice) => {
                let (front, back) = slice.split_at_mut(word_count);
                (Self::Host(front), Self::Host(back))
            }
        })
    }
}

pub(super) struct Chunk<'a> {
    context: &'a StageContext<'a>,
    /// The index of `device` in the server's group.
    member: usize,
    device: &'a Device,
    device_plan: &'a DevicePlan,
    rows: Range<usize>,
    /// The slots of all rows, in row-major order.
    arena: Buffer<u64>,
}

impl<'a> Chunk<'a> {
    /// Allocates the arena. `device_plan` must be the upload of `context.plan` to the device `member`.
    pub fn new(
        context: &'a StageContext<'a>,
        member: usize,
        device_plan: &'a DevicePlan,
        rows: Range<usize>,
    ) -> Result<Self> {
        let device = &context.server.group().devices()[member];
        let arena = Buffer::for_overwrite(
            device,
            rows.len() * context.plan.slot_count * context.lwe_words,
        )?;
        Ok(Self {
            context,
            member,
            device,
            device_plan,
            rows,
            arena,
        })
    }

    pub fn load_inputs(&mut self) -> Result<()> {
        let (context, combinations) = (self.context, &self.device_plan.combinations);
        for load in &context.plan.loads {
            let layout = context.row_layout(self.rows.len(), load.stride, context.plan.slot_count);
            let start = load.source_range.start + self.rows.start * load.stride;
            let end = load.source_range.end + (self.rows.end - 1) * load.stride;
            context.inputs[load.list].with_view(self.device, start..end, |input| {
                // SAFETY: a load's source indices are below `source_range.len()`, which `input`
                // covers for each row. Its targets are distinct slots, below `slot_count`.
                unsafe {
                    combinations.run(
                        load.combinations.clone(),
                        layout,
                        input,
                        self.arena.view_mut(),
                    )
                }
            })?;
        }
        Ok(())
    }

    /// Enqueues the gather, keyswitch, bootstrap and scatter of the batch at `index`.
    pub fn run_batch(&mut self, index: usize) -> Result<()> {
        let (context, combinations) = (self.context, &self.device_plan.combinations);
        let StageContext {
            server,
            plan,
            lwe_words,
            ..
        } = *context;
        let batch = &plan.batches[index];
        let DeviceBatch {
            max_launch_rows,
            tables,
        } = &self.device_plan.batches[index];
        let polynomial_size = server.keyset().parameters.specification().polynomial_size;
        let extraction = SampleExtraction {
            count: batch.sample_count,
            stride: polynomial_size / batch.sample_count,
        };
        let row_bootstraps = batch.table_indices.len();
        for first_row in (0..self.rows.len()).step_by(*max_launch_rows) {
            let row_count = (*max_launch_rows).min(self.rows.len() - first_row);
            let bootstrap_count = row_count * row_bootstraps;
            let mut arena = self
                .arena
                .slice_mut(first_row * plan.slot_count * lwe_words..)?;
            let mut inputs = Buffer::for_overwrite(self.device, bootstrap_count * lwe_words)?;
            let mut samples =
                Buffer::for_overwrite(self.device, inputs.len() * batch.sample_count)?;

            let layout = context.row_layout(row_count, plan.slot_count, row_bootstraps);
            // SAFETY: the gather's source indices are below `slot_count`, its targets are
            // `0..row_bootstraps`, and both buffers hold at least `row_count` rows.
            unsafe {
                combinations.run(
                    batch.gather.clone(),
                    layout,
                    arena.view(),
                    inputs.view_mut(),
                )
            }?;

            let tables = tables.part(0..bootstrap_count);
            server.keyswitch_and_bootstrap(
                self.member,
                inputs.view(),
                &tables,
                extraction,
                samples.view_mut(),
            )?;

            let layout = context.row_layout(
                row_count,
                row_bootstraps * batch.sample_count,
                plan.slot_count,
            );
            // SAFETY: the scatter's source indices are below a row's sample count, its targets are
            // distinct slots, and both buffers hold at least `row_count` rows.
            unsafe {
                combinations.run(
                    batch.scatter.clone(),
                    layout,
                    samples.view(),
                    arena.reborrow(),
                )
            }?;
            (context.on_progress)(bootstrap_count);
        }
        Ok(())
    }

    /// Writes this chunk's rows of `outputs`, which start at the row `first_row`.
    pub fn store_outputs(&self, outputs: &mut [OutputView<'_>], first_row: usize) -> Result<()> {
        let (context, combinations) = (self.context, &self.device_plan.combinations);
        for (range, output) in context.plan.outputs.iter().zip(outputs) {
            let layout = context.row_layout(self.rows.len(), context.plan.slot_count, range.len());
            let row_words = range.len() * context.lwe_words;
            let words =
                (self.rows.start - first_row) * row_words..(self.rows.end - first_row) * row_words;
            // SAFETY: the source indices are below `slot_count`, the targets are `0..range.len()`,
            // and each `target` below has `words.len()` words, which is one row per arena row.
            let gather = |target: ViewMut<'_, u64>| unsafe {
                combinations.run(range.clone(), layout, self.arena.view(), target)
            };
            match output {
                OutputView::Device(view) => gather(view.reborrow().slice(words)?)?,
                OutputView::Host(slice) => {
                    let mut staging = Buffer::for_overwrite(self.device, words.len())?;
                    gather(staging.view_mut())?;
                    staging.view().copy_to_slice(&mut slice[words])?;
                }
            }
        }
        Ok(())
    }
}
