//! Software prefetching that is interleaved with the arithmetic.
//!
//! Each step reads its part of the key once, from main memory. The hardware prefetcher would load it
//! only during the external product, which is a small part of a step.

use cyclotome_math::simd::{prefetch, real::RealVector};

const LINE_BYTES: usize = 64;

/// The address range that remains to be prefetched.
#[derive(Clone, Copy)]
pub(super) struct Prefetcher {
    next: *const u8,
    end: *const u8,
}

impl Prefetcher {
    /// Creates a prefetcher for chunk `index` of `count` equal chunks of `words`.
    pub fn for_chunk(words: &[f64], index: usize, count: usize) -> Self {
        let bytes = size_of_val(words).div_ceil(count * LINE_BYTES) * LINE_BYTES;
        let next = words.as_ptr().cast::<u8>().wrapping_add(index * bytes);
        Self {
            next,
            end: next.wrapping_add(bytes),
        }
    }

    /// Extends the range to the end of the `later` chunk.
    pub fn extend(&mut self, later: Self) {
        self.end = later.end;
    }

    /// Creates a prefetcher that does nothing.
    pub fn empty() -> Self {
        Self::for_chunk(&[], 0, 1)
    }

    /// Calls [`RealVector::vectorize`], passing `body` a copy of `self` that can stay in registers.
    #[inline(always)]
    pub fn vectorize<V: RealVector>(&mut self, isa: V::Isa, body: impl FnOnce(&mut Self)) {
        V::vectorize(
            isa,
            #[inline(always)]
            move || {
                let mut local = *self;
                body(&mut local);
                *self = local;
            },
        );
    }

    /// Prefetches the amount that corresponds to a pass over `R` vectors of `W` points. At this rate,
    /// the transforms of one step prefetch the whole key of the next.
    #[inline(always)]
    pub fn prefetch_for_pass<const W: usize, const R: usize>(&mut self) {
        self.prefetch_lines((W * R).div_ceil(16));
    }

    /// Prefetches the next `lines` cache lines, unless the range is exhausted.
    #[inline(always)]
    pub fn prefetch_lines(&mut self, lines: usize) {
        if self.next < self.end {
            for line in 0..lines {
                prefetch(self.next.wrapping_add(line * LINE_BYTES));
            }
            self.next = self.next.wrapping_add(lines * LINE_BYTES);
        }
    }
}
