//! NTT butterflies for 31-bit Montgomery fields.
//!
//! Throughout a transform, including between steps, every word is below 2p. Multiplications accept any
//! 32-bit word, so only the operands of additions and subtractions are reduced below p.

use super::Butterflies;
use crate::field::{Monty31, Prime31};
use crate::word::{mul_add_high, mul_high, sub_add};

/// A constant factor w with the precomputed quotient ⌊w·2^32/p⌋, for Shoup's modular multiplication.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shoup {
    pub(crate) factor: u32,
    pub(crate) quotient: u32,
}

impl<P: Prime31> Butterflies for Monty31<P> {
    type Wide = u32;
    type Root = Shoup;

    fn prepare_root(root: Self) -> Shoup {
        let factor = root.value();
        Shoup {
            factor,
            quotient: ((u64::from(factor) << 32) / u64::from(P::ORDER)) as u32,
        }
    }

    #[inline(always)]
    fn widen(self) -> u32 {
        self.montgomery()
    }

    #[inline(always)]
    fn mul_twiddle(self, factor: Self) -> u32 {
        // Montgomery reduction: `product` and `multiple * p` are below p·2^32, and the low word of their
        // sum is zero, so its high word is below 2p.
        let product = u64::from(self.montgomery()) * u64::from(factor.montgomery());
        let multiple = (product as u32).wrapping_mul(Self::ORDER_INVERSE.wrapping_neg());
        mul_add_high(multiple, P::ORDER, product)
    }

    #[inline(always)]
    fn butterfly(a: u32, mut b: u32, _stage: u32, root_exponent: usize, root: &Shoup) -> [u32; 2] {
        if root_exponent != 0 {
            // The estimated quotient is exact or one too small, so the remainder is below 2p.
            let estimate = mul_high(b, root.quotient);
            b = b
                .wrapping_mul(root.factor)
                .wrapping_sub(estimate.wrapping_mul(P::ORDER));
        }
        let (a, b) = (Self::reduce_once(a), Self::reduce_once(b));
        [a + b, sub_add(a, b, P::ORDER)]
    }

    #[inline(always)]
    fn narrow(value: u32) -> Self {
        Self::from_montgomery(value)
    }

    #[inline(always)]
    fn canonicalize_outputs<const N: usize>(values: &mut [Self; N]) {
        for index in 0..N {
            values[index] = Self::from_montgomery(Self::reduce_once(values[index].montgomery()));
        }
    }
}
