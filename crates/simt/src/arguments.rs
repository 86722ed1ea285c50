//! Dynamically indexed reads of a kernel's arguments.

/// Reads `part` of the kernel's arguments `args` directly from parameter space (`ld.param`).
///
/// Use it where the offset of `part` is known only at run time. A plain read would make every thread
/// copy all arguments to local memory first.
///
/// # Safety
/// `args` must be the running kernel's own arguments, and `part` must be inside them.
#[inline(always)]
pub unsafe fn read_argument<A, T: Copy>(args: &A, part: &T) -> T {
    const { assert!(align_of::<T>() >= 4) };
    let offset = core::ptr::from_ref(part).addr() - core::ptr::from_ref(args).addr();
    cfg_select! {
        target_arch = "nvptx64" => {
            use core::arch::asm;
            let mut value = core::mem::MaybeUninit::<T>::uninit();
            // SAFETY: the caller guarantees that `part` is inside the kernel's parameter, which xtask
            // names `arguments`. The loop initializes every byte of `value`.
            unsafe {
                let start: u32;
                asm!("mov.u32 {}, arguments;", out(reg32) start, options(pure, nomem, nostack));
                let width = align_of::<T>().min(8);
                for word_offset in (0..size_of::<T>()).step_by(width) {
                    let (from, to) = (start + (offset + word_offset) as u32, value.as_mut_ptr().byte_add(word_offset).cast::<u32>());
                    match width {
                        8 => asm!("ld.param.v2.b32 {{{}, {}}}, [{}];", out(reg32) *to, out(reg32) *to.add(1),
                            in(reg32) from, options(pure, nomem, nostack)),
                        _ => asm!("ld.param.b32 {}, [{}];", out(reg32) *to, in(reg32) from, options(pure, nomem, nostack)),
                    }
                }
                value.assume_init()
            }
        }
        _ => {
            assert!(offset + size_of::<T>() <= size_of::<A>(), "`part` is not inside `args`");
            *part
        }
    }
}
