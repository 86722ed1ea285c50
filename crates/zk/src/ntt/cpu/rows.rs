//! Raw access to a row-major matrix whose disjoint elements several threads write concurrently.

use cyclotome_math::simd::Vector;
use std::hint::assert_unchecked;
use std::marker::PhantomData;
use std::{ptr, slice};

/// The dimensions of a row-major matrix, in elements.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct RowLayout {
    pub row_count: usize,
    pub width: usize,
    /// The distance between the starts of adjacent rows.
    pub stride: usize,
}

/// A non-empty row-major matrix within a borrowed slice.
///
/// Copies alias the same elements, so the type only computes addresses, and accesses are `unsafe`. The
/// constructors and [`sub_block`](Self::sub_block) check that all rows are within the slice.
#[derive(Clone, Copy)]
pub(super) struct RawRows<'a, B> {
    start: *mut B,
    row_count: usize,
    width: usize,
    stride: usize,
    borrow: PhantomData<&'a [B]>,
}

// SAFETY: the type itself never accesses the elements, and every `unsafe` access must exclude data races.
unsafe impl<B: Send + Sync> Send for RawRows<'_, B> {}
// SAFETY: a shared reference allows no more than a copy does, and copies are `Send`.
unsafe impl<B: Send + Sync> Sync for RawRows<'_, B> {}

impl<'a, B: Copy> RawRows<'a, B> {
    /// Returns rows that may be read and written.
    pub fn new(data: &'a mut [B], layout: RowLayout) -> Self {
        Self::from_pointer(data, layout)
    }

    /// Returns rows that must not be written.
    pub fn read_only(data: &'a [B], layout: RowLayout) -> Self {
        Self::from_pointer(ptr::from_ref(data).cast_mut(), layout)
    }

    fn from_pointer(data: *mut [B], layout: RowLayout) -> Self {
        let RowLayout {
            row_count, width, ..
        } = layout;
        let stride = if row_count == 1 { width } else { layout.stride };
        assert!(row_count > 0 && width <= stride);
        assert!((row_count - 1).saturating_mul(stride).saturating_add(width) <= data.len());
        Self {
            start: data.cast(),
            row_count,
            width,
            stride,
            borrow: PhantomData,
        }
    }

    /// Reinterprets the elements as `T`.
    ///
    /// # Panics
    /// Panics unless `T` has the size and alignment of `B`.
    pub fn cast<T>(self) -> RawRows<'a, T> {
        assert!(size_of::<T>() == size_of::<B>() && align_of::<T>() == align_of::<B>());
        RawRows {
            start: self.start.cast(),
            row_count: self.row_count,
            width: self.width,
            stride: self.stride,
            borrow: PhantomData,
        }
    }

    pub fn row_count(self) -> usize {
        self.row_count
    }

    pub fn width(self) -> usize {
        self.width
    }

    pub fn stride(self) -> usize {
        self.stride
    }

    /// Returns the size of the elements in bytes, without gaps.
    pub fn byte_len(self) -> usize {
        self.row_count * self.width * size_of::<B>()
    }

    pub fn has_gaps(self) -> bool {
        self.width < self.stride
    }

    pub fn has_same_start(self, other: Self) -> bool {
        self.start == other.start
    }

    /// Splits the rows into 2^`log_count` equal blocks, and returns block `index`.
    pub fn sub_block(self, log_count: u32, index: usize) -> Self {
        let row_count = self.row_count >> log_count;
        assert!(row_count > 0 && index < 1 << log_count);
        Self {
            start: self.address(index * row_count, 0),
            row_count,
            ..self
        }
    }

    /// Returns the address of an element, without a bounds check. If there are no gaps, `column` may
    /// exceed the width to address later rows.
    #[inline(always)]
    pub fn address(self, row: usize, column: usize) -> *mut B {
        self.start.wrapping_add(row * self.stride + column)
    }
}

/// Loads `min(len, P::WIDTH)` elements from `source` into the first lanes of a vector.
///
/// # Safety
/// `source` must be valid for reads of that many elements.
#[inline(always)]
pub(super) unsafe fn load<P: Vector>(isa: P::Isa, source: *const P::Scalar, len: usize) -> P {
    // SAFETY: a valid pointer is not null, and each slice has `min(len, P::WIDTH)` elements.
    unsafe {
        assert_unchecked(!source.is_null());
        if len >= P::WIDTH {
            P::load(isa, slice::from_raw_parts(source, P::WIDTH))
        } else {
            P::load_partial(isa, slice::from_raw_parts(source, len))
        }
    }
}

/// Stores the first `min(len, P::WIDTH)` lanes of `vector` to `target`.
///
/// # Safety
/// `target` must be valid for writes of that many elements, which no other thread accesses.
#[inline(always)]
pub(super) unsafe fn store<P: Vector>(vector: P, target: *mut P::Scalar, len: usize) {
    // SAFETY: a valid pointer is not null, and each slice has `min(len, P::WIDTH)` unaliased elements.
    unsafe {
        assert_unchecked(!target.is_null());
        if len >= P::WIDTH {
            vector.store(slice::from_raw_parts_mut(target, P::WIDTH))
        } else {
            vector.store_partial(slice::from_raw_parts_mut(target, len))
        }
    }
}

/// The minimum amount of data that is worth a separate rayon task.
pub(super) const MIN_TASK_BYTES: usize = 64 << 10;
