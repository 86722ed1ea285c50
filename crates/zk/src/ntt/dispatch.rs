//! Validates the arguments of each operation, and dispatches it to the CPU or GPU back end.
//!
//! This code is generic over the base field only, and only [`ops`](super::ops) instantiates it.

use super::base_matrix::{BaseMatrix, BaseMatrixMut, BaseShape, ScratchMatrix};
use super::cpu::{self, CpuTransform};
use super::gpu::{self, GpuTransform};
use super::order::Order;
use super::parameters::{NttRequest, TransformField, TransformParameters};
use crate::error::{Error, Result, check_shape, exact_log};
use cyclotome_runtime::{Buffer, Device, Shape};
use std::fmt;
use tracing::debug_span;

/// The state of an [`Ntt`](crate::Ntt).
pub struct NttPlan<B: TransformField> {
    device: Device,
    log_len: u32,
    is_inverse: bool,
    backend: Backend<B>,
}

enum Backend<B: TransformField> {
    Cpu(CpuTransform<B>),
    Gpu(GpuTransform<B>),
}

impl<B: TransformField> NttPlan<B> {
    pub(super) fn new(device: &Device, request: NttRequest<B>) -> Self {
        let parameters = TransformParameters::new(request);
        Self {
            device: device.clone(),
            log_len: request.log_len,
            is_inverse: request.is_inverse,
            backend: if device.is_cpu() {
                Backend::Cpu(CpuTransform::new(parameters))
            } else {
                Backend::Gpu(GpuTransform::new(device, parameters))
            },
        }
    }

    pub(super) fn run(&self, matrix: BaseMatrixMut<'_, B>) -> Result<()> {
        let Shape { rows, columns, .. } = matrix.shape();
        let _span = debug_span!("ntt", rows, columns, is_inverse = self.is_inverse).entered();
        self.check_output(&matrix)?;
        match &self.backend {
            Backend::Cpu(cpu) => {
                cpu.run(rows, matrix);
                Ok(())
            }
            Backend::Gpu(gpu) => gpu.run(matrix),
        }
    }

    pub(super) fn run_into(
        &self,
        input: BaseMatrix<'_, B>,
        mut output: BaseMatrixMut<'_, B>,
    ) -> Result<()> {
        let (
            input_rows,
            Shape {
                rows,
                columns,
                layout,
                ..
            },
        ) = (input.shape().rows, output.shape());
        let _span = debug_span!(
            "ntt_into",
            input_rows,
            rows,
            columns,
            is_inverse = self.is_inverse
        )
        .entered();
        self.check_output(&output)?;
        self.device.check_same(input.device())?;
        check_row_stride::<B>(input.base_shape())?;
        check_shape("number of columns", input.shape().columns, columns)?;
        if self.is_inverse || input_rows > rows {
            check_shape("number of rows", rows, input_rows)?;
        }
        exact_log("the number of coefficients", input_rows)?;

        if !needs_transposition(input.shape(), output.shape()) {
            match &self.backend {
                Backend::Cpu(cpu) => cpu.run_into(input, output),
                Backend::Gpu(gpu) => gpu.run_into(input, output),
            }
        } else if input_rows == rows {
            output.reborrow().copy_from(input)?;
            self.run(output)
        } else {
            let mut transposed =
                ScratchMatrix::new(output.device(), input.base_shape().to_dense(layout))?;
            transposed.view_mut()?.copy_from(input)?;
            self.run_into(transposed.view()?, output)
        }
    }

    pub(super) fn scratch_bytes(&self, matrix: BaseShape) -> usize {
        match &self.backend {
            Backend::Cpu(_) => 0,
            Backend::Gpu(gpu) => gpu.scratch_bytes(matrix),
        }
    }

    pub(super) fn scratch_bytes_into(&self, input: BaseShape, output: BaseShape) -> usize {
        let transposed_bytes = if !needs_transposition(input.shape, output.shape) {
            0
        } else if input.shape.rows >= output.shape.rows {
            return self.scratch_bytes(output);
        } else {
            input.to_dense(output.shape.layout).span_bytes::<B>()
        };
        match &self.backend {
            Backend::Cpu(_) => transposed_bytes,
            Backend::Gpu(gpu) => {
                transposed_bytes.saturating_add(gpu.scratch_bytes_into(input, output))
            }
        }
    }

    fn check_output(&self, output: &BaseMatrixMut<'_, B>) -> Result<()> {
        self.device.check_same(output.device())?;
        check_row_stride::<B>(output.base_shape())?;
        check_shape("number of rows", 1 << self.log_len, output.shape().rows)
    }
}

impl<B: TransformField> fmt::Debug for NttPlan<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let direction = if self.is_inverse {
            "inverse"
        } else {
            "forward"
        };
        let (log_len, field, device) = (self.log_len, B::NAME, self.device.id());
        write!(
            f,
            "Ntt({direction}, 2^{log_len} points of {field} on {device})"
        )
    }
}

/// The state of an [`Lde`](crate::Lde): an inverse transform and a forward transform on the same device.
#[derive(Debug)]
pub struct LdePlan<B: TransformField> {
    pub(super) interpolation: NttPlan<B>,
    pub(super) evaluation: NttPlan<B>,
}

impl<B: TransformField> LdePlan<B> {
    pub(super) fn run_into(
        &self,
        input: BaseMatrix<'_, B>,
        mut output: BaseMatrixMut<'_, B>,
    ) -> Result<()> {
        let (input_rows, Shape { rows, columns, .. }) = (input.shape().rows, output.shape());
        let _span = debug_span!("lde", input_rows, rows, columns).entered();
        self.evaluation.check_output(&output)?;
        output.device().check_same(input.device())?;
        check_shape(
            "number of rows",
            1 << self.interpolation.log_len,
            input_rows,
        )?;
        check_shape("number of columns", input.shape().columns, columns)?;

        if let Backend::Cpu(evaluation) = &self.evaluation.backend {
            // The first rows of the output hold the coefficients.
            let coefficients = output.reborrow().first_rows(input_rows)?;
            self.interpolation.run_into(input, coefficients)?;
            evaluation.run(input_rows, output);
            return Ok(());
        }
        let batch = self.coefficient_batch(input.base_shape(), output.base_shape());
        let mut scratch = ScratchMatrix::new(output.device(), batch)?;
        for columns in input.base_shape().column_batches(batch) {
            let mut coefficients = scratch.view_mut()?.columns(0..columns.len())?;
            self.interpolation
                .run_into(input.columns(columns.clone())?, coefficients.reborrow())?;
            self.evaluation
                .run_into(coefficients.view(), output.reborrow().columns(columns)?)?;
        }
        Ok(())
    }

    pub(super) fn scratch_bytes_into(&self, input: BaseShape, output: BaseShape) -> usize {
        if self.evaluation.device.is_cpu() {
            return 0;
        }
        let batch = self.coefficient_batch(input, output);
        let [input, output] =
            [input, output].map(|matrix| matrix.with_columns(batch.shape.columns));
        batch
            .span_bytes::<B>()
            .saturating_add(self.interpolation.scratch_bytes_into(input, batch))
            .saturating_add(self.evaluation.scratch_bytes_into(batch, output))
    }

    /// Returns the shape of the scratch matrix that holds the coefficients of a batch of columns.
    fn coefficient_batch(&self, input: BaseShape, output: BaseShape) -> BaseShape {
        input
            .to_dense(output.shape.layout)
            .batch_shape::<B>(&self.evaluation.device)
    }
}

/// Bit-reverses the rows of `matrix`, whose row count the caller has validated.
pub(super) fn bit_reverse<B: TransformField>(matrix: BaseMatrixMut<'_, B>) -> Result<()> {
    let Shape { rows, columns, .. } = matrix.shape();
    let _span = debug_span!("bit_reverse", rows, columns).entered();
    check_row_stride::<B>(matrix.base_shape())?;
    if matrix.device().is_cpu() {
        cpu::bit_reverse(matrix);
        Ok(())
    } else {
        gpu::bit_reverse(matrix)
    }
}

/// Writes the rows of `input`, whose row count the caller has validated, to `output` in bit-reversed order.
pub(super) fn bit_reverse_into<B: TransformField>(
    input: BaseMatrix<'_, B>,
    mut output: BaseMatrixMut<'_, B>,
) -> Result<()> {
    let Shape { rows, columns, .. } = input.shape();
    let _span = debug_span!("bit_reverse_into", rows, columns).entered();
    check_row_stride::<B>(input.base_shape())?;
    check_row_stride::<B>(output.base_shape())?;
    check_shape("number of rows", rows, output.shape().rows)?;
    check_shape("number of columns", columns, output.shape().columns)?;
    if output.device().is_cpu() || needs_transposition(input.shape(), output.shape()) {
        output.reborrow().copy_from(input)?;
        bit_reverse(output)
    } else {
        gpu::bit_reverse_into(input, output)
    }
}

/// Returns `first`·`ratio`^i for i < 2^`log_len`, in `order`.
pub(super) fn compute_powers<B: TransformField>(
    device: &Device,
    first: B,
    ratio: B,
    log_len: u32,
    order: Order,
) -> Result<Buffer<B>> {
    let _span = debug_span!("powers", log_len).entered();
    let mut table = Buffer::for_overwrite(device, 1 << log_len)?;
    if device.is_cpu() {
        cpu::fill_powers(table.view_mut().host_slice_mut(), first, ratio, order);
    } else {
        gpu::fill_powers(table.view_mut(), first, ratio, order)?;
    }
    Ok(table)
}

/// Returns whether the layouts differ. A single column is the same in both.
fn needs_transposition(input: Shape, output: Shape) -> bool {
    input.layout != output.layout && input.columns > 1
}

/// Rejects a row stride of 4 GiB or more, since kernels hold it in 32 bits. The CPU has the same limit, so
/// that all devices accept the same matrices.
fn check_row_stride<B>(BaseShape { shape, degree }: BaseShape) -> Result<()> {
    let bytes = shape.row_step().saturating_mul(degree * size_of::<B>());
    if shape.rows <= 1 || u32::try_from(bytes).is_ok() {
        Ok(())
    } else {
        Err(Error::RowTooLong { bytes })
    }
}
