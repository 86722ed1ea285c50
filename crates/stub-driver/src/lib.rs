//! A stub of the CUDA driver library, for testing the CUDA back end without a GPU.
//!
//! Device memory is host memory, copies take effect immediately, and kernels do nothing. The stub aborts
//! the process if it is misused: on a call without its context current, on a dead handle, or on a
//! `cuMemFree` of memory that a stream has not finished with.
//!
//! The crate's features select the exported symbols, and these environment variables the behaviour:
//!
//! | variable | meaning | default |
//! | --- | --- | --- |
//! | `STUB_FAILURE` | `FUNCTION:CODE`; every call of that function returns that `CUresult` | none |
//! | `STUB_VERSION` | the CUDA version, as `1000 * major + 10 * minor` | 13000 |
//! | `STUB_GPU_COUNT` | the number of GPUs | 1 |
//! | `STUB_LOST_GPU` | the ordinal of a GPU whose queries fail | none |
//! | `STUB_CAPABILITY` | the compute capability times ten | 90 |
//! | `STUB_HAS_POOLS` | 0 for a GPU without memory pools | 1 |
//!
//! The tests compile it with `rustc`, once for each set of features, so it must have no dependencies.

// The exported functions have the names, and the safety contracts, of the driver's.
#![allow(non_snake_case)]

#[cfg(feature = "contexts")]
mod contexts;
#[cfg(feature = "init")]
mod discovery;
#[cfg(feature = "init")]
mod export;
#[cfg(feature = "contexts")]
mod state;
