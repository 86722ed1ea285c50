//! The entry points that a field needs for vector operations.
//!
//! Each operation's `entry` module implements one trait for every concrete field, with `#[inline(never)]`
//! methods. The operations are therefore compiled once, in this crate and at its optimization level. A
//! dependent instantiates only the thin generic wrappers.

use crate::elementwise::entry::ElementwiseOps;
use crate::gather::entry::GatherOps;
use crate::reduce::entry::ReduceOps;
use crate::scan::entry::ScanOps;

/// Bundles the per-field entry points of the vector operations.
pub trait VectorOps: ElementwiseOps + GatherOps + ReduceOps + ScanOps {}

impl<F: ElementwiseOps + GatherOps + ReduceOps + ScanOps> VectorOps for F {}
