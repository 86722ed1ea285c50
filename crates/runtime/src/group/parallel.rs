//! Runs the jobs of a group on one OS thread each. They mostly block on devices, which would stall
//! rayon's workers.

use crate::Device;
use parking_lot::Mutex;
use std::{iter, panic, thread};

/// The maximum size of the private rayon pool of a spawned thread.
const MAX_PRIVATE_POOL_THREADS: usize = 4;

/// Runs `jobs` concurrently. Returns their results in order, or the first error in that order.
pub(super) fn run_concurrently<'a, Job: Send, T: Send, E: Send>(
    jobs: impl Iterator<Item = (&'a Device, Job)>,
    run: impl Fn(&Device, Job) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let mut jobs: Vec<_> = jobs.enumerate().collect();
    // The calling thread runs the first job. Sorting a CPU job there keeps it on the caller's rayon pool.
    jobs.sort_by_key(|(_, (device, _))| !device.is_cpu());
    let mut jobs = jobs.into_iter();
    let (first_job, worker_count) = (jobs.next(), jobs.len());
    let jobs = Mutex::new(jobs);
    let run_jobs = |first_job: Option<(usize, (&'a Device, Job))>| -> Vec<_> {
        let jobs = first_job
            .into_iter()
            .chain(iter::from_fn(|| jobs.lock().next()));
        jobs.map(|(index, (device, job))| (index, run(device, job)))
            .collect()
    };
    // If the caller is a rayon worker, it blocks in `join` below. Once all rayon workers do, a spawned
    // thread that needs their pool would deadlock, so each spawned thread gets a private pool.
    let caller_pool_size = rayon::current_thread_index().map(|_| rayon::current_num_threads());
    let run_worker = || match caller_pool_size {
        None => run_jobs(None),
        Some(thread_count) => rayon::ThreadPoolBuilder::new()
            .num_threads((thread_count / worker_count).clamp(1, MAX_PRIVATE_POOL_THREADS))
            .build()
            .map_or_else(|_| Vec::new(), |pool| pool.install(|| run_jobs(None))),
    };
    let mut results = thread::scope(|scope| {
        // If a thread cannot be spawned, its job stays in the queue for the others.
        let workers: Vec<_> = (0..worker_count)
            .flat_map(|_| thread::Builder::new().spawn_scoped(scope, run_worker))
            .collect();
        let mut results = run_jobs(first_job);
        for worker in workers {
            results.extend(
                worker
                    .join()
                    .unwrap_or_else(|payload| panic::resume_unwind(payload)),
            );
        }
        results
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
