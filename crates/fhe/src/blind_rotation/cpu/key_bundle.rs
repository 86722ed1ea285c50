//! The *key bundle* of a multi-bit step: the sum over all subsets of the subset's GGSW ciphertext times
//! its monomial.

use cyclotome_math::simd::real::{RealJob, RealVector};
use cyclotome_math::tfhe::fft::{Complex, ROW_LEN, evaluation_exponent};
use cyclotome_math::unrolled;

use super::{
    key::CpuBootstrapKey,
    panel::{ColumnGroup, GROUP_COLUMNS, gather, load_point, store_point},
    prefetcher::Prefetcher,
};

/// The maximum number of nonempty subsets of a group of key bits.
const MAX_SUBSETS: usize = 15;
/// Polynomials that are summed in one loop, so that they share each load of a monomial.
const UNROLL: usize = 4;

/// Writes column group `group_index` of each polynomial of the key bundle to `bundle`.
///
/// `column_groups` holds that group of every subset's GGSW ciphertext, `exponents` the exponent of each
/// nonempty subset, and `powers` the 2N roots of unity.
#[inline(never)]
pub(super) fn compute_bundle_group<V: RealVector, const W: usize>(
    isa: V::Isa,
    powers: &[Complex],
    exponents: &[u16],
    group_index: usize,
    column_groups: &[ColumnGroup<W>],
    bundle: &mut [ColumnGroup<W>],
    prefetcher: &mut Prefetcher,
) {
    prefetcher.vectorize::<V>(
        isa,
        #[inline(always)]
        move |prefetcher| {
            let (row, column) = (
                group_index * GROUP_COLUMNS / ROW_LEN * W,
                group_index * GROUP_COLUMNS % ROW_LEN,
            );
            let mut evaluation_exponents = [0; W];
            for lane in 0..W {
                evaluation_exponents[lane] =
                    evaluation_exponent(powers.len() / 4, (row + lane) * ROW_LEN + column);
            }
            // A monomial's values in a column group differ by powers of i. Store the real part of the
            // first column's value times 1, i, -1 and -i.
            let mut rotated_real_parts = [[V::splat(isa, 0.0); 4]; MAX_SUBSETS];
            for (rotated_real_parts, &exponent) in rotated_real_parts.iter_mut().zip(exponents) {
                let index = |lane: usize| {
                    (usize::from(exponent) * evaluation_exponents[lane]) & (powers.len() - 1)
                };
                let Complex { re, im } = gather::<V, W>(isa, powers, index);
                *rotated_real_parts = [re, -im, -re, im];
                prefetcher.prefetch_lines(W);
            }
            let terms = BundleTerms {
                isa,
                exponents,
                rotated_real_parts: &rotated_real_parts,
                column_groups,
                ggsw_polynomials: bundle.len(),
            };
            let (unrolled_bundles, remainder) = bundle.as_chunks_mut::<UNROLL>();
            for (index, bundle) in unrolled_bundles.iter_mut().enumerate() {
                terms.sum_polynomials(index * UNROLL, bundle, prefetcher);
            }
            for (index, bundle) in (unrolled_bundles.len() * UNROLL..).zip(remainder) {
                terms.sum_polynomials(index, std::array::from_mut(bundle), prefetcher);
            }
        },
    );
}

/// The terms of one column group of a key bundle.
struct BundleTerms<'a, V: RealVector, const W: usize> {
    isa: V::Isa,
    exponents: &'a [u16],
    /// For each nonempty subset, the real parts of its monomial's value times 1, i, -1 and -i.
    rotated_real_parts: &'a [[V; 4]],
    column_groups: &'a [ColumnGroup<W>],
    /// Polynomials per GGSW ciphertext.
    ggsw_polynomials: usize,
}

impl<V: RealVector, const W: usize> BundleTerms<'_, V, W> {
    /// Writes the `N` polynomials of the bundle from index `first`.
    #[inline(always)]
    fn sum_polynomials<const N: usize>(
        &self,
        first: usize,
        bundle: &mut [ColumnGroup<W>; N],
        prefetcher: &mut Prefetcher,
    ) {
        const MISSING: &str = "the key has a GGSW for each subset";
        let isa = self.isa;
        for (column, root_exponent) in [0, 2, 1, 3].into_iter().enumerate() {
            let mut index = first;
            let empty_subset: &[_; N] = self.column_groups[index..].first_chunk().expect(MISSING);
            let mut totals = [Complex::ZERO.splat::<V>(isa); N];
            unrolled!(V, for i in 0..N => { totals[i] = load_point(isa, &empty_subset[i][column]); });
            for (rotated_real_parts, &exponent) in
                self.rotated_real_parts.iter().zip(self.exponents)
            {
                index += self.ggsw_polynomials;
                let column_groups: &[_; N] =
                    self.column_groups[index..].first_chunk().expect(MISSING);
                let power_of_i = usize::from(exponent) * root_exponent;
                let monomial = Complex {
                    re: rotated_real_parts[power_of_i % 4],
                    im: rotated_real_parts[(power_of_i + 3) % 4],
                };
                unrolled!(V, for i in 0..N => {
                    totals[i] = load_point::<V, W>(isa, &column_groups[i][column]).mul_add(monomial, totals[i]);
                });
                prefetcher.prefetch_lines((N * W).div_ceil(4));
            }
            unrolled!(V, for i in 0..N => { store_point(totals[i], &mut bundle[i][column]); });
        }
    }
}

/// Computes the whole key bundle of one step, in the layout of a classic key.
pub(super) struct KeyBundleJob<'a> {
    pub key: &'a CpuBootstrapKey,
    pub step: usize,
    pub exponents: &'a [u16],
    pub ggsw: &'a mut [f64],
}

impl RealJob for KeyBundleJob<'_> {
    fn run<V: RealVector, const W: usize>(self, isa: V::Isa) {
        let (shape, words) = (self.key.shape, self.key.step_spectra(self.step));
        let ggsw_polynomials = shape.ggsw_rows() * shape.glwe_size;
        let bundles = bytemuck::cast_slice_mut(self.ggsw).chunks_mut(ggsw_polynomials);
        let column_groups =
            bytemuck::cast_slice(words).chunks(shape.ggsws_per_step * ggsw_polynomials);
        for (group_index, (bundle, column_groups)) in bundles.zip(column_groups).enumerate() {
            let next = next_chunk(words, group_index, column_groups);
            let prefetcher = &mut Prefetcher::for_chunk(next, 0, 1);
            compute_bundle_group::<V, W>(
                isa,
                &self.key.tables.powers,
                self.exponents,
                group_index,
                column_groups,
                bundle,
                prefetcher,
            );
        }
    }
}

/// Returns chunk `index + 1` of `words`, where chunks have the size of `chunk`, or an empty slice after
/// the last.
pub(super) fn next_chunk<'a, const W: usize>(
    words: &'a [f64],
    index: usize,
    chunk: &[ColumnGroup<W>],
) -> &'a [f64] {
    let mut chunks = words.chunks(size_of_val(chunk) / size_of::<f64>());
    chunks.nth(index + 1).unwrap_or_default()
}
