//! Invalid arguments are rejected with an error that names them, before anything is written.

use crate::samples::{Sample, assert_rejected};
use cyclotome_runtime::Error::{OutOfRange, WrongDevice};
use cyclotome_runtime::testing::{devices, emulator};
use cyclotome_runtime::{Buffer, Device};
use cyclotome_zk::field::Goldilocks;
use cyclotome_zk::{
    Error, Fold, Result, Scan, Segments, Shape, dot, elementwise, gather_rows, reduce_into, scan,
};
use std::fmt::Debug;

/// Asserts that `result` is the error for an argument on another device.
#[track_caller]
fn assert_wrong_device<T: Debug>(result: Result<T>) {
    let error = result.unwrap_err();
    assert!(
        matches!(error, Error::Runtime(WrongDevice { .. })),
        "{error}"
    );
}

fn create_sample(device: &Device, shape: Shape) -> Result<Sample<Goldilocks>> {
    Sample::new(device, shape, 1)
}

#[test]
fn vector_operations_reject_mismatched_shapes() -> Result<()> {
    for device in &devices() {
        let input = create_sample(device, Shape::column_major(4, 3))?;
        let mut output = create_sample(device, Shape::row_major(4, 3))?;
        let sum = Scan::inclusive(Fold::Sum);

        assert_rejected(
            reduce_into(Fold::Sum, input.view(), &mut output.buffer),
            "results: expected 3, got 12",
        );
        assert_rejected(
            dot(input.view(), &input.buffer),
            "weights: expected 4, got 12",
        );
        assert_rejected(
            scan(sum, input.view(), &mut output.buffer),
            "rows: expected 4, got 12",
        );
        assert_rejected(
            scan(sum, input.view(), output.view_mut()),
            "expected ColumnMajor, got RowMajor",
        );
        assert_rejected(
            gather_rows(input.view(), &[0, 1, 4, 2], output.view_mut()),
            "row index out of range: expected less than 4, got 4",
        );
        assert_rejected(
            gather_rows(input.view(), &[0], output.view_mut()),
            "rows: expected 1, got 4",
        );
        let short = input.buffer.slice(1..)?;
        assert_rejected(
            elementwise::add(&mut output.buffer, &input.buffer, short),
            "expected 12, got 11",
        );
        assert_rejected(
            elementwise::inverse(&mut output.buffer, short),
            "expected 12, got 11",
        );
        assert_rejected(
            Segments::new(device, &[0, 5, 4]),
            "segment 1 starts at 5 but ends at 4",
        );
        assert!(matches!(
            Segments::new(device, &[0, usize::MAX]),
            Err(Error::Runtime(OutOfRange {
                end: usize::MAX,
                ..
            }))
        ));
        assert!(matches!(
            Segments::new(device, &[0, 13])?.reduce(Fold::Sum, &input.buffer),
            Err(Error::Runtime(OutOfRange {
                start: 0,
                end: 13,
                len: 12
            }))
        ));
        output.assert_columns_eq([], "after the rejected calls");
    }
    Ok(())
}

#[test]
fn vector_operations_reject_data_on_another_device() -> Result<()> {
    let other_device = emulator(1 << 20);
    let foreign = Buffer::<Goldilocks>::zeroed(&other_device, 1)?;
    for device in &devices() {
        let mut local = Buffer::zeroed(device, 1)?;
        assert_wrong_device(dot(&local, &foreign));
        assert_wrong_device(Segments::new(&other_device, &[0, 1])?.reduce(Fold::Sum, &local));
        assert_wrong_device(reduce_into(Fold::Sum, &foreign, &mut local));
        assert_wrong_device(scan(Scan::inclusive(Fold::Sum), &foreign, &mut local));
        assert_wrong_device(gather_rows(&foreign, &[0], &mut local));
        assert_wrong_device(elementwise::neg(&mut local, &foreign));
    }
    Ok(())
}

#[test]
fn transforms_reject_mismatched_shapes_and_devices() -> Result<()> {
    use cyclotome_zk::Order::Natural;
    use cyclotome_zk::{
        Domain, Lde, Ntt, bit_reverse, bit_reverse_into, copy_matrix, evaluate_barycentric,
        polynomial_product,
    };

    let (small, large) = (&Domain::new(4)?, &Domain::new(8)?);
    let foreign = create_sample(&emulator(1 << 20), Shape::column_major(8, 3))?;
    for device in &devices() {
        let input = create_sample(device, Shape::column_major(4, 3))?;
        let mut output = create_sample(device, Shape::row_major(8, 3))?;
        let (three_rows, two_columns) =
            (input.view().block(..3, ..)?, input.view().block(.., ..2)?);
        let forward = Ntt::forward(device, large, Natural, Natural);
        let inverse = Ntt::inverse(device, large, Natural, Natural);
        let lde = Lde::new(device, small, large, Natural, Natural)?;

        assert_rejected(forward.run(&mut output.buffer), "rows: expected 8, got 24");
        assert_rejected(
            forward.run_into(three_rows, output.view_mut()),
            "power of two, but is 3",
        );
        assert_rejected(
            forward.run_into(two_columns, output.view_mut()),
            "columns: expected 2, got 3",
        );
        assert_rejected(
            inverse.run_into(input.view(), output.view_mut()),
            "rows: expected 8, got 4",
        );
        assert_rejected(
            Lde::new(device, large, small, Natural, Natural),
            "cannot extend 8 points to 4",
        );
        assert_rejected(
            lde.run_into(three_rows, output.view_mut()),
            "rows: expected 4, got 3",
        );
        assert_rejected(
            lde.run_into(two_columns, output.view_mut()),
            "columns: expected 2, got 3",
        );
        assert_rejected(bit_reverse(&mut output.buffer), "power of two, but is 24");
        assert_rejected(
            bit_reverse_into(input.view(), output.view_mut()),
            "rows: expected 4, got 8",
        );
        assert_rejected(
            copy_matrix(input.view(), output.view_mut()),
            "rows: expected 4, got 8",
        );
        let point = Goldilocks::new(5);
        assert_rejected(
            evaluate_barycentric(input.view(), large, Natural, point),
            "expected 8, got 4",
        );

        assert_wrong_device(forward.run_into(foreign.view(), output.view_mut()));
        assert_wrong_device(
            Ntt::forward(foreign.buffer.device(), large, Natural, Natural).run(output.view_mut()),
        );
        assert_wrong_device(lde.run_into(foreign.view().block(..4, ..)?, output.view_mut()));
        assert_wrong_device(bit_reverse_into(foreign.view(), output.view_mut()));
        assert_wrong_device(copy_matrix(foreign.view(), output.view_mut()));
        assert_wrong_device(polynomial_product(&input.buffer, &foreign.buffer));
        output.assert_columns_eq([], "after the rejected calls");
    }
    Ok(())
}
