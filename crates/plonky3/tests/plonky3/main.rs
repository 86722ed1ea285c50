//! Compares the adapter with Plonky3 itself, on every device.

mod airs;
mod dft_and_mmcs;
mod errors;
mod proofs;

/// Serializes `value`. Values with equal JSON also have equal bytes in every other serde format.
fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap()
}
