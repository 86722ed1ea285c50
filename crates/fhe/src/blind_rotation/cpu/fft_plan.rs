//! The FFT graph of [`cyclotome_math::tfhe::fft`] on vectors of `W` lanes.
//!
//! Butterflies between panels, and between the rows of a panel, run with each vector along a row. Each
//! square of the panel is then transposed, and the butterflies within rows run with each vector along a
//! column. Spectra stay in that transposed layout.
//!
//! Each pass runs two or three stages in registers.

use std::array::from_fn;

use cyclotome_math::simd::real::RealVector;
use cyclotome_math::tfhe::fft::{Complex, ROW_LEN, Twiddle, descendant_node};

use super::panel::{Panel, gather};
use crate::blind_rotation::twiddles::HostTwiddleTables;

/// The transforms of one polynomial size, with twiddle factors arranged for the vector type `V`.
pub(super) struct FftPlan<'a, V: RealVector, const W: usize> {
    pub isa: V::Isa,
    pub tables: &'a HostTwiddleTables,
    /// For each panel and each node of a row's subtree, the twiddle factors of the panel's rows.
    pub row_forward_twiddles: Vec<[Twiddle<V>; ROW_LEN]>,
    /// The row twiddle factors of each panel, in the layout of a spectrum.
    pub row_twiddles: Vec<Panel<V>>,
}

impl<'a, V: RealVector, const W: usize> FftPlan<'a, V, W> {
    pub fn new(isa: V::Isa, tables: &'a HostTwiddleTables) -> Self {
        let forward_twiddles = bytemuck::cast_slice(&tables.forward_twiddles);
        let gather_forward = |first_row: usize, node: usize| {
            let index = |row| descendant_node(tables.row_count + first_row + row, node.max(1));
            let Complex { re: cos, im: tan } = gather::<V, W>(isa, forward_twiddles, index);
            Twiddle { cos, tan }
        };
        let gather_row = |first_row: usize, column: usize| {
            gather::<V, W>(isa, &tables.row_twiddles, |row| {
                (first_row + row) * ROW_LEN + column
            })
        };
        let first_rows = (0..tables.row_count).step_by(W);
        Self {
            isa,
            tables,
            row_forward_twiddles: (first_rows
                .clone()
                .map(|first_row| from_fn(|node| gather_forward(first_row, node))))
            .collect(),
            row_twiddles: (first_rows
                .map(|first_row| from_fn(|column| gather_row(first_row, column))))
            .collect(),
        }
    }

    /// Returns the number of panels per polynomial.
    pub fn panel_count(&self) -> usize {
        self.row_forward_twiddles.len()
    }

    /// Allocates `count` zeroed panels.
    pub fn zeroed_panels(&self, count: usize) -> Vec<Panel<V>> {
        vec![[Complex::ZERO.splat(self.isa); ROW_LEN]; count]
    }
}
