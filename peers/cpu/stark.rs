//! Times Plonky3's own prover, from a trace that has spare capacity for its LDE.

mod case;
#[macro_use]
mod statements;

use case::{report, run_in_pool, time};
use p3_air::Air;
use p3_air::symbolic::SymbolicAirBuilder;
use p3_challenger::{DuplexChallenger, GrindingChallenger};
use p3_commit::ExtensionMmcs;
use p3_dft::Radix2DitParallel;
use p3_field::Field;
use p3_field::extension::BinomialExtensionField;
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use p3_uni_stark::{QuotientAir, StarkConfig, StarkGenericConfig, Val, prove};
use std::hint::black_box;

fn bench<
    C: StarkGenericConfig<Challenger: GrindingChallenger<Witness = Val<C>>>,
    A: QuotientAir<C> + Air<SymbolicAirBuilder<Val<C>>>,
>(
    config: C,
    air: &A,
    trace: RowMajorMatrix<Val<C>>,
    public: &[Val<C>],
) {
    report("Radix2DitParallel", || {
        let mut values = black_box(trace.values.repeat(2));
        values.truncate(trace.values.len());
        let trace = RowMajorMatrix::new(values, trace.width);
        time(|| assert!(prove(&config, air, trace, public).is_ok()))
    });
}

/// The configuration with Poseidon2 of these widths for rows and for inner nodes.
macro_rules! config {
    ($field:ty, $degree:literal, $rows:path, $width:literal, $pairs:path, $rate:literal) => {{
        type Packed = <$field as Field>::Packing;
        type Challenge = BinomialExtensionField<$field, $degree>;
        const DIGEST: usize = $rate / 2;
        let mmcs = MerkleTreeMmcs::<Packed, Packed, _, _, 2, DIGEST>::new(
            PaddingFreeSponge::<_, $width, $rate, DIGEST>::new($rows()),
            TruncatedPermutation::<_, 2, DIGEST, $rate>::new($pairs()),
            0,
        );
        let fri =
            FriParameters::new_benchmark(ExtensionMmcs::<$field, Challenge, _>::new(mmcs.clone()));
        let pcs = TwoAdicFriPcs::new(Radix2DitParallel::<$field>::default(), mmcs, fri);
        let challenger = DuplexChallenger::<$field, _, $width, $rate>::new($rows());
        StarkConfig::<_, Challenge, _>::new(pcs, challenger)
    }};
}

fn main() {
    use p3_baby_bear::{default_babybear_poseidon2_16, default_babybear_poseidon2_24};
    use p3_goldilocks::{default_goldilocks_poseidon2_8, default_goldilocks_poseidon2_12};
    use p3_koala_bear::{default_koalabear_poseidon2_16, default_koalabear_poseidon2_24};
    run_in_pool(|case| {
        with_case!(
            case,
            bench,
            config!(
                BabyBear,
                4,
                default_babybear_poseidon2_24,
                24,
                default_babybear_poseidon2_16,
                16
            ),
            config!(
                KoalaBear,
                4,
                default_koalabear_poseidon2_24,
                24,
                default_koalabear_poseidon2_16,
                16
            ),
            config!(
                Goldilocks,
                2,
                default_goldilocks_poseidon2_12,
                12,
                default_goldilocks_poseidon2_8,
                8
            )
        )
    });
}
