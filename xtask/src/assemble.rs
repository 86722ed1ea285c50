//! Assembles the stored PTX with `ptxas`, and reports each kernel's resource usage.

use crate::kernels::read_stored_modules;
use crate::repository_root;
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use regex_lite::Regex;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Assembles each module whose name contains `filter` for each of the `capabilities` that it supports.
///
/// Writes NAME.ptx and NAME.sm_ARCH.cubin to target/cubin, for `cuobjdump -sass`.
pub fn assemble_modules(filter: &str, capabilities: &[u32]) -> Result<()> {
    let output_directory = repository_root().join("target/cubin");
    fs::create_dir_all(&output_directory)?;
    let target_pattern = Regex::new(r"\.target sm_(\d+)")?;
    let mut jobs = Vec::new();
    for (name, text) in read_stored_modules()? {
        if !name.contains(filter) {
            continue;
        }
        let source = output_directory.join(format!("{name}.ptx"));
        fs::write(&source, &text)?;
        let target = target_pattern.captures(&text);
        let min_capability: u32 = target.context("missing `.target` directive")?[1].parse()?;
        let supported = capabilities
            .iter()
            .filter(|&&capability| capability >= min_capability);
        jobs.extend(
            supported.map(|capability| (name.clone(), source.clone(), format!("sm_{capability}"))),
        );
    }
    let lines: Vec<_> = jobs
        .par_iter()
        .map(|(name, source, arch)| Ok(format!("{name:44} {arch:6} {}", run_ptxas(source, arch)?)))
        .collect::<Result<_>>()?;
    println!("{}", lines.join("\n"));
    Ok(())
}

/// Assembles `source` for `arch`, and returns its register, stack and spill counts as text.
fn run_ptxas(source: &Path, arch: &str) -> Result<String> {
    let output = Command::new("ptxas")
        .args(["--verbose", "--gpu-name", arch])
        .arg(source)
        .arg("-o")
        .arg(source.with_extension(format!("{arch}.cubin")))
        .output()
        .context("cannot run ptxas")?;
    let report = String::from_utf8(output.stderr)?;
    ensure!(
        output.status.success(),
        "{} does not assemble for {arch}:\n{report}",
        source.display()
    );
    let usage_pattern =
        Regex::new(r"(?s)(\d+) bytes stack frame, (\d+) bytes spill stores.*Used (\d+) registers")?;
    let usage = usage_pattern.captures(&report);
    let (_, [stack, spills, registers]) =
        usage.context("ptxas printed no resource usage")?.extract();
    Ok(format!(
        "{registers:>3} registers {stack:>5} B stack {spills:>5} B spilled"
    ))
}
