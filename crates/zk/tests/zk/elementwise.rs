//! Element-wise arithmetic and batch inversion.

use crate::samples::{assert_canonical, elements};
use cyclotome_runtime::{Buffer, Device, ViewMut};
use cyclotome_zk::elementwise::{self, Operand};
use cyclotome_zk::{DeviceField, Result};

for_every_field!(
    arithmetic_matches_reference,
    batch_inversion_matches_reference
);

/// An element-wise operation, and its reference implementation on scalars.
type Operation<F> = (
    fn(ViewMut<'_, F>, [Operand<'_, F>; 3]) -> Result<()>,
    fn([F; 3]) -> F,
);

/// Checks each operation with each triple of `operand_kinds`: 0 is a vector, 1 a base-field vector, 2 a
/// scalar and 3 the output.
fn check_operations<F: DeviceField>(
    device: &Device,
    len: usize,
    operations: &[Operation<F>],
    operand_kinds: &[[usize; 3]],
) -> Result<()> {
    // The views start at offset 1. The guard elements before and after the output must not change.
    let (mut vector, mut initial) = (elements::<F>(len + 2, 1), elements::<F>(len + 2, 2));
    let (base, scalar) = (elements::<F::Base>(len + 2, 3), elements::<F>(1, 4)[0]);
    vector
        .iter_mut()
        .step_by(7)
        .for_each(|value| *value = F::ZERO);
    initial[0] = F::ONE;
    initial[len + 1] = F::ONE;
    let vector_buffer = Buffer::from_slice(device, &vector)?;
    let base_buffer = Buffer::from_slice(device, &base)?;
    let range = 1..len + 1;
    let operands = [
        vector_buffer.slice(range.clone())?.into(),
        Operand::Base(base_buffer.slice(range.clone())?),
        scalar.into(),
        Operand::Output,
    ];

    for (operation_index, (operation, reference)) in operations.iter().enumerate() {
        for kinds in operand_kinds {
            let mut output = Buffer::from_slice(device, &initial)?;
            operation(
                output.slice_mut(range.clone())?,
                kinds.map(|kind| operands[kind]),
            )?;
            let mut expected = initial.clone();
            for i in range.clone() {
                expected[i] = reference(
                    kinds.map(|kind| [vector[i], F::from_base(base[i]), scalar, initial[i]][kind]),
                );
            }
            assert_canonical(
                &output.to_vec()?,
                &expected,
                (device, len, operation_index, kinds),
            );
        }
    }
    Ok(())
}

fn arithmetic_matches_reference<F: DeviceField>(device: &Device) -> Result<()> {
    let operations: [Operation<F>; _] = [
        (
            |output, [a, ..]| elementwise::assign(output, a),
            |[a, ..]| a,
        ),
        (
            |output, [a, b, _]| elementwise::add(output, a, b),
            |[a, b, _]| a + b,
        ),
        (
            |output, [a, b, _]| elementwise::sub(output, a, b),
            |[a, b, _]| a - b,
        ),
        (
            |output, [a, b, _]| elementwise::mul(output, a, b),
            |[a, b, _]| a * b,
        ),
        (
            |output, [a, b, c]| elementwise::mul_add(output, a, b, c),
            |[a, b, c]| a * b + c,
        ),
        (|output, [a, ..]| elementwise::neg(output, a), |[a, ..]| -a),
        (
            |output, [a, ..]| elementwise::square(output, a),
            |[a, ..]| a * a,
        ),
        (|output, [a, ..]| elementwise::pow(output, a, 0), |_| F::ONE),
        (
            |output, [a, ..]| elementwise::pow(output, a, 5),
            |[a, ..]| a * a * a * a * a,
        ),
    ];
    let all_kind_pairs: Vec<_> = (0..16).map(|i| [i % 4, i / 4, (i + i / 4) % 4]).collect();
    check_operations(device, 70, &operations, &all_kind_pairs)?;
    [0, 1, 4500]
        .into_iter()
        .try_for_each(|len| check_operations(device, len, &operations, &[[3, 0, 1]]))
}

fn batch_inversion_matches_reference<F: DeviceField>(device: &Device) -> Result<()> {
    let inverse: Operation<F> = (
        |output, [a, ..]| elementwise::inverse(output, a),
        |[a, ..]| a.inverse_or_zero(),
    );
    for len in [0, 1, 300] {
        check_operations(device, len, &[inverse], &[[0; 3], [1; 3], [2; 3], [3; 3]])?;
    }
    check_long_inversion::<F>(device, 20_001)
}

/// Checks the in-place inversion of `len` elements, with a range of zeros that spans whole blocks.
pub fn check_long_inversion<F: DeviceField>(device: &Device, len: usize) -> Result<()> {
    let mut values = elements::<F>(len, 5);
    values[1000..10_000].fill(F::ZERO);
    let mut buffer = Buffer::from_slice(device, &values)?;
    elementwise::inverse(&mut buffer, Operand::Output)?;
    for (value, inverse) in values.into_iter().zip(buffer.to_vec()?) {
        let is_correct = if value.is_zero() {
            inverse.is_zero()
        } else {
            value * inverse == F::ONE
        };
        assert!(
            is_correct,
            "{device}: {inverse} is not the inverse of {value}"
        );
    }
    Ok(())
}
