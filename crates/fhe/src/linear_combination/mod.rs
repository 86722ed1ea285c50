//! Linear combinations of LWE ciphertexts: a clear constant plus integer multiples of ciphertexts.
//!
//! `operations` has the public methods, which validate degrees and noise levels. [`DeviceCombinations`]
//! evaluates validated combinations, for those methods and for integer programs.

mod cpu;
mod dispatch;
mod gpu;
mod layout;
mod operations;

pub(crate) use dispatch::DeviceCombinations;
pub(crate) use layout::RowLayout;
pub use operations::Combination;
