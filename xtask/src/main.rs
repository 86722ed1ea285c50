//! Maintainers' tasks: `cargo xtask --help`.

mod assemble;
mod dist;
mod kernels;
mod ptx;
mod toolchain;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use std::path::Path;
use std::process::{Command, Stdio};

/// Makes cargo print what [`collect_artifacts`] reads.
const JSON_MESSAGES: &str = "--message-format=json-render-diagnostics";

#[derive(Parser)]
enum Task {
    /// Compiles the kernels to the PTX files that the library embeds.
    Kernels {
        /// Compile only the kernels whose name contains this. The source hash is then not updated.
        filter: Option<String>,
        /// Write nothing, and fail if the stored PTX differs.
        #[arg(long, conflicts_with = "filter")]
        check: bool,
    },
    /// Assembles the stored PTX with `ptxas` into target/cubin, and prints registers and spills.
    Assemble {
        /// Only the kernels whose name contains this.
        filter: Option<String>,
        /// Compute capabilities, times ten.
        #[arg(long, value_delimiter = ',', default_value = "80,86,89,90,120")]
        arch: Vec<u32>,
    },
    /// Runs clippy on the kernels for their GPU target.
    ClippyKernels,
    /// Builds stripped executables into dist/, for a GPU host that has no Rust.
    Dist(dist::Options),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Kernels { check: true, .. } => kernels::check_modules(),
        Task::Kernels { filter, .. } => kernels::update_modules(filter.as_deref()),
        Task::Assemble { filter, arch } => {
            assemble::assemble_modules(&filter.unwrap_or_default(), &arch)
        }
        Task::ClippyKernels => kernels::run_clippy(),
        Task::Dist(options) => dist::build_executables(&options),
    }
}

fn repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is a subdirectory of the repository")
}

/// Returns a command that runs the host toolchain's cargo in the repository root.
fn cargo_command() -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(repository_root());
    command
}

/// Runs `command` and returns what it printed to standard output.
fn capture_stdout(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed");
    Ok(String::from_utf8(output.stdout)?)
}

/// Runs a cargo `command` that prints JSON messages, and returns its artifact messages.
fn collect_artifacts(command: &mut Command) -> Result<Vec<serde_json::Value>> {
    let mut messages: Vec<serde_json::Value> = capture_stdout(command)?
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<_, _>>()?;
    messages.retain(|message| message["reason"] == "compiler-artifact");
    Ok(messages)
}
