//! Placement and allocation of the lists that stages write.

use std::{iter, sync::Arc};

use cyclotome_runtime::{Buffer, Device};

use crate::{
    Bounds, Result,
    allocation::{reserve_exact, zeroed_words},
    ciphertext::{CHUNK_WORDS, CiphertextShape, SeededCiphertextList, Storage},
    integer::schedule::Schedule,
};

/// Querying the free memory is slow, so totals below this and below 1/64 of the memory skip it.
const MIN_CHECKED_BYTES: usize = 64 << 20;

/// The length and location of a list that a stage writes.
pub(super) struct ListPlacement<'a> {
    pub len: usize,
    /// `None` for host memory.
    device: Option<&'a Device>,
}

impl ListPlacement<'_> {
    pub fn allocate(&self, shape: CiphertextShape) -> Result<Storage> {
        Ok(match self.device {
            Some(device) => Storage::Device(
                shape,
                Buffer::for_overwrite(device, self.len.saturating_mul(shape.width()))?,
            ),
            None => Storage::Host(SeededCiphertextList {
                shape,
                seed: None,
                stored: zeroed_words(self.len, shape.width())?,
            }),
        })
    }
}

/// Assigns storage to the lists of all stages, in order. They all stay allocated until the run ends.
///
/// `sole_device` is the device that runs all rows, if there is only one. It holds every list if
/// `are_inputs_on_device`, and otherwise only small intermediates.
///
/// # Errors
/// `OutOfMemory` with the total size if the lists exceed the free memory. Allocating them would not
/// detect that, because the operating system overcommits.
pub(super) fn place_lists<'a>(
    schedule: &Schedule,
    input_count: usize,
    shape: CiphertextShape,
    sole_device: Option<&'a Device>,
    are_inputs_on_device: bool,
) -> Result<Vec<ListPlacement<'a>>> {
    let lens = schedule.stages.iter().flat_map(|stage| {
        (stage.plan.outputs.iter()).map(|row| stage.row_count.saturating_mul(row.len()))
    });
    let place_list = |(list, len): (usize, usize)| {
        let is_small_intermediate =
            len <= CHUNK_WORDS / shape.width() && !schedule.output_lists.contains(&list);
        let device = sole_device.filter(|_| are_inputs_on_device || is_small_intermediate);
        ListPlacement { len, device }
    };
    let placements: Vec<_> = (input_count..).zip(lens).map(place_list).collect();

    let (mut host_bytes, mut device_bytes) = (0, 0);
    for placement in &placements {
        let bytes = placement.len as u128 * (shape.width() * size_of::<u64>()) as u128;
        if placement.device.is_some() {
            device_bytes += bytes;
        }
        if placement.device.is_none_or(Device::is_cpu) {
            host_bytes += bytes;
        }
    }
    if let Some(device) = sole_device {
        check_free_memory(device, device_bytes)?;
    }
    if host_bytes >= MIN_CHECKED_BYTES as u128 {
        check_free_memory(&Device::cpu(), host_bytes)?;
    }
    Ok(placements)
}

fn check_free_memory(device: &Device, needed: u128) -> Result<()> {
    if needed < MIN_CHECKED_BYTES.min(device.info().memory_bytes / 64) as u128 {
        return Ok(());
    }
    let (device, available) = (device.id(), device.available_bytes()?);
    if needed > available as u128 {
        return Err(cyclotome_runtime::Error::OutOfMemory {
            device,
            needed,
            available,
        }
        .into());
    }
    Ok(())
}

/// Returns `len` copies of `bounds`.
pub(crate) fn repeat_bounds(bounds: Bounds, len: usize) -> Result<Arc<[Bounds]>> {
    // `Arc` has no fallible allocation, so a temporary vector tests that the memory is available.
    reserve_exact(&mut Vec::<Bounds>::new(), len)?;
    Ok(iter::repeat_n(bounds, len).collect())
}
