//! Plonky3's and lambdaworks' fields behind one interface.

use std::marker::PhantomData;
use std::ops::{Add, Mul, Sub};

use cyclotome_math::field::{BabyBear, Field, KoalaBear, PrimeField, Stark252};
use lambdaworks_math::field::element::FieldElement;
use lambdaworks_math::field::fields::fft_friendly::stark_252_prime_field::Stark252PrimeField;
use lambdaworks_math::field::traits::IsFFTField;
use lambdaworks_math::unsigned_integer::element::U256;
use p3_field::{ExtensionField, PrimeField32, PrimeField64, TwoAdicField};

/// Another library's version of the field `F`.
pub trait Peer<F: Field> {
    type Element: Add<Output = Self::Element>
        + Sub<Output = Self::Element>
        + Mul<Output = Self::Element>;

    fn export(value: F) -> Self::Element;
    fn import(value: Self::Element) -> F;
    fn root_of_unity(log_order: u32) -> F::Base;
}

pub struct Plonky3<Base, Element = Base>(PhantomData<(Base, Element)>);

impl<F: Field, B: PrimeField64 + TwoAdicField, E: ExtensionField<B>> Peer<F> for Plonky3<B, E> {
    type Element = E;

    fn export(value: F) -> E {
        E::from_basis_coefficients_fn(|i| B::from_u64(value.coefficients()[i].to_limbs()[0]))
    }

    fn import(value: E) -> F {
        let coefficients: &[B] = value.as_basis_coefficients_slice();
        F::from_coefficients(|i| F::Base::from_u64(coefficients[i].as_canonical_u64()))
    }

    fn root_of_unity(log_order: u32) -> F::Base {
        F::Base::from_u64(B::two_adic_generator(log_order as usize).as_canonical_u64())
    }
}

pub struct Lambdaworks;

/// Converts through the stored limbs, which also checks that both libraries use the same Montgomery form.
impl Peer<Stark252> for Lambdaworks {
    type Element = FieldElement<Stark252PrimeField>;

    fn export(value: Stark252) -> Self::Element {
        let [a, b, c, d] = value.montgomery();
        FieldElement::from_raw(U256::from_limbs([d, c, b, a]))
    }

    fn import(value: Self::Element) -> Stark252 {
        let [d, c, b, a] = value.value().limbs;
        Stark252::from_montgomery([a, b, c, d])
    }

    fn root_of_unity(log_order: u32) -> Stark252 {
        Self::import(Stark252PrimeField::get_primitive_root_of_unity(log_order.into()).unwrap())
    }
}

#[test]
fn small_fields_are_stored_as_in_plonky3() {
    for value in [0, 1, 12_345, u32::MAX] {
        assert_eq!(
            BabyBear::new(value).montgomery(),
            p3_baby_bear::BabyBear::new(value).to_unique_u32()
        );
        assert_eq!(
            KoalaBear::new(value).montgomery(),
            p3_koala_bear::KoalaBear::new(value).to_unique_u32()
        );
    }
}
