//! Conversion of `shortint` and `core_crypto` ciphertexts.

use cyclotome_fhe::{Bounds, Ciphertexts, Error, Keyset, Parameters, Result};
use tfhe::{
    core_crypto::prelude::{
        CiphertextModulus, Container, LweCiphertext, LweCiphertextList, LweCiphertextListOwned,
        LweSize, PBSOrder,
    },
    shortint::{
        AtomicPatternKind, CarryModulus, Ciphertext, MessageModulus,
        parameters::{Degree, NoiseLevel},
    },
};

/// Imports `shortint` ciphertexts with their degrees and noise levels.
///
/// `keyset` is that of the converted server key. tfhe-rs does not record which key encrypted a ciphertext,
/// so the caller must ensure that `ciphertexts` were encrypted under that key.
///
/// # Errors
/// [`Error::Length`] or [`Error::Invalid`] if a ciphertext's size or moduli differ from the parameters', and
/// [`Error::Degree`] or [`Error::Noise`] if its bounds exceed their limits.
pub fn import(keyset: &Keyset, ciphertexts: &[Ciphertext]) -> Result<Ciphertexts> {
    let parameters = &keyset.parameters;
    let (mut words, mut bounds) = (Vec::new(), Vec::new());
    for (index, block) in ciphertexts.iter().enumerate() {
        check_size_and_modulus(
            parameters,
            LweSize(block.ct.as_ref().len()),
            block.ct.ciphertext_modulus(),
        )?;
        if (block.message_modulus, block.carry_modulus) != get_moduli(parameters) {
            return Err(Error::Invalid(format!(
                "ciphertext {index} has the wrong message and carry moduli: expected {:?}, got {:?}",
                get_moduli(parameters),
                (block.message_modulus, block.carry_modulus)
            )));
        }
        let (degree, noise_level) = (block.degree.get(), block.noise_level().get());
        bounds.push(Bounds::checked(
            parameters,
            index,
            degree.into(),
            noise_level.into(),
        )?);
        words.extend_from_slice(block.ct.as_ref());
    }
    Ciphertexts::from_words(*keyset, words, bounds)
}

/// Exports `shortint` ciphertexts, which tfhe-rs can decrypt or use in further operations.
///
/// # Errors
/// Fails if host memory is exhausted or a download from a device fails.
pub fn export(ciphertexts: &Ciphertexts) -> Result<Vec<Ciphertext>> {
    let parameters = &ciphertexts.keyset().parameters;
    let (message_modulus, carry_modulus) = get_moduli(parameters);
    let pattern = match parameters.specification().lwe_torus.bits {
        32 => AtomicPatternKind::KeySwitch32,
        _ => AtomicPatternKind::Standard(PBSOrder::KeyswitchBootstrap),
    };
    let to_block = |(words, bounds): (&[u64], &Bounds)| {
        Ciphertext::new(
            LweCiphertext::from_container(words.to_vec(), CiphertextModulus::new_native()),
            Degree::new(bounds.degree.into()),
            NoiseLevel::NOMINAL * u64::from(bounds.noise_level),
            message_modulus,
            carry_modulus,
            pattern,
        )
    };
    let words = ciphertexts.words()?;
    Ok(words
        .chunks(get_lwe_size(parameters).0)
        .zip(ciphertexts.bounds())
        .map(to_block)
        .collect())
}

/// Imports `core_crypto` ciphertexts under the large key, with values scaled by
/// [`Parameters::scale`]. The caller must ensure that each belongs to `keyset` and satisfies `bounds`.
///
/// # Errors
/// As for [`import`].
pub fn import_core<C: Container<Element = u64>>(
    keyset: &Keyset,
    list: &LweCiphertextList<C>,
    bounds: Bounds,
) -> Result<Ciphertexts> {
    check_size_and_modulus(
        &keyset.parameters,
        list.lwe_size(),
        list.ciphertext_modulus(),
    )?;
    let bounds = vec![bounds; list.lwe_ciphertext_count().0];
    Ciphertexts::from_words(*keyset, list.as_ref().to_vec(), bounds)
}

/// Exports a `core_crypto` list of ciphertexts under the large key.
///
/// # Errors
/// As for [`export`].
pub fn export_core(ciphertexts: &Ciphertexts) -> Result<LweCiphertextListOwned<u64>> {
    let size = get_lwe_size(&ciphertexts.keyset().parameters);
    let words = ciphertexts.words()?.into_owned();
    Ok(LweCiphertextList::from_container(
        words,
        size,
        CiphertextModulus::new_native(),
    ))
}

pub(crate) fn get_moduli(parameters: &Parameters) -> (MessageModulus, CarryModulus) {
    let message = parameters.message_modulus();
    (
        MessageModulus(message),
        CarryModulus(parameters.plaintext_modulus() / message),
    )
}

fn get_lwe_size(parameters: &Parameters) -> LweSize {
    LweSize(parameters.specification().large_dimension() + 1)
}

fn check_size_and_modulus(
    parameters: &Parameters,
    size: LweSize,
    modulus: CiphertextModulus<u64>,
) -> Result<()> {
    let (expected, actual) = (get_lwe_size(parameters).0, size.0);
    if expected != actual {
        return Err(Error::Length {
            what: "words in a ciphertext",
            expected,
            actual,
        });
    }
    if !modulus.is_native_modulus() {
        return Err(Error::Invalid(format!(
            "invalid ciphertext modulus: expected 2^64, got {modulus}"
        )));
    }
    Ok(())
}
