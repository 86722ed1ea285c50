//! Hints that control the code that rustc and ptxas generate.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

/// Returns `value` while hiding it from rustc's optimizer, which fully unrolls every loop with a known
/// trip count.
#[inline(always)]
pub fn opaque(value: u32) -> u32 {
    cfg_select! {
        target_arch = "nvptx64" => {
            let hidden;
            // SAFETY: the instruction only copies a register.
            unsafe {
                asm!("mov.b32 {}, {};", out(reg32) hidden, in(reg32) value, options(pure, nomem, nostack));
            }
            hidden
        }
        _ => value,
    }
}

/// Acts as a scheduling barrier: the instructions that compute `values` are emitted before any that follow.
///
/// Within a long basic block, ptxas otherwise moves waits to the start and stores to the end. This
/// function ends the basic block with a conditional exit that is never taken.
///
/// # Safety
/// The two `unequal` numbers must differ. For the barrier to survive optimization, the compiler must be
/// unable to prove that, including from an earlier call with the same numbers.
#[inline(always)]
pub unsafe fn order_after(unequal: (u32, u32), values: &mut [f64]) {
    cfg_select! {
        // SAFETY: `values` are unchanged, and the caller guarantees that the exit is never taken.
        target_arch = "nvptx64" => unsafe {
            for value in values {
                asm!("// {}", inout(reg64) *value, options(nostack));
            }
            asm!("{{ .reg .pred p; setp.eq.u32 p, {}, {}; @p exit; }}",
                in(reg32) unequal.0, in(reg32) unequal.1, options(nostack));
        },
        _ => assert_ne!(unequal.0, unequal.1, "`order_after` would exit the thread after {values:?}"),
    }
}

/// Prevents ptxas from unrolling the loop whose body starts with this call.
#[inline(always)]
pub fn disable_unroll() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: a directive executes nothing.
    unsafe {
        asm!(".pragma \"nounroll\";", options(nomem, nostack));
    }
}
