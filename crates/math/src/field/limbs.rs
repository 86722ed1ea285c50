//! Multi-limb integer arithmetic on 64-bit limbs, least significant first.
//!
//! Rust does not expose the GPU's carry flag, so each carry chain is one `asm!` block on the GPU, next to a
//! portable implementation.

use core::array::from_fn;
use core::fmt;

use super::Limbs;

/// Emits one carry chain over the limbs `$i` of `$a` and `$b`. Its last instruction writes `carry`.
#[cfg(target_arch = "nvptx64")]
macro_rules! carry_chain {
    ($template:literal, $a:ident, $b:ident, $($i:literal)+) => {{
        let mut limbs = $a;
        let carry: u32;
        // SAFETY: the instructions touch only their operands and the carry flag, which the first
        // of them sets.
        unsafe {
            core::arch::asm!(
                $template,
                $(inout(reg64) limbs[$i], in(reg64) $b[$i],)+
                carry = out(reg32) carry,
                options(pure, nomem, nostack),
            );
        }
        (limbs, carry)
    }};
}

/// Returns `a + b` modulo 2^(64·N), and the carry: 0 or 1.
#[inline(always)]
pub fn add<const N: usize>(a: [u64; N], b: [u64; N]) -> ([u64; N], u32) {
    #[cfg(target_arch = "nvptx64")]
    match N {
        2 => {
            return carry_chain!("add.cc.u64 {0},{0},{1}; addc.cc.u64 {2},{2},{3}; addc.u32 {carry},0,0;", a, b, 0 1);
        }
        4 => {
            return carry_chain!(
                "add.cc.u64 {0},{0},{1}; addc.cc.u64 {2},{2},{3}; addc.cc.u64 {4},{4},{5};
                 addc.cc.u64 {6},{6},{7}; addc.u32 {carry},0,0;",
                a, b, 0 1 2 3
            );
        }
        _ => {}
    }
    let (mut sum, mut carry) = (a, false);
    for i in 0..N {
        (sum[i], carry) = a[i].carrying_add(b[i], carry);
    }
    (sum, carry.into())
}

/// Returns `a - b` modulo 2^(64·N), and the borrow as a mask: all ones if `a < b`, else zero.
#[inline(always)]
pub fn sub<const N: usize>(a: [u64; N], b: [u64; N]) -> ([u64; N], u32) {
    #[cfg(target_arch = "nvptx64")]
    match N {
        1 => return carry_chain!("sub.cc.u64 {0},{0},{1}; subc.u32 {carry},0,0;", a, b, 0),
        4 => {
            return carry_chain!(
                "sub.cc.u64 {0},{0},{1}; subc.cc.u64 {2},{2},{3}; subc.cc.u64 {4},{4},{5};
                 subc.cc.u64 {6},{6},{7}; subc.u32 {carry},0,0;",
                a, b, 0 1 2 3
            );
        }
        5 => {
            return carry_chain!(
                "sub.cc.u64 {0},{0},{1}; subc.cc.u64 {2},{2},{3}; subc.cc.u64 {4},{4},{5};
                 subc.cc.u64 {6},{6},{7}; subc.cc.u64 {8},{8},{9}; subc.u32 {carry},0,0;",
                a, b, 0 1 2 3 4
            );
        }
        _ => {}
    }
    let (mut difference, mut borrow) = (a, false);
    for i in 0..N {
        (difference[i], borrow) = a[i].borrowing_sub(b[i], borrow);
    }
    (difference, u32::from(borrow).wrapping_neg())
}

/// Returns `limb` through an optimization barrier on x86-64, where LLVM otherwise splits a carry chain with a
/// small constant into three times as many instructions.
#[inline(always)]
pub fn opaque(limb: u64) -> u64 {
    #[cfg(target_arch = "x86_64")]
    let limb = {
        let output;
        // SAFETY: the assembly is empty, and only passes the register through.
        unsafe {
            core::arch::asm!("/* {} */", inlateout(reg) limb => output, options(pure, nomem, nostack, preserves_flags));
        }
        output
    };
    limb
}

/// Concatenates two 32-bit halves into a limb.
#[inline(always)]
pub fn join(low: u32, high: u32) -> u64 {
    #[cfg(target_arch = "nvptx64")]
    {
        let limb;
        // SAFETY: the instruction only moves registers. It assembles to nothing, unlike shifts.
        unsafe {
            core::arch::asm!("mov.b64 {}, {{{}, {}}};", out(reg64) limb, in(reg32) low, in(reg32) high, options(pure, nomem, nostack));
        }
        limb
    }
    #[cfg(not(target_arch = "nvptx64"))]
    (u64::from(low) | u64::from(high) << 32)
}

/// Splits `limb` into its low and high 32-bit halves.
#[inline(always)]
pub fn halves(limb: u64) -> [u32; 2] {
    [limb as u32, (limb >> 32) as u32]
}

/// Returns the upper limb of `high`·2^64 + `low` shifted left by `bits`, for 0 < `bits` < 64.
#[inline(always)]
fn funnel_shift_left(low: u64, high: u64, bits: u32) -> u64 {
    if cfg!(target_arch = "nvptx64") {
        // Each half of the result is then one funnel shift.
        let ([w0, w1], [w2, w3]) = (halves(low), halves(high));
        let [a, b, c] = if bits < 32 {
            [w1, w2, w3]
        } else {
            [w0, w1, w2]
        };
        let shift = |low: u32, high: u32| high << (bits % 32) | low.unbounded_shr(32 - bits % 32);
        join(shift(a, b), shift(b, c))
    } else {
        high << bits | low >> (64 - bits)
    }
}

/// Returns `value << bits` in five limbs, for 0 < `bits` < 64.
#[inline(always)]
pub fn shift_left(value: Limbs, bits: u32) -> [u64; 5] {
    let [a, b, c, d] = value;
    let padded = [0, a, b, c, d, 0];
    from_fn(|i| funnel_shift_left(padded[i], padded[i + 1], bits))
}

/// Returns `value >> bits`.
pub fn shift_right(value: Limbs, bits: u32) -> Limbs {
    let limb = |i: usize| u128::from(value.get(i + bits as usize / 64).copied().unwrap_or(0));
    from_fn(|i| ((limb(i + 1) << 64 | limb(i)) >> (bits % 64)) as u64)
}

/// Returns the 128-bit product of `a` and `b`.
#[inline(always)]
pub fn mul_limb(a: u64, b: u64) -> [u64; 2] {
    let (low, high) = a.carrying_mul(b, 0);
    [low, high]
}

/// Returns the 320-bit product of `a` and the limb `b`.
#[inline(always)]
pub fn scale(a: Limbs, b: u64) -> [u64; 5] {
    let mut product = [0; 5];
    for i in 0..4 {
        (product[i], product[i + 1]) = a[i].carrying_mul(b, product[i]);
    }
    product
}

/// Returns the 512-bit product of `a` and `b`.
#[inline(always)]
pub fn mul(a: Limbs, b: Limbs) -> [u64; 8] {
    if cfg!(target_arch = "nvptx64") {
        mul_by_halves(a, b)
    } else {
        mul_by_limbs(a, b)
    }
}

#[inline(always)]
fn mul_by_limbs(a: Limbs, b: Limbs) -> [u64; 8] {
    let mut product = [0; 8];
    for i in 0..4 {
        // Two separate carry chains take fewer instructions than a fused multiply-accumulate chain.
        let (sum, _) = add(from_fn(|j| product[i + j]), scale(a, b[i]));
        product[i..i + 5].copy_from_slice(&sum);
    }
    product
}

/// Returns the 512-bit product using 64 multiply-adds of 32-bit words.
///
/// One GPU instruction adds the product of two words, and a carry, to an aligned register pair. Partial
/// products at even and at odd word offsets are therefore accumulated separately, and added at the end.
#[inline(always)]
fn mul_by_halves(a: Limbs, b: Limbs) -> [u64; 8] {
    let a: [[u32; 4]; 2] = from_fn(|half| from_fn(|i| halves(a[i])[half]));
    // `odd` counts in units of 2^32.
    let (mut even, mut odd) = ([0; 17], [0; 17]);
    for (i, &limb) in b.iter().enumerate() {
        let [low, high] = halves(limb);
        add_row(&mut even, 2 * i, a[0], low, i > 0);
        add_row(&mut odd, 2 * i, a[1], low, false);
        add_row(&mut odd, 2 * i, a[0], high, true);
        add_row(&mut even, 2 * i + 2, a[1], high, false);
    }
    let half = |words: &[u32], start: usize| -> Limbs {
        from_fn(|i| join(words[start + 2 * i], words[start + 2 * i + 1]))
    };
    let odd: [u32; 16] = from_fn(|i| if i == 0 { 0 } else { odd[i - 1] });
    let (low, carry) = add(half(&even, 0), half(&odd, 0));
    let (high, _) = add(half(&even, 8), half(&odd, 8));
    let (high, _) = add(high, [join(carry, 0), 0, 0, 0]);
    from_fn(|i| if i < 4 { low[i] } else { high[i - 4] })
}

/// Adds `a[i]`·`b`·2^(64·i) to the eight words of `sum` from `start`. If `may_carry`, writes the carry to the
/// ninth word, which must still be zero.
#[inline(always)]
fn add_row(sum: &mut [u32; 17], start: usize, a: [u32; 4], b: u32, may_carry: bool) {
    let words = &mut sum[start..start + 9];
    let mut carry: u32;
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the instructions touch only their operands and the carry flag, which the first sets.
    unsafe {
        core::arch::asm!(
            "mad.lo.cc.u32 {0},{8},{b},{0}; madc.hi.cc.u32 {1},{8},{b},{1};",
            "madc.lo.cc.u32 {2},{9},{b},{2}; madc.hi.cc.u32 {3},{9},{b},{3};",
            "madc.lo.cc.u32 {4},{10},{b},{4}; madc.hi.cc.u32 {5},{10},{b},{5};",
            "madc.lo.cc.u32 {6},{11},{b},{6}; madc.hi.cc.u32 {7},{11},{b},{7};",
            "addc.u32 {carry},0,0;",
            inout(reg32) words[0], inout(reg32) words[1], inout(reg32) words[2], inout(reg32) words[3],
            inout(reg32) words[4], inout(reg32) words[5], inout(reg32) words[6], inout(reg32) words[7],
            in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3],
            b = in(reg32) b,
            carry = out(reg32) carry,
            options(pure, nomem, nostack),
        );
    }
    #[cfg(not(target_arch = "nvptx64"))]
    {
        carry = 0;
        for i in 0..4 {
            let pair = join(words[2 * i], words[2 * i + 1]);
            let (pair, overflow) = pair.carrying_add(u64::from(a[i]) * u64::from(b), carry == 1);
            [words[2 * i], words[2 * i + 1]] = halves(pair);
            carry = overflow.into();
        }
    }
    if may_carry {
        words[8] = carry;
    } else {
        debug_assert_eq!(carry, 0);
    }
}

/// Prints `value` in decimal.
pub fn write_decimal(mut value: Limbs, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    // 2^256 has 78 digits.
    let mut digits = [b'0'; 78];
    let mut start = digits.len();
    while start == digits.len() || value != [0; 4] {
        let mut remainder = 0;
        for limb in value.iter_mut().rev() {
            let dividend = remainder << 64 | u128::from(*limb);
            (*limb, remainder) = ((dividend / 10) as u64, dividend % 10);
        }
        start -= 1;
        digits[start] += remainder as u8;
    }
    let digits = str::from_utf8(&digits[start..]).map_err(|_| fmt::Error)?;
    formatter.pad_integral(true, "", digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn product_of_32_bit_words_equals_product_of_limbs() {
        let edges = [0, u32::MAX.into(), 0x9e37_79b9_7f4a_7c15, u64::MAX];
        let operands = || (0..256).map(|index: usize| from_fn(|i| edges[index >> (2 * i) & 3]));
        for a in operands() {
            for b in operands() {
                assert_eq!(mul_by_halves(a, b), mul_by_limbs(a, b));
            }
        }
    }
}
