//! Limits on the duration of a kernel launch.
//!
//! The operating system resets a GPU that drives a display when one launch runs for too long: by default
//! 2 s on Windows. Long operations therefore estimate their work in multiprocessor clock cycles, from the
//! instruction rates below, and split it into launches of at most [`MAX_LAUNCH_CYCLES`].

use cyclotome_runtime::Limits;

/// The cycles that one launch may take by the model: 0.4 s at 1 GHz, which is a low clock rate for any
/// supported GPU. The margin to 2 s covers kernels that run below the modelled rates.
pub(crate) const MAX_LAUNCH_CYCLES: u64 = 400_000_000;

/// A lower bound on the int8 multiply-adds that a multiprocessor's tensor cores execute per cycle.
pub(crate) const INT8_MULTIPLY_ADDS_PER_CYCLE: u64 = 256;

/// Returns the modelled number of FP64 operations, counting an FMA as one, that a multiprocessor of a
/// GPU with `limits` executes per cycle.
pub(crate) fn fp64_operations_per_cycle(limits: Limits) -> u64 {
    match limits.capability {
        // Data-center GPUs. This is the A100's rate, and half that of the H100 and the B200.
        80 | 90 | 100 => 32,
        // All others, including unknown ones, are assumed to have 1/64 of their FP32 rate.
        _ => 2,
    }
}
