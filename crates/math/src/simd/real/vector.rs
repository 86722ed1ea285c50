//! The trait for `f64` vectors, and its scalar implementation.

use crate::packed::PackedReal;
use crate::tfhe::torus::TorusWord;

/// A SIMD vector of `f64`, with the conversions and shuffles that the CPU bootstrap needs.
pub trait RealVector: PackedReal {
    /// The number of architectural vector registers.
    const REGISTERS: usize;

    /// Runs `body` in a function compiled with this vector's target features.
    ///
    /// Only inlined code gets those features, so `body` and everything that it calls in loops must be
    /// `#[inline(always)]`.
    fn vectorize(isa: Self::Isa, body: impl FnOnce());

    /// Converts the first `WIDTH` elements of `integers` to `f64`.
    ///
    /// # Panics
    /// Panics if `integers` has fewer than `WIDTH` elements.
    fn from_integers(isa: Self::Isa, integers: &[i32]) -> Self;

    /// Transposes the `W` x `W` matrix `rows`. `W` must equal `WIDTH`.
    fn transpose<const W: usize>(rows: &mut [Self; W]);

    /// Converts the `2 * WIDTH` values of `pairs[i]` with [`TorusWord::from_real`] and adds them to the
    /// first `2 * WIDTH` elements of `words[i]`.
    fn round_and_accumulate<T: TorusWord>(pairs: [[Self; 2]; 2], words: [&mut [T]; 2]);
}

impl RealVector for f64 {
    const REGISTERS: usize = 16;

    #[inline(always)]
    fn vectorize((): (), body: impl FnOnce()) {
        body();
    }

    #[inline(always)]
    fn from_integers((): (), integers: &[i32]) -> f64 {
        integers[0].into()
    }

    #[inline(always)]
    fn transpose<const W: usize>(_rows: &mut [f64; W]) {}

    #[inline(always)]
    fn round_and_accumulate<T: TorusWord>(pairs: [[f64; 2]; 2], words: [&mut [T]; 2]) {
        for (words, pair) in words.into_iter().zip(pairs) {
            for (word, value) in words[..2].iter_mut().zip(pair) {
                *word = word.wrapping_add(T::from_real(value));
            }
        }
    }
}
