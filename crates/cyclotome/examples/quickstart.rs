//! Runs both halves of Cyclotome on the best available device: the low-degree extension of a trace,
//! as in a prover, and programmable bootstraps of encrypted values.
//!
//! `cargo run --release --example quickstart`

use cyclotome::fhe::{ClientKey, Parameters, Table};
use cyclotome::zk::Matrix;
use cyclotome::zk::field::{Field, Goldilocks, PrimeField};
use cyclotome::{Device, Result};

fn main() -> Result<()> {
    let device = Device::best()?;
    println!("Device: {device}");
    if let Some(reason) = device.skipped_gpu() {
        println!("Skipped the GPU: {reason}");
    }
    extend_trace(&device)?;
    square_encrypted_values(&device)
}

fn extend_trace(device: &Device) -> Result<()> {
    let (log_rows, columns) = if device.is_cpu() { (16, 16) } else { (20, 16) };

    // Evaluates the monomials 1, x, x², ... on the coset `shift * <root>`, one monomial per column.
    let evaluate_monomials = |shift: Goldilocks, log_rows: u32| -> Vec<Goldilocks> {
        let root = Goldilocks::root_of_unity(log_rows).expect("Goldilocks has roots up to 2^32");
        let points = root.powers().take(1 << log_rows).map(|power| shift * power);
        points.flat_map(|x| x.powers().take(columns)).collect()
    };
    let trace = Matrix::from_rows(
        device,
        &evaluate_monomials(Goldilocks::ONE, log_rows),
        columns,
    )?;

    // Extend to a coset of twice the size. The first call is a warm-up: a GPU compiles kernels on first use.
    let shift = Goldilocks::GENERATOR;
    trace.extend(2, shift)?;
    let (time, extended) = device.time(|| trace.extend(2, shift))?;

    assert!(extended.to_rows()? == evaluate_monomials(shift, log_rows + 1));
    let rate = (columns << (log_rows + 1)) as f64 / time.as_secs_f64() / 1e6;
    println!(
        "Extended {columns} columns of 2^{log_rows} rows in {time:.1?}: {rate:.0} million values/s, all correct"
    );
    Ok(())
}

fn square_encrypted_values(device: &Device) -> Result<()> {
    let count = if device.is_cpu() { 64 } else { 4096 };
    let square = |x: u64| x * x % 16;

    // The client keeps its secret key, and sends the server key and the ciphertexts.
    let client = ClientKey::generate(Parameters::default())?;
    let server_key = client.server_key()?;
    let values: Vec<u64> = (0..16).cycle().take(count).collect();
    let encrypted = client.encrypt(&values)?;

    // The server evaluates the lookup table without decrypting.
    let server = server_key.load(device)?;
    let (table, encrypted) = (Table::from_fn(square), encrypted.to_device(device)?);
    server.apply(&table, &encrypted)?;
    let (time, squares) = device.time(|| server.apply(&table, &encrypted))?;

    assert!(
        client
            .decrypt(&squares)?
            .into_iter()
            .eq(values.into_iter().map(square))
    );
    let rate = count as f64 / time.as_secs_f64();
    println!("Squared {count} encrypted values in {time:.1?}: {rate:.0} bootstraps/s, all correct");
    Ok(())
}
