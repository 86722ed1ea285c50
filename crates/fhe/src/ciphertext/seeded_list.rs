//! Lists of LWE or GLWE ciphertexts in host memory, either expanded or with a seed instead of the masks.

use std::{borrow::Cow, ops::Range};

use cyclotome_runtime::ViewMut;
use rayon::prelude::*;

use super::{random::MaskSeed, shape::CiphertextShape};
use crate::{Error, Result, allocation::zeroed_words};

/// A list of ciphertexts of one shape in host memory.
pub(crate) struct SeededCiphertextList {
    pub shape: CiphertextShape,
    /// The seed that generates the masks, or `None` if the list is expanded.
    pub seed: Option<MaskSeed>,
    /// The bodies if there is a seed, and otherwise the complete ciphertexts.
    pub stored: Vec<u64>,
}

impl SeededCiphertextList {
    /// Wraps complete ciphertexts of `shape`.
    pub fn from_expanded(shape: CiphertextShape, words: Vec<u64>) -> Self {
        Self {
            shape,
            seed: None,
            stored: words,
        }
    }

    /// Wraps the caller's `words` after checking that they are `count` ciphertexts. `what` names them in
    /// the error.
    pub fn from_words(
        what: &'static str,
        shape: CiphertextShape,
        count: usize,
        words: Vec<u64>,
    ) -> Result<Self> {
        Error::check_length(what, count * shape.width(), words.len())?;
        Ok(Self::from_expanded(shape, words))
    }

    pub fn len(&self) -> usize {
        self.stored.len() / self.shape.stored_width(self.seed)
    }

    /// Returns the expanded ciphertexts at `indices`.
    pub fn words(&self, indices: Range<usize>) -> Result<Cow<'_, [u64]>> {
        if self.seed.is_none() {
            return Ok(Cow::Borrowed(&self.stored[self.shape.word_range(indices)]));
        }
        let mut words = zeroed_words(indices.len(), self.shape.width())?;
        self.expand_range(indices, &mut words);
        Ok(Cow::Owned(words))
    }

    /// Returns all ciphertexts, expanded.
    pub fn all_words(&self) -> Result<Cow<'_, [u64]>> {
        self.words(0..self.len())
    }

    /// Writes the mask and body of ciphertext `index` to `output`.
    pub fn expand(&self, index: usize, output: &mut [u64]) {
        let stored_width = self.shape.stored_width(self.seed);
        let (seeded_mask, stored) = output.split_at_mut(self.shape.width() - stored_width);
        stored.copy_from_slice(&self.stored[index * stored_width..][..stored_width]);
        if let Some(seed) = &self.seed {
            seed.expand(index, self.shape.torus, seeded_mask);
        }
    }

    /// Writes the expanded ciphertexts at `indices` to `output`, in parallel.
    pub fn expand_range(&self, indices: Range<usize>, output: &mut [u64]) {
        output
            .par_chunks_mut(self.shape.width())
            .zip(indices)
            .for_each(|(ciphertext, index)| self.expand(index, ciphertext));
    }

    /// Uploads the ciphertexts at `indices`. Seeded masks are expanded directly into the staging buffer.
    pub fn upload(&self, indices: Range<usize>, mut destination: ViewMut<'_, u64>) -> Result<()> {
        if self.seed.is_some() {
            destination.write_rows(self.shape.width(), |offset, ciphertext| {
                self.expand(indices.start + offset, ciphertext)
            })?;
        } else {
            destination.copy_from_slice(&self.stored[self.shape.word_range(indices)])?;
        }
        Ok(())
    }
}
