//! Execution of a schedule, on ciphertexts or on clear values.

mod chunk;
mod clear;
mod device_plan;
mod encrypted;
mod memory;

pub(super) use self::{clear::run_clear, encrypted::Executable, memory::repeat_bounds};
