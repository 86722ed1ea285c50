//! Bit-exact agreement between devices, kernels and instruction sets.

use cyclotome_math::simd::instruction_sets;
use cyclotome_runtime::{Device, testing};

use super::case::{RotationCase, create_specification};
use crate::blind_rotation::{Regime, SampleExtraction, cpu};

#[test]
fn tuned_kernels_match_the_cpu() {
    let devices = testing::devices();
    for (base_log, group_size) in [(23, 1), (9, 1), (22, 4), (22, 3), (21, 2)] {
        RotationCase::new(
            create_specification(2048, 1, (base_log, 1), group_size),
            4,
            3,
        )
        .assert_matches_cpu(&devices);
    }
}

#[test]
fn a_multi_bit_rotation_that_overlaps_its_key_bundles_matches_the_cpu() {
    RotationCase::new(create_specification(2048, 1, (22, 1), 2), 13, 1)
        .assert_matches_cpu(&testing::devices());
}

#[test]
fn every_combination_of_classic_kernels_matches_the_cpu() {
    let devices = testing::devices_and_baselines();
    for device in devices.into_iter().filter(|device| !device.is_cpu()) {
        let processors = device.info().processors;
        for ciphertext_count in [processors + 1, 2 * processors + 1, 6 * processors] {
            RotationCase::new(
                create_specification(2048, 1, (23, 1), 1),
                3,
                ciphertext_count,
            )
            .assert_matches_cpu(std::slice::from_ref(&device));
        }
    }
}

#[test]
fn the_general_kernel_matches_the_cpu() {
    let devices = testing::devices_and_baselines();
    for (polynomial_size, glwe_dimension, decomposition, group_size) in [
        (256, 4, (23, 1), 1),
        (512, 4, (23, 1), 1),
        (512, 4, (4, 5), 3),
        (1024, 3, (31, 2), 1),
        (2048, 1, (24, 1), 1),
        (2048, 1, (14, 2), 4),
        (4096, 2, (22, 1), 2),
        (8192, 1, (15, 2), 1),
        (16384, 1, (15, 2), 1),
    ] {
        RotationCase::new(
            create_specification(polynomial_size, glwe_dimension, decomposition, group_size),
            2,
            2,
        )
        .assert_matches_cpu(&devices);
    }
}

#[test]
fn boundary_exponents_match_the_cpu() {
    let edge_exponents = [
        0, 1, 31, 32, 127, 128, 1023, 1024, 2047, 2048, 2049, 4064, 4095,
    ];
    let mut case = RotationCase::new(
        create_specification(2048, 1, (23, 1), 1),
        edge_exponents.len(),
        1,
    );
    case.exponents[..edge_exponents.len()].copy_from_slice(&edge_exponents);
    case.assert_matches_cpu(&testing::devices());
}

#[test]
fn saturating_products_match_the_cpu() {
    let mut case = RotationCase::new(create_specification(2048, 1, (22, 1), 4), 1, 1);
    case.key.fill(1 << 63);
    case.tables.fill(1 << 63);
    case.exponents.fill(0);
    case.assert_matches_cpu(&testing::devices());
}

#[test]
fn batches_split_by_the_scratch_limit_match_the_cpu() {
    // With so little memory, the launch plans split both the batch and the steps.
    let devices = [testing::emulator(64 << 20)]
        .into_iter()
        .chain(testing::gpu());
    for device in devices {
        let processors = device.info().processors;
        for (specification, ciphertext_count) in [
            (
                create_specification(2048, 1, (23, 1), 1),
                4 * processors + 1,
            ),
            (
                create_specification(2048, 1, (22, 1), 4),
                6 * processors + 1,
            ),
            (
                create_specification(256, 1, (10, 2), 1),
                12 * processors + 1,
            ),
        ] {
            RotationCase::new(specification, 3, ciphertext_count)
                .assert_matches_cpu(std::slice::from_ref(&device));
        }
    }
}

#[test]
fn every_instruction_set_and_thread_count_produces_the_same_bytes() {
    let samples = SampleExtraction {
        count: 2,
        stride: 255,
    };
    // One thread produces uneven tiles, and eight leave spare threads for key bundles.
    let pools = [1, 8].map(|threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
    });
    for (
        polynomial_size,
        glwe_dimension,
        decomposition,
        group_size,
        step_count,
        ciphertext_count,
    ) in [
        (256, 4, (23, 1), 1, 2, 17),
        (512, 2, (8, 3), 3, 2, 3),
        (1024, 1, (31, 2), 1, 2, 1),
        (1024, 1, (32, 1), 1, 2, 1),
        (2048, 1, (23, 1), 1, 9, 3),
        (2048, 1, (22, 1), 4, 2, 11),
        (2048, 1, (22, 1), 2, 19, 1),
        (4096, 1, (22, 1), 2, 1, 1),
        (8192, 1, (15, 2), 1, 1, 1),
        (16384, 1, (15, 1), 1, 1, 1),
    ] {
        let case = RotationCase::new(
            create_specification(polynomial_size, glwe_dimension, decomposition, group_size),
            step_count,
            ciphertext_count,
        );
        let expected = case.rotate(&Device::cpu(), samples, Regime::Auto);
        for (name, arch) in instruction_sets() {
            let key =
                cpu::CpuBootstrapKey::for_instruction_set(arch, case.shape, &case.key).unwrap();
            for pool in &pools {
                let mut output = vec![0; expected.len()];
                pool.install(|| {
                    key.rotate(
                        &case.exponents,
                        &case.tables,
                        &case.table_indices,
                        samples,
                        &mut output,
                    )
                });
                assert!(output == expected, "{name}, {pool:?}, {:?}", case.shape);
            }
        }
    }
}
