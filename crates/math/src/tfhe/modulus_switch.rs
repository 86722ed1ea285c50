//! The modulus switch from the torus to exponents modulo 2N, which precedes a blind rotation.
//!
//! Torus elements are stored in the most significant bits of a `u64`.

use bytemuck::{Pod, Zeroable};

/// Rounds `element` half up to its `bits` most significant bits, for `bits` in `1..=64`.
#[inline(always)]
pub fn round_to_bits(element: u64, bits: u32) -> u64 {
    let unit = 1u64 << (64 - bits);
    element.wrapping_add(unit / 2) & unit.wrapping_neg()
}

/// The parameters of the modulus switch of an LWE ciphertext to exponents of X modulo 2N.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ModulusSwitch {
    /// The LWE dimension n, a multiple of `group_size`.
    pub dimension: u32,
    /// Key bits per blind rotation step. The value 1 selects the centered modulus switch.
    pub group_size: u32,
    /// Bit width of the input torus.
    pub torus_bits: u32,
    /// log2(2N), at most 16.
    pub exponent_bits: u32,
}

/// Half the sum of the rounding errors of some mask elements, in units of the torus's least significant
/// bit.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct RoundingError {
    /// The sum of `error / 2`, each term rounded toward zero, modulo 2^64.
    pub halves: u64,
    /// The sum of `error % 2`.
    pub remainders: i64,
}

impl RoundingError {
    /// Adds two partial sums. The operation is associative and commutative.
    #[inline(always)]
    pub fn combine(self, other: Self) -> Self {
        Self {
            halves: self.halves.wrapping_add(other.halves),
            remainders: self.remainders + other.remainders,
        }
    }
}

impl ModulusSwitch {
    /// Returns the number of exponents in a switched ciphertext, including the body's.
    #[inline(always)]
    pub fn exponent_count(self) -> u32 {
        self.dimension / self.group_size * ((1 << self.group_size) - 1) + 1
    }

    /// Rounds the torus `element` to the nearest exponent modulo 2N.
    #[inline(always)]
    pub fn switch_element(self, element: u64) -> u16 {
        (round_to_bits(element, self.exponent_bits) >> (64 - self.exponent_bits)) as u16
    }

    /// Returns the expected loss of phase from rounding the mask `element`, over a uniform key bit.
    #[inline(always)]
    pub fn rounding_error(self, element: u64) -> RoundingError {
        let error = round_to_bits(element, self.exponent_bits).wrapping_sub(element);
        let error = error as i64 >> (64 - self.torus_bits);
        RoundingError {
            halves: (error / 2) as u64,
            remainders: error % 2,
        }
    }

    /// Switches `body` after compensating for the summed `rounding_error` of the mask.
    ///
    /// A rounding error e then contributes e·(s - 1/2) instead of e·s for the key bit s, which halves
    /// the variance. Half an exponent step is also subtracted, which centers each plaintext in its even
    /// number of lookup table coefficients.
    #[inline(always)]
    pub fn switch_centered_body(self, body: u64, rounding_error: RoundingError) -> u16 {
        let correction = rounding_error
            .halves
            .wrapping_add_signed(rounding_error.remainders / 2);
        let half_step = 1 << (63 - self.exponent_bits);
        self.switch_element(
            body.wrapping_add(correction << (64 - self.torus_bits))
                .wrapping_sub(half_step),
        )
    }

    /// Returns exponent `index` of a switched multi-bit ciphertext. `read_word(i)` reads input word
    /// `i`.
    ///
    /// Each group has one exponent per nonempty subset. The group's first mask element corresponds to
    /// the most significant bit of the subset number. Elements are summed before rounding. The last
    /// exponent is the body's.
    #[inline(always)]
    pub fn switch_subset_sum(self, index: u32, read_word: impl Fn(u32) -> u64) -> u16 {
        let Self {
            dimension,
            group_size,
            ..
        } = self;
        let subset_count = (1 << group_size) - 1;
        let (first, subset) = (index / subset_count * group_size, index % subset_count + 1);
        if first == dimension {
            return self.switch_element(read_word(dimension));
        }
        let members = (0..group_size).filter(|member| subset >> (group_size - 1 - member) & 1 == 1);
        self.switch_element(
            members.fold(0, |sum, member| sum.wrapping_add(read_word(first + member))),
        )
    }
}
