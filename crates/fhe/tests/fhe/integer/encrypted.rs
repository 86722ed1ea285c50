//! Programs evaluated on ciphertexts.

use cyclotome_fhe::{
    Bounds, ClientKey, Column, Error, Parameters, Server, Specification,
    ValueType::{Signed, Unsigned},
    integer::{Binary, Builder, ClearColumn, Reduction, Style},
};
use cyclotome_runtime::{Device, Group, testing};
use rand::{SeedableRng, rngs::StdRng};

use super::oracle::{STYLES, TestCase, integer_types, random_column};
use crate::support::{TINY, generate_keys, hardware_devices, tiny_parameters};

/// Returns fast, insecure parameters with 2-bit digits. The LWE dimension is too small for the modulus
/// switch to cause a failure.
pub fn insecure_parameters() -> Parameters {
    let specification = Specification {
        message_bits: 2,
        carry_bits: 2,
        max_noise_level: 5,
        keyswitch: Parameters::CLASSIC.specification().keyswitch,
        ..TINY
    };
    Parameters::unvetted(specification).unwrap()
}

pub fn encrypt_columns(client: &ClientKey, columns: &[ClearColumn]) -> Vec<Column> {
    columns
        .iter()
        .map(|column| client.encrypt_column(column).unwrap())
        .collect()
}

/// Asserts that `case` decrypts to its expected outputs, with identical ciphertexts on all `servers`.
/// Inputs start on the host and, if `also_from_device`, on the server's device.
fn assert_encrypted_run(
    case: &TestCase,
    client: &ClientKey,
    servers: &[Server],
    also_from_device: bool,
) {
    let on_host = encrypt_columns(client, &case.inputs);
    let mut reference_words = None;
    for server in servers {
        let upload = |column: &Column| Column {
            ciphertexts: column.ciphertexts.to_device(server.device()).unwrap(),
            ..column.clone()
        };
        let on_device = also_from_device.then(|| on_host.iter().map(upload).collect());
        for inputs in [Some(on_host.clone()), on_device].into_iter().flatten() {
            let outputs = case.program.run(server, &inputs).unwrap();
            let is_on_device = |column: &Column| column.ciphertexts.device().is_some();
            assert_eq!(is_on_device(&outputs[0]), is_on_device(&inputs[0]));
            let decrypt = |column| client.decrypt_column(column).unwrap();
            case.assert_outputs(&outputs.iter().map(decrypt).collect::<Vec<_>>());
            let words = |column: &Column| column.ciphertexts.words().unwrap().into_owned();
            let words: Vec<_> = outputs.iter().map(words).collect();
            assert!(*reference_words.get_or_insert_with(|| words.clone()) == words);
        }
    }
}

#[test]
fn all_operations_on_bytes_decrypt_to_the_expected_values() {
    let (rng, (client, servers)) = (
        &mut StdRng::seed_from_u64(1),
        generate_keys(insecure_parameters(), &hardware_devices()),
    );
    for (value_type, style) in [Unsigned(8), Signed(8)]
        .into_iter()
        .flat_map(|it| STYLES.map(|style| (it, style)))
    {
        let columns = vec![
            random_column(rng, value_type, 8),
            random_column(rng, value_type, 8),
        ];
        let case = TestCase::new(columns, |_, inputs| {
            inputs[0].all_row_operations(&inputs[1])
        });
        assert_encrypted_run(&case.with_style(style), &client, &servers, false);
    }
}

#[test]
fn random_programs_are_correct_across_several_chunks() {
    let (rng, (client, servers)) = (
        &mut StdRng::seed_from_u64(2),
        generate_keys(insecure_parameters(), &hardware_devices()),
    );
    let rows = 16 * Device::cpu().info().processors.min(4) + 5;
    for _ in 0..4 {
        assert_encrypted_run(
            &TestCase::random(rng, &integer_types(&[8, 16]), rows, 12),
            &client,
            &servers,
            true,
        );
    }
}

#[test]
fn kernels_produce_the_same_ciphertexts_as_the_cpu() {
    let (rng, (client, servers)) = (
        &mut StdRng::seed_from_u64(3),
        generate_keys(insecure_parameters(), &testing::devices()),
    );
    let columns = vec![
        random_column(rng, Unsigned(8), 3),
        random_column(rng, Unsigned(8), 1),
    ];
    let case = TestCase::new(columns, |_, inputs| {
        let difference = inputs[0].binary(Binary::Sub, &inputs[1]).unwrap();
        vec![difference.reduce(Reduction::Sum).unwrap(), difference]
    });
    assert_encrypted_run(&case, &client, &servers, true);
}

#[test]
fn groups_and_small_devices_produce_the_same_ciphertexts_as_one_device() {
    let (rng, client) = (
        &mut StdRng::seed_from_u64(6),
        ClientKey::generate(insecure_parameters()).unwrap(),
    );
    let key = client.server_key().unwrap();
    // This device can hold the keys and a few rows, but not whole columns.
    let small = Device::cpu().with_memory(1 << 19);
    let groups = [Device::cpu().into(), small.into()]
        .into_iter()
        .chain(testing::groups());
    let servers: Vec<_> = groups
        .map(|group: Group| key.load(group).unwrap())
        .collect();
    let columns = vec![
        random_column(rng, Unsigned(8), 70),
        random_column(rng, Unsigned(8), 1),
    ];
    let case = TestCase::new(columns, |_, inputs| {
        vec![inputs[0].binary(Binary::Add, &inputs[1]).unwrap()]
    });
    assert_encrypted_run(&case, &client, &servers, false);
}

#[test]
fn named_parameter_sets_support_tables_that_use_the_padding_bit() {
    let rng = &mut StdRng::seed_from_u64(4);
    for parameters in [Parameters::CLASSIC, Parameters::KS32, Parameters::MULTI_BIT] {
        let (client, servers) = generate_keys(parameters, &hardware_devices());
        let columns = vec![
            random_column(rng, Unsigned(16), 1),
            random_column(rng, Unsigned(16), 1),
        ];
        let case = TestCase::new(columns, |_, inputs| {
            let operations = [Binary::Add, Binary::Gt];
            operations
                .map(|operation| inputs[0].binary(operation, &inputs[1]).unwrap())
                .into()
        });
        assert_encrypted_run(&case.with_style(Style::Shallow), &client, &servers, false);
    }
}

#[test]
fn outputs_are_valid_inputs_and_nonconforming_ciphertexts_are_rejected() {
    let builder = Builder::new();
    builder.output("x", builder.input::<u8>("x") * 3 + 1);
    let program = builder.finish().unwrap();
    let (client, servers) = generate_keys(insecure_parameters(), &[Device::cpu()]);
    let run = |columns: &[Column]| program.run(&servers[0], columns);

    let clear = [ClearColumn::new("x", [7_u8, 200])];
    let twice = run(&run(&encrypt_columns(&client, &clear)).unwrap()).unwrap();
    assert_eq!(
        client.decrypt_column(&twice[0]).unwrap(),
        ClearColumn::new("x", [67_u8, 12])
    );
    let fresh = Bounds {
        degree: 3,
        noise_level: 1,
    };
    assert_eq!(twice[0].ciphertexts.bounds(), [fresh; 8]);
    let empty = run(&encrypt_columns(
        &client,
        &[ClearColumn::new::<u8>("x", [])],
    ))
    .unwrap();
    assert!(empty[0].ciphertexts.is_empty());

    let error_message = |ciphertexts| {
        let column = Column {
            ciphertexts,
            ..twice[0].clone()
        };
        run(&[column]).unwrap_err().to_string()
    };
    assert!(error_message(client.encrypt(&[1; 4]).unwrap()).contains("degree 15"));
    assert!(
        error_message(client.encrypt_at_most(3, &[1; 5]).unwrap())
            .contains("expected 4 ciphertexts")
    );
    let other_client = ClientKey::generate(insecure_parameters()).unwrap();
    assert!(matches!(
        run(&encrypt_columns(&other_client, &clear)),
        Err(Error::WrongKey { .. })
    ));
    let one_bit_digits = ClientKey::generate(tiny_parameters())
        .unwrap()
        .encrypt_column(&clear[0]);
    assert!(matches!(
        one_bit_digits,
        Err(Error::UnsupportedParameters(_))
    ));
}
