//! The evaluation domains for polynomials of one degree bound.

use crate::{Device, Result};
use cyclotome_zk::{Domain, Lde, MerkleTree, Order, Shape, StarkField};

/// The maximum size of the coefficients that a low-degree extension (LDE) holds at once. It holds fewer
/// on a small device, but a memory estimate should also be valid for a larger one.
const MAX_LDE_BATCH_BYTES: u128 = 1 << 30;

/// The size of an element of the challenge field, for every trace field.
pub const CHALLENGE_BYTES: u128 = 16;

/// The trace domain, the LDE domain, and the transform between them.
#[derive(Debug)]
pub struct Domains<F: StarkField> {
    /// The subgroup that indexes the rows of a trace.
    pub trace: Domain<F>,
    /// The coset on which polynomials are committed.
    pub extended: Domain<F>,
    /// Extends from `trace` in natural order to `extended` in bit-reversed order.
    pub lde: Lde<F>,
}

impl<F: StarkField> Domains<F> {
    /// Creates the domains for traces of `height` rows. `log_blowup` must be at most 32.
    pub fn new(device: &Device, height: usize, log_blowup: usize) -> Result<Self> {
        let trace = Domain::new(height)?;
        let extended = generator_coset(height << log_blowup)?;
        let lde = Lde::new(
            device,
            &trace,
            &extended,
            Order::Natural,
            Order::BitReversed,
        )?;
        Ok(Self {
            trace,
            extended,
            lde,
        })
    }

    /// Returns an upper bound on the temporary memory of an LDE of `width` columns, with its twiddle tables.
    pub fn lde_scratch_bytes(&self, width: usize) -> u128 {
        let [source, target] =
            [self.trace, self.extended].map(|domain| Shape::column_major(domain.len(), 1));
        let single_column = self.lde.scratch_bytes_into::<F>(source, target) as u128;
        single_column + matrix_bytes::<F>(self.trace.len(), width).min(MAX_LDE_BATCH_BYTES)
    }

    /// Returns an upper bound on the size of a Merkle tree with one leaf for each point of `extended`.
    pub fn tree_bytes(&self) -> u128 {
        MerkleTree::<F>::bytes(self.extended.len()) as u128
    }
}

/// Returns the coset g·H with `len` points, where g generates the multiplicative group, as Plonky3 does.
///
/// In bit-reversed order, each such coset is a prefix of all larger ones.
pub fn generator_coset<F: StarkField>(len: usize) -> Result<Domain<F>> {
    Ok(Domain::new(len)?.with_shift(F::GENERATOR)?)
}

/// Returns the size of a dense matrix of `F`. Memory estimates use `u128`, so that they do not overflow.
pub fn matrix_bytes<F>(height: usize, width: usize) -> u128 {
    height as u128 * width as u128 * size_of::<F>() as u128
}
