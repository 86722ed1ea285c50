//! Times Cyclotome's field operations on the CPU, in both layouts. The orders of transforms are those
//! of `Radix2DitParallel`: values come out bit-reversed, and all else is natural.

mod case;

use case::{Case, generate_words, report, run_in_pool, time};
use cyclotome_runtime::{Buffer, Device};
use cyclotome_zk::Order::{BitReversed, Natural};
use cyclotome_zk::field::{
    BabyBear, BabyBear4, Goldilocks, Goldilocks2, KoalaBear, PrimeField, Stark252,
};
use cyclotome_zk::{
    DeviceField, Domain, Fold, Layout, Lde, Matrix, Ntt, Result, Scan, Shape, elementwise,
    reduce_into, scan,
};

fn bench_field<F: DeviceField>(case: &Case) -> Result<()> {
    let (device, domain) = (Device::cpu(), || Domain::<F::Base>::new(case.rows));
    let mut words = generate_words(case.rows * case.columns * F::DEGREE).map(F::Base::from_u64);
    let input: Vec<_> = case
        .input()
        .map(|_| F::from_coefficients(|_| words.next().unwrap()))
        .collect();
    let layouts = [("columns", Layout::ColumnMajor), ("rows", Layout::RowMajor)];
    for (name, layout) in layouts.into_iter().take(case.columns) {
        let shape = |rows| Shape::dense(rows, case.columns, layout);
        let buffer = || Buffer::from_slice(&device, &input);
        let mut matrix = Matrix::new(buffer()?, shape(case.rows))?;
        let bench = |run: &mut dyn FnMut() -> Result<()>| {
            report(name, || time(|| run().unwrap()));
        };
        let operation = case.operation.as_str();
        let fold = if operation.starts_with("sum") {
            Fold::Sum
        } else {
            Fold::Product
        };
        match operation {
            "forward" => {
                let ntt = Ntt::forward(&device, &domain()?, Natural, BitReversed);
                bench(&mut || ntt.run(matrix.view_mut()));
            }
            "inverse" => {
                let ntt = Ntt::inverse(&device, &domain()?, Natural, Natural);
                bench(&mut || ntt.run(matrix.view_mut()));
            }
            "lde" => {
                let target = Domain::new(2 * case.rows)?.with_shift(F::Base::GENERATOR)?;
                let lde = Lde::new(&device, &domain()?, &target, Natural, BitReversed)?;
                let mut output = Matrix::zeroed(&device, shape(target.len()))?;
                bench(&mut || lde.run_into(matrix.view(), output.view_mut()));
            }
            "sum" | "product" => {
                let mut totals = Buffer::zeroed(&device, case.columns)?;
                bench(&mut || reduce_into(fold, matrix.view(), &mut totals));
            }
            "sums" | "products" => {
                let mut output = Matrix::zeroed(&device, shape(case.rows))?;
                bench(&mut || scan(Scan::inclusive(fold), matrix.view(), output.view_mut()));
            }
            _ => {
                let (a, b, mut output) = (matrix.into_buffer(), buffer()?, buffer()?);
                bench(&mut || match operation {
                    "add" => elementwise::add(&mut output, &a, &b),
                    "mul" => elementwise::mul(&mut output, &a, &b),
                    "invert" => elementwise::inverse(&mut output, &a),
                    other => panic!("no operation {other}"),
                });
            }
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    run_in_pool(|case| match case.subject.as_str() {
        "goldilocks" => bench_field::<Goldilocks>(case),
        "goldilocks2" => bench_field::<Goldilocks2>(case),
        "babybear" => bench_field::<BabyBear>(case),
        "babybear4" => bench_field::<BabyBear4>(case),
        "koalabear" => bench_field::<KoalaBear>(case),
        "stark252" => bench_field::<Stark252>(case),
        other => panic!("no field {other}"),
    })
}
