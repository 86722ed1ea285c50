//! The result of running a case.

use std::fmt;
use std::time::Duration;

use cyclotome::fhe::integer::Cost;

use crate::timer::Timing;

/// The timing of a case and the result of its check.
///
/// `Display` prints the median time, `ok` or `WRONG`, and the throughput.
#[derive(Debug)]
pub struct Measurement {
    pub(crate) timing: Timing,
    pub(crate) work: WorkPerRun,
    pub(crate) is_correct: bool,
}

/// The amount of work in one run, from which the throughput is computed.
#[derive(Debug)]
pub enum WorkPerRun {
    Transform {
        element_count: usize,
        stage_count: u32,
    },
    Bytes(usize),
    Ciphertexts(usize),
    Rows {
        row_count: usize,
        cost: Cost,
    },
}

impl Measurement {
    /// Returns the median time of the timed runs.
    pub fn median(&self) -> Duration {
        self.timing.median
    }

    /// Returns the number of timed runs, which excludes the warm-up.
    pub fn run_count(&self) -> usize {
        self.timing.run_count
    }

    /// Returns whether the output passed its check.
    pub fn is_correct(&self) -> bool {
        self.is_correct
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let seconds = self.timing.median.as_secs_f64();
        let status = if self.is_correct { "ok" } else { "WRONG" };
        write!(formatter, "{:13.1} us  {status:5} ", seconds * 1e6)?;
        match &self.work {
            &WorkPerRun::Transform {
                element_count,
                stage_count,
            } => write!(
                formatter,
                "{:10.1} M elements/s  {:9.3} ps an element and stage",
                element_count as f64 / seconds / 1e6,
                seconds * 1e12 / element_count as f64 / f64::from(stage_count.max(1)),
            ),
            &WorkPerRun::Bytes(byte_count) => {
                write!(formatter, "{:10.1} GB/s", byte_count as f64 / seconds / 1e9)
            }
            &WorkPerRun::Ciphertexts(batch_size) => {
                write!(
                    formatter,
                    "{:10.1} ciphertexts/s",
                    batch_size as f64 / seconds
                )
            }
            WorkPerRun::Rows { row_count, cost } => write!(
                formatter,
                "{:10.1} rows/s  {} bootstraps in {} levels",
                *row_count as f64 / seconds,
                cost.bootstraps,
                cost.depth,
            ),
        }
    }
}
