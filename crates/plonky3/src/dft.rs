//! Plonky3's DFT trait on a device.

use crate::error::unwrap_or_panic;
use crate::field::{NativeBase, Val, as_native_slice, as_native_slice_mut, to_native};
use crate::{Device, Result};
use cyclotome_zk::{Domain, Lde, Matrix, Ntt, Order, Shape};
use p3_dft::TwoAdicSubgroupDft;
use p3_matrix::Matrix as _;
use p3_matrix::bitrev::{BitReversedMatrixView, BitReversibleMatrix};
use p3_matrix::dense::RowMajorMatrix;

/// A [`TwoAdicSubgroupDft`] that uploads each matrix to a device, transforms it, and downloads the result.
///
/// # Panics
/// The trait cannot return errors, so its methods panic if the device fails or is out of memory, if a
/// height is not a power of two or is too large for the field, or if a shift is zero.
///
/// # Examples
/// ```
/// use cyclotome_plonky3::{Device, Dft};
/// use p3_baby_bear::BabyBear;
/// use p3_dft::TwoAdicSubgroupDft;
///
/// // 5 + 2x at 1 and -1
/// let values = Dft::new(&Device::best()?).dft([5, 2].map(BabyBear::new).to_vec());
/// assert_eq!(values, [7, 3].map(BabyBear::new));
/// # Ok::<(), cyclotome_plonky3::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dft {
    device: Device,
}

impl Default for Dft {
    /// Creates a DFT on [`Device::best`], and panics if that fails.
    fn default() -> Self {
        Self::new(&unwrap_or_panic(Device::best().map_err(Into::into)))
    }
}

impl Dft {
    /// Creates a DFT that runs on `device`.
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
        }
    }

    /// Runs the NTT that `new_ntt` creates for the coset with `shift`, from natural order to `output_order`.
    fn run_ntt<V: Val>(
        &self,
        new_ntt: impl FnOnce(&Device, &Domain<NativeBase<V>>, Order, Order) -> Ntt<NativeBase<V>>,
        host_matrix: RowMajorMatrix<V>,
        shift: V,
        output_order: Order,
    ) -> Result<RowMajorMatrix<V>> {
        let domain = Domain::new(host_matrix.height())?.with_shift(to_native(shift))?;
        let mut matrix = Matrix::from_rows(
            &self.device,
            as_native_slice(&host_matrix.values),
            host_matrix.width,
        )?;
        new_ntt(&self.device, &domain, Order::Natural, output_order).run(&mut matrix)?;
        download_into(&matrix, host_matrix)
    }

    /// Returns the low-degree extension of `host_matrix` to the coset with `shift`, in bit-reversed order.
    fn run_lde<V: Val>(
        &self,
        host_matrix: RowMajorMatrix<V>,
        added_bits: usize,
        shift: V,
    ) -> Result<RowMajorMatrix<V>> {
        let source = Domain::new(host_matrix.height())?;
        // The clamp prevents overflow. `Domain::new` rejects 2^32 or more points in every field.
        let target =
            Domain::new(source.len() << added_bits.min(32))?.with_shift(to_native(shift))?;
        let input = Matrix::from_rows(
            &self.device,
            as_native_slice(&host_matrix.values),
            host_matrix.width,
        )?;
        let mut output = Matrix::for_overwrite(
            &self.device,
            Shape::row_major(target.len(), host_matrix.width),
        )?;
        Lde::new(
            &self.device,
            &source,
            &target,
            Order::Natural,
            Order::BitReversed,
        )?
        .run_into(&input, &mut output)?;
        download_into(&output, host_matrix)
    }
}

/// Downloads `matrix`, reusing the allocation of `host_matrix`. Plonky3's callers often reserve the
/// output's capacity.
fn download_into<V: Val>(
    matrix: &Matrix<NativeBase<V>>,
    mut host_matrix: RowMajorMatrix<V>,
) -> Result<RowMajorMatrix<V>> {
    let elements = matrix.view().elements();
    if elements.len() <= host_matrix.values.capacity() {
        host_matrix.values.resize(elements.len(), V::ZERO);
    } else {
        host_matrix.values = V::zero_vec(elements.len());
    }
    elements.copy_to_slice(as_native_slice_mut(&mut host_matrix.values))?;
    Ok(host_matrix)
}

impl<V: Val> TwoAdicSubgroupDft<V> for Dft {
    type Evaluations = BitReversedMatrixView<RowMajorMatrix<V>>;

    fn dft_batch(&self, matrix: RowMajorMatrix<V>) -> Self::Evaluations {
        self.coset_dft_batch(matrix, V::ONE)
    }

    fn coset_dft_batch(&self, matrix: RowMajorMatrix<V>, shift: V) -> Self::Evaluations {
        unwrap_or_panic(self.run_ntt(Ntt::forward, matrix, shift, Order::BitReversed))
            .bit_reverse_rows()
    }

    fn idft_batch(&self, matrix: RowMajorMatrix<V>) -> RowMajorMatrix<V> {
        self.coset_idft_batch(matrix, V::ONE)
    }

    fn coset_idft_batch(&self, matrix: RowMajorMatrix<V>, shift: V) -> RowMajorMatrix<V> {
        unwrap_or_panic(self.run_ntt(Ntt::inverse, matrix, shift, Order::Natural))
    }

    fn coset_lde_batch(
        &self,
        matrix: RowMajorMatrix<V>,
        added_bits: usize,
        shift: V,
    ) -> Self::Evaluations {
        unwrap_or_panic(self.run_lde(matrix, added_bits, shift)).bit_reverse_rows()
    }
}
