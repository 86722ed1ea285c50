//! Compares Poseidon2 with Plonky3's implementation and with the paper's definition, and tests grinding.

use crate::samples::{assert_canonical, elements};
use cyclotome_math::simd::hash::BATCH_LEN;
use cyclotome_math::simd::instruction_sets;
use cyclotome_runtime::Device;
use cyclotome_runtime::testing::devices;
use cyclotome_zk::field::{BabyBear, Field, Goldilocks, KoalaBear, PrimeField};
use cyclotome_zk::hash::{Poseidon2, Poseidon2Field};
use cyclotome_zk::{Error, Result};
use p3_field::PrimeField64;
use p3_symmetric::Permutation;
use std::array::from_fn;

/// Wraps a Plonky3 `permutation` over `P` as a function on states over the same field `F`.
pub fn wrap_plonky3_permutation<F: PrimeField, P: PrimeField64, const W: usize>(
    permutation: impl Permutation<[P; W]>,
) -> impl Fn([F; W]) -> [F; W] {
    move |state| {
        let permuted = permutation.permute(state.map(|x| P::from_u64(x.to_limbs()[0])));
        permuted.map(|x| F::from_u64(x.as_canonical_u64()))
    }
}

/// Returns one batch of states of edge-case values. States at even indices repeat one value.
fn generate_states<F: Field, const W: usize>() -> Vec<[F; W]> {
    let values = elements::<F>(BATCH_LEN * W, 1);
    let state = |i: usize| from_fn(|j| values[if i.is_multiple_of(2) { i } else { i * W + j }]);
    (0..BATCH_LEN - 1)
        .map(state)
        .chain([[F::ZERO; W]])
        .collect()
}

/// Compares the scalar implementation, and the batched one on each instruction set, with `oracle`.
fn assert_matches_oracle<F: Poseidon2Field<W>, const W: usize>(
    permutation: &Poseidon2<F, W>,
    oracle: impl Fn([F; W]) -> [F; W],
) {
    let states = generate_states::<F, W>();
    let expected: Vec<_> = states.iter().map(|&state| oracle(state)).collect();
    for (mut state, expected) in states.iter().copied().zip(&expected) {
        permutation.permute(&mut state);
        assert_canonical(&state, expected, W);
    }
    for (name, arch) in instruction_sets() {
        let mut batch: [[F; BATCH_LEN]; W] = from_fn(|word| from_fn(|i| states[i][word]));
        F::permute_poseidon2_batch(arch, permutation, &mut batch, BATCH_LEN);
        for (i, expected) in expected.iter().enumerate() {
            assert_canonical(&batch.map(|words| words[i]), expected, (name, W));
        }
    }
}

/// Permutes `state` as the paper defines it, with dense matrix products.
fn permute_by_definition<F: Poseidon2Field<W>, const W: usize>(
    permutation: &Poseidon2<F, W>,
    sbox_degree: u64,
    state: [F; W],
) -> [F; W] {
    let multiply = |matrix: &dyn Fn(usize, usize) -> F, state: [F; W]| -> [F; W] {
        from_fn(|i| (0..W).map(|j| matrix(i, j) * state[j]).sum())
    };
    let external_matrix = |i: usize, j: usize| {
        F::from_u64([2, 3, 1, 1][(W + j - i) % 4] << u32::from(i / 4 == j / 4))
    };
    let diagonal = Poseidon2::<F, W>::diagonal();
    let internal_matrix = |i: usize, j: usize| F::ONE + if i == j { diagonal[i] } else { F::ZERO };
    let full_round = |state: [F; W], constants: &[F; W]| {
        let powers = from_fn(|i| (state[i] + constants[i]).pow(sbox_degree));
        multiply(&external_matrix, powers)
    };
    let partial_round = |mut state: [F; W], &constant: &F| {
        state[0] = (state[0] + constant).pow(sbox_degree);
        multiply(&internal_matrix, state)
    };
    let full_constants = permutation.full_constants();
    let state = multiply(&external_matrix, state);
    let state = full_constants[..4].iter().fold(state, full_round);
    let state = permutation
        .partial_constants()
        .iter()
        .fold(state, partial_round);
    full_constants[4..].iter().fold(state, full_round)
}

fn check_instance<F: Poseidon2Field<W>, P: PrimeField64, const W: usize>(
    sbox_degree: u64,
    plonky3_permutation: impl Permutation<[P; W]>,
) -> Result<()> {
    let default = Poseidon2::<F, W>::default();
    let oracle = wrap_plonky3_permutation::<F, P, W>(plonky3_permutation);
    assert_matches_oracle(&default, &oracle);

    // Edge-case constants and the maximum round count bring the lazy sums closest to their bounds.
    let constants = elements::<F>(8 * W + 32, 2);
    let full_constants = from_fn(|round| from_fn(|i| constants[round * W + i]));
    let custom = Poseidon2::new(full_constants, &constants[8 * W..])?;
    assert_matches_oracle(&custom, |state| {
        permute_by_definition(&custom, sbox_degree, state)
    });

    let state = generate_states::<F, W>()[1];
    for (position, bits) in [(0, 0), (3, 1), (W - 1, 5), (1, 8)] {
        let is_witness = |&candidate: &F| {
            let mut state = state;
            state[position] = candidate;
            oracle(state)[Poseidon2::<F, W>::RATE - 1].to_limbs()[0].trailing_zeros() >= bits
        };
        let min_witness = (0..).map(F::from_u64).find(is_witness);
        for device in &devices() {
            let witness = default.grind(device, state, position, bits)?;
            assert_eq!(Some(witness), min_witness, "{device}");
        }
    }
    Ok(())
}

#[test]
fn babybear_poseidon2_and_grinding_match_the_references() -> Result<()> {
    use p3_baby_bear::{
        BabyBear as P, default_babybear_poseidon2_16, default_babybear_poseidon2_24,
    };
    check_instance::<BabyBear, P, 16>(7, default_babybear_poseidon2_16())?;
    check_instance::<BabyBear, P, 24>(7, default_babybear_poseidon2_24())
}

#[test]
fn koalabear_poseidon2_and_grinding_match_the_references() -> Result<()> {
    use p3_koala_bear::{
        KoalaBear as P, default_koalabear_poseidon2_16, default_koalabear_poseidon2_24,
    };
    check_instance::<KoalaBear, P, 16>(3, default_koalabear_poseidon2_16())?;
    check_instance::<KoalaBear, P, 24>(3, default_koalabear_poseidon2_24())
}

#[test]
fn goldilocks_poseidon2_and_grinding_match_the_references() -> Result<()> {
    use p3_goldilocks::{
        Goldilocks as P, default_goldilocks_poseidon2_8, default_goldilocks_poseidon2_12,
    };
    check_instance::<Goldilocks, P, 8>(7, default_goldilocks_poseidon2_8())?;
    check_instance::<Goldilocks, P, 12>(7, default_goldilocks_poseidon2_12())
}

#[test]
fn partial_round_counts_out_of_range_are_rejected() {
    let full_constants = Poseidon2::<BabyBear, 16>::default().full_constants();
    for rounds in [0, 12, 33] {
        let result = Poseidon2::new(full_constants, &vec![BabyBear::ONE; rounds]);
        assert_eq!(
            result,
            Err(Error::PartialRounds {
                rounds,
                least: 13,
                most: 32
            })
        );
    }
}

#[test]
fn grinding_rejects_a_position_or_difficulty_out_of_range() {
    let permutation = Poseidon2::<BabyBear, 16>::default();
    let grind =
        |position, bits| permutation.grind(&Device::cpu(), [BabyBear::ZERO; 16], position, bits);
    assert_eq!(
        grind(16, 1),
        Err(Error::NoSuchElement {
            position: 16,
            width: 16
        })
    );
    assert_eq!(
        grind(0, 27),
        Err(Error::TooMuchWork {
            bits: 27,
            limit: 26
        })
    );
}
