//! The kernels that are loaded on one opened GPU.

use super::context::Context;
use super::driver::none_on_error;
use super::sys::*;
use crate::Result;
use crate::backend::stream::KernelCode;
use parking_lot::RwLock;
use std::collections::HashMap;
use std::ffi::{CString, c_int};
use std::sync::Arc;

/// Loads each kernel's module on first use, and unloads all when dropped.
pub struct ModuleCache {
    context: Arc<Context>,
    /// Keyed by the name of the entry point.
    kernels: RwLock<HashMap<&'static str, LoadedKernel>>,
}

struct LoadedKernel {
    module: CUmodule,
    function: CUfunction,
}

impl ModuleCache {
    pub fn new(context: Arc<Context>) -> Self {
        let kernels = RwLock::default();
        Self { context, kernels }
    }

    /// Returns the function for `code`, which the driver compiles on first use. Returns `None` if the
    /// GPU has too little memory for the module.
    pub fn get_or_load(&self, code: KernelCode) -> Result<Option<CUfunction>> {
        if let Some(kernel) = self.kernels.read().get(code.name) {
            return Ok(Some(kernel.function));
        }
        // Nothing under this lock uses rayon, so its holder cannot steal a task that takes it again.
        let mut kernels = self.kernels.write();
        if !kernels.contains_key(code.name) {
            let Some(kernel) = none_on_error(CUDA_ERROR_OUT_OF_MEMORY, self.load(code))? else {
                return Ok(None);
            };
            kernels.insert(code.name, kernel);
        }
        Ok(Some(kernels[code.name].function))
    }

    fn load(&self, code: KernelCode) -> Result<LoadedKernel> {
        let _span = tracing::debug_span!("load_kernel", kernel = code.name).entered();
        let ptx = miniz_oxide::inflate::decompress_to_vec_zlib(code.ptx)
            .expect("the embedded PTX is a valid zlib stream");
        let ptx = CString::new(ptx).expect("PTX contains no NUL byte");
        let name = CString::new(code.name).expect("a kernel's name contains no NUL byte");
        let max_shared_bytes = (self.context)
            .query_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let driver = self.context.enter()?;
        let (mut module, mut function) = (CUmodule::NULL, CUfunction::NULL);
        // SAFETY: the context is current, both strings are NUL-terminated, and the module is unloaded
        // only if its function is not returned.
        unsafe {
            driver.cuModuleLoadData(&mut module, ptx.as_ptr().cast())?;
            driver
                .cuModuleGetFunction(&mut function, module, name.as_ptr())
                .and_then(|()| {
                    let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                    driver.cuFuncSetAttribute(function, attribute, max_shared_bytes as c_int)
                })
                .inspect_err(|_| _ = driver.cuModuleUnload(module))?;
        }
        Ok(LoadedKernel { module, function })
    }
}

impl Drop for ModuleCache {
    fn drop(&mut self) {
        let Ok(driver) = self.context.enter() else {
            return;
        };
        for kernel in self.kernels.get_mut().values() {
            // SAFETY: every stream has completed and been dropped, so no kernel is running.
            unsafe { driver.cuModuleUnload(kernel.module).ok() };
        }
    }
}
