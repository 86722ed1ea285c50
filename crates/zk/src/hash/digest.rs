//! The output of a hash.

use crate::StarkField;
use bytemuck::{Pod, Zeroable};

/// A 32-byte hash value: four Keccak words, or the in-memory representation of Poseidon2's output elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Digest(pub [u64; 4]);

impl Digest {
    /// Returns the digest as elements of `F`. The digest must come from Poseidon2 over `F`.
    pub fn elements<F: StarkField>(&self) -> &[F] {
        bytemuck::cast_slice(&self.0)
    }
}
