//! The crate's error type.

use crate::{FileError, Keyset, ValueType};

/// The result type of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The reason why an operation was rejected or failed. A failed operation does not modify its inputs.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device failed, or the data is stored on another device.
    #[error(transparent)]
    Runtime(#[from] cyclotome_runtime::Error),
    /// A key or ciphertext file was rejected.
    #[error(transparent)]
    File(#[from] FileError),
    /// A reader or a writer failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The operating system's random number generator failed.
    #[error("the operating system's random number generator failed: {0}")]
    Randomness(String),
    /// A host memory allocation failed.
    #[error("cannot allocate {bytes} bytes of host memory; process fewer ciphertexts at a time")]
    OutOfMemory {
        /// The requested size.
        bytes: u128,
    },
    /// A parameter set is outside the supported limits. The string names the violated limit.
    #[error("unsupported parameters: {0}")]
    UnsupportedParameters(String),
    /// A string is not the name of a parameter set or value type.
    #[error("unknown name {name:?}; expected one of: {expected}")]
    UnknownName {
        /// The string that was parsed.
        name: String,
        /// The valid names, separated by commas.
        expected: String,
    },
    /// The keys and ciphertexts of an operation belong to different key sets.
    #[error(
        "the ciphertexts belong to another key: expected {expected}, got {actual}; use the key that they were encrypted with"
    )]
    WrongKey {
        /// The key set of the operation.
        expected: Box<Keyset>,
        /// The key set of its input.
        actual: Box<Keyset>,
    },
    /// A list has the wrong length.
    #[error("expected {expected} {what}, found {actual}")]
    Length {
        /// The kind of item that was counted.
        what: &'static str,
        /// The required length.
        expected: usize,
        /// The actual length.
        actual: usize,
    },
    /// A column's ciphertext count does not match the row count of its table.
    #[error(
        "column {index} ({name:?}) has {actual} ciphertexts, expected {expected} for {row_count} rows of {value_type}"
    )]
    ColumnLength {
        /// The zero-based index of the column.
        index: usize,
        /// The name of the column.
        name: String,
        /// The type of the column's values.
        value_type: ValueType,
        /// The row count of the table, which its first column determines.
        row_count: usize,
        /// The required number of ciphertexts.
        expected: usize,
        /// The actual number of ciphertexts.
        actual: usize,
    },
    /// An index is out of bounds.
    #[error("index {index} is out of bounds for a list of {len} {what}")]
    Index {
        /// The kind of item in the list.
        what: &'static str,
        /// The index.
        index: usize,
        /// The length of the list.
        len: usize,
    },
    /// A clear value is out of range.
    #[error("{what} {index} is out of range: expected at most {max}, got {value}")]
    Value {
        /// The role of the value.
        what: &'static str,
        /// The index of the value in its list.
        index: usize,
        /// The value.
        value: u64,
        /// The maximum allowed value.
        max: u64,
    },
    /// A ciphertext's degree, the public bound on its plaintext, exceeds what the operation accepts.
    #[error("ciphertext {index} may hold {value}, but the operation requires a value in 0..={max}")]
    Degree {
        /// The index of the ciphertext.
        index: usize,
        /// The minimum or maximum possible plaintext, whichever is out of range.
        value: i128,
        /// The maximum allowed plaintext.
        max: u64,
    },
    /// A ciphertext would have more noise than a bootstrap tolerates.
    #[error(
        "ciphertext {index} would have noise level {level}, but `max_noise_level` is {max}; bootstrap its inputs first"
    )]
    Noise {
        /// The index of the ciphertext.
        index: usize,
        /// Its noise level.
        level: u128,
        /// The parameter set's `max_noise_level`.
        max: u8,
    },
    /// A ciphertext decrypts to a value above its degree.
    #[error(
        "ciphertext {index} does not decrypt to a value within its degree: it was altered, or encrypted or computed with another key"
    )]
    Undecryptable {
        /// The index of the ciphertext.
        index: usize,
    },
    /// An operation does not accept a value of this type.
    #[error("expected {expected}, found {actual}")]
    Type {
        /// The accepted type or class of types.
        expected: String,
        /// The type of the value.
        actual: ValueType,
    },
    /// An argument is invalid. The string names the argument and the violated requirement.
    #[error("{0}")]
    Invalid(String),
    /// The source text of an integer program is invalid.
    #[error(transparent)]
    Parse(#[from] crate::integer::ParseError),
}

impl Error {
    /// Returns [`Error::Length`] unless `actual == expected`.
    pub(crate) fn check_length(what: &'static str, expected: usize, actual: usize) -> Result<()> {
        if expected != actual {
            return Err(Self::Length {
                what,
                expected,
                actual,
            });
        }
        Ok(())
    }

    /// Returns [`Error::Index`] unless `index < len`.
    pub(crate) fn check_index(what: &'static str, index: usize, len: usize) -> Result<()> {
        if index >= len {
            return Err(Self::Index { what, index, len });
        }
        Ok(())
    }

    /// Returns [`Error::Value`] unless `value <= max`.
    pub(crate) fn check_value(
        what: &'static str,
        index: usize,
        value: u64,
        max: u64,
    ) -> Result<()> {
        if value > max {
            return Err(Self::Value {
                what,
                index,
                value,
                max,
            });
        }
        Ok(())
    }
}

impl cyclotome_runtime::WrapsRuntimeError for Error {
    fn as_runtime_error(&self) -> Option<&cyclotome_runtime::Error> {
        match self {
            Self::Runtime(error) => Some(error),
            _ => None,
        }
    }
}
