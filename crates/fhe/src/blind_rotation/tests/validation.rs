//! Rejection of batches that would make a kernel access memory out of bounds.

use cyclotome_runtime::{Buffer, Device};

use super::case::{RotationCase, TABLE_COUNT, create_specification};
use crate::blind_rotation::{BlindRotationBatch, DeviceLookupTables, SampleExtraction};

#[test]
fn a_batch_with_an_invalid_length_or_index_is_rejected() {
    let case = RotationCase::new(create_specification(256, 1, (10, 1), 1), 1, 1);
    let device = Device::cpu();
    let exponents = Buffer::from_slice(&device, &case.exponents).unwrap();
    let [last_table, missing_table] = [TABLE_COUNT - 1, TABLE_COUNT]
        .map(|index| DeviceLookupTables::upload(&device, case.tables.clone(), &[index]).unwrap());
    let valid = BlindRotationBatch {
        exponents: exponents.view(),
        tables: &last_table,
        samples: SampleExtraction {
            count: 2,
            stride: 255,
        },
    };
    let output_words = 2 * case.shape.lwe_words();
    assert_eq!(valid.validate(case.shape, output_words), Ok(()));
    assert!(valid.validate(case.shape, output_words - 1).is_err());
    for invalid in [
        BlindRotationBatch {
            tables: &missing_table,
            ..valid
        },
        BlindRotationBatch {
            exponents: exponents.slice(1..).unwrap(),
            ..valid
        },
        BlindRotationBatch {
            samples: SampleExtraction {
                count: 2,
                stride: 256,
            },
            ..valid
        },
        BlindRotationBatch {
            samples: SampleExtraction {
                count: 0,
                stride: 0,
            },
            ..valid
        },
    ] {
        assert!(invalid.validate(case.shape, output_words).is_err());
    }
}
