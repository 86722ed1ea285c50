//! The cryptographic permutations behind Merkle trees and proofs of work.

// Indexed loops of constant length unroll completely, which keeps their arrays in registers.
#![allow(clippy::needless_range_loop)]

pub mod keccak;
mod permutation;
pub mod poseidon2;

pub use permutation::{ConstantLoader, DIGEST_BYTES, DirectLoader, Permutation, digest_len};
