//! Statistics over an encrypted CSV file. The server computes sums, and the client derives the mean
//! and the standard deviation from them.
//!
//! `cargo run --release --example statistics [-- FILE]`
//!
//! FILE has the header `age,smoker,pressure`, and rows such as `54,true,141`.

use std::error::Error;

use cyclotome::Device;
use cyclotome::fhe::integer::{Builder, ClearColumn, Program};
use cyclotome::fhe::{self, ClientKey, Columns, Parameters, ServerKey};

const SAMPLE: &str = "age,smoker,pressure\n54,true,141\n38,true,128\n61,false,135\n47,true,150\n";

/// Builds the program that aggregates the blood pressure of smokers over 40.
fn build_statistics() -> fhe::Result<Program> {
    let builder = Builder::new();
    let is_selected = builder.input::<u8>("age").gt(40) & builder.input::<bool>("smoker");
    let pressure = is_selected.select(builder.input::<u8>("pressure"), 0);
    // The high digits of a widening cast are constant zeros, which cost nothing until a carry reaches them.
    let wide = pressure.cast::<u64>();
    builder.output("count", is_selected.cast::<u64>().sum());
    builder.output("sum", wide.sum());
    builder.output("squares", (wide * wide).sum());
    builder.output("maximum", wide.maximum());
    builder.finish()
}

fn encrypt_csv(client: &ClientKey, text: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let rows: Vec<(u8, bool, u8)> = reader.deserialize().collect::<Result<_, _>>()?;
    let columns = vec![
        client.encrypt_column(&ClearColumn::new("age", rows.iter().map(|row| row.0)))?,
        client.encrypt_column(&ClearColumn::new("smoker", rows.iter().map(|row| row.1)))?,
        client.encrypt_column(&ClearColumn::new("pressure", rows.iter().map(|row| row.2)))?,
    ];
    Ok(Columns::new(columns, true)?.to_bytes()?)
}

/// Runs on the server: maps a serialized table of inputs to a serialized table of results.
fn handle_request(key: &ServerKey, request: &[u8]) -> fhe::Result<Vec<u8>> {
    let server = key.load(Device::best()?)?;
    let results = build_statistics()?.run(&server, Columns::from_bytes(request)?.columns())?;
    Columns::new(results, true)?.to_bytes()
}

fn main() -> Result<(), Box<dyn Error>> {
    let text = std::env::args()
        .nth(1)
        .map_or(Ok(SAMPLE.into()), std::fs::read_to_string)?;
    let client = ClientKey::generate(Parameters::default())?;
    let response = handle_request(&client.server_key()?, &encrypt_csv(&client, &text)?)?;

    let mut results = [0.0; 4];
    for (result, column) in results
        .iter_mut()
        .zip(Columns::from_bytes(&response)?.columns())
    {
        *result = client.decrypt_column(column)?.to_vec::<u64>()?[0] as f64;
    }
    let [count, sum, squares, maximum] = results;
    let mean = sum / count;
    let deviation = (squares / count - mean * mean).sqrt();
    println!(
        "{count} smokers over 40: mean {mean:.1}, standard deviation {deviation:.1}, maximum {maximum}"
    );
    Ok(())
}
