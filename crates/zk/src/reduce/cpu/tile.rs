//! The SIMD and scalar loops that reduce one tile on the CPU.

use super::terms::TermSource;
use cyclotome_math::field::Field;
use cyclotome_math::simd::{PackedElements, Vector, VectorJob, Vectorized, instruction_set};
use cyclotome_math::unrolled;
use cyclotome_math::vector::Fold;
use cyclotome_runtime::Shape;
use std::array::from_fn;
use std::convert::identity;

/// The number of rows in a tile.
pub const TILE_ROWS: usize = 1 << 12;
/// The number of rows per loop iteration. Their arithmetic overlaps, and a dot product needs only one
/// modular reduction for them.
const BATCH_ROWS: usize = 4;
/// The number of independent SIMD accumulators for a contiguous column, to hide arithmetic latency.
const ACCUMULATORS: usize = 4;
/// The prefetch distance in the input.
const PREFETCH_BYTES: usize = 4096;

/// Reduces `row_tile` of the first `totals.len()` columns of `input` into `totals`.
#[inline(never)]
pub fn reduce_tile<T: Field<Base = F::Base>, F: Field<Base: Vectorized>, S: TermSource<T, F>>(
    terms: S,
    input: &[T],
    shape: Shape,
    row_tile: usize,
    totals: &mut [F],
) {
    let row_step = shape.row_step();
    let rows = TILE_ROWS.min(shape.rows - row_tile * TILE_ROWS);
    let tile = InputTile {
        terms,
        input: &input[row_tile * TILE_ROWS * row_step..],
        row_step,
        row_tile,
    };
    totals.fill(S::FOLD.identity());

    let arch = instruction_set();
    let simd_rows = match F::Base::width(arch) {
        1 => 0,
        lanes if row_step == 1 => rows - rows % (ACCUMULATORS * lanes),
        // SIMD over columns pays off if it fills more than a quarter of the lanes.
        lanes if 4 * totals.len() > lanes => rows,
        _ => 0,
    };
    if simd_rows > 0 {
        let job = SimdReduction {
            tile,
            rows: simd_rows,
            totals,
        };
        F::Base::dispatch(arch, job);
    }

    let batched_end = rows - (rows - simd_rows) % BATCH_ROWS;
    if row_step == 1 {
        // A contiguous column keeps its total in a register.
        let (batches, _) = tile.input[simd_rows..batched_end].as_chunks::<BATCH_ROWS>();
        let batches = batches.iter().enumerate();
        totals[0] = batches.fold(totals[0], |total, (index, &values)| {
            let row = simd_rows + index * BATCH_ROWS;
            S::FOLD.apply(total, terms.reduce_batch(values, row_tile, row))
        });
    } else {
        for row in (simd_rows..batched_end).step_by(BATCH_ROWS) {
            accumulate_rows::<_, _, _, BATCH_ROWS>(tile, row, totals);
        }
    }
    for row in batched_end..rows {
        accumulate_rows::<_, _, _, 1>(tile, row, totals);
    }
}

/// One tile of the input, with the source of its terms.
#[derive(Clone, Copy)]
struct InputTile<'a, T, S> {
    terms: S,
    /// The input from the tile's first element on.
    input: &'a [T],
    row_step: usize,
    row_tile: usize,
}

/// Accumulates the `N` rows that start at `first_row` into `totals`, without SIMD.
#[inline(always)]
fn accumulate_rows<T: Field<Base = F::Base>, F: Field, S: TermSource<T, F>, const N: usize>(
    tile: InputTile<'_, T, S>,
    first_row: usize,
    totals: &mut [F],
) {
    let rows: [&[T]; N] =
        from_fn(|i| &tile.input[(first_row + i) * tile.row_step..][..totals.len()]);
    for (column, total) in totals.iter_mut().enumerate() {
        let values = rows.map(|row| row[column]);
        let aggregate = tile.terms.reduce_batch(values, tile.row_tile, first_row);
        *total = S::FOLD.apply(*total, aggregate);
    }
}

/// The SIMD reduction of the first `rows` rows of a tile into `totals`, which must hold the identity.
struct SimdReduction<'a, T, F, S> {
    tile: InputTile<'a, T, S>,
    /// For a contiguous column, a multiple of [`ACCUMULATORS`] times the SIMD width.
    rows: usize,
    totals: &'a mut [F],
}

impl<T: Field<Base = F::Base>, F: Field<Base: Vectorized>, S: TermSource<T, F>> VectorJob<F::Base>
    for SimdReduction<'_, T, F, S>
{
    #[inline(always)]
    fn run<V: Vector<Scalar = F::Base>, const W: usize>(self, isa: V::Isa) {
        if const { W == 1 } {
            unreachable!("`reduce_tile` uses scalar loops if the SIMD width is 1");
        } else if self.tile.row_step == 1 {
            self.reduce_contiguous_column::<V, W>(isa);
        } else {
            self.reduce_row_major::<V, W>(isa);
        }
    }
}

impl<T: Field<Base = F::Base>, F: Field, S: TermSource<T, F>> SimdReduction<'_, T, F, S> {
    /// Reduces one contiguous column. The lanes of a vector are consecutive rows.
    #[inline(always)]
    fn reduce_contiguous_column<V: Vector<Scalar = F::Base>, const W: usize>(self, isa: V::Isa) {
        let Self { tile, rows, totals } = self;
        let mut accumulators = [PackedElements::<F, V>::splat(isa, totals[0]); ACCUMULATORS];
        let (vectors, _) = tile.input[..rows].as_chunks::<W>();
        for (group, vectors) in vectors.as_chunks::<ACCUMULATORS>().0.iter().enumerate() {
            // `identity` makes the closure an argument, where stable Rust accepts the attribute.
            let mut accumulate = identity(
                #[inline(always)]
                |index: usize| {
                    let (vector, row) = (&vectors[index], (group * ACCUMULATORS + index) * W);
                    PackedElements::<T, V>::prefetch(
                        vector.as_ptr().wrapping_byte_add(PREFETCH_BYTES),
                    );
                    let values = PackedElements::load(isa, vector);
                    let terms = tile
                        .terms
                        .simd_terms::<V, true>(isa, values, tile.row_tile, row);
                    let accumulator = &mut accumulators[index];
                    accumulator.set(accumulator.accumulate(S::FOLD, terms));
                },
            );
            // Unrolling keeps the accumulators of a prime field in registers.
            if const { F::DEGREE == 1 } {
                unrolled!(V, for index in 0..ACCUMULATORS => { accumulate(index); });
            } else {
                for index in 0..ACCUMULATORS {
                    accumulate(index);
                }
            }
        }
        let (mut total, mut lanes) = (accumulators[0].canonicalize(S::FOLD), [F::ZERO; W]);
        for &accumulator in &accumulators[1..] {
            total = total.fold(S::FOLD, accumulator.canonicalize(S::FOLD));
        }
        total.store(&mut lanes);
        totals[0] = lanes
            .into_iter()
            .fold(totals[0], |total, lane| S::FOLD.apply(total, lane));
    }

    /// Reduces a row-major tile. The lanes of a vector are consecutive columns.
    #[inline(always)]
    fn reduce_row_major<V: Vector<Scalar = F::Base>, const W: usize>(self, isa: V::Isa) {
        let Self { tile, rows, totals } = self;
        let InputTile {
            terms,
            input,
            row_step,
            row_tile,
        } = tile;
        let prefetch_rows = (PREFETCH_BYTES / (totals.len() * size_of::<T>())).max(BATCH_ROWS);
        let accumulate = identity(
            #[inline(always)]
            |first_row: usize, row_count: usize, column: usize, totals: &mut [F]| {
                let mut total = PackedElements::<F, V>::load(isa, totals);
                let input = &input[first_row * row_step + column..];
                for row in 0..row_count {
                    let values = &input[row * row_step..][..totals.len()];
                    PackedElements::<T, V>::prefetch(
                        values.as_ptr().wrapping_add(prefetch_rows * row_step),
                    );
                    let values = PackedElements::load(isa, values);
                    total = total.accumulate(
                        S::FOLD,
                        terms.simd_terms::<V, false>(isa, values, row_tile, first_row + row),
                    );
                }
                total.canonicalize(S::FOLD).store(totals);
            },
        );
        // A multiplication of 64 bits or more has a long latency, which only other columns can hide.
        let batch_rows = if S::FOLD == Fold::Product && F::DEGREE == 1 && size_of::<F>() > 4 {
            1
        } else {
            BATCH_ROWS
        };
        for first_row in (0..rows).step_by(batch_rows) {
            let row_count = batch_rows.min(rows - first_row);
            for (column, totals) in (0..).step_by(W).zip(totals.chunks_mut(W)) {
                // The common case has a constant row count and a full vector, so it has no branches.
                if const { F::DEGREE == 1 }
                    && row_count == batch_rows
                    && let Some(totals) = totals.as_mut_array::<W>()
                {
                    accumulate(first_row, batch_rows, column, totals);
                } else {
                    accumulate(first_row, row_count, column, totals);
                }
            }
        }
    }
}
