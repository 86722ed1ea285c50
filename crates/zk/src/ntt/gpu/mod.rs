//! Transforms on a GPU.
//!
//! [`schedule`] splits the bits of the row index into the passes and steps of [`plan`], and [`twiddles`]
//! describes their [`tables`]. For each matrix shape, [`tiling`] sizes the tiles, [`args`] lowers the
//! passes to kernel arguments, and [`launch`] groups them into launches. The terms *pass*, *step* and
//! *position* are defined in [`cyclotome_kernels::zk::ntt`].

mod args;
mod launch;
mod plan;
mod reversal;
mod schedule;
mod tables;
mod tiling;
mod twiddles;

pub(super) use reversal::{bit_reverse, bit_reverse_into};
pub(super) use tables::fill_powers;

use crate::error::Result;
use crate::ntt::base_matrix::{BaseMatrix, BaseMatrixMut, BaseShape, ScratchMatrix};
use crate::ntt::order::Order;
use crate::ntt::parameters::{TransformField, TransformParameters};
use args::{LaunchContext, PassMatrices};
use cyclotome_runtime::{Buffer, Device};
use cyclotome_simt::GlobalMut;
use foldhash::HashMap;
use launch::{PreparedLaunch, prepare_launches};
use parking_lot::Mutex;
use schedule::Schedule;
use std::sync::Arc;
use tiling::Tiling;

/// The largest work buffer that a plan retains between calls. For matrices this small, an allocation
/// would be a measurable part of the transform's time.
const MAX_RETAINED_BYTES: usize = 4 << 20;

/// A transform on a GPU, with the state that it caches between calls.
pub(super) struct GpuTransform<B: TransformField> {
    /// The device and stream that own the twiddle tables.
    device: Device,
    parameters: TransformParameters<B>,
    schedules: Mutex<HashMap<ScheduleKey, Arc<CachedSchedule<B>>>>,
    retained_work_buffer: Mutex<Option<Buffer<B>>>,
}

/// The inputs of [`Schedule::new`] that vary between calls. They have few distinct values.
#[derive(PartialEq, Eq, Hash)]
struct ScheduleKey {
    log_padding: u32,
    log_inner_columns: u32,
    log_radix: u32,
    fuses_passes: bool,
    uses_small_kernel: bool,
}

struct CachedSchedule<B: TransformField> {
    schedule: Schedule<B>,
    /// The launches of the last call. Preparing them takes a tenth of the time of a small transform.
    last_launches: Mutex<Option<CachedLaunches<B>>>,
}

struct CachedLaunches<B: TransformField> {
    shapes: PassMatrices<BaseShape>,
    launches: Arc<[PreparedLaunch<B>]>,
}

impl<B: TransformField> GpuTransform<B> {
    pub fn new(device: &Device, parameters: TransformParameters<B>) -> Self {
        Self {
            device: device.clone(),
            parameters,
            schedules: Mutex::default(),
            retained_work_buffer: Mutex::default(),
        }
    }

    /// Transforms `matrix` in place.
    pub fn run(&self, mut matrix: BaseMatrixMut<'_, B>) -> Result<()> {
        let base_shape = matrix.base_shape();
        if base_shape.shape.is_empty() || !self.needs_work_matrix(base_shape) {
            return self.run_passes(None, None, matrix);
        }
        let batch = base_shape.batch_shape::<B>(&self.device);
        let len = batch.span();
        let retained = self
            .retained_work_buffer
            .lock()
            .take_if(|buffer| buffer.len() >= len);
        let mut buffer =
            retained.map_or_else(|| Buffer::for_overwrite(matrix.device(), len), Ok)?;
        for columns in base_shape.column_batches(batch) {
            let work = BaseMatrixMut::new(buffer.view_mut(), batch)?.columns(0..columns.len())?;
            self.run_passes(None, Some(work), matrix.reborrow().columns(columns)?)?;
        }
        if buffer.len() * size_of::<B>() <= MAX_RETAINED_BYTES {
            *self.retained_work_buffer.lock() = Some(buffer);
        }
        Ok(())
    }

    /// Transforms `input`, which may be zero-padded, into `output`. They have the same columns, and the
    /// same layout unless there is one column.
    pub fn run_into(&self, input: BaseMatrix<'_, B>, output: BaseMatrixMut<'_, B>) -> Result<()> {
        if !self.reverses_input_first(input.shape().rows < output.shape().rows) {
            return self.run_passes(Some(input), None, output);
        }
        let dense = input.base_shape().to_dense(output.shape().layout);
        let mut reversed = ScratchMatrix::new(output.device(), dense)?;
        bit_reverse_into(input, reversed.view_mut()?)?;
        self.run_passes(Some(reversed.view()?), None, output)
    }

    /// Returns the device memory in bytes that [`run`](Self::run) allocates, tables included.
    pub fn scratch_bytes(&self, matrix: BaseShape) -> usize {
        let work_bytes = if self.needs_work_matrix(matrix) {
            matrix.batch_shape::<B>(&self.device).span_bytes::<B>()
        } else {
            0
        };
        work_bytes.saturating_add(self.table_bytes(matrix.shape.rows, matrix))
    }

    /// Returns the device memory in bytes that [`run_into`](Self::run_into) allocates, tables included.
    pub fn scratch_bytes_into(&self, input: BaseShape, output: BaseShape) -> usize {
        let copy_bytes = if self.reverses_input_first(input.shape.rows < output.shape.rows) {
            input.to_dense(output.shape.layout).span_bytes::<B>()
        } else {
            0
        };
        copy_bytes.saturating_add(self.table_bytes(input.shape.rows, output))
    }

    fn table_bytes(&self, input_rows: usize, output: BaseShape) -> usize {
        let cached = self.get_schedule(input_rows, &self.tiling(output));
        cached.schedule.tables.byte_len()
    }

    /// Returns whether the transform includes a bit reversal. Butterflies in place turn each order into
    /// the other, so equal orders need one.
    fn needs_bit_reversal(&self) -> bool {
        self.parameters.input_order == self.parameters.output_order
    }

    /// Returns whether the bit reversal is a separate pass over the input. From natural to natural order
    /// that is cheaper if the input `is_padded`, and therefore smaller than the output.
    fn reverses_input_first(&self, is_padded: bool) -> bool {
        is_padded && self.needs_bit_reversal() && self.parameters.input_order == Order::Natural
    }

    /// Returns whether an in-place transform of `matrix` has a pass that cannot run in place.
    fn needs_work_matrix(&self, matrix: BaseShape) -> bool {
        self.needs_bit_reversal() && {
            let cached = self.get_schedule(matrix.shape.rows, &self.tiling(matrix));
            cached.schedule.passes.len() > 1
        }
    }

    fn tiling(&self, output: BaseShape) -> Tiling {
        Tiling::new::<B>(&self.device, self.parameters.log_len, output)
    }

    /// Returns the schedule for an input of `input_rows` rows, and creates it on first use.
    fn get_schedule(&self, input_rows: usize, tiling: &Tiling) -> Arc<CachedSchedule<B>> {
        let log_padding = tiling.log_len.saturating_sub(input_rows.max(1).ilog2());
        let key = ScheduleKey {
            log_padding,
            log_inner_columns: tiling.log_inner_columns,
            log_radix: tiling.log_radix,
            fuses_passes: tiling.fuses_passes,
            uses_small_kernel: tiling.uses_small_kernel,
        };
        let mut schedules = self.schedules.lock();
        let cached = schedules.entry(key).or_insert_with(|| {
            let mut parameters = self.parameters;
            if self.reverses_input_first(log_padding > 0) {
                parameters.input_order = Order::BitReversed;
            }
            Arc::new(CachedSchedule {
                schedule: Schedule::new(&parameters, log_padding, tiling),
                last_launches: Mutex::default(),
            })
        });
        cached.clone()
    }

    /// Enqueues all passes. Without a `source`, `target` is transformed in place, which requires a `work`
    /// matrix of the same dimensions if [`needs_work_matrix`](Self::needs_work_matrix).
    ///
    /// # Panics
    /// Panics if the dimensions of the matrices do not match each other and the transform.
    fn run_passes(
        &self,
        source: Option<BaseMatrix<'_, B>>,
        work: Option<BaseMatrixMut<'_, B>>,
        target: BaseMatrixMut<'_, B>,
    ) -> Result<()> {
        let target_shape = target.base_shape();
        if target_shape.shape.is_empty() {
            return Ok(());
        }
        let shapes = PassMatrices {
            source: source.map_or(target_shape, |source| source.base_shape()),
            work: work.as_ref().map_or(target_shape, |work| work.base_shape()),
            target: target_shape,
        };
        shapes.assert_compatible(self.parameters.log_len);
        let tiling = self.tiling(target_shape);
        let cached = self.get_schedule(shapes.source.shape.rows, &tiling);
        let tables = cached.schedule.tables.get_or_fill(&self.device)?;

        let launcher = target.device().launcher();
        let twiddle_tables = launcher.input(tables.view())?;
        let target = launcher.output(target.elements())?;
        let addresses = PassMatrices {
            source: match source {
                Some(source) => GlobalMut::at(launcher.input(source.elements())?.address()),
                None => target,
            },
            work: work.map_or(Ok(target), |work| launcher.output(work.elements()))?,
            target,
        };
        let context = LaunchContext {
            passes: &cached.schedule.passes,
            tiling: &tiling,
            twiddle_tables,
            roots: &self.parameters.roots,
            shapes,
        };
        let launches = cached.get_launches(&self.device, &context);
        for launch in &launches[1..] {
            launch.preload(&launcher)?;
        }
        for launch in &*launches {
            // SAFETY: the launches were prepared for `shapes` and these tables, `launcher` borrows the
            // matrices and the tables, and the loop enqueues every launch in order.
            unsafe { launch.enqueue(&launcher, addresses)? };
        }
        Ok(())
    }
}

impl<B: TransformField> CachedSchedule<B> {
    /// Returns the launches for `context`, reusing those of the last call if its shapes were the same.
    fn get_launches(
        &self,
        device: &Device,
        context: &LaunchContext<'_, B>,
    ) -> Arc<[PreparedLaunch<B>]> {
        let mut last = self.last_launches.lock();
        last.take_if(|last| last.shapes != context.shapes);
        let cached = last.get_or_insert_with(|| CachedLaunches {
            shapes: context.shapes,
            launches: prepare_launches(device, context).into(),
        });
        cached.launches.clone()
    }
}
