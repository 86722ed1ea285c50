//! Integer programs, simulated and encrypted, against big-integer arithmetic.

mod allocator;
mod clear;
mod encrypted;
mod limits;
mod oracle;
mod parse;
mod typed;
