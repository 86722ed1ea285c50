//! Compiles the constraints of one AIR, and evaluates their quotient polynomial on a device.

pub mod constraints;
mod inputs;
pub mod quotient;
mod translate;
