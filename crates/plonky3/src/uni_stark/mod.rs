//! The single-table STARK prover of `p3-uni-stark`, with all large data on a device.
//!
//! The Fiat-Shamir transcript is Plonky3's own and runs on the host, so the proof is
//! byte-identical to Plonky3's.

pub mod prepared;
mod protocol;
pub mod prover;
