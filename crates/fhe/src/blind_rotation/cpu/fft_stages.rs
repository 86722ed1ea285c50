//! FFT stages on points that fit in the vector registers.
//!
//! An x86 FMA overwrites one operand, so a butterfly needs three register moves. An FMA can instead
//! read an operand from memory at no cost. With AVX2, where instruction count bounds throughput, the
//! first stage of a pass therefore loads each point twice and needs no moves.

use std::cell::Cell;

use cyclotome_math::packed::PackedReal;
use cyclotome_math::simd::{black_box_slice, real::RealVector};
use cyclotome_math::tfhe::fft::{Complex, InverseButterfly, Twiddle, descendant_node};
use cyclotome_math::unrolled;

/// Returns whether the instruction set of `V` has at most 16 vector registers, as AVX2 does.
const fn has_few_registers<V: RealVector>() -> bool {
    V::REGISTERS <= 16
}

/// Returns two references to `values`. If `V` has few registers, the compiler cannot prove them equal
/// and so does not merge their loads.
#[inline(always)]
pub(super) fn opaque_copies<V: RealVector, T>(values: &[T]) -> [&[T]; 2] {
    if has_few_registers::<V>() {
        [black_box_slice(values), black_box_slice(values)]
    } else {
        [values; 2]
    }
}

/// Evaluates `product` with the `first` copy of its operand for the real part and the `second` for the
/// imaginary part.
#[inline(always)]
pub(super) fn multiply_from_copies<V: PackedReal>(
    [first, second]: [Complex<V>; 2],
    product: impl Fn(Complex<V>) -> Complex<V>,
) -> Complex<V> {
    Complex {
        re: product(first).re,
        im: product(second).im,
    }
}

/// A mutable view of `R` points that are `stride` apart.
#[derive(Clone, Copy)]
pub(super) struct StridedPoints<'a, V, const R: usize> {
    points: &'a [Cell<Complex<V>>],
    copies: [&'a [Cell<Complex<V>>]; 2],
    stride: usize,
}

impl<'a, V: RealVector, const R: usize> StridedPoints<'a, V, R> {
    #[inline(always)]
    pub fn new(points: &'a [Cell<Complex<V>>], first: usize, stride: usize) -> Self {
        let points = &points[first..][..(R - 1) * stride + 1];
        Self {
            points,
            copies: opaque_copies::<V, _>(points),
            stride,
        }
    }

    /// Loads two copies of point `index`.
    #[inline(always)]
    pub fn get(self, index: usize) -> [Complex<V>; 2] {
        let offset = index * self.stride;
        [self.copies[0][offset].get(), self.copies[1][offset].get()]
    }

    /// Stores `points` from index `first`.
    #[inline(always)]
    pub fn set<const N: usize>(self, first: usize, points: [Complex<V>; N]) {
        unrolled!(V, for i in 0..N => { self.points[(first + i) * self.stride].set(points[i]); });
    }

    /// Applies [`forward_stages`] in place.
    #[inline(always)]
    pub fn forward_in_place(self, twiddle: impl Fn(usize) -> Twiddle<V>) {
        self.forward_from(
            #[inline(always)]
            |i| self.get(i),
            twiddle,
        );
    }

    /// Applies [`forward_stages`] to the points that `read` returns, and stores the results in this
    /// view.
    #[inline(always)]
    pub fn forward_from(
        self,
        read: impl Fn(usize) -> [Complex<V>; 2],
        twiddle: impl Fn(usize) -> Twiddle<V>,
    ) {
        if const { R < 8 || !has_few_registers::<V>() } {
            return self.set(0, forward_stages::<V, R>(read, twiddle));
        }
        // Eight points do not fit in the registers, so the second half is stored and reloaded.
        let mut low = [read(0)[0]; 4];
        unrolled!(V, for a in 0..4 => {
            let high;
            (low[a], high) = twiddle(1).butterfly_from_copies(read(a), read(a + 4));
            self.set(a + 4, [high]);
        });
        unrolled!(V, for half in 0..2 => {
            let points = forward_stages::<V, 4>(
                #[inline(always)]
                |i| if half == 0 { [low[i]; 2] } else { self.get(4 + i) },
                #[inline(always)]
                |node| twiddle(descendant_node(2 + half, node)),
            );
            self.set(4 * half, points);
        });
    }
}

/// Applies all `log2(R)` forward stages. `read` returns two copies of a point, and `twiddle` the
/// twiddle factor of a node.
#[inline(always)]
pub(super) fn forward_stages<V: PackedReal, const R: usize>(
    read: impl Fn(usize) -> [Complex<V>; 2],
    twiddle: impl Fn(usize) -> Twiddle<V>,
) -> [Complex<V>; R] {
    let mut points = [read(0)[0]; R];
    unrolled!(V, for index in 0..R / 2 * R.ilog2() as usize => {
        let (stage, pair) = (index * 2 / R, index * 2 % R / 2);
        let (half, twiddle) = (R >> (stage + 1), twiddle((1 << stage) + pair / (R >> (stage + 1))));
        let a = pair / half * 2 * half + pair % half;
        (points[a], points[a + half]) = match stage {
            0 => twiddle.butterfly_from_copies(read(a), read(a + half)),
            _ => twiddle.butterfly(points[a], points[a + half]),
        };
    });
    points
}

/// Applies all `log2(R)` inverse stages, with `butterfly(span, offset)` for each butterfly. All points
/// are read before any is written.
#[inline(always)]
pub(super) fn inverse_stages<V: PackedReal, const R: usize>(
    read: impl Fn(usize) -> [Complex<V>; 2],
    butterfly: impl Fn(usize, usize) -> InverseButterfly,
    mut write: impl FnMut(usize, Complex<V>),
) {
    let mut points = [read(0)[0]; R];
    if R == 1 {
        return write(0, points[0]);
    }
    // Finishing one half first, and writing during the last stage, minimizes register pressure.
    unrolled!(V, for half_index in 0..2 => {
        unrolled!(V, for index in 0..R / 4 * (R.ilog2() as usize).saturating_sub(1) => {
            let (span, pair) = (1 << (index * 4 / R), half_index * R / 4 + index * 4 % R / 4);
            let a = pair / span * 2 * span + pair % span;
            (points[a], points[a + span]) = match span {
                1 => inverse_butterfly_from_copies(butterfly(1, 0), read(a), read(a + 1)),
                _ => butterfly(span, pair % span).apply(points[a], points[a + span]),
            };
        });
    });
    unrolled!(V, for a in 0..R / 2 => {
        let (low, high) = match R {
            2 => inverse_butterfly_from_copies(butterfly(1, 0), read(0), read(1)),
            _ => butterfly(R / 2, a).apply(points[a], points[a + R / 2]),
        };
        write(a, low);
        write(a + R / 2, high);
    });
}

/// Computes [`InverseButterfly::apply`] from two copies of each input.
#[inline(always)]
fn inverse_butterfly_from_copies<V: PackedReal>(
    butterfly: InverseButterfly,
    a: [Complex<V>; 2],
    b: [Complex<V>; 2],
) -> (Complex<V>, Complex<V>) {
    let Some(twiddle) = butterfly.twiddle else {
        return butterfly.apply(a[0], b[0]);
    };
    let b = [
        b[0].mul_neg_i_if(butterfly.has_neg_i),
        b[1].mul_neg_i_if(butterfly.has_neg_i),
    ];
    twiddle.splat(a[0].re.isa()).butterfly_from_copies(a, b)
}
