//! Large programs and large columns: the work of compilation, and rejections that come early.

use cyclotome_fhe::{
    ClientKey, Column, Error, Server,
    integer::{Builder, ClearColumn, Program, Style, U256},
};
use cyclotome_runtime::Device;

use super::{
    allocator::{count_allocated_bytes, with_allocation_limit},
    encrypted::insecure_parameters,
};

/// The size of a ciphertext under [`insecure_parameters`].
const CIPHERTEXT_BYTES: usize = 257 * 8;

/// Copying each partial sum, or listing a whole column for each group, would allocate quadratically.
#[test]
fn a_chain_of_additions_allocates_linearly_in_its_length() {
    for style in [Style::Shallow, Style::Frugal] {
        let [short, long] = [2500, 10_000].map(|length| {
            let builder = Builder::new();
            let x = builder.input::<u32>("x");
            builder.output("sum", (0..length).fold(x, |sum, _| sum + x));
            let program = builder.finish().unwrap().with_style(style);
            let inputs = [ClearColumn::new("x", [0xdead_beef_u32])];
            let (simulation, bytes) = count_allocated_bytes(|| program.simulate(&inputs).unwrap());
            let expected = 0xdead_beef_u32.wrapping_mul(length + 1);
            assert_eq!(simulation.outputs[0].to_vec::<u32>().unwrap(), [expected]);
            bytes
        });
        assert!(long < 6 * short, "{style:?}: {short} and {long} bytes");
    }
}

#[test]
fn an_oversized_program_is_rejected_before_its_circuit_is_built() {
    let builder = Builder::new();
    let [a, b] = ["a", "b"].map(|name| builder.input::<U256>(name));
    builder.output("product", (0..200).fold(a, |product, _| product * b));
    let program = builder.finish().unwrap();
    let (result, bytes) = count_allocated_bytes(|| program.cost(1));
    assert!(
        result
            .unwrap_err()
            .to_string()
            .contains("program too large")
    );
    assert!(bytes < 1 << 20, "allocated {bytes} bytes");
}

#[test]
fn many_wide_products_of_narrow_operands_are_accepted() {
    let builder = Builder::new();
    let [a, b] = ["a", "b"].map(|name| builder.input::<u8>(name));
    for offset in 0..200 {
        builder.output("product", (a ^ offset).cast::<U256>() * b.cast::<U256>());
    }
    assert!(builder.finish().unwrap().cost(1).is_ok());
}

/// Returns a program with `output_count` outputs of 128 ciphertexts per row, from one boolean input.
fn build_widening_program(output_count: usize) -> Program {
    let builder = Builder::new();
    for _ in 0..output_count {
        builder.output(
            "wide",
            builder.input::<bool>("flag").select(U256::MAX, U256::ONE),
        );
    }
    builder.finish().unwrap()
}

/// Returns the size in the out-of-memory error of a run, which must not have started.
fn rejected_bytes(program: &Program, server: &Server, input: Column) -> usize {
    match program.run_reporting(server, &[input], |_, _| panic!("a bootstrap was enqueued")) {
        Err(Error::Runtime(cyclotome_runtime::Error::OutOfMemory { needed, .. })) => {
            needed as usize
        }
        other => panic!("expected an out-of-memory error, got {:?}", other.map(drop)),
    }
}

#[test]
fn results_that_only_fit_separately_are_rejected_with_their_total_size() {
    let client = ClientKey::generate(insecure_parameters()).unwrap();
    let key = client.server_key().unwrap();
    let encrypt_flags = |row_count| {
        client
            .encrypt_column(&ClearColumn::new("flag", vec![true; row_count]))
            .unwrap()
    };

    let (row_count, device) = (4096, Device::cpu());
    let output_bytes = row_count * 128 * CIPHERTEXT_BYTES;
    let output_count = device.info().memory_bytes / output_bytes + 2;
    let (program, server) = (
        build_widening_program(output_count),
        key.load(&device).unwrap(),
    );
    assert_eq!(
        rejected_bytes(&program, &server, encrypt_flags(row_count)),
        output_count * output_bytes
    );

    let small_device = device.with_memory(8 << 20);
    let mut input = encrypt_flags(8);
    input.ciphertexts = input.ciphertexts.to_device(&small_device).unwrap();
    let (program, server) = (build_widening_program(6), key.load(&small_device).unwrap());
    assert_eq!(
        rejected_bytes(&program, &server, input),
        6 * 8 * 128 * CIPHERTEXT_BYTES
    );
}

#[test]
fn a_failed_allocation_for_a_million_rows_is_an_error() {
    let client = ClientKey::generate(insecure_parameters()).unwrap();
    let wide = ClearColumn::new("x", vec![U256::ONE; 1_000_000]);
    let flags = [ClearColumn::new("flag", vec![true; 1_000_000])];
    let program = build_widening_program(1);
    let results = with_allocation_limit(16 << 20, || {
        [
            client.encrypt_column(&wide).map(drop),
            wide.to_vec::<U256>().map(drop),
            program.simulate(&flags).map(drop),
        ]
    });
    for result in results {
        assert!(
            matches!(result, Err(Error::OutOfMemory { .. })),
            "{result:?}"
        );
    }
}
