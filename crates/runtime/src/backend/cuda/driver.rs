//! Loads the CUDA driver library and declares its functions.
//!
//! A missing symbol is an error of the call that needs it, so that an old or incomplete driver can
//! still report its version and its devices.

use super::sys::*;
use crate::{Error, Result};
use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

/// The names of the driver library, in order of preference. The driver always installs `libcuda.so.1`,
/// whereas `libcuda.so` may be the toolkit's link-time stub.
const LIBRARY_NAMES: &[&str] = if cfg!(windows) {
    &["nvcuda.dll"]
} else {
    &["libcuda.so.1", "libcuda.so"]
};

type GetErrorString = unsafe extern "system" fn(CUresult, *mut *const c_char) -> CUresult;

/// Declares [`Driver`], with a method for each function that converts its `CUresult` to a `Result`.
macro_rules! driver_functions {
    ($(fn $name:ident($($parameter:ident: $type:ty),*);)*) => {
        /// The loaded driver. Each `unsafe` method has the contract of the CUDA function of that name.
        #[allow(non_snake_case)]
        pub struct Driver {
            $($name: Option<unsafe extern "system" fn($($type),*) -> CUresult>,)*
            get_error_string: Option<GetErrorString>,
            /// Keeps the function pointers valid.
            _library: Library,
        }

        #[allow(non_snake_case)]
        impl Driver {
            fn resolve_symbols(library: Library) -> Self {
                // SAFETY: each type is the signature that `cuda.h` declares for that symbol, and the
                // pointers are stored together with the library.
                unsafe {
                    Self {
                        $($name: find_symbol(&library, stringify!($name)),)*
                        get_error_string: find_symbol(&library, "cuGetErrorString"),
                        _library: library,
                    }
                }
            }

            /// Returns [`Error::IncompleteDriver`] for the first function that the library lacks.
            pub fn check_complete(&self) -> Result<()> {
                $(require_symbol(self.$name, stringify!($name))?;)*
                Ok(())
            }

            $(
                #[inline]
                pub unsafe fn $name(&self, $($parameter: $type),*) -> Result<()> {
                    let function = require_symbol(self.$name, stringify!($name))?;
                    // SAFETY: the caller upholds the contract of the CUDA function.
                    match unsafe { function($($parameter),*) } {
                        CUDA_SUCCESS => Ok(()),
                        code => Err(self.describe_failure(stringify!($name), code)),
                    }
                }
            )*
        }
    };
}

// The suffix `_v2` selects the version to which the `cuda.h` of CUDA 12.1 maps the plain name.
driver_functions! {
    fn cuInit(flags: c_uint);
    fn cuDriverGetVersion(version: *mut c_int);

    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    fn cuDeviceGetName(name: *mut c_char, len: c_int, device: CUdevice);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: CUdevice);

    fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    fn cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    fn cuCtxGetCurrent(context: *mut CUcontext);
    fn cuCtxPushCurrent_v2(context: CUcontext);
    fn cuCtxPopCurrent_v2(context: *mut CUcontext);

    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    fn cuMemFree_v2(address: CUdeviceptr);
    fn cuMemHostAlloc(pointer: *mut *mut c_void, bytes: usize, flags: c_uint);
    fn cuMemFreeHost(pointer: *mut c_void);

    fn cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const CUmemPoolProps);
    fn cuMemPoolDestroy(pool: CUmemoryPool);
    fn cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: c_uint, value: *mut c_void);
    fn cuMemPoolGetAttribute(pool: CUmemoryPool, attribute: c_uint, value: *mut c_void);
    fn cuMemPoolTrimTo(pool: CUmemoryPool, min_bytes_to_keep: usize);
    fn cuMemAllocFromPoolAsync(address: *mut CUdeviceptr, bytes: usize, pool: CUmemoryPool, stream: CUstream);
    fn cuMemFreeAsync(address: CUdeviceptr, stream: CUstream);

    fn cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream);
    fn cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream);
    fn cuMemcpyDtoDAsync_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream);
    fn cuMemsetD8Async(to: CUdeviceptr, value: u8, bytes: usize, stream: CUstream);

    fn cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    fn cuStreamDestroy_v2(stream: CUstream);
    fn cuStreamQuery(stream: CUstream);
    fn cuStreamSynchronize(stream: CUstream);
    fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);

    fn cuEventCreate(event: *mut CUevent, flags: c_uint);
    fn cuEventDestroy_v2(event: CUevent);
    fn cuEventRecord(event: CUevent, stream: CUstream);
    fn cuEventQuery(event: CUevent);
    fn cuEventSynchronize(event: CUevent);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);

    fn cuModuleLoadData(module: *mut CUmodule, image: *const c_void);
    fn cuModuleUnload(module: CUmodule);
    fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    fn cuFuncSetAttribute(function: CUfunction, attribute: c_uint, value: c_int);
    fn cuLaunchKernelEx(config: *const CUlaunchConfig, function: CUfunction, parameters: *mut *mut c_void, extra: *mut *mut c_void);
}

impl Driver {
    /// Returns the driver, loading the library on the first call. It is never unloaded.
    pub fn load() -> Result<&'static Self> {
        static DRIVER: LazyLock<Option<Driver>> = LazyLock::new(|| {
            let library = LIBRARY_NAMES.iter().find_map(|&name| {
                // SAFETY: the initializers of the driver library have no preconditions.
                unsafe { Library::new(name) }
                    .inspect_err(|error| tracing::debug!(name, ?error, "cannot load the driver"))
                    .ok()
            });
            library.map(Driver::resolve_symbols)
        });
        DRIVER.as_ref().ok_or(Error::NoDriver)
    }

    /// Returns the value of the non-negative `CUdevice_attribute` `attribute`.
    pub fn query_attribute(&self, device: CUdevice, attribute: c_uint) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the driver validates `device` and `attribute`, and writes one `int`.
        unsafe { self.cuDeviceGetAttribute(&mut value, attribute, device)? };
        Ok(value as u32)
    }

    #[cold]
    fn describe_failure(&self, call: &'static str, code: CUresult) -> Error {
        let mut text = std::ptr::null();
        // SAFETY: on success the driver stores a pointer to a static, NUL-terminated string.
        let message = unsafe {
            (self.get_error_string)
                .filter(|get_string| get_string(code, &mut text) == CUDA_SUCCESS && !text.is_null())
                .map(|_| CStr::from_ptr(text).to_string_lossy().into_owned())
        };
        Error::Driver {
            call,
            code,
            message: message.unwrap_or_else(|| "unknown error".to_owned()),
        }
    }
}

/// Converts a driver error with the code `expected` to `Ok(None)`.
pub fn none_on_error<T>(expected: CUresult, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Driver { code, .. }) if code == expected => Ok(None),
        result => result.map(Some),
    }
}

/// Looks up the function `name`.
///
/// # Safety
/// `Function` must be its pointer type, and the result must not be called once `library` is dropped.
unsafe fn find_symbol<Function: Copy>(library: &Library, name: &str) -> Option<Function> {
    // SAFETY: the caller guarantees that `Function` is the type of the symbol.
    unsafe { library.get::<Function>(name) }
        .ok()
        .map(|symbol| *symbol)
}

#[inline]
fn require_symbol<Function>(function: Option<Function>, symbol: &'static str) -> Result<Function> {
    match function {
        Some(function) => Ok(function),
        None => Err(Error::IncompleteDriver { symbol }),
    }
}
