//! Cyclotome's GPU kernels and their PTX.
//!
//! The crate is compiled twice. `cargo xtask kernels` compiles it for the GPU and stores the PTX in
//! `ptx/`. An ordinary build embeds those files, and gives the host the same argument structs.
//!
//! A kernel implements [`Kernel`](cyclotome_simt::Kernel), uses the hardware only through
//! [`cyclotome_simt`], and is listed in [`registry`]. This crate is an implementation detail of `cyclotome`.

#![cfg_attr(target_arch = "nvptx64", no_std)]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx))]
// Kernels index register arrays in loops of constant length, which the compiler unrolls.
#![allow(clippy::needless_range_loop)]

mod declare;
pub mod fhe;
pub mod probe;
pub mod registry;
pub mod zk;
