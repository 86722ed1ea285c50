//! The measured noise of each step compared with its formula, and the resulting failure
//! probability. docs/security.md derives the formulas. `--nocapture` prints the figures.
//!
//! Variances are on the unit torus. A GPU takes enough samples to establish the failure probability;
//! a CPU takes enough to detect an incorrect step.

use std::f64::consts::{LOG2_E, TAU};

use cyclotome_fhe::{ClientKey, Parameters, Server, Specification, Table};
use rayon::prelude::*;

use crate::support::{compute_phase, generate_keys, hardware_devices};

/// The allowed deviation of a measurement, in standard errors.
const TOLERANCE: f64 = 5.0;

/// Errors on the unit torus.
struct NoiseSample(Vec<f64>);

impl NoiseSample {
    fn from_errors(errors: impl ParallelIterator<Item = u64>) -> Self {
        Self(
            errors
                .map(|error| error as i64 as f64 / 2f64.powi(64))
                .collect(),
        )
    }

    fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    /// Returns the second moment about zero, so that a bias counts as noise.
    fn variance(&self) -> f64 {
        self.0.iter().map(|error| error * error).sum::<f64>() / self.0.len() as f64
    }

    /// Returns the factor by which the true variance may differ from the measured one.
    fn uncertainty(&self) -> f64 {
        (TOLERANCE * (2.0 / self.0.len() as f64).sqrt()).exp()
    }

    /// Asserts zero mean and `expected_variance`. The factor `key_tolerance` allows for the difference
    /// between one key and the formula's average over keys.
    fn check(&self, step: &str, expected_variance: f64, key_tolerance: f64) {
        let (variance, mean, count) = (self.variance(), self.mean(), self.0.len());
        println!(
            "  {step}: {count} samples, mean {mean:+.2e}, variance {variance:.4e}, formula {expected_variance:.4e}"
        );
        assert!(
            mean.abs() < TOLERANCE * (variance / count as f64).sqrt(),
            "{step} noise is biased: expected mean 0, got {mean:+.2e}"
        );
        assert!(
            (variance / expected_variance).ln().abs() < (self.uncertainty() * key_tolerance).ln(),
            "{step} noise: expected variance {expected_variance:.4e}, got {variance:.4e}"
        );
    }
}

fn keyswitch_variance(spec: &Specification) -> f64 {
    let (base, levels) = (
        2f64.powi(spec.keyswitch.base_log as i32),
        spec.keyswitch.levels as i32,
    );
    let key_noise = 4f64.powi(spec.lwe_torus.noise_log as i32 - spec.lwe_torus.bits as i32) / 3.0;
    let key_noise_term = f64::from(levels) * (base * base + 2.0) / 12.0 * key_noise;
    spec.large_dimension() as f64 * (key_noise_term + base.powi(-2 * levels) / 24.0)
}

/// Returns the variance of the mask's rounding, in units of (1 / 2N)^2. The body's rounding adds 1/12.
fn mask_rounding_variance(spec: &Specification) -> f64 {
    match spec.group_size {
        1 => spec.lwe_dimension as f64 / 48.0,
        size => (spec.lwe_dimension / size) as f64 * (1.0 - 0.5f64.powi(size as i32)) / 12.0,
    }
}

/// Returns log2 of the probability that the noisiest allowed input, with normally distributed error, is
/// rotated outside the box of coefficients that encodes its table entry.
fn log2_failure_probability(parameters: Parameters, bootstrap_variance: f64) -> f64 {
    let spec = parameters.specification();
    let switched_modulus = 2.0 * spec.polynomial_size as f64;
    let input_variance =
        f64::from(spec.max_noise_level).powi(2) * bootstrap_variance + keyswitch_variance(spec);
    let deviation = (input_variance * switched_modulus * switched_modulus
        + mask_rounding_variance(spec))
    .sqrt();
    // A box has an even number of coefficients. Only the centered modulus switch corrects the resulting offset.
    let offset = if spec.group_size == 1 { 0.0 } else { 0.5 };
    let half_box = switched_modulus / 4.0 / parameters.plaintext_modulus() as f64;
    let tail_probability = |distance: f64| {
        let z = distance / deviation;
        (-z * z / 2.0 * LOG2_E).exp2() / (z * TAU.sqrt())
    };
    (tail_probability(half_box - offset) + tail_probability(half_box + offset)).log2()
}

/// Returns the phase of a modulus-switched ciphertext, scaled back to the 64-bit torus and without the
/// centered modulus switch's offset of 1 / 4N.
fn compute_switched_phase(spec: &Specification, secret: &[u64], exponents: &[u16]) -> u64 {
    let step = (1 << 63) / spec.polynomial_size as u64;
    let groups = secret
        .chunks(spec.group_size)
        .zip(exponents.chunks((1 << spec.group_size) - 1));
    let rotation =
        groups.map(
            |(bits, subsets)| match bits.iter().fold(0, |index, bit| 2 * index + bit) {
                0 => 0,
                index => u64::from(subsets[index as usize - 1]),
            },
        );
    let body = u64::from(*exponents.last().unwrap());
    let half_step = if spec.group_size == 1 { step / 2 } else { 0 };
    body.wrapping_sub(rotation.sum())
        .wrapping_mul(step)
        .wrapping_add(half_step)
}

fn measure_keyswitch_and_modulus_switch(client: &ClientKey, server: &Server, count: usize) {
    let parameters = client.keyset().parameters;
    let spec = parameters.specification();
    let keyswitched = server
        .keyswitch(&client.encrypt(&vec![0; count]).unwrap())
        .unwrap();
    let words = keyswitched.words().unwrap();
    let phases = words
        .par_chunks(spec.lwe_dimension + 1)
        .map(|row| compute_phase(client.small_secret(), row));
    NoiseSample::from_errors(phases.clone()).check("keyswitch", keyswitch_variance(spec), 1.08);

    let exponents = server.switch_modulus(&keyswitched).unwrap();
    let switched = exponents.par_chunks(exponents.len() / count);
    let errors = switched.zip(phases).map(|(row, input_phase)| {
        compute_switched_phase(spec, client.small_secret(), row).wrapping_sub(input_phase)
    });
    let expected_variance =
        (mask_rounding_variance(spec) + 1.0 / 12.0) / (2.0 * spec.polynomial_size as f64).powi(2);
    NoiseSample::from_errors(errors).check(
        "modulus switch",
        expected_variance,
        if spec.group_size == 1 { 1.0 } else { 1.08 },
    );
}

fn measure_bootstrap(client: &ClientKey, server: &Server, count: usize) -> NoiseSample {
    let parameters = client.keyset().parameters;
    let modulus = parameters.plaintext_modulus();
    let function = |x| (5 * x + 3) % modulus;
    let clear: Vec<_> = (0..count as u64)
        .map(|index| index * (modulus - 1) % modulus)
        .collect();
    let output = server
        .apply(&Table::from_fn(function), &client.encrypt(&clear).unwrap())
        .unwrap();
    let expected: Vec<_> = clear.into_iter().map(function).collect();
    assert!(client.decrypt(&output).unwrap() == expected);
    let words = output.words().unwrap();
    let rows = words.par_chunks(words.len() / count).zip(expected);
    NoiseSample::from_errors(rows.map(|(row, value)| {
        compute_phase(client.large_secret(), row).wrapping_sub(value * parameters.scale())
    }))
}

/// `log2_variance_limit` is log2 of the maximum variance of a bootstrap's output.
fn check_noise(parameters: Parameters, log2_variance_limit: f64) {
    let bound = log2_failure_probability(parameters, log2_variance_limit.exp2());
    assert!(
        bound <= -128.0,
        "a variance of 2^{log2_variance_limit} gives a failure probability of 2^{bound:.1}"
    );

    let (client, servers) = generate_keys(parameters, &hardware_devices());
    let sample_divisor = (parameters.specification().large_dimension() / 2048).pow(2);
    for server in &servers {
        let on_cpu = server.device().is_cpu();
        println!("{parameters} on {}", server.device());
        measure_keyswitch_and_modulus_switch(
            &client,
            server,
            if on_cpu { 1024 } else { 1 << 16 } / sample_divisor,
        );

        let sample = measure_bootstrap(
            &client,
            server,
            if on_cpu { 64 } else { 1 << 15 } / sample_divisor,
        );
        let (variance, count) = (sample.variance(), sample.0.len());
        println!(
            "  bootstrap: {count} samples, mean {:+.2e}, variance 2^{:.2}; failure probability 2^{:.1}",
            sample.mean(),
            variance.log2(),
            log2_failure_probability(parameters, variance),
        );
        // The CPU's small sample must not refute the limit, and the GPU's large sample must establish it.
        let margin = if on_cpu {
            sample.uncertainty().recip()
        } else {
            sample.uncertainty()
        };
        assert!((variance * margin).log2() <= log2_variance_limit);
    }
}

#[test]
fn classic_noise_meets_the_failure_probability() {
    check_noise(Parameters::CLASSIC, -29.0);
}

#[test]
fn ks32_noise_meets_the_failure_probability() {
    check_noise(Parameters::KS32, -29.0);
}

#[test]
fn multi_bit_noise_meets_the_failure_probability() {
    check_noise(Parameters::MULTI_BIT, -27.5);
}

#[test]
fn classic_1_1_noise_meets_the_failure_probability() {
    check_noise(Parameters::CLASSIC_1_1, -24.0);
}

#[test]
fn classic_3_3_noise_meets_the_failure_probability() {
    check_noise(Parameters::CLASSIC_3_3, -37.0);
}
