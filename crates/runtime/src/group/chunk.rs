//! Splitting work into chunks that shrink when device memory runs out. This is for Cyclotome's own
//! crates, and hidden from the documentation.

use crate::Error;
use std::ops::Range;

/// Work that consists of independent items.
#[doc(hidden)]
pub trait Splittable: Send + Sized {
    /// Returns the number of items.
    fn item_count(&self) -> usize;
    /// Splits into the first `count` items, or all if there are fewer, and the remainder.
    fn split_items(self, count: usize) -> (Self, Self);
}

impl Splittable for Range<usize> {
    fn item_count(&self) -> usize {
        self.len()
    }

    fn split_items(self, count: usize) -> (Self, Self) {
        let middle = self.start + count.min(self.len());
        (self.start..middle, middle..self.end)
    }
}

/// Two collections with the same item count, such as inputs and their outputs.
impl<A: Splittable, B: Splittable> Splittable for (A, B) {
    fn item_count(&self) -> usize {
        self.0.item_count()
    }

    fn split_items(self, count: usize) -> (Self, Self) {
        let (a, b) = (self.0.split_items(count), self.1.split_items(count));
        ((a.0, b.0), (a.1, b.1))
    }
}

/// An error type that wraps the runtime's [`Error`].
#[doc(hidden)]
pub trait WrapsRuntimeError: From<Error> {
    /// Returns the wrapped error, if `self` is one.
    fn as_runtime_error(&self) -> Option<&Error>;

    /// Returns whether `self` wraps [`Error::OutOfMemory`].
    fn is_out_of_memory(&self) -> bool {
        matches!(self.as_runtime_error(), Some(Error::OutOfMemory { .. }))
    }
}

impl WrapsRuntimeError for Error {
    fn as_runtime_error(&self) -> Option<&Error> {
        Some(self)
    }
}

/// Consecutive items of some work.
pub(super) struct Chunk<Work> {
    /// The indices of the items within the whole work.
    pub items: Range<usize>,
    pub work: Work,
}

/// The items that are still to be processed, and the current chunk size.
pub(super) struct ChunkQueue<Work> {
    /// A stack, so that a requeued chunk is retried first.
    pending: Vec<Chunk<Work>>,
    max_items: usize,
}

impl<Work: Splittable> ChunkQueue<Work> {
    /// Creates a queue for `work`, whose first item has the index `first_item`.
    pub fn new(work: Work, first_item: usize, max_items: usize) -> Self {
        let items = first_item..first_item + work.item_count();
        let mut pending = vec![Chunk { items, work }];
        pending.retain(|chunk| !chunk.items.is_empty());
        Self {
            pending,
            max_items: max_items.max(1),
        }
    }

    /// Removes a non-empty chunk of at most `max_items` items.
    pub fn pop(&mut self) -> Option<Chunk<Work>> {
        let Chunk { items, work } = self.pending.pop()?;
        let ((items, work), remainder) = (items, work).split_items(self.max_items);
        if !remainder.0.is_empty() {
            let (items, work) = remainder;
            self.pending.push(Chunk { items, work });
        }
        Some(Chunk { items, work })
    }

    /// Requeues a chunk that ran out of memory, and limits later chunks to half its size.
    pub fn requeue_halved(&mut self, chunk: Chunk<Work>) {
        self.max_items = self.max_items.min(chunk.items.len() / 2).max(1);
        self.pending.push(chunk);
    }
}

/// Calls `run` on the calling thread for consecutive ranges of at most `max_items` that cover `items`.
///
/// A range for which `run` reports [`Error::OutOfMemory`] is retried in halves, and later ranges keep
/// the smaller size.
///
/// # Errors
/// Returns any other error of `run`, or `OutOfMemory` for a single item.
#[doc(hidden)]
pub fn run_in_chunks<E: WrapsRuntimeError>(
    items: Range<usize>,
    max_items: usize,
    mut run: impl FnMut(Range<usize>) -> Result<(), E>,
) -> Result<(), E> {
    let mut queue = ChunkQueue::new(items.clone(), items.start, max_items);
    while let Some(chunk) = queue.pop() {
        match run(chunk.items.clone()) {
            Err(error) if error.is_out_of_memory() && chunk.items.len() > 1 => {
                queue.requeue_halved(chunk);
            }
            result => result?,
        }
    }
    Ok(())
}
