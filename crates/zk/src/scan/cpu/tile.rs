//! The SIMD and scalar loops that scan one row tile on the CPU.
//!
//! With several columns, each SIMD lane scans one column. A single contiguous column is split into
//! *segments* of [`SEGMENT_LEN`] rows, and each lane scans one segment.

// Indexed loops over a few registers unroll completely.
#![allow(clippy::needless_range_loop)]

use crate::scan::operator::ScanOperator;
use cyclotome_math::field::Field;
use cyclotome_math::simd::{PackedElements, Vector, VectorJob, Vectorized, instruction_set};
use cyclotome_math::vector::Recurrence;
use std::ops::Range;

/// The number of rows in a segment. One segment per lane fits in the L1 cache.
const SEGMENT_LEN: usize = 64;

/// The input matrix of an out-of-place scan.
#[derive(Clone, Copy)]
pub struct StridedInput<'a, F> {
    pub elements: &'a [F],
    /// The distance between lines: the rows of a row-major matrix, or the columns of a column-major one.
    pub stride: usize,
}

impl<F> StridedInput<'_, F> {
    /// Returns the matrix without its first `count` lines.
    pub fn skip_lines(self, count: usize) -> Self {
        Self {
            elements: &self.elements[count * self.stride..],
            ..self
        }
    }
}

/// The sequential scan of one row-major tile.
pub struct TileScan<'a, F> {
    pub operator: ScanOperator<F>,
    /// The input tile, or `None` to read `output`.
    pub input: Option<StridedInput<'a, F>>,
    pub output: &'a mut [F],
    /// The distance between the rows of `output`.
    pub stride: usize,
    /// The running prefix of each column: before the tile on entry, and after the tile on exit.
    pub prefixes: &'a mut [F],
    /// Whether to write `output`. Otherwise the scan only advances `prefixes`.
    pub writes_output: bool,
}

impl<F: Field<Base: Vectorized>> TileScan<'_, F> {
    /// Scans the tile, with SIMD if that fills enough lanes.
    pub fn execute(mut self) {
        let arch = instruction_set();
        let lanes = F::Base::width(arch);
        let fills_lanes = if self.is_contiguous_column() {
            self.row_count() >= lanes * SEGMENT_LEN
        } else {
            4 * self.prefixes.len() > lanes
        };
        if fills_lanes {
            F::Base::dispatch(arch, self);
        } else {
            self.scan_scalars(0..self.row_count());
        }
    }

    fn row_count(&self) -> usize {
        self.output.len().div_ceil(self.stride)
    }

    fn is_contiguous_column(&self) -> bool {
        self.stride == 1 && self.input.is_none_or(|input| input.stride == 1)
    }

    /// Returns the input, starting at `row`.
    #[inline(always)]
    fn input_from(&self, row: usize) -> &[F] {
        match self.input {
            Some(input) => input.skip_lines(row).elements,
            None => &self.output[row * self.stride..],
        }
    }

    /// Scans `rows` without SIMD.
    #[inline(never)]
    fn scan_scalars(&mut self, rows: Range<usize>) {
        for column in 0..self.prefixes.len() {
            let mut prefix = self.prefixes[column];
            for position in 0..rows.len() {
                let row = rows.start + self.operator.index_at(position, rows.len());
                let inclusive = self
                    .operator
                    .step
                    .apply(prefix, self.input_from(row)[column]);
                if self.writes_output {
                    self.output[row * self.stride + column] = if self.operator.exclusive {
                        prefix
                    } else {
                        inclusive
                    };
                }
                prefix = inclusive;
            }
            self.prefixes[column] = prefix;
        }
    }

    /// Scans the tile with one column per lane.
    #[inline(always)]
    fn scan_columns_in_lanes<V: Vector<Scalar = F::Base>>(&mut self, isa: V::Isa) {
        let (rows, columns) = (self.row_count(), self.prefixes.len());
        let recurrence = self.operator.step.recurrence;
        let weights = PackedElements::splat(isa, self.operator.step.weight);
        for position in 0..rows {
            let row = self.operator.index_at(position, rows);
            for column in (0..columns).step_by(V::WIDTH) {
                let prefix = PackedElements::<F, V>::load(isa, &self.prefixes[column..]);
                let values = PackedElements::load(isa, &self.input_from(row)[column..columns]);
                let inclusive = prefix.apply_scan_step(recurrence, weights, values);
                inclusive.store(&mut self.prefixes[column..]);
                if self.writes_output {
                    let result = if self.operator.exclusive {
                        prefix
                    } else {
                        inclusive
                    };
                    result.store(&mut self.output[row * self.stride..][column..columns]);
                }
            }
        }
    }

    /// Scans the `W` segments that start at `first_row`, each in one lane and from the identity. Returns
    /// their aggregates.
    #[inline(always)]
    fn scan_segments_in_lanes<V: Vector<Scalar = F::Base>, const W: usize>(
        &mut self,
        isa: V::Isa,
        first_row: usize,
    ) -> [F; W] {
        let operator = self.operator;
        let mut prefix = PackedElements::<F, V>::splat(isa, operator.step.identity());
        let weights = PackedElements::splat(isa, operator.step.weight);
        let next_group_offset = (W * SEGMENT_LEN) as isize * if operator.reversed { -1 } else { 1 };
        // `W` rows of each segment. Transposing this block turns segments into lanes.
        let mut block = [prefix; W];
        for block_position in 0..SEGMENT_LEN / W {
            let prefetch_address = self
                .input_from(first_row)
                .as_ptr()
                .wrapping_offset(next_group_offset)
                .wrapping_add(block_position * W * W);
            let block_row = first_row + operator.index_at(block_position, SEGMENT_LEN / W) * W;
            let input = &self.input_from(block_row)[..(W - 1) * SEGMENT_LEN + W];
            for segment in 0..W {
                block[segment].set(PackedElements::load(
                    isa,
                    &input[segment * SEGMENT_LEN..][..W],
                ));
            }
            PackedElements::transpose(&mut block);
            for position in 0..W {
                PackedElements::<F, V>::prefetch(prefetch_address.wrapping_add(position * W));
                let values = &mut block[operator.index_at(position, W)];
                let inclusive = prefix.apply_scan_step(operator.step.recurrence, weights, *values);
                values.set(if operator.exclusive {
                    prefix
                } else {
                    inclusive
                });
                prefix = inclusive;
            }
            if self.writes_output {
                PackedElements::transpose(&mut block);
                let output = &mut self.output[block_row..][..(W - 1) * SEGMENT_LEN + W];
                for segment in 0..W {
                    block[segment].store(&mut output[segment * SEGMENT_LEN..][..W]);
                }
            }
        }
        let mut aggregates = [F::ZERO; W];
        prefix.store(&mut aggregates);
        aggregates
    }

    /// Returns, for each row of a segment, the Horner weight of the prefix that precedes the segment.
    fn segment_prefix_weights(&self) -> [F; SEGMENT_LEN] {
        let (operator, mut weights) = (self.operator, [F::ONE; SEGMENT_LEN]);
        if operator.step.recurrence == Recurrence::Horner {
            let first_exponent = usize::from(!operator.exclusive);
            let powers = operator.step.weight.powers().skip(first_exponent);
            for (position, power) in (0..SEGMENT_LEN).zip(powers) {
                weights[operator.index_at(position, SEGMENT_LEN)] = power;
            }
        }
        weights
    }

    /// Scans one contiguous column in groups of `W` segments. The segments of a group are scanned
    /// independently, and then each is combined with its exclusive prefix.
    #[inline(always)]
    fn scan_contiguous_column<V: Vector<Scalar = F::Base>, const W: usize>(&mut self, isa: V::Isa) {
        let rows = self.row_count();
        let segment_step = self.operator.step.repeat(SEGMENT_LEN);
        let weights = self.segment_prefix_weights();
        let (group_count, tail_len) = (rows / (W * SEGMENT_LEN), rows % (W * SEGMENT_LEN));
        // The tail, which does not fill a group, comes last in scan order.
        let (groups_start, tail_start) = if self.operator.reversed {
            (tail_len, 0)
        } else {
            (0, rows - tail_len)
        };
        for group_position in 0..group_count {
            let group = self.operator.index_at(group_position, group_count);
            let first_row = groups_start + group * W * SEGMENT_LEN;
            let aggregates = self.scan_segments_in_lanes::<V, W>(isa, first_row);
            for position in 0..W {
                let segment = self.operator.index_at(position, W);
                let prefix = PackedElements::<F, V>::splat(isa, self.prefixes[0]);
                self.prefixes[0] = segment_step.apply(self.prefixes[0], aggregates[segment]);
                if !self.writes_output {
                    continue;
                }
                let results = &mut self.output[first_row + segment * SEGMENT_LEN..][..SEGMENT_LEN];
                let (results, _) = results.as_chunks_mut::<W>();
                for (results, weights) in results.iter_mut().zip(weights.as_chunks::<W>().0) {
                    let weights = PackedElements::load(isa, weights);
                    let local_prefixes = PackedElements::load(isa, results);
                    prefix
                        .apply_scan_step(segment_step.recurrence, weights, local_prefixes)
                        .store(results);
                }
            }
        }
        self.scan_scalars(tail_start..tail_start + tail_len);
    }
}

impl<F: Field<Base: Vectorized>> VectorJob<F::Base> for TileScan<'_, F> {
    #[inline(always)]
    fn run<V: Vector<Scalar = F::Base>, const W: usize>(mut self, isa: V::Isa) {
        if !self.is_contiguous_column() {
            self.scan_columns_in_lanes::<V>(isa);
        } else if const { W == 1 } {
            self.scan_scalars(0..self.row_count());
        } else {
            self.scan_contiguous_column::<V, W>(isa);
        }
    }
}
