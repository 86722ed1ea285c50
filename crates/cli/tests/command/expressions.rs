//! `encrypt --type` and `eval --expr`.

use crate::harness::{CommandOutput, TestDirectory, build_npy};

const PAYMENTS: &str = include_str!("../../../../samples/payments.csv");
const ENCRYPT: &str = "encrypt - --key keys/client.key -o in.ct";
const DECRYPT: &str = "decrypt - --key keys/client.key";

fn run_eval(directory: &TestDirectory, expressions: &[&str]) -> CommandOutput {
    let mut command =
        directory.build_command("eval in.ct --key keys/server.key --style frugal -o -");
    command.args(expressions.iter().flat_map(|text| ["--expr", text]));
    command.output().unwrap().into()
}

#[test]
fn typed_tables_are_encrypted_and_evaluated() {
    let directory = TestDirectory::new();
    directory.run("keygen -o keys").expect_text();
    check_round_trips(&directory);
    check_type_errors(&directory);
    let types = "--type u8 --type balance=i16 --type member=bool";
    directory
        .run_with_stdin(&format!("{ENCRYPT} {types}"), PAYMENTS)
        .expect_text();
    check_expression_results(&directory);
    check_expression_errors(&directory);
}

fn check_round_trips(directory: &TestDirectory) {
    let round_trip = |types: &str, table: &str| {
        directory
            .run_with_stdin(&format!("{ENCRYPT} {types}"), table)
            .expect_text();
        directory
            .run_with_stdin(DECRYPT, directory.read("in.ct"))
            .expect_text()
    };
    let i256_min = "-57896044618658097711785492504343953926634992332820282019728792003956564819968";
    let table = format!("{i256_min},{},15\n", u128::MAX);
    assert_eq!(
        round_trip("--type i256 --type c1=u128 --type c2=u4", &table),
        table
    );
    let decrypt_to_npy = || directory.run("decrypt in.ct --key keys/client.key -o out.npy");
    decrypt_to_npy().expect_error(1, "at most 64 bits");
    assert_eq!(
        round_trip("--type bool", "TRUE,0\n1,\"false\""),
        "true,false\ntrue,false\n"
    );

    let flags = build_npy("|b1", false, "(2,)", &[1, 0]);
    directory
        .run_with_stdin(&format!("{ENCRYPT} --type bool"), flags)
        .expect_text();
    assert_eq!(
        directory
            .run_with_stdin(DECRYPT, directory.read("in.ct"))
            .expect_text(),
        "true\nfalse\n"
    );
    assert_eq!(
        round_trip("--type u8 --no-header", "0,1\n2,3\n"),
        "0,1\n2,3\n"
    );

    let table = "-128,255\n127,0\n";
    assert_eq!(round_trip("--type i8 --type c1=u8", table), table);
    decrypt_to_npy().expect_text();
    directory
        .run_with_stdin(&format!("{ENCRYPT} --type i16"), directory.read("out.npy"))
        .expect_text();
    assert_eq!(
        directory
            .run_with_stdin(DECRYPT, directory.read("in.ct"))
            .expect_text(),
        table
    );
}

fn check_type_errors(directory: &TestDirectory) {
    for (types, table, code, message) in [
        (
            "i8",
            "a\n\n128",
            1,
            "row 3, column 1 (`a`): 128 is outside the type i8",
        ),
        ("i8", "-129", 1, "from -128 to 127"),
        ("u256", "-1", 1, "outside the type u256"),
        ("u8", "true", 1, "not an integer"),
        ("bool", "2", 1, "true, false, 1 or 0"),
        ("a=u8", "a,b\n1,2", 1, "column `b` has no type"),
        ("u8 --type c1=i8", "1", 1, "no column is named `c1`"),
        ("u8 --type B=i8", "a,b\n1,2", 1, "the columns are `a`, `b`"),
        ("u8 --type u16", "1", 2, "second time"),
        ("u7", "1", 2, "not a type"),
    ] {
        directory
            .run_with_stdin(&format!("{ENCRYPT} --type {types}"), table)
            .expect_error(code, message);
    }
}

fn check_expression_results(directory: &TestDirectory) {
    let results = run_eval(
        directory,
        &[
            "fee = if amount > 100 && member { amount / 8 } else { 1 }",
            "amount = (-1 - balance) as i8 >> 2",
            "wraps = fee.overflowing_add(u8::MAX - 1).1",
            "total = fee.sum().rotate_left(4)",
            "r#type = amount as u16 ^ 0xff_00",
            "half = ((200 + 100) / 2) as u8",
            "ones = !4294967296 as u64 >> 31",
            "negates = half.overflowing_neg().1",
        ],
    );
    let expected = "fee,amount,wraps,total,type,half,ones,negates\n\
        31,5,true,2,65285,150,8589934589,true\n1,3,false,2,65283,150,8589934589,true\n";
    assert_eq!(
        directory
            .run_with_stdin(DECRYPT, results.expect_bytes())
            .expect_text(),
        expected
    );
}

fn check_expression_errors(directory: &TestDirectory) {
    let longest_chain = format!("a = {}nothing", "!".repeat(4080));
    for (expression, message) in [
        (
            "a = amount + amont",
            "| a = amount + amont\n  |              ^^^^^\n",
        ),
        ("a = amount + balance", "expected u8, found i16"),
        ("a = amount + 256", "256 is outside the type u8"),
        ("a = if amount { 1 } else { 2 }", "expected bool, found u8"),
        ("a = -amount", "wrapping_neg"),
        (
            &longest_chain,
            "no column or earlier result is named `nothing`",
        ),
    ] {
        run_eval(directory, &[expression]).expect_error(1, message);
    }
    run_eval(directory, &["a = 1", "a = 2"]).expect_error(1, "assigned twice");
    let table = "--table 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15";
    directory
        .run(&format!("eval in.ct --key keys/server.key {table} -o -"))
        .expect_error(1, "use --expr");
}

#[test]
fn syntax_and_size_are_checked_before_any_file_is_read() {
    let expect_usage_error =
        |text: &str, message| run_eval(&TestDirectory::new(), &[text]).expect_error(2, message);
    expect_usage_error("a = b +", "| a = b +\n  |        ^\n");
    expect_usage_error("a = b // 2", "comment");
    expect_usage_error("a = b.pow(2)", "not supported");
    expect_usage_error("", "--expr");
    expect_usage_error("a + b", "expected `=`");
    expect_usage_error("a = (é", "--expr");
    expect_usage_error(
        &format!("a = {}1{}", "(".repeat(65), ")".repeat(65)),
        "64 deep",
    );
    expect_usage_error(&format!("a = 1{}", "+1".repeat(2050)), "4096 bytes");
}
