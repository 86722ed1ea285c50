//! The bootstrap key in the Fourier domain, in the order in which a CPU step reads it.

use cyclotome_math::simd::{
    Arch, instruction_set, instruction_sets,
    real::{self, RealJob, RealVector},
};
use cyclotome_math::tfhe::fft::{Complex, ROW_LEN};
use cyclotome_math::tfhe::torus::TorusWord;
use cyclotome_runtime::{Buffer, Device, Result};
use rayon::prelude::*;

use super::{
    fft_plan::FftPlan,
    panel::{ColumnGroup, GROUP_COLUMNS, store_point},
    prefetcher::Prefetcher,
};
use crate::blind_rotation::{shape::RotationShape, twiddles::HostTwiddleTables};

/// A Fourier bootstrap key laid out for one instruction set.
pub(in crate::blind_rotation) struct CpuBootstrapKey {
    pub shape: RotationShape,
    pub tables: HostTwiddleTables,
    pub(super) arch: Arch,
    /// The lane count of `arch`.
    width: usize,
    /// Indexed `[step][column group][polynomial]`, with a step's polynomials in the order of the
    /// standard key.
    spectra: Buffer<f64>,
}

impl CpuBootstrapKey {
    /// Transforms `standard_key` for the default instruction set.
    pub fn new(shape: RotationShape, standard_key: &[u64]) -> Result<Self> {
        Self::for_instruction_set(instruction_set(), shape, standard_key)
    }

    /// Transforms `standard_key` for `widest`, or for a narrower instruction set if a polynomial has
    /// fewer rows than `widest` has lanes.
    pub fn for_instruction_set(
        widest: Arch,
        shape: RotationShape,
        standard_key: &[u64],
    ) -> Result<Self> {
        /// Enough polynomials to amortize building an [`FftPlan`].
        const POLYNOMIALS_PER_JOB: usize = 64;
        let tables = HostTwiddleTables::new(shape.polynomial_size);
        let (arch, width) = instruction_sets()
            .map(|(_, arch)| (arch, real::width(arch)))
            .find(|&(_, width)| width <= real::width(widest).min(tables.row_count))
            .expect("the scalar instruction set has one lane");
        let mut spectra = Buffer::for_overwrite(&Device::cpu(), standard_key.len())?;
        let step_words = shape.ggsws_per_step * shape.ggsw_words();
        let job_words = (POLYNOMIALS_PER_JOB * shape.polynomial_size).next_multiple_of(step_words);
        let mut view = spectra.view_mut();
        let jobs = view.host_slice_mut().par_chunks_mut(job_words);
        jobs.zip(standard_key.par_chunks(job_words))
            .for_each(|(spectra, standard_key)| {
                real::dispatch(
                    arch,
                    KeyConversion {
                        shape,
                        tables: &tables,
                        standard_key,
                        spectra,
                    },
                );
            });
        Ok(Self {
            shape,
            tables,
            arch,
            width,
            spectra,
        })
    }

    fn spectra(&self) -> &[f64] {
        self.spectra.view().host_slice()
    }

    /// Returns the spectra of `step`, or an empty slice if there is no such step.
    pub(super) fn step_spectra(&self, step: usize) -> &[f64] {
        let mut steps = self
            .spectra()
            .chunks_exact(self.shape.ggsws_per_step * self.shape.ggsw_words());
        steps.nth(step).unwrap_or_default()
    }

    /// Returns the point at `position` in the spectrum of the key's `polynomial`.
    pub fn spectrum_point(&self, polynomial: usize, position: usize) -> Complex {
        let (shape, width) = (self.shape, self.width);
        let polynomials_per_step = shape.ggsws_per_step * shape.ggsw_rows() * shape.glwe_size;
        let (row, column) = (position / ROW_LEN, position % ROW_LEN);
        let (index_in_step, lane) = (polynomial % polynomials_per_step, row & (width - 1));
        let group_start = ((row - lane) * ROW_LEN + column / GROUP_COLUMNS * GROUP_COLUMNS * width)
            * polynomials_per_step
            + index_in_step * GROUP_COLUMNS * width;
        let index = (polynomial - index_in_step) * shape.polynomial_size
            + 2 * (group_start + column % GROUP_COLUMNS * width)
            + lane;
        let spectra = self.spectra();
        Complex {
            re: spectra[index],
            im: spectra[index + width],
        }
    }
}

/// Transforms the polynomials of some consecutive steps to the Fourier domain.
struct KeyConversion<'a> {
    shape: RotationShape,
    tables: &'a HostTwiddleTables,
    standard_key: &'a [u64],
    spectra: &'a mut [f64],
}

impl RealJob for KeyConversion<'_> {
    fn run<V: RealVector, const W: usize>(self, isa: V::Isa) {
        let Self {
            shape,
            tables,
            standard_key,
            spectra,
        } = self;
        let modulus = if shape.has_u32_accumulator() {
            u32::REAL_MODULUS
        } else {
            u64::REAL_MODULUS
        };
        // The key includes the inverse transform's factor 1 / M, which is a power of two.
        let scale = modulus / (1u128 << 64) as f64 / tables.point_count() as f64;
        let fft = FftPlan::<V, W>::new(isa, tables);
        let (mut panels, prefetcher) = (
            fft.zeroed_panels(fft.panel_count()),
            &mut Prefetcher::empty(),
        );
        let step_words = shape.ggsws_per_step * shape.ggsw_words();
        for (spectra, standard_key) in spectra
            .chunks_mut(step_words)
            .zip(standard_key.chunks(step_words))
        {
            let column_groups: &mut [ColumnGroup<W>] = bytemuck::cast_slice_mut(spectra);
            for (polynomial, words) in standard_key.chunks(shape.polynomial_size).enumerate() {
                fft.forward_across_panels(
                    words,
                    #[inline(always)]
                    |words| {
                        let reals: [_; W] = std::array::from_fn(|i| words[i] as i64 as f64 * scale);
                        V::load(isa, &reals)
                    },
                    &mut panels,
                    prefetcher,
                );
                for (panel_index, panel) in panels.iter_mut().enumerate() {
                    fft.forward_within_panel(panel_index, panel, prefetcher);
                }
                let destinations = column_groups[polynomial..]
                    .iter_mut()
                    .step_by(step_words / shape.polynomial_size);
                for (column_group, values) in
                    destinations.zip(panels.as_flattened().chunks(GROUP_COLUMNS))
                {
                    values
                        .iter()
                        .zip(column_group)
                        .for_each(|(&value, point)| store_point(value, point));
                }
            }
        }
    }
}
