//! `ntt` and `reduce` compared with reference implementations.

use ruint::aliases::U256;

use crate::harness::{get_test_devices, run_with_stdin};

const STARK252: &str = "0x800000000000011000000000000000000000000000000000000000000000001";
/// The name, extension degree, modulus and generator of each field.
const FIELDS: [(&str, usize, &str, u64); 7] = [
    ("goldilocks", 1, "0xffffffff00000001", 7),
    ("babybear", 1, "0x78000001", 31),
    ("koalabear", 1, "0x7f000001", 3),
    ("stark252", 1, STARK252, 3),
    ("goldilocks2", 2, "0xffffffff00000001", 7),
    ("babybear4", 4, "0x78000001", 31),
    ("koalabear4", 4, "0x7f000001", 3),
];

type Rows = Vec<Vec<U256>>;

fn format_csv(rows: &Rows) -> String {
    let format_row = |row: &Vec<U256>| {
        row.iter()
            .map(U256::to_string)
            .collect::<Vec<_>>()
            .join(",")
            + "\n"
    };
    rows.iter().map(format_row).collect()
}

fn generate_rows(height: usize, width: usize, p: U256) -> Rows {
    let value = |index: usize| U256::from(index + 2).pow_mod(U256::from(301), p);
    let row = |row| {
        (0..width)
            .map(|column| value(row * width + column))
            .collect()
    };
    (0..height).map(row).collect()
}

fn compute_root(generator: u64, order: usize, p: U256) -> U256 {
    U256::from(generator).pow_mod((p - U256::ONE) / U256::from(order), p)
}

/// Evaluates each column at `shift * root^i` for i < `point_count`, by Horner's rule.
fn evaluate(coefficients: &Rows, shift: u64, root: U256, point_count: usize, p: U256) -> Rows {
    let row = |index: usize| {
        let x = root
            .pow_mod(U256::from(index), p)
            .mul_mod(U256::from(shift), p);
        let value = |column: usize| {
            let descending = coefficients.iter().rev();
            descending.fold(U256::ZERO, |sum, row| {
                sum.mul_mod(x, p).add_mod(row[column], p)
            })
        };
        (0..coefficients[0].len()).map(value).collect()
    };
    (0..point_count).map(row).collect()
}

fn format_in_order(rows: &Rows, order: &str) -> String {
    let source_index = |row: usize| match order {
        "natural" => row,
        _ => row.reverse_bits().rotate_left(rows.len().ilog2()),
    };
    format_csv(
        &(0..rows.len())
            .map(|row| rows[source_index(row)].clone())
            .collect(),
    )
}

#[test]
fn every_field_transforms_with_its_default_root() {
    for device in get_test_devices() {
        for (field, degree, p, generator) in FIELDS {
            let p = p.parse().unwrap();
            let coefficients = generate_rows(16, 3 * degree, p);
            let values = evaluate(&coefficients, 1, compute_root(generator, 16, p), 16, p);
            let output = run_with_stdin(
                &format!("ntt - --field {field} --device {device}"),
                format_csv(&coefficients),
            );
            assert_eq!(
                output.expect_text(),
                format_csv(&values),
                "{field} on {device}"
            );
        }
    }
}

#[test]
fn shift_root_blowup_and_orders_combine() {
    let p = FIELDS[0].2.parse().unwrap();
    let coefficients = generate_rows(8, 2, p);
    let other_root = |order| compute_root(7, order, p).pow_mod(U256::from(3), p);
    for input_order in ["natural", "bit-reversed"] {
        for output_order in ["natural", "bit-reversed"] {
            let arguments = format!(
                "ntt - --field goldilocks --input-order {input_order} --output-order {output_order} --shift 5"
            );
            let values = evaluate(&coefficients, 5, other_root(32), 32, p);
            let forward = format!("{arguments} --blowup 4 --root {:#x}", other_root(32));
            assert_eq!(
                run_with_stdin(&forward, format_in_order(&coefficients, input_order)).expect_text(),
                format_in_order(&values, output_order)
            );

            let values = evaluate(&coefficients, 5, other_root(8), 8, p);
            let inverse = format!("{arguments} --inverse --root {}", other_root(8));
            assert_eq!(
                run_with_stdin(&inverse, format_in_order(&values, input_order)).expect_text(),
                format_in_order(&coefficients, output_order)
            );
        }
    }
    let negative = run_with_stdin("ntt - --field babybear --shift -1 --root -1", "5\n3\n");
    assert_eq!(negative.expect_text(), "2\n8\n");
}

#[test]
fn the_inverse_transform_restores_a_large_table() {
    let table: String = (0..1 << 16)
        .map(|row| format!("{row},{},7\n", row / 3))
        .collect();
    for device in get_test_devices() {
        let arguments = format!("ntt - --field koalabear --shift 3 --device {device}");
        let values = run_with_stdin(&arguments, &table).expect_text();
        assert!(values != table);
        assert!(run_with_stdin(&format!("{arguments} --inverse"), values).expect_text() == table);
    }
}

#[test]
fn invalid_transform_arguments_are_rejected() {
    let ntt =
        |options: &str, table: &str| run_with_stdin(&format!("ntt - --field {options}"), table);
    ntt("babybear", "1\n2\n3\n").expect_error(1, "3 rows");
    ntt("babybear4", "1,2\n").expect_error(1, "2 columns");
    ntt("babybear --root 1", "1\n2\n").expect_error(1, "order");
    ntt("babybear --root -1 --blowup 2", "1\n2\n").expect_error(1, "order");
    ntt("koalabear --blowup 16777216", "1\n2\n").expect_error(1, "2^24");
    ntt("stark252 --blowup 9223372036854775808", "1\n2\n").expect_error(1, "2^64");
    ntt("babybear --shift 0", "1\n").expect_error(2, "zero");
    ntt("babybear --shift 2013265921", "1\n").expect_error(2, "outside the field");
    ntt("babybear --blowup 3", "1\n").expect_error(2, "power of two");
    ntt("babybear --blowup 2 --inverse", "1\n").expect_error(2, "--inverse");
}

#[test]
fn every_field_sums_and_multiplies() {
    for (field, degree, p, _) in FIELDS {
        let p: U256 = p.parse().unwrap();
        let rows = generate_rows(37, 2 * degree, p);
        let sum = |column: usize| {
            rows.iter()
                .fold(U256::ZERO, |sum, row| sum.add_mod(row[column], p))
        };
        let sums = vec![(0..2 * degree).map(sum).collect()];
        let output = run_with_stdin(
            &format!("reduce - --field {field} --op sum"),
            format_csv(&rows),
        );
        assert_eq!(output.expect_text(), format_csv(&sums), "{field}");
    }
    for device in get_test_devices() {
        for (field, table, product) in [
            ("goldilocks", "a,b\n-2,0\n-3,4\n5,1", "a,b\n30,0\n"),
            ("stark252", "-2\n-3\n5", "30\n"),
            // (1 + 2x)(3 + 4x) with x^2 = 7
            ("goldilocks2", "1,2\n3,4", "59,10\n"),
            // (1 + x^3)(2 + x^2) with x^4 = 11, and with x^4 = 3
            ("babybear4", "1,0,0,1\n2,0,1,0", "2,11,1,2\n"),
            ("koalabear4", "1,0,0,1\n2,0,1,0", "2,3,1,2\n"),
        ] {
            let arguments = format!("reduce - --field {field} --op product --device {device}");
            assert_eq!(run_with_stdin(&arguments, table).expect_text(), product);
        }
    }
    run_with_stdin("reduce - --field goldilocks2 --op sum", "1,2,3").expect_error(1, "3 columns");
}

#[test]
fn a_device_group_produces_the_same_output_as_one_device() {
    let table: String = (0..16)
        .map(|i| format!("{i},{},7,-{i},0\n", i * i))
        .collect();
    let last_device = get_test_devices().last().unwrap();
    for subcommand in ["ntt - --inverse", "ntt - --blowup 4", "reduce - --op sum"] {
        let run_on = |devices: &str| {
            run_with_stdin(
                &format!("{subcommand} --field babybear --device {devices}"),
                &table,
            )
            .expect_text()
        };
        assert_eq!(
            run_on(&format!("{last_device},{last_device},cpu --small-gpu")),
            run_on("cpu"),
            "{subcommand}"
        );
    }
    run_with_stdin("ntt - --field babybear --device gpu:0,999", "1").expect_error(1, "error:");
    run_with_stdin("ntt - --field babybear --device gpu:0,x", "1").expect_error(2, "gpu:0,1");
}
