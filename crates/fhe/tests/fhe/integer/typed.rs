//! The statically typed API: its results against Rust's arithmetic, its costs and its errors.

use std::fmt::Debug;

use cyclotome_fhe::{
    ValueType,
    integer::{
        Builder, ClearColumn, Encrypted, I256, Program, Reduction, Scalar, Style, U256, Value,
    },
};

fn build_program<T: Scalar, U>(
    function: impl for<'b> Fn(Encrypted<'b, T>, Encrypted<'b, T>) -> Encrypted<'b, U>,
) -> Program {
    let builder = Builder::new();
    builder.output("result", function(builder.input("a"), builder.input("b")));
    builder.finish().unwrap()
}

#[track_caller]
fn assert_matches_rust<U: Scalar + PartialEq + Debug>(
    encrypted: impl for<'b> Fn(Encrypted<'b, i16>, Encrypted<'b, i16>) -> Encrypted<'b, U>,
    clear: impl Fn(i16, i16) -> U,
) {
    let values = [i16::MIN, -300, -1, 1, 7, 19_999, i16::MAX];
    let pairs = values.map(|a| values.map(|b| (a, b))).concat();
    let inputs = [
        ClearColumn::new("b", pairs.iter().map(|pair| pair.1)),
        ClearColumn::new("a", pairs.iter().map(|pair| pair.0)),
    ];
    let outputs = build_program(encrypted).simulate(&inputs).unwrap().outputs;
    let expected: Vec<_> = pairs.iter().map(|&(a, b)| clear(a, b)).collect();
    assert_eq!(outputs[0].to_vec::<U>().unwrap(), expected);
}

/// Checks expressions that have the same syntax for encrypted and clear values.
macro_rules! assert_all_match_rust {
    (|$a:ident, $b:ident| $($expression:expr),*) => {
        $(assert_matches_rust(|$a, $b| $expression, |$a, $b| $expression);)*
    };
}

#[test]
fn operators_and_methods_match_rust() {
    assert_all_match_rust!(
        |a, b| (a & b) | (!a ^ 77),
        (a >> 3) ^ (b << 2),
        (a / 10) ^ (1000 % b),
        a.min(b),
        b.max(a)
    );
    assert_all_match_rust!(
        |a, b| a.rotate_left(5) ^ b.rotate_right(19),
        a.overflowing_neg().1 | b.overflowing_mul(3).1
    );
    assert_all_match_rust!(
        |a, b| a.overflowing_add(b).1,
        a.overflowing_sub(b).1,
        a.overflowing_mul(b).0
    );
    assert_all_match_rust!(
        |a, b| a.overflowing_div(b).0,
        a.overflowing_rem(b).0,
        a.overflowing_rem(b).1
    );
    assert_matches_rust(
        |a, b| 5 - a * b + -a,
        |a, b| 5_i16.wrapping_sub(a.wrapping_mul(b)).wrapping_sub(a),
    );
    assert_matches_rust(
        |a, b| a.abs().wrapping_shr(b),
        |a, b| a.wrapping_abs().wrapping_shr(b as u32),
    );
    assert_matches_rust(
        |a, b| a.lt(b).select(a.cast::<u64>(), 9),
        |a, b| if a < b { a as u64 } else { 9 },
    );
    assert_matches_rust(|a, b| a.le(b) & b.ne(7), |a, b| a <= b && b != 7);
    assert_matches_rust(
        |a, b| a.gt(b) ^ a.ge(1) ^ b.eq(-1),
        |a, b| (a > b) ^ (a >= 1) ^ (b == -1),
    );
    assert_matches_rust(|a, _| a.cast(), |a, _| I256::from(i128::from(a)));
    assert_matches_rust(
        |a, b| a - b.minimum() + a.maximum(),
        |a, _| a.wrapping_sub(1),
    );
}

#[test]
fn common_constant_and_dead_lookups_cost_nothing() {
    let bootstraps = |program: Program| {
        program
            .with_style(Style::Frugal)
            .cost(1)
            .unwrap()
            .bootstraps
    };
    assert_eq!(bootstraps(build_program::<u64, _>(|a, b| a + b)), 32);
    assert_eq!(
        bootstraps(build_program::<u64, _>(|a, b| (a + b).cast::<u8>())),
        4
    );
    assert_eq!(
        bootstraps(build_program::<u64, _>(|a, b| a.lt(b) & !b.le(a))),
        32
    );
    assert_eq!(
        bootstraps(build_program::<u64, _>(
            |a, b| (!a << 6) * 4 + (b >> 62 >> 2)
        )),
        0
    );
}

#[test]
fn auto_style_minimizes_depth_for_few_rows_and_bootstraps_for_many() {
    let add = build_program::<u64, _>(|a, b| a + b);
    assert_eq!(add.cost(1).unwrap().depth, 4);
    assert_eq!(add.cost(1000).unwrap().bootstraps, 32_000);
}

#[test]
fn shifts_by_the_width_or_more_yield_zero_or_the_sign_extension() {
    for amount in [0, 15, 16, 17, 32, 1 << 16, u32::MAX] {
        assert_matches_rust(|a, _| a << amount, |a, _| a.unbounded_shl(amount));
        assert_matches_rust(|a, _| a >> amount, |a, _| a.unbounded_shr(amount));
        assert_matches_rust(
            |a, _| a.cast::<u16>() >> amount,
            |a, _| (a as u16).unbounded_shr(amount),
        );
        assert_all_match_rust!(|a, b| a.wrapping_shl(amount) ^ b.wrapping_shr(amount));
    }
    assert_matches_rust(|a, b| a << b, |a, b| a.unbounded_shl(b as u32));
    assert_matches_rust(|a, b| a >> b, |a, b| a.unbounded_shr(b as u32));
}

/// Returns `(bootstraps, depth)` of `expression` for one row: shallow and frugal, at 8, 64 and 256 bits.
fn measure_costs(expression: &str) -> Vec<(u64, usize)> {
    let cost = |bits, style| {
        let columns = ["a", "b"].map(|name| (name, ValueType::Unsigned(bits)));
        let program = Program::parse(&[format!("r = {expression}")], columns).unwrap();
        let cost = program.with_style(style).cost(1).unwrap();
        (cost.bootstraps, cost.depth)
    };
    [8, 64, 256]
        .map(|bits| [cost(bits, Style::Shallow), cost(bits, Style::Frugal)])
        .concat()
}

#[test]
fn costs_are_those_of_the_guide() {
    let table = [
        ("a + b", "9/3 4/4 108/4 32/32 513/5 128/128"),
        ("a > b", "5/2 4/4 43/4 32/32 171/5 128/128"),
        ("a > 100", "3/2 3/2 21/3 21/3 85/4 85/4"),
        ("a.max(b)", "13/4 12/6 107/6 96/34 427/7 384/130"),
        ("a & b", "4/1 4/1 32/1 32/1 128/1 128/1"),
        ("a << b", "24/6 24/6 313/10 313/10 1618/13 1618/13"),
        (
            "a.wrapping_shl(b)",
            "22/6 22/6 304/10 304/10 1586/13 1586/13",
        ),
        ("a * b", "24/4 23/4 1225/11 1111/54 17311/14 16727/214"),
        ("a / 10", "30/5 18/10 653/12 505/75 5034/14 4361/299"),
        (
            "a / b",
            "113/18 57/33 7298/157 2325/1155 125448/735 34066/16900",
        ),
    ];
    let actual = table.map(|(expression, _)| {
        let costs = measure_costs(expression)
            .into_iter()
            .map(|(bootstraps, depth)| format!("{bootstraps}/{depth}"));
        Vec::from_iter(costs).join(" ")
    });
    assert_eq!(actual, table.map(|(_, expected)| expected));
}

#[test]
fn cost_for_heights_counts_operations_on_single_values_once() {
    let builder = Builder::new();
    let [pay, total, count] = ["pay", "total", "count"].map(|name| builder.input::<u16>(name));
    builder.output("above", pay.gt(total / count));
    let program = builder.finish().unwrap().with_style(Style::Frugal);
    let heights = [("count", 1), ("pay", 500), ("total", 1)];
    let columns = heights.map(|(name, height)| ClearColumn::new(name, vec![3_u16; height]));
    let cost = program.cost_for_heights(&heights).unwrap();
    assert_eq!(cost, program.simulate(&columns).unwrap().cost);
    assert!(10 * cost.bootstraps < program.cost(500).unwrap().bootstraps);
    let error = program.cost_for_heights(&heights[1..]).unwrap_err();
    assert!(error.to_string().contains("\"count\""));
}

#[test]
fn reductions_of_constants_are_rejected() {
    let builder = Builder::new();
    let constant = Value::from(builder.constant(1_u8) + 2);
    for reduction in [Reduction::Sum, Reduction::Min, Reduction::Max] {
        assert!(constant.reduce(reduction).is_err());
    }
    builder.output("count", builder.constant(1_u32).sum());
    let error = builder.finish().unwrap_err();
    assert!(error.to_string().contains("cannot reduce a constant"));
}

#[test]
fn invalid_inputs_and_programs_are_errors() {
    let add = build_program::<u8, _>(|a, b| a + b.maximum());
    let error_message = |columns: &[ClearColumn]| add.simulate(columns).unwrap_err().to_string();
    let [a, b] = ["a", "b"].map(|name| move |rows| ClearColumn::new(name, vec![1_u8; rows]));
    assert!(error_message(&[a(2)]).contains("no column is named \"b\""));
    assert!(error_message(&[a(2), a(2), b(2)]).contains("several columns"));
    assert!(error_message(&[a(2), b(3)]).contains("expected 2 rows"));
    assert!(error_message(&[a(0), b(0)]).contains("without rows"));
    assert!(error_message(&[a(1), ClearColumn::new("b", [1_i8])]).contains("expected u8, got i8"));
    assert!(a(1).to_vec::<u16>().is_err());
    assert!(ClearColumn::from_bits("a", ValueType::Unsigned(8), vec![U256::from(256)]).is_err());
    assert!(ClearColumn::from_bits("a", ValueType::Signed(0), vec![]).is_err());

    let (first, second) = (Builder::new(), Builder::new());
    first.output("sum", first.input::<u8>("a") + second.input::<u8>("a"));
    second.output("a", second.input::<u16>("a"));
    assert!(
        first
            .finish()
            .unwrap_err()
            .to_string()
            .contains("another builder")
    );
    assert!(
        second
            .finish()
            .unwrap_err()
            .to_string()
            .contains("expected u8, got u16")
    );
}
