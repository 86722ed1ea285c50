//! The error type of this crate.

use cyclotome_runtime::DeviceId;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The reason why a configuration was rejected or no proof was produced.
///
/// A trace that violates its constraints is not an error. It yields a proof that the verifier rejects.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    /// The device failed, or an input has the wrong shape.
    #[error(transparent)]
    Zk(#[from] cyclotome_zk::Error),
    /// The parameter `name` is outside `least..=most`.
    #[error("invalid `{name}`: expected {least} to {most}, got {value}")]
    Parameter {
        name: &'static str,
        value: usize,
        least: usize,
        most: usize,
    },
    /// The AIR has the named feature, which the prover does not support.
    #[error("the AIR has {0}, which this prover does not support")]
    Unsupported(&'static str),
    /// The length of a periodic column is not a power of two that divides the trace height.
    #[error(transparent)]
    PeriodicColumn(#[from] p3_commit::PeriodicColumnShapeError),
    /// The trace height does not exceed the length of FRI's final polynomial.
    #[error(
        "trace too short: expected more rows than the final polynomial's {final_len} coefficients, got {rows}"
    )]
    TraceTooShort { rows: usize, final_len: usize },
    /// The proof needs more device memory than is available. Both sizes are in bytes.
    #[error("proving this trace needs {needed} bytes on {device}, but {available} are available")]
    TraceTooLarge {
        device: DeviceId,
        needed: usize,
        available: usize,
    },
    /// The transcript rejected the result of a proof-of-work search: `device` computed a wrong hash.
    #[error(
        "invalid proof-of-work witness from {device}: {witness} fails the check of {bits} bits"
    )]
    InvalidWitness {
        device: DeviceId,
        witness: u64,
        bits: usize,
    },
}

impl From<cyclotome_runtime::Error> for Error {
    fn from(error: cyclotome_runtime::Error) -> Self {
        Self::Zk(error.into())
    }
}

/// Checks that the dimension `what` has the `expected` value, or returns the runtime's `WrongShape`.
pub(crate) fn check_shape(what: &'static str, expected: usize, actual: usize) -> Result<()> {
    cyclotome_runtime::Error::check_shape(what, expected, actual).map_err(Error::from)
}

/// Unwraps `result` in a method of a Plonky3 trait, which cannot return an error.
#[track_caller]
pub(crate) fn unwrap_or_panic<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| panic!("cyclotome: {error}"))
}
