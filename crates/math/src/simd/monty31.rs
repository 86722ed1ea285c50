//! SIMD vectors of a 31-bit field. As in the scalar butterflies, every unreduced word is below 2p.

use super::MulOps;
use super::ops::SimdOps;
use super::packed::{SimdField, operator};
use crate::field::{Monty31, Prime31};
use crate::ntt::Butterflies;

impl<P: Prime31, S: SimdOps> SimdField<Monty31<P>, S> {
    #[inline(always)]
    fn with(self, words: S::Register) -> Self {
        Self::new(self.isa, words)
    }

    #[inline(always)]
    fn reduce_once(self) -> Self {
        let (isa, order) = (self.isa, self.isa.splat32(P::ORDER));
        self.with(isa.min32(self.words, isa.sub32(self.words, order)))
    }

    /// Returns the sum and the difference of canonical values, both below 2p.
    #[inline(always)]
    fn add_sub(self, other: Self) -> [Self; 2] {
        let isa = self.isa;
        let biased = isa.add32(self.words, isa.splat32(P::ORDER));
        [
            self.with(isa.add32(self.words, other.words)),
            self.with(isa.sub32(biased, other.words)),
        ]
    }

    /// Multiplies by `factor` with Shoup's method, giving a result below 2p. `quotient` is ⌊`factor`·2^32/p⌋.
    #[inline(always)]
    fn shoup_product(self, factor: u32, quotient: u32) -> Self {
        let isa = self.isa;
        let estimate = isa.mul_high32(self.words, isa.splat32(quotient));
        let multiple = isa.mul32(estimate, isa.splat32(P::ORDER));
        self.with(isa.sub32(isa.mul32(self.words, isa.splat32(factor)), multiple))
    }
}

operator!([P: Prime31] Monty31<P>, Add add |a, b| a.add_sub(b)[0].reduce_once());
operator!([P: Prime31] Monty31<P>, Sub sub |a, b| {
    let difference = a.isa.sub32(a.words, b.words);
    a.with(a.isa.min32(difference, a.isa.add32(difference, a.isa.splat32(P::ORDER))))
});
operator!([P: Prime31] Monty31<P>, Mul mul |a, b| a.mul_twiddle(b).reduce_once());

impl<P: Prime31, S: SimdOps> Butterflies for SimdField<Monty31<P>, S> {
    type Wide = Self;
    type Root = <Monty31<P> as Butterflies>::Root;

    fn prepare_root(root: Monty31<P>) -> Self::Root {
        Monty31::prepare_root(root)
    }

    #[inline(always)]
    fn widen(self) -> Self {
        self
    }

    #[inline(always)]
    fn mul_twiddle(self, factor: Self) -> Self {
        let inverse = Monty31::<P>::ORDER_INVERSE.wrapping_neg();
        self.with(
            self.isa
                .montgomery32(self.words, factor.words, P::ORDER, inverse),
        )
    }

    #[inline(always)]
    fn butterfly(
        a: Self,
        mut b: Self,
        _stage: u32,
        root_exponent: usize,
        root: &Self::Root,
    ) -> [Self; 2] {
        if root_exponent != 0 {
            b = b.shoup_product(root.factor, root.quotient);
        }
        a.reduce_once().add_sub(b.reduce_once())
    }

    #[inline(always)]
    fn narrow(value: Self) -> Self {
        value
    }

    #[inline(always)]
    fn canonicalize_outputs<const N: usize>(values: &mut [Self; N]) {
        for index in 0..N {
            values[index] = values[index].reduce_once();
        }
    }
}

impl<P: Prime31, S: SimdOps> MulOps for SimdField<Monty31<P>, S> {
    #[inline(always)]
    fn sum_of_products(left: [Self; 4], right: [Self; 4], count: usize) -> Self {
        // The sums are below 2p·2^32. They are reduced to below p·2^32 before their single Montgomery
        // reduction.
        let isa = left[0].isa;
        let mut sums = [isa.splat64(0); 2];
        for i in 0..count {
            let (a, b) = (left[i].words, right[i].words);
            let odd = isa.mul_halves(isa.upper_halves(a), isa.upper_halves(b));
            sums = [
                isa.add64(sums[0], isa.mul_halves(a, b)),
                isa.add64(sums[1], odd),
            ];
        }
        for sum in &mut sums {
            *sum = isa.min32(
                *sum,
                isa.sub32(*sum, isa.splat64(u64::from(P::ORDER) << 32)),
            );
        }
        let inverse = Monty31::<P>::ORDER_INVERSE.wrapping_neg();
        left[0]
            .with(isa.reduce32(sums, P::ORDER, inverse))
            .reduce_once()
    }

    #[inline(always)]
    fn mul_constant(self, factor: Monty31<P>) -> Self {
        let root = Monty31::prepare_root(factor);
        self.shoup_product(root.factor, root.quotient).reduce_once()
    }

    #[inline(always)]
    fn running_product(self, factor: Self) -> Self {
        self.mul_twiddle(factor)
    }

    #[inline(always)]
    fn canonicalize(self) -> Self {
        self.reduce_once()
    }

    #[inline(always)]
    fn prepare_twiddles(self) -> [Self; 2] {
        // The Montgomery form of w is w·2^32 modulo p, so the Shoup quotient is its negation times 1/p,
        // modulo 2^32.
        let isa = self.isa;
        let inverse = isa.splat32(Monty31::<P>::ORDER_INVERSE.wrapping_neg());
        [
            self * self.with(isa.splat32(1)),
            self.with(isa.mul32(self.words, inverse)),
        ]
    }

    #[inline(always)]
    fn mul_prepared_twiddle(self, [factor, quotient]: [Monty31<P>; 2]) -> Self {
        self.shoup_product(factor.montgomery(), quotient.montgomery())
    }
}
