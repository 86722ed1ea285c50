//! The CUDA back end against stub drivers, which the dynamic linker finds through `LD_LIBRARY_PATH`.

#![cfg(target_os = "linux")]

mod context;
mod discovery;
mod harness;
mod memory;
