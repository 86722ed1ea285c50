//! `Program::parse`, against the Rust compiler's evaluation of the same expressions.

use cyclotome_fhe::{
    Error, ValueType,
    integer::{ClearColumn, ParseError, Program, Scalar},
};

const COLUMNS: [(&str, ValueType); 5] = [
    ("a", ValueType::Unsigned(8)),
    ("b", ValueType::Unsigned(8)),
    ("signed", ValueType::Signed(8)),
    ("type", ValueType::Bool),
    ("block", ValueType::Block),
];

/// Simulates `assignments` on one row, and returns the last output.
#[track_caller]
fn evaluate<T: Scalar>(assignments: &[&str]) -> T {
    let inputs = [
        ClearColumn::new("a", [9_u8]),
        ClearColumn::new("b", [250_u8]),
        ClearColumn::new("signed", [-91_i8]),
        ClearColumn::new("type", [true]),
    ];
    let program = Program::parse(assignments, COLUMNS).unwrap();
    let outputs = program.simulate(&inputs).unwrap().outputs;
    outputs.last().unwrap().to_vec().unwrap()[0]
}

#[track_caller]
fn expect_parse_error(assignments: &[&str]) -> ParseError {
    match Program::parse(assignments, COLUMNS) {
        Err(Error::Parse(error)) => error,
        other => panic!("expected a parse error for {assignments:?}, got {other:?}"),
    }
}

#[test]
#[allow(unused_braces, unused_parens, clippy::all)]
fn expressions_have_the_value_and_type_that_rust_computes() {
    let (a, b, signed, r#type) = (9_u8, 250_u8, -91_i8, true);
    macro_rules! assert_matches_rust {
        ($($expression:expr),* $(,)?) => {$({
            let (source, expected) = (concat!("r = ", stringify!($expression)), $expression);
            assert_eq!([evaluate(&[source]), expected], [expected; 2], "{source}");
        })*};
    }
    assert_matches_rust!(
        b - a - 1 - a * 2 % 5,
        b / a / 2 + 1 << 2 >> 1,
        a | b ^ a & 7 << 1,
        a & 1 == 1 || b < a && !r#type,
        (a <= b) != (a >= b),
        -signed as u16 ^ 0xff_00,
        !a as i16 * -3,
        -signed.abs(),
        (-1 - signed) as i8 >> 2,
        ((200 + 100) / 2) as u8,
        !4294967296 as u64 >> 31,
        -(128) as i8,
        -(128i8),
        { a } + u8::MAX / 2 - i8::MIN as u8,
        if a > b {
            1
        } else if r#type {
            b / 8
        } else {
            3
        },
        1 + if signed < 0 { 2 } else { 3 },
        a.min(b).max(17,),
        a.wrapping_sub(b).wrapping_neg(),
        a.overflowing_add(b).1,
        (a.overflowing_add(b)).0,
        (b.overflowing_mul(3)).0.rotate_right(1),
        a.overflowing_neg().1,
        a.rotate_left(!0 >> 30),
        a.rotate_right(4_000_000_001),
        b.wrapping_shl(!0 >> 30),
        b.wrapping_shr(9),
        signed.wrapping_shr(8),
    );
}

#[test]
fn shift_operators_discard_all_bits_from_the_width_on() {
    assert_eq!(evaluate::<u8>(&["r = b << 8"]), 0);
    assert_eq!(evaluate::<u8>(&["r = b >> a"]), 0);
    assert_eq!(evaluate::<i8>(&["r = signed >> 8"]), -1);
}

#[test]
fn results_shadow_columns_and_only_read_columns_become_inputs() {
    assert_eq!(evaluate::<u16>(&["a = a as u16 * 100", "r = a + 1"]), 901);
    let program = Program::parse(&["r = b.sum()"], COLUMNS).unwrap();
    assert!(program.inputs().eq([COLUMNS[1]]));
}

#[test]
fn errors_have_the_span_cause_and_help_of_their_origin() {
    for (source, spanned_text, cause, help) in [
        ("r = a // 2", "//", "comments", "`/`"),
        ("r = a /* b */ + 1", "/*", "comments", "remove"),
        ("/// text\nr = a", "//", "comments", "remove"),
        ("r = (1u8).sum()", "(1u8).sum()", "constant", "column"),
        (
            "r = a + (2 * 3).max()",
            "(2 * 3).max()",
            "constant",
            "column",
        ),
        ("r = a as bool", "a as bool", "cannot cast u8", "!= 0"),
        ("r = a + é", "é", "named `é`", "`a`, `b`, `signed`"),
        ("r = block", "block", "single blocks", "u8"),
        (
            "r = a + signed",
            "a + signed",
            "expected u8, found i8",
            "`as`",
        ),
        (
            "r = a + 256",
            "256",
            "256 is outside the type u8",
            "0 to 255",
        ),
        (
            "r = -(129) as i8",
            "-(129)",
            "-129 is outside",
            "-128 to 127",
        ),
        (
            "r = a.rotate_left(-1)",
            "-1",
            "outside the type u32",
            "from 0",
        ),
        ("r = if a { 1 } else { 2 }", "a", "expected bool", "!= 0"),
        ("r = a && b", "a", "expected bool", "!= 0"),
        ("r = -a", "-a", "unsigned", "wrapping_neg"),
        ("r = a.pow(2)", "pow(2)", "not supported", "rotate_left"),
        (
            "r = a.overflowing_neg()",
            "a.overflowing_neg()",
            "tuple",
            ".0",
        ),
        ("r = a.0", "a.0", "not supported", "overflowing"),
        ("r = a * 1.5", "1.5", "not supported", "literals"),
        ("r = a; b", ";", "not supported", "operators"),
        ("r = a as u4", "u4", "not a type", "256"),
        ("r = a < b < 3", "<", "chained", "&&"),
        ("r = b +", "", "expected an expression", "NAME = EXPR"),
        ("r + b", "+", "expected `=`", "NAME = EXPR"),
    ] {
        let error = expect_parse_error(&[source]);
        assert_eq!(error.source_text(), source);
        assert_eq!(&source[error.span()], spanned_text, "{error}");
        assert!(error.cause().contains(cause), "{error}");
        assert!(error.help().contains(help), "{error}");
    }
    let error = expect_parse_error(&["r = 1", "r = 2"]);
    assert_eq!((error.source_text(), error.span()), ("r = 2", 0..1));
    assert_eq!(expect_parse_error(&["r = b +"]).span(), 7..7);
}

#[test]
fn syntax_is_checked_without_columns() {
    assert!(Program::check_syntax(&["r = unknown + 1"]).is_ok());
    for source in ["", "r = (é", "r = a // 2", "r = \"a", "r = if a { 1 }"] {
        let result = Program::check_syntax(&[source]);
        assert!(matches!(result, Err(Error::Parse(_))), "{source}");
    }
}

#[test]
fn the_largest_sources_compile_and_larger_ones_are_rejected() {
    let sum = format!("r = a{}", "+1".repeat(2000));
    assert_eq!(evaluate::<u8>(&[&sum]), (2009 % 256) as u8);
    assert_eq!(evaluate::<u8>(&[&format!("r = {}a", "!".repeat(4090))]), 9);
    let nest = |depth| format!("r = {}a{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(evaluate::<u8>(&[&nest(64)]), 9);

    for (source, cause) in [
        (nest(65), "64 deep"),
        (format!("r = a{}", "é".repeat(2050)), "4096 bytes"),
        (format!("r = {}", "if ".repeat(1364)), "end of input"),
    ] {
        let error = expect_parse_error(&[&source]);
        assert!(error.cause().contains(cause), "{error}");
        assert!(source.get(error.span()).is_some());
    }
}
