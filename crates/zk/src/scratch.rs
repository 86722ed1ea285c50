//! The scratch size of each operation: its peak device memory in bytes, excluding inputs and outputs.
//!
//! Operations allocate scratch memory from the device's pool and release it automatically. These functions
//! need only shapes, so they can plan with [`Device::fits`] before any data exists.
//!
//! Element-wise operations other than [`inverse`] need no scratch memory. Reductions of long columns and
//! large transforms share one 512 KiB workspace, which their stream retains. The CPU's small temporary
//! allocations are not counted. [`Ntt`](crate::Ntt), [`Lde`](crate::Lde) and [`Segments`](crate::Segments)
//! report their own scratch sizes.
//!
//! ```
//! use cyclotome_runtime::Device;
//! use cyclotome_zk::{Shape, field::Goldilocks, scratch};
//!
//! let (device, shape) = (Device::best()?, Shape::column_major(1 << 10, 4));
//! let matrix_bytes = shape.span() * size_of::<Goldilocks>();
//! assert!(device.fits(matrix_bytes + scratch::scan::<Goldilocks>(&device, shape))?);
//! # Ok::<(), cyclotome_zk::Error>(())
//! ```

use crate::{DeviceField, Result, Subfield, VectorOpsField};
use cyclotome_runtime::{Device, Shape};

/// Returns the scratch size of [`reduce`](crate::reduce()) for a matrix with `shape`.
pub fn reduce<F: VectorOpsField>(device: &Device, shape: Shape) -> usize {
    crate::reduce::gpu::scratch_bytes::<F, F>(device, shape)
}

/// Returns the scratch size of [`dot`](crate::dot) for a matrix of `T` with `shape` and weights in `F`.
pub fn dot<T: Subfield<F>, F: VectorOpsField>(device: &Device, shape: Shape) -> usize {
    crate::reduce::gpu::scratch_bytes::<T, F>(device, shape)
}

/// Returns the scratch size of [`evaluate`](crate::evaluate) for a matrix of `T` with `shape` and a point
/// in `F`.
pub fn evaluate<T: Subfield<F>, F: VectorOpsField>(device: &Device, shape: Shape) -> usize {
    crate::reduce::gpu::evaluate_scratch_bytes::<T, F>(device, shape)
}

/// Returns the scratch size of [`scan`](crate::scan()), [`scan_in_place`](crate::scan_in_place) and
/// [`divide_by_linear`](crate::divide_by_linear) for a matrix with `shape`.
pub fn scan<F: VectorOpsField>(device: &Device, shape: Shape) -> usize {
    crate::scan::gpu::scratch_bytes::<F>(device, shape)
}

/// Returns the scratch size of [`elementwise::inverse`](crate::elementwise::inverse) for `len` elements.
pub fn inverse<F: VectorOpsField>(device: &Device, len: usize) -> usize {
    crate::elementwise::gpu::inverse_scratch_bytes::<F>(device, len)
}

/// Returns the scratch size of [`gather_rows`](crate::gather_rows) for an output of `indices` rows.
pub fn gather_rows(device: &Device, indices: usize) -> usize {
    crate::gather::gpu::scratch_bytes(device, indices)
}

/// Returns the scratch size of [`bit_reverse`](crate::bit_reverse) for a matrix with `shape`.
///
/// It also applies to [`bit_reverse_into`](crate::bit_reverse_into) if the output has `shape` and the
/// input another layout.
pub fn bit_reverse<F: DeviceField>(device: &Device, shape: Shape) -> usize {
    crate::ntt::bit_reverse_scratch_bytes::<F>(device, shape)
}

/// Returns the scratch size of [`evaluate_barycentric`](crate::evaluate_barycentric) for a matrix of `T`
/// with `shape` and a point in `F`.
pub fn evaluate_barycentric<T: Subfield<F>, F: DeviceField>(
    device: &Device,
    shape: Shape,
) -> usize {
    crate::polynomial::barycentric_scratch_bytes::<T, F>(device, shape)
}

/// Returns the scratch size of [`polynomial_product`](crate::polynomial_product) for factors with `a` and
/// `b` coefficients.
///
/// # Errors
/// Returns [`Error::DomainTooLarge`](crate::Error::DomainTooLarge) if the field has no domain that is
/// large enough for the product.
pub fn polynomial_product<F: DeviceField>(device: &Device, a: usize, b: usize) -> Result<usize> {
    crate::polynomial::product_scratch_bytes::<F>(device, a, b)
}
