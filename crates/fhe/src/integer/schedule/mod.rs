//! Partitioning of a program into stages, each of which runs one circuit on a number of rows.
//!
//! `phases` assigns each node to a phase between reductions, and `partitioner` emits the stages of each
//! phase. Most programs have one stage. Stages exchange values through numbered lists of ciphertexts:
//! the program's inputs come first, and each stage appends its outputs.

mod partitioner;
mod phases;
mod stage;
mod stored_value;

pub use self::stage::{Cost, Style};
pub(super) use self::{
    partitioner::schedule_program,
    stage::{Schedule, Stage},
};
