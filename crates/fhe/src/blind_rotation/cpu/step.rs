//! One blind rotation step for a tile of ciphertexts.
//!
//! Between the passes over whole polynomials, each panel goes through the end of the forward transform,
//! the external product and the start of the inverse transform while it is in the L1 cache.

use cyclotome_math::simd::real::RealVector;
use cyclotome_math::tfhe::fft::ROW_LEN;
use cyclotome_math::tfhe::torus::TorusWord;

use super::{
    accumulator::Accumulator,
    aligned::AlignedBuffer,
    external_product::multiply_panel,
    fft_plan::FftPlan,
    key::CpuBootstrapKey,
    key_bundle::{compute_bundle_group, next_chunk},
    panel::{ColumnGroup, GROUP_COLUMNS, Panel},
    prefetcher::Prefetcher,
};
use crate::blind_rotation::shape::RotationShape;

/// One ciphertext's accumulator and its modulus-switched mask.
pub(super) struct RotationState<'a, T> {
    pub accumulator: Accumulator<T>,
    pub exponents: &'a [u16],
}

/// The part of the key that a step multiplies by, in the layout of [`CpuBootstrapKey`].
#[derive(Clone, Copy)]
pub(super) enum StepKey<'a> {
    /// One GGSW ciphertext. `next`, which is prefetched, is that of the next step or empty.
    Ggsw { words: &'a [f64], next: &'a [f64] },
    /// A GGSW ciphertext for each subset of a group of key bits.
    MultiBit(&'a [f64]),
}

/// Runs the steps of one tile, and owns their scratch buffers.
pub(super) struct StepExecutor<'a, V: RealVector, const W: usize> {
    shape: RotationShape,
    fft: FftPlan<'a, V, W>,
    /// For each ciphertext, one digit spectrum per GGSW row. Panel by panel, the products overwrite the
    /// first k + 1 of them.
    spectra: Vec<Vec<Panel<V>>>,
    /// The current panel of each product polynomial. A multi-bit step needs one set per ciphertext.
    products: Vec<Vec<Panel<V>>>,
    /// The `i32` digits of one polynomial, two per element.
    digit_buffer: AlignedBuffer,
    /// One column group of a multi-bit step's key bundle.
    bundle: AlignedBuffer,
}

impl<'a, V: RealVector, const W: usize> StepExecutor<'a, V, W> {
    /// Allocates the scratch buffers and starts the forward transforms of the first step of `tile`.
    pub fn new<T: TorusWord>(
        isa: V::Isa,
        key: &'a CpuBootstrapKey,
        tile: &mut [RotationState<T>],
    ) -> Self {
        let (shape, fft) = (key.shape, FftPlan::new(isa, &key.tables));
        let product_count = if shape.is_multi_bit() { tile.len() } else { 1 };
        let mut executor = Self {
            shape,
            spectra: vec![fft.zeroed_panels(shape.ggsw_rows() * fft.panel_count()); tile.len()],
            products: vec![fft.zeroed_panels(shape.glwe_size); product_count],
            fft,
            digit_buffer: AlignedBuffer::zeros(shape.polynomial_size / 2),
            bundle: AlignedBuffer::zeros(
                shape.ggsw_rows() * shape.glwe_size * 2 * GROUP_COLUMNS * W,
            ),
        };
        for (ciphertext, rotation) in tile.iter_mut().enumerate() {
            for polynomial_index in 0..shape.glwe_size {
                executor.begin_forward(
                    0,
                    ciphertext,
                    rotation,
                    polynomial_index,
                    &mut Prefetcher::empty(),
                );
            }
        }
        executor
    }

    /// Applies the external product of `step` to each accumulator of `tile`, and starts the next step.
    ///
    /// A classic step adds the product with `(X^a - 1) * accumulator`. A multi-bit step has its
    /// monomials in the key bundle, and overwrites the accumulator.
    pub fn run_step<T: TorusWord>(
        &mut self,
        step: usize,
        step_key: StepKey,
        tile: &mut [RotationState<T>],
    ) {
        let (shape, panel_count, isa) = (self.shape, self.fft.panel_count(), self.fft.isa);
        let chunk_count = panel_count * tile.len();
        let prefetcher = &mut match step_key {
            StepKey::Ggsw { next, .. } => Prefetcher::for_chunk(next, 0, chunk_count),
            StepKey::MultiBit(_) => Prefetcher::empty(),
        };
        for panel in 0..panel_count {
            match step_key {
                // The whole tile uses this panel of the key while it is in the L1 cache.
                StepKey::Ggsw { words, next } => {
                    let len = shape.ggsw_rows() * shape.glwe_size * ROW_LEN / GROUP_COLUMNS;
                    let column_groups = &bytemuck::cast_slice(words)[panel * len..][..len];
                    for ciphertext in 0..tile.len() {
                        prefetcher.extend(Prefetcher::for_chunk(
                            next,
                            panel * tile.len() + ciphertext,
                            chunk_count,
                        ));
                        self.finish_forward(ciphertext, panel, prefetcher);
                        let (spectra, products) =
                            (&self.spectra[ciphertext][panel..], &mut self.products[0]);
                        multiply_panel::<V, W>(
                            isa,
                            spectra,
                            panel_count,
                            0,
                            column_groups,
                            products,
                            prefetcher,
                        );
                        self.begin_inverse(0, ciphertext, panel, prefetcher);
                    }
                }
                StepKey::MultiBit(words) => {
                    (0..tile.len())
                        .for_each(|ciphertext| self.finish_forward(ciphertext, panel, prefetcher));
                    self.multiply_by_key_bundles(step, panel, words, tile);
                    (0..tile.len()).for_each(|ciphertext| {
                        self.begin_inverse(ciphertext, ciphertext, panel, prefetcher)
                    });
                }
            }
        }
        // Each polynomial starts the next step while it is still in the L1 cache.
        for (ciphertext, rotation) in tile.iter_mut().enumerate() {
            for polynomial_index in 0..shape.glwe_size {
                let product =
                    &mut self.spectra[ciphertext][polynomial_index * panel_count..][..panel_count];
                self.fft.inverse_across_panels(product, prefetcher);
                if shape.is_multi_bit() {
                    rotation.accumulator.clear(polynomial_index);
                }
                rotation
                    .accumulator
                    .accumulate(&self.fft, polynomial_index, product, prefetcher);
                if step + 1 < shape.step_count {
                    self.begin_forward(
                        step + 1,
                        ciphertext,
                        rotation,
                        polynomial_index,
                        prefetcher,
                    );
                }
            }
        }
    }

    /// Decomposes polynomial `polynomial_index` of `ciphertext` for `step`, and runs the forward stages
    /// between panels.
    fn begin_forward<T: TorusWord>(
        &mut self,
        step: usize,
        ciphertext: usize,
        rotation: &mut RotationState<T>,
        polynomial_index: usize,
        prefetcher: &mut Prefetcher,
    ) {
        let (shape, panel_count, isa) = (self.shape, self.fft.panel_count(), self.fft.isa);
        let exponent = (!shape.is_multi_bit()).then(|| rotation.exponents[step].into());
        let digit_buffer = bytemuck::cast_slice_mut(self.digit_buffer.as_mut_slice());
        for level in 0..shape.decomposer.levels {
            let row = level as usize * shape.glwe_size + polynomial_index;
            rotation.accumulator.decompose::<V>(
                isa,
                polynomial_index,
                level,
                exponent,
                digit_buffer,
            );
            self.fft.forward_across_panels(
                digit_buffer,
                #[inline(always)]
                |digits| V::from_integers(isa, digits),
                &mut self.spectra[ciphertext][row * panel_count..][..panel_count],
                prefetcher,
            );
        }
    }

    /// Finishes the forward transforms of `ciphertext` in `panel`.
    fn finish_forward(&mut self, ciphertext: usize, panel: usize, prefetcher: &mut Prefetcher) {
        let panel_count = self.fft.panel_count();
        for row in 0..self.shape.ggsw_rows() {
            self.fft.forward_within_panel(
                panel,
                &mut self.spectra[ciphertext][row * panel_count + panel],
                prefetcher,
            );
        }
    }

    /// Runs the inverse stages within a panel on `products[product_index]`, writing to `panel` of
    /// `ciphertext`.
    fn begin_inverse(
        &mut self,
        product_index: usize,
        ciphertext: usize,
        panel: usize,
        prefetcher: &mut Prefetcher,
    ) {
        let panel_count = self.fft.panel_count();
        for (polynomial_index, column_groups) in self.products[product_index].iter().enumerate() {
            let output = &mut self.spectra[ciphertext][polynomial_index * panel_count + panel];
            self.fft
                .inverse_within_panel(panel, column_groups, output, prefetcher);
        }
    }

    /// Multiplies `panel` of each ciphertext by its key bundle. The whole tile uses each column group
    /// of the key while it is in the L1 cache.
    fn multiply_by_key_bundles<T>(
        &mut self,
        step: usize,
        panel: usize,
        words: &[f64],
        tile: &[RotationState<T>],
    ) {
        let (shape, isa, powers) = (self.shape, self.fft.isa, &self.fft.tables.powers);
        let bundle: &mut [ColumnGroup<W>] = bytemuck::cast_slice_mut(self.bundle.as_mut_slice());
        let len = shape.ggsws_per_step * bundle.len();
        for column_group in 0..ROW_LEN / GROUP_COLUMNS {
            let group_index = panel * ROW_LEN / GROUP_COLUMNS + column_group;
            let column_groups = &bytemuck::cast_slice(words)[group_index * len..][..len];
            let next = next_chunk(words, group_index, column_groups);
            for (ciphertext, rotation) in tile.iter().enumerate() {
                let prefetcher = &mut Prefetcher::for_chunk(next, ciphertext, tile.len());
                let exponents = &rotation.exponents[step * shape.exponents_per_step()..]
                    [..shape.exponents_per_step()];
                compute_bundle_group::<V, W>(
                    isa,
                    powers,
                    exponents,
                    group_index,
                    column_groups,
                    bundle,
                    prefetcher,
                );
                let (spectra, products) = (
                    &self.spectra[ciphertext][panel..],
                    &mut self.products[ciphertext],
                );
                multiply_panel(
                    isa,
                    spectra,
                    self.fft.panel_count(),
                    column_group,
                    bundle,
                    products,
                    prefetcher,
                );
            }
        }
    }
}
