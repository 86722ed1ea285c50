//! Stark252's unreduced forms, at their stated bounds.

use cyclotome_math::field::{PrimeField, Stark252, Stark252Lazy};
use num_bigint::BigUint;

use crate::samples::{
    assert_canonical, sample_elements, sample_integers_below, to_biguint, to_limbs,
};

fn modulus() -> BigUint {
    to_biguint(Stark252::MODULUS)
}

fn sample_lazy_below(bound: BigUint) -> Vec<Stark252Lazy> {
    sample_integers_below(&bound)
        .iter()
        .map(|value| Stark252Lazy(to_limbs(value)))
        .collect()
}

fn sample_lazy() -> Vec<Stark252Lazy> {
    sample_lazy_below(BigUint::from(1u8) << 256)
}

fn residue(value: Stark252Lazy) -> Stark252 {
    Stark252::from_montgomery(to_limbs(&(to_biguint(value.0) % modulus())))
}

#[track_caller]
fn assert_lazy(actual: Stark252Lazy, expected: Stark252, bound: u8) {
    assert_eq!(residue(actual), expected);
    assert!(to_biguint(actual.0) < modulus() * bound);
}

#[test]
fn any_lazy_value_reduces_to_its_residue() {
    let multiples =
        (1..32u8).flat_map(|k| [modulus() * k - 1u8, modulus() * k, BigUint::from(k) << 251]);
    for value in multiples
        .map(|value| Stark252Lazy(to_limbs(&value)))
        .chain(sample_lazy())
    {
        assert_canonical(value.reduce(), residue(value));
        assert_lazy(value.shrunk(), residue(value), 2);
    }
}

#[test]
fn any_lazy_value_multiplies_correctly() {
    for factor in sample_elements::<Stark252>() {
        for value in sample_lazy() {
            assert_canonical(value.mul_reduced(factor), residue(value) * factor);
            assert_lazy(value.times(factor), residue(value) * factor, 2);
        }
    }
}

#[test]
fn sums_and_butterflies_are_correct_up_to_31_times_the_modulus() {
    let (small, large, twiddles) = (
        sample_lazy_below(modulus() * 2u8),
        sample_lazy(),
        sample_elements::<Stark252>(),
    );
    for a in sample_lazy_below(modulus() * 29u8) {
        for &b in &small {
            assert_lazy(a.plus(b), residue(a) + residue(b), 31);
            assert_lazy(a.minus(b, 2), residue(a) - residue(b), 31);
        }
        for (&b, &twiddle) in large.iter().zip(&twiddles) {
            let (sum, difference) = a.butterfly(b, twiddle);
            assert_lazy(sum, residue(a) + residue(b) * twiddle, 31);
            assert_lazy(difference, residue(a) - residue(b) * twiddle, 31);
        }
    }
}
