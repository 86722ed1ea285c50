//! The server: a server key loaded on a group of devices, and the operations that need it.

mod batches;
mod operations;
mod pipeline;

pub use pipeline::Server;
