//! Coalesced access to a vector in a striped arrangement.

use super::tiling::THREADS;
use cyclotome_math::field::Field;
use cyclotome_simt::{self as simt, GlobalMut};

/// The indices of a thread's `N` items in a vector.
///
/// A block owns `N * THREADS` consecutive elements. Item `i` of thread `t` is element `i * THREADS + t`
/// of those.
#[derive(Clone, Copy)]
pub(super) struct StripedItems<const N: usize> {
    /// The vector index of item 0.
    first_index: usize,
    /// The number of elements from `first_index` to the end of the vector, capped at `N * THREADS`.
    remaining: u32,
}

impl<const N: usize> StripedItems<N> {
    /// Returns the calling thread's items in a vector of `len` elements.
    #[inline(always)]
    pub fn new(len: usize) -> Self {
        let block_len = N * THREADS as usize;
        let first_index = simt::block_index() as usize * block_len + simt::thread_index() as usize;
        Self {
            first_index,
            remaining: len.saturating_sub(first_index).min(block_len) as u32,
        }
    }

    /// Returns the vector index of `item`.
    #[inline(always)]
    pub fn index(self, item: usize) -> usize {
        self.first_index + item * THREADS as usize
    }

    /// Returns the address of `item` in `vector`, or `None` if it is out of bounds.
    #[inline(always)]
    pub fn address<T>(self, vector: GlobalMut<T>, item: usize) -> Option<GlobalMut<T>> {
        (item as u32 * THREADS < self.remaining).then_some(vector.add(self.index(item)))
    }

    /// Loads the items. Those that are out of bounds are zero.
    ///
    /// # Safety
    /// `vector` must have the length that was passed to [`new`](Self::new).
    #[inline(always)]
    pub unsafe fn load<T: Field>(self, vector: GlobalMut<T>) -> [T; N] {
        let mut values = [T::ZERO; N];
        for item in 0..N {
            if let Some(address) = self.address(vector, item) {
                // SAFETY: `address` returns only indices below the vector's length.
                values[item] = unsafe { address.load() };
            }
        }
        values
    }

    /// Stores the items that are in bounds.
    ///
    /// # Safety
    /// `vector` must have the length that was passed to [`new`](Self::new).
    #[inline(always)]
    pub unsafe fn store<T: Field>(self, vector: GlobalMut<T>, values: &[T; N]) {
        for item in 0..N {
            if let Some(address) = self.address(vector, item) {
                // SAFETY: the index is below the vector's length, and belongs to this thread only.
                unsafe { address.store(values[item]) };
            }
        }
    }
}
