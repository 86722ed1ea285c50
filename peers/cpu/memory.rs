//! Times the traffic of an operation alone: the cheapest integer loop that moves the same bytes.

mod case;

use case::{report, run_in_pool, time};
use rayon::prelude::*;
use std::hint::black_box;

const TASK: usize = 1 << 14;

fn main() {
    run_in_pool(|case| {
        let bytes = match case.subject.as_str() {
            "babybear" | "koalabear" => 4,
            "goldilocks" => 8,
            "babybear4" | "goldilocks2" => 16,
            "stark252" => 32,
            other => panic!("no field {other}"),
        };
        let len = case.rows * case.columns * bytes / 8;
        let operands = match case.operation.as_str() {
            "sum" | "product" => 1,
            "add" | "mul" => 3,
            "sums" | "products" | "invert" => 2,
            other => panic!("no operation {other}"),
        };
        let [a, mut output, b] = [1, 2, 3].map(|number| {
            let len = if number <= operands { len } else { 0 };
            (0..len)
                .into_par_iter()
                .map(|i| i as u64)
                .collect::<Vec<_>>()
        });
        let xor = |task: &[u64]| task.iter().fold(0, |all, word| all ^ word);
        let mut run = || {
            let tasks = output.par_chunks_mut(TASK).zip(a.par_chunks(TASK));
            match operands {
                1 => _ = black_box(a.par_chunks(TASK).map(xor).max()),
                2 => tasks.for_each(|(output, a)| {
                    (output.iter_mut().zip(a)).for_each(|(to, a)| *to = !a)
                }),
                _ => tasks.zip(b.par_chunks(TASK)).for_each(|((output, a), b)| {
                    (output.iter_mut().zip(a).zip(b)).for_each(|((to, a), b)| *to = a ^ b)
                }),
            }
            black_box(&mut output);
        };
        report("memory", || time(&mut run));
    });
}
