//! Number-theoretic transforms of the columns of a matrix.
//!
//! The public items in [`transform`], [`lde`] and [`reversal`] are thin generic wrappers. They view an
//! extension-field matrix as a [`base_matrix`] and call the per-field entry points of [`ops`], behind
//! which [`dispatch`] validates the arguments and selects [`cpu`] or [`gpu`].

mod base_matrix;
mod cpu;
mod dispatch;
mod gpu;
mod lde;
pub(crate) mod ops;
pub(crate) mod order;
mod parameters;
mod reversal;
mod transform;

pub use lde::Lde;
pub use order::Order;
pub(crate) use reversal::bit_reverse_scratch_bytes;
pub use reversal::{bit_reverse, bit_reverse_into};
pub use transform::Ntt;
