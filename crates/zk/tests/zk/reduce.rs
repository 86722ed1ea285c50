//! Sums, products, dot products and segmented reductions.

use crate::samples::{Sample, assert_canonical, elements, embed, shapes};
use cyclotome_runtime::{Buffer, Device};
use cyclotome_zk::field::Goldilocks;
use cyclotome_zk::{
    DeviceField, Fold, Result, Segments, Shape, Subfield, dot, reduce, reduce_into,
};
use proptest::collection::vec;
use proptest::proptest;
use proptest::test_runner::{Config, RngSeed};

for_every_field!(
    sums_and_products_match_reference,
    constant_vector_reduces_to_multiple_and_power,
    dot_products_match_reference,
    segmented_reductions_match_reference
);

fn reference_reduce<F: DeviceField>(fold: Fold, values: &[F]) -> F {
    match fold {
        Fold::Sum => values.iter().copied().sum(),
        Fold::Product => values.iter().copied().product(),
    }
}

fn sums_and_products_match_reference<F: DeviceField>(device: &Device) -> Result<()> {
    for shape in shapes() {
        let input = Sample::<F>::new(device, shape, 1)?;
        for fold in [Fold::Sum, Fold::Product] {
            let expected: Vec<F> = input
                .columns()
                .iter()
                .map(|column| reference_reduce(fold, column))
                .collect();
            assert_canonical(
                &reduce(fold, input.view())?.to_vec()?,
                &expected,
                (device, shape, fold),
            );
        }
    }
    Ok(())
}

fn constant_vector_reduces_to_multiple_and_power<F: DeviceField>(device: &Device) -> Result<()> {
    let len = 1000;
    for value in elements::<F>(8, 2).into_iter().chain([F::ZERO, -F::ONE]) {
        let input = Buffer::from_slice(device, &vec![value; len])?;
        let (sum, product) = (reduce(Fold::Sum, &input)?, reduce(Fold::Product, &input)?);
        assert_canonical(&sum.to_vec()?, &[(0..len).map(|_| value).sum()], device);
        assert_canonical(&product.to_vec()?, &[value.pow(len as u64)], device);
    }
    Ok(())
}

fn dot_products_match_reference<F: DeviceField>(device: &Device) -> Result<()> {
    fn check_dot<T: Subfield<F>, F: DeviceField>(device: &Device) -> Result<()> {
        for shape in shapes() {
            let input = Sample::<T>::new(device, shape, 3)?;
            let weights = Sample::<F>::new(device, Shape::column_major(shape.rows, 1), 4)?;
            let reference_dot = |column: &Vec<T>| {
                column
                    .iter()
                    .zip(&weights.host)
                    .map(|(&x, &w)| embed::<T, F>(x) * w)
                    .sum()
            };
            let expected: Vec<F> = input.columns().iter().map(reference_dot).collect();
            assert_canonical(
                &dot(input.view(), &weights.buffer)?.to_vec()?,
                &expected,
                (device, shape),
            );
        }
        Ok(())
    }
    if F::DEGREE > 1 {
        check_dot::<F::Base, F>(device)?;
    }
    check_dot::<F, F>(device)
}

fn segmented_reductions_match_reference<F: DeviceField>(device: &Device) -> Result<()> {
    let input = Sample::<F>::new(device, Shape::column_major(12_000, 1), 5)?;
    let one_long_among_many_empty = (0..2000).map(|i| i / 3).chain([11_990, 11_990, 12_000]);
    let cases = [
        vec![],
        vec![7],
        vec![9, 9],
        vec![0, 12_000],
        (1..100).map(|i| i * i).collect(),
        one_long_among_many_empty.collect(),
    ];
    for (case, offsets) in cases.iter().enumerate() {
        let segments = Segments::new(device, offsets)?;
        for fold in [Fold::Sum, Fold::Product] {
            let expected: Vec<F> = offsets
                .array_windows()
                .map(|&[start, end]| reference_reduce(fold, &input.host[start..end]))
                .collect();
            assert_canonical(
                &segments.reduce(fold, &input.buffer)?.to_vec()?,
                &expected,
                (device, case, fold),
            );
        }
    }
    Ok(())
}

#[test]
fn submatrix_reduces_into_buffer_slice() -> Result<()> {
    for device in cyclotome_runtime::testing::devices() {
        let input = Sample::<Goldilocks>::new(&device, Shape::column_major(100, 4), 6)?;
        let mut output = Buffer::zeroed(&device, 4)?;
        reduce_into(
            Fold::Sum,
            input.view().block(11..50, 1..3)?,
            output.slice_mut(2..)?,
        )?;
        let sum = |column: usize| reference_reduce(Fold::Sum, &input.columns()[column][11..50]);
        let zero = Goldilocks::new(0);
        assert_canonical(&output.to_vec()?, &[zero, zero, sum(1), sum(2)], device);
    }
    Ok(())
}

proptest! {
    #![proptest_config(Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_partition_reduces_to_its_segment_sums(
        mut offsets in vec(0..=3000_usize, 0..40),
        seed: u64,
    ) {
        offsets.sort_unstable();
        for device in cyclotome_runtime::testing::devices() {
            let input = Sample::<Goldilocks>::new(&device, Shape::column_major(3000, 1), seed)?;
            let expected: Vec<_> = offsets
                .array_windows()
                .map(|&[start, end]| reference_reduce(Fold::Sum, &input.host[start..end]))
                .collect();
            let sums = Segments::new(&device, &offsets)?.reduce(Fold::Sum, &input.buffer)?;
            assert_canonical(&sums.to_vec()?, &expected, &device);
        }
    }
}
