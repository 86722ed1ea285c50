//! Scans on the CPU, by reduce-then-scan.
//!
//! Long columns are split into row tiles. A parallel pass reduces each tile, a sequential scan of the
//! aggregates yields each tile's exclusive prefix, and a second parallel pass scans the tiles.

mod tile;

pub use tile::StridedInput;

use super::operator::ScanOperator;
use crate::parallel::{for_each_chunk, for_each_chunk_pair};
use cyclotome_math::field::Field;
use cyclotome_math::simd::Vectorized;
use cyclotome_runtime::{Layout, Shape};
use tile::TileScan;

/// The minimum number of elements that justifies a parallel task.
const TASK_LEN: usize = 1 << 14;
/// The minimum number of rows in a tile, which keeps the tile prefixes small relative to the matrix.
const MIN_TILE_ROWS: usize = 64;

/// Scans `input` into `output`, or `output` in place if `input` is `None`. `shape` must not be empty.
///
/// `totals` receives the last inclusive prefix of each column.
pub fn scan_columns<F: Field<Base: Vectorized>>(
    operator: ScanOperator<F>,
    input: Option<StridedInput<'_, F>>,
    output: &mut [F],
    shape: Shape,
    totals: Option<&mut [F]>,
) {
    // A contiguous column is a row-major matrix with one column and a stride of 1.
    let scan_column = |index: usize, column: &mut [F], total: &mut [F]| {
        let input = input.map(|input| StridedInput {
            stride: 1,
            ..input.skip_lines(index)
        });
        scan_row_major(operator, input, &mut column[..shape.rows], 1, total);
    };
    let (stride, min_columns_per_job) = (shape.stride, TASK_LEN / shape.rows);
    match (shape.layout, totals) {
        (Layout::RowMajor, Some(totals)) => scan_row_major(operator, input, output, stride, totals),
        (Layout::RowMajor, None) => {
            let mut totals = vec![F::ZERO; shape.columns];
            scan_row_major(operator, input, output, stride, &mut totals);
        }
        (Layout::ColumnMajor, Some(totals)) => {
            for_each_chunk_pair(
                [(output, stride), (totals, 1)],
                min_columns_per_job,
                scan_column,
            );
        }
        (Layout::ColumnMajor, None) => {
            for_each_chunk(output, stride, min_columns_per_job, |index, column| {
                scan_column(index, column, &mut [F::ZERO]);
            });
        }
    }
}

/// Scans a row-major matrix of `totals.len()` columns, whose output rows are `stride` elements apart.
fn scan_row_major<F: Field<Base: Vectorized>>(
    operator: ScanOperator<F>,
    input: Option<StridedInput<'_, F>>,
    output: &mut [F],
    stride: usize,
    totals: &mut [F],
) {
    let (step, columns) = (operator.step, totals.len());
    let tile_rows = (TASK_LEN / columns).max(MIN_TILE_ROWS);
    let tile_len = tile_rows.saturating_mul(stride);
    let scan_tile = |index: usize, output: &mut [F], prefixes: &mut [F], writes_output| {
        let tile = TileScan {
            operator,
            input: input.map(|input| input.skip_lines(index * tile_rows)),
            output,
            stride,
            prefixes,
            writes_output,
        };
        tile.execute();
    };
    totals.fill(step.identity());
    if output.len() <= tile_len || rayon::current_num_threads() == 1 {
        return scan_tile(0, output, totals, true);
    }

    let (rows, tile_count) = (
        output.len().div_ceil(stride),
        output.len().div_ceil(tile_len),
    );
    let mut scan_all_tiles = |tile_prefixes: &mut [F], writes_output| {
        let slices = [(&mut *output, tile_len), (tile_prefixes, columns)];
        for_each_chunk_pair(slices, 1, |index, output, prefixes| {
            scan_tile(index, output, prefixes, writes_output);
        });
    };
    let mut tile_prefixes = vec![step.identity(); tile_count * columns];
    scan_all_tiles(&mut tile_prefixes, false);

    // Replace each tile's aggregates by its exclusive prefixes.
    for position in 0..tile_count {
        let index = operator.index_at(position, tile_count);
        let tile_step = step.repeat(tile_rows.min(rows - index * tile_rows));
        for (total, prefix) in totals.iter_mut().zip(&mut tile_prefixes[index * columns..]) {
            (*prefix, *total) = (*total, tile_step.apply(*total, *prefix));
        }
    }
    scan_all_tiles(&mut tile_prefixes, true);
}
