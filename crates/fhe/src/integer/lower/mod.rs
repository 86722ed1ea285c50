//! Lowering of IR nodes to circuits.

mod binary;
mod nodes;
mod size_estimate;

pub(super) use self::{
    nodes::{LoweredValue, Lowering, lower_reduction},
    size_estimate::estimate_wire_counts,
};
