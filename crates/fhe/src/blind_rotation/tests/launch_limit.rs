//! Rotations that the limit on the duration of a launch splits.
//!
//! The tests lower the limit, so that a few steps of a few ciphertexts exceed it.

use cyclotome_runtime::Limits;
use cyclotome_runtime::testing::{self, Call};

use super::case::{RotationCase, create_specification};
use crate::blind_rotation::{Regime, SampleExtraction, gpu::LaunchPolicy};

/// The limits of a GeForce RTX 4090.
const CONSUMER_LIMITS: Limits = Limits {
    capability: 89,
    ..Limits::BASELINE
};
/// The modelled cycles of one step of the default set on a consumer GPU: 188,416 FP64 operations, at two
/// per cycle.
const CONSUMER_STEP_CYCLES: u64 = 94_208;

/// Asserts that the steps of `case` take `expected` launches on an emulator with `limits`, which has three
/// multiprocessors.
#[track_caller]
fn assert_step_launches(
    case: &RotationCase,
    limits: Limits,
    regime: Regime,
    max_cycles: u64,
    expected: usize,
) {
    let (device, probe) = testing::probed_emulator(4 << 30);
    let device = device.limited_to(limits);
    let samples = SampleExtraction {
        count: 1,
        stride: 0,
    };
    let rotate = || case.rotate_with_policy(&device, samples, LaunchPolicy { regime, max_cycles });
    // Launch 0 initializes the accumulators, and launch `expected + 1` extracts the samples.
    let reaches_launch = |index| probe.fail(Call::Launch, index, rotate).1;
    assert!(
        reaches_launch(expected + 1),
        "expected {expected} launches, got fewer"
    );
    assert!(
        !reaches_launch(expected + 2),
        "expected {expected} launches, got more"
    );
}

#[test]
fn a_classic_batch_is_split_by_ciphertexts_and_then_by_steps() {
    // Two waves of the throughput kernel, with two steps each.
    let case = RotationCase::new(create_specification(2048, 1, (23, 1), 1), 2, 13);
    let wave_step_cycles = 4 * CONSUMER_STEP_CYCLES;
    for (max_cycles, expected) in [
        (4 * wave_step_cycles, 1),
        (4 * wave_step_cycles - 1, 2),
        (2 * wave_step_cycles - 1, 4),
    ] {
        assert_step_launches(
            &case,
            CONSUMER_LIMITS,
            Regime::Throughput,
            max_cycles,
            expected,
        );
    }
    assert_step_launches(
        &case,
        Limits::HOPPER,
        Regime::Throughput,
        wave_step_cycles,
        1,
    );
}

#[test]
fn multi_bit_and_general_batches_are_split_down_to_one_step_per_multiprocessor() {
    // Four ciphertexts make two chunks of two steps. A multi-bit step also launches its key bundles.
    for (specification, expected) in [
        (create_specification(2048, 1, (22, 1), 2), 8),
        (create_specification(256, 1, (10, 2), 1), 4),
    ] {
        let case = RotationCase::new(specification, 2, 4);
        assert_step_launches(&case, CONSUMER_LIMITS, Regime::Throughput, 1, expected);
    }
}

#[test]
fn split_launches_match_the_cpu() {
    for device in testing::devices()
        .into_iter()
        .filter(|device| !device.is_cpu())
    {
        let processors = device.info().processors;
        // On a data-center GPU, 24,000 cycles allow four steps of the default set per multiprocessor.
        for (specification, step_count, ciphertext_count, max_cycles) in [
            // The throughput, pair and latency kernels.
            (
                create_specification(2048, 1, (23, 1), 1),
                3,
                6 * processors + 1,
                24_000,
            ),
            // The cluster kernel.
            (create_specification(2048, 1, (23, 1), 1), 7, 1, 24_000),
            (create_specification(2048, 1, (22, 1), 2), 7, 1, 24_000),
            (
                create_specification(2048, 1, (22, 1), 4),
                2,
                processors + 1,
                1,
            ),
            // The general kernel, with the accumulator in shared and in global memory.
            (
                create_specification(256, 1, (10, 2), 3),
                3,
                processors + 1,
                1,
            ),
            (create_specification(8192, 1, (15, 2), 1), 2, 1, 1),
            (create_specification(4096, 2, (22, 2), 1), 2, 1, 1),
        ] {
            RotationCase::new(specification, step_count, ciphertext_count)
                .assert_matches_cpu_with_limit(std::slice::from_ref(&device), max_cycles);
        }
    }
}
