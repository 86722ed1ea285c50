//! The plaintext types of columns.

use std::{fmt, str::FromStr};

use crate::{Error, Parameters, Result};

/// The type of the values in a [`Column`](crate::Column), and their encoding as ciphertexts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ValueType {
    /// One ciphertext per value, which may use all message and carry bits: a `shortint` in tfhe-rs.
    Block,
    /// One ciphertext per value, which is 0 or 1.
    Bool,
    /// An unsigned integer of this many bits, in radix form: one ciphertext (block) per digit of
    /// `message_bits` bits, least significant first. The supported widths are 8, 16, 32, 64, 128 and 256.
    Unsigned(u16),
    /// A two's complement integer of this many bits, encoded as [`Unsigned`](Self::Unsigned) is.
    Signed(u16),
}

impl ValueType {
    /// Returns the number of ciphertexts per value.
    #[doc(alias = "num_blocks")]
    pub fn blocks(self, parameters: &Parameters) -> usize {
        match self {
            Self::Block | Self::Bool => 1,
            Self::Unsigned(bits) | Self::Signed(bits) => {
                u32::from(bits).div_ceil(parameters.specification().message_bits) as usize
            }
        }
    }

    /// Returns the bit width of a value. For [`Block`](Self::Block) it is that of the default parameters.
    pub fn bits(self) -> u16 {
        match self {
            Self::Block => 4,
            Self::Bool => 1,
            Self::Unsigned(bits) | Self::Signed(bits) => bits,
        }
    }

    /// Checks that files and integer programs support this type.
    ///
    /// # Errors
    /// [`Error::UnknownName`], with the supported types, for an integer of another width.
    pub fn check(self) -> Result<()> {
        if Self::supported().any(|supported| supported == self) {
            Ok(())
        } else {
            Err(Self::unknown_name_error(self.to_string()))
        }
    }

    fn supported() -> impl Iterator<Item = Self> {
        let widths = [8, 16, 32, 64, 128, 256];
        [Self::Block, Self::Bool]
            .into_iter()
            .chain(widths.map(Self::Unsigned))
            .chain(widths.map(Self::Signed))
    }

    fn unknown_name_error(name: String) -> Error {
        let names = Vec::from_iter(Self::supported().map(|supported| supported.to_string()));
        Error::UnknownName {
            name,
            expected: names.join(", "),
        }
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Block => f.write_str("block"),
            Self::Bool => f.write_str("bool"),
            Self::Unsigned(bits) => write!(f, "u{bits}"),
            Self::Signed(bits) => write!(f, "i{bits}"),
        }
    }
}

impl FromStr for ValueType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::supported()
            .find(|supported| supported.to_string() == name)
            .ok_or_else(|| Self::unknown_name_error(name.to_owned()))
    }
}
