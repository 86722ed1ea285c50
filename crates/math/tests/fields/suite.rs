//! The tests that every field passes.

use cyclotome_math::field::{Field, PrimeField};
use num_bigint::BigUint;

use crate::peers::Peer;
use crate::samples::{
    assert_canonical, canonical_value, sample_elements, sample_integers_below, to_biguint, to_limbs,
};

fn residue<F: PrimeField>(value: BigUint) -> F {
    F::from_limbs(to_limbs(&(value % to_biguint(F::MODULUS)))).unwrap()
}

pub fn matches_reference_library<F: Field, P: Peer<F>>() {
    let elements = sample_elements::<F>();
    for &a in &elements {
        for &b in &elements {
            assert_canonical(a + b, P::import(P::export(a) + P::export(b)));
            assert_canonical(a - b, P::import(P::export(a) - P::export(b)));
            assert_canonical(a * b, P::import(P::export(a) * P::export(b)));
            let factor = b.coefficients()[0];
            assert_canonical(a.mul_base(factor), a * F::from_base(factor));
        }
        assert_canonical(-a, P::import(P::export(F::ZERO) - P::export(a)));
        assert_canonical(a.canonical(), a);
    }
    for log_order in 0..=F::Base::TWO_ADICITY {
        assert_eq!(
            F::Base::root_of_unity(log_order),
            Some(P::root_of_unity(log_order))
        );
    }
}

pub fn inverses_and_powers_satisfy_their_identities<F: Field>() {
    let order = to_biguint(F::Base::MODULUS)
        .pow(F::DEGREE as u32)
        .to_u64_digits();
    for a in sample_elements::<F>() {
        match a.inverse() {
            Some(inverse) => assert_canonical(a * inverse, F::ONE),
            None => assert_canonical(a.inverse_or_zero(), a),
        }
        for (exponent, power) in (0..20).zip(a.powers()) {
            assert_canonical(a.pow(exponent), power);
        }
        assert_canonical(a.pow_limbs(&order), a);
    }
    assert_eq!(F::ZERO.inverse(), None);
}

pub fn arithmetic_matches_big_integers<F: PrimeField>() {
    let elements = sample_elements::<F>();
    for &a in &elements {
        for &b in &elements {
            assert_canonical(a + b, residue(canonical_value(a) + canonical_value(b)));
            assert_canonical(
                a - b,
                residue(canonical_value(a) + to_biguint(F::MODULUS) - canonical_value(b)),
            );
            assert_canonical(a * b, residue(canonical_value(a) * canonical_value(b)));
        }
    }
}

pub fn conversions_round_trip<F: PrimeField>() {
    let order = to_biguint(F::MODULUS);
    for number in sample_integers_below(&order) {
        let element = F::from_limbs(to_limbs(&number)).unwrap();
        assert_eq!(canonical_value(element), number);
        assert_eq!(element.to_string(), number.to_string());
        assert_eq!(F::from_limbs(to_limbs(&(number + &order))), None);
    }
    assert_eq!(F::from_limbs([0, 0, 0, u64::MAX]), None);
    for word in [0, 1, 1 << 32, u64::MAX] {
        assert_canonical(F::from_u64(word), residue(word.into()));
    }
    assert_eq!(canonical_value(F::ONE), 1u8.into());
    assert_eq!(F::ZERO, F::zeroed());
}

pub fn dot_products_match_big_integers<F: PrimeField>() {
    fn check<F: PrimeField, const N: usize>() {
        let elements = sample_elements::<F>();
        let equal = elements.iter().map(|&a| ([a; N], [a; N]));
        let mixed = elements
            .array_windows()
            .copied()
            .zip(elements.array_windows().copied().rev());
        for (left, right) in equal.chain(mixed) {
            let sum = (0..N)
                .map(|i| canonical_value(left[i]) * canonical_value(right[i]))
                .sum();
            assert_canonical(F::dot(left, right), residue(sum));
        }
    }
    check::<F, 1>();
    check::<F, 2>();
    check::<F, 3>();
    check::<F, 4>();
    check::<F, 7>();
    check::<F, 16>();
}

pub fn roots_of_unity_are_primitive<F: PrimeField>() {
    let root = F::root_of_unity(F::TWO_ADICITY).unwrap();
    assert_eq!(
        (1..F::TWO_ADICITY).fold(root, |power, _| power.square()),
        -F::ONE
    );
    assert_eq!(F::root_of_unity(F::TWO_ADICITY + 1), None);
}
