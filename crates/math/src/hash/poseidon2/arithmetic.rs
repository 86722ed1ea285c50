//! The field operations of Poseidon2's rounds, and their scalar implementations.

use crate::field::limbs::join;
use crate::field::{Field, Goldilocks, Monty31, Prime31, PrimeField};
use crate::ntt::Butterflies;
use crate::packed::Packed;
use crate::word::{add_three, signed_montgomery};

/// The arithmetic of Poseidon2 on packed elements of a prime field of order p.
pub trait Poseidon2Arithmetic: Packed<Scalar: PrimeField> {
    /// A lazily reduced value inside a linear layer. It can hold the sum of 2^16 elements.
    type Sum: Copy;

    /// Converts an element to a sum of one term.
    fn to_sum(self) -> Self::Sum;

    /// Reduces `sum` to an element that the other methods accept. It need not be canonical.
    fn from_sum(sum: Self::Sum) -> Self;

    /// Returns the canonical form of a result of [`from_sum`](Self::from_sum).
    #[inline(always)]
    fn to_canonical(self) -> Self {
        self
    }

    /// Returns a sum that is congruent to `sum`, with about the magnitude of one element.
    #[inline(always)]
    fn reduce_sum(sum: Self::Sum) -> Self::Sum {
        Self::from_sum(sum).to_sum()
    }

    /// Returns `a + b`.
    fn add_sums(a: Self::Sum, b: Self::Sum) -> Self::Sum;

    /// Returns `a - b`. `a` must come from [`bias_sum`](Self::bias_sum), and `b` have at most four terms.
    fn sub_sums(a: Self::Sum, b: Self::Sum) -> Self::Sum;

    /// Adds a multiple of p to `sum`, if the representation needs that to keep differences non-negative.
    #[inline(always)]
    fn bias_sum(sum: Self::Sum) -> Self::Sum {
        sum
    }

    /// Returns `sum / 2^exponent`, where `2^exponent` must divide p - 1.
    ///
    /// The result can be negative, so it may be added only to a result of [`bias_sum`](Self::bias_sum).
    fn div_sum_2exp(sum: Self::Sum, exponent: u32) -> Self::Sum;

    /// Returns `(sum + constant)^DEGREE`.
    ///
    /// `DEGREE` is the `SBOX_DEGREE` of an instance over this field, either 3 or 7.
    fn apply_sbox<const DEGREE: u64>(sum: Self::Sum, constant: Self::Scalar) -> Self;

    /// Applies [`apply_sbox`](Self::apply_sbox) to the first four `sums` and `constants`.
    ///
    /// SIMD types override it to interleave the four multiplication chains, which hides their latency.
    #[inline(always)]
    fn apply_four_sboxes<const DEGREE: u64>(
        sums: &[Self::Sum],
        constants: &[Self::Scalar],
        outputs: &mut [Self],
    ) {
        for i in 0..4 {
            outputs[i] = Self::apply_sbox::<DEGREE>(sums[i], constants[i]);
        }
    }
}

/// Returns the element whose Montgomery form is `word`, read as a signed integer in (-p, p).
#[inline(always)]
fn from_signed<P: Prime31>(word: u32) -> Monty31<P> {
    // A negative value is a large unsigned one, and adding p wraps it into [0, p).
    Monty31::from_montgomery(word.min(word.wrapping_add(P::ORDER)))
}

/// A 32-bit word has no headroom, so sums are canonical. Inside an S-box, values are signed integers in
/// (-p, p). A signed Montgomery product preserves that range without a final correction.
impl<P: Prime31> Poseidon2Arithmetic for Monty31<P> {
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
        from_signed(add_three(
            a.montgomery(),
            b.montgomery(),
            P::ORDER.wrapping_neg(),
        ))
    }

    #[inline(always)]
    fn sub_sums(a: Self, b: Self) -> Self {
        a - b
    }

    #[inline(always)]
    fn div_sum_2exp(sum: Self, exponent: u32) -> Self {
        // With k the exponent, 2^-k = -(p - 1)/2^k mod p, so (high·2^k + low)/2^k = high - low·scale.
        let (word, scale) = (sum.montgomery(), (P::ORDER - 1) >> exponent);
        from_signed((word >> exponent).wrapping_sub((word & ((1 << exponent) - 1)) * scale))
    }

    #[inline(always)]
    fn apply_sbox<const DEGREE: u64>(sum: Self, constant: Self) -> Self {
        let multiply = |a, b| signed_montgomery(a, b, P::ORDER, Self::ORDER_INVERSE);
        let x = add_three(
            sum.montgomery(),
            constant.montgomery(),
            P::ORDER.wrapping_neg(),
        ) as i32;
        let square = multiply(x, x);
        let cube = multiply(square, x);
        from_signed(match DEGREE {
            3 => cube,
            _ => multiply(multiply(square, square), cube),
        } as u32)
    }
}

/// Sums are the 96-bit integers of the NTT's lazy butterflies, and stay in [0, 2^80). The bias is 64·p,
/// and a result of `div_sum_2exp` is greater than -2^64.
impl Poseidon2Arithmetic for Goldilocks {
    type Sum = <Self as Butterflies>::Wide;

    #[inline(always)]
    fn to_sum(self) -> Self::Sum {
        self.widen()
    }

    #[inline(always)]
    fn from_sum(sum: Self::Sum) -> Self {
        Self::narrow(sum)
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
    fn bias_sum(sum: Self::Sum) -> Self::Sum {
        Self::add_bias(sum)
    }

    #[inline(always)]
    fn div_sum_2exp(sum: Self::Sum, exponent: u32) -> Self::Sum {
        let word = Self::narrow(sum).unreduced();
        // With φ = 2^32, the bits that are shifted out are worth fraction/φ, and 1/φ = 1 - φ mod p.
        let fraction = (word as u32) << (32 - exponent);
        let minuend = Self::new((word >> exponent) + u64::from(fraction));
        Self::sub_sums(minuend.widen(), Self::new(join(0, fraction)).widen())
    }

    /// The degree is always 7, because 3 divides p - 1.
    #[inline(always)]
    fn apply_sbox<const DEGREE: u64>(sum: Self::Sum, constant: Self) -> Self {
        let x = Self::narrow(Self::add_sums(sum, constant.widen()));
        let square = x * x;
        (square * square) * (square * x)
    }
}
