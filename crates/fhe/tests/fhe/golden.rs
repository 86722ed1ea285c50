//! Golden hashes of results, which must be identical across devices, kernels, batch sizes and releases.

use cyclotome_fhe::{Bounds, Ciphertexts, Keyset, Parameters, Regime, ServerKey, Table};
use cyclotome_runtime::{DeviceId, testing};

use crate::support::with_lwe_dimension;

/// Derives pseudorandom words from `label`. They serve as keys and ciphertexts, which need not decrypt here.
fn derive_words(label: &str, count: usize) -> Vec<u64> {
    let mut bytes = vec![0; 8 * count];
    blake3::Hasher::new()
        .update(label.as_bytes())
        .finalize_xof()
        .fill(&mut bytes);
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u64::from_le_bytes(word))
        .collect()
}

fn compute_digest(words: &[u64]) -> String {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    blake3::hash(&bytes).to_hex()[..16].to_owned()
}

/// Checks the digests of a keyswitch and of a full bootstrap on every device.
fn check_digests(parameters: Parameters, keyswitch_digest: &str, bootstrap_digest: &str) {
    let keyset = Keyset {
        parameters: with_lwe_dimension(parameters, 8),
        id: 0,
    };
    let spec = keyset.parameters.specification();
    let (lwe_size, glwe_size) = (spec.large_dimension() + 1, spec.glwe_dimension + 1);
    let ggsw_count = if spec.group_size == 1 {
        8
    } else {
        (8 / spec.group_size) << spec.group_size
    };
    let mut keyswitch = derive_words(
        "keyswitch",
        spec.large_dimension() * spec.keyswitch.levels as usize * 9,
    );
    keyswitch
        .iter_mut()
        .for_each(|word| *word &= u64::MAX << (64 - spec.lwe_torus.bits));
    let bootstrap_len =
        ggsw_count * spec.bootstrap.levels as usize * glwe_size.pow(2) * spec.polynomial_size;
    let key =
        ServerKey::from_words(keyset, keyswitch, derive_words("bootstrap", bootstrap_len)).unwrap();

    let modulus = parameters.plaintext_modulus();
    let bounds = vec![
        Bounds {
            degree: modulus as u8 - 1,
            noise_level: 1
        };
        2
    ];
    let input =
        Ciphertexts::from_words(keyset, derive_words("input", 2 * lwe_size), bounds).unwrap();
    let table = Table::from_fn(|x| (x * x + 1) % modulus);
    for device in testing::devices_and_baselines() {
        let mut server = key.load(&device).unwrap();
        let keyswitched = server.keyswitch(&input).unwrap();
        assert_eq!(
            compute_digest(&keyswitched.words().unwrap()),
            keyswitch_digest,
            "keyswitch of {parameters} on {device}"
        );
        let batch_sizes: &[usize] = match device.id() {
            DeviceId::Gpu(_) => &[2, 33, 133, 265, 1100],
            _ => &[3],
        };
        for regime in [Regime::Auto, Regime::Throughput, Regime::Latency] {
            server.set_regime(regime);
            for &batch_size in batch_sizes {
                let input_indices: Vec<_> = (0..batch_size)
                    .map(|index| index.count_ones() as usize % 2)
                    .collect();
                let output = server
                    .apply(&table, &input.select(&input_indices).unwrap())
                    .unwrap();
                let output = output.words().unwrap();
                let context =
                    format!("{parameters} on {device}, {regime:?}, {batch_size} ciphertexts");
                assert_eq!(
                    compute_digest(&output[..2 * lwe_size]),
                    bootstrap_digest,
                    "{context}"
                );
                for (row, input_index) in output.chunks(lwe_size).zip(input_indices) {
                    assert!(
                        row == &output[input_index * lwe_size..][..lwe_size],
                        "{context}"
                    );
                }
            }
        }
    }
}

#[test]
fn classic_results_match_the_golden_digests() {
    check_digests(Parameters::CLASSIC, "1e5b2a139a17b10d", "7460ea5a6814e6df");
}

/// Only the keyswitch digest differs from the classic set's: the modulus switch rounds the difference away.
#[test]
fn ks32_results_match_the_golden_digests() {
    check_digests(Parameters::KS32, "f4c8ad073e098b54", "7460ea5a6814e6df");
}

#[test]
fn multi_bit_results_match_the_golden_digests() {
    check_digests(
        Parameters::MULTI_BIT,
        "4618dae515f9b4fd",
        "d90d452097072a3b",
    );
}

#[test]
fn classic_1_1_results_match_the_golden_digests() {
    check_digests(
        Parameters::CLASSIC_1_1,
        "387ef115155db4be",
        "6d02fbe0f0eaea00",
    );
}

#[test]
fn classic_3_3_results_match_the_golden_digests() {
    check_digests(
        Parameters::CLASSIC_3_3,
        "961734a0ad170f39",
        "716ba857790ab72c",
    );
}
