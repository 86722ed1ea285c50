//! The radix encoding of values as ciphertexts, and the checks that columns conform to it.

use ruint::aliases::U256;

use super::circuit::MAX_NOISE_LEVEL;
use crate::{Bounds, Column, Error, Parameters, Result, ValueType};

/// Returns the number of ciphertexts per value.
pub(super) fn digit_count(value_type: ValueType) -> usize {
    value_type.blocks(&Parameters::CLASSIC).max(1)
}

/// Returns the number of plaintext bits per ciphertext.
pub(super) fn digit_bits(value_type: ValueType) -> usize {
    usize::from(value_type.bits()) / digit_count(value_type)
}

/// Returns the maximum plaintext of a ciphertext without carries.
pub(super) fn digit_degree(value_type: ValueType) -> u8 {
    (1 << digit_bits(value_type)) - 1
}

/// Returns the bounds of a fresh ciphertext, which are also those of a program's outputs.
pub(super) fn fresh_bounds(value_type: ValueType) -> Bounds {
    Bounds {
        degree: digit_degree(value_type),
        noise_level: 1,
    }
}

/// Returns the number of values in `column`, or an error if the last is incomplete.
pub(super) fn column_height(column: &Column) -> Result<usize> {
    let (len, digit_count) = (column.ciphertexts.len(), digit_count(column.value_type));
    let height = len / digit_count;
    Error::check_length("ciphertexts in a column", height * digit_count, len)?;
    Ok(height)
}

/// Checks that no ciphertext of `column` exceeds [`fresh_bounds`].
pub(super) fn check_bounds(column: &Column) -> Result<()> {
    let limit = fresh_bounds(column.value_type);
    let exceeds_limit =
        |bounds: &&Bounds| bounds.degree > limit.degree || bounds.noise_level > limit.noise_level;
    match column.ciphertexts.bounds().iter().find(exceeds_limit) {
        None => Ok(()),
        Some(Bounds {
            degree,
            noise_level,
        }) => Err(Error::Invalid(format!(
            "column {:?} has a ciphertext of degree {degree} and noise level {noise_level}, \
             expected at most degree {} and noise level 1; propagate its carries first",
            column.name, limit.degree,
        ))),
    }
}

/// Checks that `parameters` have the plaintext layout and the noise budget that circuits assume.
pub(super) fn check_parameters(parameters: &Parameters) -> Result<()> {
    let spec = parameters.specification();
    if (spec.message_bits, spec.carry_bits) == (2, 2)
        && i32::from(spec.max_noise_level) >= MAX_NOISE_LEVEL
    {
        return Ok(());
    }
    Err(Error::UnsupportedParameters(format!(
        "integers need 2 message bits, 2 carry bits and a noise level of 5, as in the sets \
         classic, ks32 and multibit, but the key's set is {parameters}"
    )))
}

/// Checks that `value_type` has a supported width, and that `bits` fits in it.
pub(super) fn check_bits(value_type: ValueType, bits: U256) -> Result<()> {
    value_type.check()?;
    if bits.bit_len() > value_type.bits().into() {
        return Err(Error::Invalid(format!(
            "{bits:#x} has more bits than the type {value_type}"
        )));
    }
    Ok(())
}

/// Checks the type of the column or input called `name`.
pub(super) fn check_column_type(name: &str, expected: ValueType, actual: ValueType) -> Result<()> {
    if expected != actual {
        return Err(Error::Invalid(format!(
            "type mismatch for {name:?}: expected {expected}, got {actual}"
        )));
    }
    Ok(())
}
