//! The exchange of points between passes, through shared memory.

use core::ops::Range;

use cyclotome_math::tfhe::fft::Complex;

use crate::fhe::blind_rotation::tuned::POINTS;
use cyclotome_simt::{self as simt, Mbarrier, Shared};

/// A map from polynomial and position to an index in an exchange buffer.
///
/// Each map is linear in the bits of its arguments, so the index of a sum of positions with disjoint
/// bits is the sum of their indices. Modulo 8, the three bits that vary within a quarter warp in any
/// access have weights 1, 2 and 4, so there are no bank conflicts. Both layouts assign a warp's 128
/// positions the same range of the buffer.
#[derive(Clone, Copy)]
pub enum BufferLayout {
    /// The layout between the three middle passes.
    Middle,
    /// The layout to and from the first and last pass. Runs of points stay aligned, as stores to
    /// another block require.
    Outer,
}

impl BufferLayout {
    #[inline(always)]
    const fn index(self, polynomial: u32, position: u32) -> u32 {
        let (low, high) = (position % 64, position / 64 % 2);
        WARP_BUFFER_LEN * (position / 128)
            + match self {
                Self::Middle => low + low / 8 + 76 * high + 152 * polynomial,
                Self::Outer => low + 68 * high + 136 * polynomial,
            }
    }
}

/// Buffer entries for one warp's 128 positions of both polynomials.
const WARP_BUFFER_LEN: u32 = 304;
const BUFFER_LEN: u32 = 8 * WARP_BUFFER_LEN;

/// The location of a thread's first point in a pass: `position` of `polynomial`, plus `shared_bit` in
/// odd lanes.
#[derive(Clone, Copy)]
pub struct ThreadCoordinates {
    pub polynomial: u32,
    pub position: u32,
    /// The position bit that the pass's shared butterfly operates on.
    pub shared_bit: u32,
}

impl ThreadCoordinates {
    /// Loads both inputs of the shared butterfly at `polynomial` and `offset` relative to the first
    /// point.
    ///
    /// # Safety
    /// A barrier must have followed the previous pass's stores to `buffer`.
    #[inline(always)]
    pub unsafe fn load_inputs(
        self,
        buffer: Shared<Complex>,
        layout: BufferLayout,
        polynomial: usize,
        offset: usize,
    ) -> (Complex, Complex) {
        let first = buffer.add(layout.index(self.polynomial, self.position));
        let a = first.add(layout.index(polynomial as u32, offset as u32));
        // SAFETY: both indices are less than `BUFFER_LEN`, and the caller guarantees that they are
        // written.
        unsafe { (a.load(), a.add(layout.index(0, self.shared_bit)).load()) }
    }

    /// Returns the buffer index of this thread's first point.
    #[inline(always)]
    pub fn first_index(self, layout: BufferLayout) -> u32 {
        layout.index(self.polynomial, self.position)
            + simt::thread_index() % 2 * layout.index(0, self.shared_bit)
    }

    /// Stores `points`, which are `stride` positions apart, for the warp's next pass.
    ///
    /// # Safety
    /// A warp barrier must have followed the warp's last loads from `buffer`.
    #[inline(always)]
    pub unsafe fn store_points<const P: usize>(
        self,
        buffer: Shared<Complex>,
        polynomial: usize,
        stride: usize,
        points: [Complex; P],
    ) {
        let first = buffer.add(self.first_index(BufferLayout::Middle));
        for index in 0..P {
            let offset = BufferLayout::Middle.index(polynomial as u32, (index * stride) as u32);
            // SAFETY: only this thread writes the index, and the caller guarantees that it has no
            // readers.
            unsafe { first.add(offset).store(points[index]) }
        }
    }
}

/// An exchange between warps: into the middle passes, or out of them.
///
/// In a cluster each of the two has its own buffer, because the peer block may be one pass ahead. It
/// cannot be further ahead, because it needs points from every thread of this block.
pub struct Exchange<const BLOCKS: u32> {
    pub buffer: Shared<Complex>,
    /// Counts the bytes that the peer block has stored into `buffer`.
    pub mbarrier: Shared<Mbarrier>,
}

impl<const BLOCKS: u32> Exchange<BLOCKS> {
    /// Shared memory bytes of both exchanges and their mbarriers.
    pub const BYTES: u32 = 16 * (BLOCKS * BUFFER_LEN + 1);

    /// Returns exchange `index`: 0 leads into the middle passes, which also use its buffer, and 1 leads
    /// out of them.
    #[inline(always)]
    pub fn new(index: u32) -> Self {
        let buffers = Shared::<Complex>::base();
        Self {
            buffer: buffers.add(index % BLOCKS * BUFFER_LEN),
            mbarrier: buffers.add(BLOCKS * BUFFER_LEN).cast().add(index),
        }
    }

    /// Returns the same exchange `bytes` later in shared memory.
    #[inline(always)]
    pub fn offset_by(self, bytes: u32) -> Self {
        Self {
            buffer: self.buffer.add(bytes / 16),
            mbarrier: self.mbarrier.add(bytes / 8),
        }
    }

    /// Stores `points[indices]`, which are `stride` positions apart, in this block's buffer, or in the
    /// peer block's if `is_remote` is set.
    ///
    /// # Safety
    /// All loads of the destination's previous contents must have finished.
    #[inline(always)]
    pub unsafe fn send(
        &self,
        is_remote: bool,
        coordinates: ThreadCoordinates,
        stride: usize,
        points: &[Complex; 8],
        indices: Range<usize>,
    ) {
        let (first, peer_block) = (
            self.buffer
                .add(coordinates.first_index(BufferLayout::Outer)),
            1 - simt::block_index() % BLOCKS,
        );
        for index in indices {
            let offset = BufferLayout::Outer.index(0, (index * stride) as u32);
            // SAFETY: only this thread writes the index, and its last readers have since sent their own
            // points.
            unsafe {
                if is_remote {
                    first
                        .map_to_block(peer_block)
                        .add(offset)
                        .store_async(points[index], self.mbarrier.map_to_block(peer_block));
                } else {
                    first.add(offset).store(points[index]);
                }
            }
        }
    }

    /// Waits until every thread of the cluster has sent its points for `step`.
    ///
    /// # Safety
    /// Every thread must call it once per step, with consecutive `step` values from 0.
    #[inline(always)]
    pub unsafe fn wait(&self, step: u32) {
        // SAFETY: every thread reaches the barrier, and each step is one phase of the mbarrier.
        unsafe {
            if BLOCKS > 1 && simt::thread_index() == 0 {
                self.mbarrier
                    .expect_bytes(POINTS / 2 * size_of::<Complex>() as u32);
            }
            simt::sync_block();
            if BLOCKS > 1 {
                self.mbarrier.wait(step);
            }
        }
    }
}
