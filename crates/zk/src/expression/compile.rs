//! Compiles an expression graph to the bytecode of [`cyclotome_math::expression`].
//!
//! Scheduling evaluates each result depth-first, starting with the operand that has the higher
//! Sethi-Ullman number. Slot allocation then assigns a slot to each computed value that a later
//! instruction reads, and frees it at the last read. Leaves take no slot: each use loads them again.

use super::program::{ColumnId, Program};
use crate::{Error, Result};
use cyclotome_math::expression::{
    FIRST_MATRIX_SOURCE, Instruction, MAX_MATRICES, MAX_SLOTS, Opcode, SCALAR_SOURCE, SLOT_SOURCE,
};
use cyclotome_math::field::Field;
use std::cmp::{Ordering, Reverse};

/// The exclusive upper bound on the indices of nodes, parameters and columns.
const INDEX_LIMIT: usize = 1 << 30;

/// A node of an expression graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node<F> {
    Column(ColumnId),
    Parameter(usize),
    Constant(F),
    /// An addition, subtraction or multiplication, with the indices of its left and right operand.
    Binary(Opcode, usize, usize),
}

/// An instruction before slot allocation, which refers to values by node index.
struct ScheduledInstruction {
    opcode: Opcode,
    operand: usize,
    /// The node whose value the accumulator holds afterwards.
    output: usize,
    is_result: bool,
}

/// An entry of the scheduler's explicit stack. A long sum is a deep graph, on which recursion would overflow.
enum ScheduleTask {
    /// Bring the value of this node into the accumulator.
    Evaluate(usize),
    /// The accumulator holds `first`, an operand of `node`. Make the other operand available.
    EvaluateSecond { node: usize, first: usize },
    /// The accumulator holds one operand of `node`. Combine it with `other`, which is available.
    Combine { node: usize, other: usize },
}

/// Returns each node's Sethi-Ullman number: how many values are live at once while it is evaluated.
fn compute_sethi_ullman_numbers<F>(nodes: &[Node<F>]) -> Vec<u32> {
    let mut numbers: Vec<u32> = Vec::with_capacity(nodes.len());
    for node in nodes {
        numbers.push(match *node {
            Node::Binary(_, left, right) => match numbers[left].cmp(&numbers[right]) {
                Ordering::Equal => numbers[left] + 1,
                _ => numbers[left].max(numbers[right]),
            },
            _ => 0,
        });
    }
    numbers
}

/// Orders the instructions that compute the nodes `results`. Each node is computed at most once.
fn schedule_instructions<F>(nodes: &[Node<F>], results: &[usize]) -> Vec<ScheduledInstruction> {
    // A node's cost is its Sethi-Ullman number, or 0 once it is available: a leaf, or already computed.
    let mut costs = compute_sethi_ullman_numbers(nodes);
    let unpack_binary = |node: usize| match nodes[node] {
        Node::Binary(opcode, left, right) => (opcode, left, right),
        _ => unreachable!("a leaf is always available"),
    };
    let new_instruction = |opcode, operand, output| ScheduledInstruction {
        opcode,
        operand,
        output,
        is_result: false,
    };
    let (mut schedule, mut stack) = (Vec::new(), Vec::new());
    for &result in results {
        stack.push(ScheduleTask::Evaluate(result));
        while let Some(task) = stack.pop() {
            match task {
                ScheduleTask::Evaluate(node) if costs[node] == 0 => {
                    schedule.push(new_instruction(Opcode::Load, node, node));
                }
                ScheduleTask::Evaluate(node) => {
                    let (_, left, right) = unpack_binary(node);
                    let first = if costs[right] > costs[left] {
                        right
                    } else {
                        left
                    };
                    stack.push(ScheduleTask::EvaluateSecond { node, first });
                    stack.push(ScheduleTask::Evaluate(first));
                }
                ScheduleTask::EvaluateSecond { node, first } => {
                    let (_, left, right) = unpack_binary(node);
                    let second = if first == left { right } else { left };
                    if costs[second] == 0 {
                        stack.push(ScheduleTask::Combine {
                            node,
                            other: second,
                        });
                    } else {
                        stack.push(ScheduleTask::Combine { node, other: first });
                        stack.push(ScheduleTask::Evaluate(second));
                    }
                }
                ScheduleTask::Combine { node, other } => {
                    let opcode = match unpack_binary(node) {
                        (Opcode::Subtract, _, right) if right != other => Opcode::SubtractFrom,
                        (opcode, ..) => opcode,
                    };
                    schedule.push(new_instruction(opcode, other, node));
                    costs[node] = 0;
                }
            }
        }
        let last = schedule
            .last_mut()
            .expect("each result emits an instruction");
        last.is_result = true;
    }
    schedule
}

/// Returns the slot of each computed node that is read as an operand, and the number of slots.
///
/// Slots are numbered by decreasing access count, because a GPU keeps only the first in shared memory.
fn allocate_slots<F>(
    nodes: &[Node<F>],
    schedule: &[ScheduledInstruction],
) -> (Vec<Option<u32>>, usize) {
    let mut remaining_reads = vec![0_usize; nodes.len()];
    for &ScheduledInstruction { operand, .. } in schedule {
        remaining_reads[operand] += usize::from(matches!(nodes[operand], Node::Binary(..)));
    }
    let mut slots = vec![None::<u32>; nodes.len()];
    let (mut free_slots, mut access_counts) = (Vec::new(), Vec::new());
    for &ScheduledInstruction {
        opcode,
        operand,
        output,
        ..
    } in schedule
    {
        if let Some(slot) = slots[operand] {
            remaining_reads[operand] -= 1;
            free_slots.extend((remaining_reads[operand] == 0).then_some(slot));
        }
        if opcode != Opcode::Load && remaining_reads[output] > 0 {
            let slot = free_slots.pop().unwrap_or(access_counts.len() as u32);
            access_counts.resize(access_counts.len().max(slot as usize + 1), 0);
            access_counts[slot as usize] += 1 + remaining_reads[output];
            slots[output] = Some(slot);
        }
    }
    let mut sorted_slots: Vec<_> = (0..access_counts.len()).collect();
    sorted_slots.sort_by_key(|&slot| Reverse(access_counts[slot]));
    let mut ranks = vec![0; access_counts.len()];
    for (rank, slot) in (0..).zip(sorted_slots) {
        ranks[slot] = rank;
    }
    for slot in slots.iter_mut().flatten() {
        *slot = ranks[*slot as usize];
    }
    (slots, ranks.len())
}

/// Returns `index` as a `u32`, or [`Error::ProgramTooLarge`] unless it is less than `limit`.
fn check_index(what: &'static str, index: usize, limit: usize) -> Result<u32> {
    if index < limit {
        Ok(index as u32)
    } else {
        Err(Error::ProgramTooLarge { what, limit })
    }
}

/// Compiles the nodes at the indices `results`. `nodes` must be in topological order.
pub(super) fn compile_program<F: Field>(
    nodes: &[Node<F>],
    results: &[usize],
) -> Result<Program<F>> {
    check_index("nodes", nodes.len().saturating_sub(1), INDEX_LIMIT)?;
    let schedule = schedule_instructions(nodes, results);
    let (slots, slot_count) = allocate_slots(nodes, &schedule);
    check_index("live values", slot_count.saturating_sub(1), MAX_SLOTS)?;

    let mut program = Program {
        instructions: Vec::new(),
        operand_tiles: Vec::new(),
        columns: Vec::new(),
        // A GPU pads its instruction groups with additions of this zero.
        constants: vec![F::ZERO],
        parameter_count: 0,
        slot_count,
        result_count: results.len(),
    };
    // The scalar index of each constant and the CPU tile index of each column, in order of first use.
    let mut leaf_indices = vec![None; nodes.len()];
    for instruction in &schedule {
        let leaf_index = &mut leaf_indices[instruction.operand];
        match nodes[instruction.operand] {
            Node::Constant(value) if leaf_index.is_none() => {
                *leaf_index = Some(program.constants.len() as u32);
                program.constants.push(value);
            }
            Node::Column(column) if leaf_index.is_none() => {
                *leaf_index = Some((slot_count + program.columns.len()) as u32);
                program.columns.push(column);
            }
            Node::Parameter(index) => {
                check_index("parameters", index, INDEX_LIMIT)?;
                program.parameter_count = program.parameter_count.max(index + 1);
            }
            _ => {}
        }
    }
    for &ScheduledInstruction {
        opcode,
        operand,
        output,
        is_result,
    } in &schedule
    {
        let storage_index = leaf_indices[operand].or(slots[operand]).unwrap_or(0);
        let (source, operand_index) = match nodes[operand] {
            Node::Binary(..) => (SLOT_SOURCE, storage_index),
            Node::Constant(_) => (SCALAR_SOURCE, storage_index),
            Node::Parameter(index) => (SCALAR_SOURCE, (program.constants.len() + index) as u32),
            Node::Column(ColumnId { input, column }) => (
                FIRST_MATRIX_SOURCE + check_index("inputs", input, MAX_MATRICES)?,
                check_index("columns", column, INDEX_LIMIT)?,
            ),
        };
        let destination = slots[output].filter(|_| opcode != Opcode::Load);
        let instruction = Instruction::new(opcode, source, operand_index, destination, is_result);
        program.instructions.push(instruction);
        program.operand_tiles.push(storage_index);
    }
    Ok(program)
}
