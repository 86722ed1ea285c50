//! Initialization and device queries.

use crate::export::{export, read_setting};

export! {
    fn cuInit(flags: u32) {
        assert_eq!(flags, 0);
    }
    fn cuDriverGetVersion(version: &mut i32) {
        *version = read_setting("STUB_VERSION", 13000);
    }
}

/// The memory of the stub's GPUs, which all share it.
#[cfg(feature = "devices")]
pub const MEMORY_BYTES: usize = 64 << 20;

#[cfg(feature = "devices")]
export! {
    fn cuGetErrorString(_: u32, text: &mut *const std::ffi::c_char) {
        *text = c"stub error".as_ptr();
    }
    fn cuDeviceGetCount(count: &mut i32) {
        *count = read_setting("STUB_GPU_COUNT", 1);
    }
    fn cuDeviceGet(device: &mut i32, ordinal: i32) {
        *device = ordinal;
    }
    fn cuDeviceGetName(name: &mut [u8; 9], len: i32, _: i32) {
        assert!(len >= 9);
        *name = *b"Stub GPU\0";
    }
    fn cuDeviceTotalMem_v2(bytes: &mut usize, device: i32) {
        if device == read_setting("STUB_LOST_GPU", -1) {
            return 999; // CUDA_ERROR_UNKNOWN
        }
        *bytes = MEMORY_BYTES;
    }
    fn cuDeviceGetAttribute(value: &mut i32, attribute: u32, _: i32) {
        *value = match attribute {
            16 => 100,                                      // MULTIPROCESSOR_COUNT
            38 => 1 << 20,                                  // L2_CACHE_SIZE
            75 => read_setting("STUB_CAPABILITY", 90) / 10, // COMPUTE_CAPABILITY_MAJOR
            76 => read_setting("STUB_CAPABILITY", 90) % 10, // COMPUTE_CAPABILITY_MINOR
            97 => 227 << 10,                                // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
            115 => read_setting("STUB_HAS_POOLS", 1),       // MEMORY_POOLS_SUPPORTED
            _ => panic!("unexpected device attribute {attribute}"),
        };
    }
}
