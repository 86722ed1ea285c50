//! Times Cyclotome's keyswitch and bootstrap on the CPU.

mod case;

use case::{Case, generate_words, report, run_in_pool, time};
use cyclotome_fhe::{Bounds, Ciphertexts, Keyset, Parameters, Result, ServerKey, Table};
use cyclotome_runtime::Device;

fn bench(case: &Case) -> Result<()> {
    let parameters: Parameters = case.subject.parse().expect("a parameter set");
    let (spec, keyset) = (parameters.specification(), Keyset { parameters, id: 0 });
    let (large, polynomials) = (spec.large_dimension(), spec.glwe_dimension + 1);
    let ggsws = match spec.group_size {
        1 => spec.lwe_dimension,
        group => (spec.lwe_dimension / group) << group,
    };
    let keyswitch =
        generate_words(large * spec.keyswitch.levels as usize * (spec.lwe_dimension + 1));
    let keyswitch = keyswitch.map(|word| word << (64 - spec.lwe_torus.bits));
    let bootstrap = generate_words(
        ggsws * spec.bootstrap.levels as usize * polynomials.pow(2) * spec.polynomial_size,
    );
    let server = ServerKey::from_words(keyset, keyswitch.collect(), bootstrap.collect())?
        .load(&Device::cpu())?;

    let bounds = vec![
        Bounds {
            degree: 1,
            noise_level: 1
        };
        case.columns
    ];
    let input = Ciphertexts::from_words(
        keyset,
        generate_words(case.columns * (large + 1)).collect(),
        bounds,
    )?;
    let table = Table::from_fn(|x| x);
    report("batch", || match case.operation.as_str() {
        "keyswitch" => time(|| _ = server.keyswitch(&input).unwrap()),
        "bootstrap" => time(|| _ = server.apply(&table, &input).unwrap()),
        other => panic!("no operation {other}"),
    });
    Ok(())
}

fn main() -> Result<()> {
    run_in_pool(bench)
}
