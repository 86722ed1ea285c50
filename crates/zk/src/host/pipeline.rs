//! Chunk sizes for host operations, and a type-erased entry to the runtime's pipeline.

use crate::{Error, Result};
use cyclotome_runtime::{
    ChunkSize, Device, Group, PipelineError, Shape, Splittable, WrapsRuntimeError,
};

/// The preferred size of a chunk. Larger chunks lengthen the first upload and the last download, which
/// overlap with nothing, and smaller ones underuse the bus.
pub(super) const CHUNK_BYTES: usize = 8 << 20;
/// The number of chunks that must fit in a device's free memory at once.
const MIN_RESIDENT_CHUNKS: usize = 4;

/// Returns a single chunk of `item_count` items if `device` is the CPU and needs no copy of matrices with
/// these `shapes`.
pub(super) fn zero_copy_chunk_size(
    device: &Device,
    item_count: usize,
    shapes: &[Shape],
) -> Option<ChunkSize> {
    let needs_no_copy = device.is_cpu() && !shapes.iter().any(Shape::has_gaps);
    needs_no_copy.then_some(ChunkSize {
        items: item_count,
        bytes: 0,
        is_compute_bound: true,
    })
}

/// Halves `item_count` until a chunk, which needs `chunk_bytes(item_count)` bytes of device memory, fits
/// the memory budget of `member`.
pub(super) fn fit_chunk_size(
    group: &Group,
    member: usize,
    mut item_count: usize,
    chunk_bytes: &dyn Fn(usize) -> usize,
) -> Result<ChunkSize> {
    // Querying the free memory takes longer than processing a small chunk.
    let negligible_bytes = group.devices()[member].info().memory_bytes >> 12;
    if item_count > 1 && chunk_bytes(item_count) > negligible_bytes {
        let max_bytes = group.memory_budget(member)? / MIN_RESIDENT_CHUNKS;
        while item_count > 1 && chunk_bytes(item_count) > max_bytes {
            item_count /= 2;
        }
    }
    Ok(ChunkSize {
        items: item_count,
        bytes: chunk_bytes(item_count),
        is_compute_bound: false,
    })
}

/// Returns the chunk size for a member's index and the item count of its share.
type ChunkSizeFn<'a> = &'a dyn Fn(usize, usize) -> Result<ChunkSize>;
/// Processes a chunk, given a member's index and a stream on that member.
type ProcessFn<'a, Work> = &'a (dyn Fn(usize, &Device, &mut Work) -> Result<()> + Sync);

/// Calls `process` for chunks that cover `work`, on the members of `group`.
///
/// A chunk is retried in halves if `process` runs out of memory, which it must do before it overwrites
/// its input. The work is boxed so that the pipeline is compiled once, in this crate.
pub(super) fn run_pipeline<Work: Splittable>(
    group: &Group,
    work: Work,
    chunk_size: ChunkSizeFn<'_>,
    process: ProcessFn<'_, Work>,
) -> Result<(), PipelineError<Error>> {
    run_erased_pipeline(group, Box::new(TypedChunk { work, process }), chunk_size)
}

#[inline(never)]
fn run_erased_pipeline(
    group: &Group,
    work: BoxedChunk<'_>,
    chunk_size: ChunkSizeFn<'_>,
) -> Result<(), PipelineError<Error>> {
    group.run_pipelined(work, chunk_size, |member, stream, _, chunk| {
        chunk.process(member, stream)
    })
}

/// The object-safe form of a [`Splittable`] with the function that processes it.
trait ErasedChunk<'a>: Send {
    fn len(&self) -> usize;
    fn split_at(self: Box<Self>, count: usize) -> (BoxedChunk<'a>, BoxedChunk<'a>);
    fn process(&mut self, member: usize, stream: &Device) -> Result<()>;
}

type BoxedChunk<'a> = Box<dyn ErasedChunk<'a> + 'a>;

struct TypedChunk<'a, Work> {
    work: Work,
    process: ProcessFn<'a, Work>,
}

impl<'a, Work: Splittable> ErasedChunk<'a> for TypedChunk<'a, Work> {
    fn len(&self) -> usize {
        self.work.item_count()
    }

    fn split_at(self: Box<Self>, count: usize) -> (BoxedChunk<'a>, BoxedChunk<'a>) {
        let Self { work, process } = *self;
        let (front, back) = work.split_items(count);
        (
            Box::new(Self {
                work: front,
                process,
            }),
            Box::new(Self {
                work: back,
                process,
            }),
        )
    }

    fn process(&mut self, member: usize, stream: &Device) -> Result<()> {
        (self.process)(member, stream, &mut self.work)
    }
}

impl Splittable for BoxedChunk<'_> {
    fn item_count(&self) -> usize {
        self.len()
    }

    fn split_items(self, count: usize) -> (Self, Self) {
        self.split_at(count)
    }
}

impl WrapsRuntimeError for Error {
    fn as_runtime_error(&self) -> Option<&cyclotome_runtime::Error> {
        match self {
            Self::Runtime(error) => Some(error),
            _ => None,
        }
    }
}
