//! Builds, stores and checks the kernels' PTX.

use crate::toolchain::KernelToolchain;
use crate::{JSON_MESSAGES, capture_stdout, collect_artifacts, ptx, repository_root};
use anyhow::{Context, Result, anyhow, ensure};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use walkdir::WalkDir;

/// The files and directories that determine the PTX.
const SOURCES: [&str; 5] = [
    "crates/simt/src",
    "crates/kernels/src",
    "crates/math/src",
    "xtask/src/kernels.rs",
    "xtask/src/ptx.rs",
];
/// The source directory that is not compiled for the GPU.
const CPU_ONLY: &str = "math/src/simd";
const EXTENSION: &str = ".ptx.zz";
/// The file that records the source hash and the compiler version.
const STAMP: &str = "built-from.txt";
const RUSTFLAGS: [&str; 5] = [
    "-Ctarget-cpu=sm_80",
    // A panic becomes a trap, without formatting code.
    "-Zunstable-options",
    "-Cpanic=immediate-abort",
    // Loops of constant length unroll, so that their arrays stay in registers.
    "-Cllvm-args=-unroll-threshold=100000",
    // Jump threading can duplicate a barrier into both arms of a branch.
    "-Zmir-enable-passes=-JumpThreading",
];

fn ptx_directory() -> PathBuf {
    repository_root().join("crates/kernels/ptx")
}

/// Returns a command that runs `cargo SUBCOMMAND` on the kernels crate for the GPU target.
fn gpu_cargo_command(subcommand: &str) -> Result<Command> {
    let mut command = KernelToolchain::locate()?.cargo_command(subcommand)?;
    command
        .args(["--package=cyclotome-kernels", "--profile=ptx", "--quiet"])
        .args(["--target=nvptx64-nvidia-cuda", "-Zbuild-std=core"])
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS.join("\x1f"));
    Ok(command)
}

fn compile_modules(filter: Option<&str>) -> Result<BTreeMap<String, String>> {
    let mut command = gpu_cargo_command("rustc")?;
    command.env("CYCLOTOME_KERNEL_FILTER", filter.unwrap_or_default());
    let built = collect_artifacts(command.args([JSON_MESSAGES, "--", "--emit=asm"]))?;
    // The assembly is written beside the metadata: deps/libNAME-HASH.rmeta and deps/NAME-HASH.s.
    let kernels = built
        .iter()
        .find(|artifact| artifact["target"]["name"] == "cyclotome_kernels");
    let files = kernels.and_then(|kernels| kernels["filenames"].as_array());
    let metadata = files
        .into_iter()
        .flatten()
        .find_map(|file| file.as_str()?.strip_suffix(".rmeta"));
    let metadata = Path::new(metadata.context("cargo did not build the kernels")?);
    let stem = metadata
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .replacen("lib", "", 1);
    ptx::split_modules(&fs::read_to_string(metadata.with_file_name(stem + ".s"))?)
}

/// Returns the decompressed PTX of every stored module, by kernel name.
pub fn read_stored_modules() -> Result<BTreeMap<String, String>> {
    let mut modules = BTreeMap::new();
    for file in fs::read_dir(ptx_directory())? {
        let file = file?;
        if let Some(name) = file.file_name().to_string_lossy().strip_suffix(EXTENSION) {
            let text = miniz_oxide::inflate::decompress_to_vec_zlib(&fs::read(file.path())?);
            let text = text.map_err(|error| anyhow!("{name}{EXTENSION}: {error}"))?;
            modules.insert(name.to_owned(), String::from_utf8(text)?);
        }
    }
    Ok(modules)
}

fn hash_sources() -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    for source in SOURCES {
        let files = WalkDir::new(repository_root().join(source)).sort_by_file_name();
        for file in files
            .into_iter()
            .filter_entry(|entry| !entry.path().ends_with(CPU_ONLY))
        {
            let file = file?;
            if file
                .path()
                .extension()
                .is_some_and(|extension| extension == "rs")
            {
                // A checkout on Windows may have CRLF line endings.
                hasher.update(
                    fs::read_to_string(file.path())?
                        .replace("\r\n", "\n")
                        .as_bytes(),
                );
            }
        }
    }
    Ok(format!("sources {}\n", hasher.finalize()))
}

/// Rebuilds the modules whose name contains `filter`, or all, and stores those that changed.
pub fn update_modules(filter: Option<&str>) -> Result<()> {
    let stamp = hash_sources()? + &KernelToolchain::locate()?.version_line;
    let (stored, modules) = (read_stored_modules()?, compile_modules(filter)?);
    ensure!(!modules.is_empty(), "no kernel matches");
    let path = |name: &str| ptx_directory().join(format!("{name}{EXTENSION}"));
    for (name, text) in modules
        .iter()
        .filter(|&(name, text)| stored.get(name) != Some(text))
    {
        fs::write(
            path(name),
            miniz_oxide::deflate::compress_to_vec_zlib(text.as_bytes(), 9),
        )?;
        println!("{name}: {} lines", text.lines().count());
    }
    for name in stored
        .keys()
        .filter(|name| name.contains(filter.unwrap_or_default()))
    {
        if !modules.contains_key(name) {
            fs::remove_file(path(name))?;
            println!("{name}: removed");
        }
    }
    if filter.is_none() {
        fs::write(ptx_directory().join(STAMP), stamp)?;
    }
    Ok(())
}

/// Fails if a stored module differs from a fresh build.
pub fn check_modules() -> Result<()> {
    let (stored, compiled) = (read_stored_modules()?, compile_modules(None)?);
    let differing = stored
        .keys()
        .chain(compiled.keys())
        .find(|&name| stored.get(name) != compiled.get(name));
    match differing {
        None => Ok(()),
        Some(name) => Err(anyhow!(
            "the stored PTX of {name} does not match its source; run `cargo xtask kernels`. It was built from:\n{}",
            fs::read_to_string(ptx_directory().join(STAMP))?
        )),
    }
}

/// Lints the kernels for the GPU target.
pub fn run_clippy() -> Result<()> {
    capture_stdout(gpu_cargo_command("clippy")?.args(["--", "--deny=warnings"])).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_ptx_has_the_current_source_hash() -> Result<()> {
        let stamp = fs::read_to_string(ptx_directory().join(STAMP))?;
        let hash = hash_sources()?;
        assert_eq!(
            stamp.lines().next(),
            hash.lines().next(),
            "run `cargo xtask kernels`"
        );
        Ok(())
    }
}
