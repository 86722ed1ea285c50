//! One module for each subcommand, with its `Arguments` and its `run` function.

pub mod bench;
pub mod decrypt;
pub mod devices;
pub mod encrypt;
pub mod eval;
pub mod keygen;
pub mod ntt;
pub mod reduce;
