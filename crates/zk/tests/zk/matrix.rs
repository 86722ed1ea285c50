//! The owned `Matrix`, and copies between layouts.

use crate::samples::{Sample, assert_rejected, assert_same_bits, shapes};
use cyclotome_runtime::testing::devices;
use cyclotome_runtime::{Buffer, Device};
use cyclotome_zk::field::{Field, Goldilocks};
use cyclotome_zk::{DeviceField, Domain, Layout, Matrix, Result, Shape, copy_matrix};

for_every_field!(copy_preserves_elements_and_gaps);

fn copy_preserves_elements_and_gaps<F: DeviceField>(device: &Device) -> Result<()> {
    for shape in shapes().filter(|shape| shape.rows < 10_000) {
        let input = Sample::<F>::new(device, shape, 1)?;
        for (layout, gap) in [
            (Layout::ColumnMajor, 0),
            (Layout::RowMajor, 0),
            (shape.layout, 1),
            (shape.transposed().layout, 2),
        ] {
            let dense = Shape::dense(shape.rows, shape.columns, layout);
            let mut output = Sample::<F>::new(device, dense.with_stride(dense.stride + gap), 2)?;
            copy_matrix(input.view(), output.view_mut())?;
            output.assert_columns_eq(input.columns(), shape);
        }
    }
    Ok(())
}

#[test]
fn rows_and_columns_read_back_in_either_order() -> Result<()> {
    let (rows, columns) = (
        [1, 2, 3, 4, 5, 6].map(Goldilocks::new),
        [1, 4, 2, 5, 3, 6].map(Goldilocks::new),
    );
    for device in &devices() {
        let with_gaps =
            Buffer::from_slice(device, &[1, 4, 0, 2, 5, 0, 3, 6, 0, 0].map(Goldilocks::new))?;
        let matrices = [
            Matrix::from_rows(device, &rows, 3)?,
            Matrix::from_columns(device, &columns, 3)?,
            Matrix::new(with_gaps, Shape::column_major(2, 3).with_stride(3))?,
        ];
        for matrix in matrices {
            assert_eq!((matrix.rows(), matrix.columns()), (2, 3));
            assert_same_bits(&matrix.to_rows()?, &rows, &matrix);
            assert_same_bits(&matrix.to_columns()?, &columns, &matrix);
            assert_eq!(
                matrix.column_sums()?.to_vec()?,
                [5, 7, 9].map(Goldilocks::new)
            );
            assert_eq!(
                matrix.column_products()?.to_vec()?,
                [4, 10, 18].map(Goldilocks::new)
            );
        }
    }
    Ok(())
}

#[test]
fn empty_matrices_support_every_operation() -> Result<()> {
    for device in &devices() {
        assert_eq!(
            Matrix::<Goldilocks>::from_rows(device, &[], 0)?.to_columns()?,
            []
        );
        let no_rows = Matrix::<Goldilocks>::from_columns(device, &[], 2)?;
        assert_eq!(no_rows.column_products()?.to_vec()?, [Goldilocks::ONE; 2]);
        for layout in [Layout::ColumnMajor, Layout::RowMajor] {
            let no_columns = Matrix::<Goldilocks>::zeroed(device, Shape::dense(8, 0, layout))?;
            let extended = no_columns
                .extend(2, Goldilocks::ONE)?
                .interpolate(&Domain::new(16)?)?;
            assert_eq!((extended.rows(), extended.to_rows()?), (16, vec![]));
        }
    }
    Ok(())
}

#[test]
fn invalid_dimensions_are_rejected() -> Result<()> {
    let values = [Goldilocks::ONE; 12];
    for device in &devices() {
        assert_rejected(Matrix::from_rows(device, &values, 5), "expected 15, got 12");
        assert_rejected(
            Matrix::from_columns(device, &values, 0),
            "expected 0, got 12",
        );
        assert_rejected(
            Matrix::<Goldilocks>::zeroed(device, Shape::row_major(usize::MAX, 2)),
            "out of memory",
        );
        assert_rejected(
            Matrix::from_rows(device, &values, 2)?.extend(2, Goldilocks::ONE),
            "but is 6",
        );

        let matrix = Matrix::from_rows(device, &values, 3)?;
        assert_rejected(
            matrix.extend(3, Goldilocks::ONE),
            "the blow-up must be a power of two",
        );
        assert_rejected(
            matrix.extend(1 << 29, Goldilocks::ONE),
            "2^31 points is too large",
        );
        assert_rejected(
            matrix.extend(1 << 63, Goldilocks::ONE),
            "2^65 points is too large",
        );
        assert_rejected(matrix.extend(2, Goldilocks::ZERO), "must not be zero");
        assert_rejected(matrix.evaluate(&Domain::new(2)?), "rows: expected 2, got 4");
        assert_rejected(
            matrix.interpolate(&Domain::new(8)?),
            "rows: expected 8, got 4",
        );
    }
    Ok(())
}
