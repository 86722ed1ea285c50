//! Definitions common to both latency kernels.

use cyclotome_math::tfhe::fft::Complex;
use cyclotome_simt::Global;

use crate::fhe::blind_rotation::{fft_stages::register_array, tuned::POINTS};

/// Threads per ciphertext.
pub const THREADS: u32 = 256;

/// Maps an accumulator word to its index in shared memory. Adjacent lanes read words 64 apart, which
/// would otherwise fall in the same bank.
#[inline(always)]
pub fn swizzle(index: u32) -> u32 {
    index ^ (index >> 2 & 16)
}

/// Loads the four GGSW polynomials at two of a thread's four positions, selected by `half`.
///
/// # Safety
/// `ggsw` must be the address of a GGSW ciphertext, and `thread` less than [`THREADS`].
#[inline(always)]
pub unsafe fn load_key_matrices(
    matrices: &mut [[Complex; 4]; 4],
    half: usize,
    ggsw: Global<Complex>,
    thread: u32,
) {
    for point in 2 * half..2 * half + 2 {
        let first = ggsw.add(thread as usize).add(point * THREADS as usize);
        // SAFETY: `thread + point * THREADS` is less than `POINTS`, so the address is inside the GGSW
        // ciphertext.
        matrices[point] = register_array(|polynomial| unsafe {
            first
                .add(polynomial * POINTS as usize)
                .load_with_cache_hint::<false>()
        });
    }
}
