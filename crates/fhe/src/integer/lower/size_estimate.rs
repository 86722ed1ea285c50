//! A low estimate of circuit size, which rejects oversized programs without lowering them.
//!
//! It counts only multiplications and divisions of encrypted operands, whose size is quadratic in the
//! width. It does not detect operands that cancel algebraically, as in `(a + b) - (b + a)`.

use std::collections::HashSet;

use crate::integer::{
    encoding::digit_count,
    ir::{Binary, Instruction, Node, NodeId},
};

/// A low estimate of the wires per pair of operand digits, in either style and for either operation.
const WIRES_PER_DIGIT_PAIR: usize = 3;

/// Estimates the wires that each node adds to its circuit. Nodes with a use count of 0 add none.
pub(crate) fn estimate_wire_counts(nodes: &[Node], use_counts: &[usize]) -> Vec<usize> {
    let widths = encrypted_widths(nodes);
    // `a * b` shares its wires with `b * a` and its overflow flag, and `a / b` with `a % b`.
    let mut counted = HashSet::new();
    let estimate = |(node, &use_count): (&Node, &usize)| {
        let Instruction::Binary(operation, [left, right]) = node.instruction else {
            return 0;
        };
        let key = match operation {
            Binary::Mul | Binary::MulOverflows => (Binary::Mul, left.min(right), left.max(right)),
            Binary::Div | Binary::Rem => (Binary::Div, left, right),
            _ => return 0,
        };
        if use_count == 0 || !counted.insert(key) {
            return 0;
        }
        let digit_count = digit_count(nodes[left].value_type);
        let pairs_at = |position: usize| widths[right].min(digit_count - position);
        let pair_count: usize = (0..widths[left]).map(pairs_at).sum();
        // A square has each partial product twice.
        WIRES_PER_DIGIT_PAIR * pair_count / if left == right { 2 } else { 1 }
    };
    nodes.iter().zip(use_counts).map(estimate).collect()
}

/// Returns how many low digits of each node are known to be encrypted, or 0 where constant folding may
/// apply.
fn encrypted_widths(nodes: &[Node]) -> Vec<usize> {
    use Binary::*;
    let mut widths: Vec<usize> = Vec::with_capacity(nodes.len());
    for node in nodes {
        let digit_count = digit_count(node.value_type);
        let is_odd_constant = |id: NodeId| matches!(nodes[id].instruction, Instruction::Constant(bits) if bits.bit(0));
        widths.push(match node.instruction {
            Instruction::Input(_) => digit_count,
            Instruction::Constant(_) => 0,
            Instruction::Unary(_, operand)
            | Instruction::Cast(operand)
            | Instruction::Reduce(_, operand) => widths[operand].min(digit_count),
            Instruction::Select([_, if_true, if_false]) => widths[if_true].min(widths[if_false]),
            Instruction::Binary(operation, [left, right]) => match operation {
                Sub | Xor | Div | Rem if left == right => 0,
                Add | Sub | Xor => widths[left].max(widths[right]),
                Mul if is_odd_constant(left) || is_odd_constant(right) => {
                    widths[left].max(widths[right])
                }
                Mul | Div | Rem | And | Or | Min | Max => widths[left].min(widths[right]),
                _ => 0,
            },
        });
    }
    widths
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::integer::{
        arithmetic::{divide::divide, multiply::multiply},
        circuit::{Circuit, Digit, InputLocation, ValueSet},
        ir::Builder,
    };

    #[test]
    fn the_estimate_does_not_exceed_the_wire_count() {
        for (operation, is_square) in [
            (Binary::Mul, false),
            (Binary::Mul, true),
            (Binary::Div, false),
        ] {
            for (bits, is_shallow) in [(8, false), (32, true), (256, false), (256, true)] {
                let (builder, value_type) = (Builder::new(), crate::ValueType::Unsigned(bits));
                let lists = [0, usize::from(!is_square)];
                let [left, right] =
                    lists.map(|list| builder.input_of(&list.to_string(), value_type).unwrap());
                left.binary(operation, right).unwrap();
                let nodes = builder.into_graph().unwrap().nodes;
                let estimate: usize = estimate_wire_counts(&nodes, &[1; 3]).iter().sum();

                let circuit = &mut Circuit::new(is_shallow);
                let [left, right]: [Vec<Digit>; 2] = lists.map(|list| {
                    let location = |index| InputLocation {
                        list,
                        stride: 0,
                        index,
                    };
                    (0..digit_count(value_type))
                        .map(|index| circuit.add_input(location(index), ValueSet::new(0..4)))
                        .collect()
                });
                let result = match operation {
                    Binary::Mul => multiply(circuit, &left, &right, left.len()),
                    _ => divide(circuit, &left, &right, false).quotient,
                };
                result.propagate_carries(circuit);
                let actual = circuit.wire_count();
                assert!(
                    (1..=actual).contains(&estimate),
                    "{operation:?} of u{bits}: estimated {estimate}, got {actual}"
                );
            }
        }
    }
}
