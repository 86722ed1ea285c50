//! Tables of integers in CSV and `.npy` files.

mod cell;
mod csv;
mod integer;
mod npy;
mod types;

use std::io::Read;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

pub use self::cell::parse_boolean;
use self::csv::HeaderMode;
pub use self::integer::{Integer, append_decimal};
pub use self::types::{CellFormat, CellParser, IntegerType, Table};
use crate::error::{CliError, Result};
use crate::input::{append_bytes, parse_input};
use crate::output::{FileAccess, Output};
use crate::progress::Progress;

/// The arguments of every command that reads a table.
#[derive(clap::Args)]
pub struct TableInput {
    /// The input table: a CSV or .npy file, or - for standard input
    #[arg(value_name = "IN")]
    pub path: PathBuf,
    /// Read the first CSV row as column names, even if they are numbers
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// Read the first CSV row as values
    #[arg(long)]
    no_header: bool,
}

impl TableInput {
    /// Reads the table. The format is detected from the content.
    pub fn read<P: CellParser>(
        &self,
        parser: &mut P,
        progress: &Progress,
    ) -> Result<Table<P::Value>> {
        let header_mode = if self.header {
            HeaderMode::Present
        } else if self.no_header {
            HeaderMode::Absent
        } else {
            HeaderMode::Detect
        };
        parse_input(&self.path, progress, |mut input| {
            let mut magic = Vec::new();
            append_bytes(&mut input, npy::MAGIC.len(), &mut magic)?;
            let reader = &mut magic.as_slice().chain(input);
            if magic == npy::MAGIC {
                npy::read_table(reader, parser)
            } else {
                csv::read_table(reader, header_mode, parser)
            }
        })
    }
}

/// The destination of a table of `T`. It is opened before the computation, to report a bad path early.
pub struct TableOutput<T> {
    output: Output,
    is_npy: bool,
    cell_type: PhantomData<T>,
}

impl<T: CellFormat> TableOutput<T> {
    /// Opens `path`, or standard output. The format is `.npy` for that extension, and otherwise CSV.
    pub fn open(path: Option<&Path>, access: FileAccess) -> Result<Self> {
        let extension = path.and_then(Path::extension);
        let is_npy = extension.is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
        if is_npy {
            npy::check_bit_width(T::get_integer_type(&[])).map_err(CliError::into_usage_error)?;
        }
        Ok(Self {
            output: Output::open(path, access)?,
            is_npy,
            cell_type: PhantomData,
        })
    }

    pub fn write(self, table: &Table<T>, progress: &Progress) -> Result<()> {
        let write_table = if self.is_npy {
            npy::check_bit_width(table.integer_type())?;
            npy::write_table
        } else {
            csv::write_table
        };
        let step_count = Some(table.values.len() as u64);
        self.output.write_with(progress, step_count, &mut |writer| {
            write_table(table, writer, progress)
        })
    }
}
