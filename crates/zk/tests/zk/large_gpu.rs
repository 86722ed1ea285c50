//! Cases that need a real GPU: many concurrent blocks, and indices that exceed 32 bits.

use crate::samples::{Sample, assert_canonical};
use crate::{elementwise::check_long_inversion, opening, scan::scan_variant};
use cyclotome_runtime::{Buffer, Device, testing::gpu};
use cyclotome_zk::elementwise::{self, Operand};
use cyclotome_zk::field::{BabyBear, Field, Goldilocks, KoalaBear4, PrimeField, Stark252};
use cyclotome_zk::{DeviceField, Fold, MatrixView, Result, Scan, Segments, Shape};
use cyclotome_zk::{evaluate, gather_rows, reduce, scan_in_place};

#[test]
#[ignore = "needs a GPU"]
fn multi_wave_goldilocks_operations_match_reference() -> Result<()> {
    check_multi_wave_operations::<Goldilocks>(&require_gpu())
}

#[test]
#[ignore = "needs a GPU"]
fn multi_wave_babybear_operations_match_reference() -> Result<()> {
    check_multi_wave_operations::<BabyBear>(&require_gpu())
}

#[test]
#[ignore = "needs a GPU"]
fn multi_wave_koalabear4_operations_match_reference() -> Result<()> {
    check_multi_wave_operations::<KoalaBear4>(&require_gpu())
}

#[test]
#[ignore = "needs a GPU"]
fn multi_wave_stark252_operations_match_reference() -> Result<()> {
    check_multi_wave_operations::<Stark252>(&require_gpu())
}

fn require_gpu() -> Device {
    gpu().expect("this test needs a GPU")
}

/// Checks reductions, scans, openings and inversion on 40 MiB inputs, whose grids span several waves.
fn check_multi_wave_operations<F: DeviceField>(device: &Device) -> Result<()> {
    let len = (40 << 20) / size_of::<F>() + 11;
    let point = F::from_coefficients(|i| F::Base::GENERATOR.pow(99 + i as u64));
    let shapes = [
        Shape::column_major(len, 1),
        Shape::row_major(len / 23, 23),
        Shape::column_major(len / 70_001, 70_001),
    ];
    for (index, shape) in shapes.into_iter().enumerate() {
        let mut input = Sample::<F>::new(device, shape, 1)?;
        let columns = input.columns();
        let products: Vec<F> = columns
            .iter()
            .map(|column| column.iter().copied().product())
            .collect();
        assert_canonical(
            &reduce(Fold::Product, input.view())?.to_vec()?,
            &products,
            shape,
        );
        let values: Vec<F> = columns
            .iter()
            .map(|column| opening::horner(column, point))
            .collect();
        assert_canonical(&evaluate(input.view(), point)?.to_vec()?, &values, shape);

        let (kind, reference_scan) = scan_variant(3 * index + 1);
        scan_in_place(kind, input.view_mut())?;
        input.assert_columns_eq(columns.into_iter().map(reference_scan), kind);
        opening::check_division(device, shape, point)?;
    }
    check_long_inversion::<F>(device, len)
}

#[test]
#[ignore = "needs a GPU"]
fn indices_above_u32_max_do_not_wrap() -> Result<()> {
    const LEN: usize = (1 << 32) + 1000;
    let device = require_gpu();
    let memory_bytes = device.info().memory_bytes;
    assert!(
        memory_bytes > 10 * LEN,
        "this test needs 43 GB of GPU memory, got {memory_bytes} bytes"
    );
    let to_field = |n: usize| BabyBear::from_u64(n as u64);
    let triangular_number = |n: usize| to_field(n / 2) * to_field(n + 1);

    let mut values = Buffer::for_overwrite(&device, LEN)?;
    elementwise::assign(&mut values, BabyBear::ONE)?;
    scan_in_place(Scan::inclusive(Fold::Sum), &mut values)?;
    assert_eq!(
        reduce(Fold::Sum, &values)?.to_vec()?,
        [triangular_number(LEN)]
    );
    let segments = Segments::new(&device, &[0, LEN - 2, LEN])?;
    let sums = segments.reduce(Fold::Sum, &values)?.to_vec()?;
    assert_eq!(sums, [triangular_number(LEN - 2), to_field(2 * LEN - 1)]);
    let pairs = MatrixView::new(values.view(), Shape::row_major(LEN / 2, 2))?;
    let odd_sum = to_field(LEN / 2).square();
    assert_eq!(
        reduce(Fold::Sum, pairs)?.to_vec()?,
        [odd_sum, triangular_number(LEN) - odd_sum]
    );

    elementwise::inverse(&mut values, Operand::Output)?;
    let (rows, mut gathered) = ([5, 1 << 31, 1 << 32, LEN - 1], Buffer::zeroed(&device, 4)?);
    gather_rows(&values, &rows, &mut gathered)?;
    assert_eq!(
        gathered.to_vec()?,
        rows.map(|row| to_field(row + 1).inverse_or_zero())
    );
    Ok(())
}
