//! Parameters, key generation, encryption and decryption.

use std::collections::HashSet;

use cyclotome_fhe::{
    Ciphertexts, ClientKey, Decomposition, Error, Parameters, Specification, Torus,
};

use crate::support::{TINY, compute_phase, random_values, tiny_parameters};

#[test]
fn named_sets_are_within_the_limits_and_parse_from_their_names() {
    for (name, parameters) in Parameters::NAMED {
        assert_eq!(
            Parameters::unvetted(*parameters.specification())
                .unwrap()
                .name(),
            Some(name)
        );
        assert_eq!(
            parameters.to_string().parse::<Parameters>().unwrap(),
            parameters
        );
    }
    assert_eq!(tiny_parameters().name(), None);
    assert!(
        "fast"
            .parse::<Parameters>()
            .unwrap_err()
            .to_string()
            .contains("classic, ks32")
    );
}

#[test]
fn unsupported_parameters_are_rejected_with_the_reason() {
    let decomposition = |base_log, levels| Decomposition { base_log, levels };
    let oversized = Specification {
        polynomial_size: 16_384,
        glwe_dimension: 4,
        lwe_dimension: 4096,
        ..TINY
    };
    for (spec, reason) in [
        (
            Specification {
                polynomial_size: 1000,
                ..TINY
            },
            "power of two",
        ),
        (
            Specification {
                glwe_dimension: usize::MAX,
                ..TINY
            },
            "`glwe_dimension`",
        ),
        (
            Specification {
                group_size: 0,
                ..TINY
            },
            "invalid `group_size`",
        ),
        (
            Specification {
                group_size: 3,
                ..TINY
            },
            "multiple",
        ),
        (
            Specification {
                carry_bits: u32::MAX,
                ..TINY
            },
            "`message_bits + carry_bits`",
        ),
        (
            Specification {
                lwe_torus: Torus {
                    bits: 48,
                    noise_log: 1,
                },
                ..TINY
            },
            "32 or 64",
        ),
        (
            Specification {
                lwe_torus: Torus {
                    bits: 32,
                    noise_log: 31,
                },
                ..TINY
            },
            "`lwe_torus.noise_log`: expected at most 30, got 31",
        ),
        (
            Specification {
                bootstrap: decomposition(1 << 31, 2),
                ..TINY
            },
            "`bootstrap.base_log * bootstrap.levels`",
        ),
        (
            Specification {
                keyswitch: decomposition(8, 2),
                ..TINY
            },
            "`keyswitch.base_log`: expected at most 7",
        ),
        (
            Specification {
                keyswitch: decomposition(7, 4),
                ..oversized
            },
            "2^24",
        ),
        (
            Specification {
                bootstrap: decomposition(33, 1),
                ..TINY
            },
            "`bootstrap.base_log`: expected at most 32",
        ),
        (oversized, "4 GiB"),
    ] {
        let message = Parameters::unvetted(spec).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn every_plaintext_round_trips() {
    for (_, parameters) in Parameters::NAMED {
        let client = ClientKey::generate(parameters).unwrap();
        let plaintexts: Vec<_> = (0..parameters.plaintext_modulus()).collect();
        assert_eq!(
            client
                .decrypt(&client.encrypt(&plaintexts).unwrap())
                .unwrap(),
            plaintexts
        );
        assert!(
            client
                .decrypt(&client.encrypt(&[]).unwrap())
                .unwrap()
                .is_empty()
        );
    }
}

#[test]
fn out_of_range_values_are_rejected() {
    let client = ClientKey::generate(Parameters::CLASSIC).unwrap();
    assert!(matches!(
        client.encrypt(&[1, 16]),
        Err(Error::Value {
            index: 1,
            value: 16,
            max: 15,
            ..
        })
    ));
    assert!(matches!(
        client.encrypt_at_most(3, &[4]),
        Err(Error::Value { max: 3, .. })
    ));
    assert!(matches!(
        client.encrypt_at_most(16, &[4]),
        Err(Error::Degree { .. })
    ));
}

#[test]
fn decryption_with_the_wrong_key_fails() {
    let [client, other_client] = [(); 2].map(|()| ClientKey::generate(tiny_parameters()).unwrap());
    let ciphertexts = other_client.encrypt(&[0; 64]).unwrap();
    assert!(matches!(
        client.decrypt(&ciphertexts),
        Err(Error::WrongKey { .. })
    ));

    let words = ciphertexts.words().unwrap().into_owned();
    let relabelled =
        Ciphertexts::from_words(*client.keyset(), words, ciphertexts.bounds().to_vec());
    assert!(matches!(
        client.decrypt(&relabelled.unwrap()),
        Err(Error::Undecryptable { .. })
    ));
}

#[test]
fn secret_key_bits_are_balanced_and_omitted_from_debug_output() {
    let client = ClientKey::generate(Parameters::CLASSIC).unwrap();
    for secret in [client.small_secret(), client.large_secret()] {
        let hamming_weight_deviation =
            secret.iter().sum::<u64>() as f64 - secret.len() as f64 / 2.0;
        assert!(hamming_weight_deviation.abs() < 3.5 * (secret.len() as f64).sqrt());
    }
    assert_eq!(
        format!("{client:?}"),
        format!("ClientKey(classic key {:032x})", client.keyset().id)
    );
}

#[test]
fn each_encryption_has_fresh_masks_and_fresh_noise_with_the_expected_variance() {
    let client = ClientKey::generate(Parameters::CLASSIC).unwrap();
    let (mut masks, mut noises) = (HashSet::new(), Vec::new());
    for _ in 0..2 {
        for row in client
            .encrypt(&[0; 2000])
            .unwrap()
            .words()
            .unwrap()
            .chunks(2049)
        {
            assert!(masks.insert(row[0]));
            noises.push(compute_phase(client.large_secret(), row) as i64 as f64 / 2f64.powi(17));
        }
    }
    assert!(
        noises[..2000]
            .iter()
            .zip(&noises[2000..])
            .filter(|(a, b)| a == b)
            .count()
            < 10
    );
    assert!(noises.iter().all(|noise| noise.abs() <= 1.0));
    let variance = noises.iter().map(|noise| noise * noise).sum::<f64>() / 4000.0;
    assert!((3.0 * variance - 1.0).abs() < 0.1, "{variance}");
}

#[test]
fn lists_are_sliced_and_concatenated() {
    let client = ClientKey::generate(tiny_parameters()).unwrap();
    let clear = random_values(1, 9, 4);
    let list = client.encrypt(&clear).unwrap();
    let parts = [4..9, 0..0, 0..4].map(|range| list.slice(range).unwrap());
    let concatenated = Ciphertexts::concat(&parts).unwrap();
    assert_eq!(
        client.decrypt(&concatenated).unwrap(),
        [&clear[4..], &clear[..4]].concat()
    );
    assert!(list.slice(3..10).is_err());

    let other_key_list = ClientKey::generate(tiny_parameters())
        .unwrap()
        .encrypt(&[0])
        .unwrap();
    assert!(matches!(
        Ciphertexts::concat(&[list, other_key_list]),
        Err(Error::WrongKey { .. })
    ));
}
