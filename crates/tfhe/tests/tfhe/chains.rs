//! Random programs on a GPU, with inputs that tfhe-rs encrypts and outputs that it decrypts.

#[allow(dead_code, reason = "only the random programs are used here")]
#[path = "../../../fhe/tests/fhe/integer/oracle.rs"]
mod oracle;

use cyclotome_fhe::{
    Column, Keyset, ValueType,
    integer::{ClearColumn, U256},
};
use cyclotome_runtime::testing;
use cyclotome_tfhe::{export, import, server_key};
use oracle::{TestCase, integer_types};
use rand::{SeedableRng, rngs::StdRng};
use tfhe::{
    integer::{ClientKey, IntegerRadixCiphertext, RadixCiphertext},
    shortint::{CompressedServerKey, parameters::PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128},
};

fn encrypt(client: &ClientKey, keyset: &Keyset, column: &ClearColumn) -> Column {
    let value_type = column.value_type();
    let blocks = column.bits().iter().flat_map(|bits| match value_type {
        ValueType::Bool => vec![client.encrypt_bool(bits.bit(0)).into_raw_parts()],
        _ => {
            let bits = tfhe::integer::U256::from(bits.into_limbs());
            let count = value_type.blocks(&keyset.parameters);
            client.encrypt_radix(bits, count).into_blocks()
        }
    });
    Column {
        name: column.name().to_owned(),
        value_type,
        ciphertexts: import(keyset, &Vec::from_iter(blocks)).unwrap(),
    }
}

fn decrypt(client: &ClientKey, keyset: &Keyset, column: &Column) -> ClearColumn {
    let decrypt_value = |blocks: &[_]| {
        let bits: tfhe::integer::U256 =
            client.decrypt_radix(&RadixCiphertext::from(blocks.to_vec()));
        let (low, high) = bits.to_low_high_u128();
        U256::from(high) << 128 | U256::from(low)
    };
    let blocks = export(&column.ciphertexts).unwrap();
    let rows = blocks.chunks(column.value_type.blocks(&keyset.parameters));
    ClearColumn::from_bits(
        &column.name,
        column.value_type,
        rows.map(decrypt_value).collect(),
    )
    .unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_ten_thousand_chained_operations_over_all_types_are_correct() {
    const PROGRAM_COUNT: usize = 500;
    /// Deep programs leave most of a GPU idle, so several run concurrently.
    const STREAM_COUNT: usize = 10;
    let gpu = testing::gpu().expect("this test needs a GPU");
    let client = ClientKey::new(PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128);
    let key = server_key(&CompressedServerKey::new(client.as_ref())).unwrap();
    let run_programs = |stream_index: usize| {
        let (server, keyset) = (key.load(gpu.new_stream().unwrap()).unwrap(), key.keyset());
        for index in (stream_index..PROGRAM_COUNT).step_by(STREAM_COUNT) {
            // The cost of a multiplication is quadratic in the width, so wide types are chosen less often.
            let widths = [8, 16, 32, 8, 64, 16, 128, 32, 8, 64, 256];
            let types = integer_types(&[widths[index % 11], widths[index / 11 % 5]]);
            let rng = &mut StdRng::seed_from_u64(index as u64);
            let case = TestCase::random(rng, &types, 1 + index / 55 % 2, 20);
            let encrypt = |column| encrypt(&client, keyset, column);
            let decrypt = |column| decrypt(&client, keyset, column);
            let inputs = Vec::from_iter(case.inputs.iter().map(encrypt));
            let outputs = case.program.run(&server, &inputs).unwrap();
            case.assert_outputs(&Vec::from_iter(outputs.iter().map(decrypt)));
        }
    };
    std::thread::scope(|scope| {
        (0..STREAM_COUNT)
            .for_each(|stream_index| _ = scope.spawn(move || run_programs(stream_index)))
    });
}
