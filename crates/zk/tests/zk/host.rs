//! Operations on matrices in host memory, on single devices and on groups, compared with reference loops.

use crate::samples::{assert_canonical, assert_same_bits, elements, shapes};
use cyclotome_runtime::testing::{Call, emulator, groups, probed_emulator};
use cyclotome_runtime::{self as runtime, Device, Group};
use cyclotome_zk::field::{BabyBear4, Field, Goldilocks, PrimeField, Stark252};
use cyclotome_zk::host::{self, Transform};
use cyclotome_zk::{
    DeviceField, Domain, Error, Fold, HostMatrix, HostMatrixMut, Layout, Order::Natural, Result,
    Shape,
};

/// Returns the mixed groups, and the CPU alone, which works directly on the caller's slices.
fn test_groups() -> Vec<Group> {
    [groups(), vec![Device::cpu().into()]].concat()
}

fn element_index(shape: Shape, row: usize, column: usize) -> usize {
    row * shape.row_step() + column * shape.column_step()
}

/// Evaluates the columns of `coefficients` on `domain` by Horner's rule, and writes the values into a copy
/// of `initial_output`, so that its gaps are preserved.
fn evaluate_columns<F: DeviceField>(
    coefficients: &[F],
    input_shape: Shape,
    domain: &Domain<F::Base>,
    initial_output: &[F],
    output_shape: Shape,
) -> Vec<F> {
    let mut values = initial_output.to_vec();
    for (row, column) in (0..output_shape.rows)
        .flat_map(|row| (0..output_shape.columns).map(move |column| (row, column)))
    {
        let point: F = crate::samples::embed(domain.point(row));
        let terms = (0..input_shape.rows)
            .rev()
            .map(|power| coefficients[element_index(input_shape, power, column)]);
        values[element_index(output_shape, row, column)] = terms
            .fold(F::ZERO, |sum, term| sum * point + term)
            .canonical();
    }
    values
}

fn check_transforms<F: DeviceField>(group: &Group) -> Result<()> {
    let (small, large) = (
        Domain::new(8)?,
        Domain::new(32)?.with_shift(F::Base::GENERATOR)?,
    );
    let forward = Transform::forward(group, &small, Natural, Natural);
    let inverse = Transform::inverse(group, &small, Natural, Natural);
    let padded = Transform::forward(group, &large, Natural, Natural);
    let extension = Transform::extension(group, &small, &large, Natural, Natural)?;
    let identity = Transform::extension(group, &small, &small, Natural, Natural)?;
    let (row_major, column_major) = (Layout::RowMajor, Layout::ColumnMajor);
    // No columns, fewer columns than members, and unequal shares.
    for (width, layouts, gap) in [
        (0, [row_major; 2], 0),
        (1, [column_major; 2], 0),
        (7, [column_major; 2], 0),
        (5, [row_major; 2], 0),
        (4, [row_major, column_major], 3),
        (2, [column_major, row_major], 1),
    ] {
        let [input_shape, output_shape] =
            [(8, layouts[0]), (32, layouts[1])].map(|(rows, layout)| {
                let dense = Shape::dense(rows, width, layout);
                dense.with_stride(dense.stride + gap)
            });
        let context = (group, input_shape, output_shape);
        let coefficients: Vec<F> = elements(input_shape.span(), 1)
            .iter()
            .map(|x: &F| x.canonical())
            .collect();
        // Offset by one element, so that the matrix is less aligned than any device buffer.
        let mut values = [&[F::ZERO], &coefficients[..]].concat();
        let values = &mut values[1..];
        forward.run(HostMatrixMut::new(values, input_shape)?)?;
        identity.run(HostMatrixMut::new(values, input_shape)?)?;
        assert_same_bits(
            values,
            &evaluate_columns(
                &coefficients,
                input_shape,
                &small,
                &coefficients,
                input_shape,
            ),
            context,
        );

        let initial_output = elements(output_shape.span(), 2);
        let expected = evaluate_columns(
            &coefficients,
            input_shape,
            &large,
            &initial_output,
            output_shape,
        );
        for (plan, input) in [(&padded, &coefficients[..]), (&extension, values)] {
            let mut output = initial_output.clone();
            plan.run_into(
                HostMatrix::new(input, input_shape)?,
                HostMatrixMut::new(&mut output, output_shape)?,
            )?;
            assert_same_bits(&output, &expected, context);
        }
        inverse.run(HostMatrixMut::new(values, input_shape)?)?;
        assert_same_bits(values, &coefficients, context);
    }
    Ok(())
}

#[test]
fn transforms_are_the_same_on_any_group() -> Result<()> {
    test_groups().iter().try_for_each(|group| {
        check_transforms::<Goldilocks>(group)?;
        check_transforms::<BabyBear4>(group)?;
        check_transforms::<Stark252>(group)
    })
}

fn check_reduction<F: DeviceField>(group: &Group, fold: Fold, shape: Shape) -> Result<()> {
    let values = elements::<F>(shape.span(), 3);
    let total = |column| {
        let column = (0..shape.rows).map(|row| values[element_index(shape, row, column)]);
        column.fold(fold.identity(), |total, value| fold.apply(total, value))
    };
    let totals = host::reduce(group, fold, HostMatrix::new(&values, shape)?)?;
    let expected = Vec::from_iter((0..shape.columns).map(total));
    assert_canonical(&totals, &expected, (group, fold, shape));
    Ok(())
}

#[test]
fn reductions_are_the_same_on_any_group() -> Result<()> {
    for group in test_groups() {
        for shape in shapes() {
            check_reduction::<Goldilocks>(&group, Fold::Sum, shape)?;
            check_reduction::<BabyBear4>(&group, Fold::Product, shape)?;
        }
    }
    Ok(())
}

/// Asserts that a transform of a matrix with `shape` gives the same bytes on `group` as on the CPU.
fn assert_matches_cpu(group: &Group, shape: Shape) -> Result<()> {
    let (domain, input) = (
        Domain::new(shape.rows)?,
        elements::<Goldilocks>(shape.span(), 4),
    );
    let [actual, expected] = [group, &Device::cpu().into()].map(|group| {
        let mut values = input.clone();
        Transform::forward(group, &domain, Natural, Natural)
            .run(HostMatrixMut::new(&mut values, shape)?)?;
        Result::<_>::Ok(values)
    });
    assert_same_bits(&actual?, &expected?, (group, shape));
    Ok(())
}

#[test]
fn matrices_larger_than_device_memory_are_processed_in_chunks() -> Result<()> {
    for layout in [Layout::RowMajor, Layout::ColumnMajor] {
        assert_matches_cpu(&emulator(48 << 10).into(), Shape::dense(64, 150, layout))?;
        // A reduction of long columns needs the stream's 512 KiB workspace.
        for shape in
            [(150_000, 1), (60, 2500)].map(|(rows, columns)| Shape::dense(rows, columns, layout))
        {
            check_reduction::<Goldilocks>(
                &emulator(1 << 20).with_memory(200 << 10).into(),
                Fold::Sum,
                shape,
            )?;
        }
    }
    let result = assert_matches_cpu(&emulator(1 << 10).into(), Shape::column_major(256, 2));
    assert!(matches!(
        result,
        Err(Error::Runtime(runtime::Error::OutOfMemory { .. }))
    ));
    Ok(())
}

/// The matrices are large enough for several streams per member, and for page-locked staging buffers.
#[test]
#[ignore = "needs a GPU"]
fn gpu_groups_process_matrices_larger_than_their_memory() -> Result<()> {
    let gpu_group = groups()
        .into_iter()
        .find(|group| matches!(group.first().id(), runtime::DeviceId::Gpu(_)))
        .expect("this test needs a GPU");
    let group = Group::new(
        gpu_group
            .devices()
            .iter()
            .map(|gpu| gpu.with_memory(160 << 20)),
    )?;
    for layout in [Layout::RowMajor, Layout::ColumnMajor] {
        let shape = Shape::dense(1 << 18, 101, layout);
        assert_matches_cpu(&group, shape)?;
        check_reduction::<Goldilocks>(&group, Fold::Product, shape)?;
    }
    Ok(())
}

/// Runs an in-place transform once for each of its allocations, with that allocation failing. Asserts
/// that exactly the finished columns are transformed, and returns the results of the runs.
fn fail_each_allocation(shape: Shape, memory_bytes: usize) -> Result<Vec<Result<()>>> {
    let domain = Domain::new(shape.rows)?;
    let input = elements::<Goldilocks>(shape.span(), 6);
    let transformed = evaluate_columns(&input, shape, &domain, &input, shape);
    let mut results = Vec::new();
    loop {
        let (device, probe) = probed_emulator(memory_bytes);
        let plan = Transform::forward(&device, &domain, Natural, Natural);
        let mut values = input.clone();
        let matrix = HostMatrixMut::new(&mut values, shape)?;
        let (result, was_injected) =
            probe.fail(Call::Allocation, results.len(), || plan.run(matrix));
        if !was_injected {
            return result.map(|()| results);
        }
        let finished_columns: Vec<usize> = match &result {
            Ok(()) => (0..shape.columns).collect(),
            Err(Error::Runtime(runtime::Error::OutOfMemory { .. })) => Vec::new(),
            Err(Error::PartialTransform {
                finished_columns,
                cause,
            }) if matches!(**cause, Error::Runtime(runtime::Error::OutOfMemory { .. })) => {
                finished_columns.iter().cloned().flatten().collect()
            }
            Err(error) => panic!("expected an out-of-memory error, got {error}"),
        };
        let mut expected = input.clone();
        for column in finished_columns {
            for index in (0..shape.rows).map(|row| element_index(shape, row, column)) {
                expected[index] = transformed[index];
            }
        }
        assert_same_bits(&values, &expected, (shape, &result));
        results.push(result);
    }
}

#[test]
fn in_place_transform_retries_smaller_chunks_when_out_of_memory() -> Result<()> {
    for layout in [Layout::RowMajor, Layout::ColumnMajor] {
        let results = fail_each_allocation(Shape::dense(16, 64, layout), 16 << 10)?;
        assert!(
            results.len() > 1 && results.iter().all(Result::is_ok),
            "{results:?}"
        );
    }
    Ok(())
}

#[test]
fn in_place_transform_reports_the_finished_columns_when_out_of_memory() -> Result<()> {
    // The device holds one column but not two, so there is no smaller chunk to retry.
    let results = fail_each_allocation(Shape::column_major(16, 4), 200)?;
    let mut errors = results.into_iter().filter_map(Result::err);
    let message = errors
        .next_back()
        .expect("a failed allocation must be an error")
        .to_string();
    assert!(
        message.ends_with("the columns [0..3] were already transformed in place"),
        "{message}"
    );
    Ok(())
}

#[test]
fn failure_of_one_member_fails_the_call_and_preserves_the_input() -> Result<()> {
    let (faulty, probe) = probed_emulator(1 << 30);
    let (shape, domain) = (Shape::row_major(16, 5), Domain::new(16)?);
    let input = elements::<Goldilocks>(shape.span(), 5);
    for healthy in groups() {
        let group = Group::new([healthy.first().clone(), faulty.clone()])?;
        let plan = Transform::forward(group, &domain, Natural, Natural);
        let mut output = input.clone();
        let mut run = || {
            plan.run_into(
                HostMatrix::new(&input, shape)?,
                HostMatrixMut::new(&mut output, shape)?,
            )
        };
        let (result, _) = probe.fail(Call::Launch, 0, &mut run);
        assert!(matches!(
            result,
            Err(Error::Runtime(runtime::Error::Driver { .. }))
        ));
        run()?;
        assert_same_bits(
            &output,
            &evaluate_columns(&input, shape, &domain, &input, shape),
            healthy,
        );
    }
    assert_eq!(probe.device_bytes(), 0);
    Ok(())
}

#[test]
fn wrong_shapes_are_rejected_before_any_write() -> Result<()> {
    let (cpu, [small, large]) = (Device::cpu(), [Domain::new(4)?, Domain::new(8)?]);
    let forward = Transform::forward(&cpu, &large, Natural, Natural);
    let inverse = Transform::inverse(&cpu, &large, Natural, Natural);
    let extension = Transform::extension(&cpu, &small, &large, Natural, Natural)?;
    let (input, mut output) = ([Goldilocks::ONE; 32], [Goldilocks::GENERATOR; 32]);
    for (plan, input_shape, output_shape) in [
        (&forward, (8, 2), (8, 1)),
        (&forward, (4, 2), (4, 2)),
        (&forward, (16, 2), (8, 2)),
        (&forward, (3, 0), (8, 0)),
        (&inverse, (4, 2), (8, 2)),
        (&extension, (2, 2), (8, 2)),
    ] {
        let [input_shape, output_shape] =
            [input_shape, output_shape].map(|(rows, columns)| Shape::row_major(rows, columns));
        let result = plan.run_into(
            HostMatrix::new(&input, input_shape)?,
            HostMatrixMut::new(&mut output, output_shape)?,
        );
        assert!(result.is_err(), "{input_shape:?} to {output_shape:?}");
    }
    assert!(
        extension
            .run(HostMatrixMut::new(&mut output, Shape::row_major(8, 2))?)
            .is_err()
    );
    assert_eq!(output, [Goldilocks::GENERATOR; 32]);
    Ok(())
}
