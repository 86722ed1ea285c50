//! Tests of every operation on every device, against scalar reference implementations.

/// Generates a module for each generic test function, with one test per field that runs on every device.
macro_rules! for_every_field {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            cyclotome_zk::field::with_fields!(ntt, [for_every_field] @ $test);
        }
    )+};
    (@ $test:ident $($($name:ident: $field:ident),+;)+) => {$($(
        #[test]
        fn $name() -> cyclotome_zk::Result<()> {
            for device in cyclotome_runtime::testing::devices() {
                super::$test::<cyclotome_zk::field::$field>(&device)?;
            }
            Ok(())
        }
    )+)+};
}

mod domain;
mod elementwise;
mod expression;
mod field_id;
mod fri;
mod gather;
mod geometric;
mod hash;
mod host;
mod large_gpu;
mod matrix;
mod merkle;
mod ntt;
mod opening;
mod plonky3;
mod polynomial;
mod reduce;
mod samples;
mod scan;
mod scratch;
mod validation;
