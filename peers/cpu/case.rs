//! Argument parsing, input generation and timing for all the benchmark programs.

#![allow(dead_code, reason = "no program needs all of it")]

use cpu_time::ProcessTime;
use std::time::{Duration, Instant};

/// The arguments `SUBJECT OPERATION [LOG_ROWSx]COLUMNS`.
pub struct Case {
    /// A field or a parameter set.
    pub subject: String,
    pub operation: String,
    pub rows: usize,
    /// Columns or ciphertexts.
    pub columns: usize,
}

impl Case {
    pub fn from_arguments() -> Self {
        let arguments: Vec<_> = std::env::args().skip(1).collect();
        let [subject, operation, size] = arguments.try_into().expect("three arguments");
        let (log_rows, columns) = size.split_once('x').unwrap_or(("0", &size));
        Self {
            subject,
            operation,
            rows: 1 << log_rows.parse::<u32>().expect("a number"),
            columns: columns.parse().expect("a number"),
        }
    }

    pub fn input(&self) -> impl Iterator<Item = u64> {
        generate_words(self.rows * self.columns)
    }
}

/// Arbitrary words. No time here depends on whether a key or a ciphertext decrypts.
pub fn generate_words(count: usize) -> impl Iterator<Item = u64> {
    (1..count as u64 + 1).map(|i| {
        let word = i.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (word ^ word >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

/// Prints the minimum of the times that `run` returns, in microseconds. The first run only warms up.
pub fn report(name: &str, mut run: impl FnMut() -> Duration) {
    run();
    let start = Instant::now();
    let runs = (0..).take_while(|&run| run < 2 || start.elapsed().as_millis() < 60);
    let min_time = runs.map(|_| run()).min().expect("there are runs");
    println!("{name} {}", min_time.as_micros());
}

/// With one thread, it measures process CPU time.
pub fn time(work: impl FnOnce()) -> Duration {
    let (wall, process) = (Instant::now(), ProcessTime::now());
    work();
    match rayon::current_num_threads() {
        1 => process.elapsed(),
        _ => wall.elapsed(),
    }
}

/// Runs `main` on rayon's pool, so that no call waits for a thread to wake up.
pub fn run_in_pool<T: Send>(main: impl FnOnce(&Case) -> T + Send) -> T {
    rayon::scope(|_| main(&Case::from_arguments()))
}
