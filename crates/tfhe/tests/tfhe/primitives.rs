//! Each named set's parameters, keyswitch, modulus switch and bootstrap, compared with tfhe-rs's.

use cyclotome_fhe::{Bounds, Ciphertexts, Keyswitched, Parameters, Server, Specification, Table};
use cyclotome_runtime::{DeviceId, testing};
use cyclotome_tfhe::{export, import, server_key};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tfhe::{
    conformance::ParameterSetConformant,
    core_crypto::prelude::{
        CastFrom, CastInto, CiphertextModulus, CiphertextModulusLog, LweBskGroupingFactor,
        LweCiphertext, LweCiphertextOwned, ModulusSwitchedLweCiphertext, UnsignedInteger,
        keyswitch_lwe_ciphertext, keyswitch_lwe_ciphertext_with_scalar_change,
        lwe_ciphertext_centered_binary_modulus_switch, modulus_switch_multi_bit,
    },
    shortint::{
        AtomicPatternParameters, ClientKey, CompressedServerKey,
        atomic_pattern::expanded::ExpandedAtomicPatternServerKey as Expanded,
        parameters::{
            DynamicDistribution,
            PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128 as MULTI_BIT,
            PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128 as CLASSIC,
            PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128 as KS32, ShortintParameterSet,
            v1_8::{
                V1_8_PARAM_MESSAGE_1_CARRY_1_KS_PBS_TUNIFORM_2M128 as CLASSIC_1_1,
                V1_8_PARAM_MESSAGE_3_CARRY_3_KS_PBS_TUNIFORM_2M128 as CLASSIC_3_3,
            },
        },
    },
};

/// Generates random `bits`-bit torus elements. Half are truncated to their top bits, and possibly
/// decremented, so that they are at or next to a rounding tie.
fn generate_edge_case_words(count: usize, bits: u32) -> Vec<u64> {
    let mut rng = StdRng::seed_from_u64(2);
    let generate_word = |_| {
        let (word, ulp) = (rng.random::<u64>(), 1u64 << (64 - bits));
        let truncated = word & u64::MAX << rng.random_range(40..64);
        let near_tie = truncated.wrapping_sub(ulp * rng.random_range(0..2));
        (if rng.random() { word } else { near_tie }) & ulp.wrapping_neg()
    };
    (0..count).map(generate_word).collect()
}

fn to_lwe<T: UnsignedInteger + CastFrom<u64>>(words: &[u64]) -> LweCiphertextOwned<T> {
    let words = words
        .iter()
        .map(|word| T::cast_from(word >> (64 - T::BITS)))
        .collect::<Vec<_>>();
    LweCiphertext::from_container(words, CiphertextModulus::new_native())
}

fn reference_keyswitch(key: &Expanded, spec: &Specification, input: &[u64]) -> Vec<u64> {
    let zeros = vec![0; spec.lwe_dimension + 1];
    match key {
        Expanded::Standard(key) => {
            let mut output = to_lwe::<u64>(&zeros);
            keyswitch_lwe_ciphertext(&key.key_switching_key, &to_lwe::<u64>(input), &mut output);
            output.into_container()
        }
        Expanded::KeySwitch32(key) => {
            let mut output = to_lwe::<u32>(&zeros);
            keyswitch_lwe_ciphertext_with_scalar_change(
                &key.key_switching_key,
                &to_lwe::<u64>(input),
                &mut output,
            );
            output
                .as_ref()
                .iter()
                .map(|&word| u64::from(word) << 32)
                .collect()
        }
    }
}

fn reference_modulus_switch<T>(spec: &Specification, input: &[u64]) -> Vec<usize>
where
    T: UnsignedInteger + CastFrom<u64> + CastFrom<usize> + CastInto<usize>,
{
    let (bits, input) = (
        CiphertextModulusLog(spec.polynomial_size.ilog2() as usize + 1),
        to_lwe::<T>(input),
    );
    if spec.group_size == 1 {
        let switched = lwe_ciphertext_centered_binary_modulus_switch::<T, usize, _>(input, bits);
        return switched.mask().chain([switched.body()]).collect();
    }
    // The body forms a final group of size 1.
    let groups = input.as_ref().chunks(spec.group_size);
    groups
        .flat_map(|group| modulus_switch_multi_bit(bits, LweBskGroupingFactor(group.len()), group))
        .collect()
}

fn check_keyswitch_and_modulus_switch_are_bit_exact(server: &Server, reference: &Expanded) {
    let keyset = *server.keyset();
    let spec = keyset.parameters.specification();
    let create_bounds = |count| {
        vec![
            Bounds {
                degree: 1,
                noise_level: 1
            };
            count
        ]
    };

    // On a GPU, these counts select both keyswitch kernels.
    let counts: &[usize] = if matches!(server.device().id(), DeviceId::Gpu(_)) {
        &[3, 150]
    } else {
        &[3]
    };
    for &count in counts {
        let words = generate_edge_case_words(count * (spec.large_dimension() + 1), 64);
        let rows = words.chunks(spec.large_dimension() + 1);
        let expected: Vec<_> = rows
            .flat_map(|row| reference_keyswitch(reference, spec, row))
            .collect();
        let output = server
            .keyswitch(&Ciphertexts::from_words(keyset, words, create_bounds(count)).unwrap());
        assert!(
            *output.unwrap().words().unwrap() == expected,
            "keyswitch, {server:?}"
        );
    }

    let words = generate_edge_case_words(200 * (spec.lwe_dimension + 1), spec.lwe_torus.bits);
    let switch_modulus = if spec.lwe_torus.bits == 32 {
        reference_modulus_switch::<u32>
    } else {
        reference_modulus_switch::<u64>
    };
    let expected: Vec<_> = words
        .chunks(spec.lwe_dimension + 1)
        .flat_map(|row| switch_modulus(spec, row))
        .collect();
    let exponents =
        server.switch_modulus(&Keyswitched::from_words(keyset, words, create_bounds(200)).unwrap());
    assert!(
        exponents.unwrap().into_iter().map(usize::from).eq(expected),
        "modulus switch, {server:?}"
    );
}

fn check_round_trip(
    server: &Server,
    client: &ClientKey,
    tfhe_server_key: &tfhe::shortint::ServerKey,
) {
    let parameters = server.keyset().parameters;
    let modulus = parameters.message_modulus();
    let clear: Vec<_> = (0..parameters.plaintext_modulus()).rev().take(16).collect();
    let request: Vec<_> = clear
        .iter()
        .map(|&value| client.unchecked_encrypt(value))
        .collect();
    let table = Table::from_fn(|x| (x / modulus + x) % modulus);
    let response = export(
        &server
            .apply(&table, &import(server.keyset(), &request).unwrap())
            .unwrap(),
    )
    .unwrap();
    for (x, block) in clear.iter().zip(&response) {
        assert_eq!(
            client.decrypt_message_and_carry(block),
            (x / modulus + x) % modulus,
            "{server:?}"
        );
        assert!(block.is_conformant(&tfhe_server_key.conformance_params()));
    }
    let [left, right] = [0, 1].map(|index| client.decrypt(&response[index]));
    assert_eq!(
        client.decrypt(&tfhe_server_key.bitxor(&response[0], &response[1])),
        left ^ right
    );
}

fn check_parameter_set(reference: impl Into<AtomicPatternParameters>, parameters: Parameters) {
    let reference = ShortintParameterSet::from(reference.into());
    let spec = parameters.specification();
    let get_noise_log = |distribution| match distribution {
        DynamicDistribution::<u64>::TUniform(noise) => noise.bound_log2(),
        DynamicDistribution::Gaussian(_) => panic!("expected TUniform noise, got Gaussian"),
    };
    assert_eq!(
        get_noise_log(reference.lwe_noise_distribution()),
        spec.lwe_torus.noise_log
    );
    assert_eq!(
        get_noise_log(reference.glwe_noise_distribution()),
        spec.glwe_torus.noise_log
    );
    assert_eq!(
        reference.max_noise_level().get(),
        u64::from(spec.max_noise_level)
    );

    let client = ClientKey::new(reference);
    let compressed_key = CompressedServerKey::new(&client);
    let key = server_key(&compressed_key).unwrap();
    assert_eq!(key.keyset().parameters, parameters);
    let (expanded, tfhe_server_key) = (
        compressed_key.compressed_ap_server_key.expand(),
        compressed_key.decompress(),
    );
    for device in testing::devices() {
        // The emulator would take minutes for a full blind rotation or for the larger sets.
        let emulated = matches!(device.id(), DeviceId::Emulator(_));
        if emulated && spec.polynomial_size != 2048 {
            continue;
        }
        let server = key.load(&device).unwrap();
        check_keyswitch_and_modulus_switch_are_bit_exact(&server, &expanded);
        if !emulated {
            check_round_trip(&server, &client, &tfhe_server_key);
        }
    }
}

#[test]
fn classic_matches_tfhe_rs() {
    check_parameter_set(CLASSIC, Parameters::CLASSIC);
}

#[test]
fn ks32_matches_tfhe_rs() {
    check_parameter_set(KS32, Parameters::KS32);
}

#[test]
fn multi_bit_matches_tfhe_rs() {
    check_parameter_set(MULTI_BIT, Parameters::MULTI_BIT);
}

#[test]
fn classic_1_1_matches_tfhe_rs() {
    check_parameter_set(CLASSIC_1_1, Parameters::CLASSIC_1_1);
}

#[test]
fn classic_3_3_matches_tfhe_rs() {
    check_parameter_set(CLASSIC_3_3, Parameters::CLASSIC_3_3);
}
