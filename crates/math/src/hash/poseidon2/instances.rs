//! The S-box degree, round count and internal matrix for each field and width, as in Plonky3.

use super::arithmetic::Poseidon2Arithmetic;
use crate::field::{BabyBear, Field, Goldilocks, KoalaBear, PrimeField};
use DiagonalEntry::{Integer, InversePowerOfTwo};

/// An entry of the diagonal D in the internal matrix J + D, where J is the all-ones matrix.
#[derive(Clone, Copy, Debug)]
pub enum DiagonalEntry {
    /// An integer in `-4..=4`, other than 0 and -1.
    Integer(i8),
    /// ±2^-k, encoded as ±k.
    InversePowerOfTwo(i8),
}

impl DiagonalEntry {
    /// Returns the entry as an element of `F`.
    pub fn to_element<F: Field>(self) -> F {
        let (Integer(encoded) | InversePowerOfTwo(encoded)) = self;
        let magnitude = encoded.unsigned_abs();
        let positive = match self {
            Integer(_) => (0..magnitude).map(|_| F::ONE).sum(),
            InversePowerOfTwo(_) => (F::ONE + F::ONE).pow(magnitude.into()).inverse_or_zero(),
        };
        if encoded > 0 { positive } else { -positive }
    }
}

/// A field that has a Poseidon2 instance of width `W`.
///
/// Each width in the [field table](crate::with_fields) needs one, or the kernels do not compile.
pub trait Poseidon2Instance<const W: usize>:
    PrimeField + Poseidon2Arithmetic<Scalar = Self, Isa = ()>
{
    /// The degree d of the S-box x^d. It is coprime to p - 1, which makes the S-box a bijection.
    const SBOX_DEGREE: u64;
    /// The number of partial rounds for 128-bit security.
    const PARTIAL_ROUNDS: usize;
    /// The internal matrix minus the all-ones matrix. The first entry must be -2.
    const INTERNAL_DIAGONAL: [DiagonalEntry; W];
}

/// Returns whether gcd(`degree`, p - 1) = 1, for the order p of `F`.
const fn is_coprime_to_group_order<F: PrimeField>(degree: u64) -> bool {
    assert!(size_of::<F>() <= 8);
    let (mut a, mut b) = (F::MODULUS[0] - 1, degree);
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a == 1
}

/// Returns the diagonal (-2, 1, 2, 1/2, 3, 4, -1/2, -3, -4), followed by ±2^-k for each ±k in `exponents`.
const fn build_diagonal<const W: usize>(exponents: &[i8]) -> [DiagonalEntry; W] {
    assert!(9 + exponents.len() == W);
    let mut entries = [Integer(-2); W];
    let mut i = 1;
    while i < W {
        entries[i] = match i {
            1 | 2 => Integer(i as i8),
            3 => InversePowerOfTwo(1),
            4 | 5 => Integer(i as i8 - 1),
            6 => InversePowerOfTwo(-1),
            7 | 8 => Integer(4 - i as i8),
            _ => InversePowerOfTwo(exponents[i - 9]),
        };
        i += 1;
    }
    entries
}

macro_rules! impl_instances {
    ($($field:ty, $width:literal, $degree:literal, $partial_rounds:literal, $diagonal:expr;)+) => {$(
        impl Poseidon2Instance<$width> for $field {
            const SBOX_DEGREE: u64 = $degree;
            const PARTIAL_ROUNDS: usize = $partial_rounds;
            const INTERNAL_DIAGONAL: [DiagonalEntry; $width] = $diagonal;
        }

        const _: () = {
            assert!(is_coprime_to_group_order::<$field>($degree), "SBOX_DEGREE must be coprime to p - 1");
            assert!(matches!($degree, 3 | 7), "`apply_sbox` implements only the degrees 3 and 7");
        };
    )+};
}

// Field, width, S-box degree, partial rounds, internal diagonal.
impl_instances! {
    BabyBear, 16, 7, 13, build_diagonal(&[8, 2, 3, 27, -8, -4, -27]);
    BabyBear, 24, 7, 21, build_diagonal(&[8, 2, 3, 4, 7, 9, 27, -8, -2, -3, -4, -5, -6, -7, -27]);
    KoalaBear, 16, 3, 20, build_diagonal(&[8, 3, 24, -8, -3, -4, -24]);
    KoalaBear, 24, 3, 23, build_diagonal(&[8, 2, 3, 4, 5, 6, 24, -8, -3, -4, -5, -6, -7, -9, -24]);
    Goldilocks, 8, 7, 22, [
        Integer(-2), Integer(1), Integer(2), InversePowerOfTwo(1),
        Integer(3), InversePowerOfTwo(-1), Integer(-3), Integer(-4),
    ];
    Goldilocks, 12, 7, 22, build_diagonal(&[2, -2, 3]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn degrees_that_share_a_factor_with_the_group_order_are_rejected() {
        fn valid_degrees<F: PrimeField>() -> std::vec::Vec<u64> {
            let degrees = (2..12).filter(|&degree| is_coprime_to_group_order::<F>(degree));
            degrees.collect()
        }
        // p - 1 is 2^27·3·5, 2^24·127 and 2^32·3·5·17·257·65537.
        assert_eq!(valid_degrees::<BabyBear>(), [7, 11]);
        assert_eq!(valid_degrees::<KoalaBear>(), [3, 5, 7, 9, 11]);
        assert_eq!(valid_degrees::<Goldilocks>(), [7, 11]);
    }
}
