//! Conversion between the integers and booleans of tfhe-rs's high-level API and columns.

use cyclotome_fhe::{Column, Error, Keyset, Result, ValueType};
use tfhe::{
    FheBool, FheInt, FheIntId, FheUint, FheUintId, ReRandomizationMetadata, Tag,
    integer::{
        IntegerRadixCiphertext,
        ciphertext::{DataKind, Expandable},
    },
    prelude::Tagged,
    shortint::{
        Ciphertext,
        parameters::{Degree, NoiseLevel},
    },
};

use crate::{
    ciphertexts::{export, import},
    keys::server_key,
};

/// A value that an [`Adapter`] converts: `FheBool`, or a `FheUint` or `FheInt`. The supported widths are 8,
/// 16, 32, 64, 128 and 256 bits.
pub trait FheValue: Tagged + Clone + sealed::RadixBlocks {}

impl<T: Tagged + Clone + sealed::RadixBlocks> FheValue for T {}

mod sealed {
    use super::{Ciphertext, Result, ValueType};

    /// Conversion between a value and its radix blocks, least significant first.
    pub trait RadixBlocks: Sized {
        fn value_type() -> ValueType;
        fn into_blocks(self) -> Vec<Ciphertext>;
        fn from_blocks(blocks: Vec<Ciphertext>) -> Result<Self>;
    }
}

macro_rules! impl_radix_blocks {
    ($integer:ident, $id:ident, $kind:ident) => {
        impl<Id: $id> sealed::RadixBlocks for $integer<Id> {
            fn value_type() -> ValueType {
                ValueType::$kind(Id::num_bits() as u16)
            }

            fn into_blocks(self) -> Vec<Ciphertext> {
                self.into_raw_parts().0.into_blocks()
            }

            fn from_blocks(blocks: Vec<Ciphertext>) -> Result<Self> {
                let (tag, metadata) = (Tag::default(), ReRandomizationMetadata::default());
                Ok(Self::from_raw_parts(
                    blocks.into(),
                    Id::default(),
                    tag,
                    metadata,
                ))
            }
        }
    };
}

impl_radix_blocks!(FheUint, FheUintId, Unsigned);
impl_radix_blocks!(FheInt, FheIntId, Signed);

impl sealed::RadixBlocks for FheBool {
    fn value_type() -> ValueType {
        ValueType::Bool
    }

    fn into_blocks(self) -> Vec<Ciphertext> {
        vec![self.into_raw_parts()]
    }

    fn from_blocks(blocks: Vec<Ciphertext>) -> Result<Self> {
        Self::from_expanded_blocks(blocks, DataKind::Boolean)
            .map_err(|error| Error::Invalid(error.to_string()))
    }
}

/// Converts the values of one key of tfhe-rs's high-level API to and from columns.
///
/// Exported values get the key's tag, as the results of tfhe-rs's own operations do.
#[derive(Debug)]
pub struct Adapter {
    keyset: Keyset,
    tag: Tag,
}

impl Adapter {
    /// Converts a key of a named parameter set. [Load](cyclotome_fhe::ServerKey::load) the returned server
    /// key on a device to run programs.
    ///
    /// # Errors
    /// As for [`server_key`].
    pub fn new(key: &tfhe::CompressedServerKey) -> Result<(Self, cyclotome_fhe::ServerKey)> {
        let converted = server_key(&key.clone().into_raw_parts().0.into_raw_parts())?;
        Ok((
            Self::with_keyset(*converted.keyset(), key.tag().clone()),
            converted,
        ))
    }

    /// Creates an adapter from the `keyset` of an already converted key, such as one from
    /// [`server_key_for`](crate::server_key_for), and the tfhe-rs key's `tag`.
    pub fn with_keyset(keyset: Keyset, tag: Tag) -> Self {
        Self { keyset, tag }
    }

    /// Imports `values` as the program input `name`, one row per value.
    ///
    /// A value's tag is the only record of its key, so the key of an untagged value cannot be checked.
    ///
    /// # Errors
    /// - [`Error::UnknownName`] if programs do not support the width of `T`.
    /// - [`Error::Invalid`] if a value has a non-empty tag that differs from the key's.
    /// - [`Error::Length`] if a value has the wrong number of blocks, and the errors of [`import`].
    pub fn import<T: FheValue>(&self, name: &str, values: &[T]) -> Result<Column> {
        let (value_type, mut blocks) = (T::value_type(), Vec::new());
        value_type.check()?;
        for (index, value) in values.iter().enumerate() {
            let (expected, actual) = (self.tag.data(), value.tag().data());
            if !actual.is_empty() && actual != expected {
                return Err(Error::Invalid(format!(
                    "value {index} of {name:?} belongs to another key: expected the tag {expected:02x?}, got {actual:02x?}"
                )));
            }
            let value_blocks = value.clone().into_blocks();
            check_block_count(
                value_type.blocks(&self.keyset.parameters),
                value_blocks.len(),
            )?;
            blocks.extend(value_blocks);
        }
        Ok(Column {
            name: name.to_owned(),
            value_type,
            ciphertexts: import(&self.keyset, &blocks)?,
        })
    }

    /// Exports the rows of a program output. The values pass tfhe-rs's conformance check.
    ///
    /// # Errors
    /// - [`Error::WrongKey`] if `column` belongs to another key set.
    /// - [`Error::Type`] if its type is not `T`'s.
    /// - [`Error::Invalid`] if a block has carries, or a noise level above 1.
    pub fn export<T: FheValue>(&self, column: &Column) -> Result<Vec<T>> {
        self.keyset.check(column.ciphertexts.keyset())?;
        if column.value_type != T::value_type() {
            return Err(Error::Type {
                expected: T::value_type().to_string(),
                actual: column.value_type,
            });
        }
        let degree = match column.value_type {
            ValueType::Bool => 1,
            _ => self.keyset.parameters.message_modulus() - 1,
        };
        let mut blocks = export(&column.ciphertexts)?;
        for (index, block) in blocks.iter_mut().enumerate() {
            if block.degree.get() > degree || block.noise_level() > NoiseLevel::NOMINAL {
                return Err(Error::Invalid(format!(
                    "ciphertext {index} is not a valid tfhe-rs integer block: expected degree at most {degree} and noise level at most 1, got {} and {}",
                    block.degree.get(),
                    block.noise_level().get()
                )));
            }
            // The conformance check requires exactly these values, which are valid upper bounds.
            block.degree = Degree::new(degree);
            block.set_noise_level_to_nominal();
        }
        let block_count = column.value_type.blocks(&self.keyset.parameters);
        let to_value = |blocks: &[Ciphertext]| {
            check_block_count(block_count, blocks.len())?;
            let mut value = T::from_blocks(blocks.to_vec())?;
            *value.tag_mut() = self.tag.clone();
            Ok(value)
        };
        blocks.chunks(block_count).map(to_value).collect()
    }
}

fn check_block_count(expected: usize, actual: usize) -> Result<()> {
    if expected != actual {
        return Err(Error::Length {
            what: "blocks in a value",
            expected,
            actual,
        });
    }
    Ok(())
}
