//! Loop unrolling in the source, for loops that LLVM would leave rolled.

use crate::packed::Packed;

/// Runs a loop over a constant range that ends at 25 or below, with one copy of the body for each index.
///
/// An array stays in registers only if all its indices are constants. LLVM does not unroll loops with
/// long bodies for a CPU, and for a GPU it may not unroll a body with branches.
///
/// | form | unrolled |
/// | --- | --- |
/// | `unrolled!(for i in 0..N => { .. })` | always |
/// | `unrolled!(if CONDITION, for i in 0..N => { .. })` | if the constant `CONDITION` holds |
/// | `unrolled!(P, for i in 0..N => { .. })` | if the [`Packed`] type `P` is a SIMD vector, or a multi-limb scalar on a CPU |
///
/// The conditional forms accept a range that ends at 16 or below, or any range if they do not unroll it.
#[macro_export]
macro_rules! unrolled {
    (for $index:ident in $start:literal..$end:expr => $body:block) => {
        const { assert!($end <= 25) };
        $crate::unrolled!(@ $index, $start, $end, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24);
    };
    (if $condition:expr, for $index:ident in $start:literal..$end:expr => $body:block) => {
        if const { !$condition } {
            #[allow(clippy::needless_range_loop)]
            for $index in $start..$end {
                let $index: usize = $index;
                $body
            }
        } else {
            assert!($crate::unroll::is_in_range($end, 0, 17));
            $crate::unrolled!(@ $index, $start, $end, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        }
    };
    (@ $index:ident, $start:literal, $end:expr, $body:block, $($value:literal)+) => {$(
        if const { $crate::unroll::is_in_range($value, $start, $end) } {
            // The call hides indices that are never reached from the out-of-bounds lint.
            let $index: usize = core::convert::identity($value);
            $body
        }
    )+};
    ($packed:ty, for $index:ident in $start:literal..$end:expr => $body:block) => {
        $crate::unrolled!(if $crate::unroll::needs_unrolling::<$packed>(), for $index in $start..$end => $body)
    };
}

/// Returns whether loops over registers of type `P` need [`unrolled!`].
#[doc(hidden)]
pub const fn needs_unrolling<P: Packed>() -> bool {
    P::WIDTH > 1 || (size_of::<P>() > 16 && cfg!(not(target_arch = "nvptx64")))
}

/// Returns whether `index` is in `start..end`. An inline comparison would trigger lints at the bounds.
#[doc(hidden)]
pub const fn is_in_range(index: usize, start: usize, end: usize) -> bool {
    start <= index && index < end
}
