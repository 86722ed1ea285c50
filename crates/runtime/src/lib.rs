//! Cyclotome's devices, streams and buffers.
//!
//! A [`Device`] is a handle on a GPU or the CPU, with one stream of work. A [`Buffer`] owns memory on a
//! device, and [`View`] and [`ViewMut`] borrow it as slices borrow a vector. An operation is queued on
//! the stream of the buffer that it writes and returns immediately; reading a result blocks until it is
//! ready. A [`Group`] distributes work over several devices.
//!
//! ```
//! use cyclotome_runtime::{Buffer, Device};
//!
//! let device = Device::best()?;
//! let mut buffer = Buffer::from_slice(&device, &[1u32, 2, 3, 4])?;
//! let (mut front, back) = buffer.view_mut().split_at(2)?;
//! front.copy_from(back.view())?;
//! assert_eq!(buffer.to_vec()?, [3, 4, 3, 4]);
//! # Ok::<(), cyclotome_runtime::Error>(())
//! ```

mod backend;
mod device;
mod device_id;
mod error;
mod group;
mod launch;
mod memory;
#[cfg(feature = "emulator")]
pub mod testing;
mod transfer;

pub use backend::event::Event;
pub use backend::host_memory::zeroed_vec;
pub use backend::info::{DeviceInfo, Limits};
pub use device::choice::DeviceChoice;
pub use device::handle::Device;
pub use device_id::DeviceId;
pub use error::{Error, Result};
pub use group::{
    ChunkSize, Group, GroupChoice, PipelineError, Splittable, WrapsRuntimeError, run_in_chunks,
};
pub use launch::{LaunchConfig, Launcher};
pub use memory::buffer::Buffer;
pub use memory::matrix::{MatrixView, MatrixViewMut};
pub use memory::shape::{Layout, Shape};
pub use memory::view::View;
pub use memory::view_mut::ViewMut;
pub use transfer::host_matrix::{HostMatrix, HostMatrixMut};
pub use transfer::pinned::{Pinned, Transfer};
