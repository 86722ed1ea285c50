//! Runs Cyclotome's bootstrap and integer programs on the keys and ciphertexts of tfhe-rs.
//!
//! An [`Adapter`] converts the `FheUint`, `FheInt` and `FheBool` of the high-level API, as the example
//! `service` shows.
//!
//! At a lower level, [`server_key`] converts a `shortint` key. [`import`] and [`export`] convert `shortint`
//! ciphertexts, and [`import_core`] and [`export_core`] those of `core_crypto`. The example `serve`
//! shows the round trip.
//!
//! A plain `tfhe::shortint::ServerKey` cannot be converted: it stores its bootstrap key only in the
//! Fourier domain, rounded and in the order of tfhe-rs's own FFT. Use a `CompressedServerKey`.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tfhe.md")]
struct Guide;

mod ciphertexts;
mod integers;
mod keys;

pub use ciphertexts::{export, export_core, import, import_core};
pub use integers::{Adapter, FheValue};
pub use keys::{server_key, server_key_for};
