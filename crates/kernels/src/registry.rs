//! The list of all kernels. After adding one, run `cargo xtask kernels` to generate its PTX.

use crate::declare::kernels;
use crate::fhe::blind_rotation::{FixedDimensions, General, SharedMemoryLayout};
use cyclotome_math::with_fields;

kernels! {
    blind_rotation_init_u32: crate::fhe::blind_rotation::InitAccumulator<u32>;
    blind_rotation_init_u64: crate::fhe::blind_rotation::InitAccumulator<u64>;
    blind_rotation_sample_extract_u32: crate::fhe::blind_rotation::SampleExtract<u32>;
    blind_rotation_sample_extract_u64: crate::fhe::blind_rotation::SampleExtract<u64>;
    blind_rotation_throughput_classic: crate::fhe::blind_rotation::Throughput;
    blind_rotation_latency_classic: crate::fhe::blind_rotation::Latency<false, 1>;
    blind_rotation_pair_classic: crate::fhe::blind_rotation::LatencyPair;
    blind_rotation_latency_multi_bit: crate::fhe::blind_rotation::Latency<true, 1>;
    blind_rotation_cluster_classic: crate::fhe::blind_rotation::Latency<false, 2>;
    blind_rotation_cluster_multi_bit: crate::fhe::blind_rotation::Latency<true, 2>;
    blind_rotation_key_bundle_4: crate::fhe::blind_rotation::KeyBundle<4>;
    blind_rotation_key_bundle_8: crate::fhe::blind_rotation::KeyBundle<8>;
    blind_rotation_key_bundle_16: crate::fhe::blind_rotation::KeyBundle<16>;
    blind_rotation_general_global: General<{ SharedMemoryLayout::Global as u8 }>;
    blind_rotation_general_fft_buffer: General<{ SharedMemoryLayout::FftBuffer as u8 }>;
    blind_rotation_general_spectra: General<{ SharedMemoryLayout::Spectra as u8 }>;
    blind_rotation_general_512_spectra: General<{ SharedMemoryLayout::Spectra as u8 }, FixedDimensions<512, 5, 1>>;
    blind_rotation_general_8192_fft_buffer: General<{ SharedMemoryLayout::FftBuffer as u8 }, FixedDimensions<8192, 2, 2>>;
    blind_rotation_general_8192_accumulator: General<{ SharedMemoryLayout::Accumulator as u8 }, FixedDimensions<8192, 2, 2>>;
    simt_probe: crate::probe::Probe;

    keyswitch_decompose: crate::fhe::keyswitch::Decompose;
    keyswitch_small_batch: crate::fhe::keyswitch::SmallBatchProduct;
    keyswitch_large_batch: crate::fhe::keyswitch::LargeBatchProduct;
    modulus_switch: crate::fhe::modulus_switch::SwitchModulus;
    lwe_combine: crate::fhe::combine::Combine;

    transpose_4: crate::zk::transpose::Transpose<u32>;
    transpose_8: crate::zk::transpose::Transpose<u64>;
    transpose_16: crate::zk::transpose::Transpose<[u64; 2]>;
    transpose_32: crate::zk::transpose::Transpose<[u64; 4]>;
}

with_fields!(vector, [crate::zk::vector::vector_kernels]);
with_fields!(ntt, [crate::zk::ntt::ntt_kernels]);
with_fields!(stark, [crate::zk::hash::hash_kernels]);
with_fields!(stark, [crate::zk::expression::expression_kernels]);
