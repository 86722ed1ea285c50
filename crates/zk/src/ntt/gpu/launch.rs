//! Groups passes into kernel launches, and enqueues them.

use super::args::{ArgsBuilder, LaunchContext, PassMatrices};
use super::tiling::Tiling;
use crate::error::Result;
use crate::ntt::parameters::TransformField;
use cyclotome_kernels::zk::ntt::{BlockMapping, MAX_PASSES, Pass, PassesArgs, SmallPassArgs, Tile};
use cyclotome_runtime::{Device, LaunchConfig, Launcher};
use cyclotome_simt::{CompiledKernel, GlobalMut};
use std::num::NonZeroU32;
use std::ops::Range;

/// The base-2 logarithm of the maximum number of tiles, and of columns, in a launch. It keeps block and
/// column indices below 2^31.
const LOG_MAX_LAUNCH_LEN: u32 = 28;
/// The number of counters that each semaphore has in the stream's synchronization workspace.
const COUNTERS_PER_SEMAPHORE: u32 = (2 * Device::SYNC_WORKSPACE_LEN / (MAX_PASSES - 1)) as u32;

/// A launch that serves any matrices with the shapes of its [`LaunchContext`]. Its matrix addresses are
/// relative, and its semaphores have no counters yet.
pub(super) struct PreparedLaunch<B: TransformField> {
    kernel: KernelChoice<B>,
    config: LaunchConfig,
    args: PassesArgs<B>,
    /// The indices of its passes within the transform.
    pass_indices: Range<usize>,
}

enum KernelChoice<B: TransformField> {
    General(&'static CompiledKernel<PassesArgs<B>>),
    Small(&'static CompiledKernel<SmallPassArgs<B>>),
}

impl<B: TransformField> PreparedLaunch<B> {
    /// Loads the kernel and allocates the semaphores, so that [`enqueue`](Self::enqueue) cannot run out
    /// of memory for either.
    pub fn preload(&self, launcher: &Launcher<'_>) -> Result<()> {
        if self.pass_indices.len() > 1 {
            launcher.device().sync_workspace()?;
        }
        Ok(match self.kernel {
            KernelChoice::General(kernel) => launcher.preload(kernel),
            KernelChoice::Small(kernel) => launcher.preload(kernel),
        }?)
    }

    /// Enqueues the launch for the matrices at `addresses`.
    ///
    /// # Safety
    /// The matrices must have the shapes of the launch's context. They and the context's twiddle tables
    /// must be borrowed by `launcher`, the work and target matrices as outputs. All earlier launches of
    /// the same context must have been enqueued, in order.
    pub unsafe fn enqueue(
        &self,
        launcher: &Launcher<'_>,
        addresses: PassMatrices<GlobalMut<B>>,
    ) -> Result<()> {
        let mut args = self.args;
        let relocate = |offset: GlobalMut<B>, base: GlobalMut<B>| {
            GlobalMut::at(base.address() + offset.address())
        };
        for (pass, pass_index) in args.passes.iter_mut().zip(self.pass_indices.clone()) {
            pass.source.start = relocate(pass.source.start, addresses.input_of(pass_index));
            pass.target.start = relocate(pass.target.start, addresses.output_of(pass.is_last));
        }
        for producer in 0..self.pass_indices.len() - 1 {
            let workspace = launcher.device().sync_workspace()?.cast::<u32>();
            let counters = workspace.add(producer * COUNTERS_PER_SEMAPHORE as usize);
            args.passes[producer].target_ready.counters = counters;
            args.passes[producer + 1].source_ready.counters = counters;
        }
        // SAFETY: `args` and `config` were built for matrices of these shapes, every address comes from
        // `launcher` or its workspace, and no semaphore uses more than its share of the counters.
        Ok(unsafe {
            match self.kernel {
                KernelChoice::General(kernel) => launcher.launch(kernel, self.config, &args),
                KernelChoice::Small(kernel) => {
                    launcher.launch(kernel, self.config, &args.to_small_pass())
                }
            }
        }?)
    }
}

/// Returns the launches that run the passes of `context` on `device`, in order.
pub(super) fn prepare_launches<B: TransformField>(
    device: &Device,
    context: &LaunchContext<'_, B>,
) -> Vec<PreparedLaunch<B>> {
    let (plans, tiling) = (context.passes, context.tiling);
    let log_tile_len = tiling.choose_log_tile_len(plans);
    let resident_blocks = tiling.resident_blocks(log_tile_len);
    let tile_of = |pass_index: usize| tiling.tile(log_tile_len, plans[pass_index].range);
    let (log_tile_columns, log_row_tiles) = (
        tile_of(0).log_columns,
        tiling.log_len - tile_of(0).log_rows(),
    );
    let mut log_column_tiles = LOG_MAX_LAUNCH_LEN - log_row_tiles;
    if plans.len() > 1 {
        log_column_tiles = log_column_tiles.min(COUNTERS_PER_SEMAPHORE.ilog2());
    }
    let columns_per_launch = 1 << LOG_MAX_LAUNCH_LEN.min(log_column_tiles + log_tile_columns);

    let mut launches = Vec::new();
    for first_column in (0..tiling.column_count).step_by(columns_per_launch) {
        let column_count = columns_per_launch.min(tiling.column_count - first_column);
        let column_tiles = column_count.div_ceil(1 << log_tile_columns) as u32;
        let mut next = 0;
        while next < plans.len() {
            let (first, mut builder) = (next, ArgsBuilder::new(context, first_column));
            builder.try_push_pass(next, tile_of(next));
            next += 1;
            while tiling.fuses_passes
                && next < plans.len()
                && let producer = builder.pass_count - 1
                && let Some(tile_count) = tiles_per_counter(
                    tiling,
                    &builder.args.passes[producer],
                    &tile_of(next),
                    column_tiles,
                )
                && builder.try_push_pass(next, tile_of(next))
            {
                builder.args.passes[producer].target_ready.tiles_per_counter = tile_count;
                builder.args.passes[producer + 1]
                    .source_ready
                    .tiles_per_counter = tile_count;
                next += 1;
            }

            let (mut args, pass_count) = (builder.args, builder.pass_count);
            let passes = &mut args.passes[..pass_count];
            stagger_passes(passes, resident_blocks);
            let shared_lens = passes
                .iter()
                .map(|pass| pass.tile.shared_len(tiling.log_radix));
            let shared_bytes = shared_lens.max().map(|len| len * size_of::<B>() as u32);
            let threads = Some(passes[0].tile.thread_count());
            args.block_mapping = BlockMapping::new(
                pass_count as u32,
                column_tiles,
                log_row_tiles,
                tiling.is_row_major,
            );
            args.last_column = column_count as u32 - 1;
            // Under programmatic dependent launch, the first multiprocessors that become free take all
            // the blocks that they can, so there must be enough blocks to fill the others too.
            let can_overlap = plans.len() > pass_count
                && args.block_count() > resident_blocks as usize
                && device.supports(B::OVERLAPPING_PASSES);
            let kernel = if tiling.uses_small_kernel {
                KernelChoice::Small(B::SMALL_PASS.kernel)
            } else if can_overlap {
                KernelChoice::General(B::OVERLAPPING_PASSES)
            } else {
                KernelChoice::General(B::PASSES.kernel)
            };
            let min_shared_bytes = tiling
                .uses_small_kernel
                .then(|| shared_bytes_to_limit_occupancy(device, args.block_count()));
            let config = LaunchConfig {
                blocks: args.block_count(),
                shared_bytes: shared_bytes.max(min_shared_bytes),
                threads,
                overlaps: first > 0 && (tiling.uses_small_kernel || can_overlap),
            };
            launches.push(PreparedLaunch {
                kernel,
                config,
                args,
                pass_indices: first..next,
            });
        }
    }
    launches
}

/// Returns the shared memory per block that limits each multiprocessor to an even share of
/// `block_count` blocks, or to two if that is more.
fn shared_bytes_to_limit_occupancy(device: &Device, block_count: usize) -> u32 {
    let info = device.info();
    let blocks_per_multiprocessor = block_count.div_ceil(info.processors).max(2) as u32;
    info.limits.shared_bytes / (blocks_per_multiprocessor + 1)
}

/// Returns a number of consecutive tiles that cover the same elements in `producer` and in the next
/// pass, whose tile is `consumer`. Returns `None` if only all the tiles do, which makes fusion useless.
fn tiles_per_counter<B>(
    tiling: &Tiling,
    producer: &Pass<B>,
    consumer: &Tile,
    column_tiles: u32,
) -> Option<NonZeroU32> {
    let log_dependent_rows = if producer.target.is_bit_reversed {
        tiling.log_len
    } else {
        producer
            .tile
            .upper_positions
            .end()
            .max(consumer.upper_positions.end())
    };
    let tile_count = column_tiles << (tiling.log_len - consumer.log_rows());
    let interleaved_tiles = if tiling.is_row_major { column_tiles } else { 1 };
    let min_tiles = interleaved_tiles << (log_dependent_rows - consumer.log_rows());
    // Merge such ranges until the counters suffice. There is at least one counter per column tile.
    let merged_ranges = (tile_count / min_tiles)
        .div_ceil(COUNTERS_PER_SEMAPHORE)
        .next_power_of_two();
    NonZeroU32::new(min_tiles * merged_ranges).filter(|tiles| tiles.get() < tile_count)
}

/// Makes each pass trail the previous one by just enough tiles that its blocks rarely wait.
fn stagger_passes<B>(passes: &mut [Pass<B>], resident_blocks: u32) {
    let pass_count = passes.len();
    let blocks_in_flight = resident_blocks * 5 / 4 / pass_count as u32;
    for index in 1..pass_count {
        let lag = passes[index].source_ready.tiles_per_counter.get() + blocks_in_flight;
        passes[index].idle_blocks = passes[index - 1].idle_blocks + lag;
        passes[index].uses_streaming_stores = index == pass_count - 1;
    }
}
