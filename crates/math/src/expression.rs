//! The bytecode that evaluates arithmetic expressions on each row of some matrices.
//!
//! It is an accumulator machine, with one accumulator for each row. An instruction combines the
//! accumulator with one operand. It may then store the accumulator in a *slot* (a temporary variable of
//! that row), and may emit it as the row's next result.
//!
//! An operand is an index into a *source*: the slots, the scalars, or one of the input matrices.

use crate::packed::Packed;
use bytemuck::{Pod, Zeroable};

/// The new value of the accumulator a, given the operand x.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    /// x
    Load,
    /// a + x
    Add,
    /// a - x
    Subtract,
    /// x - a
    SubtractFrom,
    /// a·x
    Multiply,
}

impl Opcode {
    /// Returns the new value of the accumulator.
    #[inline(always)]
    pub fn apply<P: Packed>(self, accumulator: P, operand: P) -> P {
        match self {
            Self::Load => operand,
            Self::Add => accumulator + operand,
            Self::Subtract => accumulator - operand,
            Self::SubtractFrom => operand - accumulator,
            Self::Multiply => accumulator * operand,
        }
    }
}

/// The source ID of the slots.
pub const SLOT_SOURCE: u32 = 0;
/// The source ID of the scalars: constants and parameters, which are equal in all rows.
pub const SCALAR_SOURCE: u32 = 1;
/// The source ID of input matrix 0. Matrix i has the ID `FIRST_MATRIX_SOURCE + i`.
pub const FIRST_MATRIX_SOURCE: u32 = 2;
/// The maximum number of input matrices.
pub const MAX_MATRICES: usize = 16;
/// The maximum number of slots.
pub const MAX_SLOTS: usize = (1 << (32 - SLOT_SHIFT)) - 1;

const SOURCE_SHIFT: u32 = 3;
const RESULT_FLAG: u32 = 1 << 8;
const SLOT_SHIFT: u32 = 9;

/// One bytecode instruction.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Instruction {
    /// Bits 0..3: the opcode. 3..8: the source ID. 8: the result flag. 9..32: the destination slot plus
    /// one, or zero for none.
    bits: u32,
    /// The index of the operand in its source: a slot, a scalar or a column.
    pub operand_index: u32,
}

impl Instruction {
    /// Encodes an instruction. `destination_slot` must be less than [`MAX_SLOTS`].
    pub fn new(
        opcode: Opcode,
        source: u32,
        operand_index: u32,
        destination_slot: Option<u32>,
        is_result: bool,
    ) -> Self {
        let slot_bits = destination_slot.map_or(0, |slot| slot + 1) << SLOT_SHIFT;
        let result_bit = u32::from(is_result) * RESULT_FLAG;
        Self {
            bits: opcode as u32 | source << SOURCE_SHIFT | result_bit | slot_bits,
            operand_index,
        }
    }

    /// Returns the operation on the accumulator and the operand.
    #[inline(always)]
    pub fn opcode(self) -> Opcode {
        match self.bits % (1 << SOURCE_SHIFT) {
            0 => Opcode::Load,
            1 => Opcode::Add,
            2 => Opcode::Subtract,
            3 => Opcode::SubtractFrom,
            _ => Opcode::Multiply,
        }
    }

    /// Returns the source ID of the operand.
    #[inline(always)]
    pub fn source(self) -> u32 {
        (self.bits % RESULT_FLAG) >> SOURCE_SHIFT
    }

    /// Returns the slot in which the instruction stores the new accumulator, if any.
    #[inline(always)]
    pub fn destination_slot(self) -> Option<u32> {
        (self.bits >> SLOT_SHIFT).checked_sub(1)
    }

    /// Returns whether the new accumulator is the row's next result.
    #[inline(always)]
    pub fn is_result(self) -> bool {
        self.bits & RESULT_FLAG != 0
    }
}

/// Maps output row i to row (i + `shift`) mod `rows` of an input matrix, both in natural order.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RowMap {
    /// The height of the input matrix, at least 1.
    pub rows: usize,
    /// The row offset, less than `rows`.
    pub shift: usize,
}

impl RowMap {
    /// Returns the input row for `output_row` of an output with `output_height` rows.
    ///
    /// If `is_bit_reversed`, both row indices are bit-reversed, and both heights must be powers of two.
    #[inline(always)]
    pub fn input_row(
        self,
        output_row: usize,
        output_height: usize,
        is_bit_reversed: bool,
    ) -> usize {
        let reorder = |row: usize, height: usize| {
            if is_bit_reversed {
                row.reverse_bits().unbounded_shr(height.leading_zeros() + 1)
            } else {
                row
            }
        };
        let shifted = reorder(output_row, output_height) + self.shift;
        // The first two cases avoid a 64-bit division, and `checked_rem` avoids a panic path.
        let wrapped = if shifted < self.rows {
            shifted
        } else if self.rows.is_power_of_two() {
            shifted & (self.rows - 1)
        } else {
            shifted.checked_rem(self.rows).unwrap_or(0)
        };
        reorder(wrapped, self.rows)
    }
}
