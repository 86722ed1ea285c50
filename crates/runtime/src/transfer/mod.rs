//! Copies between a device and the host, and between two devices.

mod cross_device;
mod download;
pub(crate) mod host_matrix;
pub(crate) mod pinned;
mod plan;
mod upload;
