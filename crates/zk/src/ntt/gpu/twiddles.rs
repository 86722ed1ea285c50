//! The twiddle factors between the steps of a GPU transform.
//!
//! Before a step, let k be the low bits of the output index that earlier steps have produced, and j the
//! input index masked to the bits that the step consumes. The twiddle factor is (shift·root^k)^j. In
//! that form, the last step would need a table as large as the domain. Two techniques shrink the tables:
//!
//! - The factor that depends on the first bits of k and the last bits of j may be applied in any step
//!   between the two. It moves to an early step, whose table is small. See [`TwiddleSplit`].
//! - A table that is still too large is factored into two, at the cost of a second multiplication.

use super::plan::{RegisterMap, TwiddlePlan, to_position_bits};
use super::tables::{TwiddleTables, max_log_table_len, table_of_ones};
use crate::ntt::parameters::{TransformField, TransformParameters};
use cyclotome_kernels::zk::ntt::{BitField, PowerTable};
use cyclotome_math::ntt::reverse_bits;
use std::array::from_fn;

/// Tables of up to 2^`LOG_SMALL_TABLE_LEN` entries take a negligible share of the L2 cache, and are not
/// shrunk.
const LOG_SMALL_TABLE_LEN: u32 = 16;

/// Moves the factor of the first `k_bits` bits of k and the last `j_bits` bits of j from the last steps
/// to the step that starts with `k_bits` known bits.
#[derive(Clone, Copy)]
struct TwiddleSplit {
    k_bits: u32,
    j_bits: u32,
}

/// Collects the twiddle tables of a transform, step by step.
pub(super) struct TwiddlePlanner<'a, B: TransformField> {
    parameters: &'a TransformParameters<B>,
    split: Option<TwiddleSplit>,
    pub tables: TwiddleTables<B>,
}

impl<'a, B: TransformField> TwiddlePlanner<'a, B> {
    /// Chooses the split. `step_starts` holds the number of known bits of k before each step.
    pub fn new(
        parameters: &'a TransformParameters<B>,
        log_radix: u32,
        step_starts: &[u32],
    ) -> Self {
        let log_len = parameters.log_len;
        // The early step's table grows with `j_bits`, but is read far less often than the last step's.
        let max_log_early_len = log_len
            .saturating_sub(4)
            .clamp(LOG_SMALL_TABLE_LEN, max_log_table_len::<B>());
        let split_at = |&k_bits: &u32| {
            let can_move_from = |start: u32| {
                start >= k_bits + log_radix
                    && start + log_radix > LOG_SMALL_TABLE_LEN
                    && k_bits + log_radix + log_len - start <= max_log_early_len
            };
            let start = step_starts
                .iter()
                .copied()
                .find(|&start| can_move_from(start))?;
            Some(TwiddleSplit {
                k_bits,
                j_bits: log_len - start,
            })
        };
        let mut splits = step_starts
            .iter()
            .filter(|&&k_bits| k_bits > 0)
            .filter_map(split_at);
        let makes_last_table_small =
            |split: &TwiddleSplit| log_len - split.k_bits <= LOG_SMALL_TABLE_LEN;
        let split = splits
            .clone()
            .find(makes_last_table_small)
            .or(splits.next_back());
        Self {
            parameters,
            split,
            tables: TwiddleTables::new(log_radix),
        }
    }

    /// Adds the tables of the twiddle factors for the step that starts with `known_bits` bits of k.
    pub fn add_twiddles(&mut self, known_bits: u32, registers: &RegisterMap) -> Vec<TwiddlePlan> {
        let TransformParameters {
            log_len,
            root,
            shift,
            scale,
            ratio,
            ..
        } = *self.parameters;
        let remaining_bits = log_len - known_bits - registers.stages;
        // The last step also multiplies the outputs by scale·ratio^k.
        let (scale, step_ratio) = if remaining_bits == 0 {
            (scale, ratio)
        } else {
            (B::ONE, B::ONE)
        };
        // A step after the split omits the low bits of k, and the step at the split adds bits of j.
        let first_k_bit = self
            .split
            .filter(|split| log_len - known_bits <= split.j_bits)
            .map_or(0, |split| split.k_bits);
        let moved_j_bits = self
            .split
            .filter(|split| split.k_bits == known_bits)
            .map_or(0, |split| split.j_bits);
        let fits_one_table =
            known_bits - first_k_bit + registers.log_radix <= max_log_table_len::<B>();
        let middle_k_bit = if fits_one_table {
            known_bits
        } else {
            first_k_bit.midpoint(known_bits)
        };

        let factors = [
            (first_k_bit..middle_k_bit, scale, shift, moved_j_bits),
            (middle_k_bit..known_bits, B::ONE, B::ONE, 0),
        ];
        let twiddles = factors
            .into_iter()
            .filter_map(|(k_range, scale, shift, j_bits)| {
                let (k_bits, k_weight) = (k_range.end - k_range.start, 1 << k_range.start);
                let [k, j] = [
                    BitField::new(k_range.start, k_bits),
                    BitField::new(log_len - j_bits, j_bits),
                ]
                .map(|bits| to_position_bits(bits, registers.is_ascending, log_len));
                // The bits of the table's row index have the same order as in the position.
                let (row_bits, [k_offset, j_offset]) = if registers.is_ascending {
                    ([k, j], [0, k_bits])
                } else {
                    ([j, k], [j_bits, 0])
                };
                let scale_ratio = if j_bits > 0 {
                    ratio
                } else {
                    step_ratio.pow(k_weight)
                };
                let table = PowerTable {
                    k: BitField::new(k_offset, k_bits),
                    j: BitField::new(j_offset, j_bits),
                    reverses_k: !registers.is_ascending,
                    scale: [scale, scale_ratio],
                    cross: root,
                    base: [shift, root.pow(k_weight)].map(|base| base.pow(1 << remaining_bits)),
                    exponents: from_fn(|register| registers.input_index(register)),
                };
                self.tables.push(table, row_bits)
            });
        twiddles.collect()
    }

    /// If the step that starts with `known_bits` bits of k is the last, adds the table of the factors
    /// ratio^(i·2^`known_bits`) that its outputs k + i·2^`known_bits` still need.
    pub fn add_output_factors(
        &mut self,
        known_bits: u32,
        registers: &RegisterMap,
    ) -> Option<TwiddlePlan> {
        if known_bits + registers.stages < self.parameters.log_len {
            return None;
        }
        let table = PowerTable {
            base: [self.parameters.ratio.pow(1 << known_bits), B::ONE],
            exponents: from_fn(|register| {
                reverse_bits(registers.butterfly_index(register), registers.stages)
            }),
            ..table_of_ones()
        };
        self.tables.push(table, Default::default())
    }
}
