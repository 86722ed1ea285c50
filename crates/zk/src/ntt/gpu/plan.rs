//! The passes and steps of a GPU transform, independent of any matrix.

use cyclotome_kernels::zk::ntt::BitField;
use cyclotome_math::ntt::{InputPermutation, MAX_RADIX, reverse_bits};
use std::array::from_fn;

/// The bits of the position that a pass transforms, and the direction in which it does.
#[derive(Clone, Copy)]
pub(super) struct PassBitRange {
    pub bits: BitField,
    /// Whether the steps proceed from the low bits to the high bits.
    pub is_ascending: bool,
    /// Whether the pass stores to bit-reversed positions.
    pub reverses_output: bool,
}

impl PassBitRange {
    /// Returns whether adjacent outputs differ in the top bits of the position, which the pass does not
    /// transform. A tile must then include those bits to coalesce its stores.
    pub fn needs_top_bits(self) -> bool {
        self.is_ascending && self.reverses_output
    }
}

/// One round trip of the matrix through global memory.
pub(super) struct PassPlan {
    pub range: PassBitRange,
    pub steps: Vec<StepPlan>,
}

/// One radix-2^`stages` step in registers.
pub(super) struct StepPlan {
    /// The lowest position bit of the register window.
    pub window_offset: u32,
    pub stages: u32,
    /// The value of the window's bits for each register, before the step.
    pub input_rows: [u32; MAX_RADIX],
    /// The value of the window's bits for each register, after the step.
    pub output_rows: [u32; MAX_RADIX],
    /// Up to two tables of twiddle factors to apply before the butterflies.
    pub twiddles: Vec<TwiddlePlan>,
    /// A table of factors to apply after the butterflies.
    pub output_factors: Option<TwiddlePlan>,
}

/// The kernel's [`Twiddles`](cyclotome_kernels::zk::ntt::Twiddles), with an offset in place of the address.
#[derive(Clone, Copy)]
pub(super) struct TwiddlePlan {
    /// The index of the table's first element in the buffer of all tables.
    pub offset: usize,
    pub row_bits: [BitField; 2],
    pub scales_first_register: bool,
}

impl PassPlan {
    /// Returns a pass without butterflies that bit-reverses 2^`log_len` rows.
    pub fn bit_reversal(log_len: u32, log_radix: u32) -> Self {
        let width = log_len.min(5);
        let window_width = log_radix.min(width);
        let range = PassBitRange {
            bits: BitField::new(log_len - width, width),
            is_ascending: false,
            reverses_output: true,
        };
        let rows = from_fn(|register| register as u32 >> (log_radix - window_width));
        let step = StepPlan {
            window_offset: log_len - window_width,
            stages: 0,
            input_rows: rows,
            output_rows: rows,
            twiddles: Vec::new(),
            output_factors: None,
        };
        Self {
            range,
            steps: vec![step],
        }
    }
}

/// Returns the bits of a `log_len`-bit position that hold the bits `index_bits` of the output index.
pub(super) fn to_position_bits(index_bits: BitField, is_ascending: bool, log_len: u32) -> BitField {
    if is_ascending {
        index_bits
    } else {
        BitField::new(log_len - index_bits.end(), index_bits.width())
    }
}

/// The assignment of a thread's 2^`log_radix` registers to the inputs and outputs of one step.
///
/// The registers hold 2^(`log_radix` - `stages`) interleaved transforms. If the register window is
/// narrower than `log_radix` bits, several registers hold the same row.
pub(super) struct RegisterMap {
    pub log_radix: u32,
    pub stages: u32,
    pub window_width: u32,
    pub is_ascending: bool,
    pub permutation: InputPermutation,
}

impl RegisterMap {
    /// Returns the index of `register` within its transform of 2^`stages` points.
    pub fn butterfly_index(&self, register: usize) -> u32 {
        (register as u32 % (1 << self.log_radix)) >> (self.log_radix - self.stages)
    }

    /// Returns the index of the input that `register` holds, within the same transform.
    pub fn input_index(&self, register: usize) -> u32 {
        self.permutation
            .source_index(self.butterfly_index(register), self.stages)
    }

    /// Returns the value of the window's bits for point `index` of the transform that `register` is in.
    pub fn window_row(&self, register: usize, index: u32) -> u32 {
        let interleave_bits = self.log_radix - self.stages;
        let row = ((index << interleave_bits) + register as u32 % (1 << interleave_bits))
            >> (self.log_radix - self.window_width);
        if self.is_ascending {
            reverse_bits(row, self.window_width)
        } else {
            row
        }
    }
}
