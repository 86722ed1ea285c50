//! Execution of a schedule on ciphertexts: the loop over stages, and the split of rows among devices.

use std::ops::Range;

use cyclotome_runtime::run_in_chunks;

use super::{
    chunk::{Chunk, OutputView, ProgressCallback, StageContext},
    device_plan::UploadCache,
    memory::{place_lists, repeat_bounds},
};
use crate::{
    Bounds, Result, Server,
    ciphertext::{CiphertextShape, LweList},
    integer::schedule::{Schedule, Stage},
};

/// Bounds that hold for every digit that a stage writes.
const DIGIT_BOUNDS: Bounds = Bounds {
    degree: 3,
    noise_level: 1,
};

/// A schedule, and the copies of its plans on the devices that have run it.
pub(crate) struct Executable {
    pub schedule: Schedule,
    /// One for each stage.
    upload_caches: Vec<UploadCache>,
}

impl Executable {
    pub fn new(schedule: Schedule) -> Self {
        let upload_caches = schedule
            .stages
            .iter()
            .map(|_| UploadCache::default())
            .collect();
        Self {
            schedule,
            upload_caches,
        }
    }

    /// Computes the list of each program output from `lists`, which holds that of each input.
    ///
    /// If any input is on a device, that device runs all rows. Otherwise the rows are split among the
    /// server's devices.
    pub fn run(
        &self,
        server: &Server,
        mut lists: Vec<LweList>,
        on_progress: ProgressCallback<'_>,
    ) -> Result<Vec<LweList>> {
        let group = server.group();
        let sole_member = match lists.iter().find_map(LweList::device) {
            Some(device) => Some(group.position(device)?),
            None => (group.devices().len() == 1).then_some(0),
        };
        let sole_device = sole_member.map(|member| &group.devices()[member]);
        let are_inputs_on_device =
            !lists.is_empty() && lists.iter().all(|list| list.device().is_some());
        let shape = CiphertextShape::large_lwe(server.keyset().parameters.specification());
        let placements = place_lists(
            &self.schedule,
            lists.len(),
            shape,
            sole_device,
            are_inputs_on_device,
        )?;

        // Allocate everything first, so that no failed allocation discards finished bootstraps.
        let mut pending = Vec::new();
        for placement in &placements {
            pending.push((
                placement.allocate(shape)?,
                repeat_bounds(DIGIT_BOUNDS, placement.len)?,
            ));
        }
        for (stage, upload_cache) in self.schedule.stages.iter().zip(&self.upload_caches) {
            let Stage {
                row_count, plan, ..
            } = stage;
            let _span =
                tracing::debug_span!("run_stage", rows = row_count, depth = plan.depth).entered();
            let context = StageContext {
                server,
                plan,
                inputs: &lists,
                lwe_words: shape.width(),
                on_progress,
            };
            let outputs = pending[..plan.outputs.len()].iter_mut();
            let outputs = outputs.map(|(storage, _)| storage.into()).collect();
            match sole_member {
                Some(member) => run_rows(&context, upload_cache, member, 0..*row_count, outputs)?,
                None => run_on_all_members(&context, upload_cache, *row_count, outputs)?,
            }
            for (storage, bounds) in pending.drain(..plan.outputs.len()) {
                lists.push(LweList::new(*server.keyset(), bounds, storage));
            }
        }
        let output_lists = self.schedule.output_lists.iter();
        Ok(output_lists.map(|&list| lists[list].clone()).collect())
    }
}

/// Splits `row_count` rows among the server's devices, and runs them in parallel.
fn run_on_all_members(
    context: &StageContext<'_>,
    upload_cache: &UploadCache,
    row_count: usize,
    mut outputs: Vec<OutputView<'_>>,
) -> Result<()> {
    let group = context.server.group();
    let mut assignments = Vec::new();
    for (member, rows) in group.shares(row_count).enumerate() {
        let split = |(output, combinations): (_, &Range<usize>)| {
            OutputView::split_at(output, rows.len() * combinations.len() * context.lwe_words)
        };
        let member_outputs;
        (member_outputs, outputs) = outputs
            .into_iter()
            .zip(&context.plan.outputs)
            .map(split)
            .collect::<Result<_>>()?;
        assignments.push((member, rows, member_outputs));
    }
    let results = group.zip(assignments, |_, (member, rows, outputs)| {
        run_rows(context, upload_cache, member, rows, outputs)
    });
    results.map(drop)
}

/// Runs `rows` on the device with index `member`, one chunk at a time. `outputs` start at `rows.start`.
fn run_rows(
    context: &StageContext<'_>,
    upload_cache: &UploadCache,
    member: usize,
    rows: Range<usize>,
    mut outputs: Vec<OutputView<'_>>,
) -> Result<()> {
    let StageContext { server, plan, .. } = context;
    // A stage whose results are all constant intermediates writes no ciphertexts.
    if rows.is_empty() || plan.outputs.iter().all(Range::is_empty) {
        return Ok(());
    }
    let (device, parameters) = (
        &server.group().devices()[member],
        &server.keyset().parameters,
    );
    let device_plan = upload_cache.get_or_upload(device, parameters, plan, rows.len())?;
    run_in_chunks(rows.clone(), device_plan.max_chunk_rows, |chunk_rows| {
        let mut chunk = Chunk::new(context, member, &device_plan, chunk_rows)?;
        chunk.load_inputs()?;
        (0..plan.batches.len()).try_for_each(|batch| chunk.run_batch(batch))?;
        chunk.store_outputs(&mut outputs, rows.start)
    })
}
