//! Seeded test data, matrices with a host copy, and assertions that the test modules share.

use cyclotome_runtime::{Buffer, Device};
use cyclotome_zk::field::{Field, Goldilocks, PrimeField};
use cyclotome_zk::{Layout, MatrixView, MatrixViewMut, Result, Shape};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// Generates `len` random nonzero elements. A zero would mask errors in the other factors of a product.
///
/// Half of the coefficients have a bit pattern at a carry boundary. Goldilocks values may be non-canonical.
pub fn elements<F: Field>(len: usize, seed: u64) -> Vec<F> {
    let mut rng = SmallRng::seed_from_u64(seed);
    let from_raw_limbs = |limbs: [u64; 4]| -> F::Base {
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&limbs)[..size_of::<F::Base>()])
    };
    let patterns = [
        1,
        (1 << 30) - 1,
        (1 << 32) - 1,
        1 << 32,
        (1 << 32) + 1,
        u64::MAX,
    ];
    let patterns = patterns
        .into_iter()
        .flat_map(|limb| [[limb, 0, 0, 0], [limb, limb, limb, limb >> 5]]);
    let is_goldilocks = F::Base::NAME == Goldilocks::NAME;
    let valid_patterns =
        patterns.filter(|&limbs| is_goldilocks || F::Base::from_limbs(limbs).is_some());
    let edge_cases: Vec<_> = valid_patterns
        .map(from_raw_limbs)
        .chain([F::Base::ONE])
        .flat_map(|edge| [edge, -edge])
        .collect();
    let multiplier = F::Base::GENERATOR.pow(1_000_003);
    let mut coefficient = |_| {
        if rng.random() {
            edge_cases[rng.random_range(0..edge_cases.len())]
        } else {
            F::Base::from_u64(rng.random()) * multiplier
        }
    };
    (0..len)
        .map(|_| F::from_coefficients(&mut coefficient))
        .collect()
}

/// Asserts that `actual` is the canonical form of `expected`, bit for bit.
#[track_caller]
pub fn assert_canonical<F: Field>(actual: &[F], expected: &[F], context: impl std::fmt::Debug) {
    let expected: Vec<_> = expected.iter().map(|value| value.canonical()).collect();
    assert_same_bits(actual, &expected, context);
}

/// Asserts that `actual` and `expected` have the same in-memory representation.
#[track_caller]
pub fn assert_same_bits<F: Field>(actual: &[F], expected: &[F], context: impl std::fmt::Debug) {
    assert_eq!(actual.len(), expected.len(), "{context:?}");
    let differs = |&i: &usize| bytemuck::bytes_of(&actual[i]) != bytemuck::bytes_of(&expected[i]);
    if let Some(i) = (0..actual.len()).find(differs) {
        panic!(
            "element {i}: expected {}, got {} ({context:?})",
            expected[i], actual[i]
        );
    }
}

/// Converts `value`, which is in `F` or in its base field, to an element of `F`.
pub fn embed<T: Field, F: Field<Base = T::Base>>(value: T) -> F {
    F::from_coefficients(|i| value.coefficients().get(i).copied().unwrap_or_default())
}

/// Returns shapes from empty to tall and wide, in both layouts, with and without stride padding.
pub fn shapes() -> impl Iterator<Item = Shape> {
    let sizes = [
        (0, 0),
        (0, 3),
        (5, 0),
        (1, 1),
        (1, 300),
        (2, 2),
        (16, 70),
        (33, 33),
        (257, 5),
        (700, 19),
        (9001, 2),
        (40_003, 1),
    ];
    sizes.into_iter().flat_map(|(rows, columns)| {
        [Layout::ColumnMajor, Layout::RowMajor].map(|layout| {
            let shape = Shape::dense(rows, columns, layout);
            shape.with_stride(shape.stride + (rows + columns) % 3)
        })
    })
}

/// A random matrix in a device buffer, with a host copy of its initial contents.
pub struct Sample<F> {
    pub shape: Shape,
    pub host: Vec<F>,
    pub buffer: Buffer<F>,
}

impl<F: Field> Sample<F> {
    pub fn new(device: &Device, shape: Shape, seed: u64) -> Result<Self> {
        let host = elements(shape.span(), seed);
        Ok(Self {
            shape,
            buffer: Buffer::from_slice(device, &host)?,
            host,
        })
    }

    pub fn view(&self) -> MatrixView<'_, F> {
        MatrixView::new(self.buffer.view(), self.shape).unwrap()
    }

    pub fn view_mut(&mut self) -> MatrixViewMut<'_, F> {
        MatrixViewMut::new(self.buffer.view_mut(), self.shape).unwrap()
    }

    fn index(&self, row: usize, column: usize) -> usize {
        row * self.shape.row_step() + column * self.shape.column_step()
    }

    /// Returns the columns of the host copy.
    pub fn columns(&self) -> Vec<Vec<F>> {
        let column = |column| {
            (0..self.shape.rows)
                .map(|row| self.host[self.index(row, column)])
                .collect()
        };
        (0..self.shape.columns).map(column).collect()
    }

    /// Asserts that the buffer starts with `columns`, and that its other elements and padding are unchanged.
    #[track_caller]
    pub fn assert_columns_eq(
        &self,
        columns: impl IntoIterator<Item = Vec<F>>,
        context: impl std::fmt::Debug,
    ) {
        let mut expected = self.host.clone();
        for (column, values) in columns.into_iter().enumerate() {
            for (row, value) in values.into_iter().enumerate() {
                expected[self.index(row, column)] = value;
            }
        }
        assert_same_bits(
            &self.buffer.to_vec().unwrap(),
            &expected,
            (&self.buffer, self.shape, context),
        );
    }
}

/// Asserts that `result` is an error whose message contains `expected_message`.
#[track_caller]
pub fn assert_rejected<T: std::fmt::Debug>(result: Result<T>, expected_message: &str) {
    let actual = result.unwrap_err().to_string();
    assert!(actual.contains(expected_message), "{actual}");
}
