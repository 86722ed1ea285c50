//! `cyclotome reduce`

use std::path::PathBuf;

use cyclotome::zk::{DeviceField, Fold, HostMatrix, Shape, host, with_field};

use crate::device_options::DeviceOptions;
use crate::error::Result;
use crate::fields::{CoefficientParser, FieldOption};
use crate::output::FileAccess;
use crate::progress::Progress;
use crate::table::{TableInput, TableOutput};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: TableInput,
    #[command(flatten)]
    field: FieldOption,
    /// The reduction of each column
    #[arg(long)]
    op: Operation,
    /// The output file: .npy for that extension, and otherwise CSV [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Operation {
    Sum,
    Product,
}

pub fn run(
    arguments: &Arguments,
    device_options: &DeviceOptions,
    progress: &Progress,
) -> Result<()> {
    with_field!(arguments.field.id, |F| reduce_table::<F>(
        arguments,
        device_options,
        progress
    ))
}

fn reduce_table<F: DeviceField>(
    arguments: &Arguments,
    device_options: &DeviceOptions,
    progress: &Progress,
) -> Result<()> {
    let output = TableOutput::open(arguments.output.as_deref(), FileAccess::Default)?;
    let mut parser = CoefficientParser::<F::Base>::new(arguments.field.id);
    let (devices, mut table) = device_options
        .open_devices_and_read(progress, || arguments.input.read(&mut parser, progress))?;

    progress.start_phase("reducing", None);
    let fold = match arguments.op {
        Operation::Sum => Fold::Sum,
        Operation::Product => Fold::Product,
    };
    let shape = Shape::row_major(table.height(), table.width / F::DEGREE);
    let matrix = HostMatrix::<F>::new(bytemuck::cast_slice(&table.values), shape)?;
    let results = host::reduce(devices, fold, matrix)?;
    table.values.truncate(table.width);
    table.values.copy_from_slice(bytemuck::cast_slice(&results));
    output.write(&table, progress)
}
