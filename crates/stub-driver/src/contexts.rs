//! Contexts, and the functions that require one.

use crate::discovery::MEMORY_BYTES;
use crate::export::{export, read_setting};
use crate::state::*;

const OUT_OF_MEMORY: u32 = 2;
/// The free device memory that loading a module requires.
const MODULE_BYTES: usize = 1 << 20;

/// Returns the number of handles, allocations and context references that have not been released.
#[unsafe(no_mangle)]
extern "system" fn stubCountLiveResources() -> usize {
    let state = STATE.lock().unwrap();
    state.objects.len() + state.allocations.len() + state.retain_count
}

export! {
    fn cuDevicePrimaryCtxRetain(context: &mut usize, device: i32) {
        STATE.lock().unwrap().retain_count += 1;
        *context = FIRST_PRIMARY_CONTEXT + device as usize;
    }
    fn cuDevicePrimaryCtxRelease_v2(_: i32) {
        STATE.lock().unwrap().retain_count -= 1;
    }
    fn cuCtxCreate_v2(context: &mut usize, _: u32, _: i32) {
        *context = CREATED_CONTEXT;
        CONTEXT_STACK.with_borrow_mut(|stack| stack.push(CREATED_CONTEXT));
    }
    fn cuCtxGetCurrent(context: &mut usize) {
        *context = current_context();
    }
    fn cuCtxPushCurrent_v2(context: usize) {
        CONTEXT_STACK.with_borrow_mut(|stack| stack.push(context));
    }
    fn cuCtxPopCurrent_v2(context: &mut usize) {
        *context = CONTEXT_STACK.with_borrow_mut(Vec::pop).expect("no context is current");
    }

    fn cuMemGetInfo_v2(free: &mut usize, total: &mut usize) {
        (*free, *total) = (lock_in_context().free_bytes(), MEMORY_BYTES);
    }
    fn cuMemAlloc_v2(address: &mut usize, bytes: usize) {
        let mut state = lock_in_context();
        if bytes > state.free_bytes() {
            return OUT_OF_MEMORY;
        }
        state.used_bytes += bytes;
        *address = state.allocate(bytes);
    }
    fn cuMemFree_v2(address: usize) {
        let mut state = lock_in_context();
        assert!(!state.is_in_use(address), "memory was freed before its streams completed");
        state.used_bytes -= state.free(address);
    }
    fn cuMemHostAlloc(address: &mut usize, bytes: usize, _: u32) {
        *address = lock_in_context().allocate(bytes);
    }
    fn cuMemFreeHost(address: usize) {
        lock_in_context().free(address);
    }

    fn cuMemPoolCreate(pool: &mut usize, _: usize) {
        assert_eq!(read_setting("STUB_HAS_POOLS", 1), 1, "the GPU has no memory pools");
        *pool = lock_in_context().create_object();
    }
    fn cuMemPoolDestroy(pool: usize) {
        let mut state = lock_in_context();
        state.destroy_object(pool);
        state.cached_bytes = 0;
    }
    fn cuMemPoolSetAttribute(pool: usize, attribute: u32, _: usize) {
        assert_eq!(attribute, 4, "expected RELEASE_THRESHOLD");
        lock_in_context().object(pool);
    }
    fn cuMemPoolGetAttribute(pool: usize, attribute: u32, bytes: &mut usize) {
        let mut state = lock_in_context();
        state.object(pool);
        *bytes = match attribute {
            5 => state.used_bytes + state.cached_bytes, // RESERVED_MEM_CURRENT
            7 => state.used_bytes,                      // USED_MEM_CURRENT
            _ => panic!("unexpected pool attribute {attribute}"),
        };
    }
    fn cuMemPoolTrimTo(pool: usize, _: usize) {
        let mut state = lock_in_context();
        state.object(pool);
        state.cached_bytes = 0;
    }
    fn cuMemAllocFromPoolAsync(address: &mut usize, bytes: usize, pool: usize, stream: usize) {
        let mut state = lock_in_context();
        state.object(pool);
        state.object(stream);
        if bytes > state.free_bytes() + state.cached_bytes {
            return OUT_OF_MEMORY;
        }
        state.cached_bytes = state.cached_bytes.saturating_sub(bytes);
        state.used_bytes += bytes;
        *address = state.allocate(bytes);
    }
    fn cuMemFreeAsync(address: usize, stream: usize) {
        let mut state = lock_in_context();
        state.object(stream);
        let bytes = state.free(address);
        state.used_bytes -= bytes;
        state.cached_bytes += bytes;
    }

    fn cuMemcpyHtoDAsync_v2(to: usize, from: *const u8, bytes: usize, stream: usize) {
        // SAFETY: the CUDA function requires both ranges to be valid.
        unsafe { lock_in_context().queue_access(stream, to).copy_from(from, bytes) };
    }
    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: usize, bytes: usize, stream: usize) {
        // SAFETY: the CUDA function requires both ranges to be valid.
        unsafe { lock_in_context().queue_access(stream, from).copy_to(to, bytes) };
    }
    fn cuMemcpyDtoDAsync_v2(to: usize, from: usize, bytes: usize, stream: usize) {
        let mut state = lock_in_context();
        let (to, from) = (state.queue_access(stream, to), state.queue_access(stream, from));
        // SAFETY: the CUDA function requires both ranges to be valid.
        unsafe { to.copy_from(from, bytes) };
    }
    fn cuMemsetD8Async(to: usize, value: u8, bytes: usize, stream: usize) {
        // SAFETY: the CUDA function requires the range to be valid.
        unsafe { lock_in_context().queue_access(stream, to).write_bytes(value, bytes) };
    }

    fn cuStreamCreate(stream: &mut usize, _: u32) {
        *stream = lock_in_context().create_object();
    }
    fn cuStreamDestroy_v2(stream: usize) {
        lock_in_context().destroy_object(stream);
    }
    fn cuStreamQuery(stream: usize) {
        lock_in_context().synchronize(stream);
    }
    fn cuStreamSynchronize(stream: usize) {
        lock_in_context().synchronize(stream);
    }
    fn cuStreamWaitEvent(stream: usize, event: usize, _: u32) {
        let mut state = lock_in_context();
        let accesses = state.objects[&event].accesses.clone();
        state.object(stream).accesses.extend(accesses);
    }

    fn cuEventCreate(event: &mut usize, _: u32) {
        *event = lock_in_context().create_object();
    }
    fn cuEventDestroy_v2(event: usize) {
        lock_in_context().destroy_object(event);
    }
    fn cuEventRecord(event: usize, stream: usize) {
        let mut state = lock_in_context();
        state.object(event).accesses = state.object(stream).accesses.clone();
    }
    fn cuEventQuery(event: usize) {
        lock_in_context().synchronize(event);
    }
    fn cuEventSynchronize(event: usize) {
        lock_in_context().synchronize(event);
    }
    fn cuEventElapsedTime(milliseconds: &mut f32, start: usize, end: usize) {
        let mut state = lock_in_context();
        state.object(start);
        state.object(end);
        *milliseconds = 1.0;
    }

    fn cuModuleLoadData(module: &mut usize, _: usize) {
        let mut state = lock_in_context();
        if state.free_bytes() < MODULE_BYTES {
            return OUT_OF_MEMORY;
        }
        *module = state.create_object();
    }
    fn cuModuleUnload(module: usize) {
        lock_in_context().destroy_object(module);
    }
    // Each module has one function, which shares its handle.
    fn cuModuleGetFunction(function: &mut usize, module: usize, _: usize) {
        lock_in_context().object(module);
        *function = module;
    }
    fn cuFuncSetAttribute(function: usize, _: u32, _: i32) {
        lock_in_context().object(function);
    }
    fn cuLaunchKernelEx(_: usize, function: usize, _: usize, _: usize) {
        lock_in_context().object(function);
    }
}
