//! Integer operations through the high-level API, whose rows are spread over host threads.

use rayon::ThreadPoolBuilder;
use std::time::Instant;
use tfhe::integer::U256;
use tfhe::prelude::*;
use tfhe::shortint::parameters::*;
use tfhe::*;

/// One row's work, up to its completion.
type Row = Box<dyn Fn() + Send + Sync>;

/// A round is repeated only if it took fewer seconds.
const LONG_ROUND: f64 = 1.0;
/// Repeated rounds last about this many seconds together.
const ROUNDS: f64 = 0.15;

macro_rules! operations {
    ($name:ident, $unsigned:ty, $signed:ty, $clear:ty, $short:expr) => {
        /// The second operand has half the width, which makes for a long quotient.
        fn $name(operation: &str, is_clear: bool, rows: usize, key: &ClientKey) -> Row {
            let encrypt = |value: $clear| {
                let mut ciphertext = <$unsigned>::encrypt(value, key);
                ciphertext.move_to_current_device();
                ciphertext
            };
            let short: $clear = $short;
            let (a, b) = (encrypt(!short), encrypt(short));
            let difference: $clear = (&a ^ &b).decrypt(key);
            assert_eq!(difference, <$clear>::MAX);
            match (operation, is_clear) {
                ("add", false) => Box::new(move || (&a + &b).wait()),
                ("sub", false) => Box::new(move || (&a - &b).wait()),
                ("mul", false) => Box::new(move || (&a * &b).wait()),
                ("div", false) => Box::new(move || (&a / &b).wait()),
                ("rem", false) => Box::new(move || (&a % &b).wait()),
                ("and", false) => Box::new(move || (&a & &b).wait()),
                ("or", false) => Box::new(move || (&a | &b).wait()),
                ("xor", false) => Box::new(move || (&a ^ &b).wait()),
                ("shl", false) => Box::new(move || (&a << &b).wait()),
                ("shr", false) => Box::new(move || (&a >> &b).wait()),
                ("rotate", false) => Box::new(move || (&a).rotate_left(&b).wait()),
                ("eq", false) => Box::new(move || a.eq(&b).wait()),
                ("gt", false) => Box::new(move || a.gt(&b).wait()),
                ("min", false) => Box::new(move || FheMin::min(&a, &b).wait()),
                ("max", false) => Box::new(move || FheMax::max(&a, &b).wait()),
                ("neg", false) => Box::new(move || (-&a).wait()),
                ("overflowing-add", false) => Box::new(move || (&a).overflowing_add(&b).1.wait()),
                ("overflowing-sub", false) => Box::new(move || (&a).overflowing_sub(&b).1.wait()),
                ("overflowing-mul", false) => Box::new(move || (&a).overflowing_mul(&b).1.wait()),
                ("add", true) => Box::new(move || (&a + !short).wait()),
                ("mul", true) => Box::new(move || (&a * !short).wait()),
                ("div", true) => Box::new(move || (&a / short).wait()),
                ("and", true) => Box::new(move || (&a & !short).wait()),
                ("shl", true) => Box::new(move || (&a << 3u8).wait()),
                ("eq", true) => Box::new(move || a.eq(!short).wait()),
                ("gt", true) => Box::new(move || a.gt(!short).wait()),
                ("abs", false) => {
                    let signed = <$signed>::cast_from(a);
                    Box::new(move || signed.abs().wait())
                }
                ("select", false) => {
                    let condition = a.gt(&b);
                    Box::new(move || condition.select(&a, &b).wait())
                }
                ("sum", false) => {
                    Box::new(move || std::iter::repeat_n(&a, rows).sum::<$unsigned>().wait())
                }
                ("transfer", false) => Box::new(move || {
                    let zero = <$unsigned>::encrypt_trivial(0u64);
                    let moved = a.ge(&b).select(&b, &zero);
                    let (from, to) = (&a - &moved, &b + &moved);
                    from.wait();
                    to.wait();
                }),
                _ => panic!("no operation {operation}"),
            }
        }
    };
}

const WORD: u64 = 0x9e37_79b9_7f4a_7c15;
operations!(row_8, FheUint8, FheInt8, u8, 13);
operations!(row_64, FheUint64, FheInt64, u64, WORD >> 32);
operations!(
    row_256,
    FheUint256,
    FheInt256,
    U256,
    U256::from((WORD, WORD, 0, 0))
);

/// Times cases such as `integer/add/u64/1024[/clear]`. A time for more rows than `threads` is scaled
/// from the best rate that the threads reach.
pub fn bench(set: &str, threads: usize, ids: &[&str]) {
    let config = match set {
        "classic" | "cpu" => {
            ConfigBuilder::with_custom_parameters(PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128)
        }
        "multibit" => ConfigBuilder::with_custom_parameters(
            PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        ),
        other => panic!("no parameter set {other}"),
    };
    let client_key = ClientKey::generate(config);
    let compressed = CompressedServerKey::new(&client_key);
    let set_key: Box<dyn Fn() + Sync> = if set == "cpu" {
        let key = compressed.decompress();
        Box::new(move || set_server_key(key.clone()))
    } else {
        let key = compressed.decompress_to_gpu();
        Box::new(move || set_server_key(key.clone()))
    };
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.expect("threads can start");
    set_key();
    pool.broadcast(|_| set_key());

    for id in ids {
        let ["integer", operation, kind, rows, ref option @ ..] = Vec::from_iter(id.split('/'))[..]
        else {
            panic!("no case {id}");
        };
        if operation == "overflowing-mul" && set != "cpu" {
            println!("{id} unsupported");
            continue;
        }
        let rows: usize = rows.parse().expect("a number of rows");
        let row = match &kind[1..] {
            "8" => row_8,
            "64" => row_64,
            "256" => row_256,
            _ => panic!("no type {kind}"),
        };
        let row = row(operation, option == ["clear"], rows, &client_key);
        let calls = if operation == "sum" { 1 } else { rows };
        let busy = threads.min(calls);
        // The seconds for all calls, if each busy thread makes `repeats`.
        let round = |repeats: usize| {
            let start = Instant::now();
            pool.broadcast(|thread| {
                (thread.index() < busy).then(|| (0..repeats).for_each(|_| row()))
            });
            start.elapsed().as_secs_f64() * calls as f64 / (busy * repeats) as f64
        };
        let mut best = round(1);
        let first = best * busy as f64 / calls as f64;
        if first < LONG_ROUND {
            let repeats = (ROUNDS / first).ceil() as usize;
            best = match calls {
                1 => (0..repeats.min(5)).fold(best, |best, _| best.min(round(1))),
                _ => best.min(round(repeats.min(calls / busy))),
            };
        }
        println!("{id} {:.1}", best * 1e6);
    }
    // A worker that frees its key after main has returned makes tfhe abort.
    pool.broadcast(|_| unset_server_key());
}
