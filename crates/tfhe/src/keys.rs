//! Conversion of tfhe-rs server keys.

use cyclotome_fhe::{
    Decomposition, Error, Keyset, Parameters, Result, ServerKey, Specification, Torus,
};
use tfhe::{
    core_crypto::prelude::{
        CastInto, DecompositionBaseLog, DecompositionLevelCount, PBSOrder,
        SeededGgswCiphertextList, SeededLweKeyswitchKeyOwned, UnsignedTorus,
    },
    shortint::{
        CompressedServerKey, atomic_pattern::compressed::CompressedAtomicPatternServerKey,
        server_key::ShortintCompressedBootstrappingKey,
    },
};

use crate::ciphertexts::get_moduli;

/// Converts a `shortint` server key whose dimensions match one of [`Parameters::NAMED`].
///
/// The dimensions and lengths are validated before the key is expanded. A tfhe-rs key does not record its
/// noise distribution, so the named set's is assumed. The [`Keyset`] is derived deterministically from `key`.
///
/// # Errors
/// [`Error::UnsupportedParameters`] if the key matches no named set, and [`Error::Length`] if it is corrupt:
/// its data does not have the length that its dimensions imply.
pub fn server_key(key: &CompressedServerKey) -> Result<ServerKey> {
    convert_key(key, &Parameters::NAMED.map(|(_, parameters)| parameters))
}

/// Converts a `shortint` server key of `parameters`, which may be [unvetted](Parameters::unvetted).
///
/// # Errors
/// As for [`server_key`], with `parameters` as the only accepted set.
pub fn server_key_for(parameters: Parameters, key: &CompressedServerKey) -> Result<ServerKey> {
    convert_key(key, &[parameters])
}

fn convert_key(key: &CompressedServerKey, candidates: &[Parameters]) -> Result<ServerKey> {
    match &key.compressed_ap_server_key {
        CompressedAtomicPatternServerKey::Standard(parts) => {
            if parts.pbs_order() != PBSOrder::KeyswitchBootstrap {
                return Err(Error::UnsupportedParameters(format!(
                    "invalid `pbs_order`: expected KeyswitchBootstrap, got {:?}",
                    parts.pbs_order()
                )));
            }
            SeededKey {
                key,
                keyswitch: parts.key_switching_key(),
                bootstrap: parts.bootstrapping_key(),
            }
            .convert(candidates)
        }
        CompressedAtomicPatternServerKey::KeySwitch32(parts) => SeededKey {
            key,
            keyswitch: parts.key_switching_key(),
            bootstrap: parts.bootstrapping_key(),
        }
        .convert(candidates),
    }
}

/// The parts of a compressed key whose small LWE key has the scalar type `Scalar`.
///
/// A deserialized key may have arbitrary dimensions. Validation therefore reads only stored fields, and
/// avoids tfhe-rs's derived dimensions, whose computation could overflow or divide by zero.
struct SeededKey<'a, Scalar: UnsignedTorus> {
    key: &'a CompressedServerKey,
    keyswitch: &'a SeededLweKeyswitchKeyOwned<Scalar>,
    bootstrap: &'a ShortintCompressedBootstrappingKey<Scalar>,
}

impl<Scalar: UnsignedTorus + CastInto<u64>> SeededKey<'_, Scalar> {
    fn convert(&self, candidates: &[Parameters]) -> Result<ServerKey> {
        let parameters = self.find_parameters(candidates)?;
        self.check_lengths(parameters.specification())?;

        let keyswitch = self
            .keyswitch
            .as_view()
            .par_decompress_into_lwe_keyswitch_key();
        let to_upper_bits =
            |&word: &Scalar| CastInto::<u64>::cast_into(word) << (64 - Scalar::BITS);
        let keyswitch: Vec<u64> = keyswitch.as_ref().iter().map(to_upper_bits).collect();
        let bootstrap = match self.bootstrap {
            ShortintCompressedBootstrappingKey::Classic { bsk, .. } => bsk
                .as_view()
                .par_decompress_into_lwe_bootstrap_key()
                .into_container(),
            ShortintCompressedBootstrappingKey::MultiBit { seeded_bsk, .. } => seeded_bsk
                .as_view()
                .par_decompress_into_lwe_multi_bit_bootstrap_key()
                .into_container(),
        };
        // The identifier comes from the first mask words, which are public and uniformly random.
        let id = keyswitch
            .iter()
            .take(4)
            .fold(0, |id, word| id << 32 | u128::from(word >> 32));
        ServerKey::from_words(Keyset { parameters, id }, keyswitch, bootstrap)
    }

    /// Returns the GGSW ciphertexts of the bootstrap key, and its grouping factor if it is a multi-bit key.
    fn get_ggsw_list(&self) -> (&SeededGgswCiphertextList<Vec<u64>>, Option<usize>) {
        match self.bootstrap {
            ShortintCompressedBootstrappingKey::Classic { bsk, .. } => (bsk, None),
            ShortintCompressedBootstrappingKey::MultiBit { seeded_bsk, .. } => {
                (seeded_bsk, Some(seeded_bsk.grouping_factor().0))
            }
        }
    }

    /// Returns the first of `candidates` that has the key's dimensions.
    fn find_parameters(&self, candidates: &[Parameters]) -> Result<Parameters> {
        let (ggsw_list, grouping_factor) = self.get_ggsw_list();
        let (lwe_modulus, glwe_modulus) = (
            self.keyswitch.ciphertext_modulus(),
            ggsw_list.ciphertext_modulus(),
        );
        if !lwe_modulus.is_native_modulus() || !glwe_modulus.is_native_modulus() {
            return Err(Error::UnsupportedParameters(format!(
                "invalid ciphertext moduli: expected 2^32 or 2^64, got {lwe_modulus} and {glwe_modulus}"
            )));
        }
        let lwe_dimension = self.keyswitch.output_lwe_size().0.saturating_sub(1);
        let glwe_dimension = ggsw_list.glwe_size().0.saturating_sub(1);
        let polynomial_size = ggsw_list.polynomial_size().0;
        let is_match = |candidate: &&Parameters| {
            let expected = *candidate.specification();
            // The fields that a key does not record, such as the noise, are taken from the candidate.
            let actual = Specification {
                lwe_dimension,
                lwe_torus: Torus {
                    bits: Scalar::BITS as u32,
                    ..expected.lwe_torus
                },
                glwe_dimension,
                polynomial_size,
                glwe_torus: Torus {
                    bits: 64,
                    ..expected.glwe_torus
                },
                keyswitch: to_decomposition(
                    self.keyswitch.decomposition_base_log(),
                    self.keyswitch.decomposition_level_count(),
                ),
                bootstrap: to_decomposition(
                    ggsw_list.decomposition_base_log(),
                    ggsw_list.decomposition_level_count(),
                ),
                ..expected
            };
            actual == expected
                && grouping_factor == (expected.group_size > 1).then_some(expected.group_size)
                && get_moduli(candidate) == (self.key.message_modulus, self.key.carry_modulus)
                && self.key.max_noise_level.get() >= expected.max_noise_level.into()
        };
        candidates.iter().find(is_match).copied().ok_or_else(|| {
            let names: Vec<_> = candidates.iter().map(Parameters::to_string).collect();
            Error::UnsupportedParameters(format!(
                "the key, with n = {lwe_dimension}, k = {glwe_dimension} and N = {polynomial_size}, matches none \
                 of: {}; if you trust its unvetted parameters, pass them to `server_key_for`",
                names.join(", "),
            ))
        })
    }

    /// Checks that both seeded keys have one body for each ciphertext that `spec` requires.
    fn check_lengths(&self, spec: &Specification) -> Result<()> {
        let (ggsw_list, grouping_factor) = self.get_ggsw_list();
        let ggsw_count = grouping_factor.map_or(spec.lwe_dimension, |factor| {
            (spec.lwe_dimension / factor) << factor
        });
        let glwe_count = ggsw_count * spec.bootstrap.levels as usize * (spec.glwe_dimension + 1);
        let lwe_count = spec.large_dimension() * spec.keyswitch.levels as usize;
        for (what, expected, actual) in [
            (
                "seeded keyswitch key words",
                lwe_count,
                self.keyswitch.as_ref().len(),
            ),
            (
                "seeded bootstrap key words",
                glwe_count * spec.polynomial_size,
                ggsw_list.as_ref().len(),
            ),
        ] {
            if actual != expected {
                return Err(Error::Length {
                    what,
                    expected,
                    actual,
                });
            }
        }
        Ok(())
    }
}

/// Converts tfhe-rs's decomposition parameters. An oversized value saturates, so it matches no valid set.
fn to_decomposition(
    base_log: DecompositionBaseLog,
    level_count: DecompositionLevelCount,
) -> Decomposition {
    let [base_log, levels] =
        [base_log.0, level_count.0].map(|value| u32::try_from(value).unwrap_or(u32::MAX));
    Decomposition { base_log, levels }
}
