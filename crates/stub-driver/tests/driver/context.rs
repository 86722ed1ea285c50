//! No call and no drop changes the calling thread's current CUDA context.

use crate::harness::{
    Symbols, assert_no_leaks, find_driver_function, launch_kernel, run_with_stub,
};
use cyclotome_runtime::{Buffer, Device, Group, Pinned, Result};

// Context handles are declared as `usize`, which has the ABI of a pointer. The null context is 0.

fn query_current_context() -> usize {
    // SAFETY: this is the signature in `cuda.h`.
    let get_current: extern "system" fn(&mut usize) -> u32 =
        unsafe { find_driver_function("cuCtxGetCurrent") };
    let mut context = 0;
    assert_eq!(get_current(&mut context), 0);
    context
}

/// Creates a context that is not a primary one on GPU 0, and makes it current.
fn push_second_context() -> Result<usize> {
    Device::gpus()?; // Initializes the driver.
    // SAFETY: this is the signature in `cuda.h`.
    let create: extern "system" fn(&mut usize, u32, i32) -> u32 =
        unsafe { find_driver_function("cuCtxCreate_v2") };
    let mut context = 0;
    assert_eq!(create(&mut context, 0, 0), 0);
    Ok(context)
}

/// Makes the primary context of GPU 0 current, as the CUDA runtime API does.
fn push_primary_context() -> usize {
    let mut context = 0;
    // SAFETY: these are the signatures in `cuda.h`.
    unsafe {
        let retain: extern "system" fn(&mut usize, i32) -> u32 =
            find_driver_function("cuDevicePrimaryCtxRetain");
        let push: extern "system" fn(usize) -> u32 = find_driver_function("cuCtxPushCurrent_v2");
        assert_eq!((retain(&mut context, 0), push(context)), (0, 0));
    }
    context
}

/// Makes each kind of call and drop on GPU 0 and GPU `other_index`, and asserts after each that the
/// context `expected` is current.
fn assert_context_is_preserved(expected: usize, other_index: usize) -> Result<()> {
    macro_rules! check {
        ($call:expr) => {{
            let result = $call;
            assert_eq!(
                query_current_context(),
                expected,
                "after {}",
                stringify!($call)
            );
            result
        }};
    }
    check!(Device::gpus()?);
    let device = check!(Device::gpu(0)?);
    let stream = check!(device.new_stream()?);
    check!(device.available_bytes()?);

    // The longer copy goes through staging buffers.
    for len in [512, 3 << 20] {
        let values = Vec::from_iter(0..len as u32);
        let mut buffer = check!(Buffer::from_slice(&device, &values)?);
        let mut copy = check!(Buffer::zeroed(&stream, len)?);
        check!(copy.view_mut().copy_from(buffer.view())?);
        check!(buffer.fill(0x0102_0304)?);
        check!(buffer.view_mut().write_rows(256, |_, row| row.fill(1))?);
        check!(launch_kernel(&device, &mut buffer)?);
        check!(launch_kernel(&stream, &mut buffer)?);
        check!(drop(buffer));
        assert!(check!(copy.to_vec()?) == values);
        check!(drop(copy));
    }
    check!(Buffer::<u8>::zeroed(&device, device.info().memory_bytes + 1).unwrap_err());
    check!(device.sync_workspace()?);

    let mut buffer = check!(Buffer::for_overwrite(&device, 4)?);
    let pinned = check!(Pinned::from_slice(&device, &[1u32, 2, 3, 4])?);
    let upload = check!(pinned.upload(buffer.view_mut())?);
    check!(upload.is_done()?);
    let pinned = check!(upload.wait()?);
    let download = check!(pinned.download(buffer.view())?);
    check!(drop(download));

    let start = check!(device.record()?);
    check!(stream.wait_for(&start)?);
    check!(start.is_reached()?);
    check!(start.synchronize()?);
    let end = check!(stream.record()?);
    check!(end.duration_since(&start)?);
    check!(drop(start));
    check!(device.time(|| check!(buffer.fill(0)))?);
    check!(stream.synchronize()?);
    check!(device.trim_pool()?);

    let group = check!(Group::new([device.clone(), Device::gpu(other_index)?])?);
    let shards = check!(group.shard(&[1u32, 2, 3, 4], 1)?);
    assert_eq!(check!(group.gather(&shards)?), [1, 2, 3, 4]);
    let copy = check!(shards[1].view().to_device(&device)?);
    check!(group.synchronize()?);
    check!(drop((shards, copy)));
    check!(drop(group));

    check!(drop(buffer));
    check!(drop(stream));
    check!(drop(device));
    // The event holds the last reference to the primary context.
    check!(drop(end));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_second_context_stays_current_on_a_real_gpu() -> Result<()> {
    let last_index = Device::gpus()?.len().saturating_sub(1);
    assert_context_is_preserved(0, last_index)?;
    assert_context_is_preserved(push_second_context()?, last_index)?;
    assert_context_is_preserved(push_primary_context(), last_index)
}

#[test]
fn a_second_context_stays_current() {
    run_with_stub(Symbols::All, &[("STUB_GPU_COUNT", "2")], || {
        assert_context_is_preserved(push_second_context()?, 1)?;
        assert_no_leaks();
        Ok(())
    });
}

#[test]
fn a_second_context_stays_current_without_memory_pools() {
    run_with_stub(Symbols::All, &[("STUB_HAS_POOLS", "0")], || {
        assert_context_is_preserved(push_second_context()?, 0)
    });
}

#[test]
fn a_thread_without_a_context_is_left_without_one() {
    run_with_stub(Symbols::All, &[], || assert_context_is_preserved(0, 0));
}

#[test]
fn the_primary_context_stays_current_if_another_library_set_it() {
    run_with_stub(Symbols::All, &[("STUB_GPU_COUNT", "2")], || {
        assert_context_is_preserved(push_primary_context(), 1)
    });
}

#[test]
fn the_context_is_restored_after_a_failed_call() {
    run_with_stub(
        Symbols::All,
        &[("STUB_FAILURE", "cuLaunchKernelEx:719")],
        || {
            let (expected, device) = (push_second_context()?, Device::gpu(0)?);
            launch_kernel(&device, &mut Buffer::zeroed(&device, 512)?).unwrap_err();
            assert_eq!(query_current_context(), expected);
            Ok(())
        },
    );
}
