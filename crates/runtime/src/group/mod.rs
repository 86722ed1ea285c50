//! Groups of devices that process work concurrently.

mod choice;
mod chunk;
mod parallel;
mod pipeline;

pub use choice::GroupChoice;
pub use chunk::{Splittable, WrapsRuntimeError, run_in_chunks};
pub use pipeline::{ChunkSize, PipelineError};

use crate::{Buffer, Device, Error, Result, zeroed_vec};
use bytemuck::Pod;
use parallel::run_concurrently;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// An ordered list of devices, called its members, that work concurrently. A [`Device`] converts into a
/// group of one.
///
/// Work is split into equal [`shares`](Self::shares), so the slowest member determines the run time.
/// Results are in input order, and are the same bytes that a single device produces.
///
/// ```
/// use cyclotome_runtime::{Device, Error, Group};
///
/// let group = Group::new([Device::best()?, Device::cpu()])?;
/// let mut shards = group.shard(&[1u32, 2, 3, 4, 5, 6], 2)?;
/// group.zip(&mut shards, |_, shard| shard.slice_mut(..1)?.fill(0))?;
/// assert_eq!(group.gather(&shards)?, [0, 2, 3, 4, 0, 6]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Group(Arc<[Device]>);

impl Group {
    /// Creates a group of `devices`. They may be of different kinds, and one may appear more than once.
    ///
    /// # Errors
    /// Returns [`Error::EmptyGroup`] if `devices` is empty.
    pub fn new(devices: impl IntoIterator<Item = Device>) -> Result<Self> {
        let devices: Arc<[Device]> = devices.into_iter().collect();
        if devices.is_empty() {
            return Err(Error::EmptyGroup);
        }
        Ok(Self(devices))
    }

    /// Returns the members.
    pub fn devices(&self) -> &[Device] {
        &self.0
    }

    /// Returns the first member.
    pub fn first(&self) -> &Device {
        &self.0[0]
    }

    /// Returns the index of the first member that is the same device as `device`.
    ///
    /// # Errors
    /// Returns [`Error::WrongDevice`] if there is none.
    pub fn position(&self, device: &Device) -> Result<usize> {
        let found = self.0.iter().position(|member| member.id() == device.id());
        found.ok_or(Error::WrongDevice {
            expected: self.first().id(),
            actual: device.id(),
        })
    }

    /// Partitions `0..len` into one range for each member.
    ///
    /// The lengths differ by at most one, and the longer ranges come first. The last ranges are empty if
    /// `len` is less than the number of members.
    pub fn shares(&self, len: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let member_count = self.0.len();
        let start =
            move |member: usize| len / member_count * member + member.min(len % member_count);
        (0..member_count).map(move |member| start(member)..start(member + 1))
    }

    /// Calls `run` concurrently for each member, and returns the results in member order.
    ///
    /// # Errors
    /// Once all calls have returned, returns the error of the first member that failed.
    pub fn each<T: Send, E: Send>(
        &self,
        run: impl Fn(&Device) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        let jobs = self.0.iter().map(|device| (device, ()));
        run_concurrently(jobs, |device, ()| run(device))
    }

    /// Calls `run` concurrently for each member with the corresponding element of `items`, and returns
    /// the results in member order.
    ///
    /// # Errors
    /// Returns [`Error::WrongShape`] unless there is one item for each member. Otherwise, once all calls
    /// have returned, returns the error of the first member that failed.
    pub fn zip<Item: Send, T: Send, E: From<Error> + Send>(
        &self,
        items: impl IntoIterator<Item = Item>,
        run: impl Fn(&Device, Item) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        let items = Vec::from_iter(items);
        Error::check_shape("number of items for a group", self.0.len(), items.len())?;
        run_concurrently(self.0.iter().zip(items), run)
    }

    /// Copies `values` to every member.
    ///
    /// # Errors
    /// Returns the errors of [`Buffer::from_slice`].
    #[doc(alias = "broadcast")]
    pub fn replicate<T: Pod + Send + Sync>(&self, values: &[T]) -> Result<Vec<Buffer<T>>> {
        self.each(|device| Buffer::from_slice(device, values))
    }

    /// Splits `values` into items of `item_len` elements, such as columns, and copies to each member its
    /// [share](Self::shares) of the items.
    ///
    /// # Errors
    /// Returns [`Error::WrongShape`] if the length is not a multiple of `item_len`, and the errors of
    /// [`Buffer::from_slice`].
    #[doc(alias = "scatter")]
    pub fn shard<T: Pod + Send + Sync>(
        &self,
        values: &[T],
        item_len: usize,
    ) -> Result<Vec<Buffer<T>>> {
        let item_count = values.len().checked_div(item_len).unwrap_or(0);
        Error::check_shape(
            "length for whole items",
            item_count * item_len,
            values.len(),
        )?;
        self.zip(self.shares(item_count), |device, Range { start, end }| {
            Buffer::from_slice(device, &values[start * item_len..end * item_len])
        })
    }

    /// Downloads `shards`, one for each member, and concatenates them.
    ///
    /// # Errors
    /// Returns [`Error::WrongShape`] unless there is one shard for each member, and the errors of
    /// [`Buffer::to_vec`].
    pub fn gather<T: Pod + Send + Sync>(&self, shards: &[Buffer<T>]) -> Result<Vec<T>> {
        let mut values = zeroed_vec(shards.iter().map(Buffer::len).sum())?;
        let mut remaining = &mut values[..];
        let targets = shards
            .iter()
            .filter_map(|shard| Some((shard, remaining.split_off_mut(..shard.len())?)));
        self.zip(targets, |_, (shard, target)| {
            shard.view().copy_to_slice(target)
        })?;
        Ok(values)
    }

    /// Blocks until the work on every member's stream has completed.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if any queued work failed.
    pub fn synchronize(&self) -> Result<()> {
        let results = self.0.iter().map(Device::synchronize);
        results.fold(Ok(()), Result::and)
    }
}

impl From<Device> for Group {
    fn from(device: Device) -> Self {
        Self(Arc::new([device]))
    }
}

impl From<&Device> for Group {
    fn from(device: &Device) -> Self {
        device.clone().into()
    }
}

impl From<&Group> for Group {
    fn from(group: &Group) -> Self {
        group.clone()
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(Device::to_string).collect();
        f.write_str(&names.join(", "))
    }
}
