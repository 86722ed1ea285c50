//! Polynomial evaluation, and division by a linear factor.

use crate::samples::{Sample, assert_canonical, elements, embed, shapes};
use cyclotome_runtime::Device;
use cyclotome_zk::field::Field;
use cyclotome_zk::{DeviceField, Result, Shape, Subfield, divide_by_linear, evaluate};

for_every_field!(
    evaluate_matches_horner,
    divide_by_linear_recovers_quotient_and_remainder
);

/// Evaluates the polynomial with `coefficients` at `point` by Horner's rule.
pub fn horner<T: Field, F: Field<Base = T::Base>>(coefficients: &[T], point: F) -> F {
    coefficients.iter().rfold(F::ZERO, |value, &coefficient| {
        value * point + embed(coefficient)
    })
}

/// Returns every shape with a random point, and long columns with the points 0 and 1.
fn test_cases<F: Field>() -> impl Iterator<Item = (Shape, F)> {
    let edge_cases = [F::ZERO, F::ONE].map(|point| (Shape::column_major(9000, 2), point));
    shapes().zip(elements(100, 7)).chain(edge_cases)
}

fn evaluate_matches_horner<F: DeviceField>(device: &Device) -> Result<()> {
    fn check_evaluation<T: Subfield<F>, F: DeviceField>(device: &Device) -> Result<()> {
        for (shape, point) in test_cases::<F>() {
            let input = Sample::<T>::new(device, shape, 1)?;
            let expected: Vec<F> = input
                .columns()
                .iter()
                .map(|column| horner(column, point))
                .collect();
            assert_canonical(
                &evaluate(input.view(), point)?.to_vec()?,
                &expected,
                (device, shape),
            );
        }
        Ok(())
    }
    if F::DEGREE > 1 {
        check_evaluation::<F::Base, F>(device)?;
    }
    check_evaluation::<F, F>(device)
}

/// Builds (x - point)·quotient + remainder, and checks that division returns that quotient and remainder.
pub fn check_division<F: DeviceField>(device: &Device, shape: Shape, point: F) -> Result<()> {
    let mut matrix = Sample::<F>::new(device, shape, 2)?;
    let mut remainders = elements::<F>(shape.columns, 3);
    let mut quotients = matrix.columns();
    for (column, (quotient, remainder)) in quotients.iter_mut().zip(&mut remainders).enumerate() {
        quotient
            .iter_mut()
            .for_each(|value| *value = value.canonical());
        *quotient.last_mut().unwrap_or(remainder) = F::ZERO;
        for (row, (&coefficient, &previous_coefficient)) in quotient
            .iter()
            .zip([*remainder].iter().chain(&*quotient))
            .enumerate()
        {
            matrix.host[row * shape.row_step() + column * shape.column_step()] =
                previous_coefficient - coefficient * point;
        }
    }
    matrix.buffer.view_mut().copy_from_slice(&matrix.host)?;
    let actual = divide_by_linear(matrix.view_mut(), point)?;
    assert_canonical(&actual.to_vec()?, &remainders, (device, shape));
    matrix.assert_columns_eq(quotients, point);
    Ok(())
}

fn divide_by_linear_recovers_quotient_and_remainder<F: DeviceField>(device: &Device) -> Result<()> {
    test_cases::<F>().try_for_each(|(shape, point)| check_division(device, shape, point))
}
