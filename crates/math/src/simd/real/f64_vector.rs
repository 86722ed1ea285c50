//! A SIMD register of `f64` values.

use super::vector::RealVector;
use crate::packed::{Packed, PackedReal};
use crate::simd::ops::SimdOps;
use crate::tfhe::torus::TorusWord;
use bytemuck::{bytes_of, cast, cast_slice, cast_slice_mut, pod_read_unaligned};
use core::ops::{Add, Mul, Neg, Sub};
use pulp::Simd;

/// One register of the instruction set `S`, with the token that proves the CPU supports `S`.
#[derive(Clone, Copy)]
pub struct F64Vector<S: Simd>(S, S::f64s);

macro_rules! impl_binary_operator {
    ($name:ident, $method:ident, $instruction:ident) => {
        impl<S: Simd> $name for F64Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$instruction(self.1, other.1))
            }
        }
    };
}

impl_binary_operator!(Add, add, add_f64s);
impl_binary_operator!(Sub, sub, sub_f64s);
impl_binary_operator!(Mul, mul, mul_f64s);

impl<S: Simd> Neg for F64Vector<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0, self.0.neg_f64s(self.1))
    }
}

impl<S: Simd> Packed for F64Vector<S> {
    type Scalar = f64;
    type Isa = S;
    const WIDTH: usize = S::F64_LANES;

    #[inline(always)]
    fn isa(self) -> S {
        self.0
    }

    #[inline(always)]
    fn splat(isa: S, value: f64) -> Self {
        Self(isa, isa.splat_f64s(value))
    }

    #[inline(always)]
    fn load(isa: S, values: &[f64]) -> Self {
        Self(isa, pod_read_unaligned(cast_slice(&values[..Self::WIDTH])))
    }

    #[inline(always)]
    fn store(self, values: &mut [f64]) {
        values[..Self::WIDTH].copy_from_slice(cast_slice(&[self.1]));
    }
}

impl<S: Simd> PackedReal for F64Vector<S> {
    #[inline(always)]
    fn fma(self, factor: Self, addend: Self) -> Self {
        // Unlike `mul_add_e_f64s`, this is fused on every processor.
        Self(self.0, self.0.mul_add_f64s(self.1, factor.1, addend.1))
    }

    #[inline(always)]
    fn fnma(self, factor: Self, addend: Self) -> Self {
        // `self` is often loop-invariant, and its negation would occupy an additional register.
        self.fma(-factor, addend)
    }
}

impl<S: SimdOps> RealVector for F64Vector<S> {
    const REGISTERS: usize = S::REGISTER_COUNT;

    #[inline(always)]
    fn vectorize(isa: S, body: impl FnOnce()) {
        isa.vectorize(body);
    }

    #[inline(always)]
    fn from_integers(isa: S, integers: &[i32]) -> Self {
        Self(isa, cast(isa.convert_i32_to_f64(integers)))
    }

    #[inline(always)]
    fn transpose<const W: usize>(rows: &mut [Self; W]) {
        let mut registers = [cast(rows[0].1); W];
        for row in 0..W {
            registers[row] = cast(rows[row].1);
        }
        rows[0].0.transpose(&mut registers);
        for row in 0..W {
            rows[row].1 = cast(registers[row]);
        }
    }

    #[inline(always)]
    fn round_and_accumulate<T: TorusWord>(pairs: [[Self; 2]; 2], words: [&mut [T]; 2]) {
        let [[a, b], [c, d]] = pairs;
        let (isa, registers) = (a.0, [[cast(a.1), cast(b.1)], [cast(c.1), cast(d.1)]]);
        let [low, high] = words;
        let bytes: [&mut [u8]; 2] = [
            cast_slice_mut(&mut low[..2 * Self::WIDTH]),
            cast_slice_mut(&mut high[..2 * Self::WIDTH]),
        ];
        if size_of::<T>() == 4 {
            for (bytes, rounded) in bytes.into_iter().zip(isa.round_to_i32_wrapping(registers)) {
                bytes.copy_from_slice(bytes_of(&isa.add32(pod_read_unaligned(bytes), rounded)));
            }
            return;
        }
        for (bytes, pair) in bytes.into_iter().zip(registers) {
            for (bytes, value) in bytes.chunks_exact_mut(size_of::<S::Register>()).zip(pair) {
                // Scale by 2^63 and double the integer, because scaling by 2^64 overflows at 0.5.
                let fractions = Self(isa, cast(isa.subtract_nearest_integer(value)));
                let scaled = isa.truncate64(cast((fractions * a.constant((1_u64 << 63) as f64)).1));
                let sum = isa.add64(pod_read_unaligned(bytes), isa.add64(scaled, scaled));
                bytes.copy_from_slice(bytes_of(&sum));
            }
        }
    }
}
