//! The dimensions and memory layout of a matrix.

use super::range::resolve_range;
use crate::{Error, Result};
use std::ops::RangeBounds;

/// The storage order of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// The elements of each column are contiguous.
    ColumnMajor,
    /// The elements of each row are contiguous.
    RowMajor,
}

/// The dimensions of a matrix and its layout in memory.
///
/// A *line* is a column of a column-major matrix, or a row of a row-major one. If the stride exceeds the
/// line length, the elements between two lines are a *gap*, which is not part of the matrix.
///
/// ```
/// let shape = cyclotome_runtime::Shape::row_major(2, 3).with_stride(4);
/// assert_eq!((shape.lines(), shape.line_len(), shape.span()), (2, 3, 7));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The storage order.
    pub layout: Layout,
    /// The distance in elements between the starts of consecutive lines: the leading dimension of BLAS.
    pub stride: usize,
}

impl Shape {
    /// Returns the shape of a matrix without gaps.
    pub const fn dense(rows: usize, columns: usize, layout: Layout) -> Self {
        let shape = Self {
            rows,
            columns,
            layout,
            stride: 0,
        };
        shape.with_stride(shape.line_len())
    }

    /// Returns the shape of a column-major matrix without gaps.
    pub const fn column_major(rows: usize, columns: usize) -> Self {
        Self::dense(rows, columns, Layout::ColumnMajor)
    }

    /// Returns the shape of a row-major matrix without gaps.
    pub const fn row_major(rows: usize, columns: usize) -> Self {
        Self::dense(rows, columns, Layout::RowMajor)
    }

    /// Returns this shape with its lines `stride` elements apart.
    pub const fn with_stride(self, stride: usize) -> Self {
        Self { stride, ..self }
    }

    /// Returns this shape with a stride equal to the line length.
    pub const fn without_gaps(self) -> Self {
        self.with_stride(self.line_len())
    }

    /// Returns whether the memory between the first and the last element contains gaps.
    pub const fn has_gaps(&self) -> bool {
        self.span() != self.without_gaps().span()
    }

    /// Returns the shape of the transpose in the same memory, which has the opposite layout.
    pub const fn transposed(self) -> Self {
        let layout = match self.layout {
            Layout::ColumnMajor => Layout::RowMajor,
            Layout::RowMajor => Layout::ColumnMajor,
        };
        Self {
            rows: self.columns,
            columns: self.rows,
            layout,
            ..self
        }
    }

    /// Returns the number of elements in a line.
    pub const fn line_len(&self) -> usize {
        match self.layout {
            Layout::ColumnMajor => self.rows,
            Layout::RowMajor => self.columns,
        }
    }

    /// Returns the number of lines.
    pub const fn lines(&self) -> usize {
        match self.layout {
            Layout::ColumnMajor => self.columns,
            Layout::RowMajor => self.rows,
        }
    }

    /// Returns the row stride: the distance in elements from `(row, column)` to `(row + 1, column)`.
    pub const fn row_step(&self) -> usize {
        match self.layout {
            Layout::ColumnMajor => 1,
            Layout::RowMajor => self.stride,
        }
    }

    /// Returns the column stride: the distance in elements from `(row, column)` to `(row, column + 1)`.
    pub const fn column_step(&self) -> usize {
        self.transposed().row_step()
    }

    /// Returns whether the matrix has no elements.
    pub const fn is_empty(&self) -> bool {
        self.rows == 0 || self.columns == 0
    }

    /// Returns the number of elements from the first to the last, including gaps. It saturates on overflow.
    pub const fn span(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        (self.lines() - 1)
            .saturating_mul(self.stride)
            .saturating_add(self.line_len())
    }

    /// Returns the span, after checking that the lines do not overlap and fit in `len` elements.
    pub(crate) fn checked_span(&self, len: usize) -> Result<usize> {
        if self.stride < self.line_len() {
            return Err(Error::Overlap {
                stride: self.stride,
                line_len: self.line_len(),
            });
        }
        match self.span() {
            span if span <= len => Ok(span),
            expected => Err(Error::WrongShape {
                what: "number of elements",
                expected,
                actual: len,
            }),
        }
    }

    /// Returns the offset in elements and the shape of the submatrix of `rows` and `columns`.
    pub(crate) fn block(
        self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<(usize, Self)> {
        let (rows, columns) = (
            resolve_range(rows, self.rows)?,
            resolve_range(columns, self.columns)?,
        );
        let shape = Self {
            rows: rows.len(),
            columns: columns.len(),
            ..self
        };
        if shape.is_empty() {
            return Ok((0, shape));
        }
        Ok((
            rows.start * self.row_step() + columns.start * self.column_step(),
            shape,
        ))
    }
}
