//! Dead-code elimination, batching by level and slot allocation, from a circuit to its plan.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
};

use super::{
    digit::{Digit, LinearTerms, Wire},
    graph::{Circuit, WireDefinition},
    lut::{LUT_SIZE, LutEntries, LutFunction, SAMPLE_SPACING, compute_bias},
    plan::{BootstrapBatch, CircuitPlan, InputLoad},
};
use crate::Result;

/// The maximum number of bootstraps per row in a batch. A wider level is split into several batches.
const MAX_BATCH_LEN: usize = 4224;

struct BlindRotation {
    input: LinearTerms,
    level: u32,
    entries: LutEntries,
    samples: Vec<ExtractedSample>,
}

struct ExtractedSample {
    wire: Wire,
    /// The offset of the sample extraction, in table entries.
    offset: usize,
    /// The constant that is added after the bootstrap, in multiples of Δ/2.
    bias: i32,
}

impl BlindRotation {
    /// Adds `function` at the first offset where its table entries do not conflict with the existing
    /// ones. Returns `false` if there is no such offset.
    fn try_add_lookup(&mut self, wire: Wire, function: &LutFunction) -> bool {
        let mut offsets = (0..LUT_SIZE).step_by(SAMPLE_SPACING);
        let placement =
            offsets.find_map(|offset| Some((offset, self.entries.try_insert(function, offset)?)));
        if let Some((offset, entries)) = placement {
            let bias = compute_bias(function);
            self.entries = entries;
            self.samples.push(ExtractedSample { wire, offset, bias });
        }
        placement.is_some()
    }
}

/// Plans the wires that `outputs` depend on. Each lookup is scheduled as soon as possible.
pub(crate) fn plan_circuit(circuit: &Circuit, outputs: &[Vec<Digit>]) -> Result<CircuitPlan> {
    circuit.check()?;
    let output_wires = || iter_wires(outputs.iter().flatten().map(|digit| digit.terms));
    let live = find_live_wires(circuit, output_wires());
    let rotations = group_into_rotations(circuit, &live);
    let levels = rotations.chunk_by(|left, right| left.level == right.level);
    let batches: Vec<_> = levels
        .flat_map(|level| level.chunks(MAX_BATCH_LEN))
        .collect();

    let inputs = |batch: usize| iter_wires(batches[batch].iter().map(|rotation| rotation.input));
    let mut last_use = vec![None; circuit.nodes.len()];
    for batch in 0..batches.len() {
        inputs(batch).for_each(|wire| last_use[wire] = Some(batch));
    }
    output_wires().for_each(|wire| last_use[wire] = None);

    let mut planner = Planner {
        slots: vec![0; circuit.nodes.len()],
        ..Planner::default()
    };
    planner.plan_loads(circuit, &live);
    for (index, batch) in batches.iter().enumerate() {
        let dead_wires =
            inputs(index).filter(|&wire| last_use[wire].take_if(|last| *last == index).is_some());
        planner.plan_batch(batch, dead_wires);
    }
    for digits in outputs {
        let sums = digits.iter().map(|digit| (digit.terms, digit.constant));
        let combinations = planner.plan_gather(sums);
        planner.plan.outputs.push(combinations);
    }
    planner.plan.depth = rotations.last().map_or(0, |last| last.level as usize);
    Ok(planner.plan)
}

/// Returns `roots` and all wires that they depend on, in ascending order.
fn find_live_wires(circuit: &Circuit, roots: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut live = vec![false; circuit.nodes.len()];
    roots.for_each(|wire| live[wire] = true);
    for (wire, node) in circuit.nodes.iter().enumerate().rev() {
        if live[wire]
            && let WireDefinition::Lookup(terms, _) = &node.definition
        {
            iter_wires([*terms]).for_each(|wire| live[wire] = true);
        }
    }
    (0..live.len()).filter(|&wire| live[wire]).collect()
}

/// Groups the lookups among `live` into blind rotations, sorted by level.
fn group_into_rotations(circuit: &Circuit, live: &[usize]) -> Vec<BlindRotation> {
    let mut rotations: Vec<BlindRotation> = Vec::new();
    let mut rotations_by_input = HashMap::<LinearTerms, Vec<usize>>::new();
    for &wire in live {
        let node = &circuit.nodes[wire];
        let WireDefinition::Lookup(input, function) = &node.definition else {
            continue;
        };
        let candidates = rotations_by_input.entry(*input).or_default();
        if !(candidates.iter())
            .any(|&index| rotations[index].try_add_lookup(wire as Wire, function))
        {
            let mut rotation = BlindRotation {
                input: *input,
                level: node.level,
                entries: LutEntries::default(),
                samples: Vec::new(),
            };
            // The circuit has checked that each function fits an empty table.
            rotation.try_add_lookup(wire as Wire, function);
            candidates.push(rotations.len());
            rotations.push(rotation);
        }
    }
    rotations.sort_by_key(|rotation| rotation.level);
    rotations
}

fn iter_wires(sums: impl IntoIterator<Item = LinearTerms>) -> impl Iterator<Item = usize> {
    let terms = sums.into_iter().flat_map(LinearTerms::iter);
    terms.map(|(wire, _)| wire as usize)
}

#[derive(Default)]
struct Planner {
    plan: CircuitPlan,
    /// The slot of each wire.
    slots: Vec<usize>,
    free_slots: Vec<usize>,
    index_by_table: HashMap<[u8; LUT_SIZE], u32>,
}

impl Planner {
    fn plan_loads(&mut self, circuit: &Circuit, live: &[usize]) {
        let mut lists = BTreeMap::<_, BTreeMap<_, _>>::new();
        for &wire in live {
            if let WireDefinition::Input(location) = circuit.nodes[wire].definition {
                let inputs = lists.entry((location.list, location.stride)).or_default();
                inputs.insert(location.index, wire);
            }
        }
        for ((list, stride), inputs) in lists {
            let start = inputs.keys().next().map_or(0, |&first| first);
            let end = inputs.keys().next_back().map_or(0, |&last| last + 1);
            let first_combination = self.plan.combinations.len();
            for (index, wire) in inputs {
                self.assign_slot(wire, index - start, 0);
            }
            self.plan.loads.push(InputLoad {
                list,
                source_range: start..end,
                stride,
                combinations: first_combination..self.plan.combinations.len(),
            });
        }
    }

    /// Plans one batch. `dead_wires` have their last use in it, so its outputs can reuse their slots.
    fn plan_batch(&mut self, rotations: &[BlindRotation], dead_wires: impl Iterator<Item = usize>) {
        let gather = self.plan_gather(rotations.iter().map(|rotation| (rotation.input, 0)));
        self.free_slots
            .extend(dead_wires.map(|wire| self.slots[wire]));

        let samples = rotations.iter().flat_map(|rotation| &rotation.samples);
        let offsets = samples.fold(LUT_SIZE, |bits, sample| bits | sample.offset);
        let spacing = 1 << offsets.trailing_zeros();
        let mut table_indices = Vec::new();
        for (index, rotation) in rotations.iter().enumerate() {
            let entry = self.index_by_table.entry(rotation.entries.to_table());
            table_indices.push(*entry.or_insert_with_key(|&table| {
                self.plan.tables.push(table);
                self.plan.tables.len() as u32 - 1
            }));
            for sample in &rotation.samples {
                let source_index = (index * LUT_SIZE + sample.offset) / spacing;
                self.assign_slot(sample.wire as usize, source_index, sample.bias);
            }
        }
        self.plan.batches.push(BootstrapBatch {
            scatter: gather.end..self.plan.combinations.len(),
            gather,
            table_indices,
            sample_count: LUT_SIZE / spacing,
        });
    }

    /// Allocates a slot for `wire`, and plans the copy from `source_index` to it.
    fn assign_slot(&mut self, wire: usize, source_index: usize, half_units: i32) {
        let slot = self.free_slots.pop().unwrap_or(self.plan.slot_count);
        self.plan.slot_count = self.plan.slot_count.max(slot + 1);
        self.slots[wire] = slot;
        self.plan
            .push_combination([(1, source_index)], half_units, slot);
    }

    /// Plans the evaluation of `sums`, given as terms and a constant, to consecutive indices.
    fn plan_gather(&mut self, sums: impl Iterator<Item = (LinearTerms, i32)>) -> Range<usize> {
        let first = self.plan.combinations.len();
        for (target, (terms, constant)) in sums.enumerate() {
            let term = |(wire, coefficient)| (coefficient, self.slots[wire as usize]);
            self.plan
                .push_combination(terms.iter().map(term), 2 * constant, target);
        }
        first..self.plan.combinations.len()
    }
}
