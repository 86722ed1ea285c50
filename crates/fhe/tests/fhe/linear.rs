//! Transfers, gathers and linear combinations of ciphertexts, on the host and on every device.

use cyclotome_fhe::{
    Bounds, Ciphertexts, ClientKey, Column, Columns, Combination, Error, Parameters, ValueType,
};
use cyclotome_runtime::testing::devices;

/// Returns copies of `list` on each device and on the host.
fn copy_to_all_locations(list: &Ciphertexts) -> Vec<Ciphertexts> {
    let mut lists: Vec<_> = devices()
        .iter()
        .map(|device| list.to_device(device).unwrap())
        .collect();
    lists.push(list.clone());
    lists
}

fn create_combination(terms: &[(i64, usize)], constant: u64) -> Combination {
    Combination {
        terms: terms.to_vec(),
        constant,
    }
}

#[test]
fn combinations_produce_identical_bytes_and_bounds_on_the_host_and_every_device() {
    let client = ClientKey::generate(Parameters::CLASSIC).unwrap();
    let input = client.encrypt_at_most(3, &[3, 1, 2]).unwrap();
    let combinations = [
        create_combination(&[(4, 0), (1, 1)], 0),
        create_combination(&[(1, 2), (-2, 1)], 6),
        create_combination(&[(1, 0); 3], 1),
        create_combination(&[], 9),
    ];
    let bounds = [(15, 5), (9, 3), (10, 3), (9, 0)].map(|(degree, noise_level)| Bounds {
        degree,
        noise_level,
    });
    let expected = input.combine(&combinations).unwrap();
    assert_eq!(client.decrypt(&expected).unwrap(), [13, 6, 10, 9]);
    for input in copy_to_all_locations(&input) {
        let output = input.combine(&combinations).unwrap();
        assert!(output.words().unwrap() == expected.words().unwrap());
        assert_eq!(output.bounds(), bounds);
        assert_eq!(
            output.device().map(|device| device.id()),
            input.device().map(|device| device.id())
        );
        assert_eq!(
            client
                .decrypt(&input.combine(&combinations[3..]).unwrap())
                .unwrap(),
            [9]
        );
        assert!(input.combine(&[]).unwrap().is_empty());
    }
}

#[test]
fn combinations_beyond_the_limits_are_rejected() {
    let client = ClientKey::generate(Parameters::CLASSIC).unwrap();
    let input = client.encrypt_at_most(1, &[0, 1]).unwrap();
    let get_error = |terms: &[_], constant| {
        input
            .combine(&[
                create_combination(&[], 0),
                create_combination(terms, constant),
            ])
            .unwrap_err()
    };
    assert!(matches!(
        get_error(&[(1, 0)], 15),
        Error::Degree {
            index: 1,
            value: 16,
            max: 15
        }
    ));
    assert!(matches!(
        get_error(&[(-2, 0)], 1),
        Error::Degree { value: -1, .. }
    ));
    // Noise levels add linearly. Added in quadrature, this would be 4.2 and pass.
    assert!(matches!(
        get_error(&[(3, 0), (-3, 1)], 3),
        Error::Noise {
            level: 6,
            max: 5,
            ..
        }
    ));
    assert!(matches!(
        get_error(&[(i64::MIN, 0), (i64::MAX, 1)], u64::MAX),
        Error::Degree { .. }
    ));
    assert!(matches!(
        get_error(&[(1, 2)], 0),
        Error::Index {
            index: 2,
            len: 2,
            ..
        }
    ));
    let shorter = input.slice(0..1).unwrap();
    assert!(matches!(
        Ciphertexts::weighted_sum(&[(1, &input), (1, &shorter)], 0),
        Err(Error::Length { .. })
    ));
    assert!(Ciphertexts::weighted_sum(&[], 0).is_err());
}

#[test]
fn list_operations_are_correct_on_every_device() {
    let client = ClientKey::generate(Parameters::CLASSIC).unwrap();
    let decrypt =
        |list: cyclotome_fhe::Result<Ciphertexts>| client.decrypt(&list.unwrap()).unwrap();
    let other = client.encrypt_at_most(2, &[2, 1]).unwrap();
    for list in copy_to_all_locations(&client.encrypt_at_most(4, &[0, 1, 2, 3, 4]).unwrap()) {
        assert_eq!(decrypt(list.select(&[4, 4, 0])), [4, 4, 0]);
        assert_eq!(decrypt(list.replace(&[4, 0], &other)), [1, 1, 2, 3, 2]);
        assert!(matches!(
            list.replace(&[5, 0], &other),
            Err(Error::Index { .. })
        ));
        let tail = list.slice(3..5).unwrap();
        assert_eq!(
            decrypt(Ciphertexts::weighted_sum(&[(2, &tail), (-1, &other)], 2)),
            [6, 9]
        );
        for other in copy_to_all_locations(&other) {
            assert_eq!(
                decrypt(Ciphertexts::concat(&[tail.clone(), other, tail.clone()])),
                [3, 4, 2, 1, 3, 4]
            );
        }

        let column = Column {
            name: "x".into(),
            value_type: ValueType::Block,
            ciphertexts: tail,
        };
        let file = Columns::new(vec![column], true)
            .unwrap()
            .to_bytes()
            .unwrap();
        assert_eq!(
            decrypt(Ok(Columns::from_bytes(&file)
                .unwrap()
                .into_columns()
                .remove(0)
                .ciphertexts)),
            [3, 4]
        );
    }
}
