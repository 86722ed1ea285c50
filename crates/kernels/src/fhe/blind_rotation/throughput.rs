//! The classic blind rotation with the least shared memory traffic: one exchange per transform.
//!
//! A block of four warps owns two ciphertexts, whose polynomials are 32 rows of 32 points. Each thread
//! alternates between two passes.
//! - In the [`ColumnPass`] it holds one column of one polynomial. It decomposes the accumulator, runs
//!   the stages between rows, and updates the accumulator.
//! - In the [`HalfRowPass`] it holds the same 16 points of both polynomials of a ciphertext. It runs
//!   the stages within them and multiplies by the key, which needs no exchange between the polynomials.
//!
//! The stage between the halves of a row is a shared butterfly in both directions. Lanes two apart load
//! the same twiddle factors and key points. Shared memory holds an exchange buffer for the four
//! polynomials, followed by the accumulators. While the polynomials are in registers, the exchange
//! buffer stages the key.

use cyclotome_math::tfhe::fft::{
    self, Complex, InverseButterfly, ROW_LEN, Twiddle, descendant_node, last_row_butterfly,
};
use cyclotome_math::unrolled;

use super::{
    accumulator_u32::AccumulatorFragment,
    fft_stages::{
        IS_GPU, forward_stages, forward_stages_at, forward_twiddle_table, inverse_stages,
        inverse_stages_at, register_array,
    },
    tuned::{GGSW_POINTS, POINTS, POLYNOMIAL_SIZE, SchedulingBarrier, TunedArgs, external_product},
};
use cyclotome_simt::Kernel;
use cyclotome_simt::{self as simt, Global, Shared, WARP_SIZE};

const ROWS: usize = 32;
const HALF_ROW_LEN: usize = ROW_LEN / 2;
const HALF_ROWS: usize = 2 * ROWS;

const BUTTERFLIES: [InverseButterfly; HALF_ROW_LEN] = InverseButterfly::table();
const LAST_STAGE_BUTTERFLIES: [InverseButterfly; ROWS] = InverseButterfly::table();

/// The arguments of [`Throughput`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ThroughputArgs {
    /// The accumulators, exponents and key. The key must be in `SpectrumOrder::BY_16`.
    pub common: TunedArgs,
    /// The table that [`thread_twiddles`] returns.
    pub thread_twiddles: Global<Complex>,
    /// Must be [`ColumnTwiddles::VALUES`].
    pub column_twiddles: ColumnTwiddles,
}

/// The twiddle factors common to all columns, passed as kernel arguments.
///
/// An `f64` costs one instruction as an argument and two as an immediate, and the kernel already
/// exceeds the instruction cache.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ColumnTwiddles {
    forward: [Twiddle; ROWS],
    inverse: [Complex; ROWS],
}

impl ColumnTwiddles {
    /// The table for N = 2048.
    pub const VALUES: Self = {
        let (mut inverse, mut row) = ([Complex::ZERO; ROWS], 0);
        while row < ROWS {
            inverse[row] = fft::column_twiddle(ROWS, row);
            row += 1;
        }
        Self {
            forward: forward_twiddle_table(),
            inverse,
        }
    };
}

/// Returns the twiddle factors that differ between threads, ordered for coalesced loads.
///
/// The table starts with 16 forward twiddle factors per half row: that of the shared butterfly, then
/// those of its subtree. The 32 row twiddle factors of each column follow.
pub fn thread_twiddles() -> impl Iterator<Item = Complex> {
    let forward_twiddles = (0..HALF_ROW_LEN * HALF_ROWS).map(|index| {
        let (relative, node) = (index / HALF_ROWS, HALF_ROWS + index % HALF_ROWS);
        bytemuck::cast(match (relative, node % 2) {
            (0, 0) => fft::forward_twiddle(node / 2),
            (0, _) => fft::forward_twiddle(node / 2).negated(),
            _ => fft::forward_twiddle(descendant_node(node, relative)),
        })
    });
    let row_twiddle = |index| {
        fft::row_twiddle(
            ROWS,
            index / ROW_LEN,
            index % ROW_LEN / 2 + index % 2 * HALF_ROW_LEN,
        )
    };
    forward_twiddles.chain((0..ROWS * ROW_LEN).map(row_twiddle))
}

/// Returns the index of a point in the exchange buffer. A warp's eight rows are contiguous.
///
/// The map is linear in the bits of the coordinates, so the index of a sum of coordinates with disjoint
/// bits is the sum of their indices. Modulo 8, the three bits that vary within a quarter warp in any
/// access have weights 1, 2 and 4, so there are no bank conflicts.
#[inline(always)]
const fn exchange_index(ciphertext: u32, polynomial: u32, row: u32, half: u32, offset: u32) -> u32 {
    offset
        + 16 * (row / 4 % 2)
        + 33 * (row % 4)
        + 132 * ciphertext
        + 266 * half
        + 532 * polynomial
        + 1064 * (row / 8)
}

const EXCHANGE_LEN: u32 = exchange_index(1, 1, 31, 1, 15) + 1;

/// Returns the index, relative to a warp's rows, at which the key is staged for one of the 16 `point`s
/// of a half row and one of the four GGSW `polynomial`s.
///
/// The values for the warp's 16 half rows are contiguous from there. The first eight points reuse the
/// mask's part of the buffer, and the others the body's.
#[inline(always)]
const fn key_index(point: usize, polynomial: usize) -> u32 {
    (16 * polynomial + 64 * (point % 8) + 536 * (point / 8)) as u32
}

/// Returns the offset of the `index`-th point of a half row, in the order in which its widest
/// butterflies consume or produce the points.
#[inline(always)]
const fn butterfly_order(index: usize) -> usize {
    index / 2 + index % 2 * HALF_ROW_LEN / 2
}

/// The throughput kernel. The grid must have one block per two ciphertexts.
pub struct Throughput;

impl Kernel for Throughput {
    type Args = ThroughputArgs;
    const THREADS: u32 = 128;
    const MIN_BLOCKS: u32 = 2;
    const SHARED_BYTES: u32 = 16 * EXCHANGE_LEN + 4 * 4 * POLYNOMIAL_SIZE;

    #[inline(always)]
    unsafe fn run(kernel_args: &ThroughputArgs) {
        let (args, thread) = (&kernel_args.common, simt::thread_index());
        let (half, lane_pair) = (thread % 2, thread / 2 % 2);
        let (offset, local_ciphertext, row) = (thread / 4 % 16, thread / 64, thread / 4);
        let first = offset + half * HALF_ROW_LEN as u32;
        let exchange = Shared::<Complex>::base();
        // The last block of an odd batch computes its single ciphertext twice.
        let ciphertext =
            (2 * simt::block_index() + local_ciphertext).min(args.ciphertext_count - 1);

        // SAFETY: exchange indices are less than `EXCHANGE_LEN`, and block barriers separate the
        // passes. Between two barriers each index is accessed by only one warp.
        unsafe {
            let column = ColumnPass {
                inputs: exchange.add(exchange_index(local_ciphertext, lane_pair, 0, 0, offset)),
                outputs: exchange.add(exchange_index(local_ciphertext, lane_pair, 0, half, offset)),
                last_row_root: args.twiddles.last_row_roots.add(first as usize).load(),
                twiddles: kernel_args
                    .thread_twiddles
                    .add(HALF_ROW_LEN * HALF_ROWS + (2 * offset + half) as usize),
                column_twiddles: simt::read_argument(kernel_args, &kernel_args.column_twiddles),
                barrier: SchedulingBarrier(args.base_log),
            };
            let forward_twiddles = kernel_args
                .thread_twiddles
                .cast()
                .add((2 * row + half) as usize);
            let half_row = HalfRowPass {
                inputs: exchange.add(exchange_index(lane_pair, 0, row, 0, 0)),
                outputs: exchange.add(exchange_index(lane_pair, 0, row, half, 0)),
                warp_rows: exchange.add(exchange_index(0, 0, row / 8 * 8, 0, 0)),
                cached_twiddles: register_array(|node| {
                    forward_twiddles.add(node * HALF_ROWS).load()
                }),
                forward_twiddles,
                barrier: SchedulingBarrier(args.base_log),
            };
            let mut accumulator = AccumulatorFragment::<ROWS, false, _>::load(
                args,
                2 * ciphertext as usize + lane_pair as usize,
                first,
                exchange
                    .add(EXCHANGE_LEN)
                    .cast()
                    .add((2 * local_ciphertext + lane_pair) * POLYNOMIAL_SIZE),
                // A warp reads 16 banks of each of two polynomials, so the swizzle makes them disjoint.
                |index| index ^ (8 * lane_pair),
            );
            let (mut ggsw, mut exponent) = (args.key, args.load_exponent(ciphertext, 0));

            for step in 0..args.step_count {
                accumulator.synchronize();
                let digits = accumulator.decompose(exponent);
                exponent = args.load_exponent(ciphertext, step + 1);
                // Four consecutive blocks together prefetch a whole GGSW ciphertext.
                args.prefetch_key(ggsw, step, simt::block_index() % 4 * Self::THREADS + thread);
                column.forward(digits);
                half_row.multiply(ggsw);
                ggsw = ggsw.add(GGSW_POINTS);
                column.finish_inverse(column.inverse(), &mut accumulator);
            }
            if 2 * simt::block_index() + local_ciphertext < args.ciphertext_count {
                accumulator.store();
            }
        }
    }
}

/// The pass in which a thread holds one point of every row.
struct ColumnPass {
    /// The first input of this thread's shared butterfly in row 0.
    inputs: Shared<Complex>,
    /// This thread's point in row 0.
    outputs: Shared<Complex>,
    last_row_root: Complex,
    /// This column's row twiddle factors in [`thread_twiddles`].
    twiddles: Global<Complex>,
    column_twiddles: ColumnTwiddles,
    barrier: SchedulingBarrier,
}

impl ColumnPass {
    /// Runs the forward stages between rows and writes `points` to the exchange buffer.
    ///
    /// # Safety
    /// The previous step's reads of the exchange buffer must have finished.
    #[inline(always)]
    unsafe fn forward(&self, mut points: [Complex; ROWS]) {
        unrolled!(if IS_GPU, for pair in 0..ROWS / 2 => {
        forward_stages_at(&mut points, &self.column_twiddles.forward, pair);
                    for row in 2 * pair..2 * pair + 2 {
                        // SAFETY: only this thread accesses the address until the next barrier.
                        unsafe { self.outputs.add(exchange_index(0, 0, row as u32, 0, 0)).store(points[row]) }
                    }
                });
    }

    /// Waits for the half-row pass, and runs the inverse transform except for its last stage.
    ///
    /// # Safety
    /// Every thread of the block must call it, after [`HalfRowPass::multiply`].
    #[inline(always)]
    unsafe fn inverse(&self) -> [Complex; ROWS] {
        // SAFETY: every thread reaches the barrier, after which the whole exchange buffer is written.
        let mut points = unsafe {
            simt::sync_block();
            register_array(|row| {
                let input = |input_half| {
                    self.inputs
                        .add(exchange_index(0, 0, row as u32, input_half, 0))
                        .load()
                };
                last_row_butterfly(input(0), input(1), self.last_row_root)
                    .multiply(self.twiddles.add(row * ROW_LEN).load())
            })
        };
        inverse_stages(&mut points, &BUTTERFLIES);
        points
    }

    /// Applies the last inverse stage and the column twiddle factors, and adds the result to
    /// `accumulator`.
    ///
    /// Conversions to integers run on a separate, slow unit, so each group of rows is converted while
    /// the next is computed.
    ///
    /// # Safety
    /// A block barrier must have followed every thread's decomposition of the accumulator.
    #[inline(always)]
    unsafe fn finish_inverse(
        &self,
        mut points: [Complex; ROWS],
        accumulator: &mut AccumulatorFragment<ROWS, false, impl Fn(u32) -> u32>,
    ) {
        const GROUP: usize = 8;
        // Orders the rows so that butterflies with the same twiddle factor are consecutive.
        let row =
            |index: usize| index / 4 + index / 2 % 2 * HALF_ROW_LEN / 2 + index % 2 * HALF_ROW_LEN;
        let apply_twiddle = |point: Complex, row: usize| {
            if row == 0 {
                point
            } else {
                point.multiply(self.column_twiddles.inverse[row])
            }
        };
        let mut products = [Complex::ZERO; ROWS];
        self.barrier.after(1, &mut points);
        unrolled!(if IS_GPU, for group in 0..ROWS / GROUP + 1 => {
            let (start, end) = (GROUP * group, ROWS.min(GROUP * group + GROUP));
            for index in start.saturating_sub(GROUP)..start {
                // SAFETY: the barriers between the passes follow every thread's decomposition.
                unsafe { accumulator.accumulate(row(index), products[index]) }
            }
            for pair in start / 2..end / 2 {
                let low = row(2 * pair);
                let (a, b) = LAST_STAGE_BUTTERFLIES[HALF_ROW_LEN + low].apply(points[low], points[low + HALF_ROW_LEN]);
                (products[2 * pair], products[2 * pair + 1]) = (apply_twiddle(a, low), apply_twiddle(b, low + HALF_ROW_LEN));
            }
            if start < end {
                self.barrier.after(2 + group, &mut products[start..end]);
            }
        });
    }
}

/// The pass in which a thread holds 16 consecutive points of both the mask and the body.
struct HalfRowPass {
    /// The start of this thread's whole row in the mask.
    inputs: Shared<Complex>,
    /// The start of this thread's half row in the mask.
    outputs: Shared<Complex>,
    /// The start of this warp's rows.
    warp_rows: Shared<Complex>,
    /// This thread's forward twiddle factors in [`thread_twiddles`].
    forward_twiddles: Global<Twiddle>,
    /// The first half of `forward_twiddles`, kept in registers.
    cached_twiddles: [Twiddle; HALF_ROW_LEN / 2],
    barrier: SchedulingBarrier,
}

impl HalfRowPass {
    /// Waits for the column pass, finishes the forward transform, multiplies by `ggsw`, starts the
    /// inverse transform, and writes the result to the exchange buffer.
    ///
    /// # Safety
    /// Every thread of the block must call it, after [`ColumnPass::forward`]. `ggsw` must point into
    /// the key.
    #[inline(always)]
    unsafe fn multiply(&self, ggsw: Global<Complex>) {
        let lane = simt::lane_index();
        let key = self.warp_rows.add(lane / 4 * 2 + lane % 2);
        // SAFETY: every thread reaches the block barrier, after which the exchange buffer is written.
        // Warp barriers separate its successive uses for the rows, the key and the products.
        unsafe {
            let forward_twiddles = register_array(|node| match self.cached_twiddles.get(node) {
                Some(&twiddle) => twiddle,
                None => self.forward_twiddles.add(node * HALF_ROWS).load(),
            });
            simt::sync_block();
            let mut points = [[Complex::ZERO; HALF_ROW_LEN]; 2];
            unrolled!(if IS_GPU, for polynomial in 0..2 => {
                points[polynomial] = self.load_row_and_copy_key(polynomial, ggsw);
                forward_stages(&mut points[polynomial], &forward_twiddles);
            });
            self.barrier.after(0, points.as_flattened_mut());
            let [mut mask, mut body] = points;
            unrolled!(if IS_GPU, for pair in 0..HALF_ROW_LEN / 2 => {
                if pair.is_multiple_of(HALF_ROW_LEN / 4) {
                    if pair == 0 { simt::wait_copies::<1>() } else { simt::wait_copies::<0>() }
                    simt::sync_warp();
                }
                for point in 2 * pair..2 * pair + 2 {
                    let matrix = register_array(|polynomial| key.add(key_index(point, polynomial)).load());
                    (mask[point], body[point]) = external_product(mask[point], body[point], matrix);
                }
                inverse_stages_at(&mut mask, &BUTTERFLIES, pair);
                inverse_stages_at(&mut body, &BUTTERFLIES, pair);
            });
            simt::sync_warp();
            for index in 0..HALF_ROW_LEN {
                let offset = butterfly_order(index);
                self.outputs
                    .add(exchange_index(0, 0, 0, 0, offset as u32))
                    .store(mask[offset]);
                self.outputs
                    .add(exchange_index(0, 1, 0, 0, offset as u32))
                    .store(body[offset]);
            }
        }
    }

    /// Loads `polynomial` through the shared butterfly, then starts copying half of the warp's part of
    /// `ggsw` into the buffer that the polynomial occupied.
    ///
    /// # Safety
    /// Every thread of the warp must call it, after the block barrier that follows the column pass.
    #[inline(always)]
    unsafe fn load_row_and_copy_key(
        &self,
        polynomial: usize,
        ggsw: Global<Complex>,
    ) -> [Complex; HALF_ROW_LEN] {
        let (warp, lane) = (simt::thread_index() / WARP_SIZE, simt::lane_index());
        // Each copy of the warp covers one point of two polynomials.
        let source = ggsw.add((16 * warp + lane % 16 + lane / 16 * POINTS) as usize);
        let mut points = [Complex::ZERO; HALF_ROW_LEN];
        // SAFETY: the caller guarantees that the rows are written. The key overwrites only this
        // polynomial's part of the warp's rows, after the warp barrier that follows its reads.
        unsafe {
            for index in 0..HALF_ROW_LEN {
                let offset = butterfly_order(index);
                let input = |input_half| {
                    self.inputs
                        .add(exchange_index(
                            0,
                            polynomial as u32,
                            0,
                            input_half,
                            offset as u32,
                        ))
                        .load()
                };
                points[offset] = self.cached_twiddles[0].half_butterfly(input(0), input(1));
            }
            simt::sync_warp();
            for index in 0..HALF_ROW_LEN {
                let (point, first) = (polynomial * HALF_ROW_LEN / 2 + index / 2, index % 2 * 2);
                let destination = self.warp_rows.add(lane).add(key_index(point, first));
                simt::copy_async(
                    destination,
                    source.add(point * HALF_ROWS + first * POINTS as usize),
                );
            }
        }
        simt::commit_copies();
        points
    }
}
