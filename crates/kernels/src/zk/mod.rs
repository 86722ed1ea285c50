//! Kernels for proof systems.

pub mod expression;
pub mod hash;
pub mod ntt;
pub mod transpose;
pub mod vector;
