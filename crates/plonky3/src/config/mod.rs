//! The hash suites and parameters of a proof system, for both the prover and Plonky3's verifier.

pub mod builder;
pub mod hash_suite;
pub mod keccak;
pub mod poseidon2;
