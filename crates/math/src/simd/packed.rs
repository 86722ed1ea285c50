//! The field-independent part of a SIMD register of field elements: loads, stores and permutations.

use super::ops::SimdOps;
use super::{MulOps, Vector, VectorJob};
use crate::field::PrimeField;
use crate::ntt::Butterflies;
use crate::packed::Packed;
use bytemuck::{bytes_of, cast_slice, cast_slice_mut, pod_read_unaligned};
use core::marker::PhantomData;
use core::ops::{Add, Mul, Neg, Sub};

/// One register of the instruction set `S`, holding elements of `F`.
#[derive(Clone, Copy)]
pub struct SimdField<F, S: SimdOps> {
    pub(super) isa: S,
    pub(super) words: S::Register,
    field: PhantomData<F>,
}

impl<F, S: SimdOps> SimdField<F, S> {
    #[inline(always)]
    pub(super) fn new(isa: S, words: S::Register) -> Self {
        Self {
            isa,
            words,
            field: PhantomData,
        }
    }
}

/// Runs `job` in a function that is compiled with the target features of `isa`.
pub(super) fn run<F, S: SimdOps, const W: usize>(isa: S, job: impl VectorJob<F>)
where
    F: Butterflies,
    SimdField<F, S>: Vector<Scalar = F, Root = F::Root, Isa = S>,
{
    const { assert!(W == SimdField::<F, S>::WIDTH) };
    isa.vectorize(
        #[inline(always)]
        || job.run::<SimdField<F, S>, W>(isa),
    );
}

impl<F: PrimeField, S: SimdOps> Packed for SimdField<F, S>
where
    Self: Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>,
{
    type Scalar = F;
    type Isa = S;
    const WIDTH: usize = size_of::<S::Register>() / size_of::<F>();

    #[inline(always)]
    fn isa(self) -> S {
        self.isa
    }

    #[inline(always)]
    fn splat(isa: S, value: F) -> Self {
        let words = match size_of::<F>() {
            4 => isa.splat32(pod_read_unaligned(bytes_of(&value))),
            _ => isa.splat64(pod_read_unaligned(bytes_of(&value))),
        };
        Self::new(isa, words)
    }

    #[inline(always)]
    fn load(isa: S, values: &[F]) -> Self {
        Self::new(isa, pod_read_unaligned(cast_slice(&values[..Self::WIDTH])))
    }

    #[inline(always)]
    fn store(self, values: &mut [F]) {
        cast_slice_mut(&mut values[..Self::WIDTH]).copy_from_slice(bytes_of(&self.words));
    }
}

impl<F, S: SimdOps> Neg for SimdField<F, S>
where
    Self: Sub<Output = Self>,
{
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(self.isa, self.isa.splat32(0)) - self
    }
}

impl<F: PrimeField, S: SimdOps> Vector for SimdField<F, S>
where
    Self: MulOps<Scalar = F, Isa = S>,
{
    #[inline(always)]
    fn load_partial(isa: S, values: &[F]) -> Self {
        Self::new(isa, isa.load_words(cast_slice(values)))
    }

    #[inline(always)]
    fn store_partial(self, values: &mut [F]) {
        self.isa.store_words(cast_slice_mut(values), self.words);
    }

    #[inline(always)]
    fn unzip(self, other: Self) -> [Self; 2] {
        let [even, odd] = self.isa.unzip(self.words, other.words, size_of::<F>());
        [Self::new(self.isa, even), Self::new(self.isa, odd)]
    }

    #[inline(always)]
    fn zip(self, other: Self) -> [Self; 2] {
        let [first, second] = self.isa.zip(self.words, other.words, size_of::<F>());
        [Self::new(self.isa, first), Self::new(self.isa, second)]
    }

    #[inline(always)]
    fn transpose<const W: usize>(rows: &mut [Self; W]) {
        let isa = rows[0].isa;
        let mut registers = [rows[0].words; W];
        for row in 0..W {
            registers[row] = rows[row].words;
        }
        isa.transpose(&mut registers);
        for row in 0..W {
            rows[row].words = registers[row];
        }
    }
}

/// Implements an operator for a field's [`SimdField`].
macro_rules! operator {
    ([$($generics:tt)*] $field:ty, $trait:ident $method:ident |$a:ident, $b:ident| $body:expr) => {
        impl<S: SimdOps, $($generics)*> core::ops::$trait for SimdField<$field, S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $body
            }
        }
    };
}
pub(super) use operator;
