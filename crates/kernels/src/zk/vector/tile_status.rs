//! Fence-free publication of a field element from one running block to another.

use core::marker::PhantomData;
use cyclotome_math::field::Field;
use cyclotome_simt::GlobalMut;

/// The flag of a status that holds no value yet. Zeroed memory has this flag.
pub(super) const INVALID: u32 = 0;
/// The flag of a value that covers the rows of its own tile only.
pub(super) const AGGREGATE: u32 = 1;
/// The flag of a value that covers all rows from row 0 to the end of its tile.
pub(super) const INCLUSIVE_PREFIX: u32 = 2;

/// Returns the number of 64-bit words in which a block publishes one element of `F`.
pub const fn status_words<F>() -> usize {
    size_of::<F>() / 4
}

/// The address of the value and flag that a block publishes for one column of its tile.
///
/// Each 32-bit word of the value shares an atomic 64-bit word with a copy of the flag. Each flag is
/// published at most once, so words with equal flags belong to the same value and no fence is needed.
/// The flags have no bit in common, so the AND of unequal flags is [`INVALID`].
#[derive(Clone, Copy)]
pub(super) struct TileStatus<F>(GlobalMut<u64>, PhantomData<F>);

impl<F: Field> TileStatus<F> {
    /// Returns the status at `index` of the array that starts at `statuses`.
    #[inline(always)]
    pub fn at(statuses: GlobalMut<u64>, index: usize) -> Self {
        Self(statuses.add(index * status_words::<F>()), PhantomData)
    }

    /// Publishes `value` with `flag`. Publishing zero with [`INVALID`] resets the status.
    ///
    /// # Safety
    /// The status must be within an allocation. Each flag may be published once, by one thread.
    #[inline(always)]
    pub unsafe fn publish(self, value: F, flag: u32) {
        for (i, &word) in bytemuck::cast_slice::<F, u32>(&[value]).iter().enumerate() {
            // SAFETY: word `i` belongs to this status, and all concurrent accesses to it are atomic.
            unsafe {
                self.0
                    .add(i)
                    .store_coherent(u64::from(flag) << 32 | u64::from(word))
            };
        }
    }

    /// Reads the value and its flag once. The flag is [`INVALID`] unless the value is complete.
    ///
    /// # Safety
    /// The status must be within an allocation.
    #[inline(always)]
    pub unsafe fn poll(self) -> (F, u32) {
        let (mut value, mut common_flag) = ([F::ZERO], u32::MAX);
        for (i, word) in bytemuck::cast_slice_mut::<F, u32>(&mut value)
            .iter_mut()
            .enumerate()
        {
            // SAFETY: word `i` belongs to this status, and all concurrent accesses to it are atomic.
            let flagged_word = unsafe { self.0.add(i).load_coherent() };
            *word = flagged_word as u32;
            common_flag &= (flagged_word >> 32) as u32;
        }
        (value[0], common_flag)
    }

    /// Spins until the status is valid, and returns its value and flag.
    ///
    /// # Safety
    /// The status must be within an allocation, and its publisher must have started running.
    #[inline(always)]
    pub unsafe fn wait_until_valid(self) -> (F, u32) {
        loop {
            // SAFETY: the caller guarantees that the status is within an allocation.
            if let status @ (_, AGGREGATE..) = unsafe { self.poll() } {
                return status;
            }
        }
    }
}
