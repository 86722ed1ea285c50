//! The reasons for rejecting a file.

use std::fmt;

use super::{VERSION, kind::FileKind};

/// The reason why a key or ciphertext file was rejected.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The file does not start with Cyclotome's signature.
    #[error("this is not a Cyclotome key or ciphertext file")]
    Foreign,
    /// The file is truncated: it is shorter than its header declares.
    #[doc(alias = "Truncated")]
    #[error(
        "the file is cut short: expected at least {expected} bytes, got {actual}; copy it again"
    )]
    Cut {
        /// The minimum length in bytes, according to the part of the header that is present.
        expected: u64,
        /// The actual length in bytes.
        actual: u64,
    },
    /// The file is corrupt: its header does not parse, it has trailing bytes, or its checksum differs.
    #[doc(alias = "Corrupt")]
    #[error("the file was altered or damaged: it does not match its checksum; copy it again")]
    Altered,
    /// The file is intact, but has a format version that this release does not read.
    #[error(
        "the file has format version {0}, but this release reads version {VERSION}; update Cyclotome"
    )]
    Version(u32),
    /// The file is intact, but contains a kind of object that this release does not know.
    #[error("the file has the kind {0:?}, which this release does not read; update Cyclotome")]
    UnknownKind(String),
    /// The file contains another kind of object than the requested one.
    #[error("the file holds {actual}, not {expected}")]
    WrongKind {
        /// The requested kind.
        expected: FileKind,
        /// The file's kind.
        actual: FileKind,
    },
    /// The file's parameters are not one of [`Parameters::NAMED`](crate::Parameters::NAMED), so they may
    /// be insecure or give wrong results. The string lists how they differ from the closest named set.
    ///
    /// The `from_bytes_unvetted` functions, such as
    /// [`ClientKey::from_bytes_unvetted`](crate::ClientKey::from_bytes_unvetted), accept such a file.
    #[error(
        "the file has unvetted parameters, which may be insecure: {0}; if you trust them, read it with `from_bytes_unvetted`"
    )]
    UnvettedParameters(String),
    /// The checksum matches, but the contents violate the format.
    #[error("the file is malformed: {0}")]
    Malformed(String),
}

impl FileError {
    pub(super) fn malformed(cause: impl fmt::Display) -> Self {
        Self::Malformed(cause.to_string())
    }
}
