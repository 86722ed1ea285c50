//! The dimensions of LWE and GLWE ciphertexts.

use std::ops::Range;

use super::random::MaskSeed;
use crate::{Specification, Torus};

/// The layout of one ciphertext: `mask_len` mask words followed by `body_len` body words.
#[derive(Clone, Copy)]
pub(crate) struct CiphertextShape {
    pub mask_len: usize,
    pub body_len: usize,
    pub torus: Torus,
}

impl CiphertextShape {
    /// Returns the shape of an LWE ciphertext under the small key: n + 1 words.
    pub fn small_lwe(spec: &Specification) -> Self {
        Self {
            mask_len: spec.lwe_dimension,
            body_len: 1,
            torus: spec.lwe_torus,
        }
    }

    /// Returns the shape of an LWE ciphertext under the large key: kN + 1 words.
    pub fn large_lwe(spec: &Specification) -> Self {
        Self {
            mask_len: spec.large_dimension(),
            body_len: 1,
            torus: spec.glwe_torus,
        }
    }

    /// Returns the shape of a GLWE ciphertext: kN + N words.
    pub fn glwe(spec: &Specification) -> Self {
        Self {
            body_len: spec.polynomial_size,
            ..Self::large_lwe(spec)
        }
    }

    /// Returns the number of words per ciphertext.
    pub fn width(self) -> usize {
        self.mask_len + self.body_len
    }

    /// Converts a range of ciphertext indices to the range of their words in an expanded list.
    pub fn word_range(self, indices: Range<usize>) -> Range<usize> {
        indices.start * self.width()..indices.end * self.width()
    }

    /// Returns the number of words stored per ciphertext: only the body if the masks have a `seed`.
    pub fn stored_width(self, seed: Option<MaskSeed>) -> usize {
        if seed.is_some() {
            self.body_len
        } else {
            self.width()
        }
    }
}
