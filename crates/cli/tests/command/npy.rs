//! `.npy` input and output.

use crate::harness::{TestDirectory, build_npy, sum_columns};

#[test]
fn every_integer_dtype_and_order_yields_the_same_values() {
    for size in [1, 2, 4, 8] {
        for (endian, kind) in [('<', 'u'), ('<', 'i'), ('>', 'u'), ('>', 'i')] {
            let encode = |value: u64| match endian {
                '<' => value.to_le_bytes()[..size].to_vec(),
                _ => value.to_be_bytes()[8 - size..].to_vec(),
            };
            let dtype = format!("{endian}{kind}{size}");
            let data = [1, 2, 4, 8, 16, 32].map(encode).concat();
            assert_eq!(
                sum_columns(build_npy(&dtype, false, "(3, 2)", &data)).expect_text(),
                "21,42\n"
            );
            assert_eq!(
                sum_columns(build_npy(&dtype, true, "(3, 2)", &data)).expect_text(),
                "7,56\n"
            );
        }
    }
    assert_eq!(
        sum_columns(build_npy("|i1", false, "(2,)", &[0xff, 5])).expect_text(),
        "4\n"
    );
    assert_eq!(
        sum_columns(build_npy("|u1", false, "(50,)", &[b'('; 50])).expect_text(),
        "2000\n"
    );
}

#[test]
fn the_sample_that_numpy_wrote_equals_its_csv() {
    let from_csv = sum_columns(include_str!("../../../../samples/trace.csv")).expect_text();
    let from_npy = sum_columns(include_bytes!("../../../../samples/trace.npy")).expect_text();
    assert_eq!(from_csv, format!("step,fibonacci,cube\n{from_npy}"));
}

#[test]
fn invalid_files_are_rejected() {
    let overflowing_shape = "(9223372036854775808, 4)";
    let nested_shape = "[".repeat(30) + &"]".repeat(30);
    let too_large = [[0; 8], [0xff; 8], [0; 8], [0; 8]].concat();
    for (file, message) in [
        (
            build_npy("<f8", false, "(1,)", &[0; 8]),
            "not an integer type",
        ),
        (build_npy("|u1", false, "(1, 1, 1)", &[0]), "3 dimensions"),
        (
            build_npy("|u1", false, &nested_shape, &[]),
            "not an integer type",
        ),
        (build_npy("|u1", false, "(0, 2)", &[]), "no rows"),
        (build_npy("|u1", false, "(4,)", &[0; 3]), "truncated"),
        (build_npy("|u1", false, "(4,)", &[0; 5]), "does not match"),
        (
            build_npy("<u8", false, "(1000000000000,)", &[0; 8]),
            "truncated",
        ),
        (
            build_npy("<u8", false, overflowing_shape, &[]),
            "does not match",
        ),
        (
            build_npy("|u1", false, "(1,)", &[0])[..40].to_vec(),
            "header is damaged",
        ),
        (
            build_npy("<u8", true, "(2, 2)", &too_large),
            "row 2, column 1: 18446744073709551615 is outside",
        ),
    ] {
        sum_columns(file).expect_error(1, message);
    }
}

#[test]
fn the_npy_extension_selects_npy_output() {
    let directory = TestDirectory::new();
    directory
        .run_with_stdin("ntt - --field babybear -o out.npy", "a,b\n5,1\n3,2\n")
        .expect_text();
    let file = directory.read("out.npy");
    let (header, data) = file.split_at(file.len() - 16);
    let header = String::from_utf8_lossy(header);
    assert!(
        header.contains("'<u4'") && header.contains("(2, 2"),
        "{header}"
    );
    assert_eq!(data, [8, 3, 2, 2013265920].map(u32::to_le_bytes).concat());
    assert_eq!(
        directory
            .run("ntt out.npy --field babybear --inverse")
            .expect_text(),
        "5,1\n3,2\n"
    );
    directory
        .run_with_stdin("ntt - --field stark252 -o wide.npy", "1")
        .expect_error(2, "at most 64 bits");
}

#[test]
fn a_bool_array_reads_as_zeros_and_ones() {
    assert_eq!(
        sum_columns(build_npy("|b1", false, "(2, 2)", &[1, 0, 1, 1])).expect_text(),
        "2,1\n"
    );
}

#[test]
fn an_array_of_many_chunks_round_trips() {
    let directory = TestDirectory::new();
    let data: Vec<_> = (0..3 * 2048_u32).flat_map(u32::to_le_bytes).collect();
    directory.write("in.npy", build_npy("<u4", true, "(2048, 3)", &data));
    directory
        .run("ntt in.npy --field babybear -o out.npy")
        .expect_text();
    let expected: String = (0..2048)
        .map(|row| format!("{row},{},{}\n", row + 2048, row + 4096))
        .collect();
    assert!(
        directory
            .run("ntt out.npy --field babybear --inverse")
            .expect_text()
            == expected
    );
}
