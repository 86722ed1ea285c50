//! The twiddle factor tables of one polynomial size, which every back end uses.

use cyclotome_math::tfhe::fft::{self, Angle, Complex, InverseButterfly, ROW_LEN, Twiddle};

/// The twiddle factors that [`fft`] defines, in host memory.
pub(super) struct HostTwiddleTables {
    /// Number of rows of [`ROW_LEN`] points in a transform.
    pub row_count: usize,
    /// [`fft::forward_twiddle`] of each butterfly tree node. Entry 0 is unused.
    pub forward_twiddles: Vec<Twiddle>,
    /// The inverse butterfly at index `span + offset`. Entry 0 is unused.
    pub inverse_butterflies: Vec<InverseButterfly>,
    /// [`fft::last_row_root`] of each column.
    pub last_row_roots: Vec<Complex>,
    /// [`fft::row_twiddle`] of each position.
    pub row_twiddles: Vec<Complex>,
    /// [`fft::column_twiddle`] of each row.
    pub column_twiddles: Vec<Complex>,
    /// All 2N powers of `exp(2 pi i / 2N)`, which are the values of monomials in the Fourier domain.
    pub powers: Vec<Complex>,
}

impl HostTwiddleTables {
    pub fn new(polynomial_size: usize) -> Self {
        let (point_count, order) = (polynomial_size / 2, 2 * polynomial_size);
        let row_count = point_count / ROW_LEN;
        let butterfly =
            |index: usize| InverseButterfly::new(1 << index.ilog2(), index - (1 << index.ilog2()));
        Self {
            row_count,
            forward_twiddles: (0..point_count)
                .map(|node| fft::forward_twiddle(node.max(1)))
                .collect(),
            inverse_butterflies: (0..row_count.max(ROW_LEN / 2))
                .map(|index| butterfly(index.max(1)))
                .collect(),
            last_row_roots: (0..ROW_LEN).map(fft::last_row_root).collect(),
            row_twiddles: (0..point_count)
                .map(|position| fft::row_twiddle(row_count, position / ROW_LEN, position % ROW_LEN))
                .collect(),
            column_twiddles: (0..row_count)
                .map(|row| fft::column_twiddle(row_count, row))
                .collect(),
            powers: (0..order)
                .map(|power| Angle::from_fraction(power, order).to_root())
                .collect(),
        }
    }

    /// Returns the number of complex points in a transform, N / 2.
    pub fn point_count(&self) -> usize {
        self.row_count * ROW_LEN
    }
}
