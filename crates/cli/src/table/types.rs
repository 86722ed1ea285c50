//! The in-memory table, and the traits that convert its cells.

use super::integer::Integer;
use crate::error::{CliError, Result};

/// A table with at least one column.
pub struct Table<T> {
    pub column_names: Option<Vec<String>>,
    pub width: usize,
    /// The cells in row-major order.
    pub values: Vec<T>,
}

impl<T> Table<T> {
    pub fn height(&self) -> usize {
        self.values.len() / self.width
    }
}

impl<T: CellFormat> Table<T> {
    pub fn integer_type(&self) -> IntegerType {
        T::get_integer_type(self.values.get(..self.width).unwrap_or_default())
    }
}

/// Converts input cells to values.
pub trait CellParser: Sync {
    type Value: Copy + Send + Sync;

    /// Validates the table's columns. It is called once, before any cell is converted.
    fn set_columns(&mut self, column_names: Option<&[String]>, width: usize) -> Result<()>;

    /// Converts an integer, or fails if it is out of range for its column.
    fn convert_integer(&self, column_index: usize, integer: Integer) -> Result<Self::Value>;

    /// Parses the text of a CSV cell.
    #[inline(always)]
    fn parse_cell(&self, column_index: usize, cell: &[u8]) -> Result<Self::Value> {
        self.convert_integer(column_index, Integer::parse(cell)?)
    }
}

#[derive(Clone, Copy)]
pub struct IntegerType {
    pub bit_width: u32,
    pub is_signed: bool,
}

/// A value that can be written as a cell.
pub trait CellFormat: Copy + Send + Sync {
    /// Returns the narrowest integer type that represents any value in the columns of `row`. For an
    /// empty `row`, it returns a lower bound that depends only on `Self`.
    fn get_integer_type(row: &[Self]) -> IntegerType;

    /// Appends the text of the CSV cell.
    fn append_text(self, text: &mut Vec<u8>);

    /// Returns the low 64 bits, in two's complement.
    fn low_bits(self) -> u64;
}

pub fn create_no_rows_error() -> CliError {
    CliError::new(
        "the table has no rows",
        "provide at least one row of values",
    )
}
