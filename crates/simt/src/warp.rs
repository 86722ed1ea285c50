//! Warp-collective instructions.

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator;
use bytemuck::Pod;
#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

/// Applies `exchange` to each 32-bit word of `value`.
#[inline(always)]
fn map_words<T: Pod>(mut value: T, exchange: impl Fn(u32) -> u32) -> T {
    const { assert!(size_of::<T>().is_multiple_of(4) && align_of::<T>() >= 4) };
    let words = (&raw mut value).cast::<u32>();
    for i in 0..size_of::<T>() / 4 {
        // SAFETY: `value` consists of whole, aligned words, and `T: Pod` allows any bit pattern.
        unsafe { *words.add(i) = exchange(*words.add(i)) }
    }
    value
}

/// Returns the `value` of lane `lane % 32` (`shfl.sync.idx`).
///
/// # Safety
/// Every lane of the warp must call it.
#[inline(always)]
pub unsafe fn shuffle<T: Pod>(value: T, lane: u32) -> T {
    map_words(value, |word| {
        cfg_select! {
            target_arch = "nvptx64" => {
                let other;
                // SAFETY: the caller guarantees that every lane of the warp executes this instruction.
                unsafe {
                    asm!("shfl.sync.idx.b32 {}, {}, {}, 31, 0xffffffff;",
                        out(reg32) other, in(reg32) word, in(reg32) lane, options(nomem, nostack));
                }
                other
            }
            _ => emulator::exchange_in_warp([word], |words| words[lane as usize % 32][0]),
        }
    })
}

/// Returns the `value` of lane `lane_index() ^ mask` (`shfl.sync.bfly`).
///
/// # Safety
/// Every lane of the warp must call it.
#[inline(always)]
pub unsafe fn shuffle_xor<T: Pod>(value: T, mask: u32) -> T {
    cfg_select! {
        target_arch = "nvptx64" => map_words(value, |word| {
            let other;
            // SAFETY: the caller guarantees that every lane of the warp executes this instruction.
            unsafe {
                asm!("shfl.sync.bfly.b32 {}, {}, {}, 31, 0xffffffff;",
                    out(reg32) other, in(reg32) word, in(reg32) mask, options(nomem, nostack));
            }
            other
        }),
        // SAFETY: the caller guarantees that every lane of the warp makes this call.
        _ => unsafe { shuffle(value, crate::thread::lane_index() ^ mask) },
    }
}

/// Computes `A·B + C` on the tensor cores with wrapping arithmetic (`mma.m16n8k32`). A is a 16 x 32 matrix
/// of `i8`, and B a 32 x 8 matrix of `u8`.
///
/// With `g = lane / 4` and `t = lane % 4`, a lane's fragments are, least significant byte first:
/// - `a[i]`: four elements of row `g + 8·(i % 2)` of A, from column `4t + 16·(i / 2)`;
/// - `b[i]`: four elements of column `g` of B, from row `4t + 16·i`;
/// - `c[i]` and the result: row `g + 8·(i / 2)`, column `2t + i % 2`.
///
/// # Safety
/// Every lane of the warp must execute this same call.
#[inline(always)]
pub unsafe fn mma_s8_u8(a: [u32; 4], b: [u32; 2], mut c: [i32; 4]) -> [i32; 4] {
    cfg_select! {
        // SAFETY: the caller guarantees that every lane of the warp executes this instruction.
        target_arch = "nvptx64" => unsafe {
            asm!(
                "mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 \
                 {{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};",
                inout(reg32) c[0], inout(reg32) c[1], inout(reg32) c[2], inout(reg32) c[3],
                in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3],
                in(reg32) b[0], in(reg32) b[1],
                options(nomem, nostack),
            );
        },
        _ => {
            let lane = crate::thread::lane_index() as usize;
            emulator::exchange_in_warp([a[0], a[1], a[2], a[3], b[0], b[1]], |fragments| {
                for (i, sum) in c.iter_mut().enumerate() {
                    let column = 2 * (lane % 4) + i % 2;
                    for (half, t) in (0..8).map(|word| (word / 4, word % 4)) {
                        let left = fragments[lane / 4 * 4 + t][i / 2 + 2 * half].to_le_bytes();
                        let right = fragments[4 * column + t][4 + half].to_le_bytes();
                        for k in 0..4 {
                            *sum = sum.wrapping_add(i32::from(left[k] as i8) * i32::from(right[k]));
                        }
                    }
                }
            });
        }
    }
    c
}
