//! The in-memory layout of a polynomial for vectors of `W` lanes.
//!
//! The FFT views a polynomial as rows of 32 points. A *panel* is `W` consecutive rows: 32 vectors,
//! which fit in the L1 cache. A *square* is `W` consecutive columns of a panel.

use std::cell::Cell;

use cyclotome_math::packed::PackedReal;
use cyclotome_math::simd::real::RealVector;
use cyclotome_math::tfhe::fft::{Complex, ROW_LEN};

/// `W` rows of points. In a spectrum, each vector is one column. Otherwise the squares are stored
/// consecutively, each with one vector per row.
pub(super) type Panel<V> = [Complex<V>; ROW_LEN];

/// Columns per [`ColumnGroup`]. The first two inverse stages operate within a group.
pub(super) const GROUP_COLUMNS: usize = 4;

/// Consecutive columns of one panel of a spectrum, each as `W` real parts followed by `W` imaginary
/// parts.
pub(super) type ColumnGroup<const W: usize> = [[[f64; W]; 2]; GROUP_COLUMNS];

/// Loads one column of a [`ColumnGroup`].
#[inline(always)]
pub(super) fn load_point<V: PackedReal, const W: usize>(
    isa: V::Isa,
    [re, im]: &[[f64; W]; 2],
) -> Complex<V> {
    Complex {
        re: V::load(isa, re),
        im: V::load(isa, im),
    }
}

/// Stores `value` as one column of a [`ColumnGroup`].
#[inline(always)]
pub(super) fn store_point<V: PackedReal, const W: usize>(
    value: Complex<V>,
    [re, im]: &mut [[f64; W]; 2],
) {
    value.re.store(re);
    value.im.store(im);
}

/// Returns the vector of `values[index(0)]`, `values[index(1)]` and so on.
#[inline(always)]
pub(super) fn gather<V: PackedReal, const W: usize>(
    isa: V::Isa,
    values: &[Complex],
    index: impl Fn(usize) -> usize,
) -> Complex<V> {
    let (mut re, mut im) = ([0.0; W], [0.0; W]);
    for lane in 0..W {
        Complex {
            re: re[lane],
            im: im[lane],
        } = values[index(lane)];
    }
    Complex {
        re: V::load(isa, &re),
        im: V::load(isa, &im),
    }
}

/// Returns the radix of the next pass, given the product `remaining` of the radices of all remaining
/// passes.
pub(super) fn next_radix(remaining: usize) -> usize {
    if remaining == 16 { 4 } else { remaining.min(8) }
}

/// Divides `panels` into `R` equal parts and calls `body(points, first, stride)` for each panel of the
/// first part.
///
/// `points` holds all points, `first` is the index of the panel's first point, and `stride` is the
/// length of a part. In the common case of one panel per part the stride is a constant, so that one
/// register addresses all parts.
#[inline(always)]
pub(super) fn for_each_panel<V, const R: usize>(
    panels: &mut [Panel<V>],
    mut body: impl FnMut(&[Cell<Complex<V>>], usize, usize),
) {
    if let Some(panels) = panels.as_mut_array::<R>() {
        return body(as_cells(panels), 0, ROW_LEN);
    }
    let part_len = panels.len() / R;
    for panel in 0..part_len {
        body(as_cells(panels), panel * ROW_LEN, part_len * ROW_LEN);
    }
}

/// Returns the points of `panels` as cells, so that several strided views can alias them.
#[inline(always)]
pub(super) fn as_cells<V>(panels: &mut [Panel<V>]) -> &[Cell<Complex<V>>] {
    Cell::from_mut(panels.as_flattened_mut()).as_slice_of_cells()
}

/// Transposes the real and the imaginary parts of `square`.
#[inline(always)]
pub(super) fn transpose<V: RealVector, const W: usize>(square: &mut [Complex<V>; W]) {
    let (mut re, mut im) = ([square[0].re; W], [square[0].im; W]);
    for row in 0..W {
        (re[row], im[row]) = (square[row].re, square[row].im);
    }
    V::transpose(&mut re);
    V::transpose(&mut im);
    for row in 0..W {
        square[row] = Complex {
            re: re[row],
            im: im[row],
        };
    }
}
