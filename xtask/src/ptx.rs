//! Splits rustc's assembly output into one PTX module for each kernel.

use anyhow::{Context, Result, bail};
use regex_lite::Regex;
use std::collections::BTreeMap;

/// The PTX ISA version that every CUDA 12 driver supports.
const VERSION: &str = "8.0";
/// Starts the comment in which a kernel states its directives.
const DIRECTIVES: &str = "// directives: ";
/// Starts the comment in which a kernel states the size of its clusters.
const CLUSTER: &str = "// cluster: ";
/// The first PTX ISA version with `st.async`. It needs a CUDA 12.1 driver.
const CLUSTER_VERSION: &str = "8.1";
/// Declares the dynamic shared memory that `Shared::base` refers to.
const SHARED_MEMORY: &str = ".extern .shared .align 128 .b8 block_memory[];";
/// Prefixes of generated symbols whose numeric suffix is the kernel's index in the crate.
const NUMBERED_PREFIXES: [&str; 2] = ["$L__BB", "__local_depot"];

/// Returns a standalone module for each kernel in `assembly`, by name. Each depends only on its own kernel.
pub fn split_modules(assembly: &str) -> Result<BTreeMap<String, String>> {
    let symbol = Regex::new(
        r"^\.(?:visible |weak |extern )?\.?(?:func|global|const)\b.*?([\w$]+)(?:[(\[;]| =|$)",
    )?;
    let external_symbols: Vec<_> = assembly
        .lines()
        .filter_map(|line| symbol.captures(line))
        .collect();

    let mut modules = BTreeMap::new();
    for entry in assembly.split(".visible .entry ").skip(1) {
        let (signature, rest) = entry.split_once("\n{\n").context("an entry has no body")?;
        let (body, _) = rest
            .split_once("\n}\n")
            .context("unterminated entry body")?;
        let (name, _) = signature
            .split_once('(')
            .context("an entry has no parameters")?;
        // A kernel that the filter excluded has no directives.
        let Some(directives) = body
            .lines()
            .find_map(|line| line.trim().strip_prefix(DIRECTIVES))
        else {
            continue;
        };
        let (target, bounds) = directives
            .split_once("; ")
            .context("missing launch-bound directives")?;
        let mut bounds = bounds.replace("; ", "\n");
        let mut version = VERSION;
        if let Some(blocks) = body
            .lines()
            .find_map(|line| line.trim().strip_prefix(CLUSTER))
        {
            bounds += &format!("\n.explicitcluster\n.reqnctapercluster {blocks}");
            version = CLUSTER_VERSION;
        }
        let body = NUMBERED_PREFIXES
            .into_iter()
            .fold(minify_text(body), strip_numeric_suffixes);
        if let Some(other) = external_symbols
            .iter()
            .find(|other| body.contains(&other[1]))
        {
            bail!(
                "{name} refers to `{}`: inline every function, and index constant tables only by constants",
                &other[1]
            );
        }
        let signature = minify_text(signature);
        let module = format!(
            ".version {version}\n{target}\n.address_size 64\n{SHARED_MEMORY}\n.visible .entry {signature}{bounds}\n{{\n{body}}}\n"
        );
        // `simt::read_argument` refers to the parameter by this fixed name.
        modules.insert(
            name.to_owned(),
            module.replace(&format!("{name}_param_0"), "arguments"),
        );
    }
    Ok(modules)
}

/// Removes the digits that follow each occurrence of `prefix`.
fn strip_numeric_suffixes(text: String, prefix: &str) -> String {
    let parts = text
        .split(prefix)
        .map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()));
    parts.collect::<Vec<_>>().join(prefix)
}

/// Removes comments, indentation and empty lines.
fn minify_text(text: &str) -> String {
    text.lines()
        .map(|line| line.split_once("//").map_or(line, |(code, _)| code))
        .map(|code| code.split_whitespace().collect::<Vec<_>>().join(" ") + "\n")
        .filter(|code| code != "\n")
        .collect()
}
