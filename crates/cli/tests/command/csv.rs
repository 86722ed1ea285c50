//! CSV input in the dialects that spreadsheets and data libraries write.

use std::fmt::Write;

use crate::harness::{round_trip_row, run_with_stdin, sum_columns};

#[test]
fn every_dialect_yields_the_same_table() {
    let plain = "a,b\n1,20\n3,40\n";
    let encode_utf16 = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{plain}")
            .encode_utf16()
            .flat_map(bytes)
            .collect()
    };
    for text in [
        plain,
        "\u{feff}a,b\r\n1,20\r\n3,40\r\n",
        "a,b\r1,20\r3,40",
        "a;b\n1;20\n3;40",
        "a\tb\n1\t20\n3\t40\n",
        "\"a\",\"b\"\n\"1\",\"20\"\n\"3\",\"40\"\n",
        " \"a\", \"b\" \n 1 ,\t20\u{a0}\n\" 3\", \"40\"\n",
        "\n\n;;\na;b\n\n1;20\n ; \n;;;\n  \n3;40\n\n",
        "a,b,\n1,20,\n3,40,\n",
        "a;b;;\r\n1;20\r\n3;40; ;\r\n",
        "sep=;\na;b\n1;20\n3;40\n",
        "\"sep=|\"\r\na|b\r\n1|20\r\n3|40\r\n",
        "Weekly totals,\n\na,b\n1,20\n3,40\n",
        "2031 totals, by week\nDraft\na;b\n1;20\n3;40\n",
        "# Exported: 2031-02-03\n# Rows: 2\na\tb\n1\t20\n3\t40\n",
        "a,b\n1.0,20.00\n3.,40.000000\n",
        "a,b\n１,２０\n3,40\n",
        "a,b\n0x1,0X14\n+3,00000000000000000000000040\n",
    ] {
        assert_eq!(sum_columns(text).expect_text(), "a,b\n4,60\n", "{text:?}");
    }
    assert_eq!(
        sum_columns(encode_utf16(u16::to_le_bytes)).expect_text(),
        "a,b\n4,60\n"
    );
    assert_eq!(
        sum_columns(encode_utf16(u16::to_be_bytes)).expect_text(),
        "a,b\n4,60\n"
    );
}

#[test]
fn a_name_that_looks_like_a_value_suggests_the_header_option() {
    sum_columns("id,2nd\n1,2\n").expect_error(1, "add --header");
}

#[test]
fn a_first_row_of_values_is_not_detected_as_a_header() {
    for text in [
        "1\n2\n",
        "\u{feff}1\n2",
        "\u{feff}\u{feff}1\n2",
        "\u{a0}1\n2",
        "-1\n4",
        "\u{2212}1\n4",
        "\u{2013}1\n4",
        "\u{ff0d}1\n4",
        "\u{200e}1\n\u{202d}2\u{202c}",
    ] {
        assert_eq!(sum_columns(text).expect_text(), "3\n", "{text:?}");
    }
    for row in [
        "1,2x",
        "a,1.84467E+19",
        "a,TRUE",
        "a,-b",
        "a,.5",
        "a,1_000",
        "a,0x",
        "a,--1",
        "a,=\"12\"",
    ] {
        sum_columns(format!("{row}\n3,4\n")).expect_error(1, "is not an integer");
    }
}

#[test]
fn a_name_may_contain_a_delimiter_that_the_table_does_not_use() {
    for text in ["x, y, z;n\n1;2\n", "x, y, z\tn\n1\t2\n"] {
        assert_eq!(
            sum_columns(text).expect_text(),
            "\"x, y, z\",n\n1,2\n",
            "{text:?}"
        );
    }
}

#[test]
fn errors_name_the_row_and_the_cause() {
    for (text, message) in [
        (
            "a,b\n1,2\n3\n",
            "row 3 has 1 cell, but the header (`a, b`) has 2",
        ),
        (
            "1,2\n\n\n3,4,5\n",
            "row 4 has 3 cells, but the first row has 2",
        ),
        (
            "a,b\r\n\r\n1,2\r\n3,\r\n",
            "row 4, column 2 (`b`): the cell is empty",
        ),
        (
            "a,b\r1,2\r3,x\r",
            "row 3, column 2 (`b`): `x` is not an integer",
        ),
        (
            "\"a\nb\",c\n1,2.5\n",
            "row 3, column 2 (`c`): `2.5` is not an integer",
        ),
        (",a\n0,1\n", "index column"),
        ("\"\",\"a\"\r\r\n\"1\",5\r\r\n", "index column"),
        (",0,1\n0,7,8\n", "index column"),
        ("a,,b\n1,2,3\n", "row 1, column 2: the header cell is empty"),
        ("1,2,\n3,4,5\n", "row 2 has 3 cells"),
        ("a\n1,5\n2,5\n", "row 2 has 2 cells"),
        ("a\nb\n1\n", "row 2, column 1 (`a`): `b` is not an integer"),
        ("sep=;\nTitle\na;b\r1;2\r\n3;x\n", "row 5, column 2"),
        ("\"a,b\n1,2\n", "row 1 has an unclosed quote"),
        ("\"a\n\"1\"\n\"2\"\n", "row 1 has an unclosed quote"),
        ("a,b\n1,2\n3,\"4\n5,6\n", "row 3 has an unclosed quote"),
        ("a,b\n1,\"2", "row 2 has an unclosed quote"),
        (
            "a\n1\n\"\"\n2\n",
            "row 3, column 1 (`a`): the cell is empty",
        ),
        ("1 2\n", "row 1, column 1: `1 2` is not an integer"),
        (
            "1\n12345678901234567x\n",
            "row 2, column 1: `12345678901234567x` is not",
        ),
        ("PK\x03\x04\x14\0", "a binary file"),
        ("", "no rows"),
        ("a,b\n,\n", "no rows"),
    ] {
        sum_columns(text).expect_error(1, message);
    }
    sum_columns(b"caf\xe9\n1\n").expect_error(1, "row 1, column 1: the column name is not UTF-8");
}

#[test]
fn values_outside_the_field_are_rejected() {
    let stark = "3618502788666131213697322783095070105623107215331596699973092056135872020481";
    for (field, p) in [
        ("goldilocks", "18446744069414584321"),
        ("babybear", "2013265921"),
        ("koalabear", "2130706433"),
        ("stark252", stark),
    ] {
        let (leading_digits, last_digit) = p.split_at(p.len() - 1);
        let largest = format!("{leading_digits}{}", last_digit.parse::<u8>().unwrap() - 1);
        let output =
            round_trip_row(field, format!("{largest},-1,-{largest},-0,0xaB")).expect_text();
        assert_eq!(output, format!("{largest},{largest},1,0,171\n"));
        round_trip_row(field, p).expect_error(1, "outside the field");
        round_trip_row(field, format!("-{p}")).expect_error(1, "outside the field");
    }
    round_trip_row("babybear", "4294967297").expect_error(1, "outside the field");
    round_trip_row("goldilocks", "18446744073709551617").expect_error(1, "outside the field");
    round_trip_row("stark252", format!("0x1{:064}", 1)).expect_error(1, "more than 256 bits");
}

#[test]
fn written_names_are_not_formulas_and_round_trip() {
    let output = round_trip_row("babybear", "=1+1,@a,\"b,c\",größe\n1,2,3,4\n").expect_text();
    assert_eq!(output, "'=1+1,'@a,\"b,c\",größe\n1,2,3,4\n");
    assert_eq!(round_trip_row("babybear", &output).expect_text(), output);
    let quoted = "\"a;b;c\",\"d\"\n1,2\n";
    assert_eq!(round_trip_row("babybear", quoted).expect_text(), quoted);
}

#[test]
fn a_table_of_many_blocks_keeps_its_values_and_row_numbers() {
    let rows = 500_000_u64;
    let mut text = String::from("n,one\r\n");
    (0..rows).for_each(|row| write!(text, "\"{row}\",1\r\n").unwrap());
    assert_eq!(
        sum_columns(&text).expect_text(),
        format!("n,one\n{},{rows}\n", rows * (rows - 1) / 2)
    );
    sum_columns(text + "1,x\r\n").expect_error(1, &format!("row {}, column 2", rows + 2));
}

#[test]
fn a_decorated_number_in_the_first_row_is_an_error() {
    for cell in [
        "$8", "€ 8", "US$8", "£-8", "(8)", "<8", "~8", "NaN", "#N/A", "#DIV/0!",
    ] {
        sum_columns(format!("{cell}\n1\n2\n")).expect_error(1, "row 1, column 1");
    }
    let header = "Q1,$ total,z_0,inf,#\n1,2,3,4,5\n";
    assert_eq!(sum_columns(header).expect_text(), header);
}

#[test]
fn an_ambiguous_first_row_requires_an_option() {
    let sum_with = |option: &str, table: &str| {
        run_with_stdin(
            &format!("reduce - --field goldilocks --op sum {option}"),
            table,
        )
    };
    for (table, with_header, without_header) in [
        ("0,1\n5,6\n7,8\n", "\"0\",\"1\"\n12,14\n", "12,15\n"),
        ("0;1;2;\n5;6;7;\n", "\"0\",\"1\",\"2\"\n5,6,7\n", "5,7,9\n"),
        ("\"1999\"\n5\n6\n", "\"1999\"\n11\n", "2010\n"),
    ] {
        sum_columns(table).expect_error(1, "--header");
        sum_columns(table).expect_error(1, "--no-header");
        assert_eq!(sum_with("--header", table).expect_text(), with_header);
        assert_eq!(sum_with("--no-header", table).expect_text(), without_header);
        // A numeric header in the output is not silently read back as values.
        sum_columns(with_header).expect_error(1, "ambiguous");
    }
    for (table, expected) in [
        ("0\n1\n", "1\n"),
        ("0,2\n1,1\n", "1,3\n"),
        ("\"4\"\n\"5\"\n", "9\n"),
    ] {
        assert_eq!(sum_columns(table).expect_text(), expected);
    }
    sum_with("--no-header", "a,b\n1,2\n").expect_error(1, "`a` is not an integer");
    sum_with("--header --no-header", "1\n").expect_error(2, "cannot be used with");
    let arguments = "ntt - --field babybear --no-header";
    assert_eq!(
        run_with_stdin(arguments, "0,1\n0,0\n").expect_text(),
        "0,1\n0,1\n"
    );
}

#[test]
fn a_table_without_a_header_may_have_a_title_or_trailing_delimiters() {
    for table in [
        "Totals,\n,\n1,2\n3,4\n",
        "# comment\n1,2\n3,4\n",
        "1,2,\n3,4,\n",
    ] {
        assert_eq!(sum_columns(table).expect_text(), "4,6\n", "{table:?}");
    }
    // A row of values is not a title, whichever delimiter follows.
    sum_columns("1,2\na;b\n3;4\n").expect_error(1, "row 2");
}

#[test]
fn a_decimal_point_is_accepted_only_if_the_value_is_exact() {
    let output =
        round_trip_row("goldilocks", "9007199254740991.0,0.000,1234.000,-0.0").expect_text();
    assert_eq!(output, "9007199254740991,0,1234,0\n");
    for (cell, message) in [
        ("9007199254740992.0", "2^53"),
        ("-9007199254740992.0", "2^53"),
        ("12.000", "12 or 12000"),
        ("1.01", "not an integer"),
        ("1.0e3", "exponent"),
        ("0x1.0", "not an integer"),
    ] {
        sum_columns(cell).expect_error(1, message);
    }
}
