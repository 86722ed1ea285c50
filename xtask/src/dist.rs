//! Builds executables for a GPU host that has no Rust.

use crate::{JSON_MESSAGES, capture_stdout, cargo_command, collect_artifacts, repository_root};
use anyhow::{Context, Result};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// A script that runs every `test-*` executable in the directory that contains the script.
const RUNNER_SCRIPT: &str = r#"#!/bin/sh
# Usage, from the repository's root: dist/run-tests [TEST ARGUMENTS]
# Without arguments it also runs the ignored tests that have `gpu` in their path.
# RUNNER wraps each executable, as in RUNNER='compute-sanitizer --error-exitcode 1'.
script_directory=$(cd "$(dirname "$0")" && pwd)
export CYCLOTOME_REQUIRE_GPU=1 CYCLOTOME_EXE="$script_directory/cyclotome"
status=0
for test in "$script_directory"/test-*; do
  echo "== ${test##*/}"
  $RUNNER "$test" "$@" || status=1
  [ $# -gt 0 ] || $RUNNER "$test" --ignored gpu || status=1
done
exit $status
"#;

#[derive(clap::Args)]
pub struct Options {
    /// Build only these packages' tests, and neither the CLI nor the examples.
    #[arg(short, long)]
    package: Vec<String>,
    /// The output directory.
    #[arg(long, default_value = "dist")]
    out: PathBuf,
}

/// Builds the tests, the CLI and the examples, and copies them stripped to the output directory.
pub fn build_executables(options: &Options) -> Result<()> {
    let output_directory = repository_root().join(&options.out);
    // `run-tests` runs every `test-*` file, so none may remain from an earlier build.
    for entry in fs::read_dir(&output_directory).into_iter().flatten() {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with("test-") {
            fs::remove_file(entry.path())?;
        }
    }
    fs::create_dir_all(&output_directory)?;
    let mut test_command = cargo_command();
    test_command.args(["test", "--no-run", JSON_MESSAGES]);
    let mut artifacts = Vec::new();
    if options.package.is_empty() {
        test_command.args(["--workspace", "--exclude=xtask"]);
        let mut build_command = cargo_command();
        build_command.args([
            "build",
            "--release",
            "--package=cyclotome-cli",
            "--package=cyclotome",
        ]);
        artifacts = collect_artifacts(build_command.args(["--bins", "--examples", JSON_MESSAGES]))?;
    }
    test_command.args(
        options
            .package
            .iter()
            .map(|package| format!("--package={package}")),
    );
    artifacts.extend(
        collect_artifacts(&mut test_command)?
            .into_iter()
            .filter(|artifact| artifact["profile"]["test"] == true),
    );

    for artifact in &artifacts {
        let Some(executable) = artifact["executable"].as_str() else {
            continue;
        };
        let target = &artifact["target"];
        let mut name = target["name"]
            .as_str()
            .context("missing `target.name` in a Cargo artifact message")?
            .to_owned();
        if artifact["profile"]["test"] == true {
            if !capture_stdout(Command::new(executable).arg("--list"))?.contains(": test") {
                continue;
            }
            name = format!(
                "test-{name}-{}",
                target["kind"][0].as_str().unwrap_or_default()
            );
        }
        capture_stdout(
            Command::new("strip")
                .arg(executable)
                .arg("-o")
                .arg(output_directory.join(&name)),
        )?;
        println!("{}", output_directory.join(name).display());
    }
    let runner = output_directory.join("run-tests");
    fs::write(&runner, RUNNER_SCRIPT)?;
    capture_stdout(Command::new("chmod").arg("+x").arg(runner)).map(drop)
}
