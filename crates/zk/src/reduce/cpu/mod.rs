//! Reductions on the CPU. A parallel task reduces one tile of rows and columns.

mod terms;
mod tile;

use super::reduction::Reduction;
use crate::parallel::for_each_chunk;
use crate::subfield::SubfieldMatrix;
use cyclotome_math::field::Field;
use cyclotome_math::simd::Vectorized;
use cyclotome_math::vector::Fold;
use cyclotome_runtime::{Layout, Shape};
use terms::{ElementTerms, TermSource, WeightedTerms};
use tile::{TILE_ROWS, reduce_tile};

/// The tile width of a row-major matrix. A tile of a column-major matrix has one column.
const ROW_MAJOR_TILE_WIDTH: usize = 128;

/// Runs `reduction`. `output` has one element per input column.
pub fn reduce_columns<F: Field<Base: Vectorized>>(reduction: Reduction<'_, F>, output: &mut [F]) {
    let shape = reduction.input().shape();
    let powers: Vec<F>;
    let terms = match reduction {
        Reduction::Fold { input, fold } => {
            return fold_columns(fold, input.elements().host_slice(), shape, output);
        }
        Reduction::Dot { weights, .. } => WeightedTerms {
            weights: weights.host_slice(),
            weights_step: TILE_ROWS,
            tile_ratio: F::ONE,
        },
        // All row tiles share one table of `TILE_ROWS` powers, and each scales its aggregate.
        Reduction::Evaluate { point, .. } => {
            powers = point.powers().take(TILE_ROWS.min(shape.rows)).collect();
            WeightedTerms {
                weights: &powers,
                weights_step: 0,
                tile_ratio: point.pow(TILE_ROWS as u64),
            }
        }
    };
    match reduction.input() {
        SubfieldMatrix::Field(input) => {
            reduce_terms(terms, input.elements().host_slice(), shape, output);
        }
        SubfieldMatrix::Base(input) => {
            reduce_terms(terms, input.elements().host_slice(), shape, output);
        }
    }
}

/// Sets `output[i]` to the reduction of `input[offsets[i]..offsets[i + 1]]`.
pub fn reduce_segments<F: Field<Base: Vectorized>>(
    fold: Fold,
    input: &[F],
    offsets: &[usize],
    output: &mut [F],
) {
    for_each_chunk(output, 1, 1, |index, total| {
        let segment = &input[offsets[index]..offsets[index + 1]];
        fold_columns(fold, segment, Shape::column_major(segment.len(), 1), total);
    });
}

fn fold_columns<F: Field<Base: Vectorized>>(
    fold: Fold,
    input: &[F],
    shape: Shape,
    output: &mut [F],
) {
    match fold {
        Fold::Sum => reduce_terms(ElementTerms::<false>, input, shape, output),
        Fold::Product => reduce_terms(ElementTerms::<true>, input, shape, output),
    }
}

/// Reduces the `terms` of each column of `input`, in parallel over the column tiles.
fn reduce_terms<T: Field<Base = F::Base>, F: Field<Base: Vectorized>, S: TermSource<T, F>>(
    terms: S,
    input: &[T],
    shape: Shape,
    output: &mut [F],
) {
    if shape.rows == 0 {
        return output.fill(S::FOLD.identity());
    }
    let width = match shape.layout {
        Layout::RowMajor => ROW_MAJOR_TILE_WIDTH,
        Layout::ColumnMajor => 1,
    };
    let min_tiles_per_job = TILE_ROWS / (width * shape.rows.min(TILE_ROWS));
    for_each_chunk(output, width, min_tiles_per_job, |column_tile, totals| {
        let input = &input[column_tile * width * shape.column_step()..];
        if shape.rows <= TILE_ROWS {
            return reduce_tile(terms, input, shape, 0, totals);
        }
        let row_tiles = shape.rows.div_ceil(TILE_ROWS);
        combine_row_tiles(S::FOLD, row_tiles, totals, &|row_tile, aggregates| {
            reduce_tile(terms, input, shape, row_tile, aggregates);
            terms.scale_aggregates(row_tile, aggregates);
        });
    });
}

/// Computes the aggregates of one row tile, given its index.
type RowTileReducer<'a, F> = dyn Fn(usize, &mut [F]) + Sync + 'a;

/// Reduces `row_tiles` row tiles in parallel, and combines their aggregates into `totals`.
fn combine_row_tiles<F: Field>(
    fold: Fold,
    row_tiles: usize,
    totals: &mut [F],
    reduce_row_tile: &RowTileReducer<'_, F>,
) {
    let width = totals.len();
    let mut all_aggregates = vec![F::ZERO; row_tiles * width];
    for_each_chunk(&mut all_aggregates, width, 1, |row_tile, aggregates| {
        // Accumulating in a separate allocation avoids false sharing with the adjacent row tiles.
        let mut accumulators = vec![F::ZERO; width];
        reduce_row_tile(row_tile, &mut accumulators);
        aggregates.copy_from_slice(&accumulators);
    });
    totals.fill(fold.identity());
    for aggregates in all_aggregates.chunks_exact(width) {
        for (total, &aggregate) in totals.iter_mut().zip(aggregates) {
            *total = fold.apply(*total, aggregate);
        }
    }
}
