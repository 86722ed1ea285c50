//! Initializes the driver and describes its GPUs, without creating a context.

use super::driver::Driver;
use super::sys::*;
use crate::backend::info::{DeviceInfo, Limits};
use crate::{DeviceId, Error, Result};
use std::ffi::{CStr, c_int};

/// The oldest CUDA version whose driver accepts the kernels' PTX, as (major, minor).
const MIN_DRIVER_VERSION: (u32, u32) = (12, 1);

/// Checks a version that is encoded as `1000 * major + 10 * minor`.
fn check_version(encoded: u32) -> Result<()> {
    let found = (encoded / 1000, encoded % 1000 / 10);
    if found < MIN_DRIVER_VERSION {
        return Err(Error::OldDriver {
            found,
            needed: MIN_DRIVER_VERSION,
        });
    }
    Ok(())
}

/// Initializes the driver and returns the number of GPUs.
pub fn count_gpus() -> Result<usize> {
    let driver = Driver::load()?;
    // SAFETY: `cuInit` may be called at any time, and repeatedly.
    match unsafe { driver.cuInit(0) } {
        Err(Error::Driver {
            code: CUDA_ERROR_NO_DEVICE,
            ..
        }) => return Ok(0),
        Err(Error::Driver {
            code: CUDA_ERROR_STUB_LIBRARY,
            ..
        }) => return Err(Error::StubDriver),
        result => result?,
    }
    let (mut version, mut count) = (0, 0);
    // SAFETY: the driver is initialized, and each call writes one `int`.
    unsafe {
        driver.cuDriverGetVersion(&mut version)?;
        check_version(version as u32)?;
        driver.cuDeviceGetCount(&mut count)?;
    }
    Ok(count.max(0) as usize)
}

/// Initializes the driver and returns the handle of the GPU with ordinal `index`.
pub(super) fn find_gpu(index: usize) -> Result<CUdevice> {
    let count = count_gpus()?;
    if index >= count {
        return Err(Error::NoSuchGpu { index, count });
    }
    let mut device = 0;
    // SAFETY: the driver is initialized, and writes one `CUdevice`.
    unsafe { Driver::load()?.cuDeviceGet(&mut device, index as c_int)? };
    Ok(device)
}

/// Describes the GPU with ordinal `index`.
pub fn query_info(index: usize) -> Result<DeviceInfo> {
    let (driver, device) = (Driver::load()?, find_gpu(index)?);
    let (mut memory_bytes, mut name) = (0, [0u8; 256]);
    // SAFETY: the driver is initialized. It writes one `size_t`, and at most the given length to `name`.
    unsafe {
        driver.cuDeviceTotalMem_v2(&mut memory_bytes, device)?;
        driver.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int - 1, device)?;
    }
    let name = CStr::from_bytes_until_nul(&name).expect("the last byte of `name` is zero");
    let attribute = |attribute| driver.query_attribute(device, attribute);
    Ok(DeviceInfo {
        id: DeviceId::Gpu(index),
        name: name.to_string_lossy().into_owned(),
        memory_bytes,
        processors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
        cache_bytes: attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize,
        limits: Limits {
            capability: 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            shared_bytes: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_before_cuda_12_1_is_rejected() {
        let expected = Error::OldDriver {
            found: (11, 8),
            needed: (12, 1),
        };
        assert_eq!(check_version(11080), Err(expected));
        assert_eq!(check_version(12010), Ok(()));
        assert_eq!(check_version(13000), Ok(()));
    }
}
