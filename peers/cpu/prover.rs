//! Times Cyclotome's prover on the CPU, and then on the GPU if there is one.

mod case;
#[macro_use]
mod statements;

use case::{report, run_in_pool, time};
use cyclotome_plonky3::{Builder, Device, HashSuite, Poseidon2};
use p3_air::Air;
use p3_air::symbolic::SymbolicAirBuilder;
use p3_fri::FriParameters;
use p3_matrix::dense::RowMajorMatrix;

fn bench<H: HashSuite, A: Air<SymbolicAirBuilder<H::Val>>>(
    hash: H,
    air: &A,
    trace: RowMajorMatrix<H::Val>,
    public: &[H::Val],
) {
    for (name, device) in [("cpu", Ok(Device::cpu())), ("gpu", Device::gpu(0))] {
        let Ok(device) = device else { continue };
        let builder = Builder::without_hiding(hash.clone(), FriParameters::new_benchmark(()));
        let (prover, _) = builder.build(&device).expect("these parameters are valid");
        report(name, || {
            time(|| _ = prover.prove(air, &trace, public).unwrap())
        });
    }
}

fn main() {
    run_in_pool(|case| {
        with_case!(
            case,
            bench,
            Poseidon2::<BabyBear, 24, 16>::default(),
            Poseidon2::<KoalaBear, 24, 16>::default(),
            Poseidon2::<Goldilocks, 12, 8>::default()
        )
    });
}
