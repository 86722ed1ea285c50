//! Runs the threads of a grid as coroutines.

use super::block::{Barrier, Block, RUNNING_BLOCK, with_block};
use super::fault::Fault;
use super::mbarrier::RemoteStore;
use super::memory::GlobalMemory;
use crate::hardware::WARP_SIZE;
use core::mem::{swap, take, transmute};
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};
use std::panic::{AssertUnwindSafe, catch_unwind};

const STACK_BYTES: usize = 512 << 10;
/// The number of named barriers of a block. Barrier 0 is the block-wide one.
const NAMED_BARRIERS: usize = 16;

/// Coroutine stacks are mapped once and reused. Each launch locks one pool, which keeps tests on many
/// cores within the system's limit on memory mappings.
static STACK_POOLS: [Mutex<Vec<DefaultStack>>; 8] = [const { Mutex::new(Vec::new()) }; 8];

fn acquire_stacks() -> MutexGuard<'static, Vec<DefaultStack>> {
    let unlocked = STACK_POOLS.iter().find_map(Mutex::try_lock);
    unlocked.unwrap_or_else(|| STACK_POOLS[fastrand::usize(..STACK_POOLS.len())].lock())
}

/// The configuration of an emulated launch.
#[derive(Clone, Copy, Debug)]
pub struct GridConfig {
    /// The number of blocks in the grid.
    pub blocks: u32,
    /// The number of blocks in a cluster.
    pub cluster_size: u32,
    /// The number of threads in a block.
    pub threads: u32,
    /// The shared memory per block.
    pub shared_bytes: u32,
    /// Whether blocks must start in the order of their index.
    pub starts_blocks_in_order: bool,
    /// The seed that determines the order of blocks and threads.
    pub seed: u64,
}

/// Runs `kernel` once for each thread of the grid.
///
/// # Errors
/// Stops at the first [`Fault`] and returns it.
pub fn run_grid(
    memory: &mut GlobalMemory,
    config: GridConfig,
    kernel: &dyn Fn(),
) -> Result<(), Fault> {
    let (mut rng, mut stacks) = (Rng::with_seed(config.seed), acquire_stacks());
    let mut cluster_starts: Vec<u32> = (0..config.blocks)
        .step_by(config.cluster_size as usize)
        .collect();
    if !config.starts_blocks_in_order {
        rng.shuffle(&mut cluster_starts);
    }
    cluster_starts.into_iter().try_for_each(|first_block| {
        let new_block =
            |index| Block::new(index, config.blocks, config.threads, config.shared_bytes);
        let mut cluster = Cluster {
            blocks: (first_block..first_block + config.cluster_size)
                .map(new_block)
                .collect(),
            current_block: 0,
        };
        cluster.blocks[0].global = take(memory);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            cluster.run(kernel, &mut rng, &mut stacks)
        }));
        RUNNING_BLOCK.set(core::ptr::null_mut());
        *memory = take(&mut cluster.blocks[cluster.current_block].global);
        outcome.map_err(|payload| match payload.downcast::<Fault>() {
            Ok(fault) => *fault,
            Err(payload) => {
                let formatted = payload.downcast_ref::<String>().map(String::as_str);
                let message = formatted.or(payload.downcast_ref::<&str>().copied());
                Fault::Panic(message.unwrap_or_default().to_owned())
            }
        })
    })
}

/// Blocks that run concurrently. Their threads are numbered consecutively across all blocks.
struct Cluster {
    blocks: Vec<Block>,
    /// The index of the block that ran last, which owns the global memory.
    current_block: usize,
}

impl Cluster {
    fn run(&mut self, kernel: &dyn Fn(), rng: &mut Rng, stacks: &mut Vec<DefaultStack>) {
        // SAFETY: every coroutine is finished or dropped before this function returns.
        let kernel: &'static dyn Fn() = unsafe { transmute(kernel) };
        let (block_size, block_count) = (self.blocks[0].threads.len(), self.blocks.len());
        let mut threads: Vec<_> = (0..block_count * block_size)
            .map(|_| spawn_thread(kernel, stacks.pop()))
            .collect();
        // For each block and barrier, the arrivals so far: a blocked thread, or `None` for a `bar.arrive`.
        let mut arrivals =
            vec![vec![Vec::new(); NAMED_BARRIERS + block_size / WARP_SIZE as usize]; block_count];
        let (mut cluster_arrivals, mut mbarrier_waiters) = (Vec::new(), Vec::new());
        let mut ready: Vec<usize> = (0..block_count * block_size).collect();
        rng.shuffle(&mut ready);

        loop {
            // Remote stores are usually delivered as late as possible, and occasionally early.
            if ready.is_empty() || block_count > 1 && rng.u8(..) == 0 {
                self.deliver_remote_stores();
                let has_completed = |&mut (thread, address, phase): &mut (usize, u32, u32)| {
                    self.blocks[thread / block_size]
                        .mbarrier(address)
                        .has_completed(phase)
                };
                ready.extend(
                    mbarrier_waiters
                        .extract_if(.., has_completed)
                        .map(|(thread, ..)| thread),
                );
            }
            let Some(thread) = ready.pop() else { break };
            self.switch_to(thread / block_size, thread % block_size);
            let CoroutineResult::Yield(barrier) = threads[thread].resume(()) else {
                continue;
            };
            let (named, warps) = arrivals[thread / block_size].split_at_mut(NAMED_BARRIERS);
            let (queue, expected_arrivals) = match barrier {
                Barrier::Block => (&mut named[0], block_size),
                Barrier::NamedSync { id, threads } | Barrier::NamedArrive { id, threads } => {
                    (&mut named[id as usize], threads as usize)
                }
                Barrier::Warp => (
                    &mut warps[thread % block_size / WARP_SIZE as usize],
                    WARP_SIZE as usize,
                ),
                Barrier::Cluster => (&mut cluster_arrivals, block_count * block_size),
                Barrier::Mbarrier { address, phase } => {
                    mbarrier_waiters.push((thread, address, phase));
                    continue;
                }
            };
            if matches!(barrier, Barrier::NamedArrive { .. }) {
                ready.push(thread);
                queue.push(None);
            } else {
                queue.push(Some(thread));
            }
            if queue.len() == expected_arrivals {
                rng.shuffle(queue);
                ready.extend(queue.drain(..).flatten());
            }
        }
        if !threads.iter().all(Coroutine::done) {
            Fault::Deadlock.raise();
        }
        stacks.extend(threads.into_iter().map(Coroutine::into_stack));
    }

    fn switch_to(&mut self, block: usize, thread: usize) {
        if let Ok([from, to]) = self.blocks.get_disjoint_mut([self.current_block, block]) {
            swap(&mut from.global, &mut to.global);
        }
        self.current_block = block;
        self.blocks[block].running_thread = thread;
        RUNNING_BLOCK.set(&raw mut self.blocks[block]);
    }

    fn deliver_remote_stores(&mut self) {
        for sender in 0..self.blocks.len() {
            for store in take(&mut self.blocks[sender].pending_stores) {
                let (rank, to) = RemoteStore::split_address(store.to);
                let (mbarrier_rank, mbarrier) = RemoteStore::split_address(store.mbarrier);
                assert_eq!(
                    rank, mbarrier_rank,
                    "the mbarrier is not in the target block"
                );
                let block = &mut self.blocks[rank];
                block.shared.store(to, store.words);
                block
                    .mbarrier(mbarrier)
                    .complete_bytes(size_of_val(&store.words) as u32);
            }
        }
    }
}

fn spawn_thread(
    kernel: &'static dyn Fn(),
    stack: Option<DefaultStack>,
) -> Coroutine<(), Barrier, ()> {
    let stack = stack.unwrap_or_else(|| {
        DefaultStack::new(STACK_BYTES).expect("cannot allocate a coroutine stack")
    });
    Coroutine::with_stack(stack, move |yielder: &Yielder<(), Barrier>, ()| {
        let yielder = &raw const *yielder;
        // SAFETY: only this coroutine calls the closure, and the yielder outlives its body.
        let suspend = move |barrier| unsafe { (*yielder).suspend(barrier) };
        with_block(|block| block.threads[block.running_thread].suspend = Some(&raw const suspend));
        kernel();
    })
}
