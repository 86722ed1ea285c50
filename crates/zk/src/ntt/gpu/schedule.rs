//! Splits a transform into passes and steps.
//!
//! Each step consumes the highest remaining bits of the input index, and replaces them in the position
//! by the lowest unknown bits of the output index. For natural-order input the steps descend through the
//! bits of the position and leave bit-reversed output; for bit-reversed input they ascend. If the input
//! and output orders are equal, the first pass stores to bit-reversed positions, and the later passes
//! run in the opposite direction.
//!
//! Throughout, `known_bits` is the number of output index bits that earlier steps have produced.

use super::plan::{PassBitRange, PassPlan, RegisterMap, StepPlan, to_position_bits};
use super::tables::TwiddleTables;
use super::tiling::Tiling;
use super::twiddles::TwiddlePlanner;
use crate::ntt::order::Order;
use crate::ntt::parameters::{TransformField, TransformParameters};
use cyclotome_kernels::zk::ntt::BitField;
use std::array::from_fn;

/// The cost, in the units of [`Tiling::estimate_cost`], of a step below the full radix that needs
/// twiddle factors.
const PARTIAL_STEP_COST: u32 = 25;

/// The passes of a transform and their twiddle tables.
pub(super) struct Schedule<B> {
    pub passes: Vec<PassPlan>,
    pub tables: TwiddleTables<B>,
}

impl<B: TransformField> Schedule<B> {
    /// Plans a transform whose input is zero-padded by a factor of 2^`log_padding`. The first
    /// `log_padding` bits of the output index then need no butterflies.
    pub fn new(parameters: &TransformParameters<B>, log_padding: u32, tiling: &Tiling) -> Self {
        let planner = PassPlanner {
            parameters,
            tiling,
            log_padding,
        };
        let (mut passes, mut known_bits) = (Vec::new(), log_padding);
        for width in planner.choose_pass_widths() {
            let steps = split_into_steps(known_bits, width, tiling.log_radix);
            passes.push((planner.bit_range(known_bits, width), steps));
            known_bits += width;
        }
        let step_starts: Vec<_> = passes
            .iter()
            .flat_map(|(_, steps)| steps.iter().map(|&(known_bits, _)| known_bits))
            .collect();
        let mut twiddles = TwiddlePlanner::new(parameters, tiling.log_radix, &step_starts);
        let passes = passes.into_iter().map(|(range, steps)| {
            let steps = steps.into_iter().map(|(known_bits, stages)| {
                planner.plan_step(known_bits, stages, range, &mut twiddles)
            });
            PassPlan {
                range,
                steps: steps.collect(),
            }
        });
        Self {
            passes: passes.collect(),
            tables: twiddles.tables,
        }
    }
}

/// Returns `(known_bits, stages)` for each step of a pass over `width` bits.
///
/// A step below the full radix goes first, where its extra registers cover bits on which no twiddle
/// factor depends yet.
fn split_into_steps(known_bits: u32, width: u32, log_radix: u32) -> Vec<(u32, u32)> {
    let first_stages = width - width.saturating_sub(1) / log_radix * log_radix;
    let full_steps = (known_bits + first_stages..known_bits + width)
        .step_by(log_radix as usize)
        .map(|known_bits| (known_bits, log_radix));
    [(known_bits, first_stages)]
        .into_iter()
        .chain(full_steps)
        .collect()
}

struct PassPlanner<'a, B: TransformField> {
    parameters: &'a TransformParameters<B>,
    tiling: &'a Tiling,
    log_padding: u32,
}

impl<B: TransformField> PassPlanner<'_, B> {
    /// Returns the range of the pass that produces the next `width` bits of the output index.
    fn bit_range(&self, known_bits: u32, width: u32) -> PassBitRange {
        let parameters = self.parameters;
        let is_first = known_bits == self.log_padding;
        let is_ascending = if is_first {
            parameters.input_order == Order::BitReversed
        } else {
            parameters.output_order == Order::Natural
        };
        PassBitRange {
            bits: to_position_bits(
                BitField::new(known_bits, width),
                is_ascending,
                parameters.log_len,
            ),
            is_ascending,
            reverses_output: is_first && parameters.input_order == parameters.output_order,
        }
    }

    /// Returns the number of bits of each pass, minimizing the estimated cost by dynamic programming.
    fn choose_pass_widths(&self) -> Vec<u32> {
        let (log_len, log_padding) = (self.parameters.log_len, self.log_padding);
        let log_radix = self.tiling.log_radix;
        if log_len - log_padding <= log_radix {
            return vec![log_len - log_padding];
        }
        // For each value of `known_bits`: the minimum cost of the remaining passes, and their widths.
        let mut best: Vec<Option<(u32, Vec<u32>)>> = vec![None; log_len as usize + 1];
        best[log_len as usize] = Some((0, Vec::new()));
        for known_bits in (log_padding..log_len).rev() {
            let candidates = (log_radix..=log_len - known_bits).filter_map(|width| {
                let (later_cost, later_widths) = best[(known_bits + width) as usize].as_ref()?;
                // Only the transform's first step can be partial without an extra twiddle multiplication.
                let penalty = if known_bits > log_padding && width % log_radix != 0 {
                    PARTIAL_STEP_COST
                } else {
                    0
                };
                let cost = self
                    .tiling
                    .estimate_cost(self.bit_range(known_bits, width))?;
                Some((
                    later_cost + penalty + cost,
                    [&[width], &later_widths[..]].concat(),
                ))
            });
            best[known_bits as usize] = candidates.min();
        }
        let (_, widths) = best[log_padding as usize]
            .take()
            .expect("a tile must hold at least two steps");
        widths
    }

    fn plan_step(
        &self,
        known_bits: u32,
        stages: u32,
        range: PassBitRange,
        twiddles: &mut TwiddlePlanner<'_, B>,
    ) -> StepPlan {
        let (parameters, log_radix) = (self.parameters, self.tiling.log_radix);
        let window_width = log_radix.min(range.bits.width());
        let registers = RegisterMap {
            log_radix,
            stages,
            window_width,
            is_ascending: range.is_ascending,
            permutation: parameters.input_permutation,
        };
        let window = BitField::new(known_bits, window_width);
        StepPlan {
            window_offset: to_position_bits(window, range.is_ascending, parameters.log_len)
                .offset(),
            stages,
            input_rows: from_fn(|register| {
                registers.window_row(register, registers.input_index(register))
            }),
            output_rows: from_fn(|register| {
                registers.window_row(register, registers.butterfly_index(register))
            }),
            twiddles: twiddles.add_twiddles(known_bits, &registers),
            output_factors: twiddles.add_output_factors(known_bits, &registers),
        }
    }
}
