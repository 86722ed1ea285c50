//! Conversion of keys and ciphertexts, and the inputs that it must reject.

use cyclotome_fhe::{Error, Parameters, ServerKey, Specification, Table};
use cyclotome_runtime::{Device, testing};
use cyclotome_tfhe::{
    Adapter, export, export_core, import, import_core, server_key, server_key_for,
};
use tfhe::{
    ConfigBuilder, FheUint8, FheUint12,
    core_crypto::prelude::LweDimension,
    prelude::{FheEncrypt, Tagged},
    safe_serialization::{safe_deserialize, safe_serialize},
    shortint::{
        ClassicPBSParameters, ClientKey, CompressedServerKey,
        parameters::{
            NoiseLevel, PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128 as CLASSIC,
            v1_8::{
                V1_8_PARAM_MESSAGE_1_CARRY_1_KS_PBS_TUNIFORM_2M128 as CLASSIC_1_1,
                V1_8_PARAM_MESSAGE_3_CARRY_3_KS_PBS_TUNIFORM_2M128 as CLASSIC_3_3,
            },
        },
    },
};

/// The classic parameter set with LWE dimension 8, which is fast and insecure.
pub const INSECURE: ClassicPBSParameters = ClassicPBSParameters {
    lwe_dimension: LweDimension(8),
    ..CLASSIC
};

/// Returns Cyclotome's equivalent of [`INSECURE`].
fn insecure_parameters() -> Parameters {
    Parameters::unvetted(Specification {
        lwe_dimension: 8,
        ..*Parameters::CLASSIC.specification()
    })
    .unwrap()
}

fn generate_unvetted_keys() -> (ClientKey, ServerKey) {
    let client = ClientKey::new(INSECURE);
    let key = server_key_for(insecure_parameters(), &CompressedServerKey::new(&client)).unwrap();
    (
        client,
        ServerKey::from_bytes_unvetted(&key.to_bytes().unwrap()).unwrap(),
    )
}

#[test]
fn an_unvetted_key_requires_explicit_parameters_and_has_a_deterministic_keyset() {
    let compressed_key = CompressedServerKey::new(&ClientKey::new(INSECURE));
    let message = server_key(&compressed_key).unwrap_err().to_string();
    assert!(
        message.contains("n = 8") && message.contains("server_key_for"),
        "{message}"
    );
    assert!(server_key_for(Parameters::CLASSIC, &compressed_key).is_err());
    let [first, second] =
        [(); 2].map(|()| server_key_for(insecure_parameters(), &compressed_key).unwrap());
    assert_eq!(first.keyset(), second.keyset());
}

#[test]
fn corrupt_dimensions_are_rejected_before_expansion() {
    let client = tfhe::ClientKey::generate(ConfigBuilder::with_custom_parameters(INSECURE));
    let mut file = Vec::new();
    safe_serialize(&tfhe::CompressedServerKey::new(&client), &mut file, 1 << 30).unwrap();
    // The LWE size and the polynomial size. Expanding the corrupt key would need terabytes, or divide by zero.
    for field in [9_u64, 2048] {
        for corrupt_value in [0_u64, 1 << 40] {
            let offset = file
                .windows(8)
                .position(|bytes| bytes == field.to_le_bytes())
                .unwrap();
            let mut corrupt_file = file.clone();
            corrupt_file[offset..][..8].copy_from_slice(&corrupt_value.to_le_bytes());
            let key: tfhe::CompressedServerKey =
                safe_deserialize(&corrupt_file[..], 1 << 30).unwrap();
            let result = server_key_for(
                insecure_parameters(),
                &key.into_raw_parts().0.into_raw_parts(),
            );
            assert!(
                matches!(result, Err(Error::UnsupportedParameters(_))),
                "{field}: {result:?}"
            );
        }
    }
}

#[test]
fn mismatched_tags_and_unsupported_widths_are_rejected() {
    let mut client = tfhe::ClientKey::generate(ConfigBuilder::with_custom_parameters(INSECURE));
    let untagged = FheUint8::encrypt(1_u8, &client);
    client.tag_mut().set_u64(7);
    let keyset = cyclotome_fhe::Keyset {
        parameters: insecure_parameters(),
        id: 0,
    };
    let adapter = Adapter::with_keyset(keyset, client.tag().clone());
    let mut values = [untagged, FheUint8::encrypt(2_u8, &client)];
    assert!(adapter.import("a", &values).is_ok());

    values[1].tag_mut().set_u64(8);
    let message = adapter.import("a", &values).unwrap_err().to_string();
    assert!(
        message.contains(r#"value 1 of "a" belongs to another key"#),
        "{message}"
    );

    let error = adapter
        .import("a", &[FheUint12::encrypt(1_u16, &client)])
        .unwrap_err();
    assert!(matches!(error, Error::UnknownName { name, .. } if name == "u12"));
}

#[test]
fn core_ciphertexts_round_trip_under_an_unvetted_key() {
    let (client, key) = generate_unvetted_keys();
    let blocks = import(key.keyset(), &[client.encrypt(1), client.encrypt(2)]).unwrap();
    let input = import_core(
        key.keyset(),
        &export_core(&blocks).unwrap(),
        blocks.bounds()[0],
    )
    .unwrap();
    for device in testing::devices() {
        let output = key
            .load(&device)
            .unwrap()
            .apply(&Table::from_fn(|x| 3 - x), &input)
            .unwrap();
        let clear: Vec<_> = export(&output)
            .unwrap()
            .iter()
            .map(|block| client.decrypt(block))
            .collect();
        assert_eq!(clear, [2, 1]);
    }
}

#[test]
fn incompatible_ciphertexts_are_rejected() {
    let (client, key) = generate_unvetted_keys();
    let get_import_error = |block| import(key.keyset(), &[block]).unwrap_err();
    let mut noisy = client.encrypt(1);
    noisy.set_noise_level(NoiseLevel::UNKNOWN, CLASSIC.max_noise_level);
    assert!(matches!(get_import_error(noisy), Error::Noise { .. }));
    assert!(
        get_import_error(ClientKey::new(CLASSIC_1_1).encrypt(1))
            .to_string()
            .contains("message and carry moduli")
    );
    assert!(matches!(
        get_import_error(ClientKey::new(CLASSIC_3_3).encrypt(1)),
        Error::Length { .. }
    ));

    let other_key_ciphertexts =
        import(generate_unvetted_keys().1.keyset(), &[client.encrypt(1)]).unwrap();
    assert!(matches!(
        key.load(Device::cpu())
            .unwrap()
            .keyswitch(&other_key_ciphertexts),
        Err(Error::WrongKey { .. })
    ));
}
