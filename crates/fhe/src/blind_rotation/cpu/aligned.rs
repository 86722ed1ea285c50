//! A cache-line-aligned buffer of `f64`.

/// A buffer of `f64` that starts at a cache line boundary.
pub(super) struct AlignedBuffer(Vec<CacheLine>);

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f64; 8]);

impl AlignedBuffer {
    /// Allocates `len` zeros. `len` must be a multiple of 8.
    pub fn zeros(len: usize) -> Self {
        Self(vec![CacheLine([0.0; 8]); len / 8])
    }

    pub fn as_mut_slice(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
