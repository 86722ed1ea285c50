//! Programs on the integers of tfhe-rs's high-level API.

use cyclotome_fhe::{Error, integer::Builder};
use cyclotome_runtime::Device;
use cyclotome_tfhe::Adapter;
use tfhe::{
    ClientKey, CompressedServerKey, ConfigBuilder, FheBool, FheInt8, FheUint8, FheUint16,
    conformance::ParameterSetConformant, prelude::*,
    shortint::parameters::PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128 as CLASSIC,
};

#[test]
fn results_are_tagged_conformant_and_usable_in_tfhe_rs() -> Result<(), Error> {
    let mut client = ClientKey::generate(ConfigBuilder::with_custom_parameters(CLASSIC));
    client.tag_mut().set_u64(77);
    let compressed_key = CompressedServerKey::new(&client);
    tfhe::set_server_key(compressed_key.decompress());
    let (adapter, key) = Adapter::new(&compressed_key)?;

    let builder = Builder::new();
    let (a, b) = (builder.input::<u8>("a"), builder.input::<i8>("b"));
    builder.output("sum", (a + 100).cast::<u16>());
    builder.output("flag", b.lt(0) & builder.input::<bool>("c"));
    builder.output("quotient", b / 0);
    // One input is the result of a tfhe-rs operation, and one is a trivial ciphertext.
    let a = [
        FheUint8::encrypt(199_u8, &client) + 1_u8,
        FheUint8::encrypt_trivial(3_u8),
    ];
    let b = [-7_i8, 7].map(|value| FheInt8::encrypt(value, &client));
    let inputs = [
        adapter.import("a", &a)?,
        adapter.import("b", &b)?,
        adapter.import("c", &[FheBool::encrypt(true, &client)])?,
    ];
    let outputs = builder
        .finish()?
        .run(&key.load(Device::best()?)?, &inputs)?;
    let sums: Vec<FheUint16> = adapter.export(&outputs[0])?;
    let flags: Vec<FheBool> = adapter.export(&outputs[1])?;
    let quotients: Vec<FheInt8> = adapter.export(&outputs[2])?;
    assert!(matches!(
        adapter.export::<FheUint8>(&outputs[2]),
        Err(Error::Type { .. })
    ));

    for (row, expected) in [(44, true, 1), (103, false, -1)].into_iter().enumerate() {
        let (sum, flag, quotient) = (&sums[row], &flags[row], &quotients[row]);
        let values: (u16, bool, i8) = (
            sum.decrypt(&client),
            flag.decrypt(&client),
            quotient.decrypt(&client),
        );
        assert_eq!(values, expected);
        assert_eq!([sum.tag(), flag.tag(), quotient.tag()], [client.tag(); 3]);
        assert!(sum.is_conformant(&CLASSIC.into()));
        assert!(flag.is_conformant(&CLASSIC.into()));
        assert!(quotient.is_conformant(&CLASSIC.into()));
    }
    let selected: u16 = flags[0]
        .select(&(&sums[0] + &sums[1]), &sums[1])
        .decrypt(&client);
    assert_eq!(selected, 147);

    // tfhe-rs divides trivial ciphertexts without bootstraps, so this is fast.
    for (dividend, actual) in [-7_i8, 7].into_iter().zip(&quotients) {
        let [dividend, zero] = [dividend, 0].map(FheInt8::encrypt_trivial);
        let [expected, actual]: [i8; 2] =
            [&(dividend / zero), actual].map(|value| value.decrypt(&client));
        assert_eq!(actual, expected);
    }
    Ok(())
}
