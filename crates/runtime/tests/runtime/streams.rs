//! Streams, events and asynchronous transfers.

use cyclotome_runtime::testing::devices;
use cyclotome_runtime::{Buffer, Pinned, Result};
use std::time::Duration;

/// Long enough that a copy is still running when the next call is made.
const LEN: usize = 1 << 21;

#[test]
fn queued_transfers_round_trip() -> Result<()> {
    for device in devices() {
        for len in [0, LEN] {
            let values = Vec::from_iter(0..len as u64);
            let mut buffer = Buffer::for_overwrite(&device, len)?;
            let upload = Pinned::from_slice(&device, &values)?.upload(buffer.view_mut())?;
            let download = Pinned::zeroed(&device, len)?.download(buffer.view())?;
            drop(buffer);
            assert!(*download.wait()? == values, "{device}");
            assert!(upload.is_done()?);
        }
    }
    Ok(())
}

#[test]
fn a_dropped_or_forgotten_transfer_still_completes() -> Result<()> {
    for device in devices() {
        let mut buffer = Buffer::zeroed(&device, 2 * LEN)?;
        let (front, back) = buffer.view_mut().split_at(LEN)?;
        drop(Pinned::from_slice(&device, &vec![3u32; LEN])?.upload(front)?);
        std::mem::forget(Pinned::from_slice(&device, &vec![3u32; LEN])?.upload(back)?);
        assert!(buffer.to_vec()? == vec![3; 2 * LEN], "{device}");
    }
    Ok(())
}

#[test]
fn a_read_from_another_stream_is_ordered_between_the_surrounding_writes() -> Result<()> {
    for device in devices() {
        let mut source = Buffer::zeroed(&device, LEN)?;
        for value in 1..5u32 {
            let mut copy = Buffer::zeroed(&device.new_stream()?, LEN)?;
            let _upload =
                Pinned::from_slice(&device, &vec![value; LEN])?.upload(source.view_mut())?;
            copy.view_mut().copy_from(source.view())?;
            source.fill(0)?;
            assert!(copy.to_vec()? == vec![value; LEN], "{device}");
        }
    }
    Ok(())
}

#[test]
fn events_order_and_time_work() -> Result<()> {
    for device in devices() {
        let other = device.new_stream()?;
        let start = device.record()?;
        let _work = Buffer::<u64>::zeroed(&device, LEN)?.try_clone()?;
        let end = device.record()?;
        other.wait_for(&end)?;
        other.synchronize()?;
        assert!(end.is_reached()?);
        assert!(end.duration_since(&start)? > Duration::ZERO, "{device}");

        let (time, buffer) = device.time(|| Buffer::<u64>::zeroed(&device, LEN))?;
        assert!(time > Duration::ZERO && buffer.len() == LEN, "{device}");
    }
    Ok(())
}

#[test]
fn threads_share_a_device_and_a_buffer() -> Result<()> {
    for device in devices() {
        let shared = Buffer::from_slice(&device, &Vec::from_iter(0u32..64))?;
        let read = |index: usize| {
            let mut copy = Buffer::zeroed(&device.new_stream()?, 1)?;
            copy.view_mut().copy_from(shared.slice(index..=index)?)?;
            copy.to_vec()
        };
        let results: Result<Vec<_>> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..64)
                .map(|index| scope.spawn(move || read(index)))
                .collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        });
        assert_eq!(results?.concat(), shared.to_vec()?);
    }
    Ok(())
}
