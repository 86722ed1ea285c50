//! The state of the running block, on which the intrinsics' host implementations operate.

use super::mbarrier::{MbarrierState, RemoteStore};
use super::memory::{GlobalMemory, SharedMemory};
use crate::hardware::WARP_SIZE;
use bytemuck::Pod;
use core::cell::Cell;
use core::ops::Range;
use std::collections::{BTreeMap, VecDeque};

/// A synchronization point at which a thread yields to the scheduler.
#[derive(Clone, Copy)]
pub(crate) enum Barrier {
    Block,
    /// `bar.sync` on the named barrier `id`, which releases when `threads` threads have arrived.
    NamedSync {
        id: u32,
        threads: u32,
    },
    /// `bar.arrive`, which counts towards a named barrier without blocking.
    NamedArrive {
        id: u32,
        threads: u32,
    },
    Warp,
    Cluster,
    Mbarrier {
        address: u32,
        phase: u32,
    },
}

/// The operands that each lane of a warp passes to one collective instruction.
type WarpOperands = [[u32; 8]; WARP_SIZE as usize];

pub(crate) struct Block {
    /// The index of this block in the grid.
    pub index: u32,
    /// The number of blocks in the grid.
    pub block_count: u32,
    pub running_thread: usize,
    /// The number of `false` predicates in all of the block's `sync_block_and` calls so far.
    pub false_vote_count: usize,
    pub global: GlobalMemory,
    pub shared: SharedMemory,
    /// The stores to other blocks that this block has issued and that have not been delivered.
    pub pending_stores: Vec<RemoteStore>,
    /// Keyed by shared-memory address.
    mbarriers: BTreeMap<u32, MbarrierState>,
    pub(super) threads: Vec<Thread>,
    /// Double-buffered for each warp, so that an exchange needs only one barrier.
    warp_operands: Vec<[WarpOperands; 2]>,
}

#[derive(Default)]
pub(super) struct Thread {
    /// Yields to the scheduler. The closure is stored on the thread's own stack.
    pub suspend: Option<*const dyn Fn(Barrier)>,
    exchange_count: usize,
    committed_groups: u32,
    /// The incomplete `cp.async` copies, each with its group and its byte range in shared memory.
    pending_copies: VecDeque<(u32, Range<usize>)>,
}

thread_local! {
    pub(super) static RUNNING_BLOCK: Cell<*mut Block> = const { Cell::new(core::ptr::null_mut()) };
}

/// Calls `access` with the running block. `access` must neither yield nor call this function again.
#[inline]
pub(crate) fn with_block<R>(access: impl FnOnce(&mut Block) -> R) -> R {
    // SAFETY: the scheduler keeps the pointer valid or null. Only one coroutine runs at a time, and
    // none is suspended inside `access`, so the reference is unique.
    let block = unsafe { RUNNING_BLOCK.get().as_mut() };
    access(block.expect("GPU code runs only within a launch"))
}

/// Suspends the running thread until `barrier` releases it.
pub(crate) fn wait_at(barrier: Barrier) {
    let suspend = with_block(|block| block.threads[block.running_thread].suspend);
    // SAFETY: the closure is stored in the root frame of the running coroutine, which outlives this call.
    unsafe { (*suspend.expect("the thread has started"))(barrier) }
}

/// Publishes `words` to the warp, waits for all its lanes, and calls `read` with every lane's words.
pub(crate) fn exchange_in_warp<const N: usize, R>(
    words: [u32; N],
    read: impl FnOnce(&WarpOperands) -> R,
) -> R {
    let (warp, parity) = with_block(|block| {
        let warp = block.running_thread / WARP_SIZE as usize;
        let lane = block.running_thread % WARP_SIZE as usize;
        let thread = &mut block.threads[block.running_thread];
        thread.exchange_count += 1;
        let parity = thread.exchange_count % 2;
        block.warp_operands[warp][parity][lane][..N].copy_from_slice(&words);
        (warp, parity)
    });
    wait_at(Barrier::Warp);
    with_block(|block| read(&block.warp_operands[warp][parity]))
}

impl Block {
    pub(super) fn new(index: u32, block_count: u32, thread_count: u32, shared_bytes: u32) -> Self {
        Self {
            index,
            block_count,
            running_thread: 0,
            false_vote_count: 0,
            global: GlobalMemory::default(),
            shared: SharedMemory::new(shared_bytes as usize),
            pending_stores: Vec::new(),
            mbarriers: BTreeMap::new(),
            threads: (0..thread_count).map(|_| Thread::default()).collect(),
            warp_operands: vec![Default::default(); thread_count.div_ceil(WARP_SIZE) as usize],
        }
    }

    /// Emulates `cp.async`. The target counts as uninitialized until the copy is waited for.
    pub(crate) fn start_copy<T: Pod>(&mut self, to: u32, from: u64) {
        let range = self.shared.store_pending(to, self.global.load::<T>(from));
        let thread = &mut self.threads[self.running_thread];
        thread
            .pending_copies
            .push_back((thread.committed_groups, range));
    }

    /// Emulates `cp.async.commit_group`.
    pub(crate) fn commit_copies(&mut self) {
        self.threads[self.running_thread].committed_groups += 1;
    }

    /// Emulates `cp.async.wait_group`: completes all but the newest `pending_groups` groups.
    pub(crate) fn finish_copies(&mut self, pending_groups: u32) {
        let thread = &mut self.threads[self.running_thread];
        let finished_groups = thread.committed_groups.saturating_sub(pending_groups);
        while let Some((_, range)) = thread
            .pending_copies
            .pop_front_if(|(group, _)| *group < finished_groups)
        {
            self.shared.set_initialized(range, true);
        }
    }

    /// Emulates `mbarrier.init`. A plain load of the object's bytes is then a fault.
    pub(crate) fn init_mbarrier(&mut self, address: u32) {
        self.shared.store_pending(address, 0u64);
        self.mbarriers.insert(address, MbarrierState::default());
    }

    pub(crate) fn mbarrier(&mut self, address: u32) -> &mut MbarrierState {
        self.mbarriers
            .get_mut(&address)
            .expect("the mbarrier is not initialized")
    }
}
