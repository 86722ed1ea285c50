//! Matrix copies on the CPU. A transposition is tiled, and transposes squares of vectors in registers.

use bytemuck::{cast_slice, cast_slice_mut};
use cyclotome_math::field::{BabyBear, Goldilocks, Stark252};
use cyclotome_math::simd::{Vector, VectorJob, Vectorized, instruction_set};
use cyclotome_math::unrolled;
use cyclotome_runtime::{Layout, Shape};
use rayon::prelude::*;

/// The dimensions of a tile, which is one rayon task. Its part of the source fits in the cache.
const TILE_COLUMNS: usize = 32;
const TILE_ROWS: usize = 512;

/// Copies a non-empty row-major matrix whose elements have `element_bytes` bytes.
pub(super) fn copy(
    source: &[u8],
    source_shape: Shape,
    target: &mut [u8],
    target_shape: Shape,
    element_bytes: usize,
) {
    if target_shape.layout == Layout::RowMajor {
        let row_bytes = target_shape.columns * element_bytes;
        let [source_stride, target_stride] = [source_shape, target_shape]
            .map(|shape| shape.stride.min(shape.span()) * element_bytes);
        target
            .par_chunks_mut(target_stride)
            .zip(source.par_chunks(source_stride))
            .for_each(|(target, source)| target[..row_bytes].copy_from_slice(&source[..row_bytes]));
        return;
    }
    // These fields only supply vector loads, stores and shuffles, which preserve all bits.
    let transpose = match element_bytes {
        4 => transpose::<BabyBear, 1>,
        8 => transpose::<Goldilocks, 1>,
        16 => transpose::<BabyBear, 4>,
        32 => transpose::<Stark252, 1>,
        _ => panic!("invalid `element_bytes`: expected 4, 8, 16 or 32, got {element_bytes}"),
    };
    transpose(source, source_shape.stride, target, target_shape);
}

/// Copies the row-major `source` to the column-major `target`, as elements of type `[B; D]`.
fn transpose<B: Vectorized, const D: usize>(
    source: &[u8],
    source_stride: usize,
    target: &mut [u8],
    target_shape: Shape,
) {
    let (source, target): (&[[B; D]], &mut [[B; D]]) = (cast_slice(source), cast_slice_mut(target));
    let (row_count, target_stride) = (target_shape.rows, target_shape.stride.min(target.len()));
    let column_tiles = target
        .par_chunks_mut(TILE_COLUMNS * target_stride)
        .enumerate();
    column_tiles.for_each(|(column_tile, columns)| {
        let mut column_chunks: Vec<_> = columns
            .chunks_mut(target_stride)
            .map(|column| column[..row_count].chunks_mut(TILE_ROWS))
            .collect();
        let jobs: Vec<_> = (0..row_count)
            .step_by(TILE_ROWS)
            .map(|row| TileJob {
                source: &source[row * source_stride + column_tile * TILE_COLUMNS..],
                source_stride,
                columns: column_chunks
                    .iter_mut()
                    .filter_map(Iterator::next)
                    .collect(),
            })
            .collect();
        jobs.into_par_iter()
            .for_each(|job| B::dispatch(instruction_set(), job));
    });
}

/// Transposes one tile.
struct TileJob<'a, B, const D: usize> {
    /// The source, from the tile's first element on.
    source: &'a [[B; D]],
    source_stride: usize,
    /// The tile's part of each of its columns in the target. They have equal lengths.
    columns: Vec<&'a mut [[B; D]]>,
}

impl<B: Vectorized, const D: usize> VectorJob<B> for TileJob<'_, B, D> {
    #[inline(always)]
    fn run<P: Vector<Scalar = B>, const W: usize>(mut self, isa: P::Isa) {
        for (group, columns) in self.columns.chunks_mut(W).enumerate() {
            let source = &self.source[group * W..];
            let is_vectorized = W > 1 && D == 1 && columns.len() == W;
            let vectorized_rows = if is_vectorized {
                columns[0].len() / W * W
            } else {
                0
            };
            for row in (0..vectorized_rows).step_by(W) {
                let mut square = [P::splat(isa, B::ZERO); W];
                unrolled!(P, for index in 0..W => {
                    square[index] = P::load(isa, source[(row + index) * self.source_stride..].as_flattened());
                });
                P::transpose(&mut square);
                unrolled!(P, for index in 0..W => {
                    square[index].store(columns[index][row..].as_flattened_mut());
                });
            }
            for (offset, column) in columns.iter_mut().enumerate() {
                for (row, value) in column.iter_mut().enumerate().skip(vectorized_rows) {
                    *value = source[row * self.source_stride + offset];
                }
            }
        }
    }
}
