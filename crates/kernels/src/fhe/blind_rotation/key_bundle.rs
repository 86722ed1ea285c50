//! The *key bundle* of a multi-bit step: the sum, over all subsets of a group of key bits, of the
//! subset's GGSW ciphertext times a monomial that depends on the input ciphertext. It is computed in
//! the Fourier domain.
//!
//! A thread keeps one point of one GGSW row of every subset in registers and iterates over ciphertexts.
//! A block owns a slice of 128 points. Shared memory holds the 2N roots of unity, which are the values
//! of the monomials.

use cyclotome_math::tfhe::fft::{Complex, evaluation_exponent};

use super::{
    fft_stages::register_array,
    spectrum_order::SpectrumOrder,
    tuned::{GGSW_POINTS, POINTS, POLYNOMIAL_SIZE},
};
use cyclotome_simt::Kernel;
use cyclotome_simt::{self as simt, Global, GlobalMut, Shared};

const THREADS: u32 = 256;
const SLICE_POINTS: u32 = THREADS / 2;
const SLICES: u32 = POINTS / SLICE_POINTS;
/// Scales an exponent so that `u32` wraparound is reduction modulo 2N.
const EXPONENT_TO_ANGLE: u32 = u32::MAX / (2 * POLYNOMIAL_SIZE) + 1;
/// Entries of the shared table of powers. Adjacent lanes look up exponents that differ by multiples of
/// 128, so one entry of padding after every 256 spreads them over the banks.
const POWER_TABLE_LEN: u32 = 2 * POLYNOMIAL_SIZE + 16;

/// Returns the shared memory address of the root of unity at `angle`, in units of `2 pi / 2^32`.
#[inline(always)]
fn power_address(angle: u32) -> Shared<Complex> {
    Shared::base().add(((u64::from(angle) * u64::from(POWER_TABLE_LEN)) >> 32) as u32)
}

/// The key bundle kernel for the tuned parameters with `GGSWS` subsets per group.
///
/// The blocks of a grid of any size divide the work evenly. One block per multiprocessor is fastest.
pub struct KeyBundle<const GGSWS: usize>;

/// The arguments of [`KeyBundle`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeyBundleArgs {
    /// For each step, a GGSW ciphertext per subset, in [`SpectrumOrder::BY_4`].
    pub key: Global<Complex>,
    /// For each ciphertext and step, an exponent per nonempty subset.
    pub exponents: Global<u16>,
    /// All 2N powers of `exp(2 pi i / 2N)`.
    pub powers: Global<Complex>,
    /// Receives a GGSW ciphertext for each ciphertext and step, in the spectrum order of `key`.
    pub bundles: GlobalMut<Complex>,
    /// Distance between the exponents of consecutive ciphertexts.
    pub exponent_stride: u32,
    /// Number of ciphertexts, at least 1.
    pub ciphertext_count: u32,
    /// Number of steps. `ciphertext_count * step_count` must be less than 2^28.
    pub step_count: u32,
}

impl<const GGSWS: usize> Kernel for KeyBundle<GGSWS> {
    type Args = KeyBundleArgs;
    const THREADS: u32 = THREADS;
    const SHARED_BYTES: u32 = 16 * POWER_TABLE_LEN;

    #[inline(always)]
    unsafe fn run(args: &KeyBundleArgs) {
        // A task is one slice of one step for one ciphertext. The ciphertext index varies fastest.
        let tasks = args.step_count * SLICES * args.ciphertext_count;
        let tasks_per_block = tasks.div_ceil(simt::block_count());
        let mut task = simt::block_index() * tasks_per_block;
        let end = tasks.min(task + tasks_per_block);
        // SAFETY: each power has its own shared memory address, a barrier precedes the reads, and every
        // task before `end` is within the dimensions in `args`.
        unsafe {
            for iteration in 0..2 * POLYNOMIAL_SIZE / THREADS {
                let exponent = iteration * THREADS + simt::thread_index();
                power_address(exponent * EXPONENT_TO_ANGLE)
                    .store(args.powers.add(exponent as usize).load());
            }
            simt::sync_block();
            while task < end {
                let (slice, first) = (task / args.ciphertext_count, task % args.ciphertext_count);
                let count = (args.ciphertext_count - first).min(end - task);
                Self::compute_slice(
                    args,
                    (slice / SLICES) as usize,
                    slice % SLICES,
                    first as usize,
                    count,
                );
                task += count;
            }
        }
    }
}

impl<const GGSWS: usize> KeyBundle<GGSWS> {
    /// Computes `slice` of the bundles of `step` for the ciphertexts `first..first + count`.
    ///
    /// # Safety
    /// The step, slice and ciphertexts must be in range, and the shared table of powers must be filled.
    #[inline(always)]
    unsafe fn compute_slice(
        args: &KeyBundleArgs,
        step: usize,
        slice: u32,
        first: usize,
        count: u32,
    ) {
        let thread = simt::thread_index();
        let index_in_spectrum = slice * SLICE_POINTS + thread / 2;
        let index = (thread % 2 * 2 * POINTS + index_in_spectrum) as usize;
        let position = SpectrumOrder::BY_4.position(POINTS, index_in_spectrum);
        let angle =
            evaluation_exponent(POINTS as usize, position as usize) as u32 * EXPONENT_TO_ANGLE;
        let key = args.key.add(step * GGSWS * GGSW_POINTS + index);
        let mut exponents = args
            .exponents
            .add(first * args.exponent_stride as usize + step * (GGSWS - 1));
        let mut output = args
            .bundles
            .add((first * args.step_count as usize + step) * GGSW_POINTS + index);

        // SAFETY: the caller guarantees that the step, slice and ciphertexts are in range. The last
        // iteration reloads its own exponents instead of reading past them.
        unsafe {
            let load_exponents = |address: Global<u16>| -> [u32; GGSWS] {
                register_array(|subset| {
                    if subset == 0 {
                        0
                    } else {
                        address.add(subset - 1).load().into()
                    }
                })
            };
            let mut next = load_exponents(exponents);
            let points: [[Complex; 2]; GGSWS] = register_array(|subset| {
                register_array(|column| {
                    key.add(subset * GGSW_POINTS + column * POINTS as usize)
                        .load()
                })
            });
            for iteration in 1..count + 1 {
                let current = next;
                exponents = exponents.add(if iteration < count {
                    args.exponent_stride as usize
                } else {
                    0
                });
                next = load_exponents(exponents);
                let mut sums = points[0];
                for subset in 1..GGSWS {
                    let monomial = power_address(current[subset].wrapping_mul(angle)).load();
                    sums = register_array(|column| {
                        points[subset][column].mul_add(monomial, sums[column])
                    });
                }
                output.store(sums[0]);
                output.add(POINTS as usize).store(sums[1]);
                output = output.add(args.step_count as usize * GGSW_POINTS);
            }
        }
    }
}
