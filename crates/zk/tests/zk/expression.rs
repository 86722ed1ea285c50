//! Compares programs compiled from random graphs with the same arithmetic on scalars.

use crate::samples::{Sample, assert_canonical, elements};
use cyclotome_runtime::testing::{devices, emulator};
use cyclotome_runtime::{Buffer, Device};
use cyclotome_zk::expression::{Graph, Input, Inputs};
use cyclotome_zk::field::{BabyBear, BabyBear4, Field, Goldilocks2, KoalaBear4};
use cyclotome_zk::{DeviceField, Error, Layout, Order, Result, Shape, StarkField};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::ops::{Add, Mul, Neg, Sub};

/// Extends `values` by `operation_count` random operations, and returns `result_count` random values.
///
/// The choices depend only on the counts, so graph nodes and scalars get the same operations. Operands
/// are drawn from all earlier values, so many values are live at once and a GPU spills slots.
fn apply_random_operations<T>(
    mut values: Vec<T>,
    operation_count: usize,
    result_count: usize,
) -> Vec<T>
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Neg<Output = T>,
{
    let mut rng = SmallRng::seed_from_u64(operation_count as u64);
    for _ in 0..operation_count {
        let [a, b] = [(); 2].map(|()| values[rng.random_range(0..values.len())]);
        values.push(match rng.random_range(0..8) {
            0 | 1 => a + b,
            2 | 3 => a - b,
            4 | 5 => a * b,
            6 => a * a,
            _ => -a,
        });
    }
    (0..result_count)
        .map(|_| values[rng.random_range(0..values.len())])
        .collect()
}

fn check_random_programs<E: DeviceField<Base: StarkField>>() -> Result<()> {
    // Row count, row order, operation count and result count.
    let cases = [
        (0_usize, Order::Natural, 5, 2),
        (1, Order::BitReversed, 0, 12),
        (6, Order::Natural, 9, 0),
        (1500, Order::Natural, 12, 3),
        (256, Order::BitReversed, 60, 9),
        (138, Order::Natural, 500, 200),
    ];
    for (case, (rows, order, operation_count, result_count)) in cases.into_iter().enumerate() {
        let layouts = [Layout::ColumnMajor, Layout::RowMajor];
        let padded_shape = |rows, columns, i: usize| {
            let shape = Shape::dense(rows, columns, layouts[(case + i) % 2]);
            shape.with_stride(shape.stride + 1)
        };
        let (period, scalars) = (rows.div_ceil(2), elements::<E::Base>(4, 7));
        let graph = Graph::new();
        let columns = (0..3).flat_map(|input| (0..2).map(move |column| (input, column)));
        let leaves = (columns
            .clone()
            .map(|(input, column)| graph.column(input, column)))
        .chain([
            graph.parameter(2),
            graph.parameter(0),
            graph.constant(scalars[3]),
        ]);
        let program = graph.compile(&apply_random_operations(
            leaves.collect(),
            operation_count,
            result_count,
        ))?;

        let reorder = |row: usize, rows: usize| match order {
            Order::Natural => row,
            Order::BitReversed => row.reverse_bits().unbounded_shr(usize::BITS - rows.ilog2()),
        };
        for device in &devices() {
            let full_height = Sample::<E::Base>::new(device, padded_shape(rows, 2, 0), 1)?;
            let periodic = Sample::<E::Base>::new(device, padded_shape(period, 3, 1), 2)?;
            // The columns and the row shift of each input.
            let host_inputs = [
                (full_height.columns(), 0),
                (full_height.columns(), 3),
                (periodic.columns(), 1001),
            ];
            let expected = |row| {
                let read = |(input, column): (usize, usize)| {
                    let (column, shift) = (&host_inputs[input].0[column], host_inputs[input].1);
                    column[reorder((reorder(row, rows) + shift) % column.len(), column.len())]
                };
                let leaves = columns
                    .clone()
                    .map(read)
                    .chain([scalars[2], scalars[0], scalars[3]]);
                apply_random_operations(leaves.collect(), operation_count, result_count)
            };
            let expected: Vec<_> = (0..rows).map(expected).collect();

            let matrices = [
                Input::new(full_height.view()),
                Input::new(full_height.view()).shifted(3),
                Input::new(periodic.view()).shifted(1001),
            ];
            let inputs = Inputs::new(&matrices)
                .with_parameters(&scalars)
                .in_order(order);
            for layout in 0..2 {
                let mut output = Sample::new(device, padded_shape(rows, result_count, layout), 3)?;
                program.run(inputs, output.view_mut())?;
                let column =
                    |column: usize| expected.iter().map(|row| row[column].canonical()).collect();
                output.assert_columns_eq((0..result_count).map(column), case);
            }
            let weights = elements::<E>(result_count, 4);
            let mut sums = Buffer::from_slice(device, &elements::<E>(rows, 5))?;
            program.run_weighted(inputs, &weights, &mut sums)?;
            let sum = |row: &Vec<_>| {
                weights
                    .iter()
                    .zip(row)
                    .map(|(weight, &value)| weight.mul_base(value))
                    .sum()
            };
            assert_canonical(
                &sums.to_vec()?,
                &expected.iter().map(sum).collect::<Vec<E>>(),
                (device, case),
            );
        }
    }
    Ok(())
}

#[test]
fn programs_match_scalar_arithmetic() -> Result<()> {
    check_random_programs::<BabyBear>()?;
    check_random_programs::<BabyBear4>()?;
    check_random_programs::<KoalaBear4>()?;
    check_random_programs::<Goldilocks2>()
}

#[test]
fn deep_graphs_do_not_overflow_the_stack() -> Result<()> {
    let graph = Graph::new();
    let column = graph.column(0, 0);
    let program = graph.compile(&[(0..200_000).fold(column, |sum, _| sum + column)])?;
    let input = Buffer::from_slice(&Device::cpu(), &[BabyBear::new(3)])?;
    let mut output = input.try_clone()?;
    program.run(Inputs::new(&[Input::new(&input)]), &mut output)?;
    assert_eq!(output.to_vec()?, [BabyBear::new(600_003)]);
    Ok(())
}

#[test]
fn foreign_expressions_and_indices_out_of_range_are_rejected() {
    let (graph, other_graph) = (Graph::<BabyBear>::new(), Graph::new());
    assert_eq!(
        graph.compile(&[other_graph.parameter(0)]).unwrap_err(),
        Error::ForeignExpression
    );
    for leaf in [
        graph.column(16, 0),
        graph.column(0, usize::MAX),
        graph.parameter(usize::MAX),
    ] {
        assert!(matches!(
            graph.compile(&[leaf]),
            Err(Error::ProgramTooLarge { .. })
        ));
    }
    let mixed = graph.parameter(0) + other_graph.parameter(0);
    assert_eq!(
        graph.compile(&[mixed]).unwrap_err(),
        Error::ForeignExpression
    );
}

#[test]
fn inputs_that_do_not_fit_the_program_are_rejected() -> Result<()> {
    let graph = Graph::<BabyBear>::new();
    let program = graph.compile(&[graph.column(1, 0) * graph.parameter(0)])?;
    let cpu = Device::cpu();
    let (four_rows, six_rows) = (Buffer::zeroed(&cpu, 4)?, Buffer::zeroed(&cpu, 6)?);
    let (empty, on_other_device) = (
        Buffer::zeroed(&cpu, 0)?,
        Buffer::zeroed(&emulator(1 << 20), 6)?,
    );
    let run_program = |second_input: Option<&Buffer<_>>, parameters: &[_], order| {
        let matrices: Vec<_> = [&six_rows]
            .into_iter()
            .chain(second_input)
            .map(Input::new)
            .collect();
        let inputs = Inputs::new(&matrices)
            .with_parameters(parameters)
            .in_order(order);
        program.run(inputs, &mut Buffer::zeroed(&cpu, 6)?)
    };
    let (parameters, natural) = (&[BabyBear::ONE], Order::Natural);
    assert_eq!(
        run_program(None, parameters, natural),
        Err(Error::NoSuchColumn {
            input: 1,
            column: 0
        })
    );
    assert_eq!(
        run_program(Some(&four_rows), parameters, natural),
        Err(Error::NoPeriod { period: 4, rows: 6 })
    );
    assert_eq!(
        run_program(Some(&empty), parameters, natural),
        Err(Error::NoPeriod { period: 0, rows: 6 })
    );
    assert!(matches!(
        run_program(Some(&six_rows), &[], natural),
        Err(Error::Runtime(_))
    ));
    assert!(matches!(
        run_program(Some(&on_other_device), parameters, natural),
        Err(Error::Runtime(_))
    ));
    assert!(matches!(
        run_program(Some(&six_rows), parameters, Order::BitReversed),
        Err(Error::NotPowerOfTwo { .. })
    ));
    Ok(())
}
