//! Properties of the hardware that the intrinsics and the emulator share.

/// The number of threads in a warp.
pub const WARP_SIZE: u32 = 32;

/// Returns the width in bytes of the loads and stores for a `T`: the largest power of two up to 16 that
/// divides its size.
pub const fn access_width<T>() -> usize {
    1 << (size_of::<T>() | 16).trailing_zeros()
}
