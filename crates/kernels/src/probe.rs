//! A test kernel that uses the collective instructions of [`simt`], to check that the hardware and the
//! emulator agree.

use cyclotome_simt::{self as simt, Global, GlobalMut, Kernel, Shared, WARP_SIZE};

/// Computes one tensor-core matrix product and the sum of its entries.
///
/// The single block has two warps, and its shared memory holds `left`. Both warps compute the whole
/// product; warp `w` stores rows `8w..8w + 8`, two entries for each thread.
pub struct Probe;

/// The arguments of [`Probe`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ProbeArgs {
    /// A row-major 16 x 32 matrix of `i8`.
    pub left: Global<u32>,
    /// A column-major 32 x 8 matrix of `u8`.
    pub right: Global<u32>,
    /// Receives their row-major 16 x 8 product.
    pub product: GlobalMut<[i32; 2]>,
    /// One word, to which each warp adds the sum of the product's entries.
    pub total: GlobalMut<u32>,
}

impl Kernel for Probe {
    type Args = ProbeArgs;
    const THREADS: u32 = 2 * WARP_SIZE;
    const SHARED_BYTES: u32 = 16 * 32;

    #[inline(always)]
    unsafe fn run(args: &ProbeArgs) {
        let (thread, lane) = (simt::thread_index(), simt::lane_index());
        let (group, lane_in_group) = (lane / 4, lane % 4);
        let left = Shared::<u32>::base();
        // SAFETY: every index is inside the matrices that the arguments describe, a barrier separates
        // the writes to shared memory from the reads, and all threads execute each collective.
        unsafe {
            let pair = args.left.cast::<[u32; 2]>().add(thread as usize);
            simt::copy_async(left.cast().add(thread), pair);
            simt::commit_copies();
            simt::wait_copies::<0>();
            simt::sync_named_barrier(1, Self::THREADS);

            let a =
                [0, 64, 4, 68].map(|offset| left.add(8 * group + lane_in_group + offset).load());
            let b = [0, 4].map(|k| {
                args.right
                    .add((8 * group + lane_in_group + k) as usize)
                    .load()
            });
            let c = simt::mma_s8_u8(a, b, [0; 4]);
            let warp = thread / WARP_SIZE;
            let entries = if warp == 0 {
                [c[0], c[1]]
            } else {
                [c[2], c[3]]
            };
            args.product.add(thread as usize).store(entries);

            let mut sum = c[0] + c[1] + c[2] + c[3];
            for step in 0..5 {
                sum += simt::shuffle_xor(sum, 1 << step);
            }
            let sum = simt::shuffle(sum, WARP_SIZE - 1);
            if lane == 0 {
                args.total.atomic_add(sum as u32);
            }
        }
    }
}
