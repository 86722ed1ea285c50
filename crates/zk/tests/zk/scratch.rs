//! Each operation runs within the scratch size that it reports.

use crate::samples::Sample;
use cyclotome_runtime::testing::emulator;
use cyclotome_runtime::{Buffer, Device, Error::OutOfMemory};
use cyclotome_zk::elementwise::{self, Operand};
use cyclotome_zk::field::{BabyBear4, Field, Goldilocks, PrimeField, Stark252 as F};
use cyclotome_zk::{DeviceField, Domain, Layout, Lde, Matrix, Ntt, Order};
use cyclotome_zk::{Error, Fold, Result, Scan, Segments, Shape, scratch};
use cyclotome_zk::{bit_reverse, evaluate_barycentric, polynomial_product};
use std::fmt::Debug;

const SHAPE: Shape = Shape::column_major(10_000, 1);
const ELEMENT_BYTES: usize = size_of::<F>();

/// Checks that `operation` runs out of memory with `required_bytes - 1` bytes free, and succeeds with one more.
fn check_exact_size(
    required_bytes: impl Fn(&Device) -> usize,
    operation: impl Fn(&mut Buffer<F>) -> Result<()>,
) -> Result<()> {
    let device = emulator(2 << 20);
    let mut input = Sample::new(&device, SHAPE, 1)?;
    let _reserved =
        Buffer::<u8>::zeroed(&device, device.available_bytes()? - required_bytes(&device))?;
    let last_byte = Buffer::<u8>::zeroed(&device, 1)?;
    assert!(matches!(
        operation(&mut input.buffer),
        Err(Error::Runtime(OutOfMemory { .. }))
    ));
    input.assert_columns_eq([], "after running out of memory");
    drop(last_byte);
    operation(&mut input.buffer)
}

#[test]
fn vector_scratch_sizes_are_exact() -> Result<()> {
    check_exact_size(
        |device| ELEMENT_BYTES + scratch::reduce::<F>(device, SHAPE),
        |input| cyclotome_zk::reduce(Fold::Sum, &*input).map(drop),
    )?;
    check_exact_size(
        |device| ELEMENT_BYTES + scratch::dot::<F, F>(device, SHAPE),
        |input| cyclotome_zk::dot(&*input, &*input).map(drop),
    )?;
    check_exact_size(
        |device| ELEMENT_BYTES + scratch::evaluate::<F, F>(device, SHAPE),
        |input| cyclotome_zk::evaluate(&*input, F::ONE).map(drop),
    )?;
    check_exact_size(
        |device| scratch::scan::<F>(device, SHAPE),
        |input| cyclotome_zk::scan_in_place(Scan::inclusive(Fold::Sum), input),
    )?;
    check_exact_size(
        |device| scratch::inverse::<F>(device, SHAPE.rows),
        |input| elementwise::inverse(input, Operand::Output),
    )?;
    check_exact_size(
        |device| scratch::gather_rows(device, 1),
        |input| {
            let (front, back) = input.view_mut().split_at(1)?;
            cyclotome_zk::gather_rows(back.view(), &[5], front)
        },
    )
}

#[test]
fn segmented_reduction_fits_in_its_scratch_size() -> Result<()> {
    let device = emulator(2 << 20);
    let (input, segments) = (
        Sample::<F>::new(&device, SHAPE, 1)?,
        Segments::new(&device, &[0, SHAPE.rows])?,
    );
    let surplus_bytes = device.available_bytes()? - ELEMENT_BYTES - segments.scratch_bytes::<F>();
    let _reserved = Buffer::<u8>::zeroed(&device, surplus_bytes)?;
    assert_eq!(
        segments.reduce(Fold::Sum, &input.buffer)?.to_vec()?,
        [input.host.iter().copied().sum()]
    );
    Ok(())
}

/// Asserts that `operation` succeeds with only `required_bytes` bytes free.
fn assert_fits(
    device: &Device,
    required_bytes: usize,
    context: impl Debug,
    operation: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let _reserved =
        Buffer::<u8>::for_overwrite(device, device.available_bytes()? - required_bytes)?;
    assert_eq!(operation(), Ok(()), "{context:?}");
    Ok(())
}

#[test]
fn transforms_fit_in_their_scratch_sizes() -> Result<()> {
    fn check_transforms<F: DeviceField>(log_len: u32, columns: usize) -> Result<()> {
        let device = &emulator(16 << 20);
        let (small, large) = (
            &Domain::new(1 << log_len)?,
            &Domain::new(2 << log_len)?.with_shift(F::Base::GENERATOR)?,
        );
        for case in 0..16 {
            let [input_order, output_order] = [1, 2].map(|bit| {
                if case & bit == 0 {
                    Order::Natural
                } else {
                    Order::BitReversed
                }
            });
            let [input_layout, output_layout] = [4, 8].map(|bit| {
                if case & bit == 0 {
                    Layout::ColumnMajor
                } else {
                    Layout::RowMajor
                }
            });
            let (input_shape, output_shape) = (
                Shape::dense(small.len(), columns, input_layout),
                Shape::dense(large.len(), columns, output_layout),
            );
            let (mut input, mut output) = (
                Matrix::<F>::zeroed(device, input_shape)?,
                Matrix::zeroed(device, output_shape)?,
            );
            let context = (
                F::NAME,
                input_shape,
                output_shape,
                input_order,
                output_order,
            );

            let inverse = Ntt::inverse(device, small, input_order, output_order);
            assert_fits(
                device,
                inverse.scratch_bytes::<F>(input_shape),
                context,
                || inverse.run(&mut input),
            )?;
            let forward = Ntt::forward(device, large, input_order, output_order);
            assert_fits(
                device,
                forward.scratch_bytes_into::<F>(input_shape, output_shape),
                context,
                || forward.run_into(&input, &mut output),
            )?;
            let lde = Lde::new(device, small, large, input_order, output_order)?;
            assert_fits(
                device,
                lde.scratch_bytes_into::<F>(input_shape, output_shape),
                context,
                || lde.run_into(&input, &mut output),
            )?;
            assert_fits(
                device,
                scratch::bit_reverse::<F>(device, input_shape),
                context,
                || bit_reverse(&mut input),
            )?;
        }
        Ok(())
    }
    check_transforms::<Goldilocks>(3, 70)?;
    check_transforms::<BabyBear4>(7, 3)?;
    check_transforms::<F>(11, 2)
}

#[test]
fn polynomial_operations_fit_in_their_scratch_sizes() -> Result<()> {
    let device = &emulator(16 << 20);
    let domain = &Domain::new(1 << 13)?;
    let column = Sample::<F>::new(device, Shape::column_major(domain.len(), 1), 1)?;
    let required_bytes =
        ELEMENT_BYTES + scratch::evaluate_barycentric::<F, F>(device, column.shape);
    assert_fits(device, required_bytes, "barycentric", || {
        evaluate_barycentric(column.view(), domain, Order::BitReversed, F::GENERATOR).map(drop)
    })?;

    let (a, b) = (column.buffer.slice(..3000)?, column.buffer.slice(..1000)?);
    let required_bytes =
        3999 * ELEMENT_BYTES + scratch::polynomial_product::<F>(device, a.len(), b.len())?;
    assert_fits(device, required_bytes, "product", || {
        polynomial_product(a, b).map(drop)
    })
}
