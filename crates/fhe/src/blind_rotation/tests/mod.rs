//! Blind rotations under uniformly random keys.

mod case;
mod equivalence;
mod launch_limit;
mod reference;
mod validation;
