//! Typed addresses in global and shared memory.
//!
//! Plain pointers would compile to slow generic accesses, whereas these types name their address space in
//! every instruction. A `T` is accessed in units of [`access_width`] bytes, and its address must be aligned
//! to that width.

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator;
#[cfg(any(doc, target_arch = "nvptx64"))]
use crate::hardware::access_width;
use bytemuck::Pod;
#[cfg(target_arch = "nvptx64")]
use core::arch::asm;
use core::marker::PhantomData;

/// Loads a `T` with the instruction `$op`. The registers are as wide as `T`'s own words, which avoids
/// repacking.
#[cfg(target_arch = "nvptx64")]
macro_rules! load {
    ($op:literal, $class:ident, $address:expr) => {{
        let mut value = T::zeroed();
        for offset in (0..size_of::<T>()).step_by(access_width::<T>()) {
            let (from, to) = ($address.wrapping_add(offset as _), (&raw mut value).byte_add(offset));
            let (words32, words64) = (to.cast::<u32>(), to.cast::<u64>());
            match const { (access_width::<T>(), align_of::<T>() >= 8) } {
                (16, true) => asm!(concat!($op, ".v2.b64 {{{}, {}}}, [{}];"),
                    out(reg64) *words64, out(reg64) *words64.add(1), in($class) from, options(nostack, readonly)),
                (16, false) => asm!(concat!($op, ".v4.b32 {{{}, {}, {}, {}}}, [{}];"),
                    out(reg32) *words32, out(reg32) *words32.add(1), out(reg32) *words32.add(2),
                    out(reg32) *words32.add(3), in($class) from, options(nostack, readonly)),
                (8, true) => asm!(concat!($op, ".b64 {}, [{}];"),
                    out(reg64) *words64, in($class) from, options(nostack, readonly)),
                (8, false) => asm!(concat!($op, ".v2.b32 {{{}, {}}}, [{}];"),
                    out(reg32) *words32, out(reg32) *words32.add(1), in($class) from, options(nostack, readonly)),
                (4, _) => asm!(concat!($op, ".b32 {}, [{}];"),
                    out(reg32) *words32, in($class) from, options(nostack, readonly)),
                (2, _) => asm!(concat!($op, ".b16 {}, [{}];"),
                    out(reg16) *to.cast::<u16>(), in($class) from, options(nostack, readonly)),
                _ => asm!(concat!($op, ".u8 {}, [{}];"),
                    out(reg16) *to.cast::<u8>(), in($class) from, options(nostack, readonly)),
            }
        }
        value
    }};
}

/// Stores a `T` with the instruction `$op`.
#[cfg(target_arch = "nvptx64")]
macro_rules! store {
    ($op:literal, $class:ident, $address:expr, $value:ident) => {
        for offset in (0..size_of::<T>()).step_by(access_width::<T>()) {
            let (to, from) = ($address.wrapping_add(offset as _), (&raw const $value).byte_add(offset));
            let (words32, words64) = (from.cast::<u32>(), from.cast::<u64>());
            match const { (access_width::<T>(), align_of::<T>() >= 8) } {
                (16, true) => asm!(concat!($op, ".v2.b64 [{}], {{{}, {}}};"),
                    in($class) to, in(reg64) *words64, in(reg64) *words64.add(1), options(nostack)),
                (16, false) => asm!(concat!($op, ".v4.b32 [{}], {{{}, {}, {}, {}}};"),
                    in($class) to, in(reg32) *words32, in(reg32) *words32.add(1),
                    in(reg32) *words32.add(2), in(reg32) *words32.add(3), options(nostack)),
                (8, true) => asm!(concat!($op, ".b64 [{}], {};"),
                    in($class) to, in(reg64) *words64, options(nostack)),
                (8, false) => asm!(concat!($op, ".v2.b32 [{}], {{{}, {}}};"),
                    in($class) to, in(reg32) *words32, in(reg32) *words32.add(1), options(nostack)),
                (4, _) => asm!(concat!($op, ".b32 [{}], {};"),
                    in($class) to, in(reg32) *words32, options(nostack)),
                (2, _) => asm!(concat!($op, ".b16 [{}], {};"),
                    in($class) to, in(reg16) *from.cast::<u16>(), options(nostack)),
                _ => asm!(concat!($op, ".u8 [{}], {};"),
                    in($class) to, in(reg16) *from.cast::<u8>(), options(nostack)),
            }
        }
    };
}

/// Declares a typed address and its pointer arithmetic.
macro_rules! address_type {
    ($(#[$doc:meta])* $name:ident($address:ty), $index:ty) => {
        $(#[$doc])*
        #[derive(Debug)]
        #[repr(transparent)]
        pub struct $name<T>(pub(super) $address, PhantomData<T>);

        impl<T> Clone for $name<T> {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> $name<T> {
            /// Creates a typed address from a byte address.
            #[inline(always)]
            pub const fn at(address: $address) -> Self {
                Self(address, PhantomData)
            }

            /// Returns the byte address.
            #[inline(always)]
            pub const fn address(self) -> $address {
                self.0
            }

            /// Offsets the address by `count` elements, wrapping on overflow.
            #[inline(always)]
            pub const fn add(self, count: $index) -> Self {
                Self::at(self.0.wrapping_add((count as $address).wrapping_mul(size_of::<T>() as $address)))
            }

            /// Casts the address to another element type.
            #[inline(always)]
            pub const fn cast<U>(self) -> $name<U> {
                $name::at(self.0)
            }
        }
    };
}

address_type! {
    /// An address in global memory that is read-only for the duration of the kernel.
    Global(u64), usize
}
address_type! {
    /// An address in global memory that the kernel may write.
    GlobalMut(u64), usize
}
address_type! {
    /// An address in the block's shared memory.
    Shared(u32), u32
}
address_type! {
    /// An address in distributed shared memory: the shared memory of any block of the cluster.
    Remote(u32), u32
}

impl<T: Pod> Global<T> {
    /// Loads the element through the read-only data cache (`ld.global.nc`).
    ///
    /// # Safety
    /// The address must be aligned and inside a buffer.
    #[inline(always)]
    pub unsafe fn load(self) -> T {
        cfg_select! {
            // SAFETY: the caller guarantees an aligned address inside a buffer.
            target_arch = "nvptx64" => unsafe { load!("ld.global.nc", reg64, self.0) },
            _ => emulator::with_block(|block| block.global.load(self.0)),
        }
    }

    /// Loads the element ahead of its use. Unless `KEEP` is set, the load does not allocate in the L1 cache.
    ///
    /// To save registers, ptxas may move a [`load`](Self::load) past a barrier, but not this one.
    ///
    /// # Safety
    /// The address must be aligned and inside a buffer.
    #[inline(always)]
    pub unsafe fn load_with_cache_hint<const KEEP: bool>(self) -> T {
        cfg_select! {
            // SAFETY: the caller guarantees an aligned address inside a buffer.
            target_arch = "nvptx64" => unsafe {
                if KEEP {
                    load!("ld.global", reg64, self.0)
                } else {
                    load!("ld.global.L1::no_allocate", reg64, self.0)
                }
            },
            // SAFETY: the caller guarantees an aligned address inside a buffer.
            _ => unsafe { self.load() },
        }
    }
}

impl<T: Pod> GlobalMut<T> {
    /// Loads the element.
    ///
    /// # Safety
    /// The address must be aligned and inside a buffer, and no other thread may write it concurrently.
    #[inline(always)]
    pub unsafe fn load(self) -> T {
        cfg_select! {
            // SAFETY: the caller guarantees a valid address without concurrent writes.
            target_arch = "nvptx64" => unsafe { load!("ld.global", reg64, self.0) },
            _ => emulator::with_block(|block| block.global.load(self.0)),
        }
    }

    /// Loads the element bypassing the L1 cache, to observe the writes of other blocks (`ld.relaxed.gpu`).
    ///
    /// # Safety
    /// The address must be aligned and inside a buffer. Only units of up to 8 bytes are atomic.
    #[inline(always)]
    pub unsafe fn load_coherent(self) -> T {
        cfg_select! {
            // SAFETY: the caller guarantees an aligned address inside a buffer.
            target_arch = "nvptx64" => unsafe { load!("ld.relaxed.gpu.global", reg64, self.0) },
            // SAFETY: the caller guarantees a valid address, and the emulator does not preempt threads.
            _ => unsafe { self.load() },
        }
    }

    /// Stores the element.
    ///
    /// # Safety
    /// The address must be aligned and inside a buffer, and no other thread may access it concurrently.
    #[inline(always)]
    pub unsafe fn store(self, value: T) {
        cfg_select! {
            // SAFETY: the caller guarantees a valid address without concurrent accesses.
            target_arch = "nvptx64" => unsafe { store!("st.global", reg64, self.0, value) },
            _ => emulator::with_block(|block| block.global.store(self.0, value)),
        }
    }

    /// Stores an element that will not be read soon, so that the L2 cache evicts it first (`st.global.cs`).
    ///
    /// # Safety
    /// The conditions of [`store`](Self::store) apply.
    #[inline(always)]
    pub unsafe fn store_streaming(self, value: T) {
        cfg_select! {
            // SAFETY: the caller guarantees a valid address without concurrent accesses.
            target_arch = "nvptx64" => unsafe { store!("st.global.cs", reg64, self.0, value) },
            // SAFETY: the caller guarantees a valid address without concurrent accesses.
            _ => unsafe { self.store(value) },
        }
    }

    /// Stores an element that other blocks may read concurrently with
    /// [`load_coherent`](Self::load_coherent) (`st.relaxed.gpu`).
    ///
    /// # Safety
    /// The address must be aligned and inside a buffer. Only units of up to 8 bytes are atomic.
    #[inline(always)]
    pub unsafe fn store_coherent(self, value: T) {
        cfg_select! {
            // SAFETY: the caller guarantees an aligned address inside a buffer.
            target_arch = "nvptx64" => unsafe { store!("st.relaxed.gpu.global", reg64, self.0, value) },
            // SAFETY: the caller guarantees a valid address, and the emulator does not preempt threads.
            _ => unsafe { self.store(value) },
        }
    }
}

impl<T> GlobalMut<T> {
    /// Offsets the address like [`add`](Self::add), but opaquely to rustc. A loop that advances this way
    /// keeps one address in registers, where rustc would keep one for each access.
    #[inline(always)]
    pub fn advance(self, count: usize) -> Self {
        cfg_select! {
            target_arch = "nvptx64" => {
                let address;
                // SAFETY: the instruction only adds two registers.
                unsafe {
                    asm!("add.u64 {}, {}, {};", out(reg64) address, in(reg64) self.0,
                        in(reg64) count.wrapping_mul(size_of::<T>()), options(pure, nomem, nostack));
                }
                Self::at(address)
            }
            _ => self.add(count),
        }
    }
}

impl GlobalMut<u32> {
    /// Spins until the word is at least `minimum`, with acquire ordering at GPU scope.
    ///
    /// # Safety
    /// The address must be aligned and inside a buffer. Blocks that are already running must raise
    /// the word to `minimum`.
    #[inline(always)]
    pub unsafe fn spin_until_at_least(self, minimum: u32) {
        cfg_select! {
            target_arch = "nvptx64" => loop {
                let word: u32;
                // SAFETY: the caller guarantees an aligned address inside a buffer.
                unsafe { asm!("ld.acquire.gpu.global.u32 {}, [{}];", out(reg32) word, in(reg64) self.0, options(nostack)) };
                if word >= minimum {
                    return;
                }
            },
            _ => {
                // SAFETY: the caller guarantees a valid address. Earlier blocks have run to completion, so
                // the word cannot change any more.
                if unsafe { self.load() } < minimum {
                    emulator::Fault::Deadlock.raise();
                }
            }
        }
    }

    /// Atomically increments the word, wrapping from `max` to zero, and returns its previous value
    /// (`atomicInc`). The ordering is relaxed.
    ///
    /// # Safety
    /// The address must be aligned and inside a buffer.
    #[inline(always)]
    pub unsafe fn atomic_inc(self, max: u32) -> u32 {
        let previous: u32;
        cfg_select! {
            // SAFETY: the caller guarantees an aligned address inside a buffer.
            target_arch = "nvptx64" => unsafe {
                asm!("atom.global.inc.u32 {}, [{}], {};",
                    out(reg32) previous, in(reg64) self.0, in(reg32) max, options(nostack));
            },
            // SAFETY: the caller guarantees a valid address, and the emulator does not preempt threads.
            _ => unsafe {
                previous = self.load();
                self.store(if previous >= max { 0 } else { previous + 1 });
            },
        }
        previous
    }

    /// Atomically sets the word to the minimum of itself and `value`. The ordering is relaxed.
    ///
    /// # Safety
    /// The address must be aligned and inside a buffer.
    #[inline(always)]
    pub unsafe fn atomic_min(self, value: u32) {
        cfg_select! {
            // SAFETY: the caller guarantees an aligned address inside a buffer.
            target_arch = "nvptx64" => unsafe {
                asm!("red.global.min.u32 [{}], {};", in(reg64) self.0, in(reg32) value, options(nostack));
            },
            // SAFETY: the caller guarantees a valid address, and the emulator does not preempt threads.
            _ => unsafe { self.store(self.load().min(value)) },
        }
    }

    /// Atomically adds `value`, wrapping on overflow, and returns the previous value. The ordering
    /// is relaxed.
    ///
    /// # Safety
    /// The address must be aligned and inside a buffer.
    #[inline(always)]
    pub unsafe fn atomic_add(self, value: u32) -> u32 {
        let previous: u32;
        cfg_select! {
            // SAFETY: the caller guarantees an aligned address inside a buffer.
            target_arch = "nvptx64" => unsafe {
                asm!("atom.global.add.u32 {}, [{}], {};",
                    out(reg32) previous, in(reg64) self.0, in(reg32) value, options(nostack));
            },
            // SAFETY: the caller guarantees a valid address, and the emulator does not preempt threads.
            _ => unsafe {
                previous = self.load();
                self.store(previous.wrapping_add(value));
            },
        }
        previous
    }
}

impl<T: Pod> Shared<T> {
    /// Returns the start of the block's shared memory, which is aligned to 128 bytes and uninitialized.
    #[inline(always)]
    pub fn base() -> Self {
        cfg_select! {
            target_arch = "nvptx64" => {
                let address;
                // SAFETY: the instruction only takes the address of a symbol.
                unsafe { asm!("mov.u32 {}, block_memory;", out(reg32) address, options(pure, nomem, nostack)) };
                Self::at(address)
            }
            _ => Self::at(0),
        }
    }

    /// Loads the element.
    ///
    /// # Safety
    /// The address must be aligned, in bounds and initialized. A barrier must separate this load from any
    /// other thread's write.
    #[inline(always)]
    pub unsafe fn load(self) -> T {
        cfg_select! {
            // SAFETY: the caller guarantees a valid, initialized address without concurrent writes.
            target_arch = "nvptx64" => unsafe { load!("ld.shared", reg32, self.0) },
            _ => emulator::with_block(|block| block.shared.load(self.0)),
        }
    }

    /// Stores the element.
    ///
    /// # Safety
    /// The address must be aligned and in bounds. A barrier must separate this store from any other thread's
    /// access.
    #[inline(always)]
    pub unsafe fn store(self, value: T) {
        cfg_select! {
            // SAFETY: the caller guarantees a valid address without concurrent accesses.
            target_arch = "nvptx64" => unsafe { store!("st.shared", reg32, self.0, value) },
            _ => emulator::with_block(|block| block.shared.store(self.0, value)),
        }
    }
}

impl Shared<u32> {
    /// Atomically adds `value`, wrapping on overflow (`red.shared.add`).
    ///
    /// # Safety
    /// The address must be aligned, in bounds and initialized. A barrier must separate this update from any
    /// other thread's load or store.
    #[inline(always)]
    pub unsafe fn accumulate(self, value: u32) {
        cfg_select! {
            // SAFETY: the caller guarantees a valid, initialized address with only atomic accesses.
            target_arch = "nvptx64" => unsafe {
                asm!("red.shared.add.u32 [{}], {};", in(reg32) self.0, in(reg32) value, options(nostack));
            },
            // SAFETY: the caller guarantees a valid address, and the emulator does not preempt threads.
            _ => unsafe { self.store(self.load().wrapping_add(value)) },
        }
    }
}
