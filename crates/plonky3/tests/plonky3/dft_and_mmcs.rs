//! Compares `Dft` and `Mmcs` with Plonky3's implementations.

use crate::airs::Recurrence;
use crate::proofs::{DefaultSuite, fri_parameters};
use crate::to_json;
use cyclotome_plonky3::{Builder, Device, Dft, HashSuite, Keccak, Mmcs, Poseidon2, Result, Val};
use cyclotome_runtime::testing::devices;
use p3_baby_bear::{
    BabyBear, Poseidon2BabyBear, default_babybear_poseidon2_16, default_babybear_poseidon2_24,
};
use p3_challenger::DuplexChallenger;
use p3_commit::{ExtensionMmcs, Mmcs as _};
use p3_dft::{Radix2Bowers, TwoAdicSubgroupDft};
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_goldilocks::Goldilocks;
use p3_koala_bear::KoalaBear;
use p3_matrix::Matrix;
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_poseidon2::ExternalLayerConstants;
use p3_symmetric::{PaddingFreeSponge, Permutation, TruncatedPermutation};
use p3_uni_stark::StarkConfig;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

fn random_matrix<V: Val>(rows: usize, width: usize) -> RowMajorMatrix<V> {
    let mut rng = SmallRng::seed_from_u64((rows * width) as u64);
    RowMajorMatrix::new(
        (0..rows * width)
            .map(|_| V::from_u64(rng.random()))
            .collect(),
        width,
    )
}

fn run_all_transforms<V: Val>(
    dft: &impl TwoAdicSubgroupDft<V>,
    input: &RowMajorMatrix<V>,
) -> [RowMajorMatrix<V>; 5] {
    [
        dft.dft_batch(input.clone()).to_row_major_matrix(),
        dft.idft_batch(input.clone()),
        dft.coset_dft_batch(input.clone(), V::GENERATOR)
            .to_row_major_matrix(),
        dft.coset_idft_batch(input.clone(), V::GENERATOR),
        dft.coset_lde_batch(input.clone(), 2, V::GENERATOR)
            .to_row_major_matrix(),
    ]
}

#[test]
fn transforms_equal_plonky3s() {
    fn check_field<V: Val>(dft: &Dft) {
        for input in [
            random_matrix::<V>(1, 2),
            random_matrix(8, 1),
            random_matrix(256, 5),
        ] {
            assert_eq!(
                run_all_transforms(dft, &input),
                run_all_transforms(&Radix2Bowers, &input)
            );
        }
    }
    for dft in devices().iter().map(Dft::new) {
        check_field::<BabyBear>(&dft);
        check_field::<Goldilocks>(&dft);
    }
}

fn check_trees<H: HashSuite + Default>() {
    let cases: [(&[_], _); 3] = [
        (&[(1, 3)], 2),
        (&[(4, 9), (32, 21), (8, 1), (32, 2)], 2),
        (&[(13, 5), (4, 2), (7, 40)], 0),
    ];
    for device in &devices() {
        for (sizes, cap_height) in cases {
            let matrices: Vec<_> = sizes
                .iter()
                .map(|&(rows, width)| random_matrix::<H::Val>(rows, width))
                .collect();
            let dimensions: Vec<_> = matrices.iter().map(Matrix::dimensions).collect();
            let (mmcs, reference) = (
                Mmcs::without_hiding(device, &H::default(), cap_height),
                H::default().mmcs(cap_height),
            );
            let ((cap, data), (expected_cap, expected)) =
                (mmcs.commit(matrices.clone()), reference.commit(matrices));
            assert_eq!(to_json(&cap), to_json(&expected_cap));

            let last = mmcs.get_max_height(&data) - 1;
            let opening = mmcs.open_batch(last, &data);
            assert_eq!(
                to_json(&opening),
                to_json(&reference.open_batch(last, &expected))
            );
            mmcs.verify_batch(&cap, &dimensions, last, (&opening).into())
                .unwrap();

            let indices = [last, 0, last / 2, last];
            let (rows, proof) = mmcs.open_multi_batch(&indices, &data);
            assert_eq!(
                to_json(&(&rows, &proof)),
                to_json(&reference.open_multi_batch(&indices, &expected))
            );
            mmcs.verify_multi_batch(&cap, &dimensions, &indices, &rows, &proof)
                .unwrap();
        }
    }
}

/// Covers the hash suites that the tests of complete proofs do not.
#[test]
fn trees_equal_plonky3s() {
    check_trees::<Poseidon2<BabyBear, 16, 16>>();
    check_trees::<Poseidon2<KoalaBear, 24, 16>>();
    check_trees::<Poseidon2<Goldilocks, 8, 8>>();
    check_trees::<Keccak<KoalaBear>>();
}

#[test]
#[should_panic(expected = "lower the cap height")]
fn commit_panics_for_a_matrix_shorter_than_the_cap() {
    let mmcs = Mmcs::without_hiding(&Device::cpu(), &DefaultSuite::default(), 2);
    mmcs.commit(vec![random_matrix(8, 1), random_matrix(2, 1)]);
}

/// Also checks that a configuration built without this crate accepts the proof.
#[test]
fn plonky3s_prover_with_dft_and_mmcs_produces_the_same_proof() -> Result<()> {
    macro_rules! config {
        ($dft:expr, $mmcs:expr) => {{
            let fri = FriParameters {
                num_queries: 12,
                query_proof_of_work_bits: 0,
                ..FriParameters::new_benchmark(ExtensionMmcs::new($mmcs))
            };
            let challenger = DuplexChallenger::<_, _, 24, 16>::new(default_babybear_poseidon2_24());
            StarkConfig::new(TwoAdicFriPcs::new($dft, $mmcs, fri), challenger)
        }};
    }
    let (device, air) = (devices().remove(0), Recurrence::fibonacci(32));
    let (trace, public_values) = air.generate_statement();
    let (prover, _) =
        Builder::without_hiding(DefaultSuite::default(), fri_parameters(1, 1, 0)).build(&device)?;
    let proof = prover.prove(&air, &trace, &public_values)?;

    let sponge = PaddingFreeSponge::new(default_babybear_poseidon2_24());
    let mmcs = MerkleTreeMmcs::new(
        sponge,
        TruncatedPermutation::new(default_babybear_poseidon2_16()),
        0,
    );
    p3_uni_stark::verify(
        &config!(Default::default(), mmcs.clone()),
        &air,
        &proof,
        &public_values,
    )
    .unwrap();

    let mmcs = Mmcs::without_hiding(&device, &DefaultSuite::default(), 0);
    let config: StarkConfig<_, <BabyBear as Val>::Challenge, _> =
        config!(Dft::new(&device), mmcs.clone());
    assert_eq!(
        to_json(&p3_uni_stark::prove(&config, &air, trace, &public_values).unwrap()),
        to_json(&proof)
    );
    Ok(())
}

#[test]
fn custom_round_constants_are_used_and_validated() -> Result<()> {
    let mut rng = SmallRng::seed_from_u64(1);
    let (wide, narrow) = (
        ExternalLayerConstants::new_from_rng(8, &mut rng),
        ExternalLayerConstants::new_from_rng(8, &mut rng),
    );
    let partial: [BabyBear; 22] = rng.random();
    let hash = DefaultSuite::new((&wide, &partial), (&narrow, &partial[..13]))?;

    let state = rng.random();
    let expected = Poseidon2BabyBear::<24>::new(wide.clone(), partial.to_vec()).permute(state);
    assert_eq!(hash.challenger().permutation.permute(state), expected);
    for device in &devices() {
        let cap = Mmcs::without_hiding(device, &hash, 0)
            .commit_matrix(random_matrix(4, 20))
            .0;
        assert_eq!(cap, hash.mmcs(0).commit_matrix(random_matrix(4, 20)).0);
    }

    let six_full_rounds = ExternalLayerConstants::new_from_rng(6, &mut rng);
    assert!(DefaultSuite::new((&wide, &partial), (&six_full_rounds, &partial)).is_err());
    assert!(DefaultSuite::new((&wide, &partial[..20]), (&narrow, &partial)).is_err());
    Ok(())
}
