//! Emission of the stages of each phase.
//!
//! Before a phase, the columns that it reduces pass through a reduction tree, with one stage per tree
//! level, until few rows remain. Those residual rows are inputs of the phase's own circuit.

use std::{collections::HashMap, ops::Range};

use super::{
    phases::{PhaseAnalysis, is_column_phase},
    stage::{Schedule, Stage, StageResults, Style},
    stored_value::StoredValue,
};
use crate::{
    Error, Result,
    integer::{
        circuit::{ValueSet, check_wire_count},
        encoding::{digit_count, digit_degree},
        ir::{Graph, Instruction, NodeId, Reduction},
        lower::{LoweredValue, Lowering, estimate_wire_counts, lower_reduction},
    },
};

/// The number of rows that a node of a reduction tree combines.
const FAN_IN: usize = 16;

/// Compiles `graph` for inputs of `heights`.
pub(crate) fn schedule_program(graph: &Graph, heights: &[usize], style: Style) -> Result<Schedule> {
    let _span = tracing::debug_span!("schedule_program", nodes = graph.nodes.len()).entered();
    let analysis = PhaseAnalysis::new(graph, heights)?;
    let wire_counts = estimate_wire_counts(&graph.nodes, &analysis.use_counts);
    for nodes in &analysis.phase_nodes {
        check_wire_count(nodes.iter().map(|&node| wire_counts[node]).sum())?;
    }
    let mut partitioner = StagePartitioner::new(graph, &analysis, style);
    for phase in 0..analysis.phase_nodes.len() {
        partitioner.emit_reduction_trees(phase)?;
        partitioner.emit_phase(phase)?;
    }
    Ok(partitioner.schedule)
}

struct StagePartitioner<'a> {
    graph: &'a Graph,
    analysis: &'a PhaseAnalysis,
    style: Style,
    /// The inputs, and the live-out nodes of the phases emitted so far.
    stored: HashMap<NodeId, StoredValue>,
    /// For each reduction of a column, the rows that each level of its tree left uncombined.
    residual_rows: HashMap<NodeId, Vec<(StoredValue, Range<usize>)>>,
    list_count: usize,
    schedule: Schedule,
}

impl<'a> StagePartitioner<'a> {
    fn new(graph: &'a Graph, analysis: &'a PhaseAnalysis, style: Style) -> Self {
        let stored_input = |(list, &(_, node)): (usize, &(String, NodeId))| {
            let value_type = graph.nodes[node].value_type;
            let values = ValueSet::new(0..=digit_degree(value_type).into());
            let digits = vec![values; digit_count(value_type)];
            (node, StoredValue { list, digits })
        };
        Self {
            graph,
            analysis,
            style,
            stored: graph.inputs.iter().enumerate().map(stored_input).collect(),
            residual_rows: HashMap::new(),
            list_count: graph.inputs.len(),
            schedule: Schedule {
                stages: Vec::new(),
                output_lists: vec![0; graph.outputs.len()],
            },
        }
    }

    /// Emits the tree levels of all column reductions in `phase`, which share their stages.
    fn emit_reduction_trees(&mut self, phase: usize) -> Result<()> {
        let mut row_count = self.analysis.row_count;
        let (mut reductions, mut columns) = (Vec::new(), Vec::new());
        for &node in &self.analysis.phase_nodes[phase] {
            if let Instruction::Reduce(reduction, operand) = self.graph.nodes[node].instruction
                && self.analysis.is_column(operand)
            {
                if row_count == 0 && reduction != Reduction::Sum {
                    let message = "a column without rows has no minimum or maximum";
                    return Err(Error::Invalid(message.to_owned()));
                }
                reductions.push((node, reduction, self.graph.nodes[node].value_type));
                columns.push(self.stored[&operand].clone());
            }
        }
        while !reductions.is_empty() {
            let group_count = if row_count < 2 * FAN_IN {
                0
            } else {
                row_count / FAN_IN
            };
            for (&(node, ..), column) in reductions.iter().zip(&columns) {
                let residual = (column.clone(), group_count * FAN_IN..row_count);
                self.residual_rows.entry(node).or_default().push(residual);
            }
            if group_count == 0 {
                break;
            }
            let stage = Stage::build(group_count, self.style, |circuit| {
                let mut results = StageResults::default();
                for (&(_, reduction, value_type), column) in reductions.iter().zip(&columns) {
                    let rows = (0..FAN_IN)
                        .map(|row| column.load(circuit, row, FAN_IN))
                        .collect();
                    let reduced = lower_reduction(circuit, reduction, value_type, rows);
                    results.intermediates.push(reduced.into_radix(circuit));
                    circuit.check()?;
                }
                Ok(results)
            })?;
            (columns, row_count) = (self.push_stage(stage), group_count);
        }
        Ok(())
    }

    /// Emits the stage that computes the nodes of `phase`, unless it has no results.
    fn emit_phase(&mut self, phase: usize) -> Result<()> {
        let analysis = self.analysis;
        let nodes = &analysis.phase_nodes[phase];
        let live_out: Vec<_> = nodes
            .iter()
            .copied()
            .filter(|&node| analysis.is_live_out[node])
            .collect();
        let outputs = self.graph.outputs.iter().map(|&(_, node)| node).enumerate();
        let outputs: Vec<_> = outputs
            .filter(|&(_, node)| analysis.node_phases[node] == phase)
            .collect();
        if live_out.is_empty() && outputs.is_empty() {
            return Ok(());
        }
        let row_count = if is_column_phase(phase) {
            analysis.row_count
        } else {
            1
        };
        let stage = Stage::build(row_count, self.style, |circuit| {
            let mut lowering = Lowering {
                circuit,
                nodes: &self.graph.nodes,
                use_counts: &analysis.use_counts,
                values: HashMap::new(),
            };
            for &node in nodes {
                self.lower_node(&mut lowering, node);
                lowering.circuit.check()?;
            }
            let mut radix_value = |node| {
                self.load_if_stored(&mut lowering, node);
                lowering.radix_value(node)
            };
            Ok(StageResults {
                intermediates: live_out.iter().map(|&node| radix_value(node)).collect(),
                outputs: outputs.iter().map(|&(_, node)| radix_value(node)).collect(),
            })
        })?;
        for (&(index, _), list) in outputs.iter().zip(self.list_count + live_out.len()..) {
            self.schedule.output_lists[index] = list;
        }
        let stored = self.push_stage(stage);
        self.stored.extend(live_out.into_iter().zip(stored));
        Ok(())
    }

    fn lower_node(&self, lowering: &mut Lowering<'_>, id: NodeId) {
        let node = &self.graph.nodes[id];
        if let Instruction::Reduce(reduction, _) = node.instruction
            && let Some(residuals) = self.residual_rows.get(&id)
        {
            let mut rows = Vec::new();
            for (column, range) in residuals {
                rows.extend(
                    range
                        .clone()
                        .map(|row| column.load(lowering.circuit, row, 0)),
                );
            }
            let reduced = lower_reduction(lowering.circuit, reduction, node.value_type, rows);
            lowering.values.insert(id, reduced);
        } else {
            for &operand in node.operands() {
                self.load_if_stored(lowering, operand);
            }
            lowering.lower_node(id);
        }
    }

    /// Makes `node` an input of the circuit, if it is a program input or from an earlier phase.
    fn load_if_stored(&self, lowering: &mut Lowering<'_>, node: NodeId) {
        let row_step = usize::from(self.analysis.is_column(node));
        let load = || LoweredValue::Radix(self.stored[&node].load(lowering.circuit, 0, row_step));
        lowering.values.entry(node).or_insert_with(load);
    }

    /// Appends `stage` to the schedule, and returns where its intermediates are stored.
    fn push_stage(&mut self, stage: Stage) -> Vec<StoredValue> {
        let lists = (self.list_count..).zip(stage.intermediates.iter().cloned());
        let stored = lists
            .map(|(list, digits)| StoredValue { list, digits })
            .collect();
        self.list_count += stage.plan.outputs.len();
        self.schedule.stages.push(stage);
        stored
    }
}
