//! The abstraction over scalars and SIMD vectors that all arithmetic is generic over.

use core::ops::{Add, Mul, Neg, Sub};

/// A vector of [`WIDTH`](Self::WIDTH) independent values with lane-wise arithmetic.
///
/// Each lane must produce the same bits as the scalar operation. A scalar is a packed value of width one,
/// which is what a GPU thread uses.
pub trait Packed:
    Copy
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    /// The type of one lane.
    type Scalar: Copy;
    /// A token that exists only if the processor supports this type's instruction set. Constructing a packed
    /// value requires it, which makes the operators safe.
    type Isa: Copy;
    /// The number of lanes.
    const WIDTH: usize;

    /// Returns the instruction-set token that this value was constructed with.
    fn isa(self) -> Self::Isa;

    /// Broadcasts `value` to every lane.
    fn splat(isa: Self::Isa, value: Self::Scalar) -> Self;

    /// Loads the first `WIDTH` elements of `values`.
    ///
    /// # Panics
    /// If `values` is shorter than `WIDTH`.
    fn load(isa: Self::Isa, values: &[Self::Scalar]) -> Self;

    /// Stores the lanes to the first `WIDTH` elements of `values`.
    ///
    /// # Panics
    /// If `values` is shorter than `WIDTH`.
    fn store(self, values: &mut [Self::Scalar]);

    /// Broadcasts `value` using the instruction-set token of `self`.
    #[inline(always)]
    fn constant(self, value: Self::Scalar) -> Self {
        Self::splat(self.isa(), value)
    }
}

/// Marks a scalar type, which implements [`Packed`] with width one.
pub trait Scalar:
    Copy
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
}

impl<T: Scalar> Packed for T {
    type Scalar = T;
    type Isa = ();
    const WIDTH: usize = 1;

    #[inline(always)]
    fn isa(self) {}

    #[inline(always)]
    fn splat((): (), value: T) -> T {
        value
    }

    #[inline(always)]
    fn load((): (), values: &[T]) -> T {
        values[0]
    }

    #[inline(always)]
    fn store(self, values: &mut [T]) {
        values[0] = self;
    }
}

/// A packed vector of IEEE 754 doubles. Each operator rounds once and is never fused implicitly.
pub trait PackedReal: Packed<Scalar = f64> {
    /// Returns `self * factor + addend`, rounded once on every processor.
    fn fma(self, factor: Self, addend: Self) -> Self;

    /// Returns `addend - self * factor`, rounded once.
    #[inline(always)]
    fn fnma(self, factor: Self, addend: Self) -> Self {
        (-self).fma(factor, addend)
    }
}

impl Scalar for f64 {}

impl PackedReal for f64 {
    #[inline(always)]
    fn fma(self, factor: f64, addend: f64) -> f64 {
        #[cfg(target_arch = "nvptx64")]
        return core::f64::math::mul_add(self, factor, addend);
        #[cfg(not(target_arch = "nvptx64"))]
        self.mul_add(factor, addend)
    }
}
