//! One module for each workload: it prepares the input, times the operation and checks the output.

pub mod bootstrap;
pub mod integer;
mod integer_oracle;
pub mod keys;
pub mod merkle;
pub mod ntt;
pub mod proof;
pub mod transfer;
pub mod vector;
