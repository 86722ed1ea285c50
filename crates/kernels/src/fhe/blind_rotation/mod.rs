//! Blind rotation kernels, on the FFT graph that [`cyclotome_math::tfhe::fft`] defines.
//!
//! [`InitAccumulator`] creates a GLWE accumulator for each ciphertext, one of four kernels applies the
//! external products to it, one per *step*, and [`SampleExtract`] extracts LWE ciphertexts from it.
//!
//! | kernel | parameters | a block owns |
//! | --- | --- | --- |
//! | [`Throughput`] | tuned, classic | two ciphertexts, at 32 points per thread |
//! | [`Latency`] | tuned | one ciphertext or half of one, at 8 points per thread |
//! | [`LatencyPair`] | tuned, classic | two interleaved ciphertexts, at 8 points per thread |
//! | [`General`] | all others | one ciphertext, or some of its polynomials |
//!
//! The *tuned* kernels require N = 2048, k = 1, one decomposition level and a 32-bit accumulator. For a
//! multi-bit key, [`KeyBundle`] first computes one GGSW ciphertext per input ciphertext and step.
//!
//! # Shared butterflies
//!
//! The tuned kernels are bound by shared memory bandwidth as much as by arithmetic. When adjacent lanes
//! load the same 16 bytes, the load is a broadcast and takes half the time. Each exchange through
//! shared memory therefore performs one FFT stage at no cost in traffic: two adjacent lanes both load
//! both inputs of a *shared butterfly*, and each computes one output.

mod accumulator_u32;
mod fft_stages;
mod general;
mod init;
mod key_bundle;
mod latency;
mod sample_extract;
mod spectrum_order;
mod throughput;
mod tuned;
mod twiddles;

pub use self::{
    general::{
        Dimensions, FixedDimensions, General, GeneralArgs, SharedMemoryLayout, padded_index,
    },
    init::{InitAccumulator, InitAccumulatorArgs},
    key_bundle::{KeyBundle, KeyBundleArgs},
    latency::{Latency, LatencyPair},
    sample_extract::{SampleExtract, SampleExtractArgs},
    spectrum_order::SpectrumOrder,
    throughput::{ColumnTwiddles, Throughput, ThroughputArgs, thread_twiddles},
    tuned::TunedArgs,
    twiddles::TwiddleTables,
};
