//! A matrix that owns its device memory.

use crate::error::{check_shape, exact_log};
use crate::{DeviceField, Domain, Fold, Lde, Ntt, Order, Result, copy_matrix, reduce};
use cyclotome_runtime::{Buffer, Device, Layout, MatrixView, MatrixViewMut, Shape};

/// An owned matrix of field elements on a device. Transforms treat each column as one polynomial.
///
/// Its transform methods use natural order, and create a new plan and a new matrix in each call. For
/// other orders, for in-place transforms, or to reuse twiddle factors, pass it to an [`Ntt`] or an [`Lde`].
///
/// ```
/// use cyclotome_runtime::Device;
/// use cyclotome_zk::Matrix;
/// use cyclotome_zk::field::{Goldilocks, PrimeField};
///
/// let rows = [1, 10, 2, 20, 3, 30, 4, 40].map(Goldilocks::new);
/// let trace = Matrix::from_rows(&Device::best()?, &rows, 2)?;
/// let extended = trace.extend(2, Goldilocks::GENERATOR)?;
/// assert_eq!(extended.column_sums()?.to_vec()?, [20, 200].map(Goldilocks::new));
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[derive(Debug)]
pub struct Matrix<F: DeviceField> {
    buffer: Buffer<F>,
    shape: Shape,
}

impl<F: DeviceField> Matrix<F> {
    /// Wraps the start of `buffer` as a matrix with `shape`.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`](crate::Error::Runtime) if `buffer` is shorter than the span of `shape`, or if
    /// the stride of `shape` is too small for its dimensions.
    pub fn new(buffer: Buffer<F>, shape: Shape) -> Result<Self> {
        MatrixView::new(buffer.view(), shape)?;
        Ok(Self { buffer, shape })
    }

    /// Allocates a matrix of zeros on `device`.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`](crate::Error::Runtime) if the stride of `shape` is too small for its
    /// dimensions, or if the device fails or runs out of memory.
    pub fn zeroed(device: &Device, shape: Shape) -> Result<Self> {
        Self::new(Buffer::zeroed(device, shape.span())?, shape)
    }

    /// Allocates a matrix on `device` whose contents are unspecified, as by [`Buffer::for_overwrite`].
    ///
    /// # Errors
    /// Returns [`Error::Runtime`](crate::Error::Runtime) if the stride of `shape` is too small for its
    /// dimensions, or if the device fails or runs out of memory.
    pub fn for_overwrite(device: &Device, shape: Shape) -> Result<Self> {
        Self::new(Buffer::for_overwrite(device, shape.span())?, shape)
    }

    /// Copies `values`, a row-major matrix with `columns` columns, to `device`.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`](crate::Error::Runtime) if `values.len()` is not a multiple of `columns`, or if
    /// the device fails or runs out of memory.
    pub fn from_rows(device: &Device, values: &[F], columns: usize) -> Result<Self> {
        Self::from_slice(device, values, columns, Layout::RowMajor)
    }

    /// Copies `values`, a column-major matrix with `columns` columns, to `device`.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`](crate::Error::Runtime) if `values.len()` is not a multiple of `columns`, or if
    /// the device fails or runs out of memory.
    pub fn from_columns(device: &Device, values: &[F], columns: usize) -> Result<Self> {
        Self::from_slice(device, values, columns, Layout::ColumnMajor)
    }

    fn from_slice(device: &Device, values: &[F], columns: usize, layout: Layout) -> Result<Self> {
        let rows = values.len().div_ceil(columns.max(1));
        check_shape(
            "number of elements",
            rows.saturating_mul(columns),
            values.len(),
        )?;
        Self::new(
            Buffer::from_slice(device, values)?,
            Shape::dense(rows, columns, layout),
        )
    }

    /// Waits for pending operations, and copies the matrix to the host in row-major order.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`](crate::Error::Runtime) if the device fails or runs out of memory.
    pub fn to_rows(&self) -> Result<Vec<F>> {
        self.to_vec(Layout::RowMajor)
    }

    /// Waits for pending operations, and copies the matrix to the host in column-major order.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`](crate::Error::Runtime) if the device fails or runs out of memory.
    pub fn to_columns(&self) -> Result<Vec<F>> {
        self.to_vec(Layout::ColumnMajor)
    }

    fn to_vec(&self, layout: Layout) -> Result<Vec<F>> {
        if self.shape == Shape::dense(self.rows(), self.columns(), layout) {
            Ok(self.view().elements().to_vec()?)
        } else {
            self.to_layout(layout)?.to_vec(layout)
        }
    }

    /// Returns a dense copy in `layout`, on the same device.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`](crate::Error::Runtime) if the device fails or runs out of memory.
    pub fn to_layout(&self, layout: Layout) -> Result<Self> {
        let mut copy = Self::for_overwrite(
            self.device(),
            Shape::dense(self.rows(), self.columns(), layout),
        )?;
        copy_matrix(self, &mut copy)?;
        Ok(copy)
    }

    /// Returns the number of rows.
    pub fn rows(&self) -> usize {
        self.shape.rows
    }

    /// Returns the number of columns.
    pub fn columns(&self) -> usize {
        self.shape.columns
    }

    /// Returns the dimensions, layout and stride.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Returns the handle of the device and stream that own the matrix.
    pub fn device(&self) -> &Device {
        self.buffer.device()
    }

    /// Borrows the matrix for reading.
    pub fn view(&self) -> MatrixView<'_, F> {
        MatrixView::new(self.buffer.view(), self.shape).expect("`Matrix::new` validated the shape")
    }

    /// Borrows the matrix for writing.
    pub fn view_mut(&mut self) -> MatrixViewMut<'_, F> {
        MatrixViewMut::new(self.buffer.view_mut(), self.shape)
            .expect("`Matrix::new` validated the shape")
    }

    /// Returns the underlying buffer, including any gaps between rows or columns.
    pub fn into_buffer(self) -> Buffer<F> {
        self.buffer
    }

    /// Evaluates each column, a vector of coefficients, on `domain`, which may have more points than the
    /// matrix has rows.
    ///
    /// # Errors
    /// Returns the errors of [`Ntt::run_into`].
    #[doc(alias("ntt", "coset_dft_batch"))]
    pub fn evaluate(&self, domain: &Domain<F::Base>) -> Result<Self> {
        let ntt = Ntt::forward(self.device(), domain, Order::Natural, Order::Natural);
        self.build_output(domain.len(), |values| ntt.run_into(self, values))
    }

    /// Interpolates each column, a vector of values on `domain`, and returns the coefficients.
    ///
    /// # Errors
    /// Returns the errors of [`Ntt::run_into`].
    #[doc(alias("intt", "coset_idft_batch"))]
    pub fn interpolate(&self, domain: &Domain<F::Base>) -> Result<Self> {
        let ntt = Ntt::inverse(self.device(), domain, Order::Natural, Order::Natural);
        self.build_output(domain.len(), |coefficients| {
            ntt.run_into(self, coefficients)
        })
    }

    /// Computes the low-degree extension of each column: from its values on the subgroup of size n, the
    /// row count, to its values on the coset `shift`·H, where H is the subgroup of size `blowup`·n.
    ///
    /// # Errors
    /// - [`Error::NotPowerOfTwo`](crate::Error::NotPowerOfTwo) if n or `blowup` is not a power of two.
    /// - [`Error::DomainTooLarge`](crate::Error::DomainTooLarge) if `blowup`·n exceeds the largest domain.
    /// - [`Error::ZeroShift`](crate::Error::ZeroShift) if `shift` is zero.
    /// - The errors of [`Lde::run_into`].
    #[doc(alias("lde", "coset_lde", "coset_lde_batch"))]
    pub fn extend(&self, blowup: usize, shift: F::Base) -> Result<Self> {
        let source = Domain::new(self.rows())?;
        let target = Domain::with_log_len(source.log_len() + exact_log("the blow-up", blowup)?)?
            .with_shift(shift)?;
        let lde = Lde::new(
            self.device(),
            &source,
            &target,
            Order::Natural,
            Order::Natural,
        )?;
        self.build_output(target.len(), |extended| lde.run_into(self, extended))
    }

    /// Returns the sum of each column, on the same device.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`](crate::Error::Runtime) if the device fails or runs out of memory.
    pub fn column_sums(&self) -> Result<Buffer<F>> {
        reduce(Fold::Sum, self)
    }

    /// Returns the product of each column, on the same device.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`](crate::Error::Runtime) if the device fails or runs out of memory.
    pub fn column_products(&self) -> Result<Buffer<F>> {
        reduce(Fold::Product, self)
    }

    /// Allocates a dense matrix with `rows` rows and this one's columns and layout, and calls `fill` on it.
    fn build_output(
        &self,
        rows: usize,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let mut result = Self::for_overwrite(
            self.device(),
            Shape::dense(rows, self.columns(), self.shape.layout),
        )?;
        fill(&mut result)?;
        Ok(result)
    }
}

impl<'a, F: DeviceField> From<&'a Matrix<F>> for MatrixView<'a, F> {
    fn from(matrix: &'a Matrix<F>) -> Self {
        matrix.view()
    }
}

impl<'a, F: DeviceField> From<&'a mut Matrix<F>> for MatrixViewMut<'a, F> {
    fn from(matrix: &'a mut Matrix<F>) -> Self {
        matrix.view_mut()
    }
}
