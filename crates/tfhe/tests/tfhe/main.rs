//! Tests against tfhe-rs, on keys and ciphertexts that it generated.

mod chains;
mod conversion;
mod differential;
mod integers;
mod primitives;
