//! The macro that turns a kernel type into a PTX entry point or a compiled kernel.

/// Declares kernels as `name: Type;`. On the host `name` is a `CompiledKernel`, and on the GPU an entry
/// point.
///
/// With `name + suffix`, the entry point and its PTX file are named `name_suffix`.
macro_rules! kernels {
    ($($name:ident $(+ $suffix:ident)?: $kernel:ty;)*) => {$(
        $crate::declare::kernels!(@ $name, concat!(stringify!($name) $(, "_", stringify!($suffix))?), $kernel);
    )*};
    (@ $name:ident, $symbol:expr, $kernel:ty) => {
        #[cfg(not(target_arch = "nvptx64"))]
        #[doc = concat!("`", stringify!($kernel), "`, compiled.")]
        #[allow(non_upper_case_globals)]
        pub static $name: cyclotome_simt::CompiledKernel<<$kernel as cyclotome_simt::Kernel>::Args> =
            // SAFETY: `cargo xtask kernels` compiles this file from the entry point below, and the
            // linker rejects a duplicate `$symbol`.
            unsafe { cyclotome_simt::CompiledKernel::new::<$kernel>($symbol, include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/ptx/", $symbol, ".ptx.zz"))) };

        #[cfg(target_arch = "nvptx64")]
        #[unsafe(export_name = $symbol)]
        unsafe extern "ptx-kernel" fn $name(args: <$kernel as cyclotome_simt::Kernel>::Args) {
            if const { $crate::declare::is_selected($symbol) } {
                cyclotome_simt::declare_launch_bounds::<$kernel>();
                // SAFETY: an entry point runs only within a launch, and the caller of `Launcher::launch`
                // guarantees the kernel's preconditions on `args`.
                unsafe { <$kernel as cyclotome_simt::Kernel>::run(&args) }
            }
        }
    };
}
pub(crate) use kernels;

/// Returns whether `name` contains the filter of `cargo xtask kernels`. Other kernels compile to empty
/// bodies.
#[cfg(target_arch = "nvptx64")]
pub(crate) const fn is_selected(name: &str) -> bool {
    let Some(filter) = option_env!("CYCLOTOME_KERNEL_FILTER") else {
        return true;
    };
    let (name, filter) = (name.as_bytes(), filter.as_bytes());
    let (mut start, mut matched) = (0, 0);
    while matched < filter.len() && start + matched < name.len() {
        (start, matched) = if name[start + matched] == filter[matched] {
            (start, matched + 1)
        } else {
            (start + 1, 0)
        };
    }
    matched == filter.len()
}
