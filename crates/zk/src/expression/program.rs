//! The output of the expression compiler.

use cyclotome_math::expression::Instruction;

/// A compiled list of expressions, which runs on any device. [`Graph::compile`](super::Graph::compile) creates it.
#[derive(Clone, Debug)]
pub struct Program<F> {
    /// An instruction reads a slot only after an earlier instruction has stored it.
    pub(super) instructions: Vec<Instruction>,
    /// For the CPU, the index of each instruction's operand among the slots followed by `columns`.
    /// Unused for scalar operands.
    pub(super) operand_tiles: Vec<u32>,
    /// Each column that the program reads, once.
    pub(super) columns: Vec<ColumnId>,
    /// The scalars that precede the parameters. The first is zero.
    pub(super) constants: Vec<F>,
    pub(super) parameter_count: usize,
    pub(super) slot_count: usize,
    pub(super) result_count: usize,
}

/// A column of one of a program's input matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColumnId {
    pub input: usize,
    pub column: usize,
}
