//! The public plan for low-degree extensions.

use super::base_matrix::{BaseMatrix, BaseMatrixMut, BaseShape};
use super::dispatch::LdePlan;
use super::order::Order;
use super::transform::Ntt;
use crate::{DeviceField, DevicePrimeField, Domain, Error, Result};
use cyclotome_runtime::{Device, MatrixView, MatrixViewMut, Shape};

/// A plan for the low-degree extension from a polynomial's evaluations on one [`Domain`] to its
/// evaluations on another, which is at least as large.
///
/// To compute a single coset of an extension, pass the extended domain's [`coset`](Domain::coset) as the
/// target. Like an [`Ntt`], the plan caches its twiddle factors, so reuse it.
///
/// ```
/// use cyclotome_runtime::{Buffer, Device};
/// use cyclotome_zk::field::Goldilocks;
/// use cyclotome_zk::{Domain, Lde, Order};
///
/// // 5 + 3x has the values 8 and 2 at 1 and -1. Evaluate it on a coset of size 4.
/// let device = Device::best()?;
/// let target = Domain::new(4)?.with_shift(Goldilocks::new(7))?;
/// let lde = Lde::new(&device, &Domain::new(2)?, &target, Order::Natural, Order::Natural)?;
/// let values = Buffer::from_slice(&device, &[8, 2].map(Goldilocks::new))?;
/// let mut extended = Buffer::zeroed(&device, 4)?;
/// lde.run_into(&values, &mut extended)?;
/// assert_eq!(extended.to_vec()?[0], Goldilocks::new(5 + 3 * 7));
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[derive(Debug)]
#[doc(alias("coset_lde", "coset_lde_batch"))]
pub struct Lde<B: DevicePrimeField>(LdePlan<B>);

impl<B: DevicePrimeField> Lde<B> {
    /// Plans the extension from values on `source`, in `input_order`, to values on `target`, in
    /// `output_order`.
    ///
    /// # Errors
    /// Returns [`Error::SmallTarget`] if `target` has fewer points than `source`.
    pub fn new(
        device: &Device,
        source: &Domain<B>,
        target: &Domain<B>,
        input_order: Order,
        output_order: Order,
    ) -> Result<Self> {
        if target.len() < source.len() {
            return Err(Error::SmallTarget {
                source_len: source.len(),
                target_len: target.len(),
            });
        }
        // With this choice, neither transform goes from natural to natural order, the slowest case.
        let coefficient_order = if output_order == Order::Natural {
            Order::BitReversed
        } else {
            input_order.opposite()
        };
        Ok(Self(LdePlan {
            interpolation: Ntt::inverse(device, source, input_order, coefficient_order).0,
            evaluation: Ntt::forward(device, target, coefficient_order, output_order).0,
        }))
    }

    /// Extends each column of `input` into the same column of `output`, which may have another layout.
    ///
    /// # Errors
    /// - [`Error::Runtime`] if a row count differs from its domain's size, the column counts differ, a
    ///   matrix is on another device, or the device fails or runs out of memory.
    /// - [`Error::RowTooLong`] if a row stride is 4 GiB or more.
    pub fn run_into<'a, F: DeviceField<Base = B>>(
        &self,
        input: impl Into<MatrixView<'a, F>>,
        output: impl Into<MatrixViewMut<'a, F>>,
    ) -> Result<()> {
        let input = BaseMatrix::from_view(input.into())?;
        B::run_lde_into(&self.0, input, BaseMatrixMut::from_view(output.into())?)
    }

    /// Returns an upper bound on the device memory, in bytes, that [`run_into`](Self::run_into) allocates
    /// for matrices of `F` with the shapes `input` and `output`. It includes the plan's twiddle tables.
    pub fn scratch_bytes_into<F: DeviceField<Base = B>>(
        &self,
        input: Shape,
        output: Shape,
    ) -> usize {
        B::lde_scratch_bytes_into(
            &self.0,
            BaseShape::of::<F>(input),
            BaseShape::of::<F>(output),
        )
    }
}
