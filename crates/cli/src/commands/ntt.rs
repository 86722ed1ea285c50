//! `cyclotome ntt`

use std::path::PathBuf;

use cyclotome::runtime::zeroed_vec;
use cyclotome::zk::field::{Field, PrimeField};
use cyclotome::zk::host::Transform;
use cyclotome::zk::{self, DeviceField, Domain, HostMatrix, HostMatrixMut, Shape, with_field};

use crate::device_options::DeviceOptions;
use crate::error::{CliError, Result, format_count};
use crate::fields::{CoefficientParser, FieldOption, convert_to_element};
use crate::input::describe_input;
use crate::output::FileAccess;
use crate::progress::Progress;
use crate::table::{Integer, TableInput, TableOutput};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: TableInput,
    #[command(flatten)]
    field: FieldOption,
    /// Interpolate: transform the evaluations at S·W^i to coefficients
    #[arg(long)]
    inverse: bool,
    /// The coset shift [default: 1]
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    shift: Option<String>,
    /// A root of unity of order n·B, for n rows [default: a power of the field's generator]
    #[arg(long, value_name = "W", allow_hyphen_values = true)]
    root: Option<String>,
    /// The blowup factor: evaluate at B times as many points as there are rows
    #[arg(
        long,
        value_name = "B",
        default_value = "1",
        conflicts_with = "inverse"
    )]
    #[arg(value_parser = parse_power_of_two)]
    blowup: usize,
    /// The row order of the input
    #[arg(long, value_name = "ORDER", default_value = "natural")]
    input_order: RowOrder,
    /// The row order of the output
    #[arg(long, value_name = "ORDER", default_value = "natural")]
    output_order: RowOrder,
    /// The output file: .npy for that extension, and otherwise CSV [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RowOrder {
    Natural,
    BitReversed,
}

impl From<RowOrder> for zk::Order {
    fn from(order: RowOrder) -> Self {
        match order {
            RowOrder::Natural => Self::Natural,
            RowOrder::BitReversed => Self::BitReversed,
        }
    }
}

fn parse_power_of_two(text: &str) -> Result<usize, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|number: &usize| number.is_power_of_two());
    number.ok_or("expected a power of two, such as 2, 4 or 8")
}

pub fn run(
    arguments: &Arguments,
    device_options: &DeviceOptions,
    progress: &Progress,
) -> Result<()> {
    // The domain is in the base field, so each coefficient of an extension is transformed independently.
    with_field!(
        arguments.field.id,
        |F| transform_table::<<F as Field>::Base>(arguments, device_options, progress)
    )
}

fn transform_table<P: PrimeField + DeviceField>(
    arguments: &Arguments,
    device_options: &DeviceOptions,
    progress: &Progress,
) -> Result<()> {
    let shift = parse_nonzero_element::<P>("--shift", arguments.shift.as_deref())?;
    let root = parse_nonzero_element::<P>("--root", arguments.root.as_deref())?;
    let output = TableOutput::open(arguments.output.as_deref(), FileAccess::Default)?;
    let mut parser = CoefficientParser::<P>::new(arguments.field.id);
    let (devices, mut table) = device_options
        .open_devices_and_read(progress, || arguments.input.read(&mut parser, progress))?;

    let mut domain = create_domain::<P>(table.height(), arguments.blowup)
        .map_err(|error| error.with_context(describe_input(&arguments.input.path)))?;
    if let Some(root) = root {
        let help = format!(
            "specify a root of order exactly {}, or omit --root",
            domain.len()
        );
        domain = domain
            .with_root(root)
            .map_err(|error| CliError::new(error, help))?;
    }
    if let Some(shift) = shift {
        domain = domain.with_shift(shift)?;
    }

    progress.start_phase("transforming", None);
    let create_plan = if arguments.inverse {
        Transform::inverse
    } else {
        Transform::forward
    };
    let plan = create_plan(
        devices,
        &domain,
        arguments.input_order.into(),
        arguments.output_order.into(),
    );
    let [input_shape, output_shape] =
        [table.height(), domain.len()].map(|height| Shape::row_major(height, table.width));
    if input_shape == output_shape {
        plan.run(HostMatrixMut::new(&mut table.values, input_shape)?)?;
    } else {
        let mut evaluations = zeroed_vec(output_shape.span())?;
        let coefficients = HostMatrix::new(&table.values, input_shape)?;
        plan.run_into(
            coefficients,
            HostMatrixMut::new(&mut evaluations, output_shape)?,
        )?;
        table.values = evaluations;
    }
    output.write(&table, progress)
}

fn parse_nonzero_element<P: PrimeField>(
    option_name: &str,
    text: Option<&str>,
) -> Result<Option<P>> {
    let parse = |text: &str| {
        let element: P = convert_to_element(Integer::parse(text.as_bytes())?)?;
        if element.is_zero() {
            return Err(CliError::new(
                "expected a nonzero element, got 0",
                "specify another value, or omit the option",
            ));
        }
        Ok(element)
    };
    text.map(parse)
        .transpose()
        .map_err(|error| error.with_context(option_name).into_usage_error())
}

fn create_domain<P: PrimeField>(row_count: usize, blowup: usize) -> Result<Domain<P>> {
    if !row_count.is_power_of_two() {
        return Err(CliError::new(
            format!(
                "expected a power-of-two row count, got {}",
                format_count(row_count, "row")
            ),
            format!(
                "extend the table to {} rows; coefficients can be padded with zeros",
                row_count.next_power_of_two()
            ),
        ));
    }
    let domain = match row_count.checked_mul(blowup) {
        Some(point_count) => Domain::new(point_count),
        None => Err(zk::Error::DomainTooLarge {
            field: P::NAME,
            log_len: row_count.ilog2() + blowup.ilog2(),
            limit: Domain::<P>::MAX_LOG_LEN,
        }),
    };
    domain.map_err(|error| CliError::new(error, "use fewer rows or a smaller --blowup"))
}
