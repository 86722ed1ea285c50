//! The keyswitch on the CPU, as an exact product of `f64` matrices.
//!
//! Each key word is split into two signed 32-bit limbs, of which a 32-bit torus needs only the upper.
//! The product of a limb and a digit has at most 37 bits, so thousands of them can be summed without
//! rounding, at the FMA throughput of the CPU.
//!
//! The key is divided into *blocks* of rows and *panels* of columns. A *strip* is two vectors' worth of
//! a panel's columns.

// Index loops over a few registers unroll completely.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use cyclotome_math::simd::{
    Arch, instruction_set, prefetch,
    real::{self, RealJob, RealVector},
};
use cyclotome_math::tfhe::modulus_switch::round_to_bits;
use cyclotome_math::unrolled;
use rayon::prelude::*;

use crate::Specification;

/// The maximum number of ciphertexts that share one pass over the key.
const TILE_LEN: usize = 32;
/// Ciphertexts whose sums are in registers at the same time.
const REGISTER_ROWS: usize = 4;
/// Mask elements per block of key rows.
const BLOCK_LEN: usize = 32;
/// Key columns per panel. One block of one panel fits in the L1 cache.
const PANEL_COLUMNS: usize = 16;
/// 1.5 * 2^52. Adding a small integer to it leaves that integer in the low bits of the `f64`.
const INTEGER_BIAS: f64 = (3u64 << 51) as f64;

/// A keyswitch key as 32-bit limbs.
pub(crate) struct CpuKeyswitchKey {
    spec: Specification,
    arch: Arch,
    /// Indexed `[block][panel][limb][row]`, with the upper limb first.
    limbs: Vec<[i32; PANEL_COLUMNS]>,
}

impl CpuKeyswitchKey {
    /// Splits the expanded key `words` into limbs.
    pub fn new(spec: &Specification, words: &[u64]) -> Self {
        let (width, rows) = (
            spec.lwe_dimension + 1,
            BLOCK_LEN * spec.keyswitch.levels as usize,
        );
        let limb_count = spec.lwe_torus.bits as usize / 32;
        let block_len = width.div_ceil(PANEL_COLUMNS) * limb_count * rows;
        let mut limbs = vec![[0; PANEL_COLUMNS]; spec.large_dimension() / BLOCK_LEN * block_len];
        let blocks = limbs
            .par_chunks_mut(block_len)
            .zip(words.par_chunks(rows * width));
        blocks.for_each(|(block, words)| {
            for (row, words) in words.chunks(width).enumerate() {
                for (panel, words) in block
                    .chunks_mut(limb_count * rows)
                    .zip(words.chunks(PANEL_COLUMNS))
                {
                    for (column, &word) in words.iter().enumerate() {
                        panel[row][column] = (word.wrapping_add(1 << 31) >> 32) as i32;
                        if limb_count == 2 {
                            panel[rows + row][column] = word as i32;
                        }
                    }
                }
            }
        });
        Self {
            spec: *spec,
            arch: instruction_set(),
            limbs,
        }
    }

    /// Keyswitches each ciphertext of `input` into `output`, which must hold the same number.
    pub fn apply(&self, input: &[u64], output: &mut [u64]) {
        let (input_width, output_width) =
            (self.spec.large_dimension() + 1, self.spec.lwe_dimension + 1);
        let (blocks, padded_width) = (
            input_width / BLOCK_LEN,
            output_width.next_multiple_of(PANEL_COLUMNS),
        );
        // With few tiles, the threads also divide the key's blocks among themselves.
        let tiles = (input.len() / input_width).div_ceil(TILE_LEN).max(1);
        let part_count = (2 * rayon::current_num_threads())
            .div_ceil(tiles)
            .min(blocks);
        let tiles = input
            .par_chunks(TILE_LEN * input_width)
            .zip(output.par_chunks_mut(TILE_LEN * output_width));
        tiles.for_each(|(input, output)| {
            let product = |part: usize| {
                let mut sums = vec![0; input.len() / input_width * padded_width];
                let blocks = part * blocks / part_count..(part + 1) * blocks / part_count;
                real::dispatch(
                    self.arch,
                    ProductJob {
                        key: self,
                        input,
                        blocks,
                        sums: &mut sums,
                    },
                );
                sums
            };
            let add = |mut left: Vec<u64>, right: Vec<u64>| {
                left.iter_mut()
                    .zip(right)
                    .for_each(|(left, right)| *left = left.wrapping_add(right));
                left
            };
            let sums = (0..part_count)
                .into_par_iter()
                .map(product)
                .reduce_with(add);
            let sums = sums.expect("`part_count` is at least 1");
            for ((output, sums), input) in output
                .chunks_mut(output_width)
                .zip(sums.chunks(padded_width))
                .zip(input.chunks(input_width))
            {
                output
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(word, sum)| *word = sum.wrapping_neg());
                let body = round_to_bits(input[input_width - 1], self.spec.lwe_torus.bits);
                output[output_width - 1] = output[output_width - 1].wrapping_add(body);
            }
        });
    }
}

/// Adds the product of each ciphertext's digits and the key's `blocks` to its row of `sums`.
struct ProductJob<'a> {
    key: &'a CpuKeyswitchKey,
    input: &'a [u64],
    blocks: Range<usize>,
    /// One row per ciphertext, padded to whole panels.
    sums: &'a mut [u64],
}

impl RealJob for ProductJob<'_> {
    fn run<V: RealVector, const W: usize>(self, isa: V::Isa) {
        let Self {
            key,
            input,
            blocks,
            sums,
        } = self;
        let decomposer = key.spec.keyswitch.decomposer();
        let levels = decomposer.levels;
        let (input_width, rows) = (key.spec.large_dimension() + 1, BLOCK_LEN * levels as usize);
        let (count, block_len) = (
            input.len() / input_width,
            key.limbs.len() / (input_width / BLOCK_LEN),
        );
        let (width, has_two_limbs) = (sums.len() / count, key.spec.lwe_torus.bits == 64);
        let mut digits = vec![[0.0; REGISTER_ROWS]; count.div_ceil(REGISTER_ROWS) * rows];
        // One panel converted to `f64`, indexed `[strip][row]`.
        let mut strips = vec![[V::splat(isa, 0.0); 2]; PANEL_COLUMNS / (2 * W) * rows];

        V::vectorize(
            isa,
            #[inline(always)]
            || {
                for block in blocks {
                    for (index, input) in input.chunks_exact(input_width).enumerate() {
                        let digits = &mut digits[index / REGISTER_ROWS * rows..][..rows];
                        for (&word, digits) in input[block * BLOCK_LEN..]
                            .iter()
                            .zip(digits.chunks_exact_mut(levels as usize))
                        {
                            let mut balanced = decomposer.balanced_digits(word);
                            for row in digits {
                                row[index % REGISTER_ROWS] = balanced.next_digit().into();
                            }
                        }
                    }
                    let panels = key.limbs[block * block_len..][..block_len].chunks_exact(rows);
                    for (limb_panel, limbs) in panels.enumerate() {
                        let (panel, shift) = if has_two_limbs {
                            (limb_panel / 2, if limb_panel % 2 == 0 { 32 } else { 0 })
                        } else {
                            (limb_panel, 32)
                        };
                        convert_limbs::<V, W>(isa, limbs, &mut strips);
                        let mut next = Some(limbs.as_ptr_range().end);
                        for (first, strip) in (panel * PANEL_COLUMNS..)
                            .step_by(2 * W)
                            .zip(strips.chunks_exact(rows))
                        {
                            for (digits, sums) in digits
                                .chunks_exact(rows)
                                .zip(sums.chunks_mut(REGISTER_ROWS * width))
                            {
                                let totals = multiply_strip(isa, digits, strip, next.take());
                                for (totals, sums) in
                                    totals.iter().zip(sums.chunks_exact_mut(width))
                                {
                                    add_integers::<V, W>(totals[0], shift, &mut sums[first..]);
                                    add_integers::<V, W>(totals[1], shift, &mut sums[first + W..]);
                                }
                            }
                        }
                    }
                }
            },
        );
    }
}

/// Converts the rows `limbs` of one panel to `strips`.
#[inline(always)]
fn convert_limbs<V: RealVector, const W: usize>(
    isa: V::Isa,
    limbs: &[[i32; PANEL_COLUMNS]],
    strips: &mut [[V; 2]],
) {
    for (row, integers) in limbs.iter().enumerate() {
        for strip in 0..PANEL_COLUMNS / (2 * W) {
            let (left, right) = integers[2 * W * strip..].split_at(W);
            strips[strip * limbs.len() + row] =
                [V::from_integers(isa, left), V::from_integers(isa, right)];
        }
    }
}

/// Returns, for each of [`REGISTER_ROWS`] ciphertexts, [`INTEGER_BIAS`] plus the dot product of its
/// `digits` and `strip`. Also prefetches the limbs at `next`.
#[inline(always)]
fn multiply_strip<V: RealVector>(
    isa: V::Isa,
    digits: &[[f64; REGISTER_ROWS]],
    strip: &[[V; 2]],
    next: Option<*const [i32; PANEL_COLUMNS]>,
) -> [[V; 2]; REGISTER_ROWS] {
    let mut totals = [[V::splat(isa, INTEGER_BIAS); 2]; REGISTER_ROWS];
    let row_groups = digits
        .as_chunks::<4>()
        .0
        .iter()
        .zip(strip.as_chunks::<4>().0);
    for (index, (digits, strip)) in row_groups.enumerate() {
        unrolled!(V, for row in 0..4 => {
            let [left, right] = strip[row];
            for i in 0..REGISTER_ROWS {
                let digit = V::splat(isa, digits[row][i]);
                totals[i] = [left.fma(digit, totals[i][0]), right.fma(digit, totals[i][1])];
            }
        });
        if let Some(next) = next {
            for row in 0..4 {
                prefetch(next.wrapping_add(4 * index + row));
            }
        }
    }
    totals
}

/// Removes [`INTEGER_BIAS`] from `totals`, and adds the integers, shifted left by `shift`, to `sums`.
#[inline(always)]
fn add_integers<V: RealVector, const W: usize>(totals: V, shift: u32, sums: &mut [u64]) {
    let mut reals = [0.0; W];
    totals.store(&mut reals);
    for (sum, real) in sums[..W].iter_mut().zip(reals) {
        *sum = sum.wrapping_add(real.to_bits().wrapping_sub(INTEGER_BIAS.to_bits()) << shift);
    }
}

#[cfg(test)]
mod tests {
    use cyclotome_math::simd::instruction_sets;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::{Decomposition, Parameters};

    /// Keyswitches one ciphertext with wrapping integer arithmetic.
    fn reference_keyswitch(spec: &Specification, key: &[u64], input: &[u64]) -> Vec<u64> {
        let decomposer = spec.keyswitch.decomposer();
        let (&body, mask) = input.split_last().unwrap();
        let mut output = vec![0; spec.lwe_dimension + 1];
        output[spec.lwe_dimension] = round_to_bits(body, spec.lwe_torus.bits);
        let mut rows = key.chunks(output.len());
        for &word in mask {
            let mut digits = decomposer.balanced_digits(word);
            for row in rows.by_ref().take(decomposer.levels as usize) {
                let digit = digits.next_digit() as u64;
                for (sum, word) in output.iter_mut().zip(row) {
                    *sum = sum.wrapping_sub(word.wrapping_mul(digit));
                }
            }
        }
        output
    }

    #[test]
    fn every_instruction_set_matches_integer_arithmetic() {
        let mut rng = StdRng::seed_from_u64(3);
        for (parameters, base_log, levels, dimension, count) in [
            (Parameters::CLASSIC, 4, 4, 15, 1),
            (Parameters::CLASSIC, 7, 4, 16, 37),
            (Parameters::CLASSIC, 1, 30, 2, 3),
            (Parameters::KS32, 3, 5, 40, 6),
        ] {
            let spec = Specification {
                polynomial_size: 256,
                lwe_dimension: dimension,
                keyswitch: Decomposition { base_log, levels },
                ..*parameters.specification()
            };
            // The first column has the limbs of the largest magnitude.
            let words: Vec<_> = (0..spec.keyswitch_rows() * (dimension + 1))
                .map(|index| match index % (dimension + 1) {
                    0 => 0x7fff_ffff_8000_0000,
                    _ => rng.random(),
                })
                .map(|word| round_to_bits(word, spec.lwe_torus.bits))
                .collect();
            let mut input: Vec<u64> = (0..count * 257).map(|_| rng.random()).collect();
            // Every digit of base 2^7 is 63.
            input[..128].fill(0x7efd_fbf0 << 32);
            let expected: Vec<_> = (input
                .chunks(257)
                .flat_map(|input| reference_keyswitch(&spec, &words, input)))
            .collect();
            for (name, arch) in instruction_sets() {
                let mut output = vec![1; expected.len()];
                CpuKeyswitchKey {
                    arch,
                    ..CpuKeyswitchKey::new(&spec, &words)
                }
                .apply(&input, &mut output);
                assert_eq!(output, expected, "{name}, {spec:?}");
            }
        }
    }
}
