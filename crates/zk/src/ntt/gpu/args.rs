//! Lowers pass plans to kernel arguments: register windows, exchanges and each register's offsets.

use super::plan::{PassPlan, StepPlan, TwiddlePlan};
use super::tiling::{LOG_WARP_SIZE, Tiling};
use crate::ntt::base_matrix::BaseShape;
use crate::ntt::parameters::TransformField;
use cyclotome_kernels::zk::ntt::{
    BitField, BlockMapping, MAX_OFFSETS, MAX_PASSES, MAX_STEPS, MatrixDescriptor, OffsetPair, Pass,
    PassSemaphore, PassStep, PassesArgs, RadixStep, RegisterExchange, RegisterWindow, Tile,
    Twiddles,
};
use cyclotome_math::ntt::{ButterflyRoots, MAX_RADIX};
use cyclotome_simt::{Global, GlobalMut};

/// One value for each matrix of a transform. The first pass reads `source`, the last pass writes
/// `target`, and `work` holds the data between passes. They need not be distinct.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct PassMatrices<T> {
    pub source: T,
    pub work: T,
    pub target: T,
}

impl<T: Copy> PassMatrices<T> {
    /// Returns the value for the matrix that pass `pass_index` reads.
    pub fn input_of(&self, pass_index: usize) -> T {
        if pass_index == 0 {
            self.source
        } else {
            self.work
        }
    }

    /// Returns the value for the matrix that a pass writes.
    pub fn output_of(&self, is_last_pass: bool) -> T {
        if is_last_pass { self.target } else { self.work }
    }
}

impl PassMatrices<BaseShape> {
    /// Asserts that a transform of 2^`log_len` points stays within all three matrices.
    pub fn assert_compatible(&self, log_len: u32) {
        let Self {
            source,
            work,
            target,
        } = self;
        let columns = |matrix: &BaseShape| (matrix.shape.columns, matrix.degree);
        assert!(columns(source) == columns(target) && columns(work) == columns(target));
        assert!(target.shape.rows == 1 << log_len && work.shape.rows == target.shape.rows);
        assert!(source.shape.rows.is_power_of_two() && source.shape.rows <= target.shape.rows);
    }
}

/// Everything but the matrices' addresses that the arguments of a transform's launches depend on.
pub(super) struct LaunchContext<'a, B: TransformField> {
    pub passes: &'a [PassPlan],
    pub tiling: &'a Tiling,
    /// The buffer to which the offsets in `passes` refer.
    pub twiddle_tables: Global<B>,
    pub roots: &'a ButterflyRoots<B>,
    pub shapes: PassMatrices<BaseShape>,
}

/// Describes the columns from `first_column` on of a matrix at address zero, whose row index starts at
/// bit `row_offset` of the position.
fn describe_matrix<B>(
    BaseShape { shape, degree }: BaseShape,
    first_column: usize,
    row_offset: u32,
    is_bit_reversed: bool,
) -> MatrixDescriptor<B> {
    // The stride of a matrix with a single row or column is unused, and may be arbitrarily large.
    let to_bytes = |element_count: usize| element_count.wrapping_mul(degree * size_of::<B>());
    MatrixDescriptor {
        start: GlobalMut::at(0).add(first_column * shape.column_step()),
        column_stride_bytes: to_bytes(shape.column_step()) as u64,
        log_degree: degree.ilog2(),
        row_bits: BitField::new(row_offset, shape.rows.ilog2()),
        row_stride_bytes: to_bytes(shape.row_step()) as u32,
        offset_list: 0,
        is_bit_reversed,
    }
}

/// A register window within a tile, and the step that runs in it.
struct StepLayout<'a> {
    /// The lowest of the tile's row bits that the window covers.
    row_offset: u32,
    reverses_threads: bool,
    /// `None` for a window that only coalesces the loads or stores.
    step: Option<&'a StepPlan>,
}

impl StepLayout<'_> {
    fn without_step(row_offset: u32, reverses_threads: bool) -> Self {
        Self {
            row_offset,
            reverses_threads,
            step: None,
        }
    }

    fn window(&self, tile: &Tile) -> RegisterWindow {
        RegisterWindow {
            bits: BitField::new(
                tile.thread_rows.offset() + self.row_offset,
                tile.log_rows() - tile.thread_rows.width(),
            ),
            reverses_threads: self.reverses_threads,
        }
    }

    /// Returns a function from a register to its tile index, relative to that of the first register.
    /// `select_rows` chooses between the step's inputs and outputs.
    fn register_indices(
        &self,
        tile: &Tile,
        select_rows: fn(&StepPlan) -> &[u32; MAX_RADIX],
    ) -> impl Fn(usize) -> u32 {
        let (window, rows) = (self.window(tile).bits, self.step.map(select_rows));
        move |register| {
            let row = rows.map_or(register as u32 % window.value_count(), |rows| {
                rows[register]
            });
            row << window.offset()
        }
    }

    fn twiddles(&self) -> &[TwiddlePlan] {
        self.step.map_or(&[], |step| &step.twiddles)
    }

    fn output_factors(&self) -> Option<&TwiddlePlan> {
        self.step?.output_factors.as_ref()
    }

    /// Returns the number of kernel steps: one per table of factors, and at least one.
    fn kernel_step_count(&self) -> usize {
        self.twiddles().len().max(1) + usize::from(self.output_factors().is_some())
    }
}

/// Returns the windows of `pass`: one per step, and one more at either end at which a warp would
/// otherwise access partial sectors.
fn lay_out_steps<'a>(pass: &'a PassPlan, tiling: &Tiling, tile: &Tile) -> Vec<StepLayout<'a>> {
    let first_row_bit = if pass.range.needs_top_bits() {
        0
    } else {
        tile.lower_rows.width()
    };
    let layouts = pass.steps.iter().map(|step| StepLayout {
        row_offset: step.window_offset - pass.range.bits.offset() + first_row_bit,
        reverses_threads: false,
        step: Some(step),
    });
    let mut layouts: Vec<_> = layouts.collect();

    let thread_row_bits = tile.thread_rows.width();
    let is_uncoalesced = |log_adjacent_rows: u32| {
        log_adjacent_rows < tiling.log_rows_to_fill(1).min(thread_row_bits)
    };
    // The lowest window that coalesces a whole warp keeps the exchange warp-local.
    let coalesced_offset =
        thread_row_bits.min(LOG_WARP_SIZE.saturating_sub(tiling.log_inner_columns));
    if is_uncoalesced(layouts[0].row_offset) {
        layouts.insert(0, StepLayout::without_step(coalesced_offset, false));
    }
    let last = layouts.len() - 1;
    let last_offset = layouts[last].row_offset;
    if pass.range.reverses_output && thread_row_bits > 0 {
        if last == 0 || is_uncoalesced(thread_row_bits - last_offset) {
            layouts.push(StepLayout::without_step(0, true));
        } else {
            layouts[last].reverses_threads = true;
        }
    } else if is_uncoalesced(last_offset) {
        layouts.push(StepLayout::without_step(coalesced_offset, false));
    }
    layouts
}

/// Builds the arguments of one launch, pass by pass.
pub(super) struct ArgsBuilder<'a, B: TransformField> {
    context: &'a LaunchContext<'a, B>,
    first_column: usize,
    pub args: PassesArgs<B>,
    pub pass_count: usize,
    step_count: usize,
    offset_count: usize,
}

impl<'a, B: TransformField> ArgsBuilder<'a, B> {
    /// Starts a launch without passes for the base-field columns from `first_column` on.
    pub fn new(context: &'a LaunchContext<'a, B>, first_column: usize) -> Self {
        let matrix = describe_matrix(context.shapes.target, 0, 0, false);
        let empty_pass = Pass {
            source: matrix,
            target: matrix,
            source_ready: PassSemaphore::NONE,
            target_ready: PassSemaphore::NONE,
            tile: Tile::default(),
            load_window: BitField::default(),
            first_step: 0,
            last_step: 0,
            idle_blocks: 0,
            uses_streaming_stores: false,
            is_last: false,
        };
        let empty_step = PassStep {
            computation: RadixStep::new(None, 0, 0),
            exchange: RegisterExchange::default(),
        };
        let args = PassesArgs {
            block_mapping: BlockMapping::default(),
            last_column: 0,
            passes: [empty_pass; MAX_PASSES],
            steps: [empty_step; MAX_STEPS],
            offsets: [OffsetPair::default(); MAX_OFFSETS / 2],
            roots: *context.roots,
        };
        Self {
            context,
            first_column,
            args,
            pass_count: 0,
            step_count: 0,
            offset_count: 0,
        }
    }

    /// Appends the context's pass `pass_index`, or returns `false` if the arguments cannot hold it.
    /// Empty arguments hold any pass.
    pub fn try_push_pass(&mut self, pass_index: usize, tile: Tile) -> bool {
        let LaunchContext {
            passes,
            tiling,
            shapes,
            ..
        } = self.context;
        let plan = &passes[pass_index];
        let layouts = lay_out_steps(plan, tiling, &tile);
        let step_count: usize = layouts.iter().map(StepLayout::kernel_step_count).sum();
        let offset_count = (2 * layouts.len()) << tiling.log_radix;
        if self.pass_count == MAX_PASSES
            || self.step_count + step_count > MAX_STEPS
            || self.offset_count + offset_count > MAX_OFFSETS
        {
            return false;
        }

        let is_last = pass_index == passes.len() - 1;
        let (input, output) = (shapes.input_of(pass_index), shapes.output_of(is_last));
        // The position bits that a zero-padded source lacks are those that the steps do not transform.
        let log_padding = tiling.log_len - input.shape.rows.ilog2();
        let row_offset = if plan.range.is_ascending {
            log_padding
        } else {
            0
        };
        let mut source = describe_matrix(input, self.first_column, row_offset, false);
        let mut target = describe_matrix(output, self.first_column, 0, plan.range.reverses_output);
        let load_index = layouts[0].register_indices(&tile, |step| &step.input_rows);
        let store_index =
            layouts[layouts.len() - 1].register_indices(&tile, |step| &step.output_rows);
        source.offset_list =
            self.push_offsets(|register| source.row(tile.position(load_index(register))));
        target.offset_list =
            self.push_offsets(|register| target.row(tile.position(store_index(register))));

        let first_step = self.step_count as u32;
        for (index, layout) in layouts.iter().enumerate() {
            for twiddles in layout.twiddles().iter().skip(1) {
                self.push_step(Some(twiddles), 0);
            }
            self.push_step(
                layout.twiddles().first(),
                layout.step.map_or(0, |step| step.stages),
            );
            if let Some(factors) = layout.output_factors() {
                self.push_step(Some(factors), 0);
            }
            if let Some(next) = layouts.get(index + 1) {
                self.args.steps[self.step_count - 1].exchange =
                    self.build_exchange(&tile, layout, next);
            }
        }
        self.args.passes[self.pass_count] = Pass {
            source,
            target,
            tile,
            load_window: layouts[0].window(&tile).bits,
            first_step,
            last_step: self.step_count as u32 - 1,
            is_last,
            ..self.args.passes[self.pass_count]
        };
        self.pass_count += 1;
        true
    }

    /// Appends a list with `offset_of(register)` for each register, and returns the index of its first pair.
    fn push_offsets(&mut self, offset_of: impl Fn(usize) -> u32) -> u32 {
        let (start, len) = (self.offset_count, 1 << self.context.tiling.log_radix);
        let pairs = &mut self.args.offsets[start / 2..(start + len) / 2];
        for (index, pair) in pairs.iter_mut().enumerate() {
            *pair = OffsetPair([offset_of(2 * index), offset_of(2 * index + 1)]);
        }
        self.offset_count += len;
        start as u32 / 2
    }

    fn push_step(&mut self, twiddles: Option<&TwiddlePlan>, stages: u32) {
        let twiddles = twiddles.map(|plan| Twiddles {
            table: self.context.twiddle_tables.add(plan.offset),
            row_bits: plan.row_bits,
            scales_first_register: plan.scales_first_register,
        });
        self.args.steps[self.step_count].computation =
            RadixStep::new(twiddles, stages, self.context.tiling.log_radix);
        self.step_count += 1;
    }

    /// Appends the offset lists of the exchange from window `old` to window `new`, and returns it.
    fn build_exchange(
        &mut self,
        tile: &Tile,
        old: &StepLayout<'_>,
        new: &StepLayout<'_>,
    ) -> RegisterExchange {
        let tiling = self.context.tiling;
        let byte_offset =
            |index| tile.shared_index(index, tiling.log_radix) * size_of::<B>() as u32;
        let store_index = old.register_indices(tile, |step| &step.output_rows);
        let load_index = new.register_indices(tile, |step| &step.input_rows);
        let offset_lists = self.push_offsets(|register| byte_offset(store_index(register)));
        self.push_offsets(|register| byte_offset(load_index(register)));
        // The number of the thread index's row bits whose meaning differs between the windows.
        let changed_bits = if new.reverses_threads {
            tile.thread_rows.width()
        } else {
            old.row_offset.max(new.row_offset)
        };
        RegisterExchange {
            offset_lists,
            window: new.window(tile),
            is_warp_local: tiling.log_inner_columns + changed_bits <= LOG_WARP_SIZE,
        }
    }
}
