//! Assignment of nodes to phases, and liveness analysis.
//!
//! Even phases compute single values and odd phases compute columns. Each node is in the earliest
//! phase of its kind in which its operands are available. A reduction of a column is in the next even
//! phase.

use crate::{
    Error, Result,
    integer::ir::{Graph, Instruction, NodeId},
};

pub(super) struct PhaseAnalysis {
    /// The common height of all inputs that are not single values.
    pub row_count: usize,
    /// The phase of each node.
    pub node_phases: Vec<usize>,
    /// For each phase, its live nodes other than inputs, in topological order.
    pub phase_nodes: Vec<Vec<NodeId>>,
    /// The number of uses of each node. A node that no output depends on has none.
    pub use_counts: Vec<usize>,
    /// For each node, whether a later phase reads it.
    pub is_live_out: Vec<bool>,
}

impl PhaseAnalysis {
    /// Analyzes `graph` for inputs of `heights`, which must all be equal, or 1.
    pub fn new(graph: &Graph, heights: &[usize]) -> Result<Self> {
        let mut column_heights = heights.iter().copied().filter(|&height| height != 1);
        let row_count = column_heights.next().unwrap_or(1);
        for height in column_heights {
            Error::check_length("rows in each column, or a single one", row_count, height)?;
        }
        let mut node_phases = Vec::<usize>::new();
        for node in &graph.nodes {
            let operand_phases = || node.operands().iter().map(|&operand| node_phases[operand]);
            let latest = operand_phases().max().unwrap_or(0);
            node_phases.push(match node.instruction {
                Instruction::Input(index) => usize::from(heights[index] != 1),
                Instruction::Reduce(..) => latest.next_multiple_of(2),
                _ => latest | usize::from(operand_phases().any(is_column_phase)),
            });
        }
        let mut use_counts = vec![0; graph.nodes.len()];
        let mut is_live_out = vec![false; graph.nodes.len()];
        let mut phase_nodes = vec![Vec::new(); node_phases.iter().max().map_or(0, |last| last + 1)];
        for &(_, node) in &graph.outputs {
            use_counts[node] += 1;
        }
        for (id, node) in graph.nodes.iter().enumerate().rev() {
            if use_counts[id] == 0 || matches!(node.instruction, Instruction::Input(_)) {
                continue;
            }
            phase_nodes[node_phases[id]].push(id);
            for &operand in node.operands() {
                use_counts[operand] += 1;
                is_live_out[operand] |= node_phases[operand] < node_phases[id];
            }
        }
        phase_nodes.iter_mut().for_each(|nodes| nodes.reverse());
        Ok(Self {
            row_count,
            node_phases,
            phase_nodes,
            use_counts,
            is_live_out,
        })
    }

    pub fn is_column(&self, node: NodeId) -> bool {
        is_column_phase(self.node_phases[node])
    }
}

pub(super) fn is_column_phase(phase: usize) -> bool {
    phase % 2 == 1
}
