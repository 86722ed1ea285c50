//! SIMD vectors of field elements, with the instruction set selected at run time.
//!
//! `x86` and `neon` wrap individual instructions. `goldilocks` and `monty31` build each field's arithmetic
//! from those wrappers, once for all register widths. `ifma` vectorizes Stark252 with AVX-512 IFMA. Every
//! other combination falls back to scalars.

// Indexed loops over a few registers unroll completely.
#![allow(clippy::needless_range_loop)]
#![cfg_attr(
    not(any(target_arch = "x86_64", target_arch = "aarch64")),
    allow(unused)
)]

mod elements;
mod goldilocks;
pub mod hash;
#[cfg(target_arch = "x86_64")]
mod ifma;
mod monty31;
#[cfg(target_arch = "aarch64")]
mod neon;
mod ops;
mod packed;
mod poseidon2;
pub mod real;
#[cfg(target_arch = "x86_64")]
mod x86;

use crate::field::{Goldilocks, Monty31, Prime31, PrimeField};
use crate::ntt::Butterflies;
use std::sync::LazyLock;

pub use elements::PackedElements;
pub use pulp::Arch;

/// The maximum number of lanes of a [`Vector`].
pub const MAX_WIDTH: usize = 16;

/// Returns the instruction sets that this processor supports, with their names, widest first.
pub fn instruction_sets() -> impl Iterator<Item = (&'static str, Arch)> {
    let vectors = cfg_select! {
        target_arch = "x86_64" => {
            [
                pulp::x86::V4::try_new().map(|isa| ("avx512", Arch::V4(isa))),
                pulp::x86::V3::try_new().map(|isa| ("avx2", Arch::V3(isa))),
            ]
        }
        target_arch = "aarch64" => { [pulp::aarch64::Neon::try_new().map(|isa| ("neon", Arch::Neon(isa)))] }
        _ => { [None] }
    };
    vectors
        .into_iter()
        .flatten()
        .chain([("scalar", Arch::Scalar)])
}

/// Returns the instruction set that `CYCLOTOME_SIMD` names if the processor supports it, and otherwise the
/// widest one.
pub fn instruction_set() -> Arch {
    static CHOICE: LazyLock<Arch> = LazyLock::new(|| {
        let requested = std::env::var("CYCLOTOME_SIMD").unwrap_or_default();
        instruction_sets()
            .find(|&(name, _)| name == requested)
            .map_or_else(Arch::new, |(_, arch)| arch)
    });
    *CHOICE
}

/// Prefetches the cache line at `address` into L2. `address` need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    cfg_select! {
        target_arch = "x86_64" => {
            use core::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            // SAFETY: SSE is part of x86-64, and a prefetch is a hint that never faults.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
        }
        target_arch = "aarch64" => {
            // SAFETY: the instruction is a hint and never faults.
            unsafe { core::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags)) }
        }
        _ => _ = address,
    }
}

/// Prefetches every cache line of `values` into L2.
#[inline(always)]
pub fn prefetch_slice<T>(values: &[T]) {
    const LINE_BYTES: usize = 64;
    let start = values.as_ptr().cast::<u8>();
    let misalignment = start.addr() % LINE_BYTES;
    for offset in (0..misalignment + size_of_val(values)).step_by(LINE_BYTES) {
        prefetch(start.wrapping_sub(misalignment).wrapping_add(offset));
    }
}

/// Returns `values` through an optimization barrier. The compiler then reloads the elements through a
/// separate address register, instead of hoisting the loads.
#[inline(always)]
pub fn black_box_slice<T>(values: &[T]) -> &[T] {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the assembly is empty, so the result has the address and length of `values`.
    unsafe {
        let mut address = values.as_ptr().expose_provenance();
        core::arch::asm!("/* {} */", inout(reg) address, options(nomem, nostack, preserves_flags));
        core::slice::from_raw_parts(core::ptr::with_exposed_provenance(address), values.len())
    }
    #[cfg(not(target_arch = "x86_64"))]
    values
}

/// Multiplication patterns that a field can specialize.
pub trait MulOps: Butterflies {
    /// Returns the sum of `left[i] * right[i]` for `i < count`, where `count` is in `1..=4`.
    #[inline(always)]
    fn sum_of_products(left: [Self; 4], right: [Self; 4], count: usize) -> Self {
        let mut sum = left[0] * right[0];
        crate::unrolled!(Self, for i in 1..4 => {
            if i < count {
                sum = sum + left[i] * right[i];
            }
        });
        sum
    }

    /// Multiplies by a `factor` that is a compile-time constant.
    #[inline(always)]
    fn mul_constant(self, factor: Self::Scalar) -> Self {
        self * self.constant(factor)
    }

    /// Multiplies by `factor` with lazy reduction. Only this method and [`canonicalize`](Self::canonicalize)
    /// accept the result.
    #[inline(always)]
    fn running_product(self, factor: Self) -> Self {
        self * factor
    }

    /// Reduces the result of [`running_product`](Self::running_product) to canonical form.
    #[inline(always)]
    fn canonicalize(self) -> Self {
        self
    }

    /// Precomputes two words for each lane's canonical twiddle factor, such as the factor and its Shoup
    /// quotient. The words need not be valid field elements.
    #[inline(always)]
    fn prepare_twiddles(self) -> [Self; 2] {
        [self; 2]
    }

    /// Multiplies every lane by the twiddle factor that `words` were precomputed from, and returns the
    /// unreduced form that butterflies take.
    #[inline(always)]
    fn mul_prepared_twiddle(self, words: [Self::Scalar; 2]) -> Self::Wide {
        self.mul_twiddle(self.constant(words[0]))
    }
}

impl<F: PrimeField + Butterflies> MulOps for F {}

/// A packed vector of field elements, with partial loads and stores and lane permutations.
pub trait Vector: MulOps {
    /// Loads up to `WIDTH` elements of `values`, and sets the remaining lanes to zero.
    fn load_partial(isa: Self::Isa, values: &[Self::Scalar]) -> Self;

    /// Stores the first `min(WIDTH, values.len())` lanes.
    fn store_partial(self, values: &mut [Self::Scalar]);

    /// Deinterleaves the concatenation of `self` and `other` into its even and odd lanes.
    fn unzip(self, other: Self) -> [Self; 2];

    /// Interleaves the lanes of `self` and `other`: the inverse of [`unzip`](Self::unzip).
    fn zip(self, other: Self) -> [Self; 2];

    /// Transposes the `W` x `W` matrix `rows`, where `W` equals `WIDTH`.
    fn transpose<const W: usize>(rows: &mut [Self; W]);
}

impl<F: PrimeField + Butterflies<Scalar = F, Isa = ()>> Vector for F {
    #[inline(always)]
    fn load_partial((): (), values: &[F]) -> F {
        values.first().copied().unwrap_or(F::ZERO)
    }

    #[inline(always)]
    fn store_partial(self, values: &mut [F]) {
        if let Some(first) = values.first_mut() {
            *first = self;
        }
    }

    #[inline(always)]
    fn unzip(self, other: F) -> [F; 2] {
        [self, other]
    }

    #[inline(always)]
    fn zip(self, other: F) -> [F; 2] {
        [self, other]
    }

    #[inline(always)]
    fn transpose<const W: usize>(_rows: &mut [F; W]) {}
}

/// A computation that is generic over the SIMD vector type of `F`.
///
/// Only code that is inlined into `run` is compiled with the target features enabled. `run` and everything
/// that its loops call must therefore be `#[inline(always)]`, closures included.
pub trait VectorJob<F: Butterflies> {
    /// Runs the computation with the vector type `L`, whose width is `W`.
    fn run<L: Vector<Scalar = F, Root = F::Root>, const W: usize>(self, isa: L::Isa);
}

/// A field with a [`Vector`] for every instruction set.
pub trait Vectorized: PrimeField + Butterflies<Scalar = Self, Isa = ()> {
    /// Returns the number of lanes of the vector type that `dispatch` selects for `arch`.
    fn width(_arch: Arch) -> usize {
        1
    }

    /// Runs `job` with the vector type for `arch`.
    fn dispatch(_arch: Arch, job: impl VectorJob<Self>) {
        job.run::<Self, 1>(());
    }
}

/// Implements [`Vectorized`], given the width for each instruction set.
macro_rules! vectorized {
    ([$($generics:tt)*] $field:ty, $($target:literal $set:ident: $width:literal),+) => {
        impl<$($generics)*> Vectorized for $field {
            fn width(arch: Arch) -> usize {
                match arch {
                    $(#[cfg(target_arch = $target)] Arch::$set(_) => $width,)+
                    _ => 1,
                }
            }

            fn dispatch(arch: Arch, job: impl VectorJob<Self>) {
                match arch {
                    $(#[cfg(target_arch = $target)] Arch::$set(isa) => packed::run::<Self, _, $width>(isa, job),)+
                    _ => job.run::<Self, 1>(()),
                }
            }
        }
    };
}

vectorized!([] Goldilocks, "x86_64" V3: 4, "x86_64" V4: 8, "aarch64" Neon: 2);
vectorized!([P: Prime31] Monty31<P>, "x86_64" V3: 8, "x86_64" V4: 16, "aarch64" Neon: 4);

#[cfg(not(target_arch = "x86_64"))]
impl Vectorized for crate::field::Stark252 {}
