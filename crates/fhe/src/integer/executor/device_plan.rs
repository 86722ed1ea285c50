//! The linear combinations and lookup tables of a plan in device memory.
//!
//! An upload synchronizes with the stream, so all of a stage's uploads precede its first launch.

use std::{collections::HashMap, iter, sync::Arc};

use cyclotome_runtime::{Device, DeviceId};
use parking_lot::Mutex;

use crate::{
    Parameters, Result,
    allocation::zeroed_words,
    blind_rotation::DeviceLookupTables,
    ciphertext::{CHUNK_WORDS, CiphertextShape},
    integer::circuit::CircuitPlan,
    linear_combination::DeviceCombinations,
    lookup_table::encode_torus_entries,
};

/// A chunk of several rows uses at most `1 / MEMORY_DIVISOR` of the device's memory for its arenas.
const MEMORY_DIVISOR: usize = 8;
/// Rows per chunk and processor, so that even a level of one bootstrap per row fills whole waves.
const ROWS_PER_PROCESSOR: usize = 16;
/// The maximum number of bootstraps per launch and processor.
const BOOTSTRAPS_PER_PROCESSOR: usize = 96;

/// The uploaded copies of one stage's plan.
#[derive(Default)]
pub(super) struct UploadCache(Mutex<HashMap<UploadCacheKey, Arc<DevicePlan>>>);

/// The device, the parameters, and the number of rows assigned to the device.
type UploadCacheKey = (DeviceId, Parameters, usize);

pub(super) struct DevicePlan {
    pub max_chunk_rows: usize,
    pub combinations: DeviceCombinations,
    pub batches: Vec<DeviceBatch>,
}

pub(super) struct DeviceBatch {
    pub max_launch_rows: usize,
    /// The table of each bootstrap of `max_launch_rows` rows.
    pub tables: DeviceLookupTables,
}

impl UploadCache {
    /// Returns `plan` on `device`, uploading it on first use. `plan` must be the same in every call.
    pub fn get_or_upload(
        &self,
        device: &Device,
        parameters: &Parameters,
        plan: &CircuitPlan,
        row_count: usize,
    ) -> Result<Arc<DevicePlan>> {
        let key = (device.id(), *parameters, row_count);
        if let Some(device_plan) = self.0.lock().get(&key) {
            return Ok(device_plan.clone());
        }
        let max_chunk_rows = max_chunk_rows(device, parameters, plan)
            .min(row_count)
            .max(1);
        let device_plan = Arc::new(DevicePlan {
            max_chunk_rows,
            combinations: upload_combinations(device, parameters, plan)?,
            batches: upload_batches(device, parameters, plan, max_chunk_rows)?,
        });
        self.0.lock().insert(key, device_plan.clone());
        Ok(device_plan)
    }
}

fn max_chunk_rows(device: &Device, parameters: &Parameters, plan: &CircuitPlan) -> usize {
    let lwe_bytes =
        CiphertextShape::large_lwe(parameters.specification()).width() * size_of::<u64>();
    // Inputs and outputs on the host pass through a staging buffer, one list at a time.
    let input_lens = plan.loads.iter().map(|load| load.stride);
    let output_lens = plan.outputs.iter().map(|combinations| combinations.len());
    let staging_len = input_lens.chain(output_lens).max().unwrap_or(0);
    let row_bytes = (plan.slot_count + staging_len).max(1) * lwe_bytes;
    let info = device.info();
    (ROWS_PER_PROCESSOR * info.processors).min(info.memory_bytes / MEMORY_DIVISOR / row_bytes)
}

fn upload_combinations(
    device: &Device,
    parameters: &Parameters,
    plan: &CircuitPlan,
) -> Result<DeviceCombinations> {
    let half_unit = parameters.scale() / 2;
    let sign_extend = |value: i32| i64::from(value).cast_unsigned();
    let combinations = plan.combinations.iter().map(|combination| {
        let constant = sign_extend(combination.half_units).wrapping_mul(half_unit);
        let terms = &combination.terms;
        [
            terms.start as u64,
            terms.end as u64,
            constant,
            combination.target_index as u64,
        ]
    });
    let terms =
        (plan.terms.iter()).map(|&(coefficient, index)| [sign_extend(coefficient), index as u64]);
    DeviceCombinations::upload(
        device,
        &Vec::from_iter(combinations),
        &Vec::from_iter(terms),
    )
}

/// Uploads the lookup tables as trivial GLWE ciphertexts, and splits each batch into equal launches.
fn upload_batches(
    device: &Device,
    parameters: &Parameters,
    plan: &CircuitPlan,
    chunk_rows: usize,
) -> Result<Vec<DeviceBatch>> {
    let (spec, half_unit) = (parameters.specification(), parameters.scale() / 2);
    let shape = CiphertextShape::glwe(spec);
    let mut glwes = zeroed_words(plan.tables.len(), shape.width())?;
    for (glwe, table) in glwes.chunks_mut(shape.width()).zip(&plan.tables) {
        let entries = table.iter().map(|&entry| u64::from(entry) * half_unit);
        encode_torus_entries(parameters, entries, &mut glwe[shape.mask_len..]);
    }
    let max_samples = CHUNK_WORDS / CiphertextShape::large_lwe(spec).width();
    let (mut table_indices, mut launches) = (Vec::new(), Vec::new());
    for batch in &plan.batches {
        let max_bootstraps = (max_samples / batch.sample_count)
            .min(BOOTSTRAPS_PER_PROCESSOR * device.info().processors);
        let launch_count = chunk_rows.div_ceil((max_bootstraps / batch.table_indices.len()).max(1));
        let (launch_rows, start) = (chunk_rows.div_ceil(launch_count), table_indices.len());
        table_indices.extend(iter::repeat_n(&batch.table_indices, launch_rows).flatten());
        launches.push((launch_rows, start..table_indices.len()));
    }
    let tables = DeviceLookupTables::upload(device, glwes, &table_indices)?;
    let device_batch = |(max_launch_rows, range)| DeviceBatch {
        max_launch_rows,
        tables: tables.part(range),
    };
    Ok(launches.into_iter().map(device_batch).collect())
}
