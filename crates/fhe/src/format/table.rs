//! The file kind `table`: an encrypted lookup table.

use super::{
    kind::FileKind,
    reader::{ParameterPolicy, VerifiedFile},
    writer::FileBuilder,
};
use crate::{EncryptedTable, Result, ciphertext::CiphertextShape};

impl EncryptedTable {
    /// Serializes the table.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the bytes cannot be allocated.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut file = FileBuilder::default();
        file.add_ciphertexts("table", &self.glwe);
        file.finish(FileKind::Table, &self.keyset, ())?.to_bytes()
    }

    /// Deserializes a table of a named parameter set from the output of [`to_bytes`](Self::to_bytes).
    ///
    /// # Errors
    /// [`Error::File`](crate::Error::File) if `bytes` is not an intact encrypted table, or has unvetted
    /// parameters.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read(bytes, ParameterPolicy::NamedOnly)
    }

    /// Deserializes a table whose parameters may be [unvetted](crate::Parameters::unvetted).
    ///
    /// # Errors
    /// As for [`from_bytes`](Self::from_bytes), except that any supported parameters are accepted.
    pub fn from_bytes_unvetted(bytes: &[u8]) -> Result<Self> {
        Self::read(bytes, ParameterPolicy::AllowUnvetted)
    }

    fn read(bytes: &[u8], policy: ParameterPolicy) -> Result<Self> {
        let (mut file, ()) = VerifiedFile::read(bytes, FileKind::Table, policy)?;
        let keyset = file.keyset;
        let shape = CiphertextShape::glwe(keyset.parameters.specification());
        let glwe = file.take_ciphertexts("table", 1, shape)?;
        Ok(Self { keyset, glwe })
    }
}
