//! Views of device memory as strided matrices.

#[cfg(doc)]
use crate::Error;
use crate::{Buffer, Device, Result, Shape, View, ViewMut};
use bytemuck::Pod;
use std::ops::RangeBounds;

/// A [`View`] with a [`Shape`].
///
/// It cannot outlive its buffer:
/// ```compile_fail,E0597
/// # use cyclotome_runtime::{Buffer, Device, MatrixView};
/// let matrix = {
///     let buffer = Buffer::<u32>::zeroed(&Device::cpu(), 4).unwrap();
///     MatrixView::from(&buffer)
/// };
/// ```
#[derive(Clone, Copy, Debug)]
pub struct MatrixView<'a, T> {
    elements: View<'a, T>,
    shape: Shape,
}

impl<'a, T: Pod> MatrixView<'a, T> {
    /// Interprets the start of `elements` as a matrix of `shape`.
    ///
    /// # Errors
    /// Returns [`Error::Overlap`] if the stride is less than the line length, and [`Error::WrongShape`] if
    /// `elements` is shorter than [`Shape::span`].
    pub fn new(elements: View<'a, T>, shape: Shape) -> Result<Self> {
        Ok(Self {
            elements: elements.slice(..shape.checked_span(elements.len())?)?,
            shape,
        })
    }

    /// Returns the dimensions, layout and stride.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Returns the device handle, and thus the stream, that owns the buffer.
    pub fn device(&self) -> &'a Device {
        self.elements.device()
    }

    /// Returns the memory from the first element to the last, including the gaps between lines.
    pub fn elements(self) -> View<'a, T> {
        self.elements
    }

    /// Narrows the view to the submatrix of `rows` and `columns`.
    ///
    /// # Errors
    /// Returns [`Error::OutOfRange`] if either range is out of bounds.
    #[doc(alias = "submatrix")]
    pub fn block(
        self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let (offset, shape) = self.shape.block(rows, columns)?;
        Self::new(self.elements.slice(offset..)?, shape)
    }

    /// Returns the transpose as a view of the same memory, with the opposite layout.
    pub fn transposed(self) -> Self {
        Self {
            shape: self.shape.transposed(),
            ..self
        }
    }
}

/// A [`ViewMut`] with a [`Shape`]. Operations do not modify the gaps between its lines.
///
/// A submatrix borrows the whole matrix:
/// ```compile_fail,E0499
/// # use cyclotome_runtime::{Buffer, Device, MatrixViewMut};
/// let mut buffer = Buffer::<u32>::zeroed(&Device::cpu(), 4).unwrap();
/// let mut matrix = MatrixViewMut::from(&mut buffer);
/// let blocks = [matrix.reborrow().block(..3, ..), matrix.reborrow().block(2.., ..)];
/// ```
#[derive(Debug)]
pub struct MatrixViewMut<'a, T: Pod> {
    elements: ViewMut<'a, T>,
    shape: Shape,
}

impl<'a, T: Pod> MatrixViewMut<'a, T> {
    /// Interprets the start of `elements` as a matrix of `shape`.
    ///
    /// # Errors
    /// Returns [`Error::Overlap`] if the stride is less than the line length, and [`Error::WrongShape`] if
    /// `elements` is shorter than [`Shape::span`].
    pub fn new(elements: ViewMut<'a, T>, shape: Shape) -> Result<Self> {
        let span = shape.checked_span(elements.len())?;
        Ok(Self {
            elements: elements.slice(..span)?,
            shape,
        })
    }

    /// Returns the dimensions, layout and stride.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Returns the device handle, and thus the stream, that owns the buffer.
    pub fn device(&self) -> &'a Device {
        self.elements.device()
    }

    /// Borrows the matrix for reading.
    pub fn view(&self) -> MatrixView<'_, T> {
        MatrixView {
            elements: self.elements.view(),
            shape: self.shape,
        }
    }

    /// Reborrows the matrix, so that it can be passed on without consuming this view.
    pub fn reborrow(&mut self) -> MatrixViewMut<'_, T> {
        MatrixViewMut {
            elements: self.elements.reborrow(),
            shape: self.shape,
        }
    }

    /// Returns the memory from the first element to the last, including the gaps between lines.
    pub fn elements(self) -> ViewMut<'a, T> {
        self.elements
    }

    /// Narrows the view to the submatrix of `rows` and `columns`.
    ///
    /// # Errors
    /// Returns [`Error::OutOfRange`] if either range is out of bounds.
    #[doc(alias = "submatrix")]
    pub fn block(
        self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let (offset, shape) = self.shape.block(rows, columns)?;
        Self::new(self.elements.slice(offset..)?, shape)
    }

    /// Returns the transpose as a view of the same memory, with the opposite layout.
    pub fn transposed(self) -> Self {
        Self {
            shape: self.shape.transposed(),
            ..self
        }
    }
}

/// Converts to a matrix with one column.
impl<'a, T: Pod> From<View<'a, T>> for MatrixView<'a, T> {
    fn from(elements: View<'a, T>) -> Self {
        Self {
            shape: Shape::column_major(elements.len(), 1),
            elements,
        }
    }
}

/// Converts to a matrix with one column.
impl<'a, T: Pod> From<ViewMut<'a, T>> for MatrixViewMut<'a, T> {
    fn from(elements: ViewMut<'a, T>) -> Self {
        Self {
            shape: Shape::column_major(elements.len(), 1),
            elements,
        }
    }
}

/// Converts to a matrix with one column.
impl<'a, T: Pod> From<&'a Buffer<T>> for MatrixView<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.view().into()
    }
}

/// Converts to a matrix with one column.
impl<'a, T: Pod> From<&'a mut Buffer<T>> for MatrixViewMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.view_mut().into()
    }
}
