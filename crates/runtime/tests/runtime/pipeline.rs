//! Pipelined runs over a group, and their retries when memory runs out.

use cyclotome_runtime::testing::emulator;
use cyclotome_runtime::{Buffer, ChunkSize, Device, Error, Group, Result, run_in_chunks};
use parking_lot::Mutex;
use std::sync::Barrier;

/// Returns a sizing function for compute-bound chunks of `items` items and `bytes` bytes.
fn fixed_chunk_size(items: usize, bytes: usize) -> impl Fn(usize, usize) -> Result<ChunkSize> {
    move |_, _| {
        Ok(ChunkSize {
            items,
            bytes,
            is_compute_bound: true,
        })
    }
}

#[test]
fn members_and_their_streams_run_concurrently() -> Result<()> {
    let group = Group::new([emulator(1 << 20), Device::cpu(), emulator(200)])?;
    // Three streams, the CPU, and the two streams whose chunks fit in the last member.
    let (barrier, processed) = (Barrier::new(3 + 1 + 2), Mutex::new(Vec::new()));
    let result = group.run_pipelined(
        0..19,
        fixed_chunk_size(2, 100),
        |member, _, items, chunk| {
            assert_eq!(&items, chunk);
            if [0, 2, 4, 7, 13, 15].contains(&items.start) {
                barrier.wait();
            }
            processed.lock().extend(items.map(|item| (item, member)));
            Ok(())
        },
    );
    result.unwrap();
    let mut processed = processed.into_inner();
    processed.sort_unstable();
    let members = [[0; 7].as_slice(), &[1; 6], &[2; 6]].concat();
    assert!(processed.into_iter().eq(members.into_iter().enumerate()));
    Ok(())
}

/// The first member's share is too long to finish.
#[test]
fn a_failure_stops_the_other_members() -> Result<()> {
    let group = Group::new([Device::cpu(), Device::cpu()])?;
    let result =
        group.run_pipelined(
            0..usize::MAX,
            fixed_chunk_size(1, 0),
            |member, _, _, _| match member {
                0 => Ok(()),
                _ => Err(Error::NoDriver),
            },
        );
    assert_eq!(result.unwrap_err().error, Error::NoDriver);
    Ok(())
}

/// Three streams start with chunks of 8 items, on a device that holds 5, or only one.
#[test]
fn chunks_that_do_not_fit_are_retried_smaller_and_on_fewer_streams() {
    for capacity in [5, 1] {
        let (group, processed) = (Group::from(emulator(capacity)), Mutex::new(Vec::new()));
        let result = group.run_pipelined(0..100, fixed_chunk_size(8, 0), |_, stream, items, _| {
            let _buffer = Buffer::<u8>::zeroed(stream, items.len())?;
            std::thread::yield_now();
            processed.lock().extend(items);
            Ok(())
        });
        result.unwrap();
        let mut processed = processed.into_inner();
        processed.sort_unstable();
        assert!(processed.into_iter().eq(0..100));
    }
}

#[test]
fn an_item_that_never_fits_fails_with_the_finished_ranges() {
    let group = Group::from(Device::cpu().with_memory(10));
    let result = group.run_pipelined(0..20, fixed_chunk_size(4, 0), |_, stream, items, _| {
        Buffer::<u8>::zeroed(stream, if items.contains(&9) { 11 } else { 1 }).map(drop)
    });
    let failure = result.unwrap_err();
    assert!(matches!(
        failure.error,
        Error::OutOfMemory { needed: 11, .. }
    ));
    assert_eq!(failure.finished, Vec::from_iter(Some(0..9)));
}

#[test]
fn sequential_chunks_shrink_and_stay_in_order() -> Result<()> {
    let (device, mut processed) = (emulator(3), Vec::new());
    run_in_chunks(10..17, 6, |items| {
        Buffer::<u8>::zeroed(&device, items.len()).map(|_| processed.push(items))
    })?;
    assert_eq!(processed, [10..13, 13..16, 16..17]);
    let result = run_in_chunks(0..4, 4, |_| Buffer::<u8>::zeroed(&device, 4).map(drop));
    assert!(matches!(result, Err(Error::OutOfMemory { .. })));
    Ok(())
}
