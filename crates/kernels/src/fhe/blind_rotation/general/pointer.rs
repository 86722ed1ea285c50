//! Pointers whose address space depends on the kernel instance.

use bytemuck::Pod;
use cyclotome_simt::{GlobalMut, Shared};

/// A pointer into either shared or global memory. `is_shared` is a constant after inlining.
#[derive(Clone, Copy)]
pub struct DualPointer<T> {
    pub is_shared: bool,
    pub shared: Shared<T>,
    pub global: GlobalMut<T>,
}

impl<T: Pod> DualPointer<T> {
    /// Advances the pointer by `count` elements.
    #[inline(always)]
    pub fn add(self, count: u32) -> Self {
        Self {
            shared: self.shared.add(count),
            global: self.global.add(count as usize),
            ..self
        }
    }

    /// Loads the element.
    ///
    /// # Safety
    /// The selected address must be in bounds and initialized, with no concurrent writer.
    #[inline(always)]
    pub unsafe fn load(self) -> T {
        // SAFETY: the caller guarantees that the selected address is readable and not being written.
        unsafe {
            if self.is_shared {
                self.shared.load()
            } else {
                self.global.load()
            }
        }
    }

    /// Stores `value`.
    ///
    /// # Safety
    /// The selected address must be in bounds, with no concurrent access.
    #[inline(always)]
    pub unsafe fn store(self, value: T) {
        // SAFETY: the caller guarantees exclusive access to the selected address.
        unsafe {
            if self.is_shared {
                self.shared.store(value)
            } else {
                self.global.store(value)
            }
        }
    }
}
