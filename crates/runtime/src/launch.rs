//! Kernel launches. This is for Cyclotome's own crates, and hidden from the documentation.

use crate::backend::stream::Launch;
use crate::{Device, Error, Result, View, ViewMut};
use bytemuck::Pod;
use cyclotome_simt::{CompiledKernel, Global, GlobalMut};
use std::marker::PhantomData;

/// The configuration of a launch. A block count converts into it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct LaunchConfig {
    /// The number of blocks in the grid. If it is zero, nothing is launched.
    pub blocks: usize,
    /// The shared memory per block, if it differs from the kernel's `SHARED_BYTES`.
    pub shared_bytes: Option<u32>,
    /// The number of threads per block, if it is less than the kernel's `THREADS`.
    pub threads: Option<u32>,
    /// Whether to use programmatic dependent launch, which lets the kernel start before the previous
    /// one ends. The kernel must then call `simt::sync_grid_dependency`.
    pub overlaps: bool,
}

impl From<usize> for LaunchConfig {
    fn from(blocks: usize) -> Self {
        Self {
            blocks,
            shared_bytes: None,
            threads: None,
            overlaps: false,
        }
    }
}

/// Queues kernels on one stream, and borrows for `'a` every view whose address it has returned.
///
/// A buffer can therefore not be dropped, or accessed in a conflicting way, between taking its address
/// and the launcher's last launch. After that, stream order protects it.
/// ```compile_fail,E0505
/// # use cyclotome_runtime::{Buffer, Device};
/// let device = Device::cpu();
/// let buffer = Buffer::<u32>::zeroed(&device, 4).unwrap();
/// let launcher = device.launcher();
/// let address = launcher.input(buffer.view());
/// drop(buffer);
/// launcher.device();
/// ```
#[doc(hidden)]
pub struct Launcher<'a> {
    device: &'a Device,
    /// Invariant in `'a`, so that a shared reference to the launcher cannot shorten the borrows.
    borrows: PhantomData<fn(&'a ()) -> &'a ()>,
}

impl<'a> Launcher<'a> {
    /// Returns the device handle whose stream runs the launches.
    pub fn device(&self) -> &'a Device {
        self.device
    }

    /// Borrows `view` and returns its address for kernels to read.
    pub fn input<T: Pod>(&self, view: View<'a, T>) -> Result<Global<T>> {
        view.prepare_read(self.device).map(Global::at)
    }

    /// Borrows `view` exclusively and returns its address for kernels to read and write.
    pub fn output<T: Pod>(&self, mut view: ViewMut<'a, T>) -> Result<GlobalMut<T>> {
        view.prepare_write(self.device).map(GlobalMut::at)
    }

    /// Loads `kernel`'s module now instead of at its first launch.
    ///
    /// Loading can fail with [`Error::OutOfMemory`], which an operation must report before its first
    /// write. One that launches several kernels therefore preloads the later ones.
    pub fn preload<A>(&self, kernel: &CompiledKernel<A>) -> Result<()> {
        self.device.stream().load_kernel(kernel.into())
    }

    /// Queues `kernel`. The driver compiles it on first use.
    ///
    /// # Safety
    /// `args` and `config` must satisfy the kernel's documented preconditions. Each address in `args`
    /// must come from this launcher's [`input`](Self::input) or [`output`](Self::output), or from
    /// [`Device::sync_workspace`] of its device.
    pub unsafe fn launch<A: Copy>(
        &self,
        kernel: &CompiledKernel<A>,
        config: impl Into<LaunchConfig>,
        args: &A,
    ) -> Result<()> {
        let (config, requirements) = (config.into(), &kernel.requirements);
        if config.blocks == 0 {
            return Ok(());
        }
        let shared_bytes = config.shared_bytes.unwrap_or(requirements.shared_bytes);
        self.device
            .check_limits(kernel, config.blocks, shared_bytes)?;
        let host_fn = || {
            let host_fn = kernel.host_fn().expect("the `emulator` feature is enabled");
            // SAFETY: the emulator calls this within a launch, and the caller guarantees that `args`
            // satisfies the kernel's preconditions.
            unsafe { host_fn(args) }
        };
        let launch = Launch {
            code: kernel.into(),
            requirements,
            blocks: config.blocks as u32,
            threads: config.threads.unwrap_or(requirements.threads),
            shared_bytes,
            overlaps: config.overlaps,
            args: std::ptr::from_ref(args).cast(),
            host_fn: &host_fn,
        };
        // SAFETY: the caller guarantees the kernel's preconditions, `A` is its argument type, and `'a`
        // keeps the views borrowed.
        unsafe { self.device.stream().launch(&launch) }
    }

    /// Calls `queue` with a launcher for a second stream, which runs concurrently with this one.
    ///
    /// Its launches follow the work that is on this stream now, and precede the work that is queued
    /// after the call. They may therefore also use the addresses that this launcher has returned.
    pub fn with_side_stream<E: From<Error>>(
        &self,
        queue: impl FnOnce(&Launcher<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        let side = self.device.side_stream()?;
        side.wait_for(&self.device.record()?)?;
        let queued = queue(&side.launcher());
        let joined = side.record().and_then(|end| self.device.wait_for(&end));
        queued.and(joined.map_err(E::from))
    }
}

#[doc(hidden)]
impl Device {
    /// Returns a launcher for this handle's stream.
    pub fn launcher(&self) -> Launcher<'_> {
        Launcher {
            device: self,
            borrows: PhantomData,
        }
    }

    /// Returns whether `kernel` is within this handle's limits.
    pub fn supports<A>(&self, kernel: &CompiledKernel<A>) -> bool {
        self.check_limits(kernel, 1, kernel.requirements.shared_bytes)
            .is_ok()
    }

    fn check_limits<A>(
        &self,
        kernel: &CompiledKernel<A>,
        blocks: usize,
        shared_bytes: u32,
    ) -> Result<()> {
        let check = |what, needed: usize, limit: u32| {
            if needed <= limit as usize {
                return Ok(());
            }
            Err(Error::Unlaunchable {
                kernel: kernel.name(),
                what,
                needed,
                limit: limit as usize,
            })
        };
        let (limits, capability) = (self.info().limits, kernel.requirements.capability as usize);
        check(
            "tenths of compute capability",
            capability,
            limits.capability,
        )?;
        check(
            "bytes of shared memory",
            shared_bytes as usize,
            limits.shared_bytes,
        )?;
        check("blocks", blocks, i32::MAX as u32)
    }
}
