//! Lowering of one node at a time, which keeps sums in carry-save form for as long as possible.

use std::collections::HashMap;

use super::binary::{lower_predicate, lower_shift};
use crate::{
    ValueType,
    integer::{
        arithmetic::{
            bitwise::map_digit_pairs,
            carry_save::CarrySaveSum,
            compare::min_or_max,
            divide::divide,
            multiply::multiply,
            radix::{RadixInteger, constant_integer, resize, select},
            sign::abs,
        },
        circuit::{Circuit, Digit},
        encoding::{digit_count, digit_degree},
        ir::{Binary, Instruction, Node, NodeId, Reduction, Unary},
    },
};

/// The value of a node in a circuit.
pub(crate) enum LoweredValue {
    Radix(RadixInteger),
    /// Carry propagation is deferred, since more operands may be added.
    CarrySave(CarrySaveSum),
}

impl LoweredValue {
    pub fn into_radix(self, circuit: &mut Circuit) -> RadixInteger {
        match self {
            Self::Radix(integer) => integer,
            Self::CarrySave(sum) => sum.propagate_carries(circuit),
        }
    }
}

/// A circuit under construction, and the values of the nodes lowered so far.
pub(crate) struct Lowering<'a> {
    pub circuit: &'a mut Circuit,
    pub nodes: &'a [Node],
    /// The number of uses of each node.
    pub use_counts: &'a [usize],
    pub values: HashMap<NodeId, LoweredValue>,
}

impl Lowering<'_> {
    /// Returns the digits of the already lowered `node`, and propagates its carries if necessary.
    pub fn radix_value(&mut self, node: NodeId) -> RadixInteger {
        let integer = self.take_value(node).into_radix(self.circuit);
        self.values
            .insert(node, LoweredValue::Radix(integer.clone()));
        integer
    }

    /// Returns `node` in carry-save form. A sum with several uses is propagated once, for all.
    fn carry_save_value(&mut self, node: NodeId) -> CarrySaveSum {
        match self.take_value(node) {
            // Moved, not cloned: retaining each partial sum of a chain would take quadratic memory.
            LoweredValue::CarrySave(sum) if self.use_counts[node] == 1 => sum,
            value => {
                self.values.insert(node, value);
                CarrySaveSum::from_integer(&self.radix_value(node))
            }
        }
    }

    fn take_value(&mut self, node: NodeId) -> LoweredValue {
        (self.values.remove(&node)).expect("operands are lowered before their uses")
    }

    /// Lowers a row-wise `node`, whose operands must be in [`values`](Self::values).
    pub fn lower_node(&mut self, node: NodeId) {
        use LoweredValue::{CarrySave, Radix};
        let Node {
            instruction,
            value_type,
        } = self.nodes[node];
        let digit_count = digit_count(value_type);
        let value = match instruction {
            Instruction::Constant(bits) => Radix(constant_integer(bits, digit_count)),
            Instruction::Unary(Unary::Neg, operand) => {
                CarrySave(self.carry_save_value(operand).negate())
            }
            Instruction::Unary(Unary::Not, operand) => {
                let complement =
                    |digit: Digit| digit.negate().plus(digit_degree(value_type).into());
                Radix(
                    self.radix_value(operand)
                        .into_iter()
                        .map(complement)
                        .collect(),
                )
            }
            Instruction::Unary(Unary::Abs, operand) => {
                let integer = self.radix_value(operand);
                CarrySave(abs(self.circuit, &integer))
            }
            Instruction::Binary(operation @ (Binary::Add | Binary::Sub), operands) => {
                let [left, mut right] = operands.map(|operand| self.carry_save_value(operand));
                if operation == Binary::Sub {
                    right = right.negate();
                }
                CarrySave(left.plus(right))
            }
            Instruction::Binary(operation, operands) => self.lower_binary(operation, operands),
            Instruction::Select(operands) => {
                let [flag, if_true, if_false] = operands.map(|operand| self.radix_value(operand));
                Radix(select(self.circuit, flag[0], &if_true, &if_false))
            }
            Instruction::Cast(operand) => {
                let integer = self.radix_value(operand);
                let is_signed = is_signed(self.nodes[operand].value_type);
                Radix(resize(self.circuit, &integer, is_signed, digit_count))
            }
            // The operand is a single value. `lower_reduction` handles columns.
            Instruction::Reduce(_, operand) => Radix(self.radix_value(operand)),
            Instruction::Input(_) => unreachable!("inputs are loaded, not lowered"),
        };
        self.values.insert(node, value);
    }

    /// Lowers an operation other than addition and subtraction.
    fn lower_binary(&mut self, operation: Binary, operands: [NodeId; 2]) -> LoweredValue {
        use LoweredValue::{CarrySave, Radix};
        let signedness = operands.map(|operand| is_signed(self.nodes[operand].value_type));
        let [left, right] = &operands.map(|operand| self.radix_value(operand));
        let (circuit, is_signed) = (&mut *self.circuit, signedness[0]);
        match operation {
            Binary::Mul => CarrySave(multiply(circuit, left, right, left.len())),
            Binary::Div => CarrySave(divide(circuit, left, right, is_signed).quotient),
            Binary::Rem => CarrySave(divide(circuit, left, right, is_signed).remainder),
            Binary::And => Radix(map_digit_pairs(circuit, left, right, |a, b| a & b)),
            Binary::Or => Radix(map_digit_pairs(circuit, left, right, |a, b| a | b)),
            Binary::Xor => Radix(map_digit_pairs(circuit, left, right, |a, b| a ^ b)),
            Binary::Min => Radix(min_or_max(circuit, left, right, is_signed, false)),
            Binary::Max => Radix(min_or_max(circuit, left, right, is_signed, true)),
            _ if operation.is_shift() => {
                Radix(lower_shift(circuit, operation, left, right, signedness))
            }
            _ => Radix(vec![lower_predicate(
                circuit, operation, left, right, is_signed,
            )]),
        }
    }
}

/// Lowers `reduction` over `rows`, which must not be empty unless it is a sum.
pub(crate) fn lower_reduction(
    circuit: &mut Circuit,
    reduction: Reduction,
    value_type: ValueType,
    mut rows: Vec<RadixInteger>,
) -> LoweredValue {
    if reduction == Reduction::Sum {
        let mut sum = CarrySaveSum::zero(digit_count(value_type));
        rows.iter().for_each(|row| sum.add(row, 0));
        return LoweredValue::CarrySave(sum);
    }
    let (is_signed, is_max) = (is_signed(value_type), reduction == Reduction::Max);
    while rows.len() > 1 {
        let reduce_pair = |pair: &[RadixInteger]| match pair {
            [left, right] => min_or_max(circuit, left, right, is_signed, is_max),
            _ => pair.concat(),
        };
        rows = rows.chunks(2).map(reduce_pair).collect();
    }
    LoweredValue::Radix(rows.concat())
}

fn is_signed(value_type: ValueType) -> bool {
    matches!(value_type, ValueType::Signed(_))
}
