//! A service that receives a `CompactCiphertextList` of token transfers and stores a
//! `CompressedCiphertextList`. tfhe-rs expands and compresses, and Cyclotome computes in between.
//!
//! `cargo run --release -p cyclotome-tfhe --example service [-- TRANSFERS]`

use std::time::Instant;

use cyclotome_fhe::integer::Builder;
use cyclotome_runtime::Device;
use cyclotome_tfhe::Adapter;
use tfhe::prelude::{CiphertextList, FheDecrypt};
use tfhe::shortint::parameters::{
    COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128 as COMPRESSION_PARAMETERS,
    PARAM_KEYSWITCH_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128 as CASTING_PARAMETERS,
    PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128 as COMPUTE_PARAMETERS,
    PARAM_PKE_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128 as PUBLIC_KEY_PARAMETERS,
};
use tfhe::{
    ClientKey, CompactCiphertextList, CompactPublicKey, CompressedCiphertextListBuilder,
    CompressedServerKey, ConfigBuilder, FheUint64,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const INPUTS: [&str; 3] = ["from", "to", "amount"];

fn main() -> Result<()> {
    let transfer_count: usize = std::env::args().nth(1).map_or(Ok(2), |text| text.parse())?;

    // The client uses only tfhe-rs. It sends the values in column-major order.
    let config = ConfigBuilder::with_custom_parameters(COMPUTE_PARAMETERS)
        .use_dedicated_compact_public_key_parameters((PUBLIC_KEY_PARAMETERS, CASTING_PARAMETERS))
        .enable_compression(COMPRESSION_PARAMETERS);
    let client = ClientKey::generate(config);
    let compressed_key = CompressedServerKey::new(&client);
    let values = [1000_u64, 20, 300]
        .map(|value| vec![value; transfer_count])
        .concat();
    let request = CompactCiphertextList::builder(&CompactPublicKey::new(&client))
        .extend(values.into_iter())
        .build_packed();

    // One-time setup of the service.
    let (adapter, key) = Adapter::new(&compressed_key)?;
    let server = key.load(Device::best()?)?;
    tfhe::set_server_key(compressed_key.decompress());
    let builder = Builder::new();
    let [from, to, amount] = INPUTS.map(|name| builder.input::<u64>(name));
    let transferred = from.ge(amount).select(amount, 0);
    builder.output("from", from - transferred);
    builder.output("to", to + transferred);
    let program = builder.finish()?;

    let start = Instant::now();
    let expanded = request.expand()?;
    let mut inputs = Vec::new();
    for (name, offset) in INPUTS
        .into_iter()
        .zip((0..).map(|column| column * transfer_count))
    {
        let values = (offset..offset + transfer_count).map(|index| get_value(&expanded, index));
        inputs.push(adapter.import(name, &values.collect::<Result<Vec<_>>>()?)?);
    }
    let expansion_time = start.elapsed();
    let outputs = program.run(&server, &inputs)?;
    let compute_time = start.elapsed() - expansion_time;
    let mut compressed_list = CompressedCiphertextListBuilder::new();
    for output in &outputs {
        compressed_list.extend(adapter.export::<FheUint64>(output)?.into_iter());
    }
    let (compressed_list, total_time) = (compressed_list.build()?, start.elapsed());
    println!("{transfer_count} transfers in {total_time:.2?}");
    println!("  expanding with tfhe-rs    {expansion_time:.2?}");
    println!(
        "  computing with Cyclotome  {compute_time:.2?} on {}",
        server.device()
    );
    println!(
        "  compressing with tfhe-rs  {:.2?}",
        total_time - expansion_time - compute_time
    );

    let balances: [u64; 2] = [
        get_value(&compressed_list, 0)?,
        get_value(&compressed_list, transfer_count)?,
    ]
    .map(|balance| balance.decrypt(&client));
    assert_eq!(balances, [700, 320]);
    Ok(())
}

fn get_value(list: &impl CiphertextList, index: usize) -> Result<FheUint64> {
    Ok(list
        .get(index)?
        .ok_or("the index is out of bounds for the ciphertext list")?)
}
