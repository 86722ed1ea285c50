//! The error and the fallback for each kind of unusable driver or GPU.

use crate::harness::{Symbols, assert_no_leaks, run_with_libraries, run_with_stub};
use cyclotome_runtime::{Buffer, Device, DeviceId, Error, Group, Limits};

/// Asserts that `Device::best` selects a working CPU, with a reason that contains `expected`, and that
/// an explicit request for the GPU fails for the same reason.
fn assert_cpu_fallback(symbols: Symbols, settings: &[(&str, &str)], expected: &str) {
    run_with_stub(symbols, settings, || {
        let device = Device::best()?;
        assert!(device.is_cpu());
        assert_eq!(Buffer::from_slice(&device, &[7u8])?.to_vec()?, [7]);
        let reason = device.skipped_gpu().expect("the fallback has no reason");
        assert!(reason.to_string().contains(expected), "{reason}");
        assert_eq!(&Device::gpu(0).unwrap_err(), reason);
        assert_eq!(&Group::gpus().unwrap_err(), reason);
        if matches!(symbols, Symbols::All) {
            assert_no_leaks();
        }
        Ok(())
    });
}

#[test]
fn an_empty_library_falls_back_to_the_cpu() {
    assert_cpu_fallback(Symbols::None, &[], "does not export cuInit");
}

#[test]
fn a_driver_without_device_queries_falls_back_to_the_cpu() {
    assert_cpu_fallback(Symbols::Init, &[], "does not export cuDeviceGetCount");
}

#[test]
fn a_driver_without_contexts_falls_back_to_the_cpu() {
    assert_cpu_fallback(
        Symbols::Devices,
        &[],
        "does not export cuDevicePrimaryCtxRetain",
    );
}

#[test]
fn an_old_driver_is_reported_by_version_and_not_by_missing_symbol() {
    assert_cpu_fallback(
        Symbols::Init,
        &[("STUB_VERSION", "11080")],
        "is for CUDA 11.8",
    );
}

#[test]
fn the_toolkit_stub_falls_back_to_the_cpu() {
    assert_cpu_fallback(
        Symbols::All,
        &[("STUB_FAILURE", "cuInit:34")],
        "the toolkit's stub",
    );
}

#[test]
fn a_no_device_error_falls_back_to_the_cpu() {
    assert_cpu_fallback(
        Symbols::All,
        &[("STUB_FAILURE", "cuInit:100")],
        "reports no GPU",
    );
}

#[test]
fn a_device_count_of_zero_falls_back_to_the_cpu() {
    assert_cpu_fallback(Symbols::All, &[("STUB_GPU_COUNT", "0")], "reports no GPU");
}

#[test]
fn an_initialization_error_is_reported_with_the_drivers_text() {
    assert_cpu_fallback(
        Symbols::All,
        &[("STUB_FAILURE", "cuInit:803")],
        "cuInit: stub error (CUDA error 803)",
    );
}

#[test]
fn an_error_without_a_text_is_reported_by_code() {
    assert_cpu_fallback(
        Symbols::Init,
        &[("STUB_FAILURE", "cuInit:803")],
        "unknown error (CUDA error 803)",
    );
}

#[test]
fn an_unsupported_card_falls_back_to_the_cpu() {
    assert_cpu_fallback(
        Symbols::All,
        &[("STUB_CAPABILITY", "75")],
        "compute capability 7.5",
    );
}

#[test]
fn a_failure_to_retain_the_context_falls_back_to_the_cpu() {
    assert_cpu_fallback(
        Symbols::All,
        &[("STUB_FAILURE", "cuDevicePrimaryCtxRetain:46")],
        "CUDA error 46",
    );
}

#[test]
fn a_failure_late_in_opening_releases_the_pool_and_the_context() {
    assert_cpu_fallback(
        Symbols::All,
        &[("STUB_FAILURE", "cuStreamCreate:2")],
        "cuStreamCreate",
    );
}

#[test]
fn the_versioned_library_takes_precedence_over_an_unversioned_stub() {
    let libraries = [
        ("libcuda.so", Symbols::Init),
        ("libcuda.so.1", Symbols::All),
    ];
    run_with_libraries(&libraries, &[], || {
        let device = Device::best()?;
        let info = device.info();
        assert_eq!((info.id, &*info.name), (DeviceId::Gpu(0), "Stub GPU"));
        assert_eq!(
            (info.processors, info.cache_bytes, info.limits),
            (100, 1 << 20, Limits::HOPPER)
        );
        assert_eq!(device.skipped_gpu(), None);
        Ok(())
    });
}

/// Asserts that of two GPUs, the one that is not `lost_index` is listed and selected.
fn assert_other_card_is_usable(lost_index: usize) {
    let settings = [
        ("STUB_GPU_COUNT", "2"),
        ("STUB_LOST_GPU", &lost_index.to_string()),
    ];
    run_with_stub(Symbols::All, &settings, || {
        let usable_index = 1 - lost_index;
        let gpus = Device::probe_gpus()?;
        assert_eq!(gpus[usable_index].clone()?.id, DeviceId::Gpu(usable_index));
        assert!(matches!(
            gpus[lost_index],
            Err(Error::Driver { code: 999, .. })
        ));
        assert_eq!(Device::best()?.id(), DeviceId::Gpu(usable_index));
        assert!(matches!(
            Group::gpus(),
            Err(Error::Driver { code: 999, .. })
        ));
        Ok(())
    });
}

#[test]
fn a_lost_second_card_does_not_hide_the_first() {
    assert_other_card_is_usable(1);
}

#[test]
fn a_lost_first_card_does_not_hide_the_second() {
    assert_other_card_is_usable(0);
}
