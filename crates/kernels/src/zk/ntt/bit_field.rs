//! Ranges of bits within a 32-bit index.

/// A contiguous range of bits of an index. It ends at bit 31 or below, exclusively.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct BitField {
    /// The number of the lowest bit. Invariant: it is below 32.
    offset: u32,
    /// 2^width - 1, stored so that kernels need not compute it.
    mask: u32,
}

impl BitField {
    /// Returns the `width` bits that start at bit `offset`.
    ///
    /// # Panics
    /// Panics if `offset + width` exceeds 31.
    #[inline(always)]
    pub const fn new(offset: u32, width: u32) -> Self {
        assert!(
            offset.saturating_add(width) < u32::BITS,
            "invalid bit field: expected `offset + width` to be at most 31"
        );
        Self {
            offset,
            mask: (1 << width) - 1,
        }
    }

    /// Returns the number of the lowest bit.
    #[inline(always)]
    pub const fn offset(self) -> u32 {
        // SAFETY: the field is private, `new` rejects an offset of 32 or more, and the default is zero.
        unsafe { core::hint::assert_unchecked(self.offset < u32::BITS) };
        self.offset
    }

    /// Returns the number of bits.
    #[inline(always)]
    pub const fn width(self) -> u32 {
        self.mask.count_ones()
    }

    /// Returns the number of distinct values, 2^width.
    #[inline(always)]
    pub const fn value_count(self) -> u32 {
        self.mask + 1
    }

    /// Returns the number of the first bit above the range.
    #[inline(always)]
    pub const fn end(self) -> u32 {
        self.offset + self.width()
    }

    /// Returns the value of these bits in `index`.
    #[inline(always)]
    pub const fn extract(self, index: u32) -> u32 {
        index >> self.offset() & self.mask
    }

    /// Returns the bit-reversed value of these bits in `index`.
    #[inline(always)]
    pub const fn extract_reversed(self, index: u32) -> u32 {
        self.extract(index)
            .reverse_bits()
            .wrapping_shr(self.mask.leading_zeros())
    }

    /// Inserts zeros into `index` at these bits, shifting its higher bits left by the width.
    #[inline(always)]
    pub const fn insert_zeros(self, index: u32) -> u32 {
        // Adding 2^width - 1 times the high part multiplies that part by 2^width.
        index + (index & u32::MAX << self.offset()) * self.mask
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::BitField;

    #[test]
    fn new_rejects_ranges_that_end_above_bit_31_even_if_the_sum_wraps() {
        for (offset, width) in [(u32::MAX, 1), (1, u32::MAX), (1 << 31, 1 << 31), (31, 1)] {
            let panic = std::panic::catch_unwind(|| BitField::new(offset, width)).unwrap_err();
            // An overflow check, which release builds lack, would panic with another message.
            let message = panic.downcast_ref::<&str>().unwrap();
            assert!(message.starts_with("invalid bit field"), "{message}");
        }
        assert_eq!(BitField::new(31, 0).offset(), 31);
        assert_eq!(BitField::new(0, 31).end(), 31);
    }
}
