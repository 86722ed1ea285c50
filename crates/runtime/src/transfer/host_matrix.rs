//! Matrices in pageable host memory, and their transfer to and from a device.

use crate::backend::host_memory::pointer_at;
use crate::memory::allocation::Allocation;
use crate::{Buffer, Device, Error, MatrixView, MatrixViewMut, Result, Shape, Splittable};
use crate::{View, ViewMut};
use bytemuck::Pod;
use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};
use std::{iter, slice};

/// A host slice interpreted as a matrix of some [`Shape`].
///
/// It borrows only the elements of its lines, not the gaps, so that disjoint submatrices can be used
/// concurrently.
///
/// ```
/// use cyclotome_runtime::{Device, HostMatrix, Shape};
///
/// let matrix = HostMatrix::new(&[1u32, 2, 3, 4], Shape::row_major(2, 2))?;
/// let column = matrix.block(.., 1..)?;
/// let values = column.read_on(&Device::best()?, |column| column.elements().to_vec())?;
/// assert_eq!(values, [2, 4]);
/// # Ok::<(), cyclotome_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct HostMatrix<'a, T> {
    address: u64,
    shape: Shape,
    elements: PhantomData<&'a [T]>,
}

impl<'a, T: Pod> HostMatrix<'a, T> {
    /// Interprets the start of `elements` as a matrix of `shape`.
    ///
    /// # Errors
    /// Returns [`Error::Overlap`] if the stride is less than the line length, and [`Error::WrongShape`] if
    /// `elements` is shorter than [`Shape::span`].
    pub fn new(elements: &'a [T], shape: Shape) -> Result<Self> {
        Self::from_pointer(elements, shape)
    }

    fn from_pointer(elements: *const [T], shape: Shape) -> Result<Self> {
        shape.checked_span(elements.len())?;
        Ok(Self {
            address: elements.cast::<T>().expose_provenance() as u64,
            shape,
            elements: PhantomData,
        })
    }

    /// Returns the dimensions, layout and stride.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Narrows the matrix to the submatrix of `rows` and `columns`.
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
        Ok(Self {
            address: self.address + (offset * size_of::<T>()) as u64,
            shape,
            ..self
        })
    }

    /// Returns the transpose as a view of the same memory, with the opposite layout.
    pub fn transposed(self) -> Self {
        Self {
            shape: self.shape.transposed(),
            ..self
        }
    }

    /// Uploads the matrix to `device`, without its gaps, and calls `read` with it. On the CPU a matrix
    /// without gaps is not copied.
    ///
    /// # Errors
    /// Returns the error of `read`, [`Error::OutOfMemory`] if the copy cannot be allocated, or
    /// [`Error::Driver`] if a transfer fails.
    pub fn read_on<R, E: From<Error>>(
        self,
        device: &Device,
        read: impl FnOnce(MatrixView<'_, T>) -> Result<R, E>,
    ) -> Result<R, E> {
        if self.is_directly_accessible(device) {
            let owner = Allocation::new::<T>(device, 0)?;
            // SAFETY: the matrix has no gaps, so it borrows exactly these elements for `'a`.
            let elements = unsafe { View::from_raw_parts(&owner, self.address, self.len()) };
            return read(MatrixView::new(elements, self.shape.without_gaps())?);
        }
        let mut buffer = Buffer::for_overwrite(device, self.len())?;
        self.upload(buffer.view_mut())?;
        read(MatrixView::new(buffer.view(), self.shape.without_gaps())?)
    }

    fn len(&self) -> usize {
        self.shape.rows * self.shape.columns
    }

    /// Returns whether `device` can use the host memory itself as a dense matrix.
    fn is_directly_accessible(&self, device: &Device) -> bool {
        device.is_cpu() && !self.shape.has_gaps()
    }

    fn upload(self, mut target: ViewMut<'_, T>) -> Result<()> {
        let segments = self.segments();
        target.write_chunks(|offset, chunk| {
            for (address, range) in segments.map_chunk(offset, chunk.len()) {
                // SAFETY: the part is inside a line, which the matrix borrows.
                let part = unsafe { slice::from_raw_parts(pointer_at(address), range.len()) };
                chunk[range].copy_from_slice(part);
            }
            Ok(())
        })
    }

    fn segments(&self) -> Segments {
        let (len, stride) = if self.shape.has_gaps() {
            (self.shape.line_len(), self.shape.stride)
        } else {
            (self.len(), self.len())
        };
        Segments {
            address: self.address,
            segment_bytes: len * size_of::<T>(),
            stride_bytes: stride * size_of::<T>(),
        }
    }
}

/// The equally spaced, contiguous byte ranges that a matrix consists of.
#[derive(Clone, Copy)]
struct Segments {
    address: u64,
    segment_bytes: usize,
    stride_bytes: usize,
}

impl Segments {
    /// Maps the non-empty chunk of `len` bytes at `offset` in the dense matrix to host memory. Yields
    /// the host address of each contiguous part of the chunk, and that part's range within the chunk.
    fn map_chunk(self, offset: usize, len: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
        let (mut segment, mut segment_offset) =
            (offset / self.segment_bytes, offset % self.segment_bytes);
        let mut start = 0;
        iter::from_fn(move || {
            let range = (start < len)
                .then(|| start..len.min(start + self.segment_bytes - segment_offset))?;
            let address = self.address + (segment * self.stride_bytes + segment_offset) as u64;
            (segment, segment_offset, start) = (segment + 1, 0, range.end);
            Some((address, range))
        })
    }
}

/// A writable [`HostMatrix`]. Operations do not modify the gaps between its lines.
///
/// It borrows its elements exclusively:
/// ```compile_fail,E0502
/// # use cyclotome_runtime::{HostMatrix, HostMatrixMut, Shape};
/// let (mut values, shape) = ([0u32; 4], Shape::row_major(2, 2));
/// let input = HostMatrix::new(&values, shape);
/// let output = HostMatrixMut::new(&mut values, shape);
/// drop((input, output));
/// ```
#[derive(Debug)]
pub struct HostMatrixMut<'a, T>(
    /// Its address is writable, and nothing else borrows its lines.
    HostMatrix<'a, T>,
    PhantomData<&'a mut [T]>,
);

impl<'a, T: Pod> HostMatrixMut<'a, T> {
    /// Interprets the start of `elements` as a matrix of `shape`.
    ///
    /// # Errors
    /// Returns [`Error::Overlap`] if the stride is less than the line length, and [`Error::WrongShape`] if
    /// `elements` is shorter than [`Shape::span`].
    pub fn new(elements: &'a mut [T], shape: Shape) -> Result<Self> {
        let matrix = HostMatrix::from_pointer(std::ptr::from_mut(elements), shape)?;
        Ok(Self(matrix, PhantomData))
    }

    /// Returns the dimensions, layout and stride.
    pub fn shape(&self) -> Shape {
        self.0.shape
    }

    /// Borrows the matrix for reading.
    pub fn view(&self) -> HostMatrix<'_, T> {
        self.0
    }

    /// Borrows the submatrix of `rows` and `columns` for writing.
    ///
    /// # Errors
    /// Returns [`Error::OutOfRange`] if either range is out of bounds.
    #[doc(alias = "submatrix")]
    pub fn block(
        &mut self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<HostMatrixMut<'_, T>> {
        Ok(HostMatrixMut(self.0.block(rows, columns)?, PhantomData))
    }

    /// Uploads the matrix to `device` as [`HostMatrix::read_on`] does, calls `update` with it, and
    /// downloads the result.
    ///
    /// # Errors
    /// Returns the error of `update`, [`Error::OutOfMemory`] if the copy cannot be allocated, or
    /// [`Error::Driver`] if a transfer fails. The contents of the matrix are then unspecified.
    pub fn update_on<E: From<Error>>(
        &mut self,
        device: &Device,
        update: impl FnOnce(MatrixViewMut<'_, T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let matrix = self.0;
        self.overwrite_on(device, |mut copy| {
            if !matrix.is_directly_accessible(device) {
                matrix.upload(copy.reborrow().elements())?;
            }
            update(copy)
        })
    }

    /// Calls `write` with a zeroed matrix without gaps on `device`, and downloads the result. An element
    /// that `write` skips is zero.
    ///
    /// # Errors
    /// Returns the error of `write`, [`Error::OutOfMemory`] if the copy cannot be allocated, or
    /// [`Error::Driver`] if a transfer fails. The contents of the matrix are then unspecified.
    pub fn write_on<E: From<Error>>(
        &mut self,
        device: &Device,
        write: impl FnOnce(MatrixViewMut<'_, T>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.overwrite_on(device, |mut matrix| {
            matrix.reborrow().elements().fill(T::zeroed())?;
            write(matrix)
        })
    }

    /// Runs [`write_on`](Self::write_on) without zeroing. `write` must set every element, because the
    /// matrix may hold the data of a buffer that was dropped earlier.
    #[doc(hidden)]
    pub fn overwrite_on<E: From<Error>>(
        &mut self,
        device: &Device,
        write: impl FnOnce(MatrixViewMut<'_, T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (shape, len, segments) = (self.0.shape.without_gaps(), self.0.len(), self.0.segments());
        if self.0.is_directly_accessible(device) {
            let mut owner = Allocation::new::<T>(device, 0)?;
            // SAFETY: the matrix has no gaps, so it borrows exactly these elements, exclusively.
            let elements = unsafe { ViewMut::from_raw_parts(&mut owner, self.0.address, len) };
            return write(MatrixViewMut::new(elements, shape)?);
        }
        let mut buffer = Buffer::for_overwrite(device, len)?;
        write(MatrixViewMut::new(buffer.view_mut(), shape)?)?;
        if !self.0.shape.has_gaps() {
            // SAFETY: the matrix has no gaps, so it borrows exactly these elements, exclusively.
            let host = unsafe { slice::from_raw_parts_mut(pointer_at(self.0.address), len) };
            return Ok(buffer.view().copy_to_slice(host)?);
        }
        Ok(buffer.view().read_chunks(|offset, chunk| {
            for (address, range) in segments.map_chunk(offset, chunk.len()) {
                // SAFETY: the part is inside an exclusively borrowed line, and in no other chunk.
                let part = unsafe { slice::from_raw_parts_mut(pointer_at(address), range.len()) };
                part.copy_from_slice(&chunk[range]);
            }
        })?)
    }
}

/// Splits by columns.
impl<T: Pod + Sync> Splittable for HostMatrix<'_, T> {
    fn item_count(&self) -> usize {
        self.shape.columns
    }

    fn split_items(self, count: usize) -> (Self, Self) {
        let (middle, end) = (count.min(self.item_count()), self.item_count());
        let part = |columns| self.block(.., columns).expect("the columns are in bounds");
        (part(0..middle), part(middle..end))
    }
}

/// Splits by columns.
impl<T: Pod + Send + Sync> Splittable for HostMatrixMut<'_, T> {
    fn item_count(&self) -> usize {
        self.0.item_count()
    }

    fn split_items(self, count: usize) -> (Self, Self) {
        let (front, back) = self.0.split_items(count);
        (Self(front, PhantomData), Self(back, PhantomData))
    }
}
