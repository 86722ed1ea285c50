//! The five passes of a latency kernel's step, each with the twiddle factors that it keeps in
//! registers.

use cyclotome_math::packed::PackedReal;
use cyclotome_math::tfhe::fft::{Complex, InverseButterfly, ROW_LEN, Twiddle};
use cyclotome_math::unrolled;

use super::exchange::{BufferLayout, Exchange, ThreadCoordinates};
use crate::fhe::blind_rotation::{
    fft_stages::{
        IS_GPU, finish_rows, forward_stages, forward_twiddle_table, inverse_stages, register_array,
    },
    tuned::external_product,
    twiddles::TwiddleTables,
};
use cyclotome_simt::{self as simt, Global, Shared};

/// Returns the twiddle factor for this lane's output of a shared butterfly: negated in odd lanes.
#[inline(always)]
fn lane_twiddle(twiddle: Twiddle) -> Twiddle {
    if simt::thread_index() % 2 == 1 {
        twiddle.negated()
    } else {
        twiddle
    }
}

/// Applies the factor `-i` of the next pass's shared butterflies, which is cheaper before the exchange.
///
/// Threads with `is_upper` set hold the butterflies' second inputs, and the second half of their
/// `points` needs the factor.
#[inline(always)]
fn premultiply_neg_i<const P: usize>(points: &mut [Complex; P], is_upper: bool) {
    for index in P / 2..P {
        points[index] = points[index].mul_neg_i_if(is_upper);
    }
}

/// The first and the last pass, on the positions `first + 128 i` of one polynomial.
pub struct CoefficientPass {
    coordinates: ThreadCoordinates,
    /// The twiddle factor of the shared butterfly, without its factor `-i`.
    sign: f64,
    inverse_butterflies: [InverseButterfly; 8],
    column_twiddles: Global<Complex>,
}

impl CoefficientPass {
    /// Loads this thread's twiddle factors.
    ///
    /// # Safety
    /// `tables` must be those for N = 2048, and `first` must be less than 128.
    #[inline(always)]
    pub unsafe fn new(tables: &TwiddleTables, polynomial: u32, first: u32) -> Self {
        let row = first / ROW_LEN as u32;
        Self {
            coordinates: ThreadCoordinates {
                polynomial,
                position: first % 64,
                shared_bit: 64,
            },
            sign: if row < 2 { 1.0 } else { -1.0 },
            // SAFETY: `row` is less than 4, and the table covers the spans of 32 rows.
            inverse_butterflies: unsafe { tables.load_inverse_butterflies(row, 4) },
            column_twiddles: tables.column_twiddles.add(row as usize),
        }
    }

    /// Runs the first three forward stages on the digits `points` and sends the results.
    ///
    /// # Safety
    /// A barrier must have followed the previous step's loads from the exchange's buffer.
    #[inline(always)]
    pub unsafe fn forward<const BLOCKS: u32>(
        &self,
        mut points: [Complex; 8],
        forward_exchange: &Exchange<BLOCKS>,
    ) {
        forward_stages(&mut points, &const { forward_twiddle_table() });
        // SAFETY: the caller guarantees that the previous step's loads from the buffer have finished.
        unsafe {
            // Remote stores go first, because they have the longer latency.
            if BLOCKS == 1 {
                forward_exchange.send(false, self.coordinates, 128, &points, 0..8);
            } else if self.coordinates.polynomial == 0 {
                forward_exchange.send(true, self.coordinates, 128, &points, 4..8);
                forward_exchange.send(false, self.coordinates, 128, &points, 0..4);
            } else {
                forward_exchange.send(true, self.coordinates, 128, &points, 0..4);
                forward_exchange.send(false, self.coordinates, 128, &points, 4..8);
            }
        }
    }

    /// Loads the column twiddle factors, which do not fit in registers for a whole step.
    #[inline(always)]
    pub fn load_column_twiddles(&self) -> [Complex; 8] {
        // SAFETY: the row index `first / 32 + 4 * index` is less than 32.
        register_array(|index| unsafe {
            self.column_twiddles
                .add(4 * index)
                .load_with_cache_hint::<true>()
        })
    }

    /// Loads the inputs of [`inverse`](Self::inverse) through the shared butterfly.
    ///
    /// # Safety
    /// The exchange that fills `buffer` must have completed.
    #[inline(always)]
    pub unsafe fn load_inputs(&self, buffer: Shared<Complex>) -> [Complex; 8] {
        register_array(|index| {
            // SAFETY: the caller guarantees that the exchange has completed.
            let (a, b) = unsafe {
                self.coordinates
                    .load_inputs(buffer, BufferLayout::Outer, 0, 128 * index)
            };
            Complex {
                re: self.sign.fma(b.re, a.re),
                im: self.sign.fma(b.im, a.im),
            }
        })
    }

    /// Runs the last three inverse stages, without the column twiddle factors.
    #[inline(always)]
    pub fn inverse(&self, mut points: [Complex; 8]) -> [Complex; 8] {
        inverse_stages(&mut points, &self.inverse_butterflies);
        points
    }
}

/// The forward pass on every eighth of 64 positions.
pub struct ForwardPass {
    coordinates: ThreadCoordinates,
    shared_twiddle: Twiddle,
    forward_twiddles: [Twiddle; 8],
}

impl ForwardPass {
    /// Loads this thread's twiddle factors.
    ///
    /// # Safety
    /// `tables` must be those for N = 2048, and `thread` must be less than 256.
    #[inline(always)]
    pub unsafe fn new(tables: &TwiddleTables, thread: u32) -> Self {
        let (warp, lane) = (thread / 32, thread % 32);
        let coordinates = ThreadCoordinates {
            polynomial: lane / 16,
            position: 128 * warp + lane / 2 % 8,
            shared_bit: 64,
        };
        // SAFETY: node `8 + warp` exists and covers 128 positions.
        unsafe {
            let shared_twiddle =
                lane_twiddle(tables.forward_twiddles.add(8 + warp as usize).load());
            Self {
                coordinates,
                shared_twiddle,
                forward_twiddles: tables.load_forward_twiddles(2 * (8 + warp) + lane % 2),
            }
        }
    }

    /// Loads the inputs of [`run`](Self::run) through the shared butterfly.
    ///
    /// # Safety
    /// The exchange that fills `buffer` must have completed.
    #[inline(always)]
    pub unsafe fn load_inputs(&self, buffer: Shared<Complex>) -> [Complex; 8] {
        register_array(|index| {
            // SAFETY: the caller guarantees that the exchange has completed.
            let (a, b) = unsafe {
                self.coordinates
                    .load_inputs(buffer, BufferLayout::Outer, 0, 8 * index)
            };
            self.shared_twiddle.half_butterfly(a, b)
        })
    }

    /// Runs three forward stages on `points` and stores them for the [`ProductPass`].
    ///
    /// # Safety
    /// Every thread of the warp must call it, after [`load_inputs`](Self::load_inputs).
    #[inline(always)]
    pub unsafe fn run(&self, mut points: [Complex; 8], buffer: Shared<Complex>) {
        // SAFETY: the whole warp reaches both barriers, and the first follows its loads from `buffer`.
        unsafe {
            simt::sync_warp();
            forward_stages(&mut points, &self.forward_twiddles);
            self.coordinates.store_points(buffer, 0, 8, points);
            simt::sync_warp();
        }
    }
}

/// The pass on four consecutive positions of both polynomials, which includes the external product.
pub struct ProductPass {
    coordinates: ThreadCoordinates,
    shared_twiddle: Twiddle,
    forward_twiddles: [Twiddle; 4],
}

impl ProductPass {
    /// Loads this thread's twiddle factors.
    ///
    /// # Safety
    /// `tables` must be those for N = 2048, and `thread` must be less than 256.
    #[inline(always)]
    pub unsafe fn new(tables: &TwiddleTables, thread: u32) -> Self {
        // SAFETY: node `256 + thread` exists and covers four positions.
        unsafe {
            let shared_twiddle = lane_twiddle(
                tables
                    .forward_twiddles
                    .add(128 + thread as usize / 2)
                    .load(),
            );
            Self {
                coordinates: ThreadCoordinates {
                    polynomial: 0,
                    position: thread / 2 * 8,
                    shared_bit: 4,
                },
                shared_twiddle,
                forward_twiddles: tables.load_forward_twiddles(256 + thread),
            }
        }
    }

    /// Finishes the forward transform, multiplies by the GGSW `matrices` of the four positions, and
    /// runs the first two inverse stages.
    ///
    /// # Safety
    /// Every thread of the warp must call it, after [`ForwardPass::run`].
    #[inline(always)]
    pub unsafe fn run(&self, buffer: Shared<Complex>, matrices: [[Complex; 4]; 4]) {
        // SAFETY: the forward pass ends in a warp barrier, and the whole warp reaches the barriers
        // here.
        unsafe {
            let [mut mask, mut body]: [[Complex; 4]; 2] = register_array(|polynomial| {
                register_array(|index| {
                    let (a, b) = self.coordinates.load_inputs(
                        buffer,
                        BufferLayout::Middle,
                        polynomial,
                        index,
                    );
                    self.shared_twiddle.half_butterfly(a, b)
                })
            });
            simt::sync_warp();
            forward_stages(&mut mask, &self.forward_twiddles);
            forward_stages(&mut body, &self.forward_twiddles);
            for index in 0..4 {
                (mask[index], body[index]) =
                    external_product(mask[index], body[index], matrices[index]);
            }
            unrolled!(if IS_GPU, for polynomial in 0..2 => {
                let mut points = [mask, body][polynomial];
                inverse_stages::<4, 4>(&mut points, &const { InverseButterfly::table() });
                premultiply_neg_i(&mut points, simt::thread_index() % 2 == 1);
                self.coordinates.store_points(buffer, polynomial, 1, points);
            });
            simt::sync_warp();
        }
    }
}

/// The inverse pass on every eighth position of two rows.
pub struct InversePass {
    coordinates: ThreadCoordinates,
    /// Whether bit 6 of its positions is set.
    is_upper: bool,
    shared_twiddle: Twiddle,
    inverse_butterflies: [InverseButterfly; 2],
    last_row_roots: [Complex; 2],
    row_twiddles: [Complex; 8],
}

impl InversePass {
    /// Loads this thread's twiddle factors.
    ///
    /// # Safety
    /// `tables` must be those for N = 2048, and `thread` must be less than 256.
    #[inline(always)]
    pub unsafe fn new(tables: &TwiddleTables, thread: u32) -> Self {
        let (warp, lane) = (thread / 32, thread % 32);
        let (offset, upper_bit, polynomial) = (lane / 2 % 4, lane / 8 % 2, lane / 16);
        let (start, column) = (128 * warp + 64 * upper_bit, offset + 4 * (lane % 2));
        // SAFETY: `column` is less than 8, and the two rows from position `start` exist.
        unsafe {
            Self {
                coordinates: ThreadCoordinates {
                    polynomial,
                    position: start + offset,
                    shared_bit: 4,
                },
                is_upper: upper_bit == 1,
                shared_twiddle: lane_twiddle(
                    tables.inverse_butterflies.add(4 + offset as usize).load(),
                ),
                inverse_butterflies: tables.load_inverse_butterflies(column, 8),
                last_row_roots: register_array(|index| {
                    tables
                        .last_row_roots
                        .add(column as usize + 8 * index)
                        .load()
                }),
                row_twiddles: register_array(|index| {
                    tables
                        .row_twiddles
                        .add((start + column) as usize + 8 * index)
                        .load()
                }),
            }
        }
    }

    /// Finishes the row transforms, runs the first column stage, and sends the results to the block
    /// that owns the polynomial.
    ///
    /// # Safety
    /// Every thread of the warp must call it, after [`ProductPass::run`].
    #[inline(always)]
    pub unsafe fn run<const BLOCKS: u32>(
        &self,
        buffer: Shared<Complex>,
        inverse_exchange: &Exchange<BLOCKS>,
    ) {
        // SAFETY: the product pass ends in a warp barrier, and the whole warp reaches the barrier here.
        unsafe {
            let mut points: [Complex; 8] = register_array(|index| {
                let (a, b) =
                    self.coordinates
                        .load_inputs(buffer, BufferLayout::Middle, 0, 8 * index);
                self.shared_twiddle.half_butterfly(a, b)
            });
            simt::sync_warp();
            inverse_stages(&mut points, &self.inverse_butterflies);
            finish_rows(&mut points, &self.last_row_roots, &self.row_twiddles);
            for index in 0..4 {
                (points[index], points[index + 4]) =
                    points[index].sum_and_difference(points[index + 4]);
            }
            premultiply_neg_i(&mut points, self.is_upper);
            if BLOCKS > 1 && self.coordinates.polynomial != simt::block_index() % BLOCKS {
                inverse_exchange.send(true, self.coordinates, 8, &points, 0..8);
            } else {
                inverse_exchange.send(false, self.coordinates, 8, &points, 0..8);
            }
        }
    }
}
