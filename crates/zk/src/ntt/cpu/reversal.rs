//! Cache-blocked bit reversal of rows.
//!
//! A row index is split into top, middle and bottom bits, with as many top bits as bottom bits. The rows
//! with the same middle bits form a square *tile*, in which the rows with the same top bits are adjacent.
//! Bit reversal transposes a tile into the tile with the reversed middle bits, its *partner*, so each
//! cache line is fetched once.

use super::rows::{MIN_TASK_BYTES, RawRows, load, store};
use cyclotome_math::field::BabyBear;
use cyclotome_math::ntt::reverse_bits;
use cyclotome_math::simd::{Arch, Vector, VectorJob, Vectorized, prefetch};
use cyclotome_math::unrolled;
use rayon::prelude::*;
use std::ops::Range;

/// The number of top and of bottom bits, for tiles that are not transposed in registers.
const LOG_TILE_SIDE: u32 = 3;
/// The length of the prefetched prefix of a row. The hardware prefetcher covers the remainder.
const PREFETCH_BYTES: usize = 512;

/// Writes the rows of `source` to `target` in bit-reversed order.
///
/// # Safety
/// Both must have the same width and the same power-of-two row count, and be identical or disjoint.
/// `target` must be writable. No other thread may access `target` or write `source`.
pub(super) unsafe fn bit_reverse_rows<B: Vectorized>(
    arch: Arch,
    source: RawRows<'_, B>,
    target: RawRows<'_, B>,
) {
    // SAFETY: the preconditions are the same. Elements are only moved, and every 32-bit word is a valid
    // `BabyBear` and `B`, so all 32-bit fields can share one instance of the code.
    unsafe {
        if const { size_of::<B>() == size_of::<BabyBear>() } {
            bit_reverse_tiles::<BabyBear>(arch, source.cast(), target.cast());
        } else {
            bit_reverse_tiles(arch, source, target);
        }
    }
}

/// Splits the tiles between tasks.
///
/// # Safety
/// The preconditions of [`bit_reverse_rows`] must hold.
unsafe fn bit_reverse_tiles<B: Vectorized>(
    arch: Arch,
    source: RawRows<'_, B>,
    target: RawRows<'_, B>,
) {
    let (log_rows, lane_count) = (target.row_count().ilog2(), B::width(arch));
    let transposes_in_registers = lane_count > 1
        && source.stride() == 1
        && target.stride() == 1
        && log_rows >= 2 * lane_count.ilog2();
    let log_side = if transposes_in_registers {
        lane_count.ilog2()
    } else {
        LOG_TILE_SIDE.min(log_rows / 2)
    };
    let log_tile_count = log_rows - 2 * log_side;
    let log_task_count = (target.byte_len() / MIN_TASK_BYTES).max(1).ilog2();
    let tiles_per_task = 1 << log_tile_count.saturating_sub(log_task_count);
    (0..(1 << log_tile_count) / tiles_per_task)
        .into_par_iter()
        .for_each(|task: usize| {
            let job = ReversalJob {
                source,
                target,
                log_side,
                log_tile_count,
                tiles: task * tiles_per_task..(task + 1) * tiles_per_task,
                transposes_in_registers,
            };
            B::dispatch(arch, job);
        });
}

/// Writes the range `tiles` of the target. In place, the job with the lower of two partners swaps both.
///
/// Only [`bit_reverse_tiles`] creates these jobs, under its preconditions and with disjoint ranges.
struct ReversalJob<'a, B> {
    source: RawRows<'a, B>,
    target: RawRows<'a, B>,
    /// The number of top bits, and of bottom bits.
    log_side: u32,
    /// The number of middle bits.
    log_tile_count: u32,
    tiles: Range<usize>,
    /// Whether each row is one element, and the side of a tile one vector.
    transposes_in_registers: bool,
}

impl<B: Vectorized> VectorJob<B> for ReversalJob<'_, B> {
    #[inline(always)]
    fn run<P: Vector<Scalar = B>, const W: usize>(self, isa: P::Isa) {
        let is_in_place = self.source.has_same_start(self.target);
        let pairs = self.tiles.clone().map(|tile| {
            [
                tile,
                reverse_bits(tile as u32, self.log_tile_count) as usize,
            ]
        });
        let mut pairs = pairs
            .filter(|[tile, partner]| !is_in_place || tile <= partner)
            .peekable();
        while let Some([tile, partner]) = pairs.next() {
            let next = pairs.peek().copied().unwrap_or([tile, partner]);
            // SAFETY: both indices are below 2^`log_tile_count`, so the tiles are in bounds. No other job
            // writes `tile` or, in place, accesses either tile.
            unsafe {
                if self.transposes_in_registers {
                    for index in 0..W {
                        prefetch(
                            self.source
                                .address(0, self.vector_offset::<W>(index, next[1])),
                        );
                    }
                    let transposed = self.load_transposed::<P, W>(isa, partner);
                    if is_in_place {
                        self.store_tile(&self.load_transposed::<P, W>(isa, tile), partner);
                    }
                    self.store_tile(&transposed, tile);
                } else {
                    self.move_rows::<P>(isa, [tile, partner], next);
                }
            }
        }
    }
}

impl<B: Vectorized> ReversalJob<'_, B> {
    #[inline(always)]
    fn row_index(&self, top: usize, tile: usize, bottom: usize) -> usize {
        (top << self.log_tile_count | tile) << self.log_side | bottom
    }

    /// Returns the offset of vector `index` of `tile`. Vectors are numbered by their reversed top bits.
    #[inline(always)]
    fn vector_offset<const W: usize>(&self, index: usize, tile: usize) -> usize {
        let top = reverse_bits(index as u32, W.ilog2()) as usize;
        top * (W << self.log_tile_count) + tile * W
    }

    /// Loads `tile` of the source, and transposes it.
    ///
    /// # Safety
    /// `transposes_in_registers` must hold for `W` lanes, and `tile` be in bounds and not written concurrently.
    #[inline(always)]
    unsafe fn load_transposed<P: Vector<Scalar = B>, const W: usize>(
        &self,
        isa: P::Isa,
        tile: usize,
    ) -> [P; W] {
        let mut vectors = [P::splat(isa, B::ZERO); W];
        unrolled!(P, for index in 0..W => {
            let offset = self.vector_offset::<W>(index, tile);
            // SAFETY: the tile has `W` contiguous elements at this offset, which no other thread writes.
            vectors[index] = unsafe { load(isa, self.source.address(0, offset), W) };
        });
        P::transpose(&mut vectors);
        vectors
    }

    /// Stores `vectors` to `tile` of the target.
    ///
    /// # Safety
    /// `transposes_in_registers` must hold for `W` lanes, and `tile` be in bounds and not accessed concurrently.
    #[inline(always)]
    unsafe fn store_tile<P: Vector<Scalar = B>, const W: usize>(
        &self,
        vectors: &[P; W],
        tile: usize,
    ) {
        unrolled!(P, for index in 0..W => {
            let offset = self.vector_offset::<W>(index, tile);
            // SAFETY: the tile has `W` contiguous elements at this offset, which no other thread accesses.
            unsafe { store(vectors[index], self.target.address(0, offset), W) };
        });
    }

    /// Copies the rows of `partner` to `tile`, or swaps them in place. Meanwhile it prefetches the `next`
    /// pair of tiles, whose addresses the hardware cannot predict.
    ///
    /// # Safety
    /// All four tiles must be in bounds. No other thread may access `tile` of the target, write `partner`
    /// of the source or, in place, read it.
    #[inline(always)]
    unsafe fn move_rows<P: Vector<Scalar = B>>(
        &self,
        isa: P::Isa,
        [tile, partner]: [usize; 2],
        next: [usize; 2],
    ) {
        let (is_in_place, width) = (self.source.has_same_start(self.target), self.target.width());
        let reverse_side = |index: usize| reverse_bits(index as u32, self.log_side) as usize;
        for top in 0..1 << self.log_side {
            for bottom in 0..1 << self.log_side {
                let target_row = self.row_index(top, tile, bottom);
                let source_row = self.row_index(reverse_side(bottom), partner, reverse_side(top));
                if is_in_place && tile == partner && source_row <= target_row {
                    continue;
                }
                let (source, target) = (
                    self.source.address(source_row, 0),
                    self.target.address(target_row, 0),
                );
                let next_rows = [
                    self.target.address(self.row_index(top, next[0], bottom), 0),
                    self.source.address(self.row_index(top, next[1], bottom), 0),
                ];
                // SAFETY: all four rows are in bounds and have `width` elements. `source` is written only
                // in place, where it belongs to the writable target.
                unsafe {
                    for column in (0..width).step_by(P::WIDTH) {
                        if column * size_of::<B>() < PREFETCH_BYTES {
                            prefetch(next_rows[0].add(column));
                            prefetch(next_rows[1].add(column));
                        }
                        let vector: P = load(isa, source.add(column), width - column);
                        if is_in_place {
                            let displaced: P = load(isa, target.add(column), width - column);
                            store(displaced, source.add(column), width - column);
                        }
                        store(vector, target.add(column), width - column);
                    }
                }
            }
        }
    }
}
