//! Measures the median time of an operation after a warm-up.

use std::num::NonZero;
use std::time::{Duration, Instant};

use cyclotome::{Device, Group};

use crate::error::Result;

const MIN_WARM_UP_RUNS: usize = 3;
const MAX_TIMED_RUNS: usize = 21;
/// The time under load that an idle GPU needs to reach its full clock rate.
const INITIAL_WARM_UP_TIME: Duration = Duration::from_millis(200);
/// The minimum warm-up time of each case after the first.
const MIN_WARM_UP_TIME: Duration = Duration::from_millis(10);
/// A case stops after this time, as soon as it has an odd number of at least three timed runs.
const TIME_BUDGET: Duration = Duration::from_millis(500);
/// On the CPU, a first run of at least this duration is the only run.
const SINGLE_RUN_THRESHOLD: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub enum Clock {
    /// The time between two events on the device's stream.
    Device,
    /// The wall-clock time from the call until the device is synchronized.
    Host,
}

#[derive(Debug)]
pub struct Timing {
    pub median: Duration,
    pub run_count: usize,
}

pub struct Timer {
    /// The devices that share host-to-host cases.
    pub group: Group,
    /// The first device of `group`, which runs all other cases.
    pub device: Device,
    /// If set, the exact number of runs of each case, without warm-up.
    fixed_run_count: Option<NonZero<usize>>,
    min_warm_up_time: Duration,
}

impl Timer {
    pub fn new(group: Group, fixed_run_count: Option<NonZero<usize>>) -> Self {
        Self {
            device: group.first().clone(),
            group,
            fixed_run_count,
            min_warm_up_time: INITIAL_WARM_UP_TIME,
        }
    }

    /// Runs `operation` repeatedly. Returns its timing and the output of its last run.
    pub fn measure<T>(
        &mut self,
        clock: Clock,
        mut operation: impl FnMut() -> Result<T>,
    ) -> Result<(Timing, T)> {
        self.device.synchronize()?;
        // The first run may also compile kernels and build twiddle tables.
        let (first_time, mut output) = self.time_one_run(clock, &mut operation)?;
        if self.fixed_run_count.is_none()
            && first_time >= SINGLE_RUN_THRESHOLD
            && self.device.is_cpu()
        {
            return Ok((
                Timing {
                    median: first_time,
                    run_count: 1,
                },
                output,
            ));
        }
        let mut repeat_until = |should_stop: &dyn Fn(usize, Duration) -> bool, mut output: T| {
            let (start, mut times) = (Instant::now(), Vec::new());
            while !should_stop(times.len(), start.elapsed()) {
                // Return the previous output to the memory pool, so that this run reuses it.
                drop(output);
                let time;
                (time, output) = self.time_one_run(clock, &mut operation)?;
                times.push(time);
            }
            Result::<_>::Ok((times, output))
        };
        let is_warmed_up = |run_count, elapsed| {
            elapsed >= INITIAL_WARM_UP_TIME
                || (run_count >= MIN_WARM_UP_RUNS && elapsed >= self.min_warm_up_time)
        };
        let has_enough_runs = |run_count, elapsed| {
            run_count == MAX_TIMED_RUNS
                || (run_count % 2 == 1 && run_count >= 3 && elapsed >= TIME_BUDGET)
        };
        let mut times;
        if let Some(total) = self.fixed_run_count {
            (times, output) = repeat_until(&|run_count, _| run_count + 1 == total.get(), output)?;
            times.push(first_time);
        } else {
            (_, output) = repeat_until(&is_warmed_up, output)?;
            (times, output) = repeat_until(&has_enough_runs, output)?;
        }
        self.min_warm_up_time = MIN_WARM_UP_TIME;
        times.sort();
        let (median, run_count) = (times[times.len() / 2], times.len());
        Ok((Timing { median, run_count }, output))
    }

    fn time_one_run<T>(
        &self,
        clock: Clock,
        operation: &mut impl FnMut() -> Result<T>,
    ) -> Result<(Duration, T)> {
        match clock {
            Clock::Device => self.device.time(operation),
            Clock::Host => {
                let start = Instant::now();
                let output = operation()?;
                self.device.synchronize()?;
                Ok((start.elapsed(), output))
            }
        }
    }
}
