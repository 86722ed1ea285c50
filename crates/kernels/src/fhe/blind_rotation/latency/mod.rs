//! The latency kernels, which give one ciphertext one or two whole multiprocessors: 256 threads of 8
//! points.
//!
//! A step has five passes, separated by exchanges through shared memory. Each exchange ends in a shared
//! butterfly. The table lists the bits of a position that each pass operates on.
//!
//! | pass | shared butterfly | in registers |
//! | --- | --- | --- |
//! | `CoefficientPass::forward` | | decomposition; 9, 8, 7 |
//! | `ForwardPass` | 6 | 5, 4, 3 |
//! | `ProductPass` | 2 | 1, 0 of both polynomials; external product; 0, 1 |
//! | `InversePass` | 2 | 3, 4; row twiddle factors; 5 |
//! | `CoefficientPass::inverse` | 6 | 7, 8, 9; column twiddle factors |
//!
//! In the three middle passes a warp owns 128 positions of both polynomials and waits for no other
//! warp. A thread keeps its twiddle factors in registers and loads the key well before it is needed.

mod common;
mod exchange;
mod pair;
mod passes;
mod single;

pub use self::{pair::LatencyPair, single::Latency};
