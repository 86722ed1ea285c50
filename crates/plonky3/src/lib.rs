//! Proves single-table Plonky3 AIRs on a GPU or the CPU, for the unmodified verifier of `p3-uni-stark`.
//!
//! A [`Builder`] takes the hash suite and the FRI parameters. It returns a [`Prover`], and the Plonky3
//! configuration that verifies its proofs.
//!
//! ```no_run
//! use cyclotome_plonky3::{Builder, Device, Poseidon2};
//! use p3_baby_bear::BabyBear;
//! use p3_fri::FriParameters;
//! use p3_keccak_air::{KeccakAir, generate_trace_rows};
//!
//! let hash = Poseidon2::<BabyBear, 24, 16>::default();
//! let builder = Builder::without_hiding(hash, FriParameters::new_benchmark(()));
//! let (prover, config) = builder.build(&Device::best()?)?;
//!
//! let trace = generate_trace_rows(vec![[7; 25]], 0);
//! let proof = prover.prove(&KeccakAir {}, &trace, &[])?;
//! assert!(p3_uni_stark::verify(&config, &KeccakAir {}, &proof, &[]).is_ok());
//! # Ok::<(), cyclotome_plonky3::Error>(())
//! ```
//!
//! # Limits
//! - **Proofs are not zero-knowledge.** They reveal information about the trace, up to all of it. Do not
//!   port a configuration that uses `HidingFriPcs` or `MerkleTreeHidingMmcs`.
//! - A proof covers one table. Lookups and multi-table proofs (`p3-batch-stark`) are not supported.
//!
//! Another prover built on Plonky3 can use [`Dft`] and [`Mmcs`] to move only its transforms or its Merkle
//! trees to a device.

mod air;
mod challenger;
mod config;
mod dft;
mod error;
mod field;
mod mmcs;
mod pcs;
mod timings;
mod uni_stark;

pub use config::builder::Builder;
pub use config::hash_suite::{Config, HashSuite};
pub use config::keccak::Keccak;
pub use config::poseidon2::{Poseidon2, RoundConstants};
pub use cyclotome_runtime::Device;
pub use dft::Dft;
pub use error::{Error, Result};
pub use field::Val;
pub use mmcs::{Mmcs, MmcsData};
pub use timings::Timings;
pub use uni_stark::prepared::PreparedAir;
pub use uni_stark::prover::Prover;

mod sealed {
    pub trait Sealed {}
}

/// Compiles the examples of the guide.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/plonky3.md")]
mod guide {}
