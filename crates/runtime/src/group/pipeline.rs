//! Pipelining work from host memory through a group. This is for Cyclotome's own crates, and hidden
//! from the documentation.
//!
//! Each member processes its share in chunks. On a GPU several threads do so, each with its own stream,
//! so that one chunk is uploaded and one downloaded while a third is computed. If the work is bound by
//! the copies, every core has a stream and copies its chunks independently of the others.

use super::Group;
use super::chunk::{ChunkQueue, Splittable, WrapsRuntimeError};
use super::parallel::run_concurrently;
use crate::device::staging::MAX_STAGING_BUFFERS;
use crate::{Device, Result};
use parking_lot::Mutex;
use std::iter;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

/// The number of streams that saturate a GPU: one uploads, one computes and one downloads.
const BUSY_STREAMS: usize = 3;

/// The initial size of a member's chunks.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct ChunkSize {
    /// The maximum number of items in a chunk.
    pub items: usize,
    /// The device memory that a chunk of that size needs.
    pub bytes: usize,
    /// Whether computing a chunk takes longer than copying it.
    pub is_compute_bound: bool,
}

/// The failure of a pipelined run.
#[doc(hidden)]
#[derive(Debug)]
pub struct PipelineError<E> {
    /// The error of the first member that failed.
    pub error: E,
    /// The indices of the items that were completed, as sorted, disjoint, non-adjacent ranges.
    pub finished: Vec<Range<usize>>,
}

/// The part of the work that is assigned to one member.
struct Share<Work> {
    member: usize,
    stream_count: usize,
    state: Mutex<ShareState<Work>>,
}

struct ShareState<Work> {
    queue: ChunkQueue<Work>,
    /// The number of streams that may still take a chunk from `queue`.
    active_streams: usize,
    finished: Vec<Range<usize>>,
}

impl<Work: Splittable> Share<Work> {
    /// Runs chunks on `stream` until none is left, `has_failed` is set, or there is too little memory
    /// for this stream beside the others.
    fn drain<E: WrapsRuntimeError>(
        &self,
        stream: &Device,
        has_failed: &AtomicBool,
        run: impl Fn(usize, &Device, Range<usize>, &mut Work) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut state = self.state.lock();
        while !has_failed.load(Ordering::Relaxed)
            && let Some(mut chunk) = state.queue.pop()
        {
            let is_only_stream = state.active_streams == 1;
            drop(state);
            let is_single_item = chunk.items.len() == 1;
            match run(self.member, stream, chunk.items.clone(), &mut chunk.work) {
                Ok(()) => {
                    state = self.state.lock();
                    state.finished.push(chunk.items);
                }
                Err(error) if error.is_out_of_memory() && !(is_single_item && is_only_stream) => {
                    // Makes the memory of the failed attempt available to the other streams.
                    stream.synchronize()?;
                    state = self.state.lock();
                    state.queue.requeue_halved(chunk);
                    if is_single_item && state.active_streams > 1 {
                        break;
                    }
                }
                Err(error) => return Err(error),
            }
        }
        state.active_streams -= 1;
        Ok(())
    }
}

#[doc(hidden)]
impl Group {
    /// Returns the device memory in bytes that `member` can use. Members on one device split it evenly.
    pub fn memory_budget(&self, member: usize) -> Result<usize> {
        let device = &self.0[member];
        let users = self.0.iter().filter(|other| other.id() == device.id());
        Ok(device.available_bytes()? / users.count())
    }

    /// Calls `run(member, stream, items, chunk)` for chunks that cover `work`, where `items` holds the
    /// indices of `chunk`'s items within `work`.
    ///
    /// `chunk_size(member, item_count)` sizes the chunks for a member's share. A chunk for which `run`
    /// reports `Error::OutOfMemory` is retried in halves, and a single item on fewer streams, so `run`
    /// must report that error before it overwrites the chunk's input.
    ///
    /// # Errors
    /// Fails on any other error, or if a single item does not fit on a member's only stream. No member
    /// starts another chunk after that.
    pub fn run_pipelined<Work: Splittable, E: WrapsRuntimeError + Send>(
        &self,
        mut work: Work,
        chunk_size: impl Fn(usize, usize) -> Result<ChunkSize, E>,
        run: impl Fn(usize, &Device, Range<usize>, &mut Work) -> Result<(), E> + Sync,
    ) -> Result<(), PipelineError<E>> {
        let gpu_count = self.0.iter().filter(|device| !device.is_cpu()).count();
        let threads_per_gpu = (rayon::current_num_threads() / gpu_count.max(1))
            .clamp(BUSY_STREAMS, MAX_STAGING_BUFFERS);
        let _span = tracing::debug_span!("run_pipelined", items = work.item_count()).entered();
        let before_start = |error| PipelineError {
            error,
            finished: Vec::new(),
        };
        let mut shares = Vec::new();
        let ranges = self.shares(work.item_count());
        for (member, items) in ranges.take_while(|items| !items.is_empty()).enumerate() {
            let share;
            (share, work) = work.split_items(items.len());
            let size = chunk_size(member, items.len()).map_err(before_start)?;
            let stream_count = self
                .stream_count(member, items.len(), size, threads_per_gpu)
                .map_err(|error| before_start(error.into()))?;
            let state = Mutex::new(ShareState {
                queue: ChunkQueue::new(share, items.start, size.items),
                active_streams: stream_count,
                finished: Vec::new(),
            });
            shares.push(Share {
                member,
                stream_count,
                state,
            });
        }
        let jobs = shares
            .iter()
            .flat_map(|share| iter::repeat_n((&self.0[share.member], share), share.stream_count));
        let has_failed = AtomicBool::new(false);
        let result = run_concurrently(jobs, |device, share| {
            let stream = match share.stream_count {
                1 => Ok(device.clone()),
                count => device.new_copying_stream(threads_per_gpu / count),
            };
            stream
                .map_err(E::from)
                .and_then(|stream| share.drain(&stream, &has_failed, &run))
                .inspect_err(|_| has_failed.store(true, Ordering::Relaxed))
        });
        result.map(drop).map_err(|error| {
            let states = shares.into_iter().map(|share| share.state.into_inner());
            let finished = merge_ranges(states.flat_map(|state| state.finished).collect());
            PipelineError { error, finished }
        })
    }

    /// Returns the number of streams on which `member` processes a share of `item_count` items.
    fn stream_count(
        &self,
        member: usize,
        item_count: usize,
        size: ChunkSize,
        thread_count: usize,
    ) -> Result<usize> {
        let max_streams = if size.is_compute_bound {
            BUSY_STREAMS
        } else {
            thread_count
        };
        let useful_streams = max_streams.min(item_count.div_ceil(size.items.max(1)));
        if useful_streams == 1 || self.0[member].is_cpu() {
            return Ok(1);
        }
        Ok((self.memory_budget(member)? / size.bytes.max(1)).clamp(1, useful_streams))
    }
}

/// Sorts disjoint `ranges` and joins the adjacent ones.
fn merge_ranges(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, previous| {
        let is_adjacent = previous.end == next.start;
        if is_adjacent {
            previous.end = next.end;
        }
        is_adjacent
    });
    ranges
}
