//! Confidential token transfers: the server learns neither balances nor amounts, nor whether a
//! transfer succeeded.
//!
//! `cargo run --release --example transfers [-- TRANSFER_COUNT]`

use std::error::Error;
use std::time::Instant;

use cyclotome::Device;
use cyclotome::fhe::integer::{Builder, ClearColumn, Program};
use cyclotome::fhe::{self, ClientKey, Parameters};

/// Builds the program. Each row is one transfer between two accounts that appear in no other row.
fn build_transfer() -> fhe::Result<Program> {
    let builder = Builder::new();
    let [from, to, amount] = ["from", "to", "amount"].map(|name| builder.input::<u64>(name));
    // An insufficient balance transfers 0. The total supply fits in 64 bits, so no balance overflows.
    let transferred = from.ge(amount).select(amount, 0);
    builder.output("from", from - transferred);
    builder.output("to", to + transferred);
    builder.finish()
}

fn main() -> Result<(), Box<dyn Error>> {
    let count: u64 = std::env::args().nth(1).map_or(Ok(2), |text| text.parse())?;
    let program = build_transfer()?;
    let clear_inputs = [
        ClearColumn::new("from", (0..count).map(|row| 1000 + row)),
        ClearColumn::new("to", (0..count).map(|row| 5 * row)),
        ClearColumn::new("amount", (0..count).map(|row| 300 + row % 2 * 10_000)),
    ];
    // A simulation needs no key, and reports the cost of the encrypted run.
    let simulation = program.simulate(&clear_inputs)?;
    println!("{count} transfers need {:?}", simulation.cost);

    let client = ClientKey::generate(Parameters::default())?;
    let inputs = clear_inputs
        .iter()
        .map(|column| client.encrypt_column(column));
    let inputs = inputs.collect::<fhe::Result<Vec<_>>>()?;

    let server = client.server_key()?.load(Device::best()?)?;
    let start = Instant::now();
    let outputs = program.run(&server, &inputs)?;
    println!("{} took {:.2?}", server.device(), start.elapsed());

    for (output, expected) in outputs.iter().zip(&simulation.outputs) {
        let balances = client.decrypt_column(output)?;
        assert_eq!(balances, *expected);
        let first_balances: Vec<u64> = balances.to_vec()?.into_iter().take(4).collect();
        println!("{}: {first_balances:?}", balances.name());
    }
    Ok(())
}
