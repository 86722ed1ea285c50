//! The graph of linear combinations and table lookups that computes one row of the output table, and
//! its batched plan.
//!
//! A *lookup* is a programmable bootstrap with one output. Lookups of the same input share a blind
//! rotation where their tables do not collide (tfhe-rs's many-LUT). A *wire* is a ciphertext of noise
//! level 1: an input or the output of a lookup. A wire's *level* is the number of lookups on the
//! longest path to it.

mod digit;
mod graph;
mod lut;
mod plan;
mod planner;
mod value_set;

pub(crate) use self::{
    digit::{Digit, MAX_NOISE_LEVEL},
    graph::{Circuit, InputLocation, check_wire_count},
    lut::{HALF_UNIT_MODULUS, LUT_SIZE, locate_entry},
    plan::CircuitPlan,
    planner::plan_circuit,
    value_set::ValueSet,
};
