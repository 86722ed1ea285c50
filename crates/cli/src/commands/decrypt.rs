//! `cyclotome decrypt`

use std::path::PathBuf;

use cyclotome::fhe::Column;

use crate::error::{CliError, Result, quote};
use crate::fhe_files::VettingOptions;
use crate::output::FileAccess;
use crate::progress::Progress;
use crate::table::{Table, TableOutput};
use crate::typed_value::TypedValue;

#[derive(clap::Args)]
pub struct Arguments {
    /// The ciphertext file from encrypt or eval, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The client.key from keygen
    #[arg(long, value_name = "CLIENT_KEY")]
    key: PathBuf,
    #[command(flatten)]
    vetting: VettingOptions,
    /// The output file, readable only by its owner: .npy for that extension, and otherwise CSV
    /// [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, progress: &Progress) -> Result<()> {
    let output = TableOutput::open(arguments.output.as_deref(), FileAccess::OwnerOnly)?;
    let key = arguments
        .vetting
        .read_client_key(&arguments.key, progress)?;
    let encrypted = arguments
        .vetting
        .read_columns(&arguments.input, key.keyset(), progress)?;

    progress.start_phase("decrypting", None);
    let decrypt_column = |column: &Column| {
        key.decrypt_column(column).map_err(|error| {
            CliError::from(error).with_context(format!("column {}", quote(&column.name)))
        })
    };
    let clear_columns = encrypted
        .columns()
        .iter()
        .map(decrypt_column)
        .collect::<Result<Vec<_>>>()?;
    let mut values = Vec::new();
    values.try_reserve_exact(encrypted.rows() * clear_columns.len())?;
    for row_index in 0..encrypted.rows() {
        for column in &clear_columns {
            values.push(TypedValue::from_low_bits(
                column.bits()[row_index],
                column.value_type(),
            ));
        }
    }
    let names = encrypted.columns().iter().map(|column| column.name.clone());
    let table = Table {
        column_names: encrypted.has_header().then(|| names.collect()),
        width: clear_columns.len(),
        values,
    };
    output.write(&table, progress)
}
