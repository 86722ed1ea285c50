//! Complex numbers and butterflies with an explicit order of roundings.

use bytemuck::{Pod, Zeroable};

use crate::packed::PackedReal;

/// A complex number, or one per SIMD lane if `P` is a vector.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct Complex<P = f64> {
    /// The real part.
    pub re: P,
    /// The imaginary part.
    pub im: P,
}

/// A twiddle factor in *tangent form*, `cos * (1 + i tan)`, in which a butterfly costs six FMAs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct Twiddle<P = f64> {
    /// The real part, which must not be zero.
    pub cos: P,
    /// The imaginary part divided by the real part.
    pub tan: P,
}

// SAFETY: all-zero bytes are two valid `f64` values.
unsafe impl Zeroable for Complex {}
// SAFETY: two `f64` fields fill the 16 bytes without padding, and every bit pattern is valid.
unsafe impl Pod for Complex {}
// SAFETY: all-zero bytes are two valid `f64` values.
unsafe impl Zeroable for Twiddle {}
// SAFETY: two `f64` fields fill the 16 bytes without padding, and every bit pattern is valid.
unsafe impl Pod for Twiddle {}

impl Complex {
    /// The number 0.
    pub const ZERO: Self = Self { re: 0.0, im: 0.0 };

    /// Broadcasts this number to every SIMD lane.
    #[inline(always)]
    pub fn splat<P: PackedReal>(self, isa: P::Isa) -> Complex<P> {
        Complex {
            re: P::splat(isa, self.re),
            im: P::splat(isa, self.im),
        }
    }
}

impl Twiddle {
    /// Broadcasts this twiddle factor to every SIMD lane.
    #[inline(always)]
    pub fn splat<P: PackedReal>(self, isa: P::Isa) -> Twiddle<P> {
        Twiddle {
            cos: P::splat(isa, self.cos),
            tan: P::splat(isa, self.tan),
        }
    }
}

impl<P: PackedReal> Complex<P> {
    /// Returns `self * factor`.
    #[inline(always)]
    pub fn multiply(self, factor: Self) -> Self {
        Self {
            re: self.re.fma(factor.re, -(self.im * factor.im)),
            im: self.re.fma(factor.im, self.im * factor.re),
        }
    }

    /// Returns `self * factor + addend`. With a zero `addend` it equals [`multiply`](Self::multiply).
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self {
            re: self.re.fma(factor.re, (-self.im).fma(factor.im, addend.re)),
            im: self.re.fma(factor.im, self.im.fma(factor.re, addend.im)),
        }
    }

    /// Returns `self * -i` if `condition` is set, and `self` otherwise. The result is exact.
    #[inline(always)]
    pub fn mul_neg_i_if(self, condition: bool) -> Self {
        if condition {
            Self {
                re: self.im,
                im: -self.re,
            }
        } else {
            self
        }
    }

    /// Returns `-self`. The result is exact.
    #[inline(always)]
    pub fn negated(self) -> Self {
        Self {
            re: -self.re,
            im: -self.im,
        }
    }

    /// Returns `(self + other, self - other)`, the butterfly with twiddle factor 1.
    #[inline(always)]
    pub fn sum_and_difference(self, other: Self) -> (Self, Self) {
        (
            Self {
                re: self.re + other.re,
                im: self.im + other.im,
            },
            Self {
                re: self.re - other.re,
                im: self.im - other.im,
            },
        )
    }
}

impl<P: PackedReal> Twiddle<P> {
    /// Returns the negated twiddle factor. The result is exact.
    #[inline(always)]
    pub fn negated(self) -> Self {
        Self {
            cos: -self.cos,
            tan: self.tan,
        }
    }

    /// Returns `b * (1 + i tan)`.
    #[inline(always)]
    fn mul_normalized(self, b: Complex<P>) -> Complex<P> {
        Complex {
            re: self.tan.fnma(b.im, b.re),
            im: self.tan.fma(b.re, b.im),
        }
    }

    /// Returns `a + self * b`. The [negated](Self::negated) twiddle factor yields the butterfly's other
    /// output, so two threads can compute one output each.
    #[inline(always)]
    pub fn half_butterfly(self, a: Complex<P>, b: Complex<P>) -> Complex<P> {
        Complex {
            re: self.cos.fma(self.mul_normalized(b).re, a.re),
            im: self.cos.fma(self.mul_normalized(b).im, a.im),
        }
    }

    /// Returns `(a + self * b, a - self * b)`.
    #[inline(always)]
    pub fn butterfly(self, a: Complex<P>, b: Complex<P>) -> (Complex<P>, Complex<P>) {
        self.butterfly_from_copies([a; 2], [b; 2])
    }

    /// Computes [`butterfly`](Self::butterfly) from two copies of each input, so that an FMA
    /// instruction that overwrites an operand needs no register move.
    #[inline(always)]
    pub fn butterfly_from_copies(
        self,
        a: [Complex<P>; 2],
        b: [Complex<P>; 2],
    ) -> (Complex<P>, Complex<P>) {
        let sum = Complex {
            re: self.half_butterfly(a[0], b[0]).re,
            im: self.half_butterfly(a[0], b[1]).im,
        };
        let difference = Complex {
            re: self.cos.fnma(self.mul_normalized(b[0]).re, a[1].re),
            im: self.cos.fnma(self.mul_normalized(b[1]).im, a[1].im),
        };
        (sum, difference)
    }
}
