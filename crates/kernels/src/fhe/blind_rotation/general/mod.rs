//! The blind rotation for any parameter set, with a 64-bit accumulator.
//!
//! A step has two phases. The forward phase decomposes the accumulator and transforms each digit
//! polynomial. The inverse phase computes each polynomial of the external product from those spectra,
//! transforms it back, and updates the accumulator.
//!
//! A block processes a few polynomials at a time in an FFT buffer, in passes of two to eight points per
//! thread. Either one block runs all phases of a ciphertext, or several blocks divide each phase and
//! each phase is a separate launch. Shared memory holds as much as fits: see [`SharedMemoryLayout`].
//!
//! Index arithmetic dominates the instruction count unless the dimensions are constants, so the named
//! parameter sets have their own instances.

mod args;
mod passes;
mod pointer;

use core::marker::PhantomData;

use cyclotome_simt::{self as simt, Kernel, Shared};

pub use self::args::{GeneralArgs, padded_index};
use self::{passes::PolynomialGroup, pointer::DualPointer};

/// What shared memory holds. Each variant includes the previous ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SharedMemoryLayout {
    /// Nothing: even one polynomial is too large, so all data is in global memory.
    Global,
    /// The FFT buffer. This is the maximum when several blocks share a ciphertext.
    FftBuffer,
    /// The accumulator.
    Accumulator,
    /// The spectra of the digits.
    Spectra,
}

/// The compile-time dimensions of a kernel instance.
pub trait Dimensions {
    /// `(N, k + 1, levels)` of a classic parameter set, or `None` to read them from the arguments.
    const VALUES: Option<(u32, u32, u32)>;
}

impl Dimensions for () {
    const VALUES: Option<(u32, u32, u32)> = None;
}

/// The dimensions of one classic parameter set.
pub struct FixedDimensions<const POLYNOMIAL_SIZE: u32, const GLWE_SIZE: u32, const LEVELS: u32>;

impl<const POLYNOMIAL_SIZE: u32, const GLWE_SIZE: u32, const LEVELS: u32> Dimensions
    for FixedDimensions<POLYNOMIAL_SIZE, GLWE_SIZE, LEVELS>
{
    const VALUES: Option<(u32, u32, u32)> = Some((POLYNOMIAL_SIZE, GLWE_SIZE, LEVELS));
}

/// The general kernel for the [`SharedMemoryLayout`] `LAYOUT` and the [`Dimensions`] `D`.
///
/// The grid must have `blocks_per_ciphertext` blocks per ciphertext, and the launch must provide the
/// shared memory that `LAYOUT` requires.
pub struct General<const LAYOUT: u8, D = ()>(PhantomData<D>);

impl<const LAYOUT: u8, D: Dimensions> Kernel for General<LAYOUT, D> {
    type Args = GeneralArgs;
    const THREADS: u32 = 512;

    #[inline(always)]
    unsafe fn run(args: &GeneralArgs) {
        let mut args = *args;
        if let Some((polynomial_size, glwe_size, levels)) = D::VALUES {
            (args.log_points, args.glwe_size) = (polynomial_size.ilog2() - 1, glwe_size);
            (args.decomposer.levels, args.ggsws_per_step) = (levels, 1);
        }
        let (args, block) = (&args, simt::block_index());
        let (ciphertext, block_rank) = (
            (block / args.blocks_per_ciphertext) as usize,
            block % args.blocks_per_ciphertext,
        );
        let buffer_len = padded_index(args.buffer_polynomials << args.log_points);
        let (spectra_len, accumulator_len) = (
            args.ggsw_rows() << args.log_points,
            args.glwe_size << (args.log_points + 1),
        );
        let fft_buffer = DualPointer {
            is_shared: LAYOUT >= SharedMemoryLayout::FftBuffer as u8,
            shared: Shared::base(),
            global: args.fft_buffers.add(block as usize * buffer_len as usize),
        };
        let accumulator = DualPointer {
            is_shared: LAYOUT >= SharedMemoryLayout::Accumulator as u8,
            shared: fft_buffer.shared.add(buffer_len).cast(),
            global: args.accumulators.add(ciphertext * accumulator_len as usize),
        };
        let spectra = DualPointer {
            is_shared: LAYOUT >= SharedMemoryLayout::Spectra as u8,
            shared: accumulator.shared.add(accumulator_len).cast(),
            global: args.spectra.add(ciphertext * spectra_len as usize),
        };
        let thread_words = (simt::thread_index()..accumulator_len)
            .step_by(args.threads as usize)
            .map(|word| accumulator.add(word));

        // SAFETY: the buffers have the sizes that `args` documents, control flow is uniform across the
        // block, and each group's last pass ends in a barrier.
        unsafe {
            if accumulator.is_shared {
                thread_words
                    .clone()
                    .for_each(|word| word.shared.store(word.global.load()));
                simt::sync_block();
            }
            for phase in args.first_phase..args.end_phase {
                let (step, is_forward) = (phase as usize / 2, phase % 2 == 0);
                if is_forward {
                    args.prefetch_key(phase / 2 + 1);
                }
                let polynomial_count = if is_forward {
                    args.ggsw_rows()
                } else {
                    args.glwe_size
                };
                let exponent_index = ciphertext * args.exponent_stride as usize
                    + step * (args.ggsws_per_step - 1).max(1) as usize;
                let mut first = block_rank * args.buffer_polynomials;
                while first < polynomial_count {
                    let group = PolynomialGroup {
                        args,
                        first,
                        count: args.buffer_polynomials.min(polynomial_count - first),
                        fft_buffer,
                        spectra,
                        accumulator,
                        exponents: args.exponents.add(exponent_index),
                        key: args.key.add(step * args.step_points()),
                    };
                    if is_forward {
                        group.forward()
                    } else {
                        group.inverse()
                    }
                    first += args.blocks_per_ciphertext * args.buffer_polynomials;
                }
            }
            if accumulator.is_shared {
                thread_words.for_each(|word| word.global.store(word.shared.load()));
            }
        }
    }
}
