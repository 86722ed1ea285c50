//! `cyclotome encrypt`

use std::collections::HashMap;
use std::hint::black_box;
use std::path::PathBuf;

use cyclotome::fhe::integer::ClearColumn;
use cyclotome::fhe::{Columns, Parameters, ValueType};
use cyclotome::runtime::zeroed_vec;
use ruint::aliases::U256;

use crate::error::{CliError, OUT_OF_MEMORY_HELP, Result, quote};
use crate::fhe_files::{VettingOptions, write_columns};
use crate::output::Output;
use crate::progress::Progress;
use crate::table::{CellParser, Integer, Table, TableInput, parse_boolean};
use crate::typed_value::{TypedValue, parse_type};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: TableInput,
    /// The client.key from keygen
    #[arg(long, value_name = "CLIENT_KEY")]
    key: PathBuf,
    #[command(flatten)]
    vetting: VettingOptions,
    /// The type of the values: u4 (for eval --table), bool, u8 to u256, or i8 to i256. NAME=T sets the
    /// type of one column
    #[arg(long = "type", value_name = "T", required = true)]
    types: Vec<String>,
    /// The ciphertext file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

pub fn run(arguments: &Arguments, progress: &Progress) -> Result<()> {
    let mut types = ColumnTypes::parse(&arguments.types)
        .map_err(|error| error.with_context("--type").into_usage_error())?;
    let output = Output::open_binary(&arguments.output)?;
    let key = arguments
        .vetting
        .read_client_key(&arguments.key, progress)?;
    let table = arguments.input.read(&mut types, progress)?;
    check_encryption_memory(&table, &types, &key.keyset().parameters)?;

    progress.start_phase("encrypting", None);
    let encrypt_column = |index: usize| {
        let values = table.values[index..].iter().step_by(table.width);
        let name = get_column_name(table.column_names.as_deref(), index);
        let clear_column =
            ClearColumn::from_bits(name, types.get_type(index), values.copied().collect())?;
        Ok(key.encrypt_column(&clear_column)?)
    };
    let columns = (0..table.width)
        .map(encrypt_column)
        .collect::<Result<_>>()?;
    write_columns(
        output,
        &Columns::new(columns, table.column_names.is_some())?,
        progress,
    )
}

/// Fails unless the estimated peak memory of encryption can be allocated. Encryption makes many separate
/// allocations, and the process would abort if one of them failed.
fn check_encryption_memory(
    table: &Table<U256>,
    types: &ColumnTypes,
    parameters: &Parameters,
) -> Result<()> {
    /// The body and the bounds of a seeded ciphertext, and the copy of the bounds in the file writer.
    const BYTES_PER_CIPHERTEXT: usize = 16;
    /// The plaintext digit of a ciphertext in the current column, in a vector that grows by doubling.
    const TEMPORARY_BYTES_PER_CIPHERTEXT: usize = 24;
    /// The name, the seed and the entries in the file header.
    const BYTES_PER_COLUMN: usize = 2048;

    let block_counts = (0..table.width).map(|index| types.get_type(index).blocks(parameters));
    let row_bytes = BYTES_PER_CIPHERTEXT * block_counts.clone().sum::<usize>()
        + TEMPORARY_BYTES_PER_CIPHERTEXT * block_counts.max().unwrap_or(0)
        + size_of::<U256>();
    let byte_count =
        (row_bytes.saturating_mul(table.height())).saturating_add(BYTES_PER_COLUMN * table.width);
    // This reserves address space without touching its pages. `black_box` keeps the allocation.
    match black_box(zeroed_vec::<u8>(byte_count)) {
        Ok(_) => Ok(()),
        Err(_) => Err(CliError::new(
            format!(
                "out of memory: encrypting the table requires about {} MiB",
                byte_count.div_ceil(1 << 20)
            ),
            OUT_OF_MEMORY_HELP,
        )),
    }
}

/// Returns the name from the header, or `c0`, `c1`, ... for a table without one.
fn get_column_name(column_names: Option<&[String]>, index: usize) -> String {
    column_names.map_or_else(|| format!("c{index}"), |names| names[index].clone())
}

/// The type of each column, according to the `--type` options.
#[derive(Default)]
struct ColumnTypes {
    default: Option<ValueType>,
    by_name: Vec<(String, ValueType)>,
    /// The entries of `by_name`, resolved by `set_columns`.
    by_index: HashMap<usize, ValueType>,
}

impl ColumnTypes {
    fn parse(options: &[String]) -> Result<Self> {
        let mut types = Self::default();
        for option in options {
            let is_duplicate = match option.rsplit_once('=') {
                None => types.default.replace(parse_type(option)?).is_some(),
                Some((name, type_name)) => {
                    types.by_name.push((name.into(), parse_type(type_name)?));
                    types.by_name.iter().filter(|entry| entry.0 == name).count() > 1
                }
            };
            if is_duplicate {
                return Err(CliError::new(
                    format!("{} sets a type for the second time", quote(option)),
                    "specify at most one default T, and one NAME=T for each other column",
                ));
            }
        }
        Ok(types)
    }

    fn get_type(&self, column_index: usize) -> ValueType {
        let named_type = self.by_index.get(&column_index).copied();
        named_type
            .or(self.default)
            .expect("`set_columns` checked that every column has a type")
    }
}

impl CellParser for ColumnTypes {
    type Value = U256;

    fn set_columns(&mut self, column_names: Option<&[String]>, width: usize) -> Result<()> {
        for (name, value_type) in &self.by_name {
            // A .npy header can declare any width, so a generated name is parsed instead of searched for.
            let candidates = match (
                column_names,
                name.strip_prefix('c').map(str::parse::<usize>),
            ) {
                (Some(_), _) => 0..width,
                (None, Some(Ok(index))) if index < width => index..index + 1,
                (None, _) => 0..0,
            };
            let previous_count = self.by_index.len();
            let matches = candidates.filter(|&index| get_column_name(column_names, index) == *name);
            self.by_index
                .extend(matches.map(|index| (index, *value_type)));
            if self.by_index.len() == previous_count {
                return Err(CliError::new(
                    format!(
                        "no column is named {}; the columns are {}",
                        quote(name),
                        list_columns(column_names, width)
                    ),
                    "check --type; names are case-sensitive, and without a header they are c0, c1, ...",
                ));
            }
        }
        if self.default.is_none()
            && let Some(index) = (0..width).find(|index| !self.by_index.contains_key(index))
        {
            return Err(CliError::new(
                format!(
                    "column {} has no type",
                    quote(&get_column_name(column_names, index))
                ),
                "add --type NAME=T for this column, or --type T as the default",
            ));
        }
        Ok(())
    }

    fn convert_integer(&self, column_index: usize, integer: Integer) -> Result<U256> {
        Ok(TypedValue::from_integer(integer, self.get_type(column_index))?.bits)
    }

    fn parse_cell(&self, column_index: usize, cell: &[u8]) -> Result<U256> {
        let parse_integer = || self.convert_integer(column_index, Integer::parse(cell)?);
        if self.get_type(column_index) != ValueType::Bool {
            return parse_integer();
        }
        match parse_boolean(&String::from_utf8_lossy(cell)) {
            Some(value) => Ok(U256::from(value)),
            None => parse_integer()
                .map_err(|error| error.with_help("write a boolean as true, false, 1 or 0")),
        }
    }
}

fn list_columns(column_names: Option<&[String]>, width: usize) -> String {
    const MAX_LISTED_COLUMNS: usize = 20;
    let listed = (0..width.min(MAX_LISTED_COLUMNS))
        .map(|index| quote(&get_column_name(column_names, index)));
    let mut list = listed.collect::<Vec<_>>().join(", ");
    if width > MAX_LISTED_COLUMNS {
        list += &format!(" and {} more", width - MAX_LISTED_COLUMNS);
    }
    list
}
