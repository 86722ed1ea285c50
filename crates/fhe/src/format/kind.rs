//! The kinds of file.

use std::fmt;

/// The type of object that a file contains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FileKind {
    /// A [`ClientKey`](crate::ClientKey).
    ClientKey,
    /// A [`ServerKey`](crate::ServerKey).
    ServerKey,
    /// [`Columns`](crate::Columns) of ciphertexts.
    Columns,
    /// An [`EncryptedTable`](crate::EncryptedTable).
    Table,
}

impl FileKind {
    pub(super) const ALL: [Self; 4] =
        [Self::ClientKey, Self::ServerKey, Self::Columns, Self::Table];

    /// Parses the `kind` field of a header. Returns `None` for a kind that this release does not know.
    pub(super) fn from_name(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }
}

impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ClientKey => "a client key",
            Self::ServerKey => "a server key",
            Self::Columns => "ciphertexts",
            Self::Table => "an encrypted table",
        })
    }
}
