//! FFT stages on `P` points that one thread holds in registers.
//!
//! Twiddle arrays are indexed like the tables of the whole transform: by node for the forward
//! direction, and by `span + offset` for the inverse. Entry 0 is unused.
//!
//! Stages run depth first, one pair of points at a time, so that a caller can interleave its loads and
//! stores with the butterflies.

use bytemuck::Zeroable;
use cyclotome_math::tfhe::fft::{
    Complex, InverseButterfly, Twiddle, forward_twiddle, last_row_butterfly,
};
use cyclotome_math::unrolled;

/// Whether the code is compiled for a GPU, where `unrolled!` loops must be unrolled in the source.
/// Otherwise LLVM may not unroll a loop with branches, which spills the points to local memory.
pub const IS_GPU: bool = cfg!(target_arch = "nvptx64");

/// Applies the forward butterflies of every sub-transform that starts at point `2 * pair`.
///
/// After the calls for all earlier pairs, points `2 * pair` and `2 * pair + 1` are final.
#[inline(always)]
pub fn forward_stages_at<const P: usize>(
    points: &mut [Complex; P],
    twiddles: &[Twiddle; P],
    pair: usize,
) {
    unrolled!(if IS_GPU, for depth in 0..P.ilog2() as usize => {
        let (size, start) = (P >> depth, 2 * pair);
        if start.is_multiple_of(size) {
            for a in start..start + size / 2 {
                let b = a + size / 2;
                (points[a], points[b]) = twiddles[(P + start) / size].butterfly(points[a], points[b]);
            }
        }
    });
}

/// Applies all `log2(P)` forward stages to `points`.
#[inline(always)]
pub fn forward_stages<const P: usize>(points: &mut [Complex; P], twiddles: &[Twiddle; P]) {
    unrolled!(if IS_GPU, for pair in 0..P / 2 => { forward_stages_at(points, twiddles, pair) });
}

/// Applies the inverse butterflies of every sub-transform of up to `Q` points that ends at point
/// `2 * pair + 1`.
#[inline(always)]
pub fn inverse_stages_at<const P: usize, const Q: usize>(
    points: &mut [Complex; P],
    butterflies: &[InverseButterfly; Q],
    pair: usize,
) {
    unrolled!(if IS_GPU, for stage in 0..Q.ilog2() as usize => {
        let (span, end) = (1 << stage, 2 * pair + 2);
        if end.is_multiple_of(2 * span) {
            for offset in 0..span {
                let (a, b) = (end - 2 * span + offset, end - span + offset);
                (points[a], points[b]) = butterflies[span + offset].apply(points[a], points[b]);
            }
        }
    });
}

/// Applies all `log2(Q)` inverse stages to each group of `Q` consecutive `points`.
#[inline(always)]
pub fn inverse_stages<const P: usize, const Q: usize>(
    points: &mut [Complex; P],
    butterflies: &[InverseButterfly; Q],
) {
    unrolled!(if IS_GPU, for pair in 0..P / 2 => { inverse_stages_at(points, butterflies, pair) });
}

/// Applies the last row stage and then `twiddles` to rows of which the thread holds `2 * H` points
/// each. `roots` holds the `last_row_root` of the first `H`.
#[inline(always)]
pub fn finish_rows<const P: usize, const H: usize>(
    points: &mut [Complex; P],
    roots: &[Complex; H],
    twiddles: &[Complex; P],
) {
    for butterfly in 0..P / 2 {
        let (low, root) = (butterfly / H * 2 * H + butterfly % H, roots[butterfly % H]);
        let (a, b) = (points[low], points[low + H]);
        points[low] = last_row_butterfly(a, b, root).multiply(twiddles[low]);
        points[low + H] = last_row_butterfly(a, b, root.negated()).multiply(twiddles[low + H]);
    }
}

/// Returns `[element(0), element(1), ..]`. Unlike with `array::from_fn`, the result always stays in
/// registers.
#[inline(always)]
pub fn register_array<T: Zeroable + Copy, const P: usize>(
    mut element: impl FnMut(usize) -> T,
) -> [T; P] {
    let mut values = [T::zeroed(); P];
    for index in 0..P {
        values[index] = element(index);
    }
    values
}

/// Returns the first `P` entries of the forward twiddle table.
pub const fn forward_twiddle_table<const P: usize>() -> [Twiddle; P] {
    let (mut twiddles, mut node) = ([Twiddle { cos: 1.0, tan: 0.0 }; P], 1);
    while node < P {
        twiddles[node] = forward_twiddle(node);
        node += 1;
    }
    twiddles
}
