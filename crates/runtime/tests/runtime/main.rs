//! Tests of the runtime, on every available device.

mod buffers;
mod devices;
mod emulator;
mod groups;
mod host;
mod pipeline;
mod staging;
mod streams;
