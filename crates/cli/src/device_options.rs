//! The global options that select the devices and the thread count.

use std::fmt::Display;
use std::num::NonZero;
use std::{panic, thread};

use clap::builder::FalseyValueParser;
use cyclotome::{Device, DeviceChoice, Group, GroupChoice};

use crate::error::{CliError, Result, print_to_stderr};
use crate::progress::Progress;

/// Each idle rayon worker scans the queues of all others, so a much larger pool takes quadratic time.
const MAX_THREADS_PER_CORE: usize = 4;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct DeviceOptions {
    /// The devices: auto (a GPU if one is usable), cpu, gpu, gpu:INDEX, a list such as gpu:0,1, or gpu:all
    #[arg(long, global = true, env = "CYCLOTOME_DEVICE", default_value = "auto", value_parser = parse_group_choice)]
    pub device: GroupChoice,
    /// Limit each GPU to sm_80 kernels, 99 KB of shared memory and 8 GB of memory
    #[arg(long, global = true, env = "CYCLOTOME_SMALL_GPU", value_parser = FalseyValueParser::new())]
    small_gpu: bool,
    /// The number of CPU threads, capped at four per core [default: one per core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZero<usize>>,
}

fn parse_group_choice(text: &str) -> cyclotome::runtime::Result<GroupChoice> {
    match text {
        // An empty environment variable is treated as unset.
        "" => Ok(DeviceChoice::Auto.into()),
        _ => text.parse(),
    }
}

fn to_spawn_error(error: impl Display) -> CliError {
    CliError::new(format!("cannot start threads: {error}"), "reduce --threads")
}

impl DeviceOptions {
    /// Starts rayon's global thread pool.
    pub fn start_thread_pool(&self) -> Result<()> {
        let mut builder = rayon::ThreadPoolBuilder::new();
        if let Some(requested) = self.threads {
            let max_threads =
                MAX_THREADS_PER_CORE * thread::available_parallelism().map_or(1, NonZero::get);
            if requested.get() > max_threads {
                print_to_stderr(format_args!(
                    "warning: --threads {requested} is capped at {max_threads} ({MAX_THREADS_PER_CORE} per core)"
                ));
            }
            builder = builder.num_threads(requested.get().min(max_threads));
        }
        builder.build_global().map_err(to_spawn_error)
    }

    /// Opens the selected devices.
    pub fn open_devices(&self, progress: &Progress) -> Result<Group> {
        progress.start_phase("opening the device", None);
        self.configure_group(Group::open(&self.device)?, progress)
    }

    /// Opens the selected devices and calls `read_input`. With `--device auto` both run concurrently,
    /// because driver initialization takes about 0.3 s. An explicit device is opened first, so that an
    /// unusable one is reported before any input is read.
    pub fn open_devices_and_read<T>(
        &self,
        progress: &Progress,
        read_input: impl FnOnce() -> Result<T>,
    ) -> Result<(Group, T)> {
        let mut read_input = Some(read_input);
        let mut input = None;
        let group = self.open_devices_during(progress, &mut || {
            input = read_input.take().map(|read| read())
        })?;
        Ok((group, input.expect("`read_input` ran once")?))
    }

    /// The non-generic part of `open_devices_and_read`. It calls `task` once, unless it fails.
    fn open_devices_during(&self, progress: &Progress, task: &mut dyn FnMut()) -> Result<Group> {
        if !self.is_auto() {
            return self.open_devices(progress).inspect(|_| task());
        }
        thread::scope(|scope| {
            let open_group = || Group::open(&self.device);
            let handle =
                (thread::Builder::new().spawn_scoped(scope, open_group)).map_err(to_spawn_error)?;
            task();
            progress.start_phase("opening the device", None);
            let group = handle
                .join()
                .unwrap_or_else(|payload| panic::resume_unwind(payload))?;
            self.configure_group(group, progress)
        })
    }

    fn is_auto(&self) -> bool {
        self.device == DeviceChoice::Auto.into()
    }

    /// Reports the device that `auto` selected, and applies `--small-gpu`.
    fn configure_group(&self, group: Group, progress: &Progress) -> Result<Group> {
        progress.suspend(|| {
            warn_if_gpu_skipped(&group);
            if self.is_auto() {
                print_to_stderr(format_args!("device: {group}"));
            }
        });
        if self.small_gpu {
            Ok(Group::new(
                group.devices().iter().map(Device::as_small_gpu),
            )?)
        } else {
            Ok(group)
        }
    }
}

/// Prints the reason if `--device auto` fell back to the CPU although a driver is installed.
pub fn warn_if_gpu_skipped(group: &Group) {
    if let Some(reason) = group.first().skipped_gpu() {
        print_to_stderr(format_args!("warning: no GPU is usable: {reason}"));
    }
}
