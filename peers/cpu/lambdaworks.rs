//! Times lambdaworks' forward transforms of Stark252 with precomputed twiddles, one column for each thread.

mod case;

use case::{report, run_in_pool, time};
use lambdaworks_math::fft::cpu::fft::{in_place_nr_2radix_fft, in_place_nr_4radix_fft};
use lambdaworks_math::fft::cpu::roots_of_unity::get_twiddles;
use lambdaworks_math::field::element::FieldElement;
use lambdaworks_math::field::fields::fft_friendly::stark_252_prime_field::Stark252PrimeField;
use lambdaworks_math::field::traits::RootsConfig;
use rayon::prelude::*;

type Element = FieldElement<Stark252PrimeField>;

fn main() {
    run_in_pool(|case| {
        assert_eq!(case.operation, "forward");
        let log_rows = case.rows.ilog2();
        let twiddles: Vec<Element> = get_twiddles(log_rows.into(), RootsConfig::BitReverse)
            .expect("the field has the roots");
        let mut values: Vec<_> = case.input().map(Element::from).collect();
        let mut bench = |name, fft: fn(&mut [Element], &[Element])| {
            let mut run =
                || (values.par_chunks_mut(case.rows)).for_each(|column| fft(column, &twiddles));
            report(name, || time(&mut run));
        };
        bench("radix2", in_place_nr_2radix_fft);
        if log_rows.is_multiple_of(2) {
            bench("radix4", in_place_nr_4radix_fft);
        }
    });
}
