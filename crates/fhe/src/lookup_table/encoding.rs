//! Encoding a lookup table as the test polynomial of a blind rotation.
//!
//! Each entry is repeated over a *box* of N / `plaintext_modulus` consecutive coefficients, centered on
//! its plaintext. Rotating by a noisy plaintext therefore moves that plaintext's entry to the constant term.

use crate::Parameters;

/// Returns the number of coefficients per table entry.
pub(super) fn box_size(parameters: &Parameters) -> usize {
    parameters.specification().polynomial_size / parameters.plaintext_modulus() as usize
}

/// Writes the test polynomial of the plaintext `entries` into the zeroed `polynomial`.
pub(crate) fn encode_entries(parameters: &Parameters, entries: &[u64], polynomial: &mut [u64]) {
    let scaled = entries.iter().map(|entry| entry * parameters.scale());
    encode_torus_entries(parameters, scaled, polynomial);
}

/// Writes the test polynomial of `entries`, which are already torus elements, into the zeroed `polynomial`.
pub(crate) fn encode_torus_entries(
    parameters: &Parameters,
    entries: impl Iterator<Item = u64>,
    polynomial: &mut [u64],
) {
    let box_size = box_size(parameters);
    for (coefficients, entry) in polynomial.chunks_mut(box_size).zip(entries) {
        coefficients.fill(entry);
    }
    // Center the boxes: divide by X^(box_size / 2) modulo X^N + 1.
    for coefficient in &mut polynomial[..box_size / 2] {
        *coefficient = coefficient.wrapping_neg();
    }
    polynomial.rotate_left(box_size / 2);
}
