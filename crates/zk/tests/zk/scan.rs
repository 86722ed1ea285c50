//! Prefix sums and prefix products.

use crate::opening::check_division;
use crate::samples::{Sample, shapes};
use cyclotome_runtime::Device;
use cyclotome_zk::field::Goldilocks;
use cyclotome_zk::{DeviceField, Fold, Result, Scan, Shape, scan, scan_in_place};

for_every_field!(scans_match_reference);

/// Returns the scan that the low three bits of `index` select, and its reference implementation.
pub fn scan_variant<F: DeviceField>(index: usize) -> (Scan, impl Fn(Vec<F>) -> Vec<F>) {
    let [is_product, exclusive, reversed] = [1, 2, 4].map(|bit| index & bit != 0);
    let fold = if is_product { Fold::Product } else { Fold::Sum };
    let scan = if exclusive {
        Scan::exclusive(fold)
    } else {
        Scan::inclusive(fold)
    };
    let reference_scan = move |mut column: Vec<F>| {
        let mut prefix = if is_product { F::ONE } else { F::ZERO };
        for i in 0..column.len() {
            let row = if reversed { column.len() - 1 - i } else { i };
            let inclusive = if is_product {
                prefix * column[row]
            } else {
                prefix + column[row]
            };
            column[row] = if exclusive { prefix } else { inclusive };
            prefix = inclusive;
        }
        column
    };
    (
        if reversed { scan.reversed() } else { scan },
        reference_scan,
    )
}

fn scans_match_reference<F: DeviceField>(device: &Device) -> Result<()> {
    for (index, shape) in shapes().enumerate() {
        let mut input = Sample::<F>::new(device, shape, 1)?;
        let mut output = Sample::new(device, shape.with_stride(shape.stride + 1), 2)?;

        let (kind, reference_scan) = scan_variant(index);
        scan(kind, input.view(), output.view_mut())?;
        output.assert_columns_eq(input.columns().into_iter().map(reference_scan), kind);

        let (kind, reference_scan) = scan_variant(!index);
        scan_in_place(kind, input.view_mut())?;
        input.assert_columns_eq(input.columns().into_iter().map(reference_scan), kind);
    }
    Ok(())
}

/// The CPU splits long columns into row tiles only if it has several threads.
#[test]
fn tiled_cpu_scans_match_reference() -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build();
    pool.unwrap().install(|| {
        let device = Device::cpu();
        let shapes = [
            Shape::column_major(40_003, 1),
            Shape::row_major(7001, 5).with_stride(6),
        ];
        for shape in shapes {
            for index in 0..8 {
                let mut matrix = Sample::<Goldilocks>::new(&device, shape, 1)?;
                let (kind, reference_scan) = scan_variant(index);
                scan_in_place(kind, matrix.view_mut())?;
                matrix.assert_columns_eq(matrix.columns().into_iter().map(reference_scan), kind);
            }
            check_division(&device, shape, Goldilocks::new(12_345))?;
        }
        Ok(())
    })
}
