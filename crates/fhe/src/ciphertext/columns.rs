//! Tables of encrypted values in named, typed columns.

use super::{lists::Ciphertexts, value_type::ValueType};
use crate::{Error, Keyset, Result};

/// A named column of encrypted values of one type.
#[derive(Clone, Debug)]
pub struct Column {
    /// The name, which is not encrypted.
    pub name: String,
    /// The type of the values.
    pub value_type: ValueType,
    /// The ciphertexts in row order: all blocks of the first value, then those of the second, and so on.
    pub ciphertexts: Ciphertexts,
}

/// One or more columns with the same row count and key set: the contents of a ciphertext file.
///
/// ```
/// use cyclotome_fhe::{ClientKey, Column, Columns, Parameters, ValueType};
///
/// let client = ClientKey::generate(Parameters::default())?;
/// let ciphertexts = client.encrypt(&[7, 9])?;
/// let column = Column { name: "score".into(), value_type: ValueType::Block, ciphertexts };
/// let file = Columns::new(vec![column], true)?.to_bytes()?;
/// assert_eq!(Columns::from_bytes(&file)?.rows(), 2);
/// # Ok::<(), cyclotome_fhe::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Columns {
    columns: Vec<Column>,
    has_header: bool,
    row_count: usize,
}

impl Columns {
    /// Creates a table from `columns`. `has_header` records whether the names should be written as a header
    /// row after decryption (`true`) or are only generated placeholders (`false`).
    ///
    /// # Errors
    /// - [`Error::Invalid`] if `columns` is empty.
    /// - [`Error::WrongKey`] if their key sets differ.
    /// - [`Error::UnknownName`] if an integer width is not supported.
    /// - [`Error::ColumnLength`] if a column's row count differs from the first column's.
    pub fn new(columns: Vec<Column>, has_header: bool) -> Result<Self> {
        let Some(first) = columns.first() else {
            return Err(Error::Invalid(
                "invalid `columns`: expected at least one column, got 0".to_owned(),
            ));
        };
        let keyset = first.ciphertexts.keyset();
        let mut row_count = 0;
        for (index, column) in columns.iter().enumerate() {
            keyset.check(column.ciphertexts.keyset())?;
            // A reader would reject a file with an unsupported width.
            column.value_type.check()?;
            let blocks_per_value = column.value_type.blocks(&keyset.parameters);
            let actual = column.ciphertexts.len();
            if index == 0 {
                row_count = actual / blocks_per_value;
            }
            let expected = row_count * blocks_per_value;
            if actual != expected {
                return Err(Error::ColumnLength {
                    index,
                    name: column.name.clone(),
                    value_type: column.value_type,
                    row_count,
                    expected,
                    actual,
                });
            }
        }
        Ok(Self {
            columns,
            has_header,
            row_count,
        })
    }

    /// Returns the columns in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Converts the table into its columns.
    pub fn into_columns(self) -> Vec<Column> {
        self.columns
    }

    /// Returns whether the names should be written as a header row after decryption.
    pub fn has_header(&self) -> bool {
        self.has_header
    }

    /// Returns the number of values in each column.
    #[doc(alias = "row_count")]
    pub fn rows(&self) -> usize {
        self.row_count
    }

    /// Returns the key set of all columns.
    pub fn keyset(&self) -> &Keyset {
        self.columns[0].ciphertexts.keyset()
    }
}
