//! Accuracy of one step against exact integer arithmetic.

use cyclotome_math::tfhe::decomposition::TieBreak;
use cyclotome_runtime::testing;

use super::case::{RotationCase, create_specification};
use crate::Specification;
use crate::blind_rotation::{Regime, SampleExtraction, shape::RotationShape};

/// Returns the accumulator of the first ciphertext of `case` after one step, by schoolbook
/// multiplication.
fn compute_exact_step(case: &RotationCase) -> Vec<Vec<u64>> {
    let (shape, size) = (case.shape, case.shape.polynomial_size);
    let (exponents, body) =
        case.exponents[..shape.exponent_count()].split_at(shape.exponents_per_step());
    let table = &case.tables[case.table_indices[0] as usize * shape.glwe_words()..];
    let initial: Vec<_> = (table.chunks(size).take(shape.glwe_size))
        .map(|polynomial| multiply_by_monomial(polynomial, 2 * size - usize::from(body[0])))
        .collect();
    let (mut operand, mut result) = (initial.clone(), initial.clone());
    let mut ggsw: Vec<_> = case.key.chunks(size).map(<[u64]>::to_vec).collect();
    if shape.is_multi_bit() {
        let nonempty_subsets = ggsw.split_off(shape.ggsw_words() / size);
        for (subset_ggsw, &exponent) in nonempty_subsets.chunks(ggsw.len()).zip(exponents) {
            for (sum, polynomial) in ggsw.iter_mut().zip(subset_ggsw) {
                add_multiple(sum, 1, &multiply_by_monomial(polynomial, exponent.into()));
            }
        }
        result.iter_mut().for_each(|polynomial| polynomial.fill(0));
    } else {
        for (difference, polynomial) in operand.iter_mut().zip(&initial) {
            *difference = multiply_by_monomial(polynomial, exponents[0].into());
            add_multiple(difference, -1, polynomial);
        }
    }
    for (row, glwe) in ggsw.chunks(shape.glwe_size).enumerate() {
        for (power, &word) in operand[row % shape.glwe_size].iter().enumerate() {
            let digit = reference_digits(shape, word)[row / shape.glwe_size];
            for (sum, polynomial) in result.iter_mut().zip(glwe) {
                let (unwrapped, wrapped) = polynomial.split_at(size - power);
                add_multiple(&mut sum[power..], digit, unwrapped);
                add_multiple(sum, -digit, wrapped);
            }
        }
    }
    result
}

/// Returns `X^exponent * polynomial` modulo `X^N + 1`.
fn multiply_by_monomial(polynomial: &[u64], exponent: usize) -> Vec<u64> {
    let mut period = polynomial.to_vec();
    period.extend(polynomial.iter().map(|word| word.wrapping_neg()));
    period.rotate_right(exponent);
    period[..polynomial.len()].to_vec()
}

fn add_multiple(sum: &mut [u64], factor: i64, addend: &[u64]) {
    for (sum, addend) in sum.iter_mut().zip(addend) {
        *sum = sum.wrapping_add(addend.wrapping_mul(factor as u64));
    }
}

/// Returns the signed digits of `word`, least significant first.
fn reference_digits(shape: RotationShape, word: u64) -> Vec<i64> {
    let base = 1i128 << shape.decomposer.base_log;
    let unit = (1 << 64) / base.pow(shape.decomposer.levels);
    let mut remaining = (i128::from(word) + unit / 2) / unit;
    if shape.tie_break() == TieBreak::Even && i128::from(word) % unit == unit / 2 {
        remaining &= !1;
    }
    let next = |_| {
        let digit = (remaining + base / 2).rem_euclid(base) - base / 2;
        remaining = (remaining - digit) / base;
        digit as i64
    };
    (0..shape.decomposer.levels).map(next).collect()
}

/// Returns the LWE ciphertext of coefficient `index` of the plaintext of `glwe`.
fn extract_sample(glwe: &[Vec<u64>], index: usize) -> Vec<u64> {
    let (body, masks) = glwe.split_last().unwrap();
    let mask = masks.iter().flat_map(|mask| {
        let mut words = multiply_by_monomial(mask, mask.len() - 1 - index);
        words.reverse();
        words
    });
    mask.chain([body[index]]).collect()
}

/// Asserts that, on every device, the root-mean-square error of one step is at most `limit * 2^-32`.
fn assert_step_error(specification: Specification, limit: f64) {
    let case = RotationCase::new(specification, 1, 1);
    let samples = SampleExtraction {
        count: 3,
        stride: case.shape.polynomial_size / 4 + 1,
    };
    let glwe = compute_exact_step(&case);
    let expected: Vec<_> = (0..samples.count)
        .flat_map(|index| extract_sample(&glwe, index * samples.stride))
        .collect();
    for device in testing::devices() {
        let actual = case.rotate(&device, samples, Regime::Auto);
        let errors = actual
            .iter()
            .zip(&expected)
            .map(|(actual, &expected)| actual.wrapping_sub(expected) as i64);
        let sum_of_squares: f64 = errors
            .map(|error| (error as f64 / 2f64.powi(32)).powi(2))
            .sum();
        let rms_error = (sum_of_squares / actual.len() as f64).sqrt();
        assert!(
            rms_error <= limit,
            "{device}, {:?}: {rms_error}",
            case.shape
        );
    }
}

#[test]
fn a_classic_step_is_close_to_the_exact_result() {
    assert_step_error(create_specification(2048, 1, (23, 1), 1), 80.0);
}

#[test]
fn multi_bit_and_general_steps_are_close_to_the_exact_result() {
    assert_step_error(create_specification(2048, 1, (22, 1), 4), 180.0);
    assert_step_error(create_specification(256, 4, (23, 1), 1), 36.0);
    assert_step_error(create_specification(512, 2, (8, 3), 2), 0.005);
    assert_step_error(create_specification(4096, 1, (15, 2), 1), 0.7);
}
