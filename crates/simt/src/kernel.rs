//! The definition of a kernel, and its compiled form on the host.

/// A GPU kernel with one-dimensional blocks and a one-dimensional grid.
///
/// The constants become both the launch bounds in the PTX and the [`Requirements`] on the host.
pub trait Kernel {
    /// The `#[repr(C)]` argument struct, passed by value.
    type Args: Copy;
    /// The number of threads in a block, unless the launch specifies fewer: a multiple of 32.
    const THREADS: u32;
    /// The number of blocks that must fit on one multiprocessor, which caps the registers per thread.
    const MIN_BLOCKS: u32 = 1;
    /// The shared memory per block in bytes, unless the launch specifies another size.
    const SHARED_BYTES: u32 = 0;
    /// The minimum compute capability, times ten.
    const CAPABILITY: u32 = 80;
    /// The number of blocks in a cluster, which must divide the grid size. More than one requires a
    /// `CAPABILITY` of 90.
    const CLUSTER: u32 = 1;
    /// Whether a block may wait for a block of lower index. GPUs start blocks in index order, as CUB's
    /// single-pass scan also assumes; without this flag the emulator shuffles them.
    const WAITS_FOR_EARLIER_BLOCKS: bool = false;

    /// Executes one thread. For the GPU, mark it and every function that it calls `#[inline(always)]`.
    ///
    /// # Safety
    /// It must be called within a launch, and `args` must satisfy the preconditions of its fields.
    unsafe fn run(args: &Self::Args);
}

/// The device resources that a kernel requires.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Requirements {
    /// See [`Kernel::THREADS`].
    pub threads: u32,
    /// See [`Kernel::MIN_BLOCKS`].
    pub min_blocks: u32,
    /// See [`Kernel::SHARED_BYTES`].
    pub shared_bytes: u32,
    /// See [`Kernel::CAPABILITY`].
    pub capability: u32,
    /// See [`Kernel::CLUSTER`].
    pub cluster: u32,
    /// See [`Kernel::WAITS_FOR_EARLIER_BLOCKS`].
    pub waits_for_earlier_blocks: bool,
}

/// A kernel with argument type `A`, compiled to PTX.
///
/// Launches trust that the PTX matches `A` and the requirements. Its only constructor is therefore
/// `unsafe`, and safe code cannot copy one in order to alter it:
/// ```compile_fail,E0451
/// # use cyclotome_simt::CompiledKernel;
/// fn replace_ptx(kernel: CompiledKernel<u32>) -> CompiledKernel<u32> {
///     CompiledKernel { ptx: &[], ..kernel }
/// }
/// ```
#[derive(Debug)]
pub struct CompiledKernel<A> {
    name: &'static str,
    ptx: &'static [u8],
    /// The device resources that the kernel requires.
    pub requirements: Requirements,
    host_fn: Option<unsafe fn(&A)>,
}

impl<A> CompiledKernel<A> {
    /// Pairs the kernel `K` with its PTX module.
    ///
    /// # Safety
    /// `ptx` must be a zlib-compressed module whose entry point `name` was compiled from `K`, unless the
    /// kernel only runs on the emulator. No other kernel may have that `name`, by which modules are
    /// cached, and `requirements` must not be modified afterwards.
    pub const unsafe fn new<K: Kernel<Args = A>>(name: &'static str, ptx: &'static [u8]) -> Self {
        Self {
            name,
            ptx,
            requirements: Requirements {
                threads: K::THREADS,
                min_blocks: K::MIN_BLOCKS,
                shared_bytes: K::SHARED_BYTES,
                capability: K::CAPABILITY,
                cluster: K::CLUSTER,
                waits_for_earlier_blocks: K::WAITS_FOR_EARLIER_BLOCKS,
            },
            host_fn: cfg_select! {
                feature = "emulator" => Some(K::run),
                _ => None,
            },
        }
    }

    /// Returns the name of the entry point in the PTX.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// Returns the zlib-compressed PTX module, which contains only this kernel.
    pub const fn ptx(&self) -> &'static [u8] {
        self.ptx
    }

    /// Returns [`Kernel::run`] compiled for the host, if the `emulator` feature is enabled.
    pub const fn host_fn(&self) -> Option<unsafe fn(&A)> {
        self.host_fn
    }
}
