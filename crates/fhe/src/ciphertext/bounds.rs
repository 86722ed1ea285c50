//! The public degree and noise level of a ciphertext.

use bytemuck::{Pod, Zeroable};

use crate::{Error, Parameters, Result};

/// Public upper bounds on a ciphertext's plaintext and noise: tfhe-rs's `Degree` and `NoiseLevel`.
///
/// Every operation propagates them, and fails if a result would exceed what a bootstrap tolerates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Bounds {
    /// The maximum plaintext that the ciphertext may encrypt.
    pub degree: u8,
    /// The noise, in multiples of the standard deviation of a bootstrap's output. A fresh ciphertext has
    /// level 1. Levels add linearly, because the noise of two operands may be correlated.
    pub noise_level: u8,
}

impl Bounds {
    /// Validates `degree` and `noise_level` against `parameters`. An error names the ciphertext `index`.
    ///
    /// # Errors
    /// [`Error::Degree`] unless `degree` is in `0..plaintext_modulus`, and [`Error::Noise`] if
    /// `noise_level` exceeds `max_noise_level`.
    pub fn checked(
        parameters: &Parameters,
        index: usize,
        degree: i128,
        noise_level: u128,
    ) -> Result<Self> {
        let max = parameters.plaintext_modulus() - 1;
        if !(0..=max.into()).contains(&degree) {
            return Err(Error::Degree {
                index,
                value: degree,
                max,
            });
        }
        let max = parameters.specification().max_noise_level;
        if noise_level > max.into() {
            return Err(Error::Noise {
                index,
                level: noise_level,
                max,
            });
        }
        Ok(Self {
            degree: degree as u8,
            noise_level: noise_level as u8,
        })
    }

    /// Validates bounds that come from a file or from the caller.
    pub(crate) fn check_all(parameters: &Parameters, list: &[Self]) -> Result<()> {
        for (index, bounds) in list.iter().enumerate() {
            Self::checked(
                parameters,
                index,
                bounds.degree.into(),
                bounds.noise_level.into(),
            )?;
        }
        Ok(())
    }
}
