//! The operands of the external product launches.

use std::ops::Range;

use cyclotome_kernels::fhe::blind_rotation::TwiddleTables;
use cyclotome_math::tfhe::{fft::Complex, torus::TorusWord};
use cyclotome_runtime::{Device, Launcher, Result, View, ViewMut};
use cyclotome_simt::{Global, GlobalMut};

use super::{key::GpuBootstrapKey, partition::LaunchLimit};
use crate::blind_rotation::{regime::Regime, shape::RotationShape};

/// Initialized accumulators, and everything needed to apply all steps to them.
///
/// A job is *valid* if `accumulators` and `exponents` hold the same number of ciphertexts of the key's
/// shape, and that number is at least 1.
pub(super) struct RotationJob<'a, W: TorusWord> {
    pub key: &'a GpuBootstrapKey,
    pub device: &'a Device,
    pub accumulators: ViewMut<'a, W>,
    pub exponents: View<'a, u16>,
    pub regime: Regime,
    pub limit: LaunchLimit,
}

impl<'a, W: TorusWord> RotationJob<'a, W> {
    pub fn ciphertext_count(&self) -> usize {
        self.accumulators.len() / self.key.shape.glwe_words()
    }

    /// Lends the job's views to `launcher` and returns their addresses.
    pub fn bind(self, launcher: &Launcher<'a>) -> Result<JobAddresses<W>> {
        let (twiddles, thread_twiddles) = self.key.bind_twiddles(launcher)?;
        Ok(JobAddresses {
            shape: self.key.shape,
            ciphertext_count: self.ciphertext_count(),
            accumulators: launcher.output(self.accumulators)?,
            exponents: launcher.input(self.exponents)?,
            key: launcher.input(self.key.spectra.view())?,
            twiddles,
            thread_twiddles,
        })
    }
}

/// The device addresses of a [`RotationJob`], valid for the launcher that they were bound to.
#[derive(Clone, Copy)]
pub(super) struct JobAddresses<W> {
    pub shape: RotationShape,
    pub ciphertext_count: usize,
    pub accumulators: GlobalMut<W>,
    pub exponents: Global<u16>,
    /// The whole key, in `SpectrumOrder::BY_4`.
    pub key: Global<Complex>,
    pub twiddles: TwiddleTables,
    pub thread_twiddles: Global<Complex>,
}

impl<W> JobAddresses<W> {
    /// Returns the addresses for the ciphertexts in `range`.
    ///
    /// # Panics
    /// Panics if `range` extends past the last ciphertext.
    pub fn slice(self, range: Range<usize>) -> Self {
        assert!(
            range.end <= self.ciphertext_count,
            "ciphertexts {range:?} of {}",
            self.ciphertext_count
        );
        Self {
            ciphertext_count: range.len(),
            accumulators: self.accumulators.add(range.start * self.shape.glwe_words()),
            exponents: self
                .exponents
                .add(range.start * self.shape.exponent_count()),
            ..self
        }
    }
}
