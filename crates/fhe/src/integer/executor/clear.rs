//! Simulation of a schedule. A byte in half units models each ciphertext, without noise.

use std::ops::Range;

use crate::{
    Result,
    allocation::reserve_exact,
    integer::{
        circuit::{CircuitPlan, HALF_UNIT_MODULUS, LUT_SIZE, locate_entry},
        schedule::{Schedule, Stage},
    },
};

/// Runs `schedule` on the digits of each input. Returns the digits of all lists, by list number.
pub(crate) fn run_clear(schedule: &Schedule, mut lists: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
    lists.iter_mut().flatten().for_each(|digit| *digit *= 2);
    for stage in &schedule.stages {
        let outputs = run_stage(stage, &lists)?;
        lists.extend(outputs);
    }
    lists
        .iter_mut()
        .flatten()
        .for_each(|half_units| *half_units /= 2);
    Ok(lists)
}

fn run_stage(stage: &Stage, lists: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
    let plan = &stage.plan;
    let mut outputs = vec![Vec::new(); plan.outputs.len()];
    for (output, combinations) in outputs.iter_mut().zip(&plan.outputs) {
        let len = stage.row_count.saturating_mul(combinations.len());
        reserve_exact(output, len)?;
        output.resize(len, 0);
    }
    let (mut arena, mut inputs, mut samples) = (vec![0; plan.slot_count], Vec::new(), Vec::new());
    for row in 0..stage.row_count {
        for load in &plan.loads {
            let list = &lists[load.list][load.source_range.start + row * load.stride..];
            run_combinations(plan, &load.combinations, list, &mut arena);
        }
        for batch in &plan.batches {
            inputs.resize(batch.table_indices.len(), 0);
            run_combinations(plan, &batch.gather, &arena, &mut inputs);
            samples.clear();
            for (&input, &table) in inputs.iter().zip(&batch.table_indices) {
                for offset in (0..LUT_SIZE as i32).step_by(LUT_SIZE / batch.sample_count) {
                    let (entry, sign) = locate_entry(i32::from(input / 2) + offset);
                    let half_units = sign * i32::from(plan.tables[table as usize][entry]);
                    samples.push(half_units.rem_euclid(HALF_UNIT_MODULUS) as u8);
                }
            }
            run_combinations(plan, &batch.scatter, &samples, &mut arena);
        }
        for (combinations, output) in plan.outputs.iter().zip(&mut outputs) {
            run_combinations(
                plan,
                combinations,
                &arena,
                &mut output[row * combinations.len()..],
            );
        }
    }
    Ok(outputs)
}

fn run_combinations(plan: &CircuitPlan, range: &Range<usize>, source: &[u8], target: &mut [u8]) {
    for combination in &plan.combinations[range.clone()] {
        let terms = plan.terms[combination.terms.clone()].iter();
        let sum: i32 = terms
            .map(|&(coefficient, index)| coefficient * i32::from(source[index]))
            .sum();
        target[combination.target_index] =
            (sum + combination.half_units).rem_euclid(HALF_UNIT_MODULUS) as u8;
    }
}
