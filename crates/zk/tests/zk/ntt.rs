//! Transforms over every field, compared with a recursive reference implementation.

use crate::samples::{Sample, assert_canonical, elements};
use cyclotome_runtime::testing::devices_and_baselines;
use cyclotome_runtime::{Buffer, Device};
use cyclotome_zk::field::{BabyBear, Field, Goldilocks, PrimeField, Stark252};
use cyclotome_zk::{
    DeviceField, Domain, Layout, Lde, Ntt, Order, Result, Shape, bit_reverse, bit_reverse_into,
};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

for_every_field!(
    transforms_match_the_reference,
    extensions_match_the_reference,
    bit_reversal_permutes_the_rows,
    constant_columns_transform_to_canonical_zeros
);

const ORDERS: [Order; 2] = [Order::Natural, Order::BitReversed];
const LAYOUTS: [Layout; 2] = [Layout::ColumnMajor, Layout::RowMajor];

/// Permutes `values` from natural order to `order`. The permutation is its own inverse.
pub fn permute_to_order<T: Copy>(values: &[T], order: Order) -> Vec<T> {
    let reverse_index = |index: usize| {
        index
            .reverse_bits()
            .unbounded_shr(usize::BITS - values.len().ilog2())
    };
    (0..values.len())
        .map(|index| {
            values[if order == Order::Natural {
                index
            } else {
                reverse_index(index)
            }]
        })
        .collect()
}

/// Evaluates a polynomial at `shift`·`root`^i for i < `len`, by recursion on its even and odd coefficients.
fn evaluate_recursively<F: Field>(
    coefficients: &[F],
    len: usize,
    root: F::Base,
    shift: F::Base,
) -> Vec<F> {
    if coefficients.len() == 1 {
        return vec![coefficients[0].canonical(); len];
    }
    let [even, odd] = [0, 1].map(|first| {
        let half: Vec<_> = coefficients[first..].iter().step_by(2).copied().collect();
        evaluate_recursively(&half, len / 2, root * root, shift * shift)
    });
    let terms = even.iter().zip(&odd).cycle().zip(root.powers()).take(len);
    terms
        .map(|((&even, odd), power)| even + odd.mul_base(shift * power))
        .collect()
}

/// Evaluates a polynomial on `domain`, in natural order.
pub fn reference_evaluations<F: Field>(coefficients: &[F], domain: &Domain<F::Base>) -> Vec<F> {
    evaluate_recursively(coefficients, domain.len(), domain.root(), domain.shift())
}

/// Generates the random parameters of test cases.
pub struct CaseGenerator(pub SmallRng);

impl CaseGenerator {
    /// Returns a domain that has a non-default root, and a shift, each with probability 1/2.
    pub fn random_domain<B: PrimeField>(&mut self, log_len: u32) -> Result<Domain<B>> {
        let domain = Domain::<B>::new(1 << log_len)?;
        let [exponent, shift] = [(); 2].map(|()| {
            if self.0.random() {
                0
            } else {
                self.0.random_range(1..1 << 20)
            }
        });
        domain
            .with_root(domain.root().pow(2 * exponent + 1))?
            .with_shift(B::GENERATOR.pow(shift))
    }

    fn random_order(&mut self) -> Order {
        *ORDERS.choose(&mut self.0).unwrap()
    }

    /// Returns a column count for which 2^`log_len` rows have at most `max_elements` elements, or one.
    fn random_column_count(&mut self, log_len: u32, max_elements: usize) -> usize {
        let max_columns = (max_elements >> log_len).clamp(1, 70);
        self.0.random_range(1..=max_columns)
    }

    fn random_shape(&mut self, log_len: u32, columns: usize) -> Shape {
        let shape = Shape::dense(1 << log_len, columns, *LAYOUTS.choose(&mut self.0).unwrap());
        shape.with_stride(shape.stride + [0, 0, 3].choose(&mut self.0).unwrap())
    }

    /// Uploads `columns` as a matrix with a random layout and stride, and random values in its gaps.
    fn upload_columns<F: Field>(
        &mut self,
        device: &Device,
        columns: &[Vec<F>],
    ) -> Result<Sample<F>> {
        let shape = self.random_shape(columns[0].len().ilog2(), columns.len());
        let mut host = elements(shape.span(), 1);
        for (column, values) in columns.iter().enumerate() {
            for (row, &value) in values.iter().enumerate() {
                host[row * shape.row_step() + column * shape.column_step()] = value;
            }
        }
        Ok(Sample {
            shape,
            buffer: Buffer::from_slice(device, &host)?,
            host,
        })
    }

    /// Returns the coefficients of random polynomials, and their values on `domain`.
    fn random_polynomials<F: Field>(
        &mut self,
        log_len: u32,
        columns: usize,
        domain: &Domain<F::Base>,
    ) -> [Vec<Vec<F>>; 2] {
        let coefficients: Vec<_> = (0..columns)
            .map(|_| elements(1 << log_len, self.0.random()))
            .collect();
        let values = coefficients
            .iter()
            .map(|column| reference_evaluations(column, domain))
            .collect();
        [coefficients, values]
    }

    /// Checks one transform of 2^`log_len` points with random parameters. The matrix has at most
    /// `max_bytes` bytes, or one column.
    fn check_transform<F: DeviceField>(
        &mut self,
        device: &Device,
        log_len: u32,
        max_bytes: usize,
    ) -> Result<()> {
        let (domain, orders) = (
            self.random_domain(log_len)?,
            [self.random_order(), self.random_order()],
        );
        let (is_inverse, is_in_place) = (self.0.random(), self.0.random());
        let log_padding = if is_inverse || is_in_place {
            0
        } else {
            *[0, 1, 2, 7, 30].choose(&mut self.0).unwrap()
        };
        let columns = self.random_column_count(log_len, max_bytes / size_of::<F>());
        let mut input_and_output =
            self.random_polynomials::<F>(log_len.saturating_sub(log_padding), columns, &domain);
        let plan = if is_inverse {
            Ntt::inverse
        } else {
            Ntt::forward
        }(device, &domain, orders[0], orders[1]);
        if is_inverse {
            input_and_output.reverse();
        }
        let [input, expected] =
            [0, 1].map(|index| permute_columns(&input_and_output[index], orders[index]));
        let mut input = self.upload_columns(device, &input)?;
        let context = (&plan, domain, orders, input.shape, is_in_place);
        if is_in_place {
            plan.run(input.view_mut())?;
            input.assert_columns_eq(canonicalize_columns(expected), context);
        } else {
            let mut output = Sample::new(device, self.random_shape(log_len, columns), 2)?;
            plan.run_into(input.view(), output.view_mut())?;
            output.assert_columns_eq(canonicalize_columns(expected), context);
            input.assert_columns_eq([], context);
        }
        Ok(())
    }
}

fn permute_columns<F: Field>(columns: &[Vec<F>], order: Order) -> Vec<Vec<F>> {
    columns
        .iter()
        .map(|column| permute_to_order(column, order))
        .collect()
}

fn canonicalize_columns<F: Field>(columns: Vec<Vec<F>>) -> impl Iterator<Item = Vec<F>> {
    columns
        .into_iter()
        .map(|column| column.into_iter().map(F::canonical).collect())
}

fn seeded_generator<F: Field>() -> CaseGenerator {
    CaseGenerator(SmallRng::seed_from_u64(
        F::NAME.bytes().map(u64::from).sum(),
    ))
}

#[test]
fn reference_matches_horners_rule() -> Result<()> {
    let (coefficients, domain) = (
        elements::<Goldilocks>(16, 3),
        seeded_generator::<Goldilocks>().random_domain(6)?,
    );
    let horner = |x| {
        coefficients
            .iter()
            .rev()
            .fold(Goldilocks::ZERO, |sum, &next| sum * x + next)
    };
    let expected: Vec<_> = (0..64).map(|index| horner(domain.point(index))).collect();
    assert_canonical(
        &reference_evaluations(&coefficients, &domain),
        &expected,
        domain,
    );
    Ok(())
}

fn transforms_match_the_reference<F: DeviceField>(device: &Device) -> Result<()> {
    let mut generator = seeded_generator::<F>();
    let max_log_len = 18 - size_of::<F>().ilog2();
    (0..=max_log_len)
        .flat_map(|log_len| [log_len; 4])
        .try_for_each(|log_len| generator.check_transform::<F>(device, log_len, 1 << 17))
}

/// These sizes need several passes, with the largest tiles of each class of GPU. They exceed the
/// emulator's L2 cache, so its passes share launches.
#[test]
fn multi_pass_transforms_match_the_reference() -> Result<()> {
    for device in devices_and_baselines() {
        let mut generator = seeded_generator::<Goldilocks>();
        let is_gpu = matches!(device.id(), cyclotome_runtime::DeviceId::Gpu(_));
        for log_len in [13, 14, 14, 15, 15]
            .into_iter()
            .chain(16..if is_gpu { 23 } else { 19 })
        {
            generator.check_transform::<Goldilocks>(&device, log_len, 1 << 20)?;
            generator.check_transform::<BabyBear>(&device, log_len, 1 << 20)?;
            generator.check_transform::<Stark252>(&device, log_len - 3, 1 << 20)?;
        }
    }
    Ok(())
}

#[test]
fn plan_is_reusable_for_equal_and_different_shapes() -> Result<()> {
    let mut generator = seeded_generator::<Goldilocks>();
    let domain = generator.random_domain(13)?;
    for device in devices_and_baselines() {
        let plan = Ntt::forward(&device, &domain, Order::Natural, Order::Natural);
        // Keep every matrix allocated, so that no two have the same address.
        let mut matrices = Vec::new();
        for columns in [1, 1, 1, 2, 2, 2, 2, 2, 2, 1, 3] {
            let [coefficients, values] =
                generator.random_polynomials::<Goldilocks>(13, columns, &domain);
            let mut matrix = generator.upload_columns(&device, &coefficients)?;
            plan.run(matrix.view_mut())?;
            matrix.assert_columns_eq(canonicalize_columns(values), (&device, matrix.shape));
            matrices.push(matrix);
        }
    }
    Ok(())
}

fn extensions_match_the_reference<F: DeviceField>(device: &Device) -> Result<()> {
    let mut generator = seeded_generator::<F>();
    for log_len in 0..=15 - size_of::<F>().ilog2() {
        let log_extended = log_len + generator.0.random_range(0..4);
        let (source, target) = (
            generator.random_domain(log_len)?,
            generator.random_domain(log_extended)?,
        );
        let (orders, columns) = (
            [generator.random_order(), generator.random_order()],
            generator.random_column_count(log_extended, 1 << 12),
        );
        let [coefficients, values] = generator.random_polynomials::<F>(log_len, columns, &source);
        let input = generator.upload_columns(device, &permute_columns(&values, orders[0]))?;
        let mut output = Sample::new(device, generator.random_shape(log_extended, columns), 2)?;
        Lde::new(device, &source, &target, orders[0], orders[1])?
            .run_into(input.view(), output.view_mut())?;
        let expected = coefficients
            .iter()
            .map(|column| permute_to_order(&reference_evaluations(column, &target), orders[1]));
        output.assert_columns_eq(expected, (source, target, orders, input.shape));
    }
    Ok(())
}

fn bit_reversal_permutes_the_rows<F: DeviceField>(device: &Device) -> Result<()> {
    let mut generator = seeded_generator::<F>();
    for log_len in 0..=14 {
        let columns = generator.random_column_count(log_len, 1 << 12);
        let mut input = Sample::<F>::new(device, generator.random_shape(log_len, columns), 1)?;
        let mut output = Sample::new(device, generator.random_shape(log_len, columns), 2)?;
        bit_reverse_into(input.view(), output.view_mut())?;
        bit_reverse(input.view_mut())?;
        for result in [&input, &output] {
            result.assert_columns_eq(
                canonicalize_columns(permute_columns(&input.columns(), Order::BitReversed)),
                input.shape,
            );
        }
    }
    Ok(())
}

/// Equal inputs drive the unreduced sums to their bounds, and produce zeros that must be canonical.
fn constant_columns_transform_to_canonical_zeros<F: DeviceField>(device: &Device) -> Result<()> {
    let domain = Domain::new(1 << 10)?;
    let plan = Ntt::forward(device, &domain, Order::Natural, Order::BitReversed);
    for value in elements::<F>(12, 5).into_iter().chain([F::ZERO, -F::ONE]) {
        let mut column = Buffer::from_slice(device, &vec![value; domain.len()])?;
        plan.run(&mut column)?;
        let mut expected = vec![F::ZERO; domain.len()];
        expected[0] = value.mul_base(F::Base::from_u64(1 << 10));
        assert_canonical(&column.to_vec()?, &expected, (device, value));
    }
    Ok(())
}
