//! Quotients and remainders.

use ruint::Uint;

use super::{
    bitwise::{any_nonzero, map_digit_pairs},
    carry_save::CarrySaveSum,
    multiply::multiply,
    radix::{RadixInteger, clean_integer, constant_integer, is_negative, mask_digit, select},
    shift::scale_by_power_of_two,
    sign::{abs, negate_if},
};
use crate::integer::circuit::{Circuit, Digit, ValueSet};

/// An integer wide enough for the square of the largest divisor.
type WideUint = Uint<576, 9>;

pub struct Division {
    pub quotient: CarrySaveSum,
    pub remainder: CarrySaveSum,
}

/// Divides, rounding toward zero. For a zero divisor, the magnitude of the quotient has all bits set
/// and the remainder is the dividend, as in tfhe-rs.
pub fn divide(
    circuit: &mut Circuit,
    dividend: &[Digit],
    divisor: &[Digit],
    is_signed: bool,
) -> Division {
    if !is_signed {
        return divide_unsigned(circuit, dividend, divisor);
    }
    let magnitudes =
        [dividend, divisor].map(|integer| abs(circuit, integer).propagate_carries(circuit));
    let unsigned = divide_unsigned(circuit, &magnitudes[0], &magnitudes[1]);
    let [quotient, remainder] =
        [unsigned.quotient, unsigned.remainder].map(|sum| sum.propagate_carries(circuit));
    let [dividend_sign, divisor_sign] =
        [dividend, divisor].map(|integer| is_negative(circuit, integer));
    let quotient_sign = circuit.apply_bivariate_lut(dividend_sign, divisor_sign, |a, b| a ^ b);
    Division {
        quotient: negate_if(circuit, quotient_sign, &quotient),
        remainder: negate_if(circuit, dividend_sign, &remainder),
    }
}

fn divide_unsigned(circuit: &mut Circuit, dividend: &[Digit], divisor: &[Digit]) -> Division {
    let append_digit =
        |high: WideUint, digit: &Digit| Some(high << 2 | WideUint::from(digit.as_constant()?));
    match divisor.iter().rev().try_fold(WideUint::ZERO, append_digit) {
        Some(divisor) => divide_by_constant(circuit, dividend, divisor),
        None => divide_by_encrypted(circuit, dividend, divisor),
    }
}

/// Divides by multiplying with the reciprocal, rounded up at a precision that makes the quotient exact.
fn divide_by_constant(circuit: &mut Circuit, dividend: &[Digit], divisor: WideUint) -> Division {
    let digit_count = dividend.len();
    if divisor.is_zero() {
        return Division {
            quotient: CarrySaveSum::from_integer(&constant_integer(WideUint::MAX, digit_count)),
            remainder: CarrySaveSum::from_integer(dividend),
        };
    }
    let mask = divisor - WideUint::ONE;
    if divisor.is_power_of_two() {
        let remainder = map_digit_pairs(
            circuit,
            dividend,
            &constant_integer(mask, digit_count),
            |a, b| a & b,
        );
        return Division {
            quotient: CarrySaveSum::from_integer(&scale_by_power_of_two(
                circuit,
                dividend,
                -(mask.bit_len() as isize),
                digit_count,
            )),
            remainder: CarrySaveSum::from_integer(&remainder),
        };
    }
    let significant_digits = dividend
        .iter()
        .rposition(|digit| !digit.is_zero())
        .map_or(0, |last| last + 1);
    let exponent = 2 * significant_digits + mask.bit_len();
    let reciprocal = constant_integer(
        (WideUint::ONE << exponent) / divisor + WideUint::ONE,
        significant_digits + 1,
    );
    let product = multiply(circuit, dividend, &reciprocal, 2 * significant_digits + 1)
        .propagate_carries(circuit);
    let quotient = scale_by_power_of_two(circuit, &product, -(exponent as isize), digit_count);

    // The remainder is less than the divisor, so its higher digits are zero.
    let remainder_digits = mask.bit_len().div_ceil(2);
    let multiple = multiply(
        circuit,
        &quotient[..remainder_digits],
        &constant_integer(divisor, remainder_digits),
        remainder_digits,
    );
    let mut remainder = CarrySaveSum::zero(digit_count);
    remainder.add(
        &CarrySaveSum::from_integer(&dividend[..remainder_digits])
            .plus(multiple.negate())
            .propagate_carries(circuit),
        0,
    );
    Division {
        quotient: CarrySaveSum::from_integer(&quotient),
        remainder,
    }
}

/// Divides by restoring division, one quotient digit per iteration. A shallow circuit compares with
/// 1, 2 and 3 times the divisor in parallel; a frugal one with 2 times and then 1 times the divisor.
fn divide_by_encrypted(circuit: &mut Circuit, dividend: &[Digit], divisor: &[Digit]) -> Division {
    let digit_count = dividend.len();
    let [single, double] = [0, 1].map(|exponent| {
        let multiple = scale_by_power_of_two(circuit, divisor, exponent, digit_count + 1);
        clean_integer(circuit, &multiple)
    });
    let rounds = if circuit.is_shallow {
        let triple = CarrySaveSum::from_integer(&single)
            .plus(CarrySaveSum::from_integer(&double))
            .propagate_carries(circuit);
        vec![(1, vec![single, double, clean_integer(circuit, &triple)])]
    } else {
        vec![(2, vec![double]), (1, vec![single])]
    };
    let (mut quotient, mut remainder) = (RadixInteger::new(), RadixInteger::new());
    for &digit in dividend.iter().rev() {
        remainder.insert(0, digit);
        let mut parts = Vec::new();
        for (weight, multiples) in &rounds {
            let flags = subtract_largest_multiple(circuit, &mut remainder, multiples);
            parts.extend(flags.into_iter().map(|flag| (*weight, flag)));
        }
        quotient.insert(0, circuit.weighted_sum(&parts));
    }
    Division {
        quotient: CarrySaveSum::from_integer(&quotient),
        remainder: CarrySaveSum::from_integer(&remainder),
    }
}

/// Subtracts from `remainder` the largest of the ascending `multiples` that does not exceed it.
/// Returns `multiple <= remainder` for each.
fn subtract_largest_multiple(
    circuit: &mut Circuit,
    remainder: &mut RadixInteger,
    multiples: &[RadixInteger],
) -> Vec<Digit> {
    let trial = |multiple: &RadixInteger| trial_subtract(circuit, remainder, multiple);
    let trials: Vec<_> = multiples.iter().map(trial).collect();
    let (first_no_borrow, first_difference) = &trials[0];
    *remainder = select(circuit, *first_no_borrow, first_difference, remainder);
    for (position, digit) in remainder.iter_mut().enumerate() {
        let mut terms = vec![*digit];
        for [(_, previous), (no_borrow, next)] in trials.array_windows() {
            let difference = circuit.difference(next[position], previous[position]);
            terms.push(mask_digit(circuit, *no_borrow, difference));
        }
        *digit = circuit.sum(&terms).restrict_to(ValueSet::new(0..4));
    }
    trials.into_iter().map(|(no_borrow, _)| no_borrow).collect()
}

/// Returns `multiple <= remainder`, and `remainder - multiple`, which is valid if that flag is 1.
/// `multiple` has more digits than `remainder`.
fn trial_subtract(
    circuit: &mut Circuit,
    remainder: &[Digit],
    multiple: &[Digit],
) -> (Digit, RadixInteger) {
    let digit_count = remainder.len();
    // Most significant first, so that successive iterations share the lookups of `any_nonzero`.
    let high_digits: RadixInteger = multiple[digit_count..].iter().rev().copied().collect();
    let mut sum = CarrySaveSum::zero(digit_count + 1);
    sum.add(remainder, 0);
    sum.subtract(&multiple[..digit_count], 0);
    sum.subtract(&[any_nonzero(circuit, &high_digits)], digit_count);
    let mut difference = sum.propagate_carries(circuit);
    let no_borrow = circuit.apply_lut(difference[digit_count], |top| (top == 0).into());
    difference.truncate(digit_count);
    (no_borrow, difference)
}
