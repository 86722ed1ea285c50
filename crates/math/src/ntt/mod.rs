//! The radix-2^k step from which every number-theoretic transform (NTT) is built.
//!
//! A step multiplies up to 32 values by their twiddle factors, which are the powers of one element, and
//! then runs up to five radix-2 butterfly stages with the field's default root of unity. The twiddle
//! factors carry everything that depends on the domain, so the roots in the butterflies are constants
//! for which a field can use cheaper multiplications. Reduction is lazy: within a step, values stay in
//! the unreduced representation [`Butterflies::Wide`].

// Index loops over a few registers unroll completely.
#![allow(clippy::needless_range_loop)]

mod goldilocks;
mod monty31;
mod stark252;

use crate::field::{Field, PrimeField};
use crate::packed::Packed;
use crate::unrolled;
use core::array::from_fn;

/// The maximum number of radix-2 stages in a step.
pub const MAX_STAGES: u32 = 5;
/// The maximum number of values in a step.
pub const MAX_RADIX: usize = 1 << MAX_STAGES;

/// The lazily reduced arithmetic of an NTT step, on packed elements of a prime field.
pub trait Butterflies: Packed<Scalar: PrimeField> {
    /// The unreduced representation of a value within a step.
    type Wide: Copy;
    /// A root of unity, with any precomputed values that speed up multiplication by it.
    type Root: Copy + Send + Sync;
    /// The maximum number of stages after which [`Wide`](Self::Wide) cannot have overflowed.
    const MAX_STAGES: u32 = MAX_STAGES;

    /// Converts `root` to the representation that [`butterfly`](Self::butterfly) expects.
    fn prepare_root(root: Self::Scalar) -> Self::Root;

    /// Converts `self` to the input of a step, for a twiddle factor of one.
    fn widen(self) -> Self::Wide;

    /// Returns `self * factor` as the input of a step. `factor` must be canonical.
    fn mul_twiddle(self, factor: Self) -> Self::Wide;

    /// Adds a multiple of the modulus to the `first` input of a transform, and thereby to every output.
    /// A field with a signed [`Wide`](Self::Wide) uses this to keep the outputs non-negative.
    #[inline(always)]
    fn add_bias(first: Self::Wide) -> Self::Wide {
        first
    }

    /// Returns `[a + b * root, a - b * root]` in the zero-based `stage` of a step.
    ///
    /// `root` is the default 32nd root of unity raised to `root_exponent`, which is below 16.
    fn butterfly(
        a: Self::Wide,
        b: Self::Wide,
        stage: u32,
        root_exponent: usize,
        root: &Self::Root,
    ) -> [Self::Wide; 2];

    /// Reduces the output `value` of a step enough to be an input of the next step. The result need not
    /// be canonical.
    fn narrow(value: Self::Wide) -> Self;

    /// Reduces the outputs of a transform's last step to their canonical form.
    #[inline(always)]
    fn canonicalize_outputs<const N: usize>(_values: &mut [Self; N]) {}
}

/// The roots that the butterflies use: the first 16 powers of the default 32nd root of unity.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ButterflyRoots<P: Butterflies>([P::Root; MAX_RADIX / 2]);

impl<P: Butterflies> Default for ButterflyRoots<P> {
    fn default() -> Self {
        let root = default_root::<P::Scalar>(MAX_STAGES);
        Self(from_fn(|exponent| {
            P::prepare_root(root.pow(exponent as u64))
        }))
    }
}

impl<P: Butterflies> ButterflyRoots<P> {
    /// Returns the same roots for `Q`, another packed type of the same field.
    #[inline(always)]
    pub fn for_packed<Q: Butterflies<Scalar = P::Scalar, Root = P::Root>>(
        &self,
    ) -> ButterflyRoots<Q> {
        ButterflyRoots(self.0)
    }
}

fn default_root<F: PrimeField>(log_order: u32) -> F {
    const { assert!(F::TWO_ADICITY >= MAX_STAGES) };
    F::root_of_unity(log_order).expect("`log_order` must be at most MAX_STAGES")
}

/// Returns the low `bit_count` bits of `index` in reverse order.
#[inline(always)]
pub const fn reverse_bits(index: u32, bit_count: u32) -> u32 {
    index.reverse_bits().unbounded_shr(u32::BITS - bit_count)
}

/// The permutation of a step's inputs that lets the constant butterflies serve any primitive root.
///
/// Every primitive root is the default root raised to an odd exponent e. A transform with that root
/// equals the transform with the default root after input j has moved to index e·j.
#[derive(Clone, Copy, Debug)]
pub struct InputPermutation {
    /// The inverse of e modulo 32.
    inverse_exponent: u32,
}

impl InputPermutation {
    /// Returns the permutation for a transform with `root`.
    ///
    /// # Panics
    /// May panic if the order of `root` is not 2^`log_order`.
    pub fn new<F: PrimeField>(root: F, log_order: u32) -> Self {
        let stages = log_order.min(MAX_STAGES);
        let step_root = root.pow(1 << (log_order - stages));
        let default = default_root::<F>(stages);
        let exponent = step_root
            .powers()
            .take(MAX_RADIX)
            .position(|power| power == default);
        Self {
            inverse_exponent: exponent.expect("`root` must have order 2^`log_order`") as u32,
        }
    }

    /// Returns the index of the input that moves to `index`, in a step of `stages` stages.
    #[inline(always)]
    pub const fn source_index(self, index: u32, stages: u32) -> u32 {
        index * self.inverse_exponent % (1 << stages)
    }
}

/// Runs `stages` butterfly stages over the high bits of the index into `values`.
///
/// This computes N/2^`stages` interleaved transforms, each from natural to bit-reversed order.
#[inline(always)]
pub fn run_butterflies<P: Butterflies, const N: usize>(
    mut values: [P::Wide; N],
    stages: u32,
    roots: &ButterflyRoots<P>,
) -> [P; N] {
    values[0] = P::add_bias(values[0]);
    for stage in 0..N.ilog2() {
        // Each omitted stage doubles the number of transforms, and so of first inputs.
        if stages <= stage {
            for index in N >> (stage + 1)..N >> stage {
                values[index] = P::add_bias(values[index]);
            }
        }
    }
    // Unrolled in the source, so that the root exponents are constants on CPU targets too.
    run_stage::<P, N, 0>(&mut values, stages, roots);
    run_stage::<P, N, 1>(&mut values, stages, roots);
    run_stage::<P, N, 2>(&mut values, stages, roots);
    run_stage::<P, N, 3>(&mut values, stages, roots);
    run_stage::<P, N, 4>(&mut values, stages, roots);
    let mut outputs = [P::narrow(values[0]); N];
    unrolled!(P, for index in 1..N => { outputs[index] = P::narrow(values[index]) });
    outputs
}

/// Runs the N/2 butterflies of `STAGE`, if it is among the first `stages`.
#[inline(always)]
fn run_stage<P: Butterflies, const N: usize, const STAGE: u32>(
    values: &mut [P::Wide; N],
    stages: u32,
    roots: &ButterflyRoots<P>,
) {
    const { assert!(N.is_power_of_two() && N <= MAX_RADIX) };
    assert!(const { N.ilog2() <= P::MAX_STAGES } || stages <= P::MAX_STAGES);
    let half = (N / 2) >> STAGE;
    if half == 0 || STAGE >= stages {
        return;
    }
    unrolled!(P, for pair in 0..N / 2 => {
        let (block, offset) = (pair / half, pair % half);
        let (a, b) = (2 * half * block + offset, 2 * half * block + offset + half);
        let exponent = reverse_bits(block as u32, MAX_STAGES - 1) as usize;
        [values[a], values[b]] = P::butterfly(values[a], values[b], STAGE, exponent, &roots.0[exponent]);
    });
}
