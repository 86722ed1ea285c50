//! The FFT passes of the general kernel's two phases.

use cyclotome_math::tfhe::decomposition::TieBreak;
use cyclotome_math::tfhe::fft::{Complex, InverseButterfly, ROW_LEN, evaluation_exponent};
use cyclotome_math::tfhe::torus::{TorusWord, monomial_source_index};

use super::{
    args::{GeneralArgs, padded_index},
    pointer::DualPointer,
};
use crate::fhe::blind_rotation::fft_stages::{
    finish_rows, forward_stages, forward_twiddle_table, inverse_stages, register_array,
};
use cyclotome_simt::{self as simt, Global};

/// The points that a thread holds in one iteration of a pass: `position`, `position + stride` and so
/// on.
#[derive(Clone, Copy)]
struct Task {
    /// The GGSW row in the forward phase, or the accumulator polynomial in the inverse phase.
    polynomial: u32,
    position: u32,
    stride: u32,
    /// The offset of the first point in the FFT buffer.
    buffer_offset: u32,
}

/// The polynomials `first..first + count` of one ciphertext and phase, which occupy the FFT buffer
/// together.
///
/// # Safety
/// The unsafe methods require `args` to be as documented and each `task` to come from the current pass.
/// Every thread of the block must call [`forward`](Self::forward) or [`inverse`](Self::inverse).
pub(super) struct PolynomialGroup<'a> {
    pub args: &'a GeneralArgs,
    pub first: u32,
    pub count: u32,
    pub fft_buffer: DualPointer<Complex>,
    pub spectra: DualPointer<Complex>,
    pub accumulator: DualPointer<u64>,
    /// The exponents of this step.
    pub exponents: Global<u16>,
    /// The GGSW ciphertexts of this step.
    pub key: Global<Complex>,
}

/// Runs `$body` for tasks of `$points` points that cover the group once, then synchronizes the block.
macro_rules! run_pass {
    ($group:ident, $points:expr, $log_stride:expr, |$task:ident| $body:expr) => {{
        let mut task_index = simt::thread_index();
        while task_index < ($group.count << $group.args.log_points) / $points as u32 {
            let $task = $group.task($points as u32, $log_stride, task_index);
            $body;
            task_index += $group.args.threads;
        }
        simt::sync_block();
    }};
}

/// Returns `sums + digits * factors`, pointwise.
#[inline(always)]
fn add_products(sums: [Complex; 4], digits: [Complex; 4], factors: [Complex; 4]) -> [Complex; 4] {
    register_array(|point| digits[point].mul_add(factors[point], sums[point]))
}

impl PolynomialGroup<'_> {
    #[inline(always)]
    fn point_count(&self) -> u32 {
        1 << self.args.log_points
    }

    /// Returns task `task_index` of a pass with `points` points per thread, `2^log_stride` apart.
    #[inline(always)]
    fn task(&self, points: u32, log_stride: u32, task_index: u32) -> Task {
        let stride = 1 << log_stride;
        let index = (task_index & !(stride - 1)) * points + (task_index & (stride - 1));
        Task {
            polynomial: self.first + (index >> self.args.log_points),
            position: index & (self.point_count() - 1),
            stride,
            buffer_offset: padded_index(index),
        }
    }

    #[inline(always)]
    fn buffer_address(&self, task: Task, point: usize) -> DualPointer<Complex> {
        self.fft_buffer
            .add(task.buffer_offset)
            .add(padded_index(point as u32 * task.stride))
    }

    #[inline(always)]
    unsafe fn load<const P: usize>(&self, task: Task) -> [Complex; P] {
        // SAFETY: the previous pass wrote every point and ended in a barrier.
        register_array(|point| unsafe { self.buffer_address(task, point).load() })
    }

    #[inline(always)]
    unsafe fn store<const P: usize>(&self, task: Task, points: [Complex; P]) {
        for point in 0..P {
            // SAFETY: no other task of this pass accesses the point.
            unsafe { self.buffer_address(task, point).store(points[point]) }
        }
    }

    /// Returns the index of `point` of a task of four consecutive positions, in spectrum `polynomial`
    /// of an array in `SpectrumOrder::BY_4`.
    #[inline(always)]
    fn spectrum_index(&self, polynomial: u32, task: Task, point: usize) -> u32 {
        ((4 * polynomial + point as u32) << (self.args.log_points - 2)) + task.position / 4
    }

    /// Runs the forward phase: decomposes the accumulator and writes the spectra of this group's digit
    /// polynomials.
    #[inline(always)]
    pub unsafe fn forward(&self) {
        let mut log_stride = self.args.log_points - 3;
        // SAFETY: all tasks are inside the transform. The first pass only reads the accumulator, and
        // the last writes each point of a spectrum once.
        unsafe {
            run_pass!(self, 8, log_stride, |task| {
                let mut points = self.decompose(task);
                forward_stages(&mut points, &const { forward_twiddle_table() });
                self.store(task, points);
            });
            // Up to eight stages remain before the last two. Those that do not fill a radix-8 pass go
            // first.
            let (leftover_stages, mut radix8_passes) = ((log_stride - 2) % 3, (log_stride - 2) / 3);
            log_stride -= leftover_stages;
            match leftover_stages {
                1 => run_pass!(self, 2, log_stride, |task| {
                    self.store(task, self.load_and_run_forward::<2>(task));
                }),
                2 => run_pass!(self, 4, log_stride, |task| {
                    self.store(task, self.load_and_run_forward::<4>(task));
                }),
                _ => {}
            }
            while radix8_passes > 0 {
                radix8_passes -= 1;
                run_pass!(self, 8, 2 + 3 * radix8_passes, |task| {
                    self.store(task, self.load_and_run_forward::<8>(task));
                });
            }
            run_pass!(self, 4, 0, |task| {
                let points = self.load_and_run_forward::<4>(task);
                for point in 0..4 {
                    self.spectra
                        .add(self.spectrum_index(task.polynomial, task, point))
                        .store(points[point]);
                }
            });
        }
    }

    /// Returns the task's folded digits of `(X^exponent - 1) * accumulator`, or of the accumulator
    /// itself for a multi-bit key.
    #[inline(always)]
    unsafe fn decompose(&self, task: Task) -> [Complex; 8] {
        let (polynomial_size, glwe_size) = (2 * self.point_count(), self.args.glwe_size);
        let words = self
            .accumulator
            .add(task.polynomial % glwe_size * polynomial_size);
        let digit = u64::digit_extractor(
            self.args.decomposer,
            task.polynomial / glwe_size,
            TieBreak::Even,
        );
        let index = |word: usize| task.position + word as u32 * task.stride;
        let is_classic = self.args.ggsws_per_step == 1;
        // SAFETY: `index(word)` and `source` are less than N, and a classic step has one exponent.
        let words_to_decompose: [u64; 16] = unsafe {
            let exponent = if is_classic {
                self.exponents.load().into()
            } else {
                0
            };
            register_array(|word| {
                let unrotated = if is_classic {
                    words.add(index(word)).load()
                } else {
                    0
                };
                let (source, negate) =
                    monomial_source_index(polynomial_size, exponent, index(word));
                words
                    .add(source)
                    .load()
                    .negate_if(negate)
                    .wrapping_sub(unrotated)
            })
        };
        register_array(|point| Complex {
            re: digit(words_to_decompose[point]).into(),
            im: digit(words_to_decompose[point + 8]).into(),
        })
    }

    /// Loads a task's points and applies the forward stages among them.
    #[inline(always)]
    unsafe fn load_and_run_forward<const P: usize>(&self, task: Task) -> [Complex; P] {
        let node =
            (self.point_count() + task.position) >> (task.stride.trailing_zeros() + P.ilog2());
        // SAFETY: `node` covers the task's `P` positions, and the previous pass wrote them.
        let (forward_twiddles, mut points) = unsafe {
            (
                self.args.twiddles.load_forward_twiddles(node),
                self.load(task),
            )
        };
        forward_stages(&mut points, &forward_twiddles);
        points
    }

    /// Runs the inverse phase: computes this group's polynomials of the external product and updates
    /// the accumulator.
    #[inline(always)]
    pub unsafe fn inverse(&self) {
        let (twiddles, last_log_stride) = (&self.args.twiddles, self.args.log_points - 2);
        // SAFETY: all tasks are inside the transform, and only the last pass accesses the accumulator.
        unsafe {
            run_pass!(self, 4, 0, |task| {
                let mut points = if self.args.ggsws_per_step == 1 {
                    self.external_product(task)
                } else {
                    self.multi_bit_product(task)
                };
                inverse_stages::<4, 4>(&mut points, &const { InverseButterfly::table() });
                self.store(task, points);
            });
            run_pass!(self, 8, 2, |task| {
                let (mut points, column) = (self.load::<8>(task), task.position % 4);
                inverse_stages::<8, 4>(&mut points, &twiddles.load_inverse_butterflies(column, 4));
                let last_row_roots = register_array(|point| {
                    twiddles
                        .last_row_roots
                        .add(column as usize + 4 * point)
                        .load()
                });
                let row_twiddles = register_array(|point| {
                    twiddles
                        .row_twiddles
                        .add(task.position as usize + 4 * point)
                        .load()
                });
                finish_rows::<8, 4>(&mut points, &last_row_roots, &row_twiddles);
                self.store(task, points);
            });
            let stages = last_log_stride - ROW_LEN.ilog2();
            for pass_index in 0..stages / 3 {
                run_pass!(self, 8, ROW_LEN.ilog2() + 3 * pass_index, |task| {
                    self.store(task, self.load_and_run_inverse::<8>(task));
                });
            }
            match stages % 3 {
                1 => run_pass!(self, 2, last_log_stride - 1, |task| {
                    self.store(task, self.load_and_run_inverse::<2>(task));
                }),
                2 => run_pass!(self, 4, last_log_stride - 2, |task| {
                    self.store(task, self.load_and_run_inverse::<4>(task));
                }),
                _ => {}
            }
            run_pass!(self, 4, last_log_stride, |task| self.accumulate(task));
        }
    }

    /// Loads the task's four points from `row` of the GGSW ciphertext of `subset`, which must both
    /// exist.
    #[inline(always)]
    unsafe fn load_key_points(&self, task: Task, subset: u32, row: u32) -> [Complex; 4] {
        let polynomial =
            (subset * self.args.ggsw_rows() + row) * self.args.glwe_size + task.polynomial;
        // SAFETY: `row` and `subset` are in range, so the index is inside this step's key.
        register_array(|point| unsafe {
            self.key
                .add(self.spectrum_index(polynomial, task, point) as usize)
                .load_with_cache_hint::<false>()
        })
    }

    /// Loads the task's four points from the digit spectrum of `row`, which must exist.
    #[inline(always)]
    unsafe fn load_digit_points(&self, task: Task, row: u32) -> [Complex; 4] {
        // SAFETY: the forward phase wrote every point of every row, and a barrier or launch boundary
        // followed.
        register_array(|point| unsafe {
            self.spectra
                .add(self.spectrum_index(row, task, point))
                .load()
        })
    }

    /// Computes the classic external product at four consecutive positions.
    #[inline(always)]
    unsafe fn external_product(&self, task: Task) -> [Complex; 4] {
        let (rows, mut sums) = (self.args.ggsw_rows(), [Complex::ZERO; 4]);
        let mut row = 0;
        // SAFETY: every row index is less than `rows`, and subset 0 always exists.
        unsafe {
            // Loading two rows at a time halves the number of waits for the L2 cache.
            while row < rows - rows % 2 {
                let factors = [
                    self.load_key_points(task, 0, row),
                    self.load_key_points(task, 0, row + 1),
                ];
                let digits = [
                    self.load_digit_points(task, row),
                    self.load_digit_points(task, row + 1),
                ];
                sums = add_products(
                    add_products(sums, digits[0], factors[0]),
                    digits[1],
                    factors[1],
                );
                row += 2;
            }
            if rows % 2 == 1 {
                sums = add_products(
                    sums,
                    self.load_digit_points(task, row),
                    self.load_key_points(task, 0, row),
                );
            }
        }
        sums
    }

    /// Computes the multi-bit external product at four consecutive positions.
    #[inline(always)]
    unsafe fn multi_bit_product(&self, task: Task) -> [Complex; 4] {
        let (points, mut sums) = (self.point_count() as usize, [Complex::ZERO; 4]);
        for row in 0..self.args.ggsw_rows() {
            // SAFETY: the loops keep `row` and `subset` in range, and `power` is reduced modulo 2N.
            unsafe {
                let (digits, mut factors) = (
                    self.load_digit_points(task, row),
                    self.load_key_points(task, 0, row),
                );
                for subset in 1..self.args.ggsws_per_step {
                    let exponent = usize::from(self.exponents.add(subset as usize - 1).load());
                    let terms = self.load_key_points(task, subset, row);
                    factors = register_array(|point| {
                        let power =
                            exponent * evaluation_exponent(points, task.position as usize + point);
                        let monomial = self
                            .args
                            .twiddles
                            .powers
                            .add(power & (4 * points - 1))
                            .load();
                        terms[point].mul_add(monomial, factors[point])
                    });
                }
                sums = add_products(sums, digits, factors);
            }
        }
        sums
    }

    /// Loads a task's points, which are in different rows, and applies the inverse stages among them.
    #[inline(always)]
    unsafe fn load_and_run_inverse<const P: usize>(&self, task: Task) -> [Complex; P] {
        let (row, row_stride) = (
            (task.position & (task.stride - 1)) / ROW_LEN as u32,
            task.stride / ROW_LEN as u32,
        );
        // SAFETY: `row` is less than `row_stride`, and the task is inside the transform.
        let (inverse_butterflies, mut points) = unsafe {
            (
                self.args
                    .twiddles
                    .load_inverse_butterflies::<P>(row, row_stride),
                self.load(task),
            )
        };
        inverse_stages(&mut points, &inverse_butterflies);
        points
    }

    /// Finishes the inverse transform. A classic step adds the result to the accumulator, and a
    /// multi-bit step overwrites the accumulator.
    #[inline(always)]
    unsafe fn accumulate(&self, task: Task) {
        let first = self
            .accumulator
            .add(2 * task.polynomial * self.point_count() + task.position);
        let word = |word: usize| first.add(word as u32 * task.stride);
        // SAFETY: no other task accesses these coefficients.
        unsafe {
            let previous: [u64; 8] = register_array(|index| {
                if self.args.ggsws_per_step == 1 {
                    word(index).load()
                } else {
                    0
                }
            });
            let points = self.load_and_run_inverse::<4>(task);
            for point in 0..4 {
                let row = (task.position + point as u32 * task.stride) as usize / ROW_LEN;
                let product =
                    points[point].multiply(self.args.twiddles.column_twiddles.add(row).load());
                word(point).store(previous[point].wrapping_add(u64::from_real(product.re)));
                word(point + 4).store(previous[point + 4].wrapping_add(u64::from_real(product.im)));
            }
        }
    }
}
