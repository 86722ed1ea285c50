//! Arithmetic shared by Cyclotome's CPU and GPU back ends.
//!
//! The code does not allocate and is generic over [`Packed`](packed::Packed), so that one source compiles to
//! scalar code for a GPU thread and to SIMD code for a CPU, with bit-identical results.

#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(asm_experimental_arch, core_float_math)
)]

// Stable `core` has no fused multiply-add.
#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub mod expression;
pub mod field;
pub mod hash;
pub mod ntt;
pub mod packed;
#[cfg(not(target_arch = "nvptx64"))]
pub mod simd;
pub mod tfhe;
pub mod unroll;
pub mod vector;
pub mod word;
