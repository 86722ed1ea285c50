//! The register operations that each supported instruction set implements.

use bytemuck::Pod;

/// An instruction-set token with lane-wise operations on 32-bit or 64-bit words. Arithmetic wraps.
pub trait SimdOps: pulp::Simd {
    type Register: Pod + Send + Sync;

    fn splat32(self, word: u32) -> Self::Register;
    fn add32(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn sub32(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn mul32(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn shr32(self, a: Self::Register, bits: u32) -> Self::Register;
    fn min32(self, a: Self::Register, b: Self::Register) -> Self::Register;

    fn splat64(self, word: u64) -> Self::Register;
    fn add64(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn sub64(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn and(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn shl64(self, a: Self::Register, bits: u64) -> Self::Register;
    fn shr64(self, a: Self::Register, bits: u64) -> Self::Register;
    /// Shifts right arithmetically.
    fn sar64(self, a: Self::Register, bits: u64) -> Self::Register;
    /// Returns the 64-bit products of the low halves of the 64-bit lanes.
    fn mul_halves(self, a: Self::Register, b: Self::Register) -> Self::Register;
    /// Returns the 64-bit products of the low halves, read as signed.
    fn mul_signed_halves(self, a: Self::Register, b: Self::Register) -> Self::Register;
    /// Copies the upper half of each 64-bit word to its lower half.
    fn upper_halves(self, a: Self::Register) -> Self::Register;
    /// Adds 2^32 - 1 to `a` in the lanes where `left` < `right` as unsigned 64-bit words.
    fn add_epsilon_if_less(
        self,
        a: Self::Register,
        left: Self::Register,
        right: Self::Register,
    ) -> Self::Register;

    /// Returns the high halves of the 32-bit products `a`·`b`. `b` must be equal in all lanes.
    #[inline(always)]
    fn mul_high32(self, a: Self::Register, b: Self::Register) -> Self::Register {
        let (even, odd) = (
            self.mul_halves(a, b),
            self.mul_halves(self.upper_halves(a), b),
        );
        self.exchange(even, odd, 4)[1]
    }

    /// Returns the Montgomery products (`a`·`b` + m·`order`)/2^32 of 32-bit lanes, where m =
    /// `a`·`b`·`inverse` modulo 2^32.
    #[inline(always)]
    fn montgomery32(
        self,
        a: Self::Register,
        b: Self::Register,
        order: u32,
        inverse: u32,
    ) -> Self::Register {
        let (a_odd, b_odd) = (self.upper_halves(a), self.upper_halves(b));
        self.reduce32(
            [self.mul_halves(a, b), self.mul_halves(a_odd, b_odd)],
            order,
            inverse,
        )
    }

    /// Applies that Montgomery reduction to `sums`, the 64-bit products of the even and of the odd lanes.
    #[inline(always)]
    fn reduce32(self, mut sums: [Self::Register; 2], order: u32, inverse: u32) -> Self::Register {
        for sum in &mut sums {
            let multiple = self.opaque(self.mul_halves(*sum, self.splat32(inverse)));
            *sum = self.add64(*sum, self.mul_halves(multiple, self.splat32(order)));
        }
        self.exchange(sums[0], sums[1], 4)[1]
    }

    /// Returns `a` through an optimization barrier, on targets where LLVM would combine instructions into
    /// slower ones.
    #[inline(always)]
    fn opaque(self, a: Self::Register) -> Self::Register {
        a
    }

    /// Swaps the odd blocks of `a` with the even blocks of `b`. A block has `bytes` bytes: a power of
    /// two from 4 to half a register.
    fn exchange(self, a: Self::Register, b: Self::Register, bytes: usize) -> [Self::Register; 2];

    /// Deinterleaves the concatenation of `a` and `b` into its even and odd blocks of 4 or 8 `bytes`.
    #[inline(always)]
    fn unzip(self, a: Self::Register, b: Self::Register, bytes: usize) -> [Self::Register; 2] {
        let mut pair = [a, b];
        for block in [32, 16, 8, 4] {
            if bytes <= block && block < size_of::<Self::Register>() {
                pair = self.exchange(pair[0], pair[1], block);
            }
        }
        pair
    }

    /// Interleaves the blocks of `a` and `b`: the inverse of [`unzip`](Self::unzip).
    #[inline(always)]
    fn zip(self, a: Self::Register, b: Self::Register, bytes: usize) -> [Self::Register; 2] {
        let mut pair = [a, b];
        for block in [4, 8, 16, 32] {
            if bytes <= block && block < size_of::<Self::Register>() {
                pair = self.exchange(pair[0], pair[1], block);
            }
        }
        pair
    }

    /// Transposes `W` registers of `W` elements each.
    #[inline(always)]
    fn transpose<const W: usize>(self, rows: &mut [Self::Register; W]) {
        exchange_bit::<Self, W, 1>(self, rows);
        exchange_bit::<Self, W, 2>(self, rows);
        exchange_bit::<Self, W, 4>(self, rows);
        exchange_bit::<Self, W, 8>(self, rows);
    }

    /// Converts the first elements of `integers` to a register of doubles. Panics if there are too few.
    fn convert_i32_to_f64(self, integers: &[i32]) -> Self::Register;
    /// Subtracts from each double its nearest integer, with ties to even.
    fn subtract_nearest_integer(self, a: Self::Register) -> Self::Register;
    /// Converts doubles of magnitude below 2^63 to `i64`, rounding toward zero.
    fn truncate64(self, a: Self::Register) -> Self::Register;
    /// Rounds each double of each register pair to the nearest `i64`, saturating, and keeps the low 32 bits.
    /// Magnitudes must be below 2^82.
    fn round_to_i32_wrapping(self, pairs: [[Self::Register; 2]; 2]) -> [Self::Register; 2];

    /// Loads up to one register of `words`, padded with zeros.
    fn load_words(self, words: &[u32]) -> Self::Register;
    /// Stores the first `words.len()` lanes of `a`, up to one register.
    fn store_words(self, words: &mut [u32], a: Self::Register);
}

/// Swaps the bit of value `BIT` between the row index and the column index of every element.
#[inline(always)]
fn exchange_bit<S: SimdOps, const W: usize, const BIT: usize>(isa: S, rows: &mut [S::Register; W]) {
    if BIT >= W {
        return;
    }
    for pair in 0..W / 2 {
        let a = pair / BIT * 2 * BIT + pair % BIT;
        let bytes = BIT * size_of::<S::Register>() / W;
        [rows[a], rows[a + BIT]] = isa.exchange(rows[a], rows[a + BIT], bytes);
    }
}

/// Defines methods of [`SimdOps`] that compute on registers alone.
macro_rules! instructions {
    ($($name:ident($($argument:ident $(: $type:ty)?),+) $(-> $output:ty)? = $body:expr;)+) => {$(
        #[inline(always)]
        fn $name(self, $($argument: instructions!(@type $($type)?)),+) -> instructions!(@type $($output)?) {
            // SAFETY: `self` proves that the processor has the instructions, which touch no memory.
            unsafe { $body }
        }
    )+};
    (@type) => { Self::Register };
    (@type $type:ty) => { $type };
}
pub(super) use instructions;
