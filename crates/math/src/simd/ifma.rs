//! SIMD vectors of Stark252 elements, using the 52-bit multiplier of AVX-512 IFMA.
//!
//! Within a radix-8 butterfly a value is non-negative and stored as five signed words in radix 2^52. It
//! starts below 2p and each stage at most doubles the bound, so three stages reach 16p. That fits four 64-bit
//! limbs, so outputs are not reduced: a twiddle multiplication accepts any limbs, and only inputs without a
//! twiddle factor are reduced.

use super::ops::SimdOps;
use super::{Arch, MulOps, Vector, VectorJob, Vectorized};
use crate::field::Stark252;
use crate::ntt::Butterflies;
use crate::packed::Packed;
use crate::unrolled;
use bytemuck::{cast_slice, cast_slice_mut, pod_read_unaligned};
use core::arch::x86_64::*;
use core::ops::{Add, Mul, Neg, Sub};
use pulp::x86::{V3, V4};

const BITS: u64 = 52;
const MASK: u64 = (1 << BITS) - 1;
/// p in radix 2^52.
const ORDER: [u64; 5] = [1, 0, 0, 17 << 36, 1 << 43];

impl Vectorized for Stark252 {
    fn width(arch: Arch) -> usize {
        Ifma::new(arch).map_or(1, |_| PackedStark252::WIDTH)
    }

    fn dispatch(arch: Arch, job: impl VectorJob<Self>) {
        match (Ifma::new(arch), arch) {
            (Some(isa), _) => isa.vectorize(
                #[inline(always)]
                || job.run::<PackedStark252, 8>(isa),
            ),
            (None, Arch::V3(isa)) => run_scalar(isa, job),
            (None, Arch::V4(isa)) => run_scalar(*isa, job),
            _ => job.run::<Self, 1>(()),
        }
    }
}

/// Runs `job` on scalars, with the BMI2 `mulx` instruction that every AVX2 processor has.
fn run_scalar(isa: V3, job: impl VectorJob<Stark252>) {
    isa.vectorize(
        #[inline(always)]
        || job.run::<Stark252, 1>(()),
    );
}

/// A token that exists only if the processor supports AVX-512 with IFMA.
#[derive(Clone, Copy)]
pub struct Ifma(V4);

impl Ifma {
    fn new(arch: Arch) -> Option<Self> {
        match arch {
            Arch::V4(isa) if std::is_x86_feature_detected!("avx512ifma") => Some(Self(isa)),
            _ => None,
        }
    }

    /// Runs `work` in a function that is compiled with these target features.
    ///
    /// Long operations also call it, which lets the compiler keep them out of line. Inlining them all would
    /// make a butterfly slow to compile, and overflow the stack in unoptimized builds.
    #[inline(always)]
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        #[inline]
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512ifma")]
        fn enabled<T>(work: impl FnOnce() -> T) -> T {
            work()
        }

        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { enabled(work) }
    }

    /// Adds the 104-bit product of the low 52 bits of `a` and `b` to `words[index]` and `words[index + 1]`.
    #[inline(always)]
    fn add_product(self, words: &mut [__m512i; 10], index: usize, a: __m512i, b: __m512i) {
        // SAFETY: `self` proves that the processor has the instructions, which touch no memory.
        unsafe {
            words[index] = _mm512_madd52lo_epu64(words[index], a, b);
            words[index + 1] = _mm512_madd52hi_epu64(words[index + 1], a, b);
        }
    }
}

/// Eight elements, with one register for each 64-bit limb.
#[derive(Clone, Copy)]
pub struct PackedStark252(Ifma, [__m512i; 4]);

/// Eight unreduced elements, with one register for each radix-2^52 word.
#[derive(Clone, Copy)]
pub struct Wide(Ifma, [__m512i; 5]);

impl PackedStark252 {
    /// Converts to radix 2^52 and multiplies by 2^`shift`, for `shift` up to 4. Bits above 52 are not mask_words
    /// off.
    #[inline(always)]
    fn to_radix_52(self, shift: u64) -> Wide {
        let (isa, limbs) = (self.0.0, self.1);
        let mut words = [isa.shl64(limbs[0], shift); 5];
        unrolled!(Self, for i in 1..5 => {
            let below = BITS * i as u64 - shift - 64 * (i as u64 - 1);
            words[i] = isa.shr64(limbs[i - 1], below);
            if i < 4 {
                words[i] = isa.add64(words[i], isa.shl64(limbs[i % 4], 64 - below));
            }
        });
        Wide(self.0, words)
    }

    /// Converts canonical elements to the second operand of [`Wide::mul_montgomery`]. Its five rounds divide
    /// by 2^260 while R = 2^256, so the operand is scaled by 2^4.
    #[inline(always)]
    fn to_factor(self) -> Wide {
        self.to_radix_52(4)
    }

    /// Transposes four registers in memory order into one register for each limb.
    #[inline(always)]
    fn from_memory_order(isa: Ifma, [a, b, c, d]: [__m512i; 4]) -> Self {
        isa.vectorize(
            #[inline(always)]
            || {
                let ([a, b], [c, d]) = (isa.0.unzip(a, b, 8), isa.0.unzip(c, d, 8));
                let ([l0, l2], [l1, l3]) = (isa.0.unzip(a, c, 8), isa.0.unzip(b, d, 8));
                Self(isa, [l0, l1, l2, l3])
            },
        )
    }

    #[inline(always)]
    fn to_memory_order(self) -> [__m512i; 4] {
        self.0.vectorize(
            #[inline(always)]
            || {
                let Self(Ifma(isa), [l0, l1, l2, l3]) = self;
                let ([a, c], [b, d]) = (isa.zip(l0, l2, 8), isa.zip(l1, l3, 8));
                let ([a, b], [c, d]) = (isa.zip(a, b, 8), isa.zip(c, d, 8));
                [a, b, c, d]
            },
        )
    }
}

impl Wide {
    #[inline(always)]
    fn add_lazy(mut self, other: Self) -> Self {
        for i in 0..5 {
            self.1[i] = self.0.0.add64(self.1[i], other.1[i]);
        }
        self
    }

    /// Returns `self - other + multiple * p`.
    #[inline(always)]
    fn sub_lazy(mut self, other: Self, multiple: u64) -> Self {
        let isa = self.0.0;
        for i in 0..5 {
            self.1[i] = isa.sub64(
                isa.add64(self.1[i], isa.splat64(multiple * ORDER[i])),
                other.1[i],
            );
        }
        self
    }

    /// Adds `multiples` times p, for small signed multiples.
    #[inline(always)]
    fn add_modulus_multiples(mut self, multiples: __m512i) -> Self {
        for (word, bit) in [(0, 0), (3, 36), (3, 40), (4, 43)] {
            self.1[word] = self.0.0.add64(self.1[word], self.0.0.shl64(multiples, bit));
        }
        self
    }

    /// Adds each word's carry to the next word, without clearing it from the word's own high bits.
    #[inline(always)]
    fn propagate_carries(mut self) -> Self {
        for i in 1..5 {
            self.1[i] = self
                .0
                .0
                .add64(self.1[i], self.0.0.sar64(self.1[i - 1], BITS));
        }
        self
    }

    /// Masks each word except the last to 52 bits.
    #[inline(always)]
    fn mask_words(mut self) -> Self {
        for i in 0..4 {
            self.1[i] = self.0.0.and(self.1[i], self.0.0.splat64(MASK));
        }
        self
    }

    /// Returns the Montgomery product with the result of [`PackedStark252::to_factor`], below 2p. Only the low 52
    /// bits of each word are read, and they must form a number below 2^256.
    #[inline(always)]
    fn mul_montgomery(self, factor: Self) -> Self {
        self.0.vectorize(
            #[inline(always)]
            || {
                let (Self(ifma, a), b, isa) = (self, factor.1, self.0.0);
                let mut words = [isa.splat64(0); 10];
                unrolled!(PackedStark252, for i in 0..5 => {
                    for j in 0..5 {
                        ifma.add_product(&mut words, i + j, a[i], b[j]);
                    }
                });
                unrolled!(PackedStark252, for i in 0..5 => {
                    // The lowest word of p is 1, so this multiple rounds word i up to a whole carry.
                    let multiple = isa.sub64(isa.splat64(0), words[i]);
                    let carry = isa.shr64(isa.add64(words[i], isa.splat64(MASK)), BITS);
                    words[i + 1] = isa.add64(words[i + 1], carry);
                    ifma.add_product(&mut words, i + 3, multiple, isa.splat64(ORDER[3]));
                    ifma.add_product(&mut words, i + 4, multiple, isa.splat64(ORDER[4]));
                });
                let [_, _, _, _, _, quotient @ ..] = words;
                Self(ifma, quotient)
            },
        )
    }

    /// Reduces a value below 2p to canonical form.
    #[inline(always)]
    fn canonical(self) -> PackedStark252 {
        self.0.vectorize(
            #[inline(always)]
            || {
                let isa = self.0.0;
                let difference = self.add_modulus_multiples(isa.splat64(u64::MAX));
                PackedStark252::narrow(
                    difference
                        .add_modulus_multiples(isa.shr64(difference.propagate_carries().1[4], 63)),
                )
            },
        )
    }
}

impl Butterflies for PackedStark252 {
    type Wide = Wide;
    type Root = Stark252;
    const MAX_STAGES: u32 = 3;

    fn prepare_root(root: Stark252) -> Stark252 {
        root
    }

    #[inline(always)]
    fn widen(self) -> Wide {
        self.0.vectorize(
            #[inline(always)]
            || {
                // The top five bits are the quotient by p, or one more.
                let isa = self.0.0;
                let excess = isa.sub64(isa.splat64(1), isa.shr64(self.1[3], 59));
                self.to_radix_52(0)
                    .mask_words()
                    .add_modulus_multiples(excess)
            },
        )
    }

    #[inline(always)]
    fn mul_twiddle(self, factor: Self) -> Wide {
        self.to_radix_52(0).mul_montgomery(factor.to_factor())
    }

    #[inline(always)]
    fn butterfly(
        a: Wide,
        mut b: Wide,
        stage: u32,
        root_exponent: usize,
        root: &Stark252,
    ) -> [Wide; 2] {
        if root_exponent != 0 {
            b = b
                .propagate_carries()
                .mul_montgomery(Self::splat(a.0, *root).to_factor());
        }
        [a.add_lazy(b), a.sub_lazy(b, 2 << stage)]
    }

    #[inline(always)]
    fn narrow(value: Wide) -> Self {
        value.0.vectorize(
            #[inline(always)]
            || {
                let (isa, words) = (value.0.0, value.propagate_carries().mask_words().1);
                let mut limbs = [words[0]; 4];
                unrolled!(Self, for i in 0..4 => {
                    let used = (64 - BITS) * i as u64;
                    let high = isa.shl64(words[i + 1], BITS - used);
                    limbs[i] = isa.add64(isa.shr64(words[i], used), high);
                });
                Self(value.0, limbs)
            },
        )
    }

    #[inline(always)]
    fn canonicalize_outputs<const N: usize>(values: &mut [Self; N]) {
        for value in values {
            *value = value.widen().canonical();
        }
    }
}

impl MulOps for PackedStark252 {
    #[inline(always)]
    fn prepare_twiddles(self) -> [Self; 2] {
        let [first @ .., last] = self.to_factor().1;
        [Self(self.0, first), Self(self.0, [last; 4])]
    }

    #[inline(always)]
    fn mul_prepared_twiddle(self, words: [Stark252; 2]) -> Wide {
        let [a, b, c, d] = self.constant(words[0]).1;
        let factor = Wide(self.0, [a, b, c, d, self.constant(words[1]).1[0]]);
        self.to_radix_52(0).mul_montgomery(factor)
    }
}

macro_rules! operator {
    ($trait:ident $method:ident |$a:ident, $b:ident| $body:expr) => {
        impl $trait for PackedStark252 {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $body.canonical()
            }
        }
    };
}

operator!(Add add |a, b| a.to_radix_52(0).mask_words().add_lazy(b.to_radix_52(0).mask_words()));
operator!(Sub sub |a, b| a.to_radix_52(0).mask_words().sub_lazy(b.to_radix_52(0).mask_words(), 1));
operator!(Mul mul |a, b| a.mul_twiddle(b));

impl Neg for PackedStark252 {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0, [self.0.0.splat64(0); 4]) - self
    }
}

impl Packed for PackedStark252 {
    type Scalar = Stark252;
    type Isa = Ifma;
    const WIDTH: usize = 8;

    #[inline(always)]
    fn isa(self) -> Ifma {
        self.0
    }

    #[inline(always)]
    fn splat(ifma: Ifma, value: Stark252) -> Self {
        let ([a, b, c, d], isa) = (value.montgomery(), ifma.0);
        Self(
            ifma,
            [
                isa.splat64(a),
                isa.splat64(b),
                isa.splat64(c),
                isa.splat64(d),
            ],
        )
    }

    #[inline(always)]
    fn load(isa: Ifma, values: &[Stark252]) -> Self {
        Self::from_memory_order(isa, pod_read_unaligned(cast_slice(&values[..Self::WIDTH])))
    }

    #[inline(always)]
    fn store(self, values: &mut [Stark252]) {
        values[..Self::WIDTH].copy_from_slice(cast_slice(&self.to_memory_order()));
    }
}

impl Vector for PackedStark252 {
    #[inline(always)]
    fn load_partial(isa: Ifma, values: &[Stark252]) -> Self {
        let mut registers = [isa.0.splat64(0); 4];
        for i in 0..4 {
            registers[i] = isa
                .0
                .load_words(cast_slice(&values[values.len().min(2 * i)..]));
        }
        Self::from_memory_order(isa, registers)
    }

    #[inline(always)]
    fn store_partial(self, values: &mut [Stark252]) {
        let (registers, len) = (self.to_memory_order(), values.len());
        for i in 0..4 {
            self.0
                .0
                .store_words(cast_slice_mut(&mut values[len.min(2 * i)..]), registers[i]);
        }
    }

    #[inline(always)]
    fn unzip(mut self, mut other: Self) -> [Self; 2] {
        for i in 0..4 {
            [self.1[i], other.1[i]] = self.0.0.unzip(self.1[i], other.1[i], 8);
        }
        [self, other]
    }

    #[inline(always)]
    fn zip(mut self, mut other: Self) -> [Self; 2] {
        for i in 0..4 {
            [self.1[i], other.1[i]] = self.0.0.zip(self.1[i], other.1[i], 8);
        }
        [self, other]
    }

    #[inline(always)]
    fn transpose<const W: usize>(rows: &mut [Self; W]) {
        for limb in 0..4 {
            let mut registers = [rows[0].1[limb]; W];
            for row in 0..W {
                registers[row] = rows[row].1[limb];
            }
            rows[0].0.0.transpose(&mut registers);
            for row in 0..W {
                rows[row].1[limb] = registers[row];
            }
        }
    }
}
