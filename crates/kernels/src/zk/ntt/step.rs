//! The computation that a thread runs on its registers between two exchanges.

use super::bit_field::BitField;
use super::powers::TwiddleLayout;
use cyclotome_math::field::PrimeField;
use cyclotome_math::ntt::{Butterflies, ButterflyRoots, run_butterflies};
use cyclotome_simt::{self as simt, Global};

/// A prime field with scalar butterflies, as the NTT kernels need.
pub trait NttField: PrimeField + Butterflies<Scalar = Self> {}

impl<F: PrimeField + Butterflies<Scalar = F>> NttField for F {}

/// A multiplication by twiddle factors followed by butterfly stages. Either part may be absent.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RadixStep<F> {
    /// [`Twiddles::table`], or null if there are no twiddle factors.
    table: Global<F>,
    /// [`Twiddles::row_bits`].
    row_bits: [BitField; 2],
    /// Whether the step has twiddle factors and the maximum number of stages.
    is_full: bool,
    stages: u32,
    /// [`Twiddles::scales_first_register`], as a loop count.
    first_register_scalings: u32,
}

/// The twiddle factors of a step.
#[derive(Clone, Copy)]
pub struct Twiddles<F> {
    /// A table whose rows hold one factor per register, in the [`TwiddleLayout`] of the radix.
    pub table: Global<F>,
    /// The bits of the position that form the low and the high part of the table's row index.
    pub row_bits: [BitField; 2],
    /// Whether the factor of the first register can differ from one.
    pub scales_first_register: bool,
}

impl<F: NttField> RadixStep<F> {
    /// Returns the step that applies `twiddles` and then `stages` stages to 2^`log_radix` registers.
    pub fn new(twiddles: Option<Twiddles<F>>, stages: u32, log_radix: u32) -> Self {
        Self {
            table: twiddles.map_or(Global::at(0), |twiddles| twiddles.table),
            row_bits: twiddles.map_or_else(Default::default, |twiddles| twiddles.row_bits),
            is_full: twiddles.is_some() && stages == log_radix,
            stages,
            first_register_scalings: twiddles
                .is_some_and(|twiddles| twiddles.scales_first_register)
                .into(),
        }
    }

    /// Runs the step on `values`, whose first register is at `position`.
    ///
    /// # Safety
    /// The table must be null or have a row of `N` factors for `position`.
    #[inline(always)]
    pub(super) unsafe fn run<const N: usize>(
        self,
        values: &mut [F; N],
        position: u32,
        roots: &ButterflyRoots<F>,
    ) {
        // This is a loop because ptxas would predicate a branch, which costs issue slots even if false.
        for _ in 0..self.first_register_scalings {
            simt::disable_unroll();
            // SAFETY: `new` sets the count only together with a table, which has a row for `position`.
            let factor = unsafe { self.twiddle_row::<N>(position).load() };
            values[0] = F::narrow(F::add_bias(values[0].mul_twiddle(factor)));
        }
        // The common steps get branch-free specializations, as far as the instruction cache allows. If
        // the unreduced form is larger than an element, so does the two-stage step that starts every
        // other even size.
        let is_single_word = size_of::<F>() <= 8;
        let has_larger_wide_form = size_of::<F::Wide>() > size_of::<F>();
        let has_twiddles = self.table.address() != 0;
        let with_stages = |stages| Self { stages, ..self };
        // SAFETY: each call reads the table only if it is not null, and it has a row for `position`.
        unsafe {
            if is_single_word && self.is_full {
                with_stages(N.ilog2()).compute(true, values, position, roots);
            } else if is_single_word && !has_twiddles && self.stages == N.ilog2() {
                with_stages(N.ilog2()).compute(false, values, position, roots);
            } else if has_larger_wide_form && !has_twiddles && self.stages == 2 {
                with_stages(2).compute(false, values, position, roots);
            } else if has_twiddles || self.stages > 0 {
                self.compute(has_twiddles, values, position, roots);
            }
        }
    }

    /// Applies the twiddle factors of all registers but the first, and runs the butterflies.
    ///
    /// # Safety
    /// If `has_twiddles`, the table must have a row of `N` factors for `position`.
    #[inline(always)]
    unsafe fn compute<const N: usize>(
        &self,
        has_twiddles: bool,
        values: &mut [F; N],
        position: u32,
        roots: &ButterflyRoots<F>,
    ) {
        let mut wide = [values[0].widen(); N];
        if has_twiddles {
            // SAFETY: with `has_twiddles`, the caller guarantees a row of `N` factors for `position`.
            let factors: [F; N] = unsafe { load_twiddle_row(self.twiddle_row::<N>(position)) };
            for register in 1..N {
                wide[register] = values[register].mul_twiddle(factors[register]);
            }
        } else {
            for register in 1..N {
                wide[register] = values[register].widen();
            }
        }
        *values = run_butterflies(wide, self.stages, roots);
    }

    /// Returns the address of the first twiddle factor for `position`.
    #[inline(always)]
    fn twiddle_row<const N: usize>(&self, position: u32) -> Global<F> {
        let [low, high] = self.row_bits;
        let row = low.extract(position) + high.extract(position) * low.value_count();
        self.table
            .add(const { TwiddleLayout::for_radix::<F>(N) }.index(row, 0) as usize)
    }
}

/// Loads a row of twiddle factors with 16-byte loads.
///
/// # Safety
/// `row` must be the first entry of a row of a 16-byte-aligned table in the layout of radix `N`.
#[inline(always)]
unsafe fn load_twiddle_row<F: NttField, const N: usize>(row: Global<F>) -> [F; N] {
    let layout = const { TwiddleLayout::for_radix::<F>(N) };
    let mut factors = [F::ZERO; N];
    for first in (0..N).step_by(layout.vector_len as usize) {
        let vector = row.add(layout.index(0, first as u32) as usize);
        // SAFETY: the vector is within the row, and the layout aligns it to its size.
        unsafe {
            match layout.vector_len {
                4 => factors[first..][..4].copy_from_slice(&vector.cast::<[F; 4]>().load()),
                2 => factors[first..][..2].copy_from_slice(&vector.cast::<[F; 2]>().load()),
                _ => factors[first] = vector.load(),
            }
        }
    }
    factors
}
