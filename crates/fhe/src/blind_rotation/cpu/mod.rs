//! Blind rotation on the CPU.
//!
//! Each thread runs all steps for a *tile* of ciphertexts together, so that they share each read of the
//! key from main memory.

// Index loops over a few registers unroll completely.
#![allow(clippy::needless_range_loop)]

mod accumulator;
mod aligned;
mod external_product;
mod fft_plan;
mod fft_stages;
mod forward;
mod inverse;
mod key;
mod key_bundle;
mod panel;
mod prefetcher;
mod step;

use std::{mem, ops::Range, slice};

use cyclotome_math::simd::real::{self, RealJob, RealVector};
use cyclotome_math::tfhe::torus::TorusWord;
use rayon::prelude::*;

pub(super) use self::key::CpuBootstrapKey;
use self::{
    accumulator::Accumulator,
    aligned::AlignedBuffer,
    key_bundle::KeyBundleJob,
    step::{RotationState, StepExecutor, StepKey},
};
use super::batch::SampleExtraction;

/// The maximum L2 cache footprint of a tile's accumulators and spectra.
const TILE_BYTES: usize = 512 << 10;
/// The maximum size of the key bundles that spare threads compute ahead.
const BUNDLE_WINDOW_BYTES: usize = 1 << 20;

impl CpuBootstrapKey {
    /// Rotates `lookup_tables[table_indices[i]]` by the `exponents` of each ciphertext `i`, and writes
    /// its `samples` to `output`.
    ///
    /// # Panics
    /// Panics if a slice is too short or a table index is out of range.
    pub fn rotate(
        &self,
        exponents: &[u16],
        lookup_tables: &[u64],
        table_indices: &[u32],
        samples: SampleExtraction,
        output: &mut [u64],
    ) {
        let (shape, thread_count, count) = (
            self.shape,
            rayon::current_num_threads(),
            table_indices.len(),
        );
        if count == 0 {
            return;
        }
        // Every thread gets the same number of tiles, and tile sizes differ by at most one ciphertext.
        let tiles = count
            .div_ceil(self.max_tile_len())
            .next_multiple_of(thread_count)
            .min(count);
        let mut output = output;
        let tiles: Vec<_> = (0..tiles)
            .map(|tile| {
                let Range { start, end } = tile * count / tiles..(tile + 1) * count / tiles;
                let words = (end - start) * samples.count * shape.lwe_words();
                Tile {
                    key: self,
                    exponents: &exponents
                        [start * shape.exponent_count()..end * shape.exponent_count()],
                    lookup_tables,
                    table_indices: &table_indices[start..end],
                    samples,
                    output: output
                        .split_off_mut(..words)
                        .expect("`output` must hold the samples of every ciphertext"),
                    has_spare_threads: shape.is_multi_bit() && 2 * count <= thread_count,
                }
            })
            .collect();
        (tiles.into_par_iter().with_max_len(1)).for_each(|tile| real::dispatch(self.arch, tile));
    }

    /// Returns the maximum number of ciphertexts per tile.
    fn max_tile_len(&self) -> usize {
        let shape = self.shape;
        let accumulator_bytes =
            shape.glwe_words() * if shape.has_u32_accumulator() { 4 } else { 8 };
        let spectra_bytes = shape.ggsw_rows() * shape.polynomial_size * 8;
        (TILE_BYTES / (accumulator_bytes + spectra_bytes)).clamp(1, 16)
    }
}

/// The inputs and the output of one tile.
struct Tile<'a> {
    key: &'a CpuBootstrapKey,
    exponents: &'a [u16],
    lookup_tables: &'a [u64],
    table_indices: &'a [u32],
    samples: SampleExtraction,
    output: &'a mut [u64],
    /// Whether the tile is one multi-bit ciphertext and idle threads can compute its key bundles.
    has_spare_threads: bool,
}

impl RealJob for Tile<'_> {
    fn run<V: RealVector, const W: usize>(self, isa: V::Isa) {
        if self.key.shape.has_u32_accumulator() {
            self.rotate::<u32, V, W>(isa)
        } else {
            self.rotate::<u64, V, W>(isa)
        }
    }
}

impl Tile<'_> {
    fn rotate<T: TorusWord, V: RealVector, const W: usize>(self, isa: V::Isa) {
        let (key, shape) = (self.key, self.key.shape);
        let inputs = self
            .exponents
            .chunks(shape.exponent_count())
            .zip(self.table_indices);
        let mut rotations: Vec<_> = inputs
            .map(|(exponents, &index)| {
                let table = &self.lookup_tables[index as usize * shape.glwe_words()..]
                    [..shape.glwe_words()];
                let (&body, exponents) = exponents
                    .split_last()
                    .expect("the last exponent is the body");
                RotationState {
                    accumulator: Accumulator::<T>::new(shape, table, body),
                    exponents,
                }
            })
            .collect();

        if self.has_spare_threads {
            rotate_with_parallel_bundles::<T, V, W>(isa, key, &mut rotations[0]);
        } else {
            let mut executor = StepExecutor::<V, W>::new(isa, key, &mut rotations);
            for step in 0..shape.step_count {
                let (words, next) = (key.step_spectra(step), key.step_spectra(step + 1));
                let step_key = if shape.is_multi_bit() {
                    StepKey::MultiBit(words)
                } else {
                    StepKey::Ggsw { words, next }
                };
                executor.run_step(step, step_key, &mut rotations);
            }
        }

        let outputs = self
            .output
            .chunks_mut(self.samples.count * shape.lwe_words());
        for (rotation, output) in rotations.iter().zip(outputs) {
            rotation.accumulator.extract_samples(self.samples, output);
        }
    }
}

/// Runs each window of multi-bit steps while other threads compute the key bundles of the next window.
fn rotate_with_parallel_bundles<T: TorusWord, V: RealVector, const W: usize>(
    isa: V::Isa,
    key: &CpuBootstrapKey,
    rotation: &mut RotationState<T>,
) {
    let mut executor = StepExecutor::<V, W>::new(isa, key, slice::from_mut(rotation));
    let (shape, exponents) = (key.shape, rotation.exponents);
    let words = shape.ggsw_words();
    let window = (BUNDLE_WINDOW_BYTES / (8 * words)).clamp(1, shape.step_count);
    let [mut current_bundles, mut next_bundles] =
        [(); 2].map(|()| AlignedBuffer::zeros(window * words));
    let mut steps = 0..0;
    while steps.start < shape.step_count {
        let next_steps = steps.end..shape.step_count.min(steps.end + window);
        let bundles = next_bundles
            .as_mut_slice()
            .par_chunks_mut(words)
            .zip(next_steps.clone());
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                bundles.with_max_len(1).for_each(|(ggsw, step)| {
                    let exponents = &exponents[step * shape.exponents_per_step()..]
                        [..shape.exponents_per_step()];
                    real::dispatch(
                        key.arch,
                        KeyBundleJob {
                            key,
                            step,
                            exponents,
                            ggsw,
                        },
                    );
                });
            });
            let bundles = current_bundles.as_mut_slice().chunks(words);
            let next_ggsws = bundles.clone().skip(1).chain([&[][..]]);
            for (step, (words, next)) in steps.zip(bundles.zip(next_ggsws)) {
                executor.run_step(
                    step,
                    StepKey::Ggsw { words, next },
                    slice::from_mut(rotation),
                );
            }
        });
        mem::swap(&mut current_bundles, &mut next_bundles);
        steps = next_steps;
    }
}
