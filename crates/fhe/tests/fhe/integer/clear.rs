//! Circuits, lookup tables and schedules, simulated on clear values against the oracle.

use cyclotome_fhe::{
    ValueType::{Bool, Signed, Unsigned},
    integer::{Binary, Reduction, U256},
};
use rand::{SeedableRng, rngs::StdRng};

use super::oracle::{
    OracleValue, REDUCTIONS, TestCase, edge_case_value, integer_types, random_column,
};

#[test]
fn operations_match_the_oracle_on_all_pairs_of_bytes_and_booleans() {
    for value_type in [Bool, Unsigned(8), Signed(8)] {
        let count = 1_u32 << value_type.bits();
        let pairs = |part: fn(u32, u32) -> u32| {
            let values = (0..count * count).map(|pair| U256::from(part(pair, count)));
            (value_type, values.collect())
        };
        let columns = vec![
            pairs(|pair, count| pair / count),
            pairs(|pair, count| pair % count),
        ];
        TestCase::new(columns, |_, inputs| {
            inputs[0].all_row_operations(&inputs[1])
        })
        .assert_simulation();
    }
}

#[test]
fn operations_match_the_oracle_with_any_clear_byte_on_either_side() {
    for value_type in [Bool, Unsigned(8), Signed(8)] {
        let all: Vec<_> = (0..1_u32 << value_type.bits()).map(U256::from).collect();
        for &bits in &all {
            let case = TestCase::new(vec![(value_type, all.clone())], |builder, inputs| {
                let clear = OracleValue::constant(builder, bits, value_type);
                [
                    inputs[0].all_binary_operations(&clear),
                    clear.all_binary_operations(&inputs[0]),
                ]
                .concat()
            });
            case.assert_simulation();
        }
    }
}

#[test]
fn wide_types_match_the_oracle_on_edge_cases_and_random_values() {
    let rng = &mut StdRng::seed_from_u64(1);
    for value_type in integer_types(&[16, 32, 64, 128, 256]) {
        let rows = 4096 / usize::from(value_type.bits());
        let columns = vec![
            random_column(rng, value_type, rows),
            random_column(rng, value_type, rows),
        ];
        TestCase::new(columns.clone(), |_, inputs| {
            inputs[0].all_row_operations(&inputs[1])
        })
        .assert_simulation();
        for _ in 0..rows.div_ceil(32) {
            let case = TestCase::new(columns.clone(), |builder, inputs| {
                inputs[0].all_binary_operations(&OracleValue::constant(
                    builder,
                    edge_case_value(rng, value_type),
                    value_type,
                ))
            });
            case.assert_simulation();
        }
    }
}

#[test]
fn random_programs_match_the_oracle() {
    let rng = &mut StdRng::seed_from_u64(2);
    for round in 0..300 {
        let widths = [&[8][..], &[16], &[8, 16], &[8, 32]][round % 4];
        TestCase::random(rng, &integer_types(widths), [1, 7, 40][round % 3], 25)
            .assert_simulation();
    }
}

#[test]
fn reductions_of_any_height_feed_back_into_columns() {
    let rng = &mut StdRng::seed_from_u64(3);
    for rows in [1, 2, 31, 32, 47, 511, 512, 9000] {
        let columns =
            [Unsigned(8), Signed(16), Bool].map(|value_type| random_column(rng, value_type, rows));
        let case = TestCase::new(columns.into(), |_, inputs| {
            let wide = inputs.iter().map(|input| input.cast(Signed(32)).unwrap());
            let columns: Vec<_> = wide.chain(inputs.clone()).collect();
            let reduce = |reduction| columns.iter().filter_map(move |it| it.reduce(reduction));
            let mut outputs: Vec<_> = REDUCTIONS.into_iter().flat_map(reduce).collect();
            let excess = columns[1].binary(Binary::Sub, &outputs[1]).unwrap();
            outputs.extend([excess.reduce(Reduction::Max).unwrap(), excess]);
            outputs
        });
        case.assert_simulation();
    }
}

#[test]
fn shifts_match_the_oracle_for_amounts_around_the_width_and_of_any_type() {
    let rng = &mut StdRng::seed_from_u64(4);
    let shifts = [
        Binary::Shl,
        Binary::Shr,
        Binary::WrappingShl,
        Binary::WrappingShr,
    ];
    for value_type in integer_types(&[8, 16, 32, 64, 128, 256]) {
        for amount_type in integer_types(&[8, 32, 256]) {
            let mask = U256::MAX >> (256 - amount_type.bits());
            let small = (0..value_type.bits() + 3).map(|amount| U256::from(amount) & mask);
            let high_bits = (0..amount_type.bits()).map(|bit| U256::ONE << bit | U256::ONE);
            let amounts: Vec<_> = small.chain(high_bits).chain([mask]).collect();
            let columns = vec![
                random_column(rng, value_type, amounts.len()),
                (amount_type, amounts),
            ];
            let case = TestCase::new(columns, |_, inputs| {
                shifts
                    .map(|shift| inputs[0].binary(shift, &inputs[1]).unwrap())
                    .into()
            });
            case.assert_simulation();
        }
    }
}
