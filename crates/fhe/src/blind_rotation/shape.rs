//! The dimensions of a blind rotation, and the arithmetic choices that follow from them.

use cyclotome_math::tfhe::decomposition::{SignedDecomposer, TieBreak};

use crate::Specification;

/// The dimensions of a blind rotation.
#[derive(Clone, Copy, Debug)]
pub(super) struct RotationShape {
    /// Number of external products in a rotation.
    pub step_count: usize,
    /// GGSW ciphertexts of the key per step: 1 (classic), or 2^g for a multi-bit key with group size g.
    pub ggsws_per_step: usize,
    /// Polynomials per GLWE ciphertext, k + 1.
    pub glwe_size: usize,
    /// Coefficients per polynomial, N.
    pub polynomial_size: usize,
    pub decomposer: SignedDecomposer,
}

impl RotationShape {
    pub fn new(specification: &Specification) -> Self {
        Self {
            step_count: specification.lwe_dimension / specification.group_size,
            ggsws_per_step: specification.ggsws_per_group(),
            glwe_size: specification.glwe_dimension + 1,
            polynomial_size: specification.polynomial_size,
            decomposer: specification.bootstrap.decomposer(),
        }
    }

    pub fn is_multi_bit(&self) -> bool {
        self.ggsws_per_step > 1
    }

    /// Returns whether the accumulator has 32 bits per coefficient instead of 64. The tuned GPU kernels
    /// support exactly these shapes.
    ///
    /// The decomposition then discards at least nine more bits than the accumulator does, and an
    /// inverse FFT output stays over 20 standard deviations below 2^63 units.
    pub fn has_u32_accumulator(&self) -> bool {
        let max_base_log = if self.is_multi_bit() { 22 } else { 23 };
        (self.polynomial_size, self.glwe_size, self.decomposer.levels) == (2048, 2, 1)
            && self.decomposer.base_log <= max_base_log
    }

    /// Returns the rounding rule of the decomposition. Only a 32-bit accumulator that sums many
    /// products has random low bits.
    pub fn tie_break(&self) -> TieBreak {
        if self.has_u32_accumulator() && !self.is_multi_bit() {
            TieBreak::Up
        } else {
            TieBreak::Even
        }
    }

    /// Returns the number of exponents that one step reads.
    pub fn exponents_per_step(&self) -> usize {
        (self.ggsws_per_step - 1).max(1)
    }

    /// Returns the number of exponents per ciphertext: those of all steps, followed by the body's.
    pub fn exponent_count(&self) -> usize {
        self.step_count * self.exponents_per_step() + 1
    }

    /// Returns the number of coefficients in a GLWE ciphertext.
    pub fn glwe_words(&self) -> usize {
        self.glwe_size * self.polynomial_size
    }

    /// Returns the number of words in an extracted LWE ciphertext, kN + 1.
    pub fn lwe_words(&self) -> usize {
        self.glwe_words() - self.polynomial_size + 1
    }

    /// Returns the number of GLWE ciphertexts in a GGSW ciphertext.
    pub fn ggsw_rows(&self) -> usize {
        self.decomposer.levels as usize * self.glwe_size
    }

    /// Returns the number of coefficients in a GGSW ciphertext.
    pub fn ggsw_words(&self) -> usize {
        self.ggsw_rows() * self.glwe_words()
    }

    /// Returns the number of complex points in a GGSW ciphertext in the Fourier domain.
    pub fn ggsw_points(&self) -> usize {
        self.ggsw_words() / 2
    }

    /// Returns the number of complex points of the key that one step reads.
    pub fn key_points_per_step(&self) -> usize {
        self.ggsws_per_step * self.ggsw_points()
    }
}
