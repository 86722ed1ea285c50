//! Validation and load balancing of segmented reductions.

use crate::error::{Error, Result};
use cyclotome_kernels::zk::vector::THREADS;
use cyclotome_runtime::{Buffer, Device, View};

/// The target number of elements per GPU thread in a segment of mean length.
const TYPICAL_ITEMS_PER_THREAD: usize = 8;
/// The maximum number of elements per GPU thread in any segment.
const MAX_ITEMS_PER_THREAD: usize = 32;

/// The passes of a segmented reduction. Each pass reduces the results of the previous one.
///
/// The offsets of every pass are non-decreasing and within that pass's input.
#[derive(Debug)]
pub struct SegmentPlan {
    partial_passes: Vec<SegmentPass>,
    final_pass: SegmentPass,
    input_len: usize,
}

/// One launch of a segmented reduction.
#[derive(Debug)]
pub(super) struct SegmentPass {
    offsets: Buffer<usize>,
    threads_per_segment: usize,
}

impl SegmentPlan {
    /// Validates `offsets`, plans the passes and uploads their offsets to `device`.
    pub(super) fn new(device: &Device, offsets: &[usize]) -> Result<Self> {
        let offsets = if offsets.is_empty() { &[0] } else { offsets };
        check_offsets(device, offsets)?;
        let segment_count = offsets.len() - 1;
        let input_len = offsets[segment_count];
        let (mut offsets, mut partial_passes) = (offsets.to_vec(), Vec::new());
        loop {
            let mean_len = (offsets[segment_count] - offsets[0]) / segment_count.max(1);
            let threads_per_segment = (mean_len / TYPICAL_ITEMS_PER_THREAD)
                .next_power_of_two()
                .min(THREADS as usize);
            let create_pass = |offsets: &[usize]| {
                Buffer::from_slice(device, offsets).map(|offsets| SegmentPass {
                    offsets,
                    threads_per_segment,
                })
            };
            let max_len = threads_per_segment * MAX_ITEMS_PER_THREAD;
            let is_within_max_len = |[start, end]: &[usize; 2]| end - start <= max_len;
            if device.is_cpu() || offsets.array_windows().all(is_within_max_len) {
                return Ok(Self {
                    partial_passes,
                    final_pass: create_pass(&offsets)?,
                    input_len,
                });
            }
            partial_passes.push(create_pass(&split_segments(&mut offsets, max_len))?);
        }
    }

    /// Returns the passes that reduce chunks of long segments, to balance the threads' work. The CPU has none.
    pub(super) fn partial_passes(&self) -> &[SegmentPass] {
        &self.partial_passes
    }

    /// Returns the pass that yields one result per segment.
    pub(super) fn final_pass(&self) -> &SegmentPass {
        &self.final_pass
    }

    /// Returns the minimum length of an input, which is the end of the last segment.
    pub(super) fn input_len(&self) -> usize {
        self.input_len
    }

    /// Returns the peak number of intermediate results. Those of two passes are live at a time, and the
    /// first two passes have the most.
    pub(super) fn scratch_len(&self) -> usize {
        let largest_passes = self.partial_passes.iter().take(2);
        largest_passes.map(SegmentPass::segment_count).sum()
    }
}

impl SegmentPass {
    pub fn offsets(&self) -> View<'_, usize> {
        self.offsets.view()
    }

    pub fn segment_count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn threads_per_segment(&self) -> usize {
        self.threads_per_segment
    }
}

/// Checks that `offsets`, which must not be empty, is non-decreasing and could index a vector on `device`.
fn check_offsets(device: &Device, offsets: &[usize]) -> Result<()> {
    let mut segments = offsets.array_windows().enumerate();
    if let Some((segment, &[start, end])) = segments.find(|(_, [start, end])| start > end) {
        return Err(Error::BackwardSegment {
            segment,
            start,
            end,
        });
    }
    // The plan's size grows with the last offset, so reject one that exceeds the longest possible vector.
    let (start, end) = (offsets[0], offsets[offsets.len() - 1]);
    let len = device.info().memory_bytes / size_of::<u32>();
    if end > len {
        return Err(cyclotome_runtime::Error::OutOfRange { start, end, len }.into());
    }
    Ok(())
}

/// Splits the segments into chunks of at most `max_len` elements, and returns the offsets of the chunks.
///
/// Rewrites `offsets` to count chunks, so that it delimits the segments in the vector of chunk results.
fn split_segments(offsets: &mut [usize], max_len: usize) -> Vec<usize> {
    let mut chunk_offsets = Vec::new();
    for i in 0..offsets.len() {
        let start = std::mem::replace(&mut offsets[i], chunk_offsets.len());
        // The last offset starts no segment. `start + 1` emits it once, as the end of the last chunk.
        let end = offsets.get(i + 1).copied().unwrap_or(start + 1);
        chunk_offsets.extend((start..end).step_by(max_len));
    }
    chunk_offsets
}
