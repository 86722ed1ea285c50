//! The keyswitch product for large batches, which is bound by tensor core throughput.
//!
//! A block owns 8 tiles and 4 strips, and a warp owns 4 of those tiles and one strip. Shared memory
//! holds a ring buffer of pipeline stages, each with two steps of the block's tiles and then of its
//! strips. While a warp multiplies one step it loads the next into registers, and asynchronous copies
//! fill the later stages.

use super::layout::{Fragment, KeyswitchArgs, STRIP_FRAGMENTS, TILE_FRAGMENTS};
use super::mma::MmaAccumulator;
use cyclotome_simt::Kernel;
use cyclotome_simt::{self as simt, Global, Shared, WARP_SIZE};

/// Tiles per warp.
const WARP_TILES: usize = 4;
/// Stages in the ring buffer.
const PIPELINE_DEPTH: u32 = 4;
/// Fragments per tile in a stage.
const TILE_STAGE_LEN: u32 = 2 * TILE_FRAGMENTS as u32;
/// Fragments per strip in a stage.
const STRIP_STAGE_LEN: u32 = 2 * STRIP_FRAGMENTS as u32;
/// Offset of the strips in a stage.
const STRIPS_START: u32 = LargeBatchProduct::TILES * TILE_STAGE_LEN;
/// Fragments per stage.
const STAGE_LEN: u32 = STRIPS_START + LargeBatchProduct::STRIPS * STRIP_STAGE_LEN;
/// Fragments of a stage that one thread copies.
const COPIES_PER_THREAD: usize = (STAGE_LEN / LargeBatchProduct::THREADS) as usize;

/// The product kernel for large batches. The grid has one block per [`TILES`](Self::TILES) tiles and
/// [`STRIPS`](Self::STRIPS) strips.
pub struct LargeBatchProduct;

impl LargeBatchProduct {
    /// Tiles per block.
    pub const TILES: u32 = 8;
    /// Strips per block.
    pub const STRIPS: u32 = 4;
}

/// Returns the ring buffer slot of `stage`.
#[inline(always)]
fn stage_buffer(stage: u32) -> Shared<Fragment> {
    Shared::base().add(stage % PIPELINE_DEPTH * STAGE_LEN)
}

/// One thread's state in the pipeline of copies from global to shared memory.
struct CopyPipeline {
    /// The addresses of the fragments that this thread copies for `stage`.
    sources: [Global<Fragment>; COPIES_PER_THREAD],
    stage: u32,
    stage_count: u32,
}

impl CopyPipeline {
    #[inline(always)]
    fn new(args: &KeyswitchArgs, first_tile: u32, first_strip: u32) -> Self {
        let steps = args.steps();
        let mut sources = [args.key; COPIES_PER_THREAD];
        for copy in 0..COPIES_PER_THREAD {
            let start = copy as u32 * LargeBatchProduct::THREADS;
            sources[copy] = if start < STRIPS_START {
                let fragment = start + simt::thread_index();
                let tile = (first_tile + fragment / TILE_STAGE_LEN) as usize;
                Global::at(args.digits.address())
                    .add(tile * steps * TILE_FRAGMENTS + (fragment % TILE_STAGE_LEN) as usize)
            } else {
                let fragment = start - STRIPS_START + simt::thread_index();
                let strip = (first_strip + fragment / STRIP_STAGE_LEN) as usize;
                args.key
                    .add(strip * steps * STRIP_FRAGMENTS + (fragment % STRIP_STAGE_LEN) as usize)
            };
        }
        Self {
            sources,
            stage: 0,
            stage_count: steps as u32 / 2,
        }
    }

    /// Starts the copies of the next stage, if there is one, and always commits a copy group.
    ///
    /// # Safety
    /// The block must have finished reading the stage that last occupied the same slot.
    #[inline(always)]
    unsafe fn issue_next_stage(&mut self) {
        if self.stage < self.stage_count {
            for copy in 0..COPIES_PER_THREAD {
                let start = copy as u32 * LargeBatchProduct::THREADS;
                // SAFETY: `stage < stage_count`, so the source is in bounds, and the caller guarantees
                // that the destination slot has no readers.
                unsafe {
                    simt::copy_async(
                        stage_buffer(self.stage).add(start + simt::thread_index()),
                        self.sources[copy],
                    )
                };
                let stride = if start < STRIPS_START {
                    TILE_STAGE_LEN
                } else {
                    STRIP_STAGE_LEN
                };
                self.sources[copy] = self.sources[copy].add(stride as usize);
            }
        }
        simt::commit_copies();
        self.stage += 1;
    }
}

/// A warp's MMA operands for one step.
struct Operands {
    digits: [Fragment; WARP_TILES],
    key: [Fragment; 4],
}

impl Operands {
    /// Loads `step` (0 or 1) of `stage`. `tile`, the warp's first tile, and `strip` are relative to the
    /// block.
    ///
    /// # Safety
    /// The copies into the slot of `stage` must have completed, followed by a block barrier.
    #[inline(always)]
    unsafe fn load(stage: u32, step: u32, tile: u32, strip: u32) -> Self {
        let memory = stage_buffer(stage).add(simt::lane_index());
        let digits = memory.add(tile * TILE_STAGE_LEN + step * TILE_FRAGMENTS as u32);
        let key =
            memory.add(STRIPS_START + strip * STRIP_STAGE_LEN + step * STRIP_FRAGMENTS as u32);
        let mut operands = Self {
            digits: [[0; 4]; WARP_TILES],
            key: [[0; 4]; 4],
        };
        // SAFETY: the offsets are less than `STAGE_LEN`, and the caller guarantees that the slot is
        // filled.
        unsafe {
            for tile in 0..WARP_TILES {
                operands.digits[tile] = digits.add(tile as u32 * TILE_STAGE_LEN).load();
            }
            for pair in 0..4 {
                operands.key[pair] = key.add(pair as u32 * WARP_SIZE).load();
            }
        }
        operands
    }

    /// Accumulates the product of each tile and the strip into `sums`.
    ///
    /// # Safety
    /// Every thread of the warp must call it.
    #[inline(always)]
    unsafe fn multiply_into(&self, sums: &mut [MmaAccumulator; WARP_TILES]) {
        for tile in 0..WARP_TILES {
            // SAFETY: the caller guarantees that the whole warp executes this loop.
            unsafe { sums[tile].multiply_add(self.digits[tile], &self.key) };
        }
    }
}

impl Kernel for LargeBatchProduct {
    type Args = KeyswitchArgs;
    const THREADS: u32 = Self::TILES / WARP_TILES as u32 * Self::STRIPS * WARP_SIZE;
    const SHARED_BYTES: u32 = PIPELINE_DEPTH * STAGE_LEN * size_of::<Fragment>() as u32;

    #[inline(always)]
    unsafe fn run(args: &KeyswitchArgs) {
        let strip_groups = simt::block_count() / (args.tiles / Self::TILES);
        let first_tile = simt::block_index() / strip_groups * Self::TILES;
        let first_strip = simt::block_index() % strip_groups * Self::STRIPS;
        let warp = simt::thread_index() / WARP_SIZE;
        let (tile, strip) = (warp / Self::STRIPS * WARP_TILES as u32, warp % Self::STRIPS);

        let mut pipeline = CopyPipeline::new(args, first_tile, first_strip);
        let mut sums = [MmaAccumulator::ZERO; WARP_TILES];
        // SAFETY: control flow is uniform across the block. Each barrier follows both the arrival of
        // the next stage and the last read of the current one, whose slot is then refilled. There are
        // at least `PIPELINE_DEPTH` stages, so the unused load past the last stage reads a filled slot.
        unsafe {
            for _ in 0..PIPELINE_DEPTH {
                pipeline.issue_next_stage();
            }
            simt::wait_copies::<{ PIPELINE_DEPTH - 1 }>();
            simt::sync_block();
            let mut even = Operands::load(0, 0, tile, strip);
            for stage in 0..pipeline.stage_count {
                let odd = Operands::load(stage, 1, tile, strip);
                even.multiply_into(&mut sums);
                simt::wait_copies::<{ PIPELINE_DEPTH - 2 }>();
                simt::sync_block();
                even = Operands::load(stage + 1, 0, tile, strip);
                pipeline.issue_next_stage();
                odd.multiply_into(&mut sums);
            }
            for offset in 0..WARP_TILES {
                for entry in 0..4 {
                    let halves = sums[offset].recombine_planes(entry);
                    args.store_entry(
                        first_tile + tile + offset as u32,
                        first_strip + strip,
                        entry as u32,
                        halves,
                    );
                }
            }
        }
    }
}
