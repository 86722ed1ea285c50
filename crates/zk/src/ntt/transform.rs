//! The public plan for forward and inverse transforms.

use super::base_matrix::{BaseMatrix, BaseMatrixMut, BaseShape};
use super::dispatch::NttPlan;
use super::order::Order;
use super::parameters::NttRequest;
use crate::{DeviceField, DevicePrimeField, Domain, Result};
use cyclotome_runtime::{Device, MatrixView, MatrixViewMut, Shape};
use std::fmt;

/// A plan for the number-theoretic transform between a polynomial's coefficients and its evaluations on
/// a [`Domain`].
///
/// Each column of a matrix is one polynomial. A plan accepts matrices of any width, layout and stride,
/// over the prime field `B` or an extension of it, from any thread. It computes its twiddle factors on
/// first use and caches them, so reuse it.
///
/// ```
/// use cyclotome_runtime::{Buffer, Device};
/// use cyclotome_zk::field::Goldilocks;
/// use cyclotome_zk::{Domain, Ntt, Order};
///
/// // Evaluate 5 + 3x at 1 and -1.
/// let device = Device::best()?;
/// let ntt = Ntt::forward(&device, &Domain::new(2)?, Order::Natural, Order::Natural);
/// let mut column = Buffer::from_slice(&device, &[5, 3].map(Goldilocks::new))?;
/// ntt.run(&mut column)?;
/// assert_eq!(column.to_vec()?, [5 + 3, 5 - 3].map(Goldilocks::new));
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[doc(alias("dft", "fft"))]
pub struct Ntt<B: DevicePrimeField>(pub(super) NttPlan<B>);

impl<B: DevicePrimeField> Ntt<B> {
    /// Plans the evaluation on `domain`: from coefficients c_j to the values Σ_j c_j·(s·w^i)^j, where s
    /// is the domain's shift and w its root.
    ///
    /// The coefficients are in `input_order` and the values in `output_order`. Opposite orders are the
    /// fastest, since they need no bit reversal.
    #[doc(alias("dft_batch", "coset_dft_batch"))]
    pub fn forward(
        device: &Device,
        domain: &Domain<B>,
        input_order: Order,
        output_order: Order,
    ) -> Self {
        Self::new(device, domain, input_order, output_order, false)
    }

    /// Plans the interpolation on `domain`, the inverse of [`forward`](Self::forward): from values in
    /// `input_order` to coefficients in `output_order`. It includes the division by the domain size.
    #[doc(alias("intt", "idft_batch", "coset_idft_batch"))]
    pub fn inverse(
        device: &Device,
        domain: &Domain<B>,
        input_order: Order,
        output_order: Order,
    ) -> Self {
        Self::new(device, domain, input_order, output_order, true)
    }

    fn new(
        device: &Device,
        domain: &Domain<B>,
        input_order: Order,
        output_order: Order,
        is_inverse: bool,
    ) -> Self {
        let request = NttRequest {
            log_len: domain.log_len(),
            root: domain.root(),
            shift: domain.shift(),
            input_order,
            output_order,
            is_inverse,
        };
        Self(B::plan_ntt(device, request))
    }

    /// Transforms each column of `matrix` in place. It must have one row per point of the domain.
    ///
    /// # Errors
    /// - [`Error::Runtime`](crate::Error::Runtime) if `matrix` has the wrong number of rows or is on
    ///   another device, or if the device fails or runs out of memory.
    /// - [`Error::RowTooLong`](crate::Error::RowTooLong) if the row stride is 4 GiB or more.
    pub fn run<'a, F: DeviceField<Base = B>>(
        &self,
        matrix: impl Into<MatrixViewMut<'a, F>>,
    ) -> Result<()> {
        B::run_ntt(&self.0, BaseMatrixMut::from_view(matrix.into())?)
    }

    /// Transforms each column of `input` into the same column of `output`, which may have another layout.
    ///
    /// For a forward transform, the row count of `input` may be any power of two up to the domain size.
    /// The missing coefficients are zero, and their butterflies are skipped.
    ///
    /// # Errors
    /// - The errors of [`run`](Self::run), for either matrix.
    /// - [`Error::Runtime`](crate::Error::Runtime) if the column counts differ.
    /// - [`Error::NotPowerOfTwo`](crate::Error::NotPowerOfTwo) if the row count of `input` is not a power
    ///   of two.
    pub fn run_into<'a, F: DeviceField<Base = B>>(
        &self,
        input: impl Into<MatrixView<'a, F>>,
        output: impl Into<MatrixViewMut<'a, F>>,
    ) -> Result<()> {
        let input = BaseMatrix::from_view(input.into())?;
        B::run_ntt_into(&self.0, input, BaseMatrixMut::from_view(output.into())?)
    }

    /// Returns an upper bound on the device memory, in bytes, that [`run`](Self::run) allocates for a
    /// matrix of `F` with `shape`.
    ///
    /// It includes the plan's twiddle tables. It excludes the matrix, and the 512 KiB workspace that a
    /// stream shares between all operations.
    pub fn scratch_bytes<F: DeviceField<Base = B>>(&self, shape: Shape) -> usize {
        B::ntt_scratch_bytes(&self.0, BaseShape::of::<F>(shape))
    }

    /// Returns an upper bound on the device memory, in bytes, that [`run_into`](Self::run_into) allocates
    /// for matrices of `F` with the shapes `input` and `output`.
    ///
    /// It counts the same allocations as [`scratch_bytes`](Self::scratch_bytes).
    pub fn scratch_bytes_into<F: DeviceField<Base = B>>(
        &self,
        input: Shape,
        output: Shape,
    ) -> usize {
        B::ntt_scratch_bytes_into(
            &self.0,
            BaseShape::of::<F>(input),
            BaseShape::of::<F>(output),
        )
    }
}

impl<B: DevicePrimeField> fmt::Debug for Ntt<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
