//! Allocation with and without memory pools, and running out of memory.

use crate::harness::{Symbols, assert_no_leaks, launch_kernel, run_with_stub};
use cyclotome_runtime::{Buffer, Device, Error};

/// Allocates, copies across streams and frees. The stub aborts if memory is freed too early.
fn assert_allocation_works(settings: &[(&str, &str)]) {
    run_with_stub(Symbols::All, settings, || {
        let device = Device::gpu(0)?;
        let capacity = device.available_bytes()?;
        let mut source = Buffer::zeroed(&device, 1000)?;
        source.fill(0x0102_0304u32)?;
        let mut copy = Buffer::for_overwrite(&device.new_stream()?, 1000)?;
        copy.view_mut().copy_from(source.view())?;
        assert_eq!(device.available_bytes()?, capacity - 8000);
        // The copy is still pending on the other stream.
        drop(source);
        assert_eq!(copy.to_vec()?, [0x0102_0304; 1000]);

        let expected = Error::OutOfMemory {
            device: device.id(),
            needed: capacity as u128,
            available: capacity - 4000,
        };
        assert_eq!(
            Buffer::<u8>::zeroed(&device, capacity).unwrap_err(),
            expected
        );
        drop(copy);
        Buffer::<u8>::zeroed(&device, capacity)?;
        device.trim_pool()?;
        drop(device);
        assert_no_leaks();
        Ok(())
    });
}

#[test]
fn allocation_works_with_a_memory_pool() {
    assert_allocation_works(&[("STUB_FAILURE", "cuMemAlloc_v2:1")]);
}

#[test]
fn a_card_without_memory_pools_uses_plain_allocation() {
    assert_allocation_works(&[("STUB_HAS_POOLS", "0")]);
}

#[test]
fn a_card_that_rejects_pool_creation_uses_plain_allocation() {
    assert_allocation_works(&[("STUB_FAILURE", "cuMemPoolCreate:801")]);
}

#[test]
fn a_module_that_does_not_fit_is_out_of_memory_until_memory_is_freed() {
    run_with_stub(Symbols::All, &[], || {
        let device = Device::gpu(0)?;
        let mut buffer = Buffer::zeroed(&device, 512)?;
        let ballast = Buffer::<u8>::for_overwrite(&device, device.available_bytes()? - 100)?;
        let error = launch_kernel(&device, &mut buffer).unwrap_err();
        assert!(matches!(error, Error::OutOfMemory { available: 100, .. }));
        assert_eq!(
            error.to_string(),
            "gpu:0 is out of memory: a kernel cannot be loaded with 100 bytes free"
        );
        // The pool caches this memory, and must release it for the module.
        drop(ballast);
        launch_kernel(&device, &mut buffer)
    });
}

#[test]
fn a_failure_after_loading_a_module_is_a_driver_error_and_unloads_it() {
    run_with_stub(
        Symbols::All,
        &[("STUB_FAILURE", "cuFuncSetAttribute:1")],
        || {
            let device = Device::gpu(0)?;
            let result = launch_kernel(&device, &mut Buffer::zeroed(&device, 512)?);
            assert!(matches!(result, Err(Error::Driver { code: 1, .. })));
            drop(device);
            assert_no_leaks();
            Ok(())
        },
    );
}
