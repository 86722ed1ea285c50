//! Integer programs compared with tfhe-rs's own operators, over all pairs of edge-case values.
//!
//! tfhe-rs evaluates trivial ciphertexts with its real circuits but without bootstraps, and
//! `Program::simulate` evaluates Cyclotome's circuits on plaintexts.

use std::{fmt::Debug, panic};

use cyclotome_fhe::integer::{Builder, ClearColumn, Scalar, Style};
use tfhe::{
    ClientKey, ConfigBuilder, FheBool, FheInt8, FheInt16, FheInt64, FheUint8, FheUint16, FheUint64,
    prelude::*,
};

use crate::conversion::INSECURE;

/// Generates a key, and installs its server key on the calling thread.
fn install_key() -> ClientKey {
    let (client, server) = tfhe::generate_keys(ConfigBuilder::with_custom_parameters(INSECURE));
    tfhe::set_server_key(server);
    client
}

/// Simulates the program that `build_program` builds, with each [`Style`], on the columns `a` and `b` of `pairs`.
/// Returns a description of each row that differs from `expected`.
fn find_differences<A: Scalar + Debug, B: Scalar + Debug, R: Scalar + Debug + PartialEq>(
    label: &str,
    pairs: &[(A, B)],
    expected: &[R],
    build_program: &dyn Fn(&Builder),
) -> Vec<String> {
    let inputs = [
        ClearColumn::new("a", pairs.iter().map(|pair| pair.0)),
        ClearColumn::new("b", pairs.iter().map(|pair| pair.1)),
    ];
    let mut differences = Vec::new();
    for style in [Style::Shallow, Style::Frugal] {
        let builder = Builder::new();
        build_program(&builder);
        let program = builder.finish().unwrap().with_style(style);
        let outputs = program.simulate(&inputs).unwrap().outputs;
        let actual = outputs[0].to_vec::<R>().unwrap();
        assert_eq!(actual.len(), expected.len(), "{label}");
        for ((pair, actual), expected) in pairs.iter().zip(actual).zip(expected) {
            if actual != *expected {
                differences.push(format!(
                    "{label} of {pair:?}, {style:?}: expected {expected:?} (tfhe-rs), got {actual:?}"
                ));
            }
        }
    }
    differences
}

fn cartesian_product<A: Copy, B: Copy>(left: &[A], right: &[B]) -> Vec<(A, B)> {
    Vec::from_iter(
        left.iter()
            .flat_map(|&a| right.iter().map(move |&b| (a, b))),
    )
}

/// Evaluates each `expression` of `a` and `b` in both libraries, and appends the differences.
///
/// `a` and `b` range over the given values of the given clear and tfhe-rs types. `b` is encrypted if it has
/// a tfhe-rs type, and otherwise a clear constant.
macro_rules! compare {
    ($client:ident, $differences:ident, $a:ident: $left:tt, $b:ident: $right:tt, $($result:ty: $expression:expr;)+) => {
        $(compare!(@one $client, $differences, $a: $left, $b: $right, $result, $expression);)+
    };
    (@one $client:ident, $differences:ident, $a:ident: ($left:expr, $A:ty, $FheA:ty),
     $b:ident: ($right:expr, $B:ty, $FheB:ty), $result:ty, $expression:expr) => {
        let pairs = cartesian_product::<$A, $B>($left, $right);
        let expected = Vec::from_iter(pairs.iter().map(|&(a, b)| -> $result {
            let ($a, $b) = (&<$FheA>::encrypt_trivial(a), &<$FheB>::encrypt_trivial(b));
            let _ = $b;
            $expression.decrypt(&$client)
        }));
        $differences.extend(find_differences(stringify!($expression), &pairs, &expected, &|builder| {
            let ($a, $b) = (builder.input::<$A>("a"), builder.input::<$B>("b"));
            let _ = $b;
            builder.output("result", $expression);
        }));
    };
    (@one $client:ident, $differences:ident, $a:ident: ($left:expr, $A:ty, $FheA:ty),
     $b:ident: ($right:expr, $B:ty), $result:ty, $expression:expr) => {
        for &$b in $right {
            let pairs = cartesian_product::<$A, $B>($left, &[$b]);
            let expected = Vec::from_iter(pairs.iter().map(|&(a, _)| -> $result {
                let $a = &<$FheA>::encrypt_trivial(a);
                $expression.decrypt(&$client)
            }));
            let label = concat!(stringify!($expression), " with clear b");
            $differences.extend(find_differences(label, &pairs, &expected, &|builder| {
                let $a = builder.input::<$A>("a");
                builder.output("result", $expression);
            }));
        }
    };
}

/// Defines a test of every operation on the integer type `$T`. `$extra` lists further edge cases.
macro_rules! differential_test {
    ($name:ident, $T:ty, $Fhe:ty, $extra:expr $(, $abs:ident)?) => {
        #[test]
        fn $name() {
            let (client, mut differences) = (install_key(), Vec::new());
            let mut values: Vec<$T> = [0, 1, !0, <$T>::MIN, <$T>::MAX].into_iter().chain($extra).collect();
            values.sort_unstable();
            values.dedup();
            let nonzero = Vec::from_iter(values.iter().copied().filter(|&value| value != 0));
            let width = <$T>::BITS;
            let shift_amounts = [0, 1, 2, width - 1, width, width + 1, 2 * width, 256, 65_535];
            let shift_amounts_u16 = shift_amounts.map(|amount| amount as u16);

            macro_rules! compare_with_right_operand {
                ($operand:tt, $divisor:tt, $amount:tt) => {
                    compare! { client, differences, a: (&values, $T, $Fhe), b: $operand,
                        $T: a + b; $T: a - b; $T: a * b; $T: a & b; $T: a | b; $T: a ^ b;
                        $T: a.min(b); $T: a.max(b);
                        bool: a.eq(b); bool: a.ne(b); bool: a.lt(b); bool: a.le(b); bool: a.gt(b); bool: a.ge(b);
                        $T: a.overflowing_add(b).0; bool: a.overflowing_add(b).1;
                        $T: a.overflowing_sub(b).0; bool: a.overflowing_sub(b).1;
                    }
                    compare! { client, differences, a: (&values, $T, $Fhe), b: $divisor, $T: a / b; $T: a % b; }
                    compare! { client, differences, a: (&values, $T, $Fhe), b: $amount,
                        $T: a << b; $T: a >> b; $T: a.rotate_left(b); $T: a.rotate_right(b);
                    }
                };
            }
            compare_with_right_operand!((&values, $T, $Fhe), (&values, $T, $Fhe), (&shift_amounts_u16, u16, FheUint16));
            compare_with_right_operand!((&values, $T), (&nonzero, $T), (&shift_amounts, u32));
            compare! { client, differences, a: (&values, $T, $Fhe), b: (&values, $T, $Fhe),
                $T: a.overflowing_mul(b).0; bool: a.overflowing_mul(b).1; $T: a.lt(b).select(b, a);
            }
            compare! { client, differences, a: (&values, $T, $Fhe), b: (&[0], $T, $Fhe),
                $T: -a; $T: !a; $T: a.overflowing_neg().0; bool: a.overflowing_neg().1; $($T: a.$abs();)?
            }

            let pairs = cartesian_product(&values, &[false]);
            let trivial = Vec::from_iter(values.iter().map(|&value| <$Fhe>::encrypt_trivial(value)));
            macro_rules! compare_cast {
                ($U:ty, $FheU:ty) => {
                    let cast = |value: &$Fhe| -> $U { <$FheU>::cast_from(value.clone()).decrypt(&client) };
                    let expected = Vec::from_iter(trivial.iter().map(cast));
                    differences.extend(find_differences(stringify!(a as $U), &pairs, &expected, &|builder| {
                        builder.output("result", builder.input::<$T>("a").cast::<$U>())
                    }));
                };
            }
            compare_cast!(u8, FheUint8);
            compare_cast!(i8, FheInt8);
            compare_cast!(u64, FheUint64);
            compare_cast!(i64, FheInt64);

            macro_rules! compare_reduction {
                ($method:ident, $reference:expr) => {
                    let expected: $T = $reference.decrypt(&client);
                    differences.extend(find_differences(stringify!($method), &pairs, &[expected], &|builder| {
                        builder.output("result", builder.input::<$T>("a").$method())
                    }));
                };
            }
            compare_reduction!(sum, trivial.iter().sum::<$Fhe>());
            compare_reduction!(minimum, trivial.iter().cloned().reduce(|a, b| a.min(&b)).unwrap());
            compare_reduction!(maximum, trivial.iter().cloned().reduce(|a, b| a.max(&b)).unwrap());
            assert!(differences.is_empty(), "{differences:#?}");
        }
    };
}

differential_test!(
    u8_operations_match,
    u8,
    FheUint8,
    [2, 3, 7, 16, 127, 128, 200, 254]
);
differential_test!(
    i8_operations_match,
    i8,
    FheInt8,
    [2, -2, 3, -7, 64, -91, -127],
    abs
);
differential_test!(
    u16_operations_match,
    u16,
    FheUint16,
    [255, 256, 1 << 15, 0xa5c3]
);
differential_test!(
    i16_operations_match,
    i16,
    FheInt16,
    [256, -129, 0x5a3c],
    abs
);
differential_test!(
    u64_operations_match,
    u64,
    FheUint64,
    [1 << 63, 0x1_2345_6789]
);
differential_test!(i64_operations_match, i64, FheInt64, [-0x1_2345_6789], abs);

#[test]
fn boolean_operations_match() {
    let (client, mut differences, values) = (install_key(), Vec::new(), [false, true]);
    compare! { client, differences, a: (&values, bool, FheBool), b: (&values, bool, FheBool),
        bool: a & b; bool: a | b; bool: a ^ b; bool: !a; bool: a.eq(b); bool: a.ne(b);
    }
    compare! { client, differences, a: (&values, bool, FheBool), b: (&values, bool),
        bool: a & b; bool: a | b; bool: a ^ b; bool: a.eq(b); bool: a.ne(b);
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

/// A documented difference: Cyclotome treats a clear zero divisor like an encrypted one.
#[test]
fn division_by_a_clear_zero_panics_only_in_tfhe_rs() {
    install_key();
    assert!(panic::catch_unwind(|| FheUint8::encrypt_trivial(7_u8) / 0_u8).is_err());
    assert!(panic::catch_unwind(|| FheUint8::encrypt_trivial(7_u8) % 0_u8).is_err());
    let pairs = [(7_u8, 0_u8)];
    let quotient = find_differences("a / 0", &pairs, &[u8::MAX], &|builder| {
        builder.output("result", builder.input::<u8>("a") / 0)
    });
    let remainder = find_differences("a % 0", &pairs, &[7_u8], &|builder| {
        builder.output("result", builder.input::<u8>("a") % 0)
    });
    assert_eq!([quotient, remainder].concat(), Vec::<String>::new());
}
