//! The trait that pairs a field with its hash functions, and the types that follow from it.

use crate::field::{NativeBase, Val};
use crate::sealed::Sealed;
use crate::{Device, Result};
use cyclotome_zk::hash::{Digest, Hasher};
use p3_challenger::{CanObserve, CanSample, FieldChallenger, GrindingChallenger};
use p3_commit::ExtensionMmcs;
use p3_dft::Radix2DitParallel;
use p3_fri::TwoAdicFriPcs;
use p3_merkle_tree::MerkleTreeError;
use p3_symmetric::MerkleCap;
use p3_uni_stark::StarkConfig;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::Debug;

/// A field with the hash functions of its Merkle trees and transcript: a [`Poseidon2`](crate::Poseidon2)
/// or a [`Keccak`](crate::Keccak).
pub trait HashSuite: Clone + Debug + Send + Sync + Sealed {
    /// The field of the trace.
    type Val: Val;
    /// Plonky3's type for a Merkle tree node.
    type Digest: Copy + Serialize + DeserializeOwned;
    /// Plonky3's `MerkleTreeMmcs` with these hash functions. It is not hiding.
    type Mmcs: p3_commit::Mmcs<
            Self::Val,
            Commitment = Cap<Self>,
            Proof = Vec<Self::Digest>,
            MultiProof: Sync,
            Error = MerkleTreeError,
        >;
    /// Plonky3's Fiat-Shamir challenger.
    type Challenger: FieldChallenger<Self::Val>
        + GrindingChallenger<Witness = Self::Val>
        + CanObserve<Cap<Self>>
        + CanSample<<Self::Val as Val>::Challenge>
        + Clone;

    /// Creates Plonky3's non-hiding MMCS, whose commitments have 2^`cap_height` digests.
    fn mmcs(&self, cap_height: usize) -> Self::Mmcs;

    /// Creates a challenger with an empty transcript.
    fn challenger(&self) -> Self::Challenger;

    /// Creates the hasher with which a [`cyclotome_zk::MerkleTree`] matches [`mmcs`](Self::mmcs).
    fn hasher(&self) -> Hasher<NativeBase<Self::Val>>;

    /// Converts `digest` to Plonky3's type.
    #[doc(hidden)]
    fn convert_digest(digest: &Digest) -> Self::Digest;

    /// Converts the result of `MerkleTree::siblings` to Plonky3's type.
    #[doc(hidden)]
    fn convert_multi_proof(siblings: &[Digest]) -> MultiProof<Self>;

    /// Returns the smallest proof-of-work witness of `bits` bits that `challenger` accepts in its current state.
    #[doc(hidden)]
    fn find_witness(
        &self,
        device: &Device,
        challenger: &Self::Challenger,
        bits: usize,
    ) -> Result<Self::Val>;
}

/// Plonky3's STARK configuration for the hash suite `H`. It consists only of Plonky3's types, and is not hiding.
pub type Config<H> = StarkConfig<
    TwoAdicFriPcs<
        <H as HashSuite>::Val,
        Radix2DitParallel<<H as HashSuite>::Val>,
        <H as HashSuite>::Mmcs,
        FriMmcs<H>,
    >,
    Challenge<H>,
    <H as HashSuite>::Challenger,
>;

/// Plonky3's type for the challenge field.
pub type Challenge<H> = <<H as HashSuite>::Val as Val>::Challenge;
/// The type of `cyclotome_zk` for the trace field.
pub type NativeVal<H> = NativeBase<<H as HashSuite>::Val>;
/// The type of `cyclotome_zk` for the challenge field.
pub type NativeChallenge<H> = <<H as HashSuite>::Val as Val>::Native;
pub type FriMmcs<H> = ExtensionMmcs<<H as HashSuite>::Val, Challenge<H>, <H as HashSuite>::Mmcs>;
pub type Cap<H> = MerkleCap<<H as HashSuite>::Val, <H as HashSuite>::Digest>;
pub type MultiProof<H> =
    <<H as HashSuite>::Mmcs as p3_commit::Mmcs<<H as HashSuite>::Val>>::MultiProof;

/// Converts the result of `MerkleTree::cap` to Plonky3's type.
pub fn convert_cap<H: HashSuite>(digests: &[Digest]) -> Cap<H> {
    MerkleCap::new(digests.iter().map(H::convert_digest).collect())
}
