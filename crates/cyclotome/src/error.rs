//! The error type for programs that use several parts of the library.

use crate::{fhe, runtime, zk};

/// A result with the library's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error of the library. `?` converts those of [`runtime`], [`zk`] and [`fhe`].
///
/// A device error is always [`Runtime`](Self::Runtime), whichever operation returned it:
///
/// ```
/// use cyclotome::zk::{Matrix, Shape, field::Goldilocks};
/// use cyclotome::{Device, Error, runtime};
///
/// fn allocate_huge_matrix(device: &Device) -> cyclotome::Result<Matrix<Goldilocks>> {
///     Ok(Matrix::zeroed(device, Shape::column_major(1 << 30, 1 << 30))?)
/// }
/// let error = allocate_huge_matrix(&Device::cpu()).unwrap_err();
/// assert!(matches!(error, Error::Runtime(runtime::Error::OutOfMemory { .. })));
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A device error, or data of the wrong shape or on the wrong device.
    #[error(transparent)]
    Runtime(#[from] runtime::Error),
    /// Any other error of a proof-system operation.
    #[error(transparent)]
    Zk(zk::Error),
    /// Any other error of a TFHE operation.
    #[error(transparent)]
    Fhe(fhe::Error),
}

impl From<zk::Error> for Error {
    fn from(error: zk::Error) -> Self {
        match error {
            zk::Error::Runtime(error) => Self::Runtime(error),
            error => Self::Zk(error),
        }
    }
}

impl From<fhe::Error> for Error {
    fn from(error: fhe::Error) -> Self {
        match error {
            fhe::Error::Runtime(error) => Self::Runtime(error),
            error => Self::Fhe(error),
        }
    }
}
