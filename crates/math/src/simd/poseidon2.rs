//! The SIMD implementations of [`Poseidon2Arithmetic`].

use super::goldilocks::Wide;
use super::ops::SimdOps;
use super::packed::SimdField;
use crate::field::{Goldilocks, Monty31, Prime31};
use crate::hash::poseidon2::Poseidon2Arithmetic;
use crate::ntt::Butterflies;
use crate::packed::Packed;
use crate::unrolled;

/// Implements both S-box methods through the type's `apply_interleaved_sboxes`.
macro_rules! impl_sbox_methods {
    () => {
        #[inline(always)]
        fn apply_sbox<const DEGREE: u64>(sum: Self::Sum, constant: Self::Scalar) -> Self {
            let mut outputs = [Self::from_sum(sum)];
            Self::apply_interleaved_sboxes::<1, DEGREE>(&[sum], &[constant], &mut outputs);
            outputs[0]
        }

        #[inline(always)]
        fn apply_four_sboxes<const DEGREE: u64>(
            sums: &[Self::Sum],
            constants: &[Self::Scalar],
            outputs: &mut [Self],
        ) {
            Self::apply_interleaved_sboxes::<4, DEGREE>(sums, constants, outputs);
        }
    };
}

/// Sums are canonical.
impl<P: Prime31, S: SimdOps> Poseidon2Arithmetic for SimdField<Monty31<P>, S> {
    type Sum = Self;

    #[inline(always)]
    fn to_sum(self) -> Self {
        self
    }

    #[inline(always)]
    fn from_sum(sum: Self) -> Self {
        sum
    }

    #[inline(always)]
    fn add_sums(a: Self, b: Self) -> Self {
        a + b
    }

    #[inline(always)]
    fn sub_sums(a: Self, b: Self) -> Self {
        a - b
    }

    #[inline(always)]
    fn div_sum_2exp(sum: Self, exponent: u32) -> Self {
        // With k the exponent, (high·2^k + low)/2^k = high - low·(p - 1)/2^k mod p.
        let isa = sum.isa;
        let low = isa.and(sum.words, isa.splat32((1 << exponent) - 1));
        let high = isa.shr32(sum.words, exponent);
        let scaled_low = isa.mul32(low, isa.splat32((P::ORDER - 1) >> exponent));
        Self::new(isa, high) - Self::new(isa, scaled_low)
    }

    impl_sbox_methods!();
}

impl<P: Prime31, S: SimdOps> SimdField<Monty31<P>, S> {
    /// Writes `(sums[i] + constants[i])^DEGREE` to `outputs[i]` for each i < `N`. `DEGREE` is 3 or 7.
    ///
    /// Intermediate values are signed integers in (-p, p). The even and the odd 32-bit lanes stay in
    /// separate registers until the end, because a widening multiplication reads only the even lanes.
    #[inline(always)]
    fn apply_interleaved_sboxes<const N: usize, const DEGREE: u64>(
        sums: &[Self],
        constants: &[Monty31<P>],
        outputs: &mut [Self],
    ) {
        let (isa, modulus) = (sums[0].isa, sums[0].isa.splat32(P::ORDER));
        let mut x = [[modulus; 2]; N];
        for i in 0..N {
            let negative_constant = constants[i].montgomery().wrapping_sub(P::ORDER);
            let even = isa.add32(sums[i].words, isa.splat32(negative_constant));
            x[i] = [even, isa.upper_halves(even)];
        }
        let squares = Self::mul_signed_montgomery(isa, x, x);
        let mut powers = Self::mul_signed_montgomery(isa, squares, x);
        if DEGREE == 7 {
            let fourth_powers = Self::mul_signed_montgomery(isa, squares, squares);
            powers = Self::mul_signed_montgomery(isa, fourth_powers, powers);
        }
        for i in 0..N {
            // Merge the even and the odd lanes, then add p to the negative values.
            let signed = isa.exchange(powers[i][0], powers[i][1], 4)[1];
            outputs[i] = Self::new(isa, isa.min32(signed, isa.add32(signed, modulus)));
        }
    }

    /// Returns the signed Montgomery products of the low halves of the 64-bit lanes of `a` and `b`.
    ///
    /// Each product is duplicated in both halves of its lane.
    #[inline(always)]
    fn mul_signed_montgomery<const N: usize>(
        isa: S,
        mut a: [[S::Register; 2]; N],
        b: [[S::Register; 2]; N],
    ) -> [[S::Register; 2]; N] {
        let modulus_inverse = isa.splat32(Monty31::<P>::ORDER_INVERSE);
        unrolled!(Self, for index in 0..2 * N => {
            let (i, parity) = (index / 2, index % 2);
            let product = isa.mul_signed_halves(a[i][parity], b[i][parity]);
            let quotient = isa.opaque(isa.mul_halves(product, modulus_inverse));
            let multiple = isa.mul_signed_halves(quotient, isa.splat32(P::ORDER));
            a[i][parity] = isa.opaque(isa.upper_halves(isa.sub32(product, multiple)));
        });
        a
    }
}

/// Sums are the pairs of signed limbs of the NTT's lazy butterflies. Each limb stays below 2^50 in magnitude.
impl<S: SimdOps> Poseidon2Arithmetic for SimdField<Goldilocks, S> {
    type Sum = <Self as Butterflies>::Wide;

    #[inline(always)]
    fn to_sum(self) -> Self::Sum {
        self.widen()
    }

    #[inline(always)]
    fn from_sum(sum: Self::Sum) -> Self {
        Self::narrow(Self::add_bias(sum))
    }

    #[inline(always)]
    fn to_canonical(self) -> Self {
        self.canonical()
    }

    #[inline(always)]
    fn add_sums(a: Self::Sum, b: Self::Sum) -> Self::Sum {
        Self::butterfly(a, b, 0, 0, &())[0]
    }

    #[inline(always)]
    fn sub_sums(a: Self::Sum, b: Self::Sum) -> Self::Sum {
        Self::butterfly(a, b, 0, 0, &())[1]
    }

    #[inline(always)]
    fn reduce_sum(sum: Self::Sum) -> Self::Sum {
        sum.reduce_partially()
    }

    #[inline(always)]
    fn div_sum_2exp(sum: Self::Sum, exponent: u32) -> Self::Sum {
        sum.div_2_exp(exponent.into())
    }

    impl_sbox_methods!();
}

impl<S: SimdOps> SimdField<Goldilocks, S> {
    /// Writes `(sums[i] + constants[i])^7` to `outputs[i]` for each i < `N`.
    ///
    /// The degree is always 7, because 3 divides p - 1.
    #[inline(always)]
    fn apply_interleaved_sboxes<const N: usize, const DEGREE: u64>(
        sums: &[Wide<S>],
        constants: &[Goldilocks],
        outputs: &mut [Self],
    ) {
        let isa = Self::from_sum(sums[0]).isa;
        // `odd` holds x and then x^3. `even` holds x^2 and then x^4.
        let mut odd = [Self::splat(isa, constants[0]); N];
        unrolled!(Self, for i in 0..N => {
            odd[i] = Self::from_sum(Self::add_sums(sums[i], Self::splat(isa, constants[i]).widen()));
        });
        let mut even = odd;
        unrolled!(Self, for i in 0..N => { even[i] = odd[i].square_lazy(); });
        unrolled!(Self, for i in 0..N => { (odd[i], even[i]) = (even[i].mul_lazy(odd[i]), even[i].square_lazy()); });
        unrolled!(Self, for i in 0..N => { outputs[i] = odd[i].mul_lazy(even[i]); });
    }
}
