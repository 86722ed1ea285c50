//! Number-theoretic transform (NTT) kernels, and the kernel that fills their twiddle tables.
//!
//! A *pass* reads a matrix from global memory, transforms some bits of the row index and writes it
//! back. It consists of *steps*, each a radix-2^k transform in one thread's registers. A *position* is
//! the index of a point of the transform, which a [`MatrixDescriptor`] maps to a matrix row.

mod args;
mod bit_field;
mod passes;
mod powers;
mod semaphore;
mod step;
mod tile;

pub use args::{
    BlockMapping, MAX_OFFSETS, MAX_PASSES, MAX_STEPS, MatrixDescriptor, OffsetPair, Pass, PassStep,
    PassesArgs, RegisterExchange, SmallPassArgs,
};
pub use bit_field::BitField;
pub use passes::{NttPasses, SmallNttPass};
pub use powers::{FillPowers, FillPowersArgs, PowerTable, TwiddleLayout};
pub use semaphore::PassSemaphore;
pub use step::{NttField, RadixStep, Twiddles};
pub use tile::{RegisterWindow, Tile};

use cyclotome_simt::CompiledKernel;

/// A compiled [`NttPasses`] or [`SmallNttPass`] kernel with arguments `A`.
pub struct PassKernel<A: 'static> {
    /// The base-2 logarithm of the number of values that a thread holds.
    pub log_radix: u32,
    /// The kernel.
    pub kernel: &'static CompiledKernel<A>,
}

/// The compiled NTT kernels of a prime field.
///
/// # Safety
/// Each constant must be the kernel that its documentation names, instantiated for this field and
/// for the stated `log_radix`.
pub unsafe trait NttKernels: NttField {
    /// [`NttPasses`] without programmatic dependent launch.
    const PASSES: PassKernel<PassesArgs<Self>>;
    /// [`NttPasses`] with programmatic dependent launch, and the radix of [`PASSES`](Self::PASSES).
    const OVERLAPPING_PASSES: &'static CompiledKernel<PassesArgs<Self>>;
    /// [`SmallNttPass`]. Its smaller radix spreads a small matrix over more threads.
    const SMALL_PASS: PassKernel<SmallPassArgs<Self>>;
    /// [`FillPowers`].
    const FILL_POWERS: &'static CompiledKernel<FillPowersArgs<Self>>;
}

/// The compile-time dimensions of a pass kernel.
pub(crate) struct PassDimensions {
    /// The number of values that a thread holds.
    pub radix: usize,
    /// The maximum number of threads in a block.
    pub max_threads: u32,
}

impl PassDimensions {
    /// Returns the dimensions of [`NttPasses`] for the field `F`.
    pub const fn general<F>() -> Self {
        let (radix, max_threads) = match size_of::<F>() {
            4 => (32, 1024),
            8 => (16, 896),
            _ => (8, 512),
        };
        Self { radix, max_threads }
    }

    /// Returns the dimensions of [`SmallNttPass`] for the field `F`.
    pub const fn small<F>() -> Self {
        let (radix, max_threads) = match size_of::<F>() {
            4 => (16, 1024),
            8 => (16, 512),
            _ => (4, 512),
        };
        Self { radix, max_threads }
    }
}

/// Declares the NTT kernels, and implements [`NttKernels`], for each line of the field table.
macro_rules! ntt_kernels {
    ($($name:ident: $field:ident $(, $_name:ident: $_extension:ident)*;)+) => {$(const _: () = {
        use cyclotome_math::field::$field as F;
        use $crate::zk::ntt::{self, NttPasses, PassDimensions, SmallNttPass};

        const GENERAL: PassDimensions = PassDimensions::general::<F>();
        const SMALL: PassDimensions = PassDimensions::small::<F>();

        $crate::declare::kernels! {
            ntt_passes + $name: NttPasses<F, { GENERAL.radix }, { GENERAL.max_threads }, false>;
            ntt_overlapping_passes + $name: NttPasses<F, { GENERAL.radix }, { GENERAL.max_threads }, true>;
            ntt_small_pass + $name: SmallNttPass<F, { SMALL.radix }, { SMALL.max_threads }>;
            ntt_powers + $name: ntt::FillPowers<F>;
        }

        #[cfg(not(target_arch = "nvptx64"))]
        // SAFETY: each constant is the kernel declared above for `F`, with the radix of its declaration.
        unsafe impl ntt::NttKernels for F {
            const PASSES: ntt::PassKernel<ntt::PassesArgs<F>> =
                ntt::PassKernel { log_radix: GENERAL.radix.ilog2(), kernel: &ntt_passes };
            const OVERLAPPING_PASSES: &'static cyclotome_simt::CompiledKernel<ntt::PassesArgs<F>> = &ntt_overlapping_passes;
            const SMALL_PASS: ntt::PassKernel<ntt::SmallPassArgs<F>> =
                ntt::PassKernel { log_radix: SMALL.radix.ilog2(), kernel: &ntt_small_pass };
            const FILL_POWERS: &'static cyclotome_simt::CompiledKernel<ntt::FillPowersArgs<F>> = &ntt_powers;
        }
    };)+};
}
pub(crate) use ntt_kernels;
