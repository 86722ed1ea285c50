//! Transfers of matrices in host memory to and from a device.

use cyclotome_runtime::testing::devices;
use cyclotome_runtime::{Buffer, Error, HostMatrix, HostMatrixMut, Result, Shape, zeroed_vec};

/// Shapes with and without gaps. The last two are staged, in chunks that end within a line.
const SHAPES: [Shape; 7] = [
    Shape::row_major(0, 3),
    Shape::row_major(3, 0).with_stride(2),
    Shape::row_major(5, 3),
    Shape::column_major(5, 3).with_stride(7),
    Shape::column_major(5, 1).with_stride(7),
    Shape::row_major(100_003, 11).with_stride(12),
    Shape::column_major(600_001, 2).with_stride(600_003),
];

fn is_element(shape: Shape, index: usize) -> bool {
    index < shape.span() && index % shape.stride < shape.line_len()
}

#[test]
fn a_device_reads_and_writes_the_lines_and_not_the_gaps() -> Result<()> {
    for device in devices() {
        for shape in SHAPES {
            let mut values = Vec::from_iter(0..shape.span() as u64 + 2);
            let lines = Vec::from_iter(
                values
                    .iter()
                    .copied()
                    .filter(|&i| is_element(shape, i as usize)),
            );
            let uploaded = HostMatrix::new(&values, shape)?.read_on(&device, |matrix| {
                assert_eq!(matrix.shape(), shape.without_gaps());
                matrix.elements().to_vec()
            })?;
            assert!(uploaded == lines, "{shape:?} on {device}");

            HostMatrixMut::new(&mut values, shape)?.update_on(&device, |matrix| {
                let old = matrix.view().elements().to_vec()?;
                let new = Vec::from_iter(old.iter().map(|value| !value));
                matrix.elements().copy_from_slice(&new)
            })?;
            let expected = |i: usize| {
                if is_element(shape, i) {
                    !(i as u64)
                } else {
                    i as u64
                }
            };
            let expected = (0..values.len()).map(expected);
            assert!(values.into_iter().eq(expected), "{shape:?} on {device}");
        }
    }
    Ok(())
}

#[test]
fn elements_that_write_on_skips_are_zero() -> Result<()> {
    for device in devices() {
        for (stride, expected) in [(2, [9, 0, 0, 0, 7, 7]), (3, [9, 0, 7, 0, 0, 7])] {
            // Leaves non-zero bytes in the memory pool.
            drop(Buffer::from_slice(&device, &[u32::MAX; 4])?);
            let mut values = [7u32; 6];
            HostMatrixMut::new(&mut values, Shape::row_major(2, 2).with_stride(stride))?
                .write_on(&device, |matrix| matrix.elements().slice(..1)?.fill(9))?;
            assert_eq!(values, expected, "{device}");
        }
    }
    Ok(())
}

#[test]
fn a_shape_must_fit_its_slice() {
    let error_for = |shape| HostMatrix::new(&[0u8; 6], shape).unwrap_err();
    assert!(matches!(
        error_for(Shape::row_major(7, 1)),
        Error::WrongShape { .. }
    ));
    assert!(matches!(
        error_for(Shape::row_major(usize::MAX, 2)),
        Error::WrongShape { .. }
    ));
    assert!(matches!(
        error_for(Shape::row_major(2, 3).with_stride(2)),
        Error::Overlap { .. }
    ));
}

#[test]
fn a_vector_larger_than_the_host_is_rejected() {
    for len in [1 << 50, usize::MAX] {
        assert!(matches!(
            zeroed_vec::<u64>(len),
            Err(Error::OutOfMemory { .. })
        ));
    }
}
