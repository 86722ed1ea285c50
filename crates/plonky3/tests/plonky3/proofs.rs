//! Complete proofs: they equal Plonky3's, and its verifier accepts them only for a valid trace.

use crate::airs::{Recurrence, Statement};
use crate::to_json;
use cyclotome_plonky3::{Builder, Config, HashSuite, Keccak, Poseidon2, Result};
use cyclotome_runtime::testing::{devices, gpu};
use p3_air::symbolic::SymbolicAirBuilder;
use p3_air::{Air, DebugConstraintBuilder};
use p3_baby_bear::{BabyBear, GenericPoseidon2LinearLayersBabyBear};
use p3_field::PrimeCharacteristicRing;
use p3_fri::FriParameters;
use p3_goldilocks::Goldilocks;
use p3_koala_bear::KoalaBear;
use p3_matrix::Matrix;
use p3_poseidon2_air::{Poseidon2Air, RoundConstants};
use p3_uni_stark::{
    QuotientAir, VerifierConstraintFolder, prove_with_preprocessed, setup_preprocessed, verify,
    verify_with_preprocessed,
};
use rand::SeedableRng;
use rand::rngs::SmallRng;

pub type DefaultSuite = Poseidon2<BabyBear, 24, 16>;

/// Returns FRI parameters without proofs of work, for which the proof has the same bytes as Plonky3's.
pub fn fri_parameters(
    log_blowup: usize,
    max_log_arity: usize,
    log_final_poly_len: usize,
) -> FriParameters<()> {
    FriParameters {
        log_blowup,
        max_log_arity,
        log_final_poly_len,
        num_queries: 12,
        query_proof_of_work_bits: 0,
        ..FriParameters::new_benchmark(())
    }
}

fn assert_equals_plonky3<H: HashSuite, A>(
    builder: &Builder<H>,
    air: &A,
    (trace, public_values): Statement<H::Val>,
) -> Result<()>
where
    A: QuotientAir<Config<H>>
        + Air<SymbolicAirBuilder<H::Val>>
        + for<'a> Air<DebugConstraintBuilder<'a, H::Val>>
        + for<'a> Air<VerifierConstraintFolder<'a, Config<H>>>,
{
    let (config, rows) = (builder.config()?, trace.height());
    let (data, expected_key) = setup_preprocessed(&config, air, rows.ilog2() as usize)
        .unwrap()
        .unzip();
    let expected =
        prove_with_preprocessed(&config, air, trace.clone(), &public_values, data.as_ref())
            .unwrap();
    let mut invalid_trace = trace.clone();
    invalid_trace.values[(rows - 1) * trace.width + 1] += H::Val::TWO;
    for device in &devices() {
        let (prover, _) = builder.clone().build(device)?;
        let proof = prover.prove(air, &trace, &public_values)?;
        assert!(
            to_json(&proof) == to_json(&expected),
            "{rows} rows on {device}"
        );

        let prepared = prover.prepare(air, rows)?;
        let key = prepared.verifier_key();
        assert_eq!(key.is_some(), expected_key.is_some());
        verify_with_preprocessed(&config, air, &proof, &public_values, key.as_ref()).unwrap();
        let proof = prepared.prove(&invalid_trace, &public_values)?;
        assert!(
            verify_with_preprocessed(&config, air, &proof, &public_values, expected_key.as_ref())
                .is_err()
        );
    }
    Ok(())
}

fn check_recurrence<H: HashSuite>(builder: &Builder<H>, air: Recurrence) -> Result<()> {
    assert_equals_plonky3(builder, &air, air.generate_statement())
}

/// An AIR with high-degree constraints, and with preprocessed and periodic columns.
const FULL_FEATURED_AIR: Recurrence = Recurrence {
    rows: 64,
    degree: 4,
    preprocessed_rows: 2,
    periods: &[4, 1, 16],
};

fn check_hash_suite<H: HashSuite + Default>() -> Result<()> {
    check_recurrence(
        &Builder::without_hiding(H::default(), fri_parameters(1, 2, 1)).cap_height(1),
        FULL_FEATURED_AIR,
    )?;

    // With proofs of work, Plonky3 may find another witness. The devices must still agree.
    let fri = FriParameters {
        batch_proof_of_work_bits: 3,
        commit_proof_of_work_bits: 2,
        query_proof_of_work_bits: 7,
        ..fri_parameters(1, 1, 0)
    };
    let air = Recurrence::fibonacci(16);
    let (trace, public_values) = air.generate_statement();
    let mut proofs = Vec::new();
    for device in &devices() {
        let (prover, config) = Builder::without_hiding(H::default(), fri.clone())
            .ood_proof_of_work_bits(4)
            .build(device)?;
        let proof = prover.prove(&air, &trace, &public_values)?;
        verify(&config, &air, &proof, &public_values).unwrap();
        proofs.push(to_json(&proof));
    }
    assert!(proofs.iter().all(|proof| *proof == proofs[0]));
    Ok(())
}

#[test]
fn poseidon2_proofs_equal_plonky3s() -> Result<()> {
    check_hash_suite::<DefaultSuite>()?;
    check_hash_suite::<Poseidon2<KoalaBear, 16, 16>>()?;
    check_hash_suite::<Poseidon2<Goldilocks, 12, 8>>()
}

#[test]
fn keccak_proofs_equal_plonky3s() -> Result<()> {
    check_hash_suite::<Keccak<BabyBear>>()?;
    check_hash_suite::<Keccak<Goldilocks>>()
}

#[test]
fn proofs_equal_plonky3s_for_heights_from_one_row() -> Result<()> {
    let builder = Builder::without_hiding(DefaultSuite::default(), fri_parameters(1, 1, 0));
    [1, 2, 4, 8, 1024]
        .into_iter()
        .try_for_each(|rows| check_recurrence(&builder, Recurrence::fibonacci(rows)))
}

#[test]
fn proofs_equal_plonky3s_for_each_blowup_arity_and_cap_height() -> Result<()> {
    for (log_blowup, max_log_arity, log_final_poly_len, cap_height) in
        [(1, 3, 0, 0), (2, 1, 5, 2), (3, 4, 2, 4), (1, 9, 0, 20)]
    {
        let builder = Builder::without_hiding(
            DefaultSuite::default(),
            fri_parameters(log_blowup, max_log_arity, log_final_poly_len),
        );
        check_recurrence(&builder.cap_height(cap_height), FULL_FEATURED_AIR)?;
    }
    Ok(())
}

#[test]
fn proofs_equal_plonky3s_for_each_degree_and_kind_of_fixed_column() -> Result<()> {
    let builder = Builder::without_hiding(DefaultSuite::default(), fri_parameters(1, 1, 0));
    let cases: [(_, _, _, &[_]); 5] = [
        (8, 3, 0, &[]),
        (8, 9, 1, &[]),
        (2, 5, 2, &[2]),
        (16, 1, 0, &[16, 2]),
        (1, 3, 1, &[1]),
    ];
    for (rows, degree, preprocessed_rows, periods) in cases {
        check_recurrence(
            &builder,
            Recurrence {
                rows,
                degree,
                preprocessed_rows,
                periods,
            },
        )?;
    }
    Ok(())
}

#[test]
fn keccak_air_proof_equals_plonky3s() -> Result<()> {
    let air = p3_keccak_air::KeccakAir {};
    let trace = air.generate_random_trace_rows(1, 0);
    assert_equals_plonky3(
        &Builder::without_hiding(DefaultSuite::default(), fri_parameters(1, 1, 0)),
        &air,
        (trace, vec![]),
    )
}

#[test]
fn blake3_air_proof_equals_plonky3s() -> Result<()> {
    let air = p3_blake3_air::Blake3Air {};
    let trace = air.generate_random_trace_rows(4, 0);
    assert_equals_plonky3(
        &Builder::without_hiding(DefaultSuite::default(), fri_parameters(1, 1, 0)),
        &air,
        (trace, vec![]),
    )
}

fn new_poseidon2_air()
-> Poseidon2Air<BabyBear, GenericPoseidon2LinearLayersBabyBear, 16, 7, 1, 4, 13> {
    Poseidon2Air::new(RoundConstants::from_rng(&mut SmallRng::seed_from_u64(1)))
}

#[test]
fn poseidon2_air_proof_equals_plonky3s() -> Result<()> {
    let air = new_poseidon2_air();
    let trace = air.generate_random_trace_rows(16, 0);
    assert_equals_plonky3(
        &Builder::without_hiding(DefaultSuite::default(), fri_parameters(1, 1, 0)),
        &air,
        (trace, vec![]),
    )
}

#[test]
#[ignore = "needs a GPU"]
fn large_gpu_proofs_are_accepted() -> Result<()> {
    let device = gpu().expect("this test needs a GPU");
    let (prover, config) =
        Builder::without_hiding(DefaultSuite::default(), FriParameters::new_benchmark(()))
            .build(&device)?;
    let air = Recurrence::fibonacci(1 << 22);
    let (trace, public_values) = air.generate_statement();
    verify(
        &config,
        &air,
        &prover.prove(&air, &trace, &public_values)?,
        &public_values,
    )
    .unwrap();

    // This trace is wide enough to be uploaded in several column tiles.
    let air = p3_keccak_air::KeccakAir {};
    let proof = prover.prove(&air, &air.generate_random_trace_rows(600, 0), &[])?;
    verify(&config, &air, &proof, &[]).unwrap();

    // This AIR spills slots, and the trace has more rows than such a launch has threads.
    let air = new_poseidon2_air();
    let mut trace = air.generate_random_trace_rows(16, 0);
    trace.values = trace.values.repeat(1 << 13);
    let proof = prover.prove(&air, &trace, &[])?;
    verify(&config, &air, &proof, &[]).unwrap();
    Ok(())
}
