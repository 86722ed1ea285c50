//! The intermediate representation: a typed operation graph, and the API that records it.

mod builder;
mod encrypted;
mod graph;
mod operation;
mod operators;

pub(super) use self::graph::{Graph, Instruction, Node, NodeId};
pub use self::{
    builder::{Builder, Value},
    encrypted::{Amount, Encrypted, Operand},
    operation::{Binary, Reduction, Unary},
};
