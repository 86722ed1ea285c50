//! Keyswitch and bootstrap, through every `Server` method and on every device.

use cyclotome_fhe::{
    Ciphertexts, ClientKey, Decomposition, EncryptedTable, Error, Parameters, ServerKey,
    Specification, Table, Torus,
};
use cyclotome_runtime::{Device, testing};
use rayon::prelude::*;

use crate::support::{TINY, generate_keys, random_values, with_lwe_dimension};

/// The counts select both keyswitch kernels, with and without padding.
#[test]
fn keyswitch_produces_identical_bytes_on_every_device() {
    let with_keyswitch_decomposition = |base_log, levels| {
        let keyswitch = Decomposition { base_log, levels };
        let spec = Specification {
            keyswitch,
            ..*with_lwe_dimension(Parameters::CLASSIC, 7).specification()
        };
        Parameters::unvetted(spec).unwrap()
    };
    for (parameters, counts) in [
        (
            with_lwe_dimension(Parameters::CLASSIC, 32),
            &[1, 17, 129][..],
        ),
        (with_lwe_dimension(Parameters::KS32, 16), &[16, 128]),
        (with_keyswitch_decomposition(3, 5), &[3, 113]),
        (with_keyswitch_decomposition(5, 6), &[2]),
    ] {
        let (client, servers) = generate_keys(
            parameters,
            &[vec![Device::cpu()], testing::devices()].concat(),
        );
        for &count in counts {
            let clear = random_values(count as u64, count, 16);
            let input = client.encrypt(&clear).unwrap();
            let expected = servers[0].keyswitch(&input).unwrap();
            assert_eq!(client.decrypt_keyswitched(&expected).unwrap(), clear);
            for server in &servers[1..] {
                let output = server
                    .keyswitch(&input.to_device(server.device()).unwrap())
                    .unwrap();
                assert!(
                    output.words().unwrap() == expected.words().unwrap(),
                    "{count}, {server:?}"
                );
                assert_eq!(
                    server.switch_modulus(&output).unwrap(),
                    servers[0].switch_modulus(&expected).unwrap()
                );
            }
        }
    }
}

#[test]
fn every_lookup_table_operation_is_correct() {
    let (client, servers) = generate_keys(
        with_lwe_dimension(Parameters::CLASSIC, 4),
        &testing::devices(),
    );
    let encrypted_table = client.encrypt_table(&Table::from_fn(|x| 15 - x)).unwrap();
    let encrypted_table =
        EncryptedTable::from_bytes_unvetted(&encrypted_table.to_bytes().unwrap()).unwrap();
    for server in servers {
        let encrypt = |degree, clear: &[u64]| {
            client
                .encrypt_at_most(degree, clear)
                .unwrap()
                .to_device(server.device())
                .unwrap()
        };
        let decrypt = |list: &Ciphertexts| client.decrypt(list).unwrap();
        let get_degrees = |list: &Ciphertexts| {
            list.bounds()
                .iter()
                .map(|bounds| bounds.degree)
                .collect::<Vec<_>>()
        };

        let input = encrypt(4, &[4, 0, 3]);
        let tables = [
            Table::from_fn(|x| 4 - x),
            Table::from_encrypted(&encrypted_table),
            Table::from_values(&[9, 8, 7, 6, 5]),
        ];
        let each_output = server.apply_each(&tables, &[2, 1, 0], &input).unwrap();
        assert_eq!(
            (decrypt(&each_output), get_degrees(&each_output)),
            (vec![5, 15, 1], vec![9, 15, 4])
        );
        assert_eq!(
            each_output.device().map(Device::id),
            Some(server.device().id())
        );

        let two_step_output = server
            .bootstrap_each(&tables, &[2, 1, 0], &server.keyswitch(&input).unwrap())
            .unwrap();
        assert!(two_step_output.words().unwrap() == each_output.words().unwrap());

        let tables = [1, 2, 3].map(|factor| Table::from_fn(move |x| factor * x + 1));
        let many_output = server.apply_many(&tables, &input).unwrap();
        assert_eq!(decrypt(&many_output), [5, 9, 13, 1, 1, 1, 4, 7, 10]);
        assert_eq!(get_degrees(&many_output)[3..6], [5, 9, 13]);

        let products = server
            .apply_pair(
                |a, b| a * (b + 1),
                &encrypt(3, &[3, 2]),
                &encrypt(3, &[3, 1]),
            )
            .unwrap();
        assert_eq!(decrypt(&products), [12, 4]);
        assert!(
            products
                .bounds()
                .iter()
                .all(|bounds| bounds.noise_level == 1)
        );

        assert!(
            server
                .apply(&tables[0], &encrypt(1, &[]))
                .unwrap()
                .is_empty()
        );
    }
}

#[test]
fn invalid_lookup_table_operations_are_rejected() {
    let parameters = with_lwe_dimension(Parameters::CLASSIC, 4);
    let (client, servers) = generate_keys(parameters, &testing::devices());
    let other_client = ClientKey::generate(parameters).unwrap();
    let identity = || Table::from_fn(|x| x);
    let (input, other_key_input) = (
        client.encrypt_at_most(8, &[1]).unwrap(),
        other_client.encrypt(&[1]).unwrap(),
    );
    let other_key_table = other_client.encrypt_table(&identity()).unwrap();
    for server in servers {
        let get_error = |table| server.apply(&table, &input).unwrap_err();
        assert!(matches!(
            get_error(Table::from_fn(|x| 2 * x)),
            Error::Value {
                index: 8,
                value: 16,
                ..
            }
        ));
        assert!(matches!(
            get_error(Table::from_values(&[0; 8])),
            Error::Length { expected: 9, .. }
        ));
        assert!(matches!(
            get_error(Table::from_values(&[0; 17])),
            Error::Length { expected: 16, .. }
        ));
        assert!(matches!(
            get_error(Table::from_encrypted(&other_key_table)),
            Error::WrongKey { .. }
        ));
        assert!(matches!(
            server.apply(&identity(), &other_key_input),
            Err(Error::WrongKey { .. })
        ));
        assert!(matches!(
            server.keyswitch(&other_key_input),
            Err(Error::WrongKey { .. })
        ));
        assert!(matches!(
            server.apply_each(&[identity()], &[1], &input),
            Err(Error::Index { .. })
        ));
        assert!(matches!(
            server.apply_each(&[identity()], &[0, 0], &input),
            Err(Error::Length { .. })
        ));
        assert!(matches!(
            server.apply_many(&[identity(), identity()], &input),
            Err(Error::Degree { max: 7, .. })
        ));
        assert!(server.apply_many(&[], &input).is_err());
        assert!(matches!(
            server.apply_pair(|a, _| a, &input, &input),
            Err(Error::Degree { max: 3, .. })
        ));

        let on_other_device = input.to_device(&testing::emulator(1 << 20)).unwrap();
        let error = server.apply(&identity(), &on_other_device).unwrap_err();
        assert!(matches!(
            error,
            Error::Runtime(cyclotome_runtime::Error::WrongDevice { .. })
        ));
    }
}

#[test]
fn a_list_larger_than_device_memory_is_processed_in_batches() {
    let device = testing::emulator(8 << 20);
    let (client, servers) = generate_keys(
        with_lwe_dimension(Parameters::CLASSIC, 1),
        std::slice::from_ref(&device),
    );
    let _reserved_memory = cyclotome_runtime::Buffer::<u8>::zeroed(
        &device,
        device.available_bytes().unwrap() - (300 << 10),
    );
    let clear = random_values(5, 21, 16);
    let input = client.encrypt(&clear).unwrap();
    assert!(input.to_device(&device).is_err());
    let tables = [0, 1].map(|offset| Table::from_fn(move |x| (x + offset) % 16));
    let table_indices: Vec<_> = (0..21).map(|index| index / 11).collect();
    let output = servers[0]
        .apply_each(&tables, &table_indices, &input)
        .unwrap();
    let expected: Vec<_> = clear
        .iter()
        .zip(table_indices)
        .map(|(x, offset)| (x + offset as u64) % 16)
        .collect();
    assert_eq!(client.decrypt(&output).unwrap(), expected);
}

#[test]
fn large_lists_from_the_host_keep_their_order() {
    let devices = testing::devices();
    let (client, servers) = generate_keys(
        Parameters::unvetted(Specification {
            lwe_dimension: 1,
            ..TINY
        })
        .unwrap(),
        &devices,
    );
    for server in servers {
        // More than one batch, and not a multiple of the stream count.
        let count = 24 * server.device().info().processors + 1;
        let clear = random_values(6, count, 4);
        let tables = [Table::from_fn(|x| x), Table::from_fn(|x| 3 - x)];
        let table_indices: Vec<_> = random_values(7, count, 2)
            .into_iter()
            .map(|table_index| table_index as usize)
            .collect();
        let output = server
            .apply_each(&tables, &table_indices, &client.encrypt(&clear).unwrap())
            .unwrap();
        assert!(output.device().is_none());
        let expected = clear
            .iter()
            .zip(table_indices)
            .map(|(&x, table_index)| [x, 3 - x][table_index]);
        assert!(
            client.decrypt(&output).unwrap().into_iter().eq(expected),
            "{server:?}"
        );
    }
}

#[test]
fn unvetted_parameters_produce_correct_and_identical_results_on_every_device() {
    let decomposition = |base_log, levels| Decomposition { base_log, levels };
    let torus_32 = Torus {
        bits: 32,
        noise_log: 2,
    };
    for spec in [
        Specification {
            lwe_torus: torus_32,
            glwe_torus: torus_32,
            bootstrap: decomposition(6, 3),
            ..TINY
        },
        Specification {
            glwe_dimension: 2,
            lwe_dimension: 6,
            group_size: 3,
            bootstrap: decomposition(12, 2),
            ..TINY
        },
        Specification {
            glwe_dimension: 3,
            lwe_dimension: 4,
            group_size: 2,
            keyswitch: decomposition(1, 14),
            ..TINY
        },
        Specification {
            polynomial_size: 1024,
            carry_bits: 0,
            keyswitch: decomposition(7, 2),
            bootstrap: decomposition(30, 1),
            glwe_torus: Torus {
                bits: 64,
                noise_log: 5,
            },
            ..TINY
        },
    ] {
        let parameters = Parameters::unvetted(spec).unwrap();
        let (client, servers) = generate_keys(
            parameters,
            &[vec![Device::cpu()], testing::devices()].concat(),
        );
        let plaintexts: Vec<_> = (0..parameters.plaintext_modulus()).collect();
        let reversed: Vec<_> = plaintexts.iter().rev().copied().collect();
        let (table, input) = (
            Table::from_values(&reversed),
            client.encrypt(&plaintexts).unwrap(),
        );
        let expected = servers[0].apply(&table, &input).unwrap();
        assert_eq!(client.decrypt(&expected).unwrap(), reversed, "{spec:?}");
        for server in &servers[1..] {
            let output = server.apply(&table, &input).unwrap();
            assert!(
                output.words().unwrap() == expected.words().unwrap(),
                "{spec:?}, {server:?}"
            );
        }
    }
}

#[test]
fn raw_keys_with_a_wrong_layout_are_rejected() {
    let key = ClientKey::generate(with_lwe_dimension(Parameters::KS32, 1))
        .unwrap()
        .server_key()
        .unwrap();
    let (keyswitch, bootstrap) = (
        key.keyswitch_words().unwrap(),
        key.bootstrap_words().unwrap(),
    );
    let import_key =
        |keyswitch| ServerKey::from_words(*key.keyset(), keyswitch, bootstrap.to_vec());
    assert!(
        import_key(keyswitch.to_vec())
            .unwrap()
            .bootstrap_words()
            .unwrap()
            == bootstrap
    );
    assert!(matches!(
        import_key(keyswitch[1..].to_vec()),
        Err(Error::Length { .. })
    ));
    let unshifted = keyswitch.iter().map(|word| word >> 32).collect();
    assert!(
        import_key(unshifted)
            .unwrap_err()
            .to_string()
            .contains("upper half")
    );
    assert!(ClientKey::from_bits(*key.keyset(), &[2u8], &[0; 2048]).is_err());
}

#[test]
fn threads_share_a_server() {
    let (client, servers) = generate_keys(
        with_lwe_dimension(Parameters::CLASSIC, 2),
        &testing::devices(),
    );
    for server in servers {
        (0..4).into_par_iter().for_each(|value| {
            let output = server.apply(
                &Table::from_fn(|x| 15 - x),
                &client.encrypt(&[value]).unwrap(),
            );
            assert_eq!(client.decrypt(&output.unwrap()).unwrap(), [15 - value]);
        });
    }
}

/// Each round packs pairs of earlier results, which gives the largest noise level, and applies random
/// tables. `CYCLOTOME_PARAMETERS` overrides the default parameter set, `classic`.
#[test]
#[ignore = "needs a GPU"]
fn gpu_a_million_chained_bootstraps_are_correct() {
    const BATCH_SIZE: usize = 8448;
    let gpu = testing::gpu().expect("this test needs a GPU");
    let name = std::env::var("CYCLOTOME_PARAMETERS");
    let parameters = name.map_or(Parameters::CLASSIC, |name| name.parse().unwrap());
    let (client, servers) = generate_keys(parameters, std::slice::from_ref(&gpu));
    let modulus = parameters.message_modulus();
    let mut clear = random_values(0, BATCH_SIZE, modulus);
    let mut state = client
        .encrypt_at_most(modulus - 1, &clear)
        .unwrap()
        .to_device(&gpu)
        .unwrap();
    for round in 1..=1_000_000usize.div_ceil(BATCH_SIZE) as u64 {
        let generate = |stream, count, modulus| random_values(4 * round + stream, count, modulus);
        let indices = |stream, len| {
            generate(stream, BATCH_SIZE, len)
                .into_iter()
                .map(|index| index as usize)
        };
        let entries = generate(0, 64 * parameters.plaintext_modulus() as usize, modulus);
        let entries: Vec<_> = entries
            .chunks(parameters.plaintext_modulus() as usize)
            .collect();
        let tables: Vec<_> = entries
            .iter()
            .map(|entries| Table::from_values(entries))
            .collect();
        let (table_indices, pair_indices): (Vec<_>, Vec<_>) =
            indices(1, 64).zip(indices(2, BATCH_SIZE as u64)).unzip();

        let pairs = [
            (modulus as i64, &state),
            (1, &state.select(&pair_indices).unwrap()),
        ];
        let packed = Ciphertexts::weighted_sum(&pairs, 0).unwrap();
        state = servers[0]
            .apply_each(&tables, &table_indices, &packed)
            .unwrap();
        clear = (0..BATCH_SIZE)
            .map(|i| {
                entries[table_indices[i]][(modulus * clear[i] + clear[pair_indices[i]]) as usize]
            })
            .collect();
        assert!(client.decrypt(&state).unwrap() == clear, "round {round}");
    }
}
