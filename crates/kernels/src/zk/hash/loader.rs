//! Loads round constants from a kernel's parameter space.

use cyclotome_math::hash::ConstantLoader;
use cyclotome_simt as simt;

/// Loads constants from the running kernel's arguments `A`, and prevents unrolling of the round loops.
pub(super) struct ParameterLoader<'a, A>(&'a A);

impl<'a, A> ParameterLoader<'a, A> {
    /// Creates a loader for a permutation inside `args`.
    ///
    /// # Safety
    /// `args` must be the arguments of the running kernel, and the loader must be passed only to a
    /// permutation that is a field of `args`.
    #[inline(always)]
    pub(super) unsafe fn new(args: &'a A) -> Self {
        Self(args)
    }
}

impl<A> Clone for ParameterLoader<'_, A> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> Copy for ParameterLoader<'_, A> {}

impl<A> ConstantLoader for ParameterLoader<'_, A> {
    #[inline(always)]
    fn load<T: Copy>(self, constants: &T) -> T {
        simt::disable_unroll();
        // SAFETY: by the contract of `new`, `self.0` is the running kernel's arguments, and `constants`
        // belongs to a permutation inside them.
        unsafe { simt::read_argument(self.0, constants) }
    }

    #[inline(always)]
    fn loop_bound(self, round_count: usize) -> usize {
        simt::opaque(round_count as u32) as usize
    }
}
