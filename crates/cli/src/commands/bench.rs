//! `cyclotome bench`

use std::num::NonZero;
use std::path::PathBuf;

use cyclotome_bench::{ID_SYNTAX, Runner, Suite};

use crate::device_options::DeviceOptions;
use crate::error::{CliError, Result, format_count, print_to_stderr};
use crate::output::{FileAccess, Output, print_line};
use crate::progress::Progress;

#[derive(clap::Args)]
#[command(after_help = ID_SYNTAX)]
pub struct Arguments {
    /// Run the suite's cases whose id contains this text. A complete id selects a case of any size
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Use the suite of small cases, which runs in under a minute on two cores
    #[arg(long)]
    quick: bool,
    /// Use the suite of many sizes, widths, directions, orders, layouts and batch sizes
    #[arg(long, conflicts_with = "quick")]
    sweep: bool,
    /// Run each case exactly N times, without warm-up
    #[arg(long, value_name = "N")]
    runs: Option<NonZero<usize>>,
    /// Print the case ids without running the cases
    #[arg(long, conflicts_with = "json")]
    list: bool,
    /// Also write the results as JSON. With -, standard output contains only the JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub fn run(
    arguments: &Arguments,
    device_options: &DeviceOptions,
    progress: &Progress,
) -> Result<()> {
    let suite = match arguments {
        Arguments { quick: true, .. } => Suite::Quick,
        Arguments { sweep: true, .. } => Suite::Sweep,
        _ => Suite::Standard,
    };
    let cases = suite.select_cases(&arguments.filters)?;
    if arguments.list {
        return cases.iter().try_for_each(|case| print_line(case.id()));
    }
    let open_output = |path| Output::open(Some(path), FileAccess::Default);
    let json_output = arguments.json.as_deref().map(open_output).transpose()?;
    let print_result = |line: String| {
        progress.suspend(|| match json_output {
            None => print_line(line),
            Some(Output::Stdout) => {
                print_to_stderr(line);
                Ok(())
            }
            // The JSON file is written even if standard output is closed.
            Some(_) => print_line(line).or(Ok(())),
        })
    };

    let mut runner = Runner::new(device_options.open_devices(progress)?, arguments.runs);
    let id_width = cases.iter().map(|case| case.id().len()).max().unwrap_or(0);
    let mut failure_count = 0;
    for (case_number, case) in (1..).zip(&cases) {
        let id = case.id();
        progress.start_phase(format!("{case_number}/{} {id}", cases.len()), None);
        match runner.run(case) {
            Ok(measurement) => {
                failure_count += usize::from(!measurement.is_correct());
                print_result(format!("{id:id_width$} {measurement}"))?;
            }
            Err(error) => {
                failure_count += 1;
                _ = progress.suspend(|| CliError::from(error).with_context(id).report());
            }
        }
    }

    if let Some(output) = json_output {
        output.write_with(progress, None, &mut |writer| {
            writer.write_all(runner.to_json().as_bytes())
        })?;
    }
    if failure_count > 0 {
        return Err(CliError::new(
            format!(
                "{failure_count} of {} failed",
                format_count(cases.len(), "case")
            ),
            "see above; report a WRONG result as a bug, with the output of `cyclotome devices`",
        ));
    }
    Ok(())
}
