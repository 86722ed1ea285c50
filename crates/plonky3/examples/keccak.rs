//! Proves Keccak-f permutations, verifies the proof with Plonky3, and prints the time of each phase.
//!
//! ```sh
//! cargo run --release -p cyclotome-plonky3 --example keccak -- [LOG_ROWS] [babybear|koalabear|goldilocks]
//! ```

use cyclotome_plonky3::{Builder, Device, HashSuite, Poseidon2, Timings};
use p3_baby_bear::BabyBear;
use p3_fri::FriParameters;
use p3_goldilocks::Goldilocks;
use p3_keccak_air::{KeccakAir, NUM_ROUNDS, generate_trace_rows};
use p3_koala_bear::KoalaBear;
use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

const USAGE: &str = "usage: keccak [LOG_ROWS, from 5 to 22] [babybear|koalabear|goldilocks]";
const TIMED_RUN_COUNT: usize = 7;

fn main() -> ExitCode {
    let argument = |index, default: &str| std::env::args().nth(index).unwrap_or(default.into());
    let result = match (argument(1, "10").parse(), argument(2, "babybear").as_str()) {
        (Ok(log_rows @ 5..=22), "babybear") => {
            prove_and_time(Poseidon2::<BabyBear, 24, 16>::default(), log_rows)
        }
        (Ok(log_rows @ 5..=22), "koalabear") => {
            prove_and_time(Poseidon2::<KoalaBear, 24, 16>::default(), log_rows)
        }
        (Ok(log_rows @ 5..=22), "goldilocks") => {
            prove_and_time(Poseidon2::<Goldilocks, 12, 8>::default(), log_rows)
        }
        _ => Err(USAGE.into()),
    };
    result.map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn prove_and_time<H: HashSuite>(hash: H, log_rows: u32) -> Result<(), Box<dyn Error>> {
    let device = Device::best()?;
    let (prover, config) =
        Builder::without_hiding(hash, FriParameters::new_benchmark(())).build(&device)?;

    let (air, permutations) = (KeccakAir {}, (1 << log_rows) / NUM_ROUNDS);
    let trace = generate_trace_rows((0..permutations).map(|_| rand::random()).collect(), 0);
    let proof = prover.prove(&air, &trace, &[])?;
    p3_uni_stark::verify(&config, &air, &proof, &[])
        .map_err(|error| format!("rejected: {error:?}"))?;
    println!("Plonky3 accepts the proof of {permutations} permutations from {device}.");

    // The first proof loaded the kernels, so these runs exclude that time.
    let runs = (0..TIMED_RUN_COUNT).map(|_| Ok(prover.prove_timed(&air, &trace, &[])?.1));
    print_medians(&runs.collect::<cyclotome_plonky3::Result<Vec<_>>>()?);
    Ok(())
}

fn print_medians(runs: &[Timings]) {
    let print_median = |name: &str, time: &dyn Fn(&Timings) -> Duration| {
        let mut times: Vec<_> = runs.iter().map(time).collect();
        times.sort();
        println!(
            "{name:16} {:9.2} ms",
            times[times.len() / 2].as_secs_f64() * 1e3
        );
    };
    for (index, (name, _)) in runs[0].phases().iter().enumerate() {
        print_median(name, &|run| run.phases()[index].1);
    }
    print_median("whole proof", &|run| {
        run.phases().iter().map(|phase| phase.1).sum()
    });
}
