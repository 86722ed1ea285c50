//! Builds stub drivers, and runs a test in a child process that loads one.

use cyclotome_kernels::probe::ProbeArgs;
use cyclotome_kernels::registry::simt_probe;
use cyclotome_runtime::{Buffer, Device, Result};
use libloading::Library;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs, thread};

/// Set in the child process.
const CHILD_VARIABLE: &str = "STUB_TEST_CHILD";

/// The symbols that a stub exports. Each variant includes those before it.
#[derive(Clone, Copy, Debug)]
pub enum Symbols {
    None,
    Init,
    Devices,
    All,
}

impl Symbols {
    /// Compiles the stub on first use, and returns its path.
    fn build_library(self) -> &'static Path {
        static LIBRARIES: [OnceLock<PathBuf>; 4] = [const { OnceLock::new() }; 4];
        LIBRARIES[self as usize].get_or_init(|| {
            // Built in a private directory and then renamed, since test processes may run concurrently.
            let directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
            fs::create_dir_all(directory).unwrap();
            let build_directory = tempfile::tempdir_in(directory).unwrap();
            let output = build_directory.path().join("libstub.so");
            let features = &["init", "devices", "contexts"][..self as usize];
            let status = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
                .args(["--edition=2024", "--crate-type=cdylib", "-o"])
                .arg(&output)
                .args(
                    features
                        .iter()
                        .map(|name| format!("--cfg=feature=\"{name}\"")),
                )
                .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/lib.rs"))
                .status()
                .expect("cannot run rustc");
            assert!(
                status.success(),
                "cannot compile the stub with {features:?}"
            );
            let library = directory.join(format!("stub-driver-{self:?}.so"));
            fs::rename(output, &library).unwrap();
            library
        })
    }
}

/// Runs `test` in a child process whose `libcuda.so.1` exports `symbols` and reads `settings`.
pub fn run_with_stub(
    symbols: Symbols,
    settings: &[(&str, &str)],
    test: impl FnOnce() -> Result<()>,
) {
    run_with_libraries(&[("libcuda.so.1", symbols)], settings, test);
}

/// Runs `test` in a child process that finds the stubs `libraries`, given with their file names, before
/// any installed driver. A test function may call this only once, because the child reruns it.
pub fn run_with_libraries(
    libraries: &[(&str, Symbols)],
    settings: &[(&str, &str)],
    test: impl FnOnce() -> Result<()>,
) {
    if env::var_os(CHILD_VARIABLE).is_some() {
        return test().unwrap();
    }
    let directory = tempfile::tempdir().unwrap();
    for (name, symbols) in libraries {
        std::os::unix::fs::symlink(symbols.build_library(), directory.path().join(name)).unwrap();
    }
    let output = Command::new(env::current_exe().unwrap())
        .args([
            "--exact",
            thread::current()
                .name()
                .expect("the test harness names its threads"),
        ])
        .env(CHILD_VARIABLE, "1")
        .env("LD_LIBRARY_PATH", directory.path())
        .envs(settings.iter().copied())
        .output()
        .unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(
        output.status.success() && stdout.contains("1 passed"),
        "{stdout}\n{stderr}"
    );
}

/// Returns the driver's function `name`.
///
/// # Safety
/// `Function` must be its pointer type.
pub unsafe fn find_driver_function<Function: Copy>(name: &str) -> Function {
    static DRIVER: OnceLock<Library> = OnceLock::new();
    // SAFETY: the driver's initializers have no preconditions, the library is never unloaded, and the
    // caller guarantees the type.
    unsafe {
        let driver = DRIVER.get_or_init(|| Library::new("libcuda.so.1").expect("no driver"));
        *driver.get(name).unwrap()
    }
}

/// Asserts that the back end has released everything that it obtained from the stub.
pub fn assert_no_leaks() {
    // SAFETY: this is the signature that the stub declares.
    let count_live_resources: extern "system" fn() -> usize =
        unsafe { find_driver_function("stubCountLiveResources") };
    assert_eq!(count_live_resources(), 0);
}

/// Launches a kernel on `device`, with its arguments in the first 512 words of `buffer`.
pub fn launch_kernel(device: &Device, buffer: &mut Buffer<u32>) -> Result<()> {
    let (inputs, outputs) = buffer.slice_mut(..512)?.split_at(256)?;
    let (product, total) = outputs.split_at(128)?;
    let launcher = device.launcher();
    let args = ProbeArgs {
        left: launcher.input(inputs.view())?,
        right: launcher.input(inputs.view())?,
        product: launcher.output(product.cast()?)?,
        total: launcher.output(total)?,
    };
    // SAFETY: each view is at least as long as `ProbeArgs` requires, and the kernel takes one block.
    unsafe { launcher.launch(&simt_probe, 1, &args) }
}
