//! The GLWE accumulator of a CPU blind rotation, and its conversions to and from the Fourier domain.

use cyclotome_math::simd::real::RealVector;
use cyclotome_math::tfhe::decomposition::TieBreak;
use cyclotome_math::tfhe::fft::ROW_LEN;
use cyclotome_math::tfhe::torus::{TorusWord, monomial_source_index, sample_source_index};

use super::{fft_plan::FftPlan, panel::Panel, prefetcher::Prefetcher};
use crate::blind_rotation::{batch::SampleExtraction, shape::RotationShape};

/// The GLWE ciphertext that is being rotated, with coefficients of type `T`.
pub(super) struct Accumulator<T> {
    shape: RotationShape,
    /// From the cache-line-aligned index `start`: each polynomial, followed by its negated first 32
    /// coefficients. Any 32 consecutive coefficients of a rotated polynomial are therefore contiguous.
    words: Vec<T>,
    start: usize,
}

impl<T: TorusWord> Accumulator<T> {
    /// Creates the accumulator `table * X^-exponent`.
    pub fn new(shape: RotationShape, table: &[u64], exponent: u16) -> Self {
        let words =
            vec![T::default(); shape.glwe_size * (shape.polynomial_size + ROW_LEN) + ROW_LEN];
        let start = words.as_ptr().align_offset(64).min(ROW_LEN);
        let mut accumulator = Self {
            shape,
            words,
            start,
        };
        for (polynomial_index, table) in table.chunks_exact(shape.polynomial_size).enumerate() {
            let polynomial = accumulator.polynomial_mut(polynomial_index);
            for (index, word) in (0..shape.polynomial_size as u32 + ROW_LEN as u32).zip(polynomial)
            {
                let (source, negate) = monomial_source_index(
                    shape.polynomial_size as u32,
                    u32::from(exponent).wrapping_neg(),
                    index,
                );
                *word = T::from_torus(table[source as usize]).negate_if(negate);
            }
        }
        accumulator
    }

    fn polynomial_mut(&mut self, polynomial_index: usize) -> &mut [T] {
        let len = self.shape.polynomial_size + ROW_LEN;
        &mut self.words[self.start + polynomial_index * len..][..len]
    }

    /// Sets polynomial `polynomial_index` to zero.
    pub fn clear(&mut self, polynomial_index: usize) {
        self.polynomial_mut(polynomial_index).fill(T::default());
    }

    /// Writes the `digits` at `level` of polynomial `polynomial_index`, or of its product with
    /// `X^exponent - 1` if there is an `exponent`.
    #[inline(never)]
    pub fn decompose<V: RealVector>(
        &mut self,
        isa: V::Isa,
        polynomial_index: usize,
        level: u32,
        exponent: Option<usize>,
        digits: &mut [i32],
    ) {
        let (shape, words) = (self.shape, &*self.polynomial_mut(polynomial_index));
        V::vectorize(
            isa,
            #[inline(always)]
            move || {
                // Each call is specialized by its constant arguments, so its loop has no branches.
                let digit_ties_even = T::digit_extractor(shape.decomposer, level, TieBreak::Even);
                match (exponent, shape.tie_break()) {
                    (None, _) => extract_digits(words, None, digit_ties_even, digits),
                    (Some(exponent), TieBreak::Even) => {
                        extract_digits(words, Some(exponent), digit_ties_even, digits)
                    }
                    (Some(exponent), TieBreak::Up) => {
                        let digit_ties_up =
                            T::digit_extractor(shape.decomposer, level, TieBreak::Up);
                        extract_digits(words, Some(exponent), digit_ties_up, digits);
                    }
                }
            },
        );
    }

    /// Applies the column twiddle factors to `panels`, which finishes the inverse transform, and adds
    /// the result to polynomial `polynomial_index`.
    #[inline(never)]
    pub fn accumulate<V: RealVector, const W: usize>(
        &mut self,
        fft: &FftPlan<V, W>,
        polynomial_index: usize,
        panels: &[Panel<V>],
        prefetcher: &mut Prefetcher,
    ) {
        let polynomial_size = self.shape.polynomial_size;
        let (words, tail) = self
            .polynomial_mut(polynomial_index)
            .split_at_mut(polynomial_size);
        prefetcher.vectorize::<V>(
            fft.isa,
            #[inline(always)]
            move |prefetcher| {
                let (low, high) = words.split_at_mut(polynomial_size / 2);
                let twiddles = fft.tables.column_twiddles.as_chunks::<W>().0;
                let halves = as_panels::<_, W>(low)
                    .iter_mut()
                    .zip(as_panels::<_, W>(high));
                for ((panel, twiddles), (low, high)) in panels.iter().zip(twiddles).zip(halves) {
                    for row in 0..W {
                        let twiddle = twiddles[row].splat(fft.isa);
                        for pair in 0..ROW_LEN / (2 * W) {
                            let first = 2 * pair * W;
                            let [a, b] = [
                                panel[first + row].multiply(twiddle),
                                panel[first + W + row].multiply(twiddle),
                            ];
                            V::round_and_accumulate(
                                [[a.re, b.re], [a.im, b.im]],
                                [&mut low[row][first..], &mut high[row][first..]],
                            );
                        }
                        prefetcher.prefetch_for_pass::<ROW_LEN, 1>();
                    }
                }
                for (negated, word) in tail[..ROW_LEN].iter_mut().zip(&words[..ROW_LEN]) {
                    *negated = word.negate_if(true);
                }
            },
        );
    }

    /// Writes the LWE ciphertexts of the coefficients that `samples` selects to `output`.
    pub fn extract_samples(&self, samples: SampleExtraction, output: &mut [u64]) {
        let (polynomial_size, lwe_words) =
            (self.shape.polynomial_size as u32, self.shape.lwe_words());
        for (sample, words) in output.chunks_exact_mut(lwe_words).enumerate() {
            let coefficient = (sample * samples.stride) as u32;
            for (index, word) in (0..).zip(words) {
                let (source, negate) =
                    sample_source_index(polynomial_size, lwe_words as u32 - 1, coefficient, index);
                let padding_len = (source >> polynomial_size.ilog2()) as usize * ROW_LEN;
                *word = self.words[self.start + source as usize + padding_len]
                    .negate_if(negate)
                    .to_torus();
            }
        }
    }
}

/// Views `words` as panels of `W` rows.
#[inline(always)]
fn as_panels<T, const W: usize>(words: &mut [T]) -> &mut [[[T; ROW_LEN]; W]] {
    words.as_chunks_mut().0.as_chunks_mut().0
}

/// Writes `digit` of each coefficient of the polynomial `words`, or of its product with
/// `X^exponent - 1`.
#[inline(always)]
fn extract_digits<T: TorusWord>(
    words: &[T],
    exponent: Option<usize>,
    digit: impl Fn(T) -> i32,
    digits: &mut [i32],
) {
    let Some(exponent) = exponent else {
        for (output, &word) in digits.iter_mut().zip(words) {
            *output = digit(word);
        }
        return;
    };
    // The rotated polynomial consists of two ranges of whole rows, with opposite signs.
    let polynomial_size = digits.len();
    let source =
        |index: usize| monomial_source_index(polynomial_size as u32, exponent as u32, index as u32);
    let wrap_index = (polynomial_size - source(0).0 as usize).next_multiple_of(ROW_LEN);
    for range in [0..wrap_index, wrap_index..polynomial_size] {
        let (first, negate) = source(range.start);
        let pairs = words[first as usize..].iter().zip(&words[range.clone()]);
        for (output, (rotated, &word)) in digits[range].iter_mut().zip(pairs) {
            *output = digit(rotated.negate_if(negate).wrapping_sub(word));
        }
    }
}
