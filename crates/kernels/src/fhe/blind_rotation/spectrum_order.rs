//! The layout of a spectrum in global memory.

/// A permutation of a spectrum that coalesces a warp's loads when each thread reads a run of
/// consecutive positions: the first position of every run comes first, then the second, and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpectrumOrder {
    /// Consecutive positions that one thread reads.
    run_len: u32,
}

impl SpectrumOrder {
    /// The order of the throughput kernel.
    pub const BY_16: Self = Self { run_len: 16 };
    /// The order of all other kernels.
    pub const BY_4: Self = Self { run_len: 4 };

    /// Returns the position that is stored at `index` in a spectrum of `point_count` points.
    #[inline(always)]
    pub const fn position(self, point_count: u32, index: u32) -> u32 {
        let run_count = point_count / self.run_len;
        index % run_count * self.run_len + index / run_count
    }
}
