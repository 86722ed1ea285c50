//! The register operations for NEON.

use super::ops::{SimdOps, instructions};
use bytemuck::{cast, cast_slice, pod_read_unaligned};
use core::arch::aarch64::*;
use pulp::aarch64::Neon;

impl SimdOps for Neon {
    type Register = uint32x4_t;

    instructions! {
        splat32(word: u32) = vdupq_n_u32(word);
        add32(a, b) = vaddq_u32(a, b);
        sub32(a, b) = vsubq_u32(a, b);
        mul32(a, b) = vmulq_u32(a, b);
        shr32(a, bits: u32) = vshlq_u32(a, vdupq_n_s32(-(bits as i32)));
        min32(a, b) = vminq_u32(a, b);
        splat64(word: u64) = cast(vdupq_n_u64(word));
        add64(a, b) = cast(vaddq_u64(cast(a), cast(b)));
        sub64(a, b) = cast(vsubq_u64(cast(a), cast(b)));
        and(a, b) = vandq_u32(a, b);
        shl64(a, bits: u64) = cast(vshlq_u64(cast(a), vdupq_n_s64(bits as i64)));
        shr64(a, bits: u64) = cast(vshlq_u64(cast(a), vdupq_n_s64(-(bits as i64))));
        sar64(a, bits: u64) = cast(vshlq_s64(cast(a), vdupq_n_s64(-(bits as i64))));
        mul_halves(a, b) = cast(vmull_u32(vmovn_u64(cast(a)), vmovn_u64(cast(b))));
        mul_signed_halves(a, b) = cast(vmull_s32(vmovn_s64(cast(a)), vmovn_s64(cast(b))));
        upper_halves(a) = vtrn2q_u32(a, a);
        add_epsilon_if_less(a, left, right) = cast(vsraq_n_u64::<32>(cast(a), vcltq_u64(cast(left), cast(right))));
        mul_high32(a, b) = vuzp2q_u32(
            cast(vmull_u32(vget_low_u32(a), vget_low_u32(b))),
            cast(vmull_high_u32(a, b)),
        );
        montgomery32(a, b, order: u32, inverse: u32) = {
            let multiple = vmulq_n_u32(vmulq_u32(a, b), inverse);
            let (low, high) = (vmull_u32(vget_low_u32(a), vget_low_u32(b)), vmull_high_u32(a, b));
            vuzp2q_u32(
                cast(vmlal_n_u32(low, vget_low_u32(multiple), order)),
                cast(vmlal_high_n_u32(high, multiple, order)),
            )
        };
        exchange(a, b, bytes: usize) -> [uint32x4_t; 2] = match bytes {
            4 => [vtrn1q_u32(a, b), vtrn2q_u32(a, b)],
            _ => cast([vtrn1q_u64(cast(a), cast(b)), vtrn2q_u64(cast(a), cast(b))]),
        };
        convert_i32_to_f64(integers: &[i32]) =
            cast(vcvtq_f64_s64(vmovl_s32(pod_read_unaligned(cast_slice(&integers[..2])))));
        subtract_nearest_integer(a) = cast(vsubq_f64(cast(a), vrndnq_f64(cast(a))));
        truncate64(a) = cast(vcvtq_s64_f64(cast(a)));
        round_to_i32_wrapping(pairs: [[uint32x4_t; 2]; 2]) -> [uint32x4_t; 2] =
            pairs.map(|[a, b]| vuzp1q_u32(cast(vcvtnq_s64_f64(cast(a))), cast(vcvtnq_s64_f64(cast(b)))));
    }

    #[inline(always)]
    fn load_words(self, words: &[u32]) -> uint32x4_t {
        cast(match *words {
            [] => [0; 4],
            [a] => [a, 0, 0, 0],
            [a, b] => [a, b, 0, 0],
            [a, b, c] => [a, b, c, 0],
            [a, b, c, d, ..] => [a, b, c, d],
        })
    }

    #[inline(always)]
    fn store_words(self, words: &mut [u32], a: uint32x4_t) {
        for (index, value) in cast::<_, [u32; 4]>(a).into_iter().enumerate() {
            if let Some(word) = words.get_mut(index) {
                *word = value;
            }
        }
    }
}
