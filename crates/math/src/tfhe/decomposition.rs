//! Signed gadget decomposition of torus elements.
//!
//! With base `B = 2^base_log`, an element is rounded to its `base_log * levels` most significant bits
//! and written as `levels` signed digits. Level 0 is the least significant digit.

use bytemuck::{Pod, Zeroable};

/// The base and level count of a signed gadget decomposition.
///
/// The keyswitch uses [`balanced_digits`](Self::balanced_digits), which reproduces tfhe-rs's digits.
/// The blind rotation uses `TorusWord::digit_extractor`, which computes one level without the others.
///
/// ```
/// use cyclotome_math::tfhe::decomposition::SignedDecomposer;
///
/// let decomposer = SignedDecomposer { base_log: 4, levels: 2 };
/// let mut digits = decomposer.balanced_digits(0x2f << 56);
/// // 0x2f = -1 + 3 * 16
/// assert_eq!([digits.next_digit(), digits.next_digit()], [-1, 3]);
/// ```
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct SignedDecomposer {
    /// Bits per digit, at most 32.
    pub base_log: u32,
    /// Number of digits. `base_log * levels` is less than the bit width of the decomposed word.
    pub levels: u32,
}

impl SignedDecomposer {
    /// Decomposes the 64-bit torus `element` into digits in `-B/2..=B/2`.
    ///
    /// The element is rounded half up. One of its bits selects between the digits `-B/2` and `B/2`, so
    /// the digits have mean zero. `base_log * levels` must be in `1..=30`.
    #[inline(always)]
    pub fn balanced_digits(self, element: u64) -> BalancedDigits {
        let Self { base_log, levels } = self;
        let bits = base_log * levels;
        let doubled = ((element >> 32) as u32 >> (31 - bits)) as i32;
        let rounded = ((doubled + 1) >> 1) & ((1 << bits) - 1);
        let negative = rounded + (doubled & 1) > 1 << (bits - 1);
        BalancedDigits {
            state: rounded - (i32::from(negative) << bits),
            base_log,
        }
    }
}

/// The digits of one element that have not been consumed yet, least significant first.
#[derive(Clone, Copy)]
pub struct BalancedDigits {
    state: i32,
    base_log: u32,
}

impl BalancedDigits {
    /// Removes and returns the least significant remaining digit.
    #[inline(always)]
    pub fn next_digit(&mut self) -> i32 {
        let low = self.state & ((1 << self.base_log) - 1);
        let high = self.state >> self.base_log;
        let tie_bit = (high >> (self.base_log - 1)) & 1;
        let carry = i32::from(low + tie_bit > 1 << (self.base_log - 1));
        self.state = high + carry;
        low - (carry << self.base_log)
    }
}

/// The rounding rule for a coefficient exactly halfway between two representable values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TieBreak {
    /// Round half up. This is cheaper, but its bias is negligible only if the low bits are random.
    Up,
    /// Round half to even. The low bits of an FFT output are mostly zero, so ties are common, and any
    /// bias is multiplied by the Hamming weight of the secret key.
    Even,
}
