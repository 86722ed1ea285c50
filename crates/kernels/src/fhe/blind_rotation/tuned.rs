//! Constants, arguments and helpers of the kernels tuned for N = 2048, k = 1 and one level.

use cyclotome_math::tfhe::fft::Complex;
use cyclotome_simt::{self as simt, Global, GlobalMut};

use super::twiddles::TwiddleTables;

/// Coefficients per polynomial, N.
pub const POLYNOMIAL_SIZE: u32 = 2048;
/// Complex points per spectrum.
pub const POINTS: u32 = POLYNOMIAL_SIZE / 2;
/// Points per GGSW ciphertext: two rows of two spectra.
pub const GGSW_POINTS: usize = 4 * POINTS as usize;

/// The arguments common to the tuned kernels.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TunedArgs {
    /// A GLWE accumulator for each ciphertext, updated in place.
    pub accumulators: GlobalMut<u32>,
    /// Classic only: for each ciphertext, one exponent per step, followed by one readable element of
    /// any value.
    pub exponents: Global<u16>,
    /// A GGSW ciphertext for each step, in the kernel's spectrum order. Multi-bit: the output of the
    /// key bundle kernel, which has that many for each ciphertext.
    pub key: Global<Complex>,
    /// The twiddle factors for N = 2048.
    pub twiddles: TwiddleTables,
    /// Distance between the exponents of consecutive ciphertexts.
    pub exponent_stride: u32,
    /// Number of ciphertexts, at least 1.
    pub ciphertext_count: u32,
    /// Number of steps, at least 1.
    pub step_count: u32,
    /// Bits per digit, in `1..=23`.
    pub base_log: u32,
}

impl TunedArgs {
    /// Loads the exponent of `ciphertext` for a classic `step`.
    ///
    /// # Safety
    /// `ciphertext` must be less than `ciphertext_count`, and `step` at most `step_count`.
    #[inline(always)]
    pub(super) unsafe fn load_exponent(&self, ciphertext: u32, step: u32) -> u32 {
        let index = ciphertext as usize * self.exponent_stride as usize + step as usize;
        // SAFETY: each ciphertext has `step_count + 1` readable exponents, and both indices are in
        // range.
        unsafe { self.exponents.add(index).load().into() }
    }

    /// Prefetches cache `line` (less than 512) of the GGSW ciphertext two steps after `step` into L2,
    /// if that step exists. The whole key is larger than the L2 cache.
    ///
    /// # Safety
    /// `ggsw` must be the address of the GGSW ciphertext of `step`.
    #[inline(always)]
    pub(super) unsafe fn prefetch_key(&self, ggsw: Global<Complex>, step: u32, line: u32) {
        const PREFETCH_DISTANCE: usize = 2;
        if step + (PREFETCH_DISTANCE as u32) < self.step_count {
            // SAFETY: `ggsw` belongs to `step`, and the later step exists, so the address is inside the
            // key.
            unsafe {
                simt::prefetch_l2(
                    ggsw.add(PREFETCH_DISTANCE * GGSW_POINTS + 8 * line as usize)
                        .address(),
                )
            }
        }
    }
}

/// Stops `ptxas` from reordering instructions across a point, through [`simt::order_after`].
///
/// The field is `base_log`, a run-time value less than 32 from which the always-false conditions are
/// built.
#[derive(Clone, Copy)]
pub struct SchedulingBarrier(pub u32);

impl SchedulingBarrier {
    /// Finishes computing `points` before any later instruction. Each call in a kernel needs a distinct
    /// `tag`.
    #[inline(always)]
    pub fn after(self, tag: usize, points: &mut [Complex]) {
        // SAFETY: `base_log` is less than 32, so it differs from `32 + tag`.
        unsafe { simt::order_after((self.0, 32 + tag as u32), bytemuck::cast_slice_mut(points)) }
    }
}

/// Multiplies the digit spectra `mask` and `body` by the row-major 2 x 2 GGSW `matrix` at one point.
#[inline(always)]
pub fn external_product(mask: Complex, body: Complex, matrix: [Complex; 4]) -> (Complex, Complex) {
    (
        body.mul_add(matrix[2], mask.multiply(matrix[0])),
        body.mul_add(matrix[3], mask.multiply(matrix[1])),
    )
}
