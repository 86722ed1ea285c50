//! Buffers and views.

use cyclotome_runtime::testing::{devices, emulator};
use cyclotome_runtime::{Buffer, Error, MatrixView, MatrixViewMut, Result, Shape};

#[test]
fn buffers_round_trip_clone_fill_and_zero() -> Result<()> {
    for device in devices() {
        for len in [0, 1, 7, 300_001] {
            let values: Vec<u64> = (0..len).map(|i| i * i + 1).collect();
            let mut buffer = Buffer::from_slice(&device, &values)?;
            let copy = buffer.try_clone()?;
            buffer.fill(0x0102_0304_0506_0708)?;
            assert_eq!(
                buffer.to_vec()?,
                vec![0x0102_0304_0506_0708; values.len()],
                "{device}"
            );
            assert_eq!(copy.to_vec()?, values, "{device}");
            drop(buffer);
            assert_eq!(
                Buffer::<u64>::zeroed(&device, values.len())?.to_vec()?,
                vec![0; values.len()]
            );
        }
    }
    Ok(())
}

#[test]
fn views_modify_only_their_range() -> Result<()> {
    for device in devices() {
        let mut buffer = Buffer::from_slice(&device, &[[0u8; 3]; 8])?;
        buffer.slice_mut(1..4)?.fill([1, 2, 3])?;
        buffer.slice_mut(3..=3)?.copy_from_slice(&[[9; 3]])?;
        let (front, back) = buffer.view_mut().split_at(5)?;
        back.slice(1..)?.copy_from(front.view().slice(2..4)?)?;
        let (zero, filled, nine) = ([0; 3], [1, 2, 3], [9; 3]);
        assert_eq!(
            buffer.to_vec()?,
            [zero, filled, filled, nine, zero, zero, filled, nine],
            "{device}"
        );
    }
    Ok(())
}

#[test]
fn casts_preserve_the_bytes_and_check_alignment() -> Result<()> {
    for device in devices() {
        let buffer = Buffer::from_slice(&device, &[1u32, 2, 3, 4, 5])?;
        assert_eq!(buffer.slice(2..4)?.cast::<[u32; 2]>()?.to_vec()?, [[3, 4]]);
        for range in [1..3, 0..3] {
            let error = buffer.slice(range)?.cast::<[u32; 2]>().unwrap_err();
            assert_eq!(error, Error::Misaligned { multiple: 8 });
        }
    }
    Ok(())
}

#[test]
fn wrong_ranges_and_lengths_are_errors() -> Result<()> {
    for device in devices() {
        let mut buffer = Buffer::from_slice(&device, &[1u32, 2, 3])?;
        assert_eq!(
            buffer.slice(2..4).unwrap_err(),
            Error::OutOfRange {
                start: 2,
                end: 4,
                len: 3
            }
        );
        assert!(buffer.slice(..=usize::MAX).is_err());
        assert!(buffer.view().split_at(4).is_err());
        let expected = Err(Error::WrongShape {
            what: "length",
            expected: 3,
            actual: 2,
        });
        assert_eq!(buffer.view_mut().copy_from_slice(&[0, 0]), expected);
        assert_eq!(buffer.view().copy_to_slice(&mut [0, 0]), expected);
        assert_eq!(
            buffer
                .view_mut()
                .copy_from(Buffer::zeroed(&device, 2)?.view()),
            expected
        );
        assert_eq!(buffer.to_vec()?, [1, 2, 3]);
    }
    Ok(())
}

#[test]
fn data_from_another_device_is_rejected() -> Result<()> {
    let foreign = Buffer::from_slice(&emulator(1 << 10), &[5u32])?;
    for device in devices() {
        let error = Buffer::zeroed(&device, 1)?
            .view_mut()
            .copy_from(foreign.view());
        assert_eq!(
            error,
            Err(Error::WrongDevice {
                expected: device.id(),
                actual: foreign.device().id()
            })
        );
    }
    Ok(())
}

#[test]
fn matrix_views_follow_their_stride() -> Result<()> {
    for device in devices() {
        let mut buffer = Buffer::from_slice(&device, &Vec::from_iter(0u32..20))?;
        let shape = Shape::column_major(3, 4).with_stride(5);
        let block = MatrixView::new(buffer.view(), shape)?.block(1.., 1..3)?;
        assert_eq!(block.shape(), Shape::column_major(2, 2).with_stride(5));
        assert_eq!(block.elements().to_vec()?, Vec::from_iter(6..13));
        assert_eq!(
            block.transposed().block(1.., ..)?.elements().to_vec()?,
            [11, 12]
        );
        assert!(block.block(2.., 2..)?.elements().is_empty());

        let mut view_as_matrix = |shape| MatrixViewMut::new(buffer.view_mut(), shape).map(drop);
        assert_eq!(
            view_as_matrix(shape.with_stride(2)),
            Err(Error::Overlap {
                stride: 2,
                line_len: 3
            })
        );
        let too_short = Error::WrongShape {
            what: "number of elements",
            expected: 21,
            actual: 20,
        };
        assert_eq!(view_as_matrix(shape.with_stride(6)), Err(too_short));
        assert!(view_as_matrix(Shape::row_major(1 << 40, 1 << 40)).is_err());
    }
    Ok(())
}
