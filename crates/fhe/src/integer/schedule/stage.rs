//! Stages, their cost model, and the choice of a circuit style for each.

use crate::{
    Result,
    integer::{
        arithmetic::radix::{RadixInteger, clean_integer},
        circuit::{Circuit, CircuitPlan, ValueSet, plan_circuit},
    },
};

/// The latency of one level in the cost model of [`Style::Auto`], as a number of batched bootstraps.
/// It is between the values for the classic and the multi-bit parameter set on an H100.
const LEVEL_COST: u64 = 64;

/// Selects whether circuits minimize depth or the number of bootstraps.
///
/// All styles compute the same values, but their ciphertexts differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Style {
    /// Picks the style that is estimated to be faster on a large GPU. The choice depends only on the
    /// program and the input heights, so all devices produce the same bytes.
    #[default]
    Auto,
    /// Minimizes depth, and so latency, for few rows on a GPU.
    #[doc(alias = "latency")]
    Shallow,
    /// Minimizes the number of bootstraps, for throughput on many rows or few processors.
    #[doc(alias = "throughput")]
    Frugal,
}

/// The number of bootstraps and the depth of one run of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// The number of bootstraps over all rows. Lookups that share a blind rotation count as one.
    pub bootstraps: u64,
    /// The number of levels: sequential bootstraps on the critical path.
    pub depth: usize,
}

/// A program compiled for given input heights.
pub(crate) struct Schedule {
    pub stages: Vec<Stage>,
    /// The list that holds each output of the program.
    pub output_lists: Vec<usize>,
}

impl Schedule {
    pub fn cost(&self) -> Cost {
        let costs = || self.stages.iter().map(Stage::cost);
        Cost {
            bootstraps: costs().fold(0, |sum, cost| cost.bootstraps.saturating_add(sum)),
            depth: costs().map(|cost| cost.depth).sum(),
        }
    }
}

/// One circuit, applied to `row_count` rows.
pub(crate) struct Stage {
    pub row_count: usize,
    pub plan: CircuitPlan,
    /// The possible values of each digit of each intermediate. They are the plan's first outputs.
    pub intermediates: Vec<Vec<ValueSet>>,
}

/// The results of a stage's circuit.
#[derive(Default)]
pub(super) struct StageResults {
    /// Values for later stages. Their constant digits are not stored.
    pub intermediates: Vec<RadixInteger>,
    /// Outputs of the program, stored with all their digits.
    pub outputs: Vec<RadixInteger>,
}

impl Stage {
    /// Builds the stage whose circuit `lower` constructs. [`Style::Auto`] calls `lower` twice.
    pub(super) fn build(
        row_count: usize,
        style: Style,
        lower: impl Fn(&mut Circuit) -> Result<StageResults>,
    ) -> Result<Self> {
        let build_circuit = |is_shallow| {
            let mut circuit = Circuit::new(is_shallow);
            let results = lower(&mut circuit)?;
            Self::from_circuit(row_count, circuit, &results)
        };
        match style {
            Style::Shallow => build_circuit(true),
            Style::Frugal => build_circuit(false),
            Style::Auto => {
                let frugal = build_circuit(false)?;
                // The shallow circuit may exceed the size limit although the frugal one does not.
                let is_faster = |shallow: &Self| shallow.estimated_time() < frugal.estimated_time();
                Ok(build_circuit(true).ok().filter(is_faster).unwrap_or(frugal))
            }
        }
    }

    fn from_circuit(
        row_count: usize,
        mut circuit: Circuit,
        results: &StageResults,
    ) -> Result<Self> {
        let integers = results.intermediates.iter().chain(&results.outputs);
        let mut integers: Vec<_> = integers
            .map(|integer| clean_integer(&mut circuit, integer))
            .collect();
        let mut intermediates = Vec::new();
        for integer in &mut integers[..results.intermediates.len()] {
            intermediates.push(integer.iter().map(|digit| digit.values).collect());
            integer.retain(|digit| digit.as_constant().is_none());
        }
        Ok(Self {
            row_count,
            plan: plan_circuit(&circuit, &integers)?,
            intermediates,
        })
    }

    fn cost(&self) -> Cost {
        Cost {
            bootstraps: (self.plan.bootstrap_count() as u64).saturating_mul(self.row_count as u64),
            depth: if self.row_count == 0 {
                0
            } else {
                self.plan.depth
            },
        }
    }

    /// Returns the modelled run time, as a number of batched bootstraps.
    fn estimated_time(&self) -> u64 {
        let Cost { bootstraps, depth } = self.cost();
        bootstraps.saturating_add(LEVEL_COST * depth as u64)
    }
}
