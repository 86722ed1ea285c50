//! Transforms, vector operations and commitments for proof systems, on GPUs and CPUs.
//!
//! | task | items |
//! | --- | --- |
//! | Field arithmetic, and choosing a field at run time | [`field`], [`FieldId`], [`with_field!`] |
//! | NTT and low-degree extension | [`Domain`], [`Ntt`], [`Lde`], [`Matrix`], [`host`] |
//! | Reductions and scans of columns | [`reduce()`], [`dot`], [`Segments`], [`scan()`] |
//! | Element-wise arithmetic and batch inversion | [`elementwise`] |
//! | Polynomial openings | [`evaluate`], [`evaluate_barycentric`], [`divide_by_linear`], [`gather_rows`] |
//! | Commitments, constraints and FRI | [`hash`], [`MerkleTree`], [`expression`], [`fri`] |
//! | Memory planning | [`scratch`] |
//!
//! An operation is generic over the field, runs on the device of its output, and produces the same bytes
//! on every device. The bound [`DeviceField`] admits all transforms and vector operations. A vector
//! converts to a matrix of one column.
//!
//! ```
//! use cyclotome_runtime::{Buffer, Device};
//! use cyclotome_zk::field::Goldilocks;
//! use cyclotome_zk::{Fold, Scan, reduce, scan_in_place};
//!
//! let device = Device::best()?;
//! let mut values = Buffer::from_slice(&device, &[2, 3, 4].map(Goldilocks::new))?;
//! scan_in_place(Scan::inclusive(Fold::Product), &mut values)?;
//! let sum = reduce(Fold::Sum, &values)?;
//! assert_eq!(sum.to_vec()?, [Goldilocks::new(2 + 6 + 24)]);
//! # Ok::<(), cyclotome_zk::Error>(())
//! ```

mod device_field;
mod domain;
pub mod elementwise;
mod error;
pub mod expression;
mod field_id;
pub mod fri;
mod gather;
pub mod hash;
pub mod host;
mod matrix;
mod merkle;
mod ntt;
mod opening;
mod parallel;
mod polynomial;
mod reduce;
mod scan;
pub mod scratch;
mod stark_ops;
mod strided;
mod subfield;
mod tiling;
mod transpose;
mod vector_ops;

pub use cyclotome_math::field;
pub use cyclotome_math::vector::Fold;
pub use cyclotome_runtime::{HostMatrix, HostMatrixMut, Layout, MatrixView, MatrixViewMut, Shape};
pub use device_field::{DeviceField, DevicePrimeField, StarkField, VectorOpsField};
pub use domain::Domain;
pub use error::{Error, Result};
pub use field_id::{FieldId, ParseFieldError};
pub use gather::gather_rows;
pub use matrix::Matrix;
pub use merkle::{MerkleOpening, MerkleTree};
pub use ntt::{Lde, Ntt, Order, bit_reverse, bit_reverse_into};
pub use opening::{divide_by_linear, evaluate};
pub use polynomial::{evaluate_barycentric, polynomial_product};
pub use reduce::{Segments, dot, dot_into, reduce, reduce_into};
pub use scan::{Scan, scan, scan_in_place};
pub use subfield::Subfield;
pub use transpose::copy_matrix;
