//! Benchmarks of Cyclotome's public API, as `cyclotome bench` runs them.
//!
//! A [`Case`] is parsed from an id such as `ntt/goldilocks/20x64` (see [`ID_SYNTAX`]), or selected from
//! a [`Suite`]. A [`Runner`] times it on random input and checks its output with independent arithmetic.
//!
//! ```
//! use cyclotome::{Device, Group};
//! use cyclotome_bench::Runner;
//!
//! let mut runner = Runner::new(Group::new([Device::cpu()])?, std::num::NonZero::new(1));
//! let measurement = runner.run(&"ntt/babybear/4x2".parse()?)?;
//! assert!(measurement.is_correct());
//! # Ok::<(), cyclotome_bench::Error>(())
//! ```

#![forbid(unsafe_code)]

mod case;
mod cases;
mod data;
mod error;
mod measurement;
mod oracle;
mod runner;
mod suite;
mod timer;
mod workload;

pub use case::{Case, ID_SYNTAX};
pub use error::{Error, Result};
pub use measurement::Measurement;
pub use runner::Runner;
pub use suite::Suite;
