//! The public lookup table types.

use std::{borrow::Cow, fmt};

use crate::{
    Error, Keyset, Parameters, Result,
    ciphertext::{CiphertextShape, SeededCiphertextList},
};

/// A lookup table: a function of one plaintext, which a programmable bootstrap evaluates.
///
/// A clear table is evaluated only on `0..=degree` of the input ciphertext. The largest of those entries
/// becomes the degree of the result, and must be below the plaintext modulus.
///
/// ```
/// use cyclotome_fhe::Table;
///
/// let square = Table::from_fn(|x| x * x % 16);
/// let is_prime = Table::from_values(&[0, 0, 1, 1, 0, 1, 0, 1]); // For degrees up to 7.
/// ```
#[doc(alias = "LookupTable")]
pub struct Table<'a>(TableEntries<'a>);

enum TableEntries<'a> {
    Function(Box<dyn Fn(u64) -> u64 + Send + Sync + 'a>),
    Values(Vec<u64>),
    Encrypted(&'a EncryptedTable),
}

impl<'a> Table<'a> {
    /// Creates the table that maps `x` to `function(x)`.
    #[doc(alias = "generate_lookup_table")]
    pub fn from_fn(function: impl Fn(u64) -> u64 + Send + Sync + 'a) -> Self {
        Self(TableEntries::Function(Box::new(function)))
    }

    /// Creates the table that maps `x` to `values[x]`.
    pub fn from_values(values: &[u64]) -> Self {
        Self(TableEntries::Values(values.to_vec()))
    }

    /// Wraps a table whose entries are hidden from the server. Its results have the maximum degree.
    pub fn from_encrypted(table: &'a EncryptedTable) -> Self {
        Self(TableEntries::Encrypted(table))
    }

    pub(super) fn as_encrypted(&self) -> Option<&'a EncryptedTable> {
        match self.0 {
            TableEntries::Encrypted(table) => Some(table),
            _ => None,
        }
    }

    /// Returns the entries of a clear table for the inputs `0..=degree`, after checking their range.
    pub(crate) fn get_entries(&self, parameters: &Parameters, degree: u8) -> Result<Vec<u64>> {
        let modulus = parameters.plaintext_modulus();
        let count = usize::from(degree) + 1;
        let entries = match &self.0 {
            TableEntries::Function(function) => (0..count as u64).map(function).collect(),
            TableEntries::Values(values) => {
                let expected = values.len().clamp(count, modulus as usize);
                Error::check_length("table entries", expected, values.len())?;
                values[..count].to_vec()
            }
            TableEntries::Encrypted(_) => {
                return Err(Error::Invalid(
                    "expected a clear table: an encrypted table cannot share a bootstrap with other tables or be encrypted again".to_owned(),
                ));
            }
        };
        for (index, &entry) in entries.iter().enumerate() {
            Error::check_value("table entry", index, entry, modulus - 1)?;
        }
        Ok(entries)
    }
}

impl fmt::Debug for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").finish_non_exhaustive()
    }
}

/// A lookup table encrypted as a GLWE ciphertext by [`ClientKey::encrypt_table`](crate::ClientKey::encrypt_table).
pub struct EncryptedTable {
    pub(crate) keyset: Keyset,
    pub(crate) glwe: SeededCiphertextList,
}

impl EncryptedTable {
    /// Imports a GLWE ciphertext from raw words: k mask polynomials and then the body. The caller is
    /// responsible for it having no more noise than a fresh encryption.
    ///
    /// # Errors
    /// [`Error::Length`] unless `words` has (k + 1) · N elements.
    pub fn from_words(keyset: Keyset, words: Vec<u64>) -> Result<Self> {
        let shape = CiphertextShape::glwe(keyset.parameters.specification());
        let glwe = SeededCiphertextList::from_words("table words", shape, 1, words)?;
        Ok(Self { keyset, glwe })
    }

    /// Returns the raw words: k mask polynomials and then the body.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`] if the expanded ciphertext cannot be allocated.
    pub fn words(&self) -> Result<Cow<'_, [u64]>> {
        self.glwe.all_words()
    }

    /// Returns the key set that the table belongs to.
    pub fn keyset(&self) -> &Keyset {
        &self.keyset
    }
}

impl fmt::Debug for EncryptedTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EncryptedTable({})", self.keyset)
    }
}
