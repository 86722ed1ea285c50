//! Reductions of matrices in host memory, in chunks of rows or of columns.

use super::pipeline::{CHUNK_BYTES, fit_chunk_size, run_pipeline, zero_copy_chunk_size};
use crate::{Fold, Result, VectorOpsField, scratch};
use cyclotome_runtime::{Group, HostMatrix, Layout, Shape, zeroed_vec};
use parking_lot::Mutex;
use std::ops::Range;
use tracing::debug_span;

/// Returns the sum or the product of each column of `input`, computed on a device or a group.
///
/// Even a single column is split between the devices of a group, and may exceed a device's memory.
/// The [module documentation](super) has an example.
///
/// # Errors
/// Returns [`Error::Runtime`](crate::Error::Runtime) if a device fails, or if the smallest chunk does
/// not fit in its memory.
pub fn reduce<F: VectorOpsField>(
    devices: impl Into<Group>,
    fold: Fold,
    input: HostMatrix<'_, F>,
) -> Result<Vec<F>> {
    let (group, shape) = (devices.into(), input.shape());
    let _span = debug_span!("host_reduce", rows = shape.rows, columns = shape.columns).entered();
    let mut totals = zeroed_vec(shape.columns)?;
    totals.fill(fold.identity());
    if shape.is_empty() {
        return Ok(totals);
    }
    // An item of the pipeline is a row or a column.
    let splits_rows = should_split_rows(&group, shape, size_of::<F>());
    let (item_count, item_len) = if splits_rows {
        (shape.rows, shape.columns)
    } else {
        (shape.columns, shape.rows)
    };
    let to_rows_and_columns = |items: Range<usize>| {
        if splits_rows {
            (items, 0..shape.columns)
        } else {
            (0..shape.rows, items)
        }
    };
    let chunk_size = |member: usize, share_len: usize| {
        let device = &group.devices()[member];
        let (rows, columns) = to_rows_and_columns(0..share_len);
        if let Some(size) =
            zero_copy_chunk_size(device, share_len, &[input.block(rows, columns)?.shape()])
        {
            return Ok(size);
        }
        let max_items = (CHUNK_BYTES / size_of::<F>() / item_len).clamp(1, share_len);
        fit_chunk_size(&group, member, max_items, &|item_count| {
            let (rows, columns) = to_rows_and_columns(0..item_count);
            let chunk = Shape::dense(rows.len(), columns.len(), shape.layout);
            (chunk.span() + chunk.columns) * size_of::<F>() + scratch::reduce::<F>(device, chunk)
        })
    };
    // Chunks finish in any order, which cannot affect canonical results.
    let totals = Mutex::new(totals);
    run_pipeline(&group, 0..item_count, &chunk_size, &|_, stream, items| {
        let (rows, columns) = to_rows_and_columns(items.clone());
        let chunk = input.block(rows, columns.clone())?;
        let partial_results = chunk
            .read_on(stream, |chunk| crate::reduce(fold, chunk))?
            .to_vec()?;
        for (total, partial) in totals.lock()[columns].iter_mut().zip(partial_results) {
            *total = fold.apply(*total, partial).canonical();
        }
        Ok(())
    })
    .map_err(|failure| failure.error)?;
    Ok(totals.into_inner())
}

/// Returns whether chunks are ranges of rows rather than of columns.
///
/// A *line* is a contiguous row or column, depending on the layout, and is copied fastest as a whole.
/// Lines are split only if they are too few to balance between the devices, or too long for a chunk.
fn should_split_rows(group: &Group, shape: Shape, element_bytes: usize) -> bool {
    let memory_limits = group
        .devices()
        .iter()
        .map(|device| device.info().memory_bytes / 16);
    let max_line_len = memory_limits.fold(4 * CHUNK_BYTES, usize::min) / element_bytes;
    let are_lines_too_coarse =
        shape.line_len() > max_line_len || shape.lines() < 8 * group.devices().len();
    let splits_lines = are_lines_too_coarse && shape.line_len() > shape.lines();
    splits_lines == (shape.layout == Layout::ColumnMajor)
}
