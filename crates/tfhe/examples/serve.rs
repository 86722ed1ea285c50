//! Applies a lookup table with Cyclotome to the `shortint` ciphertexts of a tfhe-rs client.
//!
//! `cargo run --release -p cyclotome-tfhe --example serve`

use cyclotome_fhe::Table;
use cyclotome_runtime::Device;
use tfhe::shortint::{
    ClientKey, CompressedServerKey, parameters::PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The client uses only tfhe-rs.
    let client = ClientKey::new(PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128);
    let compressed_key = CompressedServerKey::new(&client);
    let values = [0, 1, 2, 3];
    let request = values.map(|value| client.encrypt(value));

    // The server cubes each value.
    let device = Device::best()?;
    let server = cyclotome_tfhe::server_key(&compressed_key)?.load(&device)?;
    let inputs = cyclotome_tfhe::import(server.keyset(), &request)?;
    let cubes = server.apply(&Table::from_fn(|x| x * x * x % 4), &inputs)?;
    let response = cyclotome_tfhe::export(&cubes)?;

    // tfhe-rs decrypts the results, and uses them in a further operation.
    let tfhe_server_key = compressed_key.decompress();
    for ((x, input), cube) in values.into_iter().zip(&request).zip(&response) {
        let (cube, fourth_power) = (
            client.decrypt(cube),
            client.decrypt(&tfhe_server_key.mul(cube, input)),
        );
        println!(
            "modulo 4, {x}^3 = {cube} (Cyclotome on {device}) and {x}^4 = {fourth_power} (tfhe-rs)"
        );
        assert_eq!((cube, fourth_power), (x.pow(3) % 4, x.pow(4) % 4));
    }
    Ok(())
}
