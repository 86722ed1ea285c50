//! Columns of clear values, and their encryption.

use ruint::aliases::U256;

use super::{
    encoding::{
        check_bits, check_column_type, check_parameters, column_height, digit_bits, digit_count,
        digit_degree,
    },
    scalar::Scalar,
};
use crate::{ClientKey, Column, Error, Result, ValueType, allocation::reserve_exact};

/// The plaintext counterpart of a [`Column`]: a name and values of one type.
///
/// # Examples
/// ```
/// use cyclotome_fhe::integer::{ClearColumn, U256};
///
/// let column = ClearColumn::new("delta", [-1_i8, 2]);
/// assert_eq!(column.bits(), [U256::from(0xff), U256::from(2)]);
/// assert_eq!(column.to_vec::<i8>()?, [-1, 2]);
/// # Ok::<(), cyclotome_fhe::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClearColumn {
    name: String,
    value_type: ValueType,
    bits: Vec<U256>,
}

impl ClearColumn {
    /// Creates a column of `values`.
    pub fn new<T: Scalar>(name: impl Into<String>, values: impl IntoIterator<Item = T>) -> Self {
        Self {
            name: name.into(),
            value_type: T::TYPE,
            bits: values.into_iter().map(T::to_bits).collect(),
        }
    }

    /// Creates a column whose type is chosen at run time, from values in the form of
    /// [`Scalar::to_bits`].
    ///
    /// # Errors
    /// Fails if `value_type` has an unsupported width, or if a value has more bits than the type.
    pub fn from_bits(
        name: impl Into<String>,
        value_type: ValueType,
        bits: Vec<U256>,
    ) -> Result<Self> {
        bits.iter()
            .try_for_each(|&bits| check_bits(value_type, bits))?;
        check_bits(value_type, U256::ZERO)?;
        Ok(Self {
            name: name.into(),
            value_type,
            bits,
        })
    }

    /// Returns the name, which is not encrypted.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the type of the values.
    pub fn value_type(&self) -> ValueType {
        self.value_type
    }

    /// Returns the values in the form of [`Scalar::to_bits`].
    pub fn bits(&self) -> &[U256] {
        &self.bits
    }

    /// Returns the values as `T`.
    ///
    /// # Errors
    /// Fails if the column's type is not `T`, or with [`Error::OutOfMemory`].
    pub fn to_vec<T: Scalar>(&self) -> Result<Vec<T>> {
        check_column_type(&self.name, T::TYPE, self.value_type)?;
        try_collect(
            self.bits.len(),
            self.bits.iter().map(|&bits| T::from_bits(bits)),
        )
    }

    /// Returns the plaintext of each ciphertext of the encrypted column.
    pub(super) fn to_digits<T: From<u8>>(&self) -> Result<Vec<T>> {
        let (count, width) = (digit_count(self.value_type), digit_bits(self.value_type));
        let mask = digit_degree(self.value_type);
        let digits = self.bits.iter().flat_map(|&bits| {
            (0..count).map(move |position| (bits >> (position * width)).wrapping_to::<u8>() & mask)
        });
        try_collect(self.bits.len().saturating_mul(count), digits.map(T::from))
    }

    /// Inverts [`to_digits`](Self::to_digits).
    pub(super) fn from_digits<T: Copy + Into<u64>>(
        name: &str,
        value_type: ValueType,
        digits: &[T],
    ) -> Result<Self> {
        let width = digit_bits(value_type);
        if let Some(index) = digits.iter().position(|&digit| digit.into() >> width != 0) {
            return Err(Error::Undecryptable { index });
        }
        let append_digit = |high: U256, &digit: &T| high << width | U256::from::<u64>(digit.into());
        let values = (digits.chunks(digit_count(value_type)))
            .map(|digits| digits.iter().rev().fold(U256::ZERO, append_digit));
        Self::from_bits(name, value_type, try_collect(values.len(), values)?)
    }
}

impl ClientKey {
    /// Encrypts `column` with one ciphertext per two bits, least significant first, as tfhe-rs does.
    ///
    /// # Errors
    /// [`Error::UnsupportedParameters`] unless the key has 2 message bits, 2 carry bits and a maximum
    /// noise level of at least 5; [`Error::OutOfMemory`] if the ciphertexts cannot be allocated.
    pub fn encrypt_column(&self, column: &ClearColumn) -> Result<Column> {
        check_parameters(&self.keyset().parameters)?;
        let _span = tracing::debug_span!("encrypt_column", rows = column.bits.len()).entered();
        let digits: Vec<u64> = column.to_digits()?;
        Ok(Column {
            name: column.name.clone(),
            value_type: column.value_type,
            ciphertexts: self.encrypt_at_most(digit_degree(column.value_type).into(), &digits)?,
        })
    }

    /// Decrypts `column`, which may be stored on the host or on a device.
    ///
    /// # Errors
    /// [`Error::WrongKey`] if it was encrypted under another key, [`Error::Undecryptable`] if a digit is
    /// out of range, [`Error::Length`] if the last value is incomplete, and the errors of
    /// [`encrypt_column`](Self::encrypt_column).
    pub fn decrypt_column(&self, column: &Column) -> Result<ClearColumn> {
        check_parameters(&self.keyset().parameters)?;
        let rows = column_height(column)?;
        let _span = tracing::debug_span!("decrypt_column", rows).entered();
        let digits = self.decrypt(&column.ciphertexts)?;
        ClearColumn::from_digits(&column.name, column.value_type, &digits)
    }
}

/// Collects the `len` items of `items`, with an error instead of an abort if allocation fails.
fn try_collect<T>(len: usize, items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    reserve_exact(&mut vector, len)?;
    vector.extend(items);
    Ok(vector)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_allocation_is_an_error_with_the_size() {
        let len = isize::MAX as usize / 8;
        let result = try_collect(len, std::iter::empty::<u64>());
        assert!(matches!(result, Err(Error::OutOfMemory { bytes }) if bytes == 8 * len as u128));
    }
}
