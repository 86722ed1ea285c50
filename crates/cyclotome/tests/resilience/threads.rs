//! Concurrent use of one device, plan or key from many threads, including its lazy initialization.

use crate::jobs::{self, Job};
use cyclotome::Result;
use cyclotome::runtime::DeviceId;
use cyclotome::runtime::testing::devices;
use rayon::prelude::*;
use std::sync::Barrier;
use std::thread;

const THREADS: usize = 64;
/// Each thread that launches on the emulator keeps a block's stacks mapped, and Linux allows a process
/// only 65,530 mappings.
const EMULATOR_THREADS: usize = 12;

/// Calls `check(job, expected_result, caller_count, case_name)` with a new instance of each job on each device.
fn for_each_job(check: impl Fn(&Job, &[u64], usize, &str)) -> Result<()> {
    let _guard = crate::EMULATOR_LOCK.read();
    for (name, prepare) in jobs::ZK_JOBS.into_iter().chain(jobs::FHE_JOBS) {
        let expected = jobs::run_on_cpu(prepare)?;
        for device in devices() {
            let caller_count = match device.id() {
                DeviceId::Emulator(_) => EMULATOR_THREADS,
                _ => THREADS,
            };
            check(
                &prepare(&device)?,
                &expected,
                caller_count,
                &format!("{name} on {device}"),
            );
        }
    }
    Ok(())
}

#[test]
fn large_thread_count_matches_serial_results() -> Result<()> {
    for_each_job(|job, expected, caller_count, case| {
        let start_barrier = Barrier::new(caller_count);
        thread::scope(|scope| {
            for _ in 0..caller_count {
                scope.spawn(|| {
                    start_barrier.wait();
                    assert!(job().unwrap() == expected, "{case}");
                });
            }
        });
    })
}

/// With fewer workers than tasks, a worker that waits inside an operation steals another call of the same
/// operation, which tests re-entrancy.
#[test]
fn large_rayon_task_count_matches_serial_results() -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(8)
        .build()
        .unwrap();
    for_each_job(|job, expected, caller_count, case| {
        let tasks = (0..caller_count).into_par_iter().with_max_len(1);
        pool.install(|| tasks.for_each(|_| assert!(job().unwrap() == expected, "{case}")));
    })
}
