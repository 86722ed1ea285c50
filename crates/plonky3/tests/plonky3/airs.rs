//! Small AIRs with their traces.

use p3_air::{Air, AirBuilder, BaseAir, WindowAccess};
use p3_field::{Field, PrimeCharacteristicRing};
use p3_matrix::dense::RowMajorMatrix;
use std::borrow::Cow;

/// A trace and its public values.
pub type Statement<F> = (RowMajorMatrix<F>, Vec<F>);

/// An AIR whose transition maps the row (a, b) to (b, a + b^`degree` + c), where c is a term from the
/// preprocessed and periodic columns, if any. The public values are the first row and the last b.
#[derive(Clone, Copy, Debug)]
pub struct Recurrence {
    pub rows: usize,
    pub degree: u64,
    /// How many rows of the preprocessed columns a constraint reads: 0, 1 or 2.
    pub preprocessed_rows: usize,
    /// The period of each periodic column.
    pub periods: &'static [usize],
}

impl Recurrence {
    /// Returns the AIR of the Fibonacci recurrence.
    pub fn fibonacci(rows: usize) -> Self {
        Self {
            rows,
            degree: 1,
            preprocessed_rows: 0,
            periods: &[],
        }
    }

    /// Returns an arbitrary value for a cell of the preprocessed or periodic columns.
    fn compute_fixed_value<F: Field>(&self, row: usize, column: usize) -> F {
        F::from_usize(row * row + 3 * column + 1)
    }

    pub fn generate_statement<F: Field>(&self) -> Statement<F> {
        let mut values = vec![F::TWO, F::NEG_ONE];
        let periodic = BaseAir::<F>::periodic_columns(self);
        for row in 0..self.rows - 1 {
            let (a, b) = (values[2 * row], values[2 * row + 1]);
            let preprocessed: F = (0..self.preprocessed_rows)
                .map(|i| self.compute_fixed_value::<F>(row + i, i))
                .sum();
            let periodic: F = periodic
                .iter()
                .map(|column| a * column[row % column.len()])
                .sum();
            values.extend([b, a + b.exp_u64(self.degree) + preprocessed + periodic]);
        }
        let public_values = vec![values[0], values[1], values[values.len() - 1]];
        (RowMajorMatrix::new(values, 2), public_values)
    }
}

impl<F: Field> BaseAir<F> for Recurrence {
    fn width(&self) -> usize {
        2
    }

    fn num_public_values(&self) -> usize {
        3
    }

    fn preprocessed_width(&self) -> usize {
        if self.preprocessed_rows > 0 { 3 } else { 0 }
    }

    fn preprocessed_trace(&self) -> Option<RowMajorMatrix<F>> {
        let values = (0..3 * self.rows).map(|i| self.compute_fixed_value(i / 3, i % 3));
        (self.preprocessed_rows > 0).then(|| RowMajorMatrix::new(values.collect(), 3))
    }

    fn preprocessed_next_row_columns(&self) -> Vec<usize> {
        (1..self.preprocessed_rows).collect()
    }

    fn num_periodic_columns(&self) -> usize {
        self.periods.len()
    }

    fn periodic_columns(&self) -> Cow<'_, [Vec<F>]> {
        let column = |&period: &usize| {
            (0..period)
                .map(|row| self.compute_fixed_value(row, period))
                .collect()
        };
        self.periods.iter().map(column).collect()
    }
}

impl<AB: AirBuilder<F: Field>> Air<AB> for Recurrence {
    fn eval(&self, builder: &mut AB) {
        let (main, public_values) = (builder.main(), builder.public_values().to_vec());
        let (current, next) = (main.current_slice(), main.next_slice());
        let mut sum = current[0] + current[1].into().exp_u64(self.degree);
        if self.preprocessed_rows > 0 {
            sum += builder.preprocessed().current_slice()[0];
        }
        if self.preprocessed_rows > 1 {
            sum += builder.preprocessed().next_slice()[1];
        }
        for &value in builder.periodic_values() {
            sum += current[0] * value.into();
        }
        builder
            .when_first_row()
            .assert_eq(current[0], public_values[0]);
        builder
            .when_first_row()
            .assert_eq(current[1], public_values[1]);
        builder.when_transition().assert_eq(next[0], current[1]);
        builder.when_transition().assert_zero(-sum + next[1]);
        builder
            .when_last_row()
            .assert_eq(current[1], public_values[2]);
    }
}
