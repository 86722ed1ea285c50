//! The Poseidon2 hash suites.

use super::hash_suite::{HashSuite, MultiProof};
use crate::error::check_shape;
use crate::field::{NativeBase, Val, as_native_slice, from_native, from_native_slice, to_native};
use crate::sealed::Sealed;
use crate::{Device, Result};
use cyclotome_zk::hash::{self as native, Digest, Hasher, Poseidon2Field};
use p3_baby_bear::{BabyBear, Poseidon2BabyBear};
use p3_challenger::DuplexChallenger;
use p3_field::{Field, PrimeCharacteristicRing};
use p3_goldilocks::{Goldilocks, Poseidon2Goldilocks};
use p3_koala_bear::{KoalaBear, Poseidon2KoalaBear};
use p3_merkle_tree::{MerkleTreeMmcs, PrunedMerklePaths};
use p3_poseidon2::ExternalLayerConstants;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use std::array::from_fn;

/// The hash suite with Poseidon2 of width `ROWS` for Merkle leaves and the transcript, and of width `PAIRS`
/// for 2-to-1 compression.
///
/// | `V` | `ROWS` | `PAIRS` |
/// | --- | --- | --- |
/// | BabyBear, KoalaBear | 16 or 24 | 16 |
/// | Goldilocks | 8 or 12 | 8 |
///
/// The sponge rate is `ROWS - PAIRS / 2`. The default value has Plonky3's default round constants.
#[derive(Clone, Debug)]
pub struct Poseidon2<V: Val, const ROWS: usize, const PAIRS: usize> {
    sponge: native::Poseidon2<NativeBase<V>, ROWS>,
    compression: native::Poseidon2<NativeBase<V>, PAIRS>,
}

/// The constants of the full and of the partial rounds, as Plonky3's `Poseidon2::new` takes them.
pub type RoundConstants<'a, V, const W: usize> = (&'a ExternalLayerConstants<V, W>, &'a [V]);

fn to_native_permutation<V: Val, const W: usize>(
    (full, partial): RoundConstants<'_, V, W>,
) -> Result<native::Poseidon2<NativeBase<V>, W>>
where
    NativeBase<V>: Poseidon2Field<W>,
{
    let (initial, terminal) = (full.get_initial_constants(), full.get_terminal_constants());
    let full = [initial, terminal].concat();
    check_shape("number of full rounds", 8, full.len())?;
    let full = from_fn(|round| full[round].map(to_native));
    Ok(native::Poseidon2::new(full, as_native_slice(partial))?)
}

fn extract_round_constants<V: Val, const W: usize>(
    permutation: &native::Poseidon2<NativeBase<V>, W>,
) -> (ExternalLayerConstants<V, W>, Vec<V>)
where
    NativeBase<V>: Poseidon2Field<W>,
{
    let full = permutation
        .full_constants()
        .map(|round| round.map(from_native));
    let (initial, terminal) = full.split_at(full.len() / 2);
    let full = ExternalLayerConstants::new(initial.to_vec(), terminal.to_vec());
    (full, from_native_slice(permutation.partial_constants()))
}

impl<V: Val, const ROWS: usize, const PAIRS: usize> Poseidon2<V, ROWS, PAIRS>
where
    NativeBase<V>: Poseidon2Field<ROWS> + Poseidon2Field<PAIRS>,
{
    /// Creates a suite with custom round constants: `rows` for the sponge, and `pairs` for compression.
    ///
    /// # Errors
    /// Returns [`Error::Zk`](crate::Error::Zk) unless each permutation has eight full rounds, and from the
    /// default number of partial rounds to 32.
    pub fn new(
        rows: RoundConstants<'_, V, ROWS>,
        pairs: RoundConstants<'_, V, PAIRS>,
    ) -> Result<Self> {
        Ok(Self {
            sponge: to_native_permutation(rows)?,
            compression: to_native_permutation(pairs)?,
        })
    }
}

impl<V: Val, const ROWS: usize, const PAIRS: usize> Default for Poseidon2<V, ROWS, PAIRS>
where
    NativeBase<V>: Poseidon2Field<ROWS> + Poseidon2Field<PAIRS>,
{
    fn default() -> Self {
        Self {
            sponge: native::Poseidon2::default(),
            compression: native::Poseidon2::default(),
        }
    }
}

/// Creates the Plonky3 permutation of the given type with the round constants of a native one.
macro_rules! plonky3_permutation {
    (Poseidon2Goldilocks, $native:expr) => {{
        let (full, partial) = extract_round_constants::<Goldilocks, _>($native);
        // Plonky3's NEON implementation takes the constants by reference.
        #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
        let (full, partial) = (&full, &partial);
        Poseidon2Goldilocks::new(full, partial)
    }};
    ($permutation:ident, $native:expr) => {{
        let (full, partial) = extract_round_constants::<Self::Val, _>($native);
        $permutation::new(full, partial)
    }};
}

macro_rules! impl_hash_suites {
    ($($field:ty, $permutation:ident, $rows:literal, $pairs:literal, $rate:literal, $digest_len:literal;)+) => {$(
        impl Sealed for Poseidon2<$field, $rows, $pairs> {}

        impl HashSuite for Poseidon2<$field, $rows, $pairs> {
            type Val = $field;
            type Digest = [$field; $digest_len];
            type Mmcs = MerkleTreeMmcs<
                <$field as Field>::Packing,
                <$field as Field>::Packing,
                PaddingFreeSponge<$permutation<$rows>, $rows, $rate, $digest_len>,
                TruncatedPermutation<$permutation<$pairs>, 2, $digest_len, $pairs>,
                2,
                $digest_len,
            >;
            type Challenger = DuplexChallenger<$field, $permutation<$rows>, $rows, $rate>;

            fn mmcs(&self, cap_height: usize) -> Self::Mmcs {
                let sponge = PaddingFreeSponge::new(plonky3_permutation!($permutation, &self.sponge));
                let compression = TruncatedPermutation::new(plonky3_permutation!($permutation, &self.compression));
                MerkleTreeMmcs::new(sponge, compression, cap_height)
            }

            fn challenger(&self) -> Self::Challenger {
                DuplexChallenger::new(plonky3_permutation!($permutation, &self.sponge))
            }

            fn hasher(&self) -> Hasher<NativeBase<$field>> {
                Hasher::poseidon2(&self.sponge, &self.compression)
            }

            fn convert_digest(digest: &Digest) -> Self::Digest {
                from_fn(|i| from_native(digest.elements()[i]))
            }

            fn convert_multi_proof(siblings: &[Digest]) -> MultiProof<Self> {
                let sibling_hashes = siblings.iter().map(Self::convert_digest).collect();
                PrunedMerklePaths { sibling_hashes }
            }

            fn find_witness(&self, device: &Device, challenger: &Self::Challenger, bits: usize) -> Result<$field> {
                // This is the state that `DuplexChallenger` permutes after observing the witness: the
                // buffered inputs, the witness and zeros, with the input length added to the capacity.
                let (mut state, inputs) = (challenger.sponge_state, &challenger.input_buffer);
                state[..$rate].fill(<$field>::ZERO);
                state[..inputs.len()].copy_from_slice(inputs);
                state[$rate] += <$field>::from_usize(inputs.len() + 1);
                Ok(from_native(self.sponge.grind(device, state.map(to_native), inputs.len(), bits as u32)?))
            }
        }
    )+};
}

// Field, Plonky3's permutation, sponge width, compression width, rate, digest length.
impl_hash_suites! {
    BabyBear, Poseidon2BabyBear, 16, 16, 8, 8;
    BabyBear, Poseidon2BabyBear, 24, 16, 16, 8;
    KoalaBear, Poseidon2KoalaBear, 16, 16, 8, 8;
    KoalaBear, Poseidon2KoalaBear, 24, 16, 16, 8;
    Goldilocks, Poseidon2Goldilocks, 8, 8, 4, 4;
    Goldilocks, Poseidon2Goldilocks, 12, 8, 8, 4;
}
