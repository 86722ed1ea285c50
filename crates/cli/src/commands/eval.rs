//! `cyclotome eval`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use cyclotome::fhe::integer::{Program, Style};
use cyclotome::fhe::{Ciphertexts, Column, Columns, Server, Table, ValueType};
use cyclotome::runtime::zeroed_vec;

use crate::device_options::DeviceOptions;
use crate::error::{CliError, Result, quote};
use crate::expression_error::render_expression_error;
use crate::fhe_files::{U4_MODULUS, VettingOptions, write_columns};
use crate::output::Output;
use crate::progress::Progress;
use crate::table::Integer;
use crate::typed_value::TypedValue;

/// Columns with fewer rows are concatenated, because one alone would underutilize a GPU.
const MIN_CONCATENATED_LEN: usize = 8192;
/// The batch size grows until a batch takes this long, which still allows frequent progress updates.
const TARGET_BATCH_TIME: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("computation").required(true).args(["table", "expr"]))]
pub struct Arguments {
    /// The ciphertext file from encrypt or eval, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The server.key from keygen
    #[arg(long, value_name = "SERVER_KEY")]
    key: PathBuf,
    #[command(flatten)]
    vetting: VettingOptions,
    /// A lookup table that maps each u4 value v to the entry Vv, with one bootstrap
    #[arg(long, value_name = "V0,...,V15", allow_hyphen_values = true)]
    table: Option<String>,
    /// Compute a column, as in 'fee = if amount > 100 { amount / 8 } else { 1 }'. Can be repeated
    #[arg(long, value_name = "NAME = EXPR")]
    expr: Vec<String>,
    /// The circuit style for --expr
    #[arg(long, default_value = "auto", conflicts_with = "table")]
    style: CircuitStyle,
    /// The ciphertext file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CircuitStyle {
    /// The style with the lowest estimated time on a large GPU
    Auto,
    /// Minimize the circuit depth, for few rows on a GPU
    Shallow,
    /// Minimize the bootstrap count, for many rows or few cores
    Frugal,
}

pub fn run(
    arguments: &Arguments,
    device_options: &DeviceOptions,
    progress: &Progress,
) -> Result<()> {
    let lookup_table = (arguments
        .table
        .as_deref()
        .map(parse_lookup_table)
        .transpose())
    .map_err(|error| error.with_context("--table").into_usage_error())?;
    Program::check_syntax(&arguments.expr)
        .map_err(|error| render_expression_error(error).into_usage_error())?;
    let output = Output::open_binary(&arguments.output)?;
    let (devices, (input, key)) = device_options.open_devices_and_read(progress, || {
        let key = arguments
            .vetting
            .read_server_key(&arguments.key, progress)?;
        Ok((
            arguments
                .vetting
                .read_columns(&arguments.input, key.keyset(), progress)?,
            key,
        ))
    })?;
    let load_server = move || {
        progress.start_phase("loading the key", None);
        // The block moves the key, which frees its memory before the computation starts.
        { key }.load(&devices)
    };
    let results = if let Some(lookup_table) = lookup_table {
        check_all_columns_are_u4(&input)?;
        apply_lookup_table(load_server()?, lookup_table, input, progress)?
    } else {
        let column_types = input
            .columns()
            .iter()
            .map(|column| (column.name.as_str(), column.value_type));
        let program =
            Program::parse(&arguments.expr, column_types).map_err(render_expression_error)?;
        let program = program.with_style(match arguments.style {
            CircuitStyle::Auto => Style::Auto,
            CircuitStyle::Shallow => Style::Shallow,
            CircuitStyle::Frugal => Style::Frugal,
        });
        run_program(&load_server()?, &program, &input, progress)?
    };
    write_columns(output, &results, progress)
}

fn run_program(
    server: &Server,
    program: &Program,
    input: &Columns,
    progress: &Progress,
) -> Result<Columns> {
    progress.start_phase("planning", None);
    let mut reported_count = 0;
    let mut columns =
        program.run_reporting(server, input.columns(), |completed_count, total_count| {
            if reported_count == 0 {
                progress.start_phase("bootstrapping", Some(total_count));
            }
            progress.advance((completed_count - reported_count) as usize);
            reported_count = completed_count;
        })?;
    // Unless all results are scalars, each scalar is broadcast to the height of the input.
    let count_blocks = |column: &Column| column.value_type.blocks(&input.keyset().parameters);
    let is_scalar = |column: &Column| column.ciphertexts.len() == count_blocks(column);
    if !columns.iter().all(is_scalar) {
        for column in columns.iter_mut().filter(|column| is_scalar(column)) {
            let indices: Vec<_> = (0..input.rows())
                .flat_map(|_| 0..count_blocks(column))
                .collect();
            column.ciphertexts = column.ciphertexts.select(&indices)?;
        }
    }
    Ok(Columns::new(columns, true)?)
}

fn check_all_columns_are_u4(input: &Columns) -> Result<()> {
    match input
        .columns()
        .iter()
        .find(|column| column.value_type != ValueType::Block)
    {
        None => Ok(()),
        Some(column) => Err(CliError::new(
            format!(
                "column {}: expected the type u4, got {}",
                quote(&column.name),
                column.value_type
            ),
            "--table applies only to u4 columns; use --expr",
        )),
    }
}

fn parse_lookup_table(text: &str) -> Result<Table<'static>> {
    let parse_entry = |(index, entry): (usize, &str)| {
        Integer::parse(entry.as_bytes())
            .and_then(|integer| TypedValue::from_integer(integer, ValueType::Block))
            .map(|value| value.bits.wrapping_to())
            .map_err(|error| error.with_context(format!("V{index}")))
    };
    let entries = text
        .split(',')
        .enumerate()
        .map(parse_entry)
        .collect::<Result<Vec<_>>>()?;
    if entries.len() != U4_MODULUS {
        return Err(CliError::new(
            format!("expected {U4_MODULUS} values, got {}", entries.len()),
            "specify the output for each input from 0 to 15, separated by commas",
        ));
    }
    Ok(Table::from_values(&entries))
}

fn apply_lookup_table(
    server: Server,
    lookup_table: Table<'static>,
    input: Columns,
    progress: &Progress,
) -> Result<Columns> {
    let (row_count, has_header) = (input.rows(), input.has_header());
    let mut columns = input.into_columns();
    progress.start_phase("bootstrapping", Some((row_count * columns.len()) as u64));
    let mut lookup = BatchedLookup {
        server,
        lookup_table,
        batch_size: rayon::current_num_threads(),
    };
    for chunk in columns.chunks_mut(MIN_CONCATENATED_LEN.div_ceil(row_count.max(1))) {
        if let [column] = chunk {
            column.ciphertexts = lookup.apply(&column.ciphertexts, progress)?;
            continue;
        }
        let lists: Vec<_> = chunk
            .iter()
            .map(|column| column.ciphertexts.clone())
            .collect();
        let results = lookup.apply(&Ciphertexts::concat(&lists)?, progress)?;
        for (index, column) in chunk.iter_mut().enumerate() {
            column.ciphertexts = results.slice(index * row_count..(index + 1) * row_count)?;
        }
    }
    Ok(Columns::new(columns, has_header)?)
}

/// Applies a lookup table in batches, to report progress. The batch size does not affect the result.
struct BatchedLookup {
    server: Server,
    lookup_table: Table<'static>,
    batch_size: usize,
}

impl BatchedLookup {
    fn apply(&mut self, inputs: &Ciphertexts, progress: &Progress) -> Result<Ciphertexts> {
        // Each batch is copied into one buffer, because a final concatenation would double the memory.
        let keyset = *self.server.keyset();
        let lwe_size = keyset.parameters.specification().large_dimension() + 1;
        let (mut words, mut bounds) = (zeroed_vec(inputs.len() * lwe_size)?, Vec::new());
        let mut offset = 0;
        loop {
            let batch = inputs.slice(offset..inputs.len().min(offset + self.batch_size))?;
            let start = Instant::now();
            let results = self.server.apply(&self.lookup_table, &batch)?;
            words[offset * lwe_size..][..batch.len() * lwe_size].copy_from_slice(&results.words()?);
            bounds.extend_from_slice(results.bounds());
            if batch.len() == self.batch_size && start.elapsed() < TARGET_BATCH_TIME {
                self.batch_size *= 4;
            }
            progress.advance(batch.len());
            offset += batch.len();
            if offset == inputs.len() {
                return Ok(Ciphertexts::from_words(keyset, words, bounds)?);
            }
        }
    }
}
