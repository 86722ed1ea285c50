//! Radix-4 integer algorithms, each written once against a [`Circuit`](super::circuit::Circuit).
//!
//! A clear operand is an integer of constant digits, which the circuit folds. In a shallow circuit,
//! carry propagation and comparisons use trees instead of sequential chains.

pub(super) mod bitwise;
pub(super) mod carry_save;
mod column_sum;
pub(super) mod compare;
pub(super) mod divide;
pub(super) mod multiply;
pub(super) mod overflow;
pub(super) mod radix;
pub(super) mod shift;
pub(super) mod sign;
mod sign_tree;
