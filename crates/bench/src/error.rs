//! The error type of the benchmarks.

use cyclotome::{fhe, runtime, zk};

/// A result with the benchmarks' [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error in selecting or running a case. An incorrect output is not an error: see
/// [`Measurement::is_correct`](crate::Measurement::is_correct).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The string does not have the [syntax of a case id](crate::ID_SYNTAX).
    #[error("invalid case id: expected a form such as `ntt/goldilocks/20x64`, got {0:?}")]
    InvalidId(String),
    /// The filter selects no case.
    #[error("filter {0:?} is neither a case id nor a substring of an id in the suite")]
    UnmatchedFilter(String),
    /// A library operation failed, or the case exceeds the available memory.
    #[error(transparent)]
    Library(#[from] cyclotome::Error),
    /// The Plonky3 adapter failed.
    #[error(transparent)]
    Plonky3(cyclotome_plonky3::Error),
}

impl From<runtime::Error> for Error {
    fn from(error: runtime::Error) -> Self {
        Self::Library(error.into())
    }
}

impl From<zk::Error> for Error {
    fn from(error: zk::Error) -> Self {
        Self::Library(error.into())
    }
}

impl From<fhe::Error> for Error {
    fn from(error: fhe::Error) -> Self {
        Self::Library(error.into())
    }
}

impl From<cyclotome_plonky3::Error> for Error {
    fn from(error: cyclotome_plonky3::Error) -> Self {
        match error {
            cyclotome_plonky3::Error::Zk(error) => error.into(),
            error => Self::Plonky3(error),
        }
    }
}
