//! The operation graph, in static single assignment form.

use ruint::aliases::U256;

use super::operation::{Binary, Reduction, Unary};
use crate::ValueType;

/// An index into [`Graph::nodes`].
pub(crate) type NodeId = usize;

/// An operation with its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Instruction {
    /// An index into [`Graph::inputs`].
    Input(usize),
    Constant(U256),
    Unary(Unary, NodeId),
    Binary(Binary, [NodeId; 2]),
    /// The condition and the two alternatives.
    Select([NodeId; 3]),
    Cast(NodeId),
    Reduce(Reduction, NodeId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub instruction: Instruction,
    pub value_type: ValueType,
}

impl Node {
    pub fn operands(&self) -> &[NodeId] {
        use Instruction::*;
        match &self.instruction {
            Input(_) | Constant(_) => &[],
            Unary(_, operand) | Cast(operand) | Reduce(_, operand) => std::slice::from_ref(operand),
            Binary(_, operands) => operands,
            Select(operands) => operands,
        }
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    /// In topological order.
    pub nodes: Vec<Node>,
    /// The name and the node of each input.
    pub inputs: Vec<(String, NodeId)>,
    /// The name and the node of each output.
    pub outputs: Vec<(String, NodeId)>,
}
