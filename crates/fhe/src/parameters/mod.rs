//! TFHE parameter sets, and the key sets that are generated for them.

mod keyset;
mod named;
mod specification;

pub use keyset::Keyset;
pub use named::Parameters;
pub use specification::{Decomposition, Specification, Torus};
