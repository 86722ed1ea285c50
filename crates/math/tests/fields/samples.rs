//! Test operands at carry boundaries, and conversions to big integers.

use cyclotome_math::field::{Field, Goldilocks, Limbs, PrimeField};
use num_bigint::BigUint;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

pub fn to_biguint(limbs: Limbs) -> BigUint {
    BigUint::from_bytes_le(bytemuck::bytes_of(&limbs))
}

pub fn to_limbs(value: &BigUint) -> Limbs {
    let digits = value.to_u64_digits();
    std::array::from_fn(|i| digits.get(i).copied().unwrap_or(0))
}

pub fn canonical_value<F: PrimeField>(element: F) -> BigUint {
    to_biguint(element.to_limbs())
}

/// Returns integers below `bound`: those next to a 32-bit word boundary, counted from either end, and random
/// ones.
pub fn sample_integers_below(bound: &BigUint) -> Vec<BigUint> {
    let mut rng = StdRng::seed_from_u64(1);
    let powers = (0..bound.bits()).filter(|bit| matches!(bit % 32, 0 | 31));
    let edges =
        powers.flat_map(|bit| [0u8, 1, 2].map(|step| (BigUint::from(1u8) << bit) + step - 1u8));
    let edges = edges.filter(|edge| edge < bound);
    let random = (0..60).map(|_| to_biguint(rng.random()) % bound);
    edges
        .flat_map(|edge| [bound - 1u8 - &edge, edge])
        .chain(random)
        .collect()
}

/// Returns elements whose stored bits are edge cases, including unreduced ones where the field allows them.
pub fn sample_prime_elements<F: PrimeField>() -> Vec<F> {
    let mut patterns = sample_integers_below(&to_biguint(F::MODULUS));
    if F::NAME == Goldilocks::NAME {
        let order = Goldilocks::ORDER;
        patterns.extend([order, order + 1, u64::MAX - 1, u64::MAX].map(BigUint::from));
    }
    let element = |pattern| {
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&to_limbs(pattern))[..size_of::<F>()])
    };
    patterns
        .iter()
        .map(element)
        .chain([F::ONE, -F::ONE])
        .collect()
}

/// Returns elements whose coefficients all equal one edge case, and random combinations of edge cases.
pub fn sample_elements<F: Field>() -> Vec<F> {
    let mut rng = StdRng::seed_from_u64(2);
    let base = sample_prime_elements::<F::Base>();
    let equal = base.iter().map(|&edge| F::from_coefficients(|_| edge));
    let mixed = (0..50 * (F::DEGREE - 1))
        .map(|_| F::from_coefficients(|_| base[rng.random_range(0..base.len())]));
    equal.chain(mixed).collect()
}

/// Asserts that `actual` is bit-identical to the canonical form of `expected`.
#[track_caller]
pub fn assert_canonical<F: Field>(actual: F, expected: F) {
    assert_eq!(actual, expected);
    let reduced = |i: usize| F::Base::from_limbs(expected.coefficients()[i].to_limbs()).unwrap();
    assert_eq!(
        bytemuck::bytes_of(&actual),
        bytemuck::bytes_of(&F::from_coefficients(reduced))
    );
}
