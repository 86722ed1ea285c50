//! Matrices over an extension field, viewed as base-field data.
//!
//! A transform is linear over the base field, so it acts on each coefficient separately. These views
//! hold the extension degree as a run-time value, so that all extensions share the base field's code.

use crate::error::Result;
use crate::transpose::copy_matrix_bytes;
use bytemuck::Pod;
use cyclotome_math::field::Field;
use cyclotome_runtime::{Buffer, Device, Layout, MatrixView, MatrixViewMut, Shape, View, ViewMut};
use std::ops::Range;

/// The minimum row length of a row-major batch: one cache line.
const MIN_BATCH_ROW_BYTES: usize = 128;
/// The target size of a batch, unless 1/64 of the device's memory is less.
const MAX_BATCH_BYTES: usize = 1 << 30;

/// The shape of a matrix whose elements each consist of `degree` base-field coefficients.
#[derive(Clone, Copy, PartialEq)]
pub struct BaseShape {
    /// The dimensions and stride, in extension-field elements.
    pub(super) shape: Shape,
    pub(super) degree: usize,
}

impl BaseShape {
    /// Describes a matrix of `F` with `shape`.
    pub(super) fn of<F: Field>(shape: Shape) -> Self {
        Self {
            shape,
            degree: F::DEGREE,
        }
    }

    /// Returns the number of coefficients from the first to the last, gaps included. Saturates on overflow.
    pub(super) fn span(self) -> usize {
        self.shape.span().saturating_mul(self.degree)
    }

    /// Returns [`span`](Self::span) in bytes, for the base field `B`. Saturates on overflow.
    pub(super) fn span_bytes<B>(self) -> usize {
        self.span().saturating_mul(size_of::<B>())
    }

    /// Returns the same dimensions in `layout`, without gaps.
    pub(super) fn to_dense(self, layout: Layout) -> Self {
        let shape = Shape::dense(self.shape.rows, self.shape.columns, layout);
        Self { shape, ..self }
    }

    /// Returns the same shape with `columns` columns.
    pub(super) fn with_columns(mut self, columns: usize) -> Self {
        self.shape.columns = columns;
        self
    }

    /// Returns the dense shape of a *batch*: the columns that a scratch matrix on `device` holds at a time.
    pub(super) fn batch_shape<B>(self, device: &Device) -> Self {
        let (shape, element_bytes) = (self.shape, self.degree * size_of::<B>());
        let granularity = if shape.layout == Layout::RowMajor {
            MIN_BATCH_ROW_BYTES.div_ceil(element_bytes)
        } else {
            1
        };
        let bytes = (device.info().memory_bytes / 64).min(MAX_BATCH_BYTES);
        let columns =
            (bytes / element_bytes / shape.rows.max(1) / granularity).max(1) * granularity;
        self.with_columns(columns.min(shape.columns))
            .to_dense(shape.layout)
    }

    /// Splits the columns into ranges of at most `batch.shape.columns`.
    pub(super) fn column_batches(self, batch: Self) -> impl Iterator<Item = Range<usize>> {
        let (column_count, batch_len) = (self.shape.columns, batch.shape.columns);
        (0..column_count)
            .step_by(batch_len.max(1))
            .map(move |first| first..column_count.min(first + batch_len))
    }

    /// Returns the index of the first coefficient of `columns`, and their shape.
    fn select_columns(self, columns: Range<usize>) -> (usize, Self) {
        assert!(columns.start <= columns.end && columns.end <= self.shape.columns);
        let selected = self.with_columns(columns.len());
        if selected.shape.is_empty() {
            (0, selected)
        } else {
            (
                columns.start * self.shape.column_step() * self.degree,
                selected,
            )
        }
    }
}

/// A [`MatrixView`] over an extension of `B`. Its elements are exactly the span of its shape.
#[derive(Clone, Copy)]
pub struct BaseMatrix<'a, B> {
    elements: View<'a, B>,
    base_shape: BaseShape,
}

impl<'a, B: Pod> BaseMatrix<'a, B> {
    pub(super) fn from_view<F: Field<Base = B>>(matrix: MatrixView<'a, F>) -> Result<Self> {
        Ok(Self {
            base_shape: BaseShape::of::<F>(matrix.shape()),
            elements: matrix.elements().cast()?,
        })
    }

    /// Views the start of `elements` as a matrix.
    fn new(elements: View<'a, B>, base_shape: BaseShape) -> Result<Self> {
        Ok(Self {
            elements: elements.slice(..base_shape.span())?,
            base_shape,
        })
    }

    pub(super) fn base_shape(&self) -> BaseShape {
        self.base_shape
    }

    pub(super) fn shape(&self) -> Shape {
        self.base_shape.shape
    }

    pub(super) fn device(&self) -> &'a Device {
        self.elements.device()
    }

    pub(super) fn elements(self) -> View<'a, B> {
        self.elements
    }

    /// Narrows the view to `columns`.
    pub(super) fn columns(self, columns: Range<usize>) -> Result<Self> {
        let (first, base_shape) = self.base_shape.select_columns(columns);
        Self::new(self.elements.slice(first..)?, base_shape)
    }
}

/// A [`MatrixViewMut`] over an extension of `B`. Its elements are exactly the span of its shape.
pub struct BaseMatrixMut<'a, B: Pod> {
    elements: ViewMut<'a, B>,
    base_shape: BaseShape,
}

impl<'a, B: Pod> BaseMatrixMut<'a, B> {
    pub(super) fn from_view<F: Field<Base = B>>(matrix: MatrixViewMut<'a, F>) -> Result<Self> {
        Ok(Self {
            base_shape: BaseShape::of::<F>(matrix.shape()),
            elements: matrix.elements().cast()?,
        })
    }

    /// Views the start of `elements` as a matrix.
    pub(super) fn new(elements: ViewMut<'a, B>, base_shape: BaseShape) -> Result<Self> {
        Ok(Self {
            elements: elements.slice(..base_shape.span())?,
            base_shape,
        })
    }

    pub(super) fn base_shape(&self) -> BaseShape {
        self.base_shape
    }

    pub(super) fn shape(&self) -> Shape {
        self.base_shape.shape
    }

    pub(super) fn device(&self) -> &'a Device {
        self.elements.device()
    }

    pub(super) fn elements(self) -> ViewMut<'a, B> {
        self.elements
    }

    pub(super) fn view(&self) -> BaseMatrix<'_, B> {
        BaseMatrix {
            elements: self.elements.view(),
            base_shape: self.base_shape,
        }
    }

    pub(super) fn reborrow(&mut self) -> BaseMatrixMut<'_, B> {
        BaseMatrixMut {
            elements: self.elements.reborrow(),
            base_shape: self.base_shape,
        }
    }

    /// Narrows the view to `columns`.
    pub(super) fn columns(self, columns: Range<usize>) -> Result<Self> {
        let (first, base_shape) = self.base_shape.select_columns(columns);
        Self::new(self.elements.slice(first..)?, base_shape)
    }

    /// Narrows the view to its first `row_count` rows.
    pub(super) fn first_rows(mut self, row_count: usize) -> Result<Self> {
        assert!(row_count <= self.shape().rows);
        self.base_shape.shape.rows = row_count;
        Self::new(self.elements, self.base_shape)
    }

    /// Copies `input`, which has the same dimensions and degree, and any layout and stride.
    pub(super) fn copy_from(self, input: BaseMatrix<'_, B>) -> Result<()> {
        let BaseShape { shape, degree } = self.base_shape;
        let element_bytes = degree * size_of::<B>();
        copy_matrix_bytes(
            input.elements.cast()?,
            input.shape(),
            self.elements.cast()?,
            shape,
            element_bytes,
        )
    }
}

/// A temporary matrix that owns its memory.
pub(super) struct ScratchMatrix<B: Pod> {
    buffer: Buffer<B>,
    base_shape: BaseShape,
}

impl<B: Pod> ScratchMatrix<B> {
    /// Allocates a matrix with unspecified contents.
    pub fn new(device: &Device, base_shape: BaseShape) -> Result<Self> {
        let buffer = Buffer::for_overwrite(device, base_shape.span())?;
        Ok(Self { buffer, base_shape })
    }

    pub fn view(&self) -> Result<BaseMatrix<'_, B>> {
        BaseMatrix::new(self.buffer.view(), self.base_shape)
    }

    pub fn view_mut(&mut self) -> Result<BaseMatrixMut<'_, B>> {
        BaseMatrixMut::new(self.buffer.view_mut(), self.base_shape)
    }
}
