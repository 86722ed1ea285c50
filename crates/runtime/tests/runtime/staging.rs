//! Copies that are large enough to go through page-locked staging buffers.

use cyclotome_runtime::testing::{Call, devices, probed_emulator};
use cyclotome_runtime::{Buffer, Device, Error, Result};
use parking_lot::Mutex;
use rayon::prelude::*;
use std::sync::Barrier;
use std::thread;

/// A number of 64-bit words slightly above the minimum size of a staged copy.
const LEN: usize = (1 << 20) + 5;
/// The total size of all staging buffers of a device.
const MAX_PINNED_BYTES: usize = 64 << 20;

fn test_words(seed: usize, len: usize) -> Vec<u64> {
    Vec::from_iter((0..len as u64).map(|i| i << 8 | seed as u64))
}

fn assert_round_trip(device: &Device, values: &[u64]) -> Result<()> {
    assert!(
        Buffer::from_slice(device, values)?.to_vec()? == values,
        "{device}"
    );
    Ok(())
}

#[test]
fn unaligned_copies_follow_queued_work_and_preserve_adjacent_bytes() -> Result<()> {
    for device in devices() {
        for len in [(8 << 20) - 1, 8 << 20, (29 << 20) + 12_345] {
            let uploaded = Vec::from_iter((0..len).map(|i| (i % 251) as u8));
            let mut buffer = Buffer::zeroed(&device, len + 6)?;
            buffer.fill(255)?;
            buffer.slice_mut(3..len + 3)?.copy_from_slice(&uploaded)?;
            let copy = buffer.try_clone()?;
            assert!(
                copy.slice(1..)?.to_vec()? == [&[255; 2], &uploaded[..], &[255; 3]].concat(),
                "{device}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_slice_of_the_wrong_length_is_rejected() -> Result<()> {
    for device in devices() {
        let mut buffer = Buffer::<u64>::zeroed(&device, LEN)?;
        let mut host = vec![7; LEN - 1];
        let expected = Error::check_shape("length", LEN, LEN - 1);
        assert_eq!(buffer.view_mut().copy_from_slice(&host), expected);
        assert_eq!(buffer.view().copy_to_slice(&mut host), expected);
        assert!(host == vec![7; LEN - 1] && buffer.to_vec()? == vec![0; LEN]);
    }
    Ok(())
}

#[test]
fn rows_of_any_width_are_written_in_place() -> Result<()> {
    for device in devices() {
        for (rows, width) in [
            (0, 0),
            (0, 3),
            (5, 3),
            (99_999, 1),
            (301, 2049),
            (3, 400_001),
            (2, LEN),
        ] {
            let mut buffer = Buffer::zeroed(&device, rows * width)?;
            buffer.view_mut().write_rows(width, |row, words| {
                (row * width..)
                    .zip(words)
                    .for_each(|(i, word)| *word = (i as u64) << 8);
            })?;
            assert!(
                buffer.to_vec()? == test_words(0, rows * width),
                "{rows}x{width} on {device}"
            );
        }
        let mut buffer = Buffer::<u64>::zeroed(&device, 10)?;
        for width in [0, 3, 11] {
            let result = buffer.view_mut().write_rows(width, |_, _| ());
            assert!(matches!(result, Err(Error::WrongShape { .. })));
        }
    }
    Ok(())
}

/// The sizes select the unstaged upload, staged batches of rows, and staged rows larger than a batch.
#[test]
fn elements_that_write_rows_skips_are_zero() -> Result<()> {
    for device in devices() {
        for (rows, width) in [(5, 3), (99_999, 3), (301, 2049)] {
            // Leaves non-zero bytes in the buffer and in the staging buffers.
            let mut buffer = Buffer::from_slice(&device, &vec![u64::MAX; LEN])?;
            let mut view = buffer.slice_mut(..rows * width)?;
            view.write_rows(width, |row, words| words[1] = row as u64)?;
            let expected = (0..rows * width).map(|i| {
                if i % width == 1 {
                    (i / width) as u64
                } else {
                    0
                }
            });
            assert!(
                view.view().to_vec()?.into_iter().eq(expected),
                "{rows}x{width} on {device}"
            );
        }
    }
    Ok(())
}

/// Each writer holds a staging buffer during a nested copy, so the nested copies exhaust the pool.
#[test]
fn copies_proceed_when_all_staging_buffers_are_in_use() -> Result<()> {
    const THREADS: usize = 20;
    let (device, probe) = probed_emulator(1 << 30);
    let (barrier, values) = (Barrier::new(THREADS), test_words(1, LEN));
    let copy_while_staging = || -> Result<()> {
        let mut buffer = Buffer::<u64>::zeroed(&device.new_stream()?, 1 << 17)?;
        buffer.view_mut().write_rows(1 << 10, |row, words| {
            words.fill(row as u64);
            if row == 0 {
                barrier.wait();
                assert_round_trip(&device, &values).unwrap();
            }
        })?;
        assert!(
            buffer
                .to_vec()?
                .into_iter()
                .eq((0..1 << 17).map(|i| i >> 10))
        );
        Ok(())
    };
    thread::scope(|scope| {
        (0..THREADS).for_each(|_| _ = scope.spawn(|| copy_while_staging().unwrap()))
    });
    assert_eq!(probe.pinned_bytes(), MAX_PINNED_BYTES);
    device.trim_pool()?;
    assert_eq!(probe.pinned_bytes(), 0);
    Ok(())
}

/// A copy that used rayon could steal another task here, and deadlock on its own lock.
#[test]
fn rayon_tasks_can_copy_under_a_lock() -> Result<()> {
    for device in devices().into_iter().filter(|device| !device.is_cpu()) {
        let shared = Mutex::new(device);
        (0..16)
            .into_par_iter()
            .try_for_each(|seed| assert_round_trip(&shared.lock(), &test_words(seed, LEN)))?;
    }
    Ok(())
}

#[test]
fn a_copy_needs_no_pinned_memory_and_reports_a_failed_chunk() -> Result<()> {
    let (device, probe) = probed_emulator(1 << 30);
    let values = test_words(2, LEN);
    let mut buffer = Buffer::zeroed(&device, LEN)?;
    let mut upload = || buffer.view_mut().copy_from_slice(&values);
    assert!(matches!(
        probe.fail(Call::Copy, 2, &mut upload),
        (Err(Error::Driver { .. }), true)
    ));
    device.trim_pool()?;
    assert_eq!(probe.fail(Call::Allocation, 0, upload), (Ok(()), true));
    assert!(matches!(
        probe.fail(Call::Copy, 2, || buffer.to_vec()),
        (Err(Error::Driver { .. }), true)
    ));
    assert!(buffer.to_vec()? == values);
    drop((buffer, device));
    assert_eq!((probe.device_bytes(), probe.pinned_bytes()), (0, 0));
    Ok(())
}
