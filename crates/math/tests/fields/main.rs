//! Tests every field against big integers and against a reference library.

mod lazy;
mod peers;
mod samples;
mod suite;
mod vectors;

use cyclotome_math::field::{
    BabyBear, BabyBear4, Goldilocks, Goldilocks2, KoalaBear, KoalaBear4, Stark252,
};
use p3_field::extension::BinomialExtensionField as Binomial;

use peers::{Lambdaworks, Plonky3};

/// Instantiates the suite for a field and its reference implementation. `prime` adds the prime-field tests.
macro_rules! suite {
    (prime $name:ident: $field:ty, $peer:ty) => {
        suite!($name: $field, $peer, arithmetic_matches_big_integers conversions_round_trip dot_products_match_big_integers roots_of_unity_are_primitive);
    };
    ($name:ident: $field:ty, $peer:ty $(, $($test:ident)+)?) => {
        mod $name {
            use super::*;

            #[test]
            fn matches_reference_library() {
                assert_eq!(<$field as cyclotome_math::field::Field>::NAME, stringify!($name));
                suite::matches_reference_library::<$field, $peer>();
            }

            #[test]
            fn inverses_and_powers_satisfy_their_identities() {
                suite::inverses_and_powers_satisfy_their_identities::<$field>();
            }

            #[test]
            fn vectors_equal_scalars() {
                vectors::assert_equal_to_scalars::<$field>();
            }

            $($(#[test]
            fn $test() {
                suite::$test::<$field>();
            })+)?
        }
    };
}

suite!(prime goldilocks: Goldilocks, Plonky3<p3_goldilocks::Goldilocks>);
suite!(prime babybear: BabyBear, Plonky3<p3_baby_bear::BabyBear>);
suite!(prime koalabear: KoalaBear, Plonky3<p3_koala_bear::KoalaBear>);
suite!(prime stark252: Stark252, Lambdaworks);
suite!(goldilocks2: Goldilocks2, Plonky3<p3_goldilocks::Goldilocks, Binomial<p3_goldilocks::Goldilocks, 2>>);
suite!(babybear4: BabyBear4, Plonky3<p3_baby_bear::BabyBear, Binomial<p3_baby_bear::BabyBear, 4>>);
suite!(koalabear4: KoalaBear4, Plonky3<p3_koala_bear::KoalaBear, Binomial<p3_koala_bear::KoalaBear, 4>>);
