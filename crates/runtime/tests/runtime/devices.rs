//! Opening devices, and their limits.

use cyclotome_runtime::testing::{devices, emulator, gpu};
use cyclotome_runtime::{Buffer, Device, DeviceChoice, Error, Limits, Result};

#[test]
fn device_choices_parse() {
    assert_eq!("auto".parse(), Ok(DeviceChoice::Auto));
    assert_eq!("cpu".parse(), Ok(DeviceChoice::Cpu));
    assert_eq!("gpu".parse(), Ok(DeviceChoice::Gpu(0)));
    assert_eq!("gpu:3".parse(), Ok(DeviceChoice::Gpu(3)));
    for text in ["", "tpu", "gpu:", "gpu:-1"] {
        assert_eq!(
            text.parse::<DeviceChoice>(),
            Err(Error::UnknownDevice(text.into()))
        );
    }
}

#[test]
fn the_best_device_is_the_gpu_if_there_is_one() -> Result<()> {
    assert_eq!(Device::best()?.id(), gpu().unwrap_or_else(Device::cpu).id());
    Ok(())
}

#[test]
fn a_missing_gpu_is_an_error() {
    let expected = match Device::gpus() {
        Ok(gpus) => Error::NoSuchGpu {
            index: usize::MAX,
            count: gpus.len(),
        },
        Err(no_driver) => no_driver,
    };
    assert_eq!(Device::gpu(usize::MAX).unwrap_err(), expected);
}

#[test]
fn device_info_reports_name_processors_and_memory() -> Result<()> {
    for device in devices() {
        let info = device.info();
        assert!(!info.name.is_empty() && info.processors > 0, "{info:?}");
        assert!(
            device.fits(1 << 20)? && !device.fits(info.memory_bytes + 1)?,
            "{info:?}"
        );
    }
    Ok(())
}

#[test]
fn limits_stay_between_the_baseline_and_the_hardware_limits() {
    let limited = |device: &Device, limits| device.limited_to(limits).info().limits;
    let baseline = emulator(0).limited_to(Limits::default());
    assert_eq!(baseline.info().limits, Limits::BASELINE);
    assert_eq!(limited(&baseline, Limits::HOPPER), Limits::BASELINE);
    assert_eq!(limited(&Device::cpu(), Limits::HOPPER), Limits::default());
}

#[test]
fn a_memory_quota_covers_all_streams() -> Result<()> {
    for device in devices() {
        let limited = device.with_memory(1000);
        let side = limited.new_stream()?;
        let first = Buffer::<u8>::zeroed(&limited, 600)?;
        let expected = Error::OutOfMemory {
            device: device.id(),
            needed: 401,
            available: 400,
        };
        assert_eq!(Buffer::<u8>::zeroed(&side, 401).unwrap_err(), expected);
        drop((Buffer::<u8>::zeroed(&device, 2000)?, first));
        assert_eq!(Buffer::<u8>::zeroed(&side, 1000)?.to_vec()?, [0; 1000]);
    }
    let small = emulator(80 << 30).as_small_gpu();
    assert_eq!(small.info().limits, Limits::BASELINE);
    assert_eq!(small.available_bytes()?, 8_000_000_000);
    Ok(())
}

#[test]
fn a_device_works_after_running_out_of_memory() -> Result<()> {
    for device in devices() {
        let existing = Buffer::from_slice(&device, &[7u64; 100])?;
        for len in [device.info().memory_bytes / 8 + 1, 1 << 55, usize::MAX] {
            let error = Buffer::<u64>::zeroed(&device, len).unwrap_err();
            assert!(
                matches!(error, Error::OutOfMemory { needed, .. } if needed == 8 * len as u128),
                "{error}"
            );
        }
        assert_eq!(existing.try_clone()?.to_vec()?, [7; 100]);
    }
    Ok(())
}

/// It briefly allocates most of the GPU, so concurrent tests could run out of memory.
#[test]
#[ignore = "needs a GPU"]
fn a_full_gpu_recovers() -> Result<()> {
    exhaust_and_recover(&gpu().expect("this test needs a GPU"))
}

#[test]
fn a_full_emulator_recovers() -> Result<()> {
    exhaust_and_recover(&emulator(1 << 20))
}

fn exhaust_and_recover(device: &Device) -> Result<()> {
    let bytes = device.available_bytes()? / 5 * 3;
    let first = Buffer::<u8>::zeroed(device, bytes)?;
    assert!(!device.fits(bytes)?);
    assert!(matches!(
        Buffer::<u8>::zeroed(device, bytes),
        Err(Error::OutOfMemory { .. })
    ));
    drop(first);
    assert!(device.fits(bytes)?);
    assert_eq!(
        Buffer::<u8>::zeroed(device, bytes)?
            .slice(bytes - 2..)?
            .to_vec()?,
        [0, 0]
    );
    device.trim_pool()
}
