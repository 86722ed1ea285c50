//! The CUDA back end, on the driver API, which is loaded at run time.
//!
//! Every call leaves the calling thread's current context as it found it; see [`context`].

mod allocator;
mod context;
pub mod discovery;
mod driver;
mod event;
mod modules;
pub mod stream;
mod sys;
