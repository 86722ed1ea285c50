//! 32-bit multiply-add primitives that map to one GPU instruction. From plain Rust the compiler would emit
//! two or three.

/// Returns `a * b + addend` modulo 2^64.
#[inline(always)]
pub fn mul_add_wide(a: u32, b: u32, addend: u64) -> u64 {
    cfg_select! {
        target_arch = "nvptx64" => {
            use crate::field::limbs::{halves, join};
            let [mut low, mut high] = halves(addend);
            // SAFETY: the instructions touch only their operands and the carry flag, which the first sets.
            unsafe {
                core::arch::asm!("mad.lo.cc.u32 {0}, {2}, {3}, {0}; madc.hi.u32 {1}, {2}, {3}, {1};",
                    inout(reg32) low, inout(reg32) high, in(reg32) a, in(reg32) b, options(pure, nomem, nostack));
            }
            join(low, high)
        }
        _ => (u64::from(a) * u64::from(b)).wrapping_add(addend),
    }
}

/// Returns the high 32 bits of `a * b`.
#[inline(always)]
pub fn mul_high(a: u32, b: u32) -> u32 {
    cfg_select! {
        target_arch = "nvptx64" => {
            let high;
            // SAFETY: the instruction touches only its operands.
            unsafe {
                core::arch::asm!("mul.hi.u32 {}, {}, {};", out(reg32) high, in(reg32) a, in(reg32) b, options(pure, nomem, nostack));
            }
            high
        }
        _ => ((u64::from(a) * u64::from(b)) >> 32) as u32,
    }
}

/// Returns the high 32 bits of `a * b + addend` modulo 2^64.
#[inline(always)]
pub fn mul_add_high(a: u32, b: u32, addend: u64) -> u32 {
    cfg_select! {
        target_arch = "nvptx64" => {
            let [low, mut high] = crate::field::limbs::halves(addend);
            // SAFETY: the instructions touch only their operands and the carry flag, which the first sets.
            unsafe {
                core::arch::asm!("mad.lo.cc.u32 {0}, {2}, {3}, {0}; madc.hi.u32 {1}, {2}, {3}, {1};",
                    inout(reg32) low => _, inout(reg32) high, in(reg32) a, in(reg32) b, options(pure, nomem, nostack));
            }
            high
        }
        _ => (mul_add_wide(a, b, addend) >> 32) as u32,
    }
}

/// Returns `a + b + c` modulo 2^32.
///
/// `ptxas` may schedule a two-operand addition on the multiplier (`IMAD`). A three-operand `IADD3` stays on
/// the integer ALU.
#[inline(always)]
pub fn add_three(a: u32, b: u32, c: u32) -> u32 {
    cfg_select! {
        target_arch = "nvptx64" => {
            let sum;
            // SAFETY: the instructions touch only their operands.
            unsafe {
                core::arch::asm!("{{ .reg .u32 t; add.u32 t, {1}, {3}; add.u32 {0}, t, {2}; }}",
                    out(reg32) sum, in(reg32) a, in(reg32) b, in(reg32) c, options(pure, nomem, nostack));
            }
            sum
        }
        _ => a.wrapping_add(b).wrapping_add(c),
    }
}

/// Returns `a - b + c` modulo 2^32.
#[inline(always)]
pub fn sub_add(a: u32, b: u32, c: u32) -> u32 {
    cfg_select! {
        target_arch = "nvptx64" => {
            let sum;
            // SAFETY: the instructions touch only their operands.
            unsafe {
                core::arch::asm!("{{ .reg .u32 t; add.u32 t, {1}, {3}; sub.u32 {0}, t, {2}; }}",
                    out(reg32) sum, in(reg32) a, in(reg32) b, in(reg32) c, options(pure, nomem, nostack));
            }
            sum
        }
        _ => a.wrapping_sub(b).wrapping_add(c),
    }
}

/// Returns the signed Montgomery product `a * b / 2^32` modulo `order`.
///
/// `order` is odd and below 2^31, and `inverse` is its inverse modulo 2^32. If `|a|` and `|b|` are at most
/// `order`, the magnitude of the result is below `order`.
#[inline(always)]
pub fn signed_montgomery(a: i32, b: i32, order: u32, inverse: u32) -> i32 {
    let (order, inverse) = (order as i32, inverse.wrapping_neg() as i32);
    cfg_select! {
        target_arch = "nvptx64" => {
            let high;
            // SAFETY: the instructions touch only their operands and the carry flag, which one of them sets.
            unsafe {
                core::arch::asm!(
                    "{{ .reg .b64 t; .reg .b32 l, h, m; mul.wide.s32 t, {1}, {2}; mov.b64 {{l, h}}, t;",
                    "mul.lo.s32 m, l, {4}; mad.lo.cc.s32 l, m, {3}, l; madc.hi.s32 {0}, m, {3}, h; }}",
                    out(reg32) high, in(reg32) a, in(reg32) b, in(reg32) order, in(reg32) inverse,
                    options(pure, nomem, nostack));
            }
            high
        }
        _ => {
            let product = i64::from(a) * i64::from(b);
            let multiple = i64::from((product as i32).wrapping_mul(inverse)) * i64::from(order);
            ((product + multiple) >> 32) as i32
        }
    }
}
