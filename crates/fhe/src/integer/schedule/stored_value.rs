//! Values that are stored in ciphertext lists between stages.

use crate::integer::{
    arithmetic::radix::RadixInteger,
    circuit::{Circuit, InputLocation, ValueSet},
};

/// A column or a single value in a list. Its constant digits are not stored.
#[derive(Clone)]
pub(super) struct StoredValue {
    pub list: usize,
    /// The possible values of each digit.
    pub digits: Vec<ValueSet>,
}

impl StoredValue {
    /// Adds inputs to `circuit` whose row r reads the stored row `first_row + r * row_step`.
    pub fn load(&self, circuit: &mut Circuit, first_row: usize, row_step: usize) -> RadixInteger {
        let is_stored = |values: &ValueSet| values.single().is_none();
        let row_len = self.digits.iter().copied().filter(is_stored).count();
        let mut location = InputLocation {
            list: self.list,
            stride: row_step * row_len,
            index: first_row * row_len,
        };
        let load_digit = |values: &ValueSet| {
            let digit = circuit.add_input(location, *values);
            location.index += usize::from(is_stored(values));
            digit
        };
        self.digits.iter().map(load_digit).collect()
    }
}
