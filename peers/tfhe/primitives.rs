//! Keyswitch and programmable bootstrap (PBS) by batch size, through the core API.

use std::time::Instant;

#[derive(Clone, Copy)]
enum Pbs {
    Classic,
    /// Grouping factor 4.
    MultiBit,
}

/// A published parameter set, as the core API takes it.
struct Set {
    kind: Pbs,
    /// Message and carry bits.
    bits: u32,
    lwe_dimension: usize,
    glwe_dimension: usize,
    polynomial_size: usize,
    /// The bounds of TUniform noise, as logarithms: LWE, then GLWE.
    noise: (u32, u32),
    /// Base logarithm and levels.
    keyswitch: (usize, usize),
    bootstrap: (usize, usize),
}

const CLASSIC: Set = Set {
    kind: Pbs::Classic,
    bits: 4,
    lwe_dimension: 918,
    glwe_dimension: 1,
    polynomial_size: 2048,
    noise: (45, 17),
    keyswitch: (4, 4),
    bootstrap: (23, 1),
};
const MULTI_BIT: Set = Set {
    kind: Pbs::MultiBit,
    lwe_dimension: 920,
    keyswitch: (3, 5),
    bootstrap: (22, 1),
    ..CLASSIC
};
const CLASSIC_1_1: Set = Set {
    bits: 2,
    lwe_dimension: 879,
    glwe_dimension: 4,
    polynomial_size: 512,
    noise: (46, 17),
    keyswitch: (5, 3),
    ..CLASSIC
};
const CLASSIC_3_3: Set = Set {
    bits: 6,
    lwe_dimension: 1077,
    polynomial_size: 8192,
    noise: (41, 3),
    keyswitch: (4, 5),
    bootstrap: (15, 2),
    ..CLASSIC
};

/// Median wall-clock seconds of `runs` calls, after one warm-up call.
fn median(runs: usize, mut work: impl FnMut()) -> f64 {
    work();
    let mut seconds: Vec<f64> = (0..runs)
        .map(|_| {
            let start = Instant::now();
            work();
            start.elapsed().as_secs_f64()
        })
        .collect();
    seconds.sort_by(f64::total_cmp);
    seconds[runs / 2]
}

/// Times the two primitives on device-resident batches, then decrypts every output.
pub fn bench(name: &str, batches: &[usize]) {
    use tfhe::core_crypto::gpu::glwe_ciphertext_list::CudaGlweCiphertextList;
    use tfhe::core_crypto::gpu::lwe_bootstrap_key::*;
    use tfhe::core_crypto::gpu::lwe_ciphertext_list::CudaLweCiphertextList;
    use tfhe::core_crypto::gpu::lwe_keyswitch_key::*;
    use tfhe::core_crypto::gpu::lwe_multi_bit_bootstrap_key::*;
    use tfhe::core_crypto::gpu::vec::{CudaVec, GpuIndex};
    use tfhe::core_crypto::gpu::*;
    use tfhe::core_crypto::prelude::*;

    enum BootstrapKey {
        Classic(CudaLweBootstrapKey),
        MultiBit(CudaLweMultiBitBootstrapKey<u64>),
    }

    let set = match name {
        "classic" => CLASSIC,
        "multibit" => MULTI_BIT,
        "classic-1-1" => CLASSIC_1_1,
        "classic-3-3" => CLASSIC_3_3,
        other => panic!("no parameter set {other}"),
    };
    let values = 1u64 << set.bits;
    // The scaling of a value under one padding bit.
    let delta = (1u64 << 63) / values;
    let function = |message: u64| (3 * message + 1) % values;

    let small_dimension = LweDimension(set.lwe_dimension);
    let glwe_size = GlweSize(set.glwe_dimension + 1);
    let polynomial_size = PolynomialSize(set.polynomial_size);
    let (ks_base_log, ks_levels) = set.keyswitch;
    let (pbs_base_log, pbs_levels) = set.bootstrap;
    let modulus = CiphertextModulus::<u64>::new_native();
    let lwe_noise = DynamicDistribution::new_t_uniform(set.noise.0);
    let glwe_noise = DynamicDistribution::new_t_uniform(set.noise.1);

    let streams = CudaStreams::new_single_gpu(GpuIndex::new(0));
    let mut seeder = new_seeder();
    let mut secret_rng = SecretRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed());
    let mut rng =
        EncryptionRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed(), seeder.as_mut());
    let small_key =
        allocate_and_generate_new_binary_lwe_secret_key(small_dimension, &mut secret_rng);
    let glwe_key = allocate_and_generate_new_binary_glwe_secret_key(
        glwe_size.to_glwe_dimension(),
        polynomial_size,
        &mut secret_rng,
    );
    let big_key = glwe_key.clone().into_lwe_secret_key();

    let keyswitch_key = allocate_and_generate_new_lwe_keyswitch_key(
        &big_key,
        &small_key,
        DecompositionBaseLog(ks_base_log),
        DecompositionLevelCount(ks_levels),
        lwe_noise,
        modulus,
        &mut rng,
    );
    let keyswitch_key = CudaLweKeyswitchKey::from_lwe_keyswitch_key(&keyswitch_key, &streams);
    let bootstrap_key = match set.kind {
        Pbs::Classic => {
            let key = par_allocate_and_generate_new_lwe_bootstrap_key(
                &small_key,
                &glwe_key,
                DecompositionBaseLog(pbs_base_log),
                DecompositionLevelCount(pbs_levels),
                glwe_noise,
                modulus,
                &mut rng,
            );
            let centered = Some(CudaModulusSwitchNoiseReductionConfiguration::Centered);
            BootstrapKey::Classic(CudaLweBootstrapKey::from_lwe_bootstrap_key(
                &key, centered, &streams,
            ))
        }
        Pbs::MultiBit => {
            let mut key = LweMultiBitBootstrapKey::new(
                0u64,
                glwe_size,
                polynomial_size,
                DecompositionBaseLog(pbs_base_log),
                DecompositionLevelCount(pbs_levels),
                small_dimension,
                LweBskGroupingFactor(4),
                modulus,
            );
            par_generate_lwe_multi_bit_bootstrap_key(
                &small_key, &glwe_key, &mut key, glwe_noise, &mut rng,
            );
            BootstrapKey::MultiBit(
                CudaLweMultiBitBootstrapKey::from_lwe_multi_bit_bootstrap_key(&key, &streams),
            )
        }
    };
    let table = generate_programmable_bootstrap_glwe_lut(
        polynomial_size,
        glwe_size,
        values as usize,
        modulus,
        delta,
        function,
    );
    let table = CudaGlweCiphertextList::from_glwe_ciphertext(&table, &streams);

    for &batch in batches {
        let count = LweCiphertextCount(batch);
        let indices: Vec<u64> = (0..batch as u64).collect();
        let zeros = vec![0u64; batch];
        let plaintexts: Vec<u64> = indices.iter().map(|i| i % values * delta).collect();
        let mut input =
            LweCiphertextList::new(0u64, big_key.lwe_dimension().to_lwe_size(), count, modulus);
        par_encrypt_lwe_ciphertext_list(
            &big_key,
            &mut input,
            &PlaintextList::from_container(plaintexts),
            glwe_noise,
            &mut rng,
        );

        let input = CudaLweCiphertextList::from_lwe_ciphertext_list(&input, &streams);
        let mut switched = CudaLweCiphertextList::new(small_dimension, count, modulus, &streams);
        let mut output =
            CudaLweCiphertextList::new(big_key.lwe_dimension(), count, modulus, &streams);
        // SAFETY: both host vectors outlive the synchronization below.
        let identity = unsafe { CudaVec::from_cpu_async(&indices, &streams, 0) };
        let table_indices = unsafe { CudaVec::from_cpu_async(&zeros, &streams, 0) };
        streams.synchronize();

        let ks_time = median(7, || {
            let (trivial_indices, use_gemm) = (true, true);
            cuda_keyswitch_lwe_ciphertext(
                &keyswitch_key,
                &input,
                &mut switched,
                &identity,
                &identity,
                trivial_indices,
                &streams,
                use_gemm,
            );
            streams.synchronize();
        });
        let pbs_time = median(if batch > 200 { 3 } else { 5 }, || {
            match &bootstrap_key {
                BootstrapKey::Classic(key) => cuda_programmable_bootstrap_lwe_ciphertext(
                    &switched,
                    &mut output,
                    &table,
                    &table_indices,
                    &identity,
                    &identity,
                    key,
                    &streams,
                ),
                BootstrapKey::MultiBit(key) => {
                    cuda_multi_bit_programmable_bootstrap_lwe_ciphertext(
                        &switched,
                        &mut output,
                        &table,
                        &table_indices,
                        &identity,
                        &identity,
                        key,
                        &streams,
                    )
                }
            }
            streams.synchronize();
        });

        for (ciphertext, i) in output.to_lwe_ciphertext_list(&streams).iter().zip(&indices) {
            let decrypted = decrypt_lwe_ciphertext(&big_key, &ciphertext).0;
            let error = decrypted.wrapping_sub(function(i % values) * delta) as i64;
            assert!(error.unsigned_abs() < delta / 2, "a wrong output");
        }
        println!("keyswitch/{name}/{batch} {:.1}", ks_time * 1e6);
        println!("bootstrap/{name}/{batch} {:.1}", (ks_time + pbs_time) * 1e6);
    }
}
