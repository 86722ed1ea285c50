//! The uni-STARK proof of Keccak-f permutations. The check is Plonky3's verifier.

use cyclotome::Device;
use cyclotome_plonky3::{Builder, Poseidon2};
use p3_baby_bear::BabyBear;
use p3_fri::FriParameters;
use p3_keccak_air::{KeccakAir, NUM_KECCAK_COLS, NUM_ROUNDS, generate_trace_rows};

use crate::data::check_available_memory;
use crate::error::Result;
use crate::measurement::{Measurement, WorkPerRun};
use crate::timer::{Clock, Timer};

/// Times the prover, starting from a trace in host memory. Trace generation is not timed.
pub fn measure_keccak_proof(row_count: usize, timer: &mut Timer) -> Result<Measurement> {
    let row_bytes = NUM_KECCAK_COLS * size_of::<BabyBear>();
    check_available_memory(&Device::cpu(), row_count as u128, row_bytes)?;
    let hash = Poseidon2::<BabyBear, 24, 16>::default();
    let (prover, config) =
        Builder::without_hiding(hash, FriParameters::new_benchmark(())).build(&timer.device)?;
    let inputs = (0..row_count / NUM_ROUNDS)
        .map(|_| rand::random())
        .collect();
    let (air, trace) = (KeccakAir {}, generate_trace_rows(inputs, 0));
    let (timing, proof) = timer.measure(Clock::Host, || Ok(prover.prove(&air, &trace, &[])?))?;
    Ok(Measurement {
        timing,
        work: WorkPerRun::Bytes(row_count * row_bytes),
        is_correct: p3_uni_stark::verify(&config, &air, &proof, &[]).is_ok(),
    })
}
