//! The inputs of a batch of blind rotations, and their validation.

use std::{ops::Range, sync::Arc};

use cyclotome_runtime::{Buffer, Device, Error, Result, View};

use super::shape::RotationShape;

/// The coefficients to extract after a rotation: `i * stride` for each `i` in `0..count`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SampleExtraction {
    pub count: usize,
    pub stride: usize,
}

/// Lookup tables on a device, as GLWE ciphertexts, with a table index for each ciphertext of a batch.
pub(crate) struct DeviceLookupTables {
    /// The tables followed by the `u32` indices. They share one buffer because each upload synchronizes
    /// the stream.
    words: Arc<Buffer<u64>>,
    /// Total number of words in the tables.
    glwe_words: usize,
    /// The largest table index plus one.
    table_count: usize,
    /// The offset of the first ciphertext's table index.
    first: usize,
    ciphertext_count: usize,
}

impl DeviceLookupTables {
    /// Uploads the concatenated tables `glwes` and each ciphertext's table index.
    ///
    /// # Errors
    /// Returns an error if the allocation or the copy fails.
    pub fn upload(device: &Device, mut glwes: Vec<u64>, indices: &[u32]) -> Result<Self> {
        let glwe_words = glwes.len();
        glwes.resize(glwe_words + indices.len().div_ceil(2), 0);
        bytemuck::cast_slice_mut(&mut glwes[glwe_words..])[..indices.len()]
            .copy_from_slice(indices);
        Ok(Self {
            words: Arc::new(Buffer::from_slice(device, &glwes)?),
            glwe_words,
            table_count: indices.iter().max().map_or(0, |&last| last as usize + 1),
            first: 0,
            ciphertext_count: indices.len(),
        })
    }

    /// Returns the tables for the ciphertexts in `range`, clamped to this batch. The buffer is shared.
    pub fn part(&self, range: Range<usize>) -> Self {
        let end = range.end.min(self.ciphertext_count);
        let start = range.start.min(end);
        Self {
            words: self.words.clone(),
            first: self.first + start,
            ciphertext_count: end - start,
            ..*self
        }
    }

    /// Returns the tables and this batch's table indices.
    pub(super) fn views(&self) -> Result<(View<'_, u64>, View<'_, u32>)> {
        let (glwes, indices) = self.words.view().split_at(self.glwe_words)?;
        let range = self.first..self.first + self.ciphertext_count;
        Ok((glwes, indices.cast()?.slice(range)?))
    }
}

/// The inputs of a batch of blind rotations.
#[derive(Clone, Copy)]
pub(crate) struct BlindRotationBatch<'a> {
    /// For each ciphertext, its modulus-switched mask and then its body, all modulo 2N. For each group
    /// of key bits, a multi-bit mask has one exponent per nonempty subset.
    pub exponents: View<'a, u16>,
    pub tables: &'a DeviceLookupTables,
    pub samples: SampleExtraction,
}

impl BlindRotationBatch<'_> {
    /// Returns the number of ciphertexts.
    pub(super) fn ciphertext_count(&self) -> usize {
        self.tables.ciphertext_count
    }

    /// Checks every length and index that the kernels rely on to stay in bounds, for an output of
    /// `output_words` words.
    pub(super) fn validate(&self, shape: RotationShape, output_words: usize) -> Result<()> {
        let SampleExtraction { count, stride } = self.samples;
        // A `count` of zero wraps around and is rejected.
        check_index(count.wrapping_sub(1), shape.polynomial_size)?;
        check_index((count - 1).saturating_mul(stride), shape.polynomial_size)?;
        if let Some(max_table_index) = self.tables.table_count.checked_sub(1) {
            check_index(max_table_index, self.tables.glwe_words / shape.glwe_words())?;
        }
        let ciphertext_count = self.ciphertext_count();
        Error::check_shape(
            "number of exponents",
            ciphertext_count * shape.exponent_count(),
            self.exponents.len(),
        )?;
        Error::check_shape(
            "length of the output",
            ciphertext_count * count * shape.lwe_words(),
            output_words,
        )
    }
}

fn check_index(index: usize, len: usize) -> Result<()> {
    if index < len {
        Ok(())
    } else {
        Err(Error::OutOfRange {
            start: index,
            end: index.saturating_add(1),
            len,
        })
    }
}
