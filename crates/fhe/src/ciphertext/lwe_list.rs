//! LWE ciphertexts with their bounds, in host or device memory: the implementation of the public list types.

use std::{borrow::Cow, ops::Range, sync::Arc};

use cyclotome_runtime::{Buffer, Device, View};

use super::{bounds::Bounds, seeded_list::SeededCiphertextList, shape::CiphertextShape};
use crate::{Error, Keyset, Result, allocation::zeroed_words};

/// The maximum number of words of a list that an operation expands or transfers at once: 256 MiB.
pub(crate) const CHUNK_WORDS: usize = 1 << 25;

/// The words of a list. On a device they are always expanded.
pub(crate) enum Storage {
    Host(SeededCiphertextList),
    Device(CiphertextShape, Buffer<u64>),
}

/// An immutable list of LWE ciphertexts. Clones share the storage.
#[derive(Clone)]
pub(crate) struct LweList {
    pub keyset: Keyset,
    /// One entry per ciphertext.
    pub bounds: Arc<[Bounds]>,
    storage: Arc<Storage>,
}

/// A list and a range of ciphertext indices in it.
type ListRange<'a> = (&'a LweList, Range<usize>);

impl LweList {
    pub fn new(keyset: Keyset, bounds: impl Into<Arc<[Bounds]>>, storage: Storage) -> Self {
        Self {
            keyset,
            bounds: bounds.into(),
            storage: Arc::new(storage),
        }
    }

    /// Validates the caller's `words` and `bounds`, and wraps them as a list in host memory.
    pub fn from_words(
        keyset: Keyset,
        shape: CiphertextShape,
        words: Vec<u64>,
        bounds: Vec<Bounds>,
    ) -> Result<Self> {
        Bounds::check_all(&keyset.parameters, &bounds)?;
        let list =
            SeededCiphertextList::from_words("ciphertext words", shape, bounds.len(), words)?;
        Ok(Self::new(keyset, bounds, Storage::Host(list)))
    }

    pub fn len(&self) -> usize {
        self.bounds.len()
    }

    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    pub fn shape(&self) -> CiphertextShape {
        match self.storage() {
            Storage::Host(list) => list.shape,
            Storage::Device(shape, _) => *shape,
        }
    }

    /// Returns the device that stores the list, or `None` for host memory.
    pub fn device(&self) -> Option<&Device> {
        match self.storage() {
            Storage::Host(_) => None,
            Storage::Device(_, buffer) => Some(buffer.device()),
        }
    }

    /// Partitions the list into index ranges of at most [`CHUNK_WORDS`] words.
    pub fn chunks(&self) -> impl Iterator<Item = Range<usize>> {
        let (len, chunk_len) = (self.len(), CHUNK_WORDS / self.shape().width());
        (0..len)
            .step_by(chunk_len)
            .map(move |start| start..len.min(start + chunk_len))
    }

    /// Returns the expanded ciphertexts at `indices`, in host memory.
    pub fn words(&self, indices: Range<usize>) -> Result<Cow<'_, [u64]>> {
        match self.storage() {
            Storage::Host(list) => list.words(indices),
            Storage::Device(shape, buffer) => {
                Ok(buffer.slice(shape.word_range(indices))?.to_vec()?.into())
            }
        }
    }

    /// Calls `read` with a view on `device` of the ciphertexts at `indices`. A list in host memory is
    /// uploaded to a temporary buffer, and a list on another device is an error.
    pub fn with_view<T>(
        &self,
        device: &Device,
        indices: Range<usize>,
        read: impl FnOnce(View<'_, u64>) -> Result<T>,
    ) -> Result<T> {
        match self.storage() {
            Storage::Host(list) => {
                let mut buffer = Buffer::for_overwrite(device, indices.len() * list.shape.width())?;
                list.upload(indices, buffer.view_mut())?;
                read(buffer.view())
            }
            Storage::Device(shape, buffer) => {
                device.check_same(buffer.device())?;
                read(buffer.slice(shape.word_range(indices))?)
            }
        }
    }

    /// Returns the list on `device`, or in host memory for `None`. It is copied only if it is elsewhere.
    pub fn to_location(&self, device: Option<&Device>) -> Result<Self> {
        if self.device().map(Device::id) == device.map(Device::id) {
            Ok(self.clone())
        } else {
            Self::concat_ranges(&[(self, 0..self.len())], device)
        }
    }

    /// Concatenates ranges of lists of one shape into a new list on `device`, or in host memory for `None`.
    pub fn concat_ranges(ranges: &[ListRange<'_>], device: Option<&Device>) -> Result<Self> {
        let Some((first, _)) = ranges.first() else {
            return Err(Error::Invalid(
                "expected at least one list of ciphertexts, got 0".to_owned(),
            ));
        };
        let (mut bounds, mut chunks) = (Vec::new(), Vec::new());
        for (list, range) in ranges {
            first.keyset.check(&list.keyset)?;
            let range_bounds = list.bounds.get(range.clone()).ok_or_else(|| {
                Error::Invalid(format!(
                    "range {range:?} is out of bounds for a list of {} ciphertexts",
                    list.len()
                ))
            })?;
            bounds.extend_from_slice(range_bounds);
            let intersections = list
                .chunks()
                .map(|chunk| chunk.start.max(range.start)..chunk.end.min(range.end));
            chunks.extend(
                intersections
                    .filter(|chunk| !chunk.is_empty())
                    .map(|chunk| (*list, chunk)),
            );
        }
        let (shape, count) = (first.shape(), bounds.len());
        let _span = tracing::debug_span!("copy_ciphertexts", count).entered();
        let storage = match device {
            Some(device) => concat_on_device(device, shape, count, chunks)?,
            None => concat_on_host(shape, count, chunks)?,
        };
        Ok(Self::new(first.keyset, bounds, storage))
    }
}

/// Copies `chunks`, which total `count` ciphertexts, into new host memory.
fn concat_on_host(
    shape: CiphertextShape,
    count: usize,
    chunks: Vec<ListRange<'_>>,
) -> Result<Storage> {
    let mut words = zeroed_words(count, shape.width())?;
    let mut remainder = &mut words[..];
    for (list, indices) in chunks {
        let destination;
        (destination, remainder) = remainder.split_at_mut(indices.len() * shape.width());
        match list.storage() {
            Storage::Host(source) => source.expand_range(indices, destination),
            Storage::Device(_, source) => source
                .slice(shape.word_range(indices))?
                .copy_to_slice(destination)?,
        }
    }
    Ok(Storage::Host(SeededCiphertextList::from_expanded(
        shape, words,
    )))
}

/// Copies `chunks`, which total `count` ciphertexts, into a new buffer on `device`.
fn concat_on_device(
    device: &Device,
    shape: CiphertextShape,
    count: usize,
    chunks: Vec<ListRange<'_>>,
) -> Result<Storage> {
    let mut buffer = Buffer::for_overwrite(device, count * shape.width())?;
    let mut remainder = buffer.view_mut();
    for (list, indices) in chunks {
        let mut destination;
        (destination, remainder) = remainder.split_at(indices.len() * shape.width())?;
        match list.storage() {
            Storage::Host(source) => source.upload(indices, destination)?,
            Storage::Device(_, source) => {
                destination.copy_across(source.slice(shape.word_range(indices))?)?
            }
        }
    }
    Ok(Storage::Device(shape, buffer))
}
