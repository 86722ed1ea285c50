//! The pinned compiler that builds the kernels.
//!
//! Kernels need the standard library's source and unstable flags, and tuned PTX must not change with
//! each Rust release. Host code uses the ordinary toolchain.

use crate::{capture_stdout, repository_root};
use anyhow::{Context, Result, ensure};
use std::env;
use std::path::PathBuf;
use std::process::Command;

/// The Rust version that produces the stored PTX. `.ci/run` reads it from this line.
const VERSION: &str = "1.96.0";
/// The environment variable that overrides the toolchain's sysroot.
const SYSROOT_VARIABLE: &str = "CYCLOTOME_KERNEL_TOOLCHAIN";

/// A Rust installation of version [`VERSION`].
pub struct KernelToolchain {
    bin_directory: PathBuf,
    /// The output of `rustc --version`.
    pub version_line: String,
}

impl KernelToolchain {
    /// Locates the toolchain at [`SYSROOT_VARIABLE`], or else where `.ci/run toolchain` installs it.
    pub fn locate() -> Result<Self> {
        let sysroot = env::var_os(SYSROOT_VARIABLE)
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(format!(".cache/cyclotome/rust-{VERSION}"))))
            .with_context(|| format!("no home directory: set {SYSROOT_VARIABLE}"))?;
        let bin_directory = sysroot.join("bin");
        let version_line = capture_stdout(
            Command::new(bin_directory.join("rustc")).arg("--version"),
        )
        .with_context(|| {
            format!(
                "kernels need Rust {VERSION} with rust-src: run `.ci/run toolchain`, or set {SYSROOT_VARIABLE} to its sysroot"
            )
        })?;
        ensure!(
            version_line.starts_with(&format!("rustc {VERSION} ")),
            "wrong kernel compiler in {}: expected rustc {VERSION}, got {version_line}",
            sysroot.display()
        );
        Ok(Self {
            bin_directory,
            version_line,
        })
    }

    /// Returns a command that runs this toolchain's `cargo SUBCOMMAND` in the repository root.
    pub fn cargo_command(&self, subcommand: &str) -> Result<Command> {
        // Cargo looks `cargo-clippy` up in `CARGO_HOME` first unless that directory is in `PATH`.
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = std::iter::once(self.bin_directory.clone()).chain(env::split_paths(&inherited));
        let cargo = self.bin_directory.join("cargo");
        let mut command = Command::new(&cargo);
        command
            .current_dir(repository_root())
            .args([subcommand, "--ignore-rust-version"])
            .env("PATH", env::join_paths(path)?)
            .env("CARGO", cargo)
            .env("RUSTC", self.bin_directory.join("rustc"))
            .env("CARGO_TARGET_DIR", repository_root().join("target/kernels"))
            .env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", "cc")
            // The outer cargo points this at its own toolchain's libraries.
            .env_remove("LD_LIBRARY_PATH");
        Ok(command)
    }
}
