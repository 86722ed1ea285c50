//! NTT butterflies for Stark252, which reduce only the inputs that have no twiddle factor.
//!
//! The inputs of a step are below 2p, and each stage at most doubles that bound. Three stages reach
//! 16p, and four limbs hold 31p. Values are not reduced between steps, because the multiplication by
//! a twiddle factor accepts any 256-bit operand.

use super::Butterflies;
use crate::field::{Stark252, Stark252Lazy};

impl Butterflies for Stark252 {
    type Wide = Stark252Lazy;
    type Root = Self;
    const MAX_STAGES: u32 = 3;

    fn prepare_root(root: Self) -> Self {
        root
    }

    #[inline(always)]
    fn widen(self) -> Stark252Lazy {
        self.lazy().shrunk()
    }

    #[inline(always)]
    fn mul_twiddle(self, factor: Self) -> Stark252Lazy {
        self.lazy().times(factor)
    }

    #[inline(always)]
    fn butterfly(
        a: Stark252Lazy,
        b: Stark252Lazy,
        stage: u32,
        root_exponent: usize,
        root: &Self,
    ) -> [Stark252Lazy; 2] {
        match root_exponent {
            0 => [a.plus(b), a.minus(b, 2 << stage)],
            _ => a.butterfly(b, *root).into(),
        }
    }

    #[inline(always)]
    fn narrow(value: Stark252Lazy) -> Self {
        Self::from_montgomery(value.0)
    }

    #[inline(always)]
    fn canonicalize_outputs<const N: usize>(values: &mut [Self; N]) {
        for index in 0..N {
            values[index] = values[index].lazy().reduce();
        }
    }
}
