//! The Keccak hash suites.

use super::hash_suite::{HashSuite, MultiProof};
use crate::field::NativeBase;
use crate::sealed::Sealed;
use crate::{Device, Result};
use cyclotome_zk::hash::{Digest, Hasher};
use p3_baby_bear::BabyBear;
use p3_challenger::{
    GrindingChallenger, HashChallenger, SerializingChallenger32, SerializingChallenger64,
};
use p3_field::PrimeCharacteristicRing;
use p3_goldilocks::Goldilocks;
use p3_keccak::{Keccak256Hash, KeccakF, VECTOR_LEN};
use p3_koala_bear::KoalaBear;
use p3_merkle_tree::{MerkleTreeMmcs, PrunedMerklePaths};
use p3_symmetric::{CompressionFunctionFromHasher, PaddingFreeSponge, SerializingHasher};
use rayon::prelude::*;
use std::marker::PhantomData;

/// The hash suite with a Keccak-f sponge of rate 17 words for Merkle trees, and Keccak-256 for the transcript.
///
/// Its proof-of-work search runs on the host.
#[derive(Clone, Copy, Debug, Default)]
pub struct Keccak<V>(PhantomData<V>);

type KeccakSponge = PaddingFreeSponge<KeccakF, 25, 17, 4>;

/// Returns the smallest witness of `bits` bits, by testing each candidate on a clone of the byte `challenger`.
fn find_witness_on_host<C: GrindingChallenger + Clone + Sync>(
    challenger: &C,
    bits: usize,
) -> C::Witness {
    if bits == 0 {
        return C::Witness::ZERO;
    }
    // Plonky3's check first hashes all buffered input, which can be every opened value. Sampling does
    // that once, before the clones.
    let mut flushed = challenger.clone();
    flushed.sample_bits(1);
    let is_witness = |&candidate: &u64| {
        let mut challenger = flushed.clone();
        challenger.observe(C::Witness::from_u64(candidate));
        challenger.sample_bits(bits) == 0
    };
    let chunk_len = 1 << bits.min(12);
    let witness = (0_u64..).step_by(chunk_len as usize).find_map(|start| {
        (start..start + chunk_len)
            .into_par_iter()
            .filter(is_witness)
            .min()
    });
    C::Witness::from_u64(witness.expect("the range of candidates is unbounded"))
}

macro_rules! impl_hash_suites {
    ($($field:ty, $challenger:ident;)+) => {$(
        impl Sealed for Keccak<$field> {}

        impl HashSuite for Keccak<$field> {
            type Val = $field;
            type Digest = [u64; 4];
            type Mmcs = MerkleTreeMmcs<
                [$field; VECTOR_LEN],
                [u64; VECTOR_LEN],
                SerializingHasher<KeccakSponge>,
                CompressionFunctionFromHasher<KeccakSponge, 2, 4>,
                2,
                4,
            >;
            type Challenger = $challenger<$field, HashChallenger<u8, Keccak256Hash, 32>>;

            fn mmcs(&self, cap_height: usize) -> Self::Mmcs {
                let sponge = KeccakSponge::new(KeccakF);
                let compression = CompressionFunctionFromHasher::new(sponge);
                MerkleTreeMmcs::new(SerializingHasher::new(sponge), compression, cap_height)
            }

            fn challenger(&self) -> Self::Challenger {
                $challenger::from_hasher(Vec::new(), Keccak256Hash)
            }

            fn hasher(&self) -> Hasher<NativeBase<$field>> {
                Hasher::keccak()
            }

            fn convert_digest(digest: &Digest) -> Self::Digest {
                digest.0
            }

            fn convert_multi_proof(siblings: &[Digest]) -> MultiProof<Self> {
                let sibling_hashes = siblings.iter().map(Self::convert_digest).collect();
                PrunedMerklePaths { sibling_hashes }
            }

            fn find_witness(&self, _: &Device, challenger: &Self::Challenger, bits: usize) -> Result<$field> {
                Ok(find_witness_on_host(challenger, bits))
            }
        }
    )+};
}

impl_hash_suites! {
    BabyBear, SerializingChallenger32;
    KoalaBear, SerializingChallenger32;
    Goldilocks, SerializingChallenger64;
}
