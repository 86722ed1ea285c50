//! The AIRs and traces that both provers take. A case's operation names the AIR.

#[path = "../../crates/plonky3/tests/plonky3/airs.rs"]
mod airs;

pub use airs::Recurrence;

/// Calls `$bench($suite, &air, trace, public values)` for the AIR of `$case`. The rest are the
/// field, and the linear layers, width, degree, S-box registers and partial rounds of its Poseidon2.
macro_rules! with_statement {
    ($case:expr, $bench:ident($suite:expr), $field:ty, $layers:ty, $width:literal, $degree:literal, $registers:literal, $partial:literal) => {{
        use rand::SeedableRng;
        let rows = $case.rows;
        match $case.operation.as_str() {
            "keccak" => {
                let air = p3_keccak_air::KeccakAir {};
                let trace = air.generate_random_trace_rows(rows / p3_keccak_air::NUM_ROUNDS, 0);
                $bench($suite, &air, trace, &[])
            }
            "blake3" => {
                let air = p3_blake3_air::Blake3Air {};
                $bench($suite, &air, air.generate_random_trace_rows(rows, 0), &[])
            }
            "poseidon2" => {
                let mut random = rand::rngs::SmallRng::seed_from_u64(1);
                let air = p3_poseidon2_air::Poseidon2Air::<
                    $field,
                    $layers,
                    $width,
                    $degree,
                    $registers,
                    4,
                    $partial,
                >::new(p3_poseidon2_air::RoundConstants::from_rng(
                    &mut random,
                ));
                $bench($suite, &air, air.generate_random_trace_rows(rows, 0), &[])
            }
            "fibonacci" => {
                let air = $crate::statements::Recurrence::fibonacci(rows);
                let (trace, public) = air.statement();
                $bench($suite, &air, trace, &public)
            }
            other => panic!("no AIR {other}"),
        }
    }};
}

/// Selects the field of `$case` and its hash suite, and benchmarks its AIR.
macro_rules! with_case {
    ($case:expr, $bench:ident, $babybear:expr, $koalabear:expr, $goldilocks:expr) => {{
        use p3_baby_bear::{BabyBear, GenericPoseidon2LinearLayersBabyBear as BabyLayers};
        use p3_goldilocks::{GenericPoseidon2LinearLayersGoldilocks as GoldLayers, Goldilocks};
        use p3_koala_bear::{GenericPoseidon2LinearLayersKoalaBear as KoalaLayers, KoalaBear};
        match $case.subject.as_str() {
            "babybear" => {
                with_statement!($case, $bench($babybear), BabyBear, BabyLayers, 16, 7, 1, 13)
            }
            "koalabear" => with_statement!(
                $case,
                $bench($koalabear),
                KoalaBear,
                KoalaLayers,
                16,
                3,
                0,
                20
            ),
            "goldilocks" => with_statement!(
                $case,
                $bench($goldilocks),
                Goldilocks,
                GoldLayers,
                8,
                7,
                1,
                22
            ),
            other => panic!("no field {other}"),
        }
    }};
}
