//! Twiddle factor tables in global memory.

use cyclotome_math::tfhe::fft::{Complex, InverseButterfly, Twiddle, descendant_node};
use cyclotome_simt::Global;

/// The twiddle factors of one polynomial size, as [`cyclotome_math::tfhe::fft`] defines them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TwiddleTables {
    /// `forward_twiddle` of each node.
    pub forward_twiddles: Global<Twiddle>,
    /// `InverseButterfly::twiddle_or_one` at index `span + offset`, for the spans of the row and column
    /// transforms.
    pub inverse_butterflies: Global<Twiddle>,
    /// `last_row_root` of each column.
    pub last_row_roots: Global<Complex>,
    /// `row_twiddle` of each position.
    pub row_twiddles: Global<Complex>,
    /// `column_twiddle` of each row.
    pub column_twiddles: Global<Complex>,
    /// All 2N powers of `exp(2 pi i / 2N)`.
    pub powers: Global<Complex>,
}

impl TwiddleTables {
    /// Loads the twiddle factors of the `log2(P)` forward stages from `node` down, indexed by relative
    /// node.
    ///
    /// # Safety
    /// `node` must cover at least `P` positions of the transform.
    #[inline(always)]
    pub(super) unsafe fn load_forward_twiddles<const P: usize>(&self, node: u32) -> [Twiddle; P] {
        let mut twiddles = [Twiddle::default(); P];
        for relative in 1..P {
            // SAFETY: `node` covers at least `P` positions, so these descendants are in the table.
            twiddles[relative] = unsafe {
                self.forward_twiddles
                    .add(descendant_node(node as usize, relative))
                    .load()
            };
        }
        twiddles
    }

    /// Loads the inverse butterflies among the `P` points at `first`, `first + stride` and so on.
    ///
    /// # Safety
    /// `first` must be less than `stride`, and the table must cover spans up to `stride * P / 2`.
    #[inline(always)]
    pub(super) unsafe fn load_inverse_butterflies<const P: usize>(
        &self,
        first: u32,
        stride: u32,
    ) -> [InverseButterfly; P] {
        let (first, stride) = (first as usize, stride as usize);
        let mut butterflies = [InverseButterfly::default(); P];
        for index in 1..P {
            let span = 1 << index.ilog2();
            butterflies[index] = if InverseButterfly::needs_neg_i(span, index - span) {
                InverseButterfly {
                    has_neg_i: true,
                    ..butterflies[index - span / 2]
                }
            } else {
                // SAFETY: this is entry `span * stride + offset` with `offset < span * stride`, and the
                // caller guarantees that the table covers that span.
                let twiddle =
                    Some(unsafe { self.inverse_butterflies.add(index * stride + first).load() });
                InverseButterfly {
                    twiddle,
                    has_neg_i: span == 1 && InverseButterfly::needs_neg_i(stride, first),
                }
            };
        }
        butterflies
    }
}
