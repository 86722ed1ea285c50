//! The CPU, CUDA and emulator back ends, behind the [`Stream`](stream::Stream) trait.

pub mod cpu;
pub mod cuda;
#[cfg(feature = "emulator")]
pub mod emulator;
pub mod event;
mod fill;
pub mod host_memory;
pub mod info;
pub mod stream;
