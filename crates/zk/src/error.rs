//! The error type of this crate, and argument checks that operations share.

use cyclotome_runtime::Layout;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The reason why an operation rejected its arguments or failed.
///
/// An operation that rejects its arguments has written nothing. After a device failure the contents of
/// the output are unspecified; for an in-place operation, that includes the input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    /// The device failed or ran out of memory, or an argument has the wrong shape or device.
    #[error(transparent)]
    Runtime(#[from] cyclotome_runtime::Error),
    /// A matrix is row-major where column-major is required, or the reverse.
    #[error("wrong layout: expected {expected:?}, got {actual:?}; transpose the matrix first")]
    WrongLayout { expected: Layout, actual: Layout },
    /// The parameter `what` is not a power of two.
    #[error("{what} must be a power of two, but is {value}")]
    NotPowerOfTwo { what: &'static str, value: usize },
    /// A domain exceeds the largest that `field` supports. `log_len` and `limit` are base-2 logarithms.
    #[error("a domain of 2^{log_len} points is too large: {field} allows 2^{limit}")]
    DomainTooLarge {
        field: &'static str,
        log_len: u32,
        limit: u32,
    },
    /// `root` is not a primitive root of unity of order `len`.
    #[error("the root {root} does not have order {len}, the size of the domain")]
    WrongRoot { root: String, len: usize },
    /// The row stride of a transform's matrix does not fit in 32 bits.
    #[error("row stride too large for a transform: expected less than 4 GiB, got {bytes} bytes")]
    RowTooLong { bytes: usize },
    /// The target domain of a low-degree extension is smaller than its source domain.
    #[error(
        "cannot extend {source_len} points to {target_len}: the target domain must not be smaller"
    )]
    SmallTarget {
        source_len: usize,
        target_len: usize,
    },
    /// A coset shift is zero.
    #[error("the shift of a domain must not be zero")]
    ZeroShift,
    /// A domain of `len` points was to be split into more than `len` cosets.
    #[error("too many cosets: expected at most the domain size {len}, got {cosets}")]
    TooManyCosets { cosets: usize, len: usize },
    /// A coset index is out of range.
    #[error("coset index out of range: expected less than {cosets}, got {index}")]
    NoSuchCoset { index: usize, cosets: usize },
    /// A row index is out of range.
    #[error("row index out of range: expected less than {rows}, got {row}")]
    NoSuchRow { row: usize, rows: usize },
    /// The offsets of [`Segments`](crate::Segments) decrease.
    #[error("segment {segment} starts at {start} but ends at {end}; offsets must not decrease")]
    BackwardSegment {
        segment: usize,
        start: usize,
        end: usize,
    },
    /// The number of Poseidon2 partial rounds is outside `least..=most`.
    #[error("invalid number of Poseidon2 partial rounds: expected {least} to {most}, got {rounds}")]
    PartialRounds {
        rounds: usize,
        least: usize,
        most: usize,
    },
    /// An index into a permutation's state is out of range.
    #[error("state position out of range: expected less than {width}, got {position}")]
    NoSuchElement { position: usize, width: usize },
    /// A proof-of-work difficulty exceeds the field's limit.
    #[error("too many proof-of-work bits for this field: expected at most {limit}, got {bits}")]
    TooMuchWork { bits: u32, limit: u32 },
    /// An exhaustive search found no proof-of-work witness.
    #[error("no field element is a proof-of-work witness of {bits} bits for this state")]
    NoWitness { bits: u32 },
    /// A Merkle commitment has no rows.
    #[error("a Merkle tree needs a matrix with at least one row")]
    NothingToCommit,
    /// A matrix height matches no layer of a Merkle tree.
    #[error("matrix height mismatch: expected ceil({leaves} / 2^k) for some k, got {rows}")]
    NoSuchLayer { rows: usize, leaves: usize },
    /// A matrix has fewer rows than the Merkle cap has digests, so the cap would not commit to it.
    #[error("a cap of {cap} digests would not bind a matrix of {rows} rows; lower the cap height")]
    ShorterThanCap { rows: usize, cap: usize },
    /// An expression belongs to another graph.
    #[error("expressions of different graphs cannot be mixed")]
    ForeignExpression,
    /// An expression program exceeds the limit on the resource `what`.
    #[error("a program can have at most {limit} {what}")]
    ProgramTooLarge { what: &'static str, limit: usize },
    /// An expression program reads an input or a column that was not supplied.
    #[error("the program reads column {column} of input {input}, which does not exist")]
    NoSuchColumn { input: usize, column: usize },
    /// The height of a periodic input does not divide the height of the output.
    #[error("invalid input height: expected a divisor of the output's {rows} rows, got {period}")]
    NoPeriod { period: usize, rows: usize },
    /// An opening point belongs to the evaluation domain, where the opening formula divides by zero.
    #[error("the opening point must be outside the evaluation domain")]
    PointInDomain,
    /// [`host::Transform::run`](crate::host::Transform::run) failed after it had overwritten some columns
    /// with their results.
    #[error("{cause}; the columns {finished_columns:?} were already transformed in place")]
    PartialTransform {
        /// The columns that hold their results, as sorted, disjoint ranges. If `cause` is an
        /// out-of-memory error, all other columns still hold their input.
        finished_columns: Vec<std::ops::Range<usize>>,
        /// The error that stopped the transform.
        cause: Box<Error>,
    },
}

/// Checks that the dimension `what` has the `expected` value, or returns the runtime's `WrongShape`.
pub(crate) fn check_shape(what: &'static str, expected: usize, actual: usize) -> Result<()> {
    cyclotome_runtime::Error::check_shape(what, expected, actual).map_err(Error::from)
}

/// Returns the base-2 logarithm of `value`, or [`Error::NotPowerOfTwo`] for the parameter `what`.
pub(crate) fn exact_log(what: &'static str, value: usize) -> Result<u32> {
    if value.is_power_of_two() {
        Ok(value.ilog2())
    } else {
        Err(Error::NotPowerOfTwo { what, value })
    }
}
