//! The `cyclotome` command: argument parsing, table files and error messages around the library.
//! docs/command.md is its manual.

// The one exception duplicates an inherited file descriptor, in `output::descriptor`.
#![deny(unsafe_code)]

mod commands;
mod device_options;
mod error;
mod expression_error;
mod fhe_files;
mod fields;
mod input;
mod output;
mod progress;
mod table;
mod typed_value;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands::{bench, decrypt, devices, encrypt, eval, keygen, ntt, reduce};
use crate::device_options::DeviceOptions;
use crate::error::{Result, print_to_stderr};
use crate::progress::Progress;

/// The heavy arithmetic of proof systems and TFHE, on NVIDIA GPUs and CPUs
#[derive(Parser)]
#[command(name = "cyclotome", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    device_options: DeviceOptions,
}

#[derive(Subcommand)]
enum Command {
    /// List the CPU and the GPUs
    Devices(devices::Arguments),
    /// Benchmark the library on random input, and check its results
    Bench(bench::Arguments),
    /// Compute the NTT of each column of a table: coefficients to evaluations, or the inverse
    Ntt(ntt::Arguments),
    /// Compute the sum or product of each column of a table
    Reduce(reduce::Arguments),
    /// Generate a client key and a server key
    Keygen(keygen::Arguments),
    /// Encrypt a table
    Encrypt(encrypt::Arguments),
    /// Evaluate expressions or a lookup table on an encrypted table
    Eval(eval::Arguments),
    /// Decrypt a table
    Decrypt(decrypt::Arguments),
}

fn main() -> ExitCode {
    match run(&CommandLine::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(),
    }
}

fn run(
    CommandLine {
        command,
        device_options,
    }: &CommandLine,
) -> Result<()> {
    device_options.start_thread_pool()?;
    if let Command::Keygen(_) | Command::Encrypt(_) | Command::Decrypt(_) = command
        && device_options.device.needs_gpu()
    {
        print_to_stderr("device: cpu, because the client key is never copied to a GPU");
    }
    let progress = &Progress::start();
    match command {
        Command::Devices(arguments) => devices::run(arguments, device_options),
        Command::Bench(arguments) => bench::run(arguments, device_options, progress),
        Command::Ntt(arguments) => ntt::run(arguments, device_options, progress),
        Command::Reduce(arguments) => reduce::run(arguments, device_options, progress),
        Command::Keygen(arguments) => keygen::run(arguments, progress),
        Command::Encrypt(arguments) => encrypt::run(arguments, progress),
        Command::Eval(arguments) => eval::run(arguments, device_options, progress),
        Command::Decrypt(arguments) => decrypt::run(arguments, progress),
    }
}
