//! Times each of Plonky3's fast transforms, with its output in the order that it stores.

mod case;

use case::{Case, report, run_in_pool, time};
use p3_dft::{Radix2DFTSmallBatch, Radix2DitParallel, TwoAdicSubgroupDft};
use p3_field::TwoAdicField;
use p3_matrix::dense::RowMajorMatrix;
use p3_monty_31::dft::RecursiveDft;
use std::hint::black_box;

fn bench<F: TwoAdicField>(name: &str, dft: impl TwoAdicSubgroupDft<F>, case: &Case) {
    let input: Vec<_> = case.input().map(F::from_u64).collect();
    report(name, || {
        // Reserve capacity for the LDE, with its pages already faulted in.
        let mut values = black_box(input.repeat(if case.operation == "lde" { 2 } else { 1 }));
        values.truncate(input.len());
        let matrix = RowMajorMatrix::new(values, case.columns);
        let (mut evaluations, mut coefficients) = (None, None);
        let elapsed = time(|| match case.operation.as_str() {
            "forward" => evaluations = Some(dft.dft_batch(matrix)),
            "inverse" => coefficients = Some(dft.idft_batch(matrix)),
            "lde" => evaluations = Some(dft.coset_lde_batch(matrix, 1, F::GENERATOR)),
            other => panic!("no operation {other}"),
        });
        black_box((evaluations, coefficients));
        elapsed
    });
}

fn bench_generic<F: TwoAdicField + Ord>(case: &Case) {
    bench::<F>("Radix2DitParallel", Radix2DitParallel::default(), case);
    bench::<F>("Radix2DFTSmallBatch", Radix2DFTSmallBatch::default(), case);
}

fn main() {
    run_in_pool(|case| match case.subject.as_str() {
        "goldilocks" => bench_generic::<p3_goldilocks::Goldilocks>(case),
        "babybear" => {
            bench_generic::<p3_baby_bear::BabyBear>(case);
            bench::<p3_baby_bear::BabyBear>("RecursiveDft", RecursiveDft::default(), case);
        }
        "koalabear" => {
            bench_generic::<p3_koala_bear::KoalaBear>(case);
            bench::<p3_koala_bear::KoalaBear>("RecursiveDft", RecursiveDft::default(), case);
        }
        other => panic!("no field {other}"),
    });
}
