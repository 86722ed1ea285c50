//! Thread block clusters: blocks that run concurrently and can write to each other's shared memory.
//! They require compute capability 9.0.

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::{self, Barrier, RemoteStore};
use crate::memory::{Remote, Shared};
use bytemuck::Pod;
#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

/// Waits for all threads of the cluster, and orders their memory accesses (`barrier.cluster`). It is too
/// slow for an inner loop.
///
/// # Safety
/// Every thread of the cluster must execute this same call.
#[inline(always)]
pub unsafe fn sync_cluster() {
    cfg_select! {
        // SAFETY: the caller guarantees that every thread of the cluster executes this barrier.
        target_arch = "nvptx64" => unsafe {
            asm!("barrier.cluster.arrive.aligned;", "barrier.cluster.wait.aligned;", options(nostack));
        },
        _ => emulator::wait_at(Barrier::Cluster),
    }
}

impl<T> Shared<T> {
    /// Maps this address to the shared memory of the block with cluster rank `rank` (`mapa`). A block's
    /// rank is its index modulo the cluster size.
    #[inline(always)]
    pub fn map_to_block(self, rank: u32) -> Remote<T> {
        cfg_select! {
            target_arch = "nvptx64" => {
                let address;
                // SAFETY: the instruction only computes an address.
                unsafe {
                    asm!("mapa.shared::cluster.u32 {}, {}, {};",
                        out(reg32) address, in(reg32) self.0, in(reg32) rank, options(pure, nomem, nostack));
                }
                Remote::at(address)
            }
            _ => Remote::at(self.0 + (rank << RemoteStore::OFFSET_BITS)),
        }
    }
}

/// An `mbarrier` object in shared memory. In each phase it counts the bytes that
/// [`store_async`](Remote::store_async) delivers to its block.
pub struct Mbarrier(#[expect(dead_code, reason = "only the hardware reads it")] u64);

impl Shared<Mbarrier> {
    /// Initializes the mbarrier in phase 0, with an arrival count of one.
    ///
    /// # Safety
    /// The address must be aligned and in bounds. Exactly one thread must call this, and
    /// [`sync_cluster`] must follow before any other use.
    #[inline(always)]
    pub unsafe fn init(self) {
        cfg_select! {
            // SAFETY: the caller guarantees that the address is valid and that no other thread uses it yet.
            target_arch = "nvptx64" => unsafe {
                asm!("mbarrier.init.shared.b64 [{}], 1;", in(reg32) self.0, options(nostack));
            },
            _ => emulator::with_block(|block| block.init_mbarrier(self.0)),
        }
    }

    /// Arrives, and lets the current phase complete once `bytes` have been delivered in it
    /// (`mbarrier.arrive.expect_tx`).
    ///
    /// # Safety
    /// The mbarrier must be initialized, and exactly one thread must call this in each phase.
    #[inline(always)]
    pub unsafe fn expect_bytes(self, bytes: u32) {
        cfg_select! {
            // SAFETY: the caller guarantees an initialized mbarrier and one arrival in each phase.
            target_arch = "nvptx64" => unsafe {
                asm!("mbarrier.arrive.expect_tx.shared.b64 _, [{}], {};",
                    in(reg32) self.0, in(reg32) bytes, options(nostack));
            },
            _ => emulator::with_block(|block| block.mbarrier(self.0).expect_bytes(bytes)),
        }
    }

    /// Waits until `phase` has completed, after which the bytes delivered in it can be read.
    ///
    /// The wait acquires at cluster scope, because the stores come from other blocks.
    ///
    /// # Safety
    /// Only the parity of `phase` is compared. The previous phase must therefore have completed, and the
    /// next one must be unable to complete during the wait.
    #[inline(always)]
    pub unsafe fn wait(self, phase: u32) {
        cfg_select! {
            target_arch = "nvptx64" => loop {
                let has_completed: u32;
                // SAFETY: the caller guarantees an initialized mbarrier whose parity identifies `phase`.
                unsafe {
                    asm!("{{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [{}], {}; selp.u32 {}, 1, 0, p; }}",
                        in(reg32) self.0, in(reg32) phase % 2, out(reg32) has_completed, options(nostack));
                }
                if has_completed != 0 {
                    break;
                }
            },
            _ => emulator::wait_at(Barrier::Mbarrier { address: self.0, phase }),
        }
    }
}

impl<T: Pod> Remote<T> {
    /// Starts an asynchronous store of a 16-byte `value`, whose completion `mbarrier` counts (`st.async`).
    ///
    /// # Safety
    /// Both addresses must be valid in the same block. That block must have finished reading the old
    /// value, and must [`wait`](Shared::wait) before it reads the new one.
    #[inline(always)]
    pub unsafe fn store_async(self, value: T, mbarrier: Remote<Mbarrier>) {
        let words: [u64; 2] = bytemuck::cast(value);
        cfg_select! {
            // SAFETY: the caller guarantees that both addresses are valid and that the target is not in use.
            target_arch = "nvptx64" => unsafe {
                asm!("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 [{}], {{{}, {}}}, [{}];",
                    in(reg32) self.0, in(reg64) words[0], in(reg64) words[1], in(reg32) mbarrier.0, options(nostack));
            },
            _ => emulator::with_block(|block| block.pending_stores.push(RemoteStore { to: self.0, words, mbarrier: mbarrier.0 })),
        }
    }
}
