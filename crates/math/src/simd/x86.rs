//! The register operations for AVX2 and AVX-512.

use super::ops::{SimdOps, instructions};
use bytemuck::{cast, cast_slice, pod_read_unaligned};
use core::arch::x86_64::*;
use pulp::x86::{V3, V4};

/// The smallest double that overflows an `i64`.
const LIMIT: f64 = (1_u64 << 63) as f64;
const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

impl SimdOps for V3 {
    type Register = __m256i;

    instructions! {
        splat32(word: u32) = _mm256_set1_epi32(word as i32);
        add32(a, b) = _mm256_add_epi32(a, b);
        sub32(a, b) = _mm256_sub_epi32(a, b);
        mul32(a, b) = _mm256_mullo_epi32(a, b);
        shr32(a, bits: u32) = _mm256_srlv_epi32(a, cast([bits; 8]));
        min32(a, b) = _mm256_min_epu32(a, b);
        splat64(word: u64) = _mm256_set1_epi64x(word as i64);
        add64(a, b) = _mm256_add_epi64(a, b);
        sub64(a, b) = _mm256_sub_epi64(a, b);
        and(a, b) = _mm256_and_si256(a, b);
        shl64(a, bits: u64) = _mm256_sllv_epi64(a, cast([bits; 4]));
        shr64(a, bits: u64) = _mm256_srlv_epi64(a, cast([bits; 4]));
        // AVX2 has no 64-bit arithmetic shift, so the word is biased to unsigned and shifted logically.
        sar64(a, bits: u64) = _mm256_sub_epi64(
            _mm256_srlv_epi64(_mm256_xor_si256(a, cast([i64::MIN; 4])), cast([bits; 4])),
            cast([1_u64 << (63 - bits); 4]),
        );
        mul_halves(a, b) = _mm256_mul_epu32(a, b);
        mul_signed_halves(a, b) = _mm256_mul_epi32(a, b);
        opaque(a) = opaque_256(a);
        upper_halves(a) = _mm256_shuffle_epi32::<0xf5>(a);
        add_epsilon_if_less(a, left, right) = {
            let sign = cast([i64::MIN; 4]);
            let is_less = _mm256_cmpgt_epi64(_mm256_xor_si256(right, sign), _mm256_xor_si256(left, sign));
            _mm256_add_epi64(a, _mm256_srli_epi64::<32>(is_less))
        };
        exchange(a, b, bytes: usize) -> [__m256i; 2] = match bytes {
            4 => [
                _mm256_blend_epi32::<0xaa>(a, _mm256_shuffle_epi32::<0xa0>(b)),
                _mm256_blend_epi32::<0xaa>(_mm256_shuffle_epi32::<0xf5>(a), b),
            ],
            8 => [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
            _ => [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)],
        };
        convert_i32_to_f64(integers: &[i32]) = cast(_mm256_cvtepi32_pd(pod_read_unaligned(cast_slice(&integers[..4]))));
        subtract_nearest_integer(a) = cast(_mm256_sub_pd(cast(a), _mm256_round_pd::<NEAREST>(cast(a))));
        truncate64(a) = {
            let [a, b, c, d]: [f64; 4] = cast(a);
            cast([
                _mm_cvttsd_si64(_mm_set_sd(a)),
                _mm_cvttsd_si64(_mm_set_sd(b)),
                _mm_cvttsd_si64(_mm_set_sd(c)),
                _mm_cvttsd_si64(_mm_set_sd(d)),
            ])
        };
        round_to_i32_wrapping(pairs: [[__m256i; 2]; 2]) -> [__m256i; 2] = {
            let [a, b, c, d] = round_to_i64_256(cast(pairs));
            [
                _mm256_permute4x64_epi64::<0xd8>(cast(_mm256_shuffle_ps::<0x88>(a, b))),
                _mm256_permute4x64_epi64::<0xd8>(cast(_mm256_shuffle_ps::<0x88>(c, d))),
            ]
        };
    }

    #[inline(always)]
    fn load_words(self, words: &[u32]) -> __m256i {
        // SAFETY: `self` proves AVX2, and the mask keeps the access within `words`.
        unsafe { _mm256_maskload_epi32(words.as_ptr().cast(), prefix_mask_8(self, words.len())) }
    }

    #[inline(always)]
    fn store_words(self, words: &mut [u32], a: __m256i) {
        let mask = prefix_mask_8(self, words.len());
        // SAFETY: `self` proves AVX2, and the mask keeps the access within `words`.
        unsafe { _mm256_maskstore_epi32(words.as_mut_ptr().cast(), mask, a) }
    }
}

#[inline]
#[target_feature(enable = "avx")]
fn opaque_256(mut a: __m256i) -> __m256i {
    // SAFETY: the assembly is empty, and only passes the register through.
    unsafe {
        core::arch::asm!("/* {} */", inlateout(ymm_reg) a, options(pure, nomem, nostack, preserves_flags));
    }
    a
}

/// Rounds each double to the nearest `i64`, saturating. Only the low 32 bits of each result are valid. AVX2
/// has no such conversion instruction.
#[inline]
#[target_feature(enable = "avx2")]
fn round_to_i64_256(values: [__m256d; 4]) -> [__m256; 4] {
    // Adding `HIGH_MAGIC` rounds to a multiple of 2^32, and changes only the low 31 mantissa bits if the
    // magnitude is below 2^62. Adding `LOW_MAGIC` leaves an integer in the low mantissa bits.
    const HIGH_MAGIC: f64 = ((3_u128 << 83) + (1 << 62)) as f64;
    const LOW_MAGIC: f64 = (3_u64 << 51) as f64;
    const IN_RANGE_BITS: u64 = HIGH_MAGIC.to_bits() | ((1 << 31) - 1);
    let (mut low_parts, mut bits) = (values, _mm256_setzero_pd());
    for i in 0..4 {
        let high_part = _mm256_add_pd(values[i], cast([HIGH_MAGIC; 4]));
        low_parts[i] = _mm256_add_pd(
            values[i],
            _mm256_sub_pd(cast([HIGH_MAGIC + LOW_MAGIC; 4]), high_part),
        );
        bits = _mm256_or_pd(bits, high_part);
    }
    if _mm256_testz_si256(cast(bits), cast([!IN_RANGE_BITS; 4])) == 0 {
        core::hint::cold_path();
        for i in 0..4 {
            let is_above_min = _mm256_cmp_pd::<_CMP_GT_OQ>(values[i], cast([-LIMIT; 4]));
            let is_too_large = _mm256_cmp_pd::<_CMP_GE_OQ>(values[i], cast([LIMIT; 4]));
            low_parts[i] = _mm256_or_pd(_mm256_and_pd(low_parts[i], is_above_min), is_too_large);
        }
    }
    cast(low_parts)
}

#[inline(always)]
fn prefix_mask_8(isa: V3, count: usize) -> __m256i {
    let count = isa.splat32(count.min(8) as u32);
    isa.avx2
        ._mm256_cmpgt_epi32(count, cast([0, 1, 2, 3, 4, 5, 6, 7]))
}

impl SimdOps for V4 {
    type Register = __m512i;

    instructions! {
        splat32(word: u32) = _mm512_set1_epi32(word as i32);
        add32(a, b) = _mm512_add_epi32(a, b);
        sub32(a, b) = _mm512_sub_epi32(a, b);
        mul32(a, b) = _mm512_mullo_epi32(a, b);
        shr32(a, bits: u32) = _mm512_srlv_epi32(a, cast([bits; 16]));
        min32(a, b) = _mm512_min_epu32(a, b);
        splat64(word: u64) = _mm512_set1_epi64(word as i64);
        add64(a, b) = _mm512_add_epi64(a, b);
        sub64(a, b) = _mm512_sub_epi64(a, b);
        and(a, b) = _mm512_and_si512(a, b);
        shl64(a, bits: u64) = _mm512_sllv_epi64(a, cast([bits; 8]));
        shr64(a, bits: u64) = _mm512_srlv_epi64(a, cast([bits; 8]));
        sar64(a, bits: u64) = _mm512_srav_epi64(a, cast([bits; 8]));
        mul_halves(a, b) = _mm512_mul_epu32(a, b);
        mul_signed_halves(a, b) = _mm512_mul_epi32(a, b);
        opaque(a) = opaque_512(a);
        upper_halves(a) = _mm512_shuffle_epi32::<0xf5>(a);
        add_epsilon_if_less(a, left, right) =
            _mm512_mask_add_epi64(a, _mm512_cmplt_epu64_mask(left, right), a, cast([0xffff_ffff_u64; 8]));
        exchange(a, b, bytes: usize) -> [__m512i; 2] = match bytes {
            4 => [
                _mm512_mask_shuffle_epi32::<0xa0>(a, opaque_mask(0xaaaa), b),
                _mm512_mask_shuffle_epi32::<0xf5>(b, opaque_mask(0x5555), a),
            ],
            8 => [_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)],
            16 => [
                _mm512_permutex2var_epi64(a, cast([0_u64, 1, 8, 9, 4, 5, 12, 13]), b),
                _mm512_permutex2var_epi64(a, cast([2_u64, 3, 10, 11, 6, 7, 14, 15]), b),
            ],
            _ => [_mm512_shuffle_i64x2::<0x44>(a, b), _mm512_shuffle_i64x2::<0xee>(a, b)],
        };
        unzip(a, b, bytes: usize) -> [__m512i; 2] = match bytes {
            4 => permute_512(a, b, const { permutation_indices(4, false) }),
            _ => permute_512(a, b, const { permutation_indices(8, false) }),
        };
        zip(a, b, bytes: usize) -> [__m512i; 2] = match bytes {
            4 => permute_512(a, b, const { permutation_indices(4, true) }),
            _ => permute_512(a, b, const { permutation_indices(8, true) }),
        };
        convert_i32_to_f64(integers: &[i32]) = cast(_mm512_cvtepi32_pd(pod_read_unaligned(cast_slice(&integers[..8]))));
        subtract_nearest_integer(a) = cast(_mm512_reduce_pd::<NEAREST>(cast(a)));
        truncate64(a) = _mm512_cvttpd_epi64(cast(a));
        round_to_i32_wrapping(pairs: [[__m512i; 2]; 2]) -> [__m512i; 2] = {
            let [a, b, c, d] = cast(pairs);
            let lower_halves = cast([0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30]);
            [
                _mm512_permutex2var_epi32(round_to_i64_512(a), lower_halves, round_to_i64_512(b)),
                _mm512_permutex2var_epi32(round_to_i64_512(c), lower_halves, round_to_i64_512(d)),
            ]
        };
    }

    #[inline(always)]
    fn load_words(self, words: &[u32]) -> __m512i {
        // SAFETY: `self` proves AVX-512, and the mask keeps the access within `words`.
        unsafe { _mm512_maskz_loadu_epi32(prefix_mask_16(words.len()), words.as_ptr().cast()) }
    }

    #[inline(always)]
    fn store_words(self, words: &mut [u32], a: __m512i) {
        // SAFETY: `self` proves AVX-512, and the mask keeps the access within `words`.
        unsafe {
            _mm512_mask_storeu_epi32(words.as_mut_ptr().cast(), prefix_mask_16(words.len()), a)
        }
    }
}

/// Returns the source index of each 32-bit word of two registers, for interleaving (if `interleave`) or
/// deinterleaving blocks of `bytes`.
const fn permutation_indices(bytes: usize, interleave: bool) -> [u32; 32] {
    let (mut indices, words, blocks) = ([0; 32], bytes / 4, 64 / bytes);
    let mut word = 0;
    while word < 32 {
        let block = word / words;
        let source = if interleave {
            block % 2 * blocks + block / 2
        } else {
            block % blocks * 2 + block / blocks
        };
        indices[word] = (source * words + word % words) as u32;
        word += 1;
    }
    indices
}

#[inline]
#[target_feature(enable = "avx512f")]
fn permute_512(a: __m512i, b: __m512i, indices: [u32; 32]) -> [__m512i; 2] {
    let [first, second] = cast(indices);
    [
        _mm512_permutex2var_epi32(a, first, b),
        _mm512_permutex2var_epi32(a, second, b),
    ]
}

/// Rounds each double to the nearest `i64`. The low 32 bits saturate: the instruction returns `i64::MIN` for
/// all out-of-range inputs, so positive overflow is masked to all ones.
#[inline]
#[target_feature(enable = "avx512f,avx512dq")]
fn round_to_i64_512(a: __m512d) -> __m512i {
    let is_below = _mm512_cmp_pd_mask::<_CMP_LT_OQ>(a, cast([LIMIT; 8]));
    _mm512_mask_cvtpd_epi64(cast([u64::MAX; 8]), is_below, a)
}

#[inline]
#[target_feature(enable = "avx512f")]
fn opaque_512(mut a: __m512i) -> __m512i {
    // SAFETY: the assembly is empty, and only passes the register through.
    unsafe {
        core::arch::asm!("/* {} */", inlateout(zmm_reg) a, options(pure, nomem, nostack, preserves_flags));
    }
    a
}

/// Hides `mask` from LLVM, which high_part a shuffle with a constant mask into a slower cross-lane permutation.
#[inline]
#[target_feature(enable = "avx512f")]
fn opaque_mask(mut mask: u16) -> u16 {
    // SAFETY: the assembly is empty, and only passes the register through.
    unsafe {
        core::arch::asm!("/* {} */", inlateout(kreg) mask, options(pure, nomem, nostack, preserves_flags));
    }
    mask
}

#[inline(always)]
fn prefix_mask_16(count: usize) -> u16 {
    ((1_u32 << count.min(16)) - 1) as u16
}
