//! Transforms and low-degree extensions of matrices in host memory, in chunks of columns.

use super::pipeline::{CHUNK_BYTES, fit_chunk_size, run_pipeline, zero_copy_chunk_size};
use crate::error::{check_shape, exact_log};
use crate::{DeviceField, DevicePrimeField, Domain, Error, Lde, Ntt, Order, Result};
use cyclotome_runtime::{
    ChunkSize, Device, Group, HostMatrix, HostMatrixMut, Layout, MatrixView, MatrixViewMut,
    PipelineError, Shape,
};
use tracing::debug_span;

/// The preferred minimum width of a chunk of a row-major matrix. Shorter row segments copy slowly.
const MIN_ROW_SEGMENT_BYTES: usize = 2048;

/// A plan for an [`Ntt`] or an [`Lde`] of matrices in host memory, on a device or a group.
///
/// Like those plans, it caches its twiddle factors. Each device needs enough memory for one column, its
/// result and the scratch memory of their transform. The [module documentation](super) has an example.
#[derive(Debug)]
pub struct Transform<B: DevicePrimeField> {
    group: Group,
    /// The plan of each member.
    plans: Vec<MemberPlan<B>>,
    /// `None` if the input may have any power of two up to `output_rows`.
    input_rows: Option<usize>,
    output_rows: usize,
}

#[derive(Debug)]
enum MemberPlan<B: DevicePrimeField> {
    Ntt(Box<Ntt<B>>),
    Lde(Box<Lde<B>>),
}

impl<B: DevicePrimeField> Transform<B> {
    /// Plans the evaluation on `domain` that [`Ntt::forward`] describes, on `devices`.
    pub fn forward(
        devices: impl Into<Group>,
        domain: &Domain<B>,
        input_order: Order,
        output_order: Order,
    ) -> Self {
        let plan_ntt = |device: &Device| Ntt::forward(device, domain, input_order, output_order);
        Self::from_ntts(devices.into(), None, domain.len(), &plan_ntt)
    }

    /// Plans the interpolation on `domain` that [`Ntt::inverse`] describes, on `devices`.
    pub fn inverse(
        devices: impl Into<Group>,
        domain: &Domain<B>,
        input_order: Order,
        output_order: Order,
    ) -> Self {
        let plan_ntt = |device: &Device| Ntt::inverse(device, domain, input_order, output_order);
        Self::from_ntts(devices.into(), Some(domain.len()), domain.len(), &plan_ntt)
    }

    /// Plans the low-degree extension from `source` to `target` that [`Lde::new`] describes, on `devices`.
    ///
    /// # Errors
    /// Returns [`Error::SmallTarget`] if `target` has fewer points than `source`.
    #[doc(alias("lde", "coset_lde"))]
    pub fn extension(
        devices: impl Into<Group>,
        source: &Domain<B>,
        target: &Domain<B>,
        input_order: Order,
        output_order: Order,
    ) -> Result<Self> {
        let group = devices.into();
        let plans = group.devices().iter().map(|device| {
            let lde = Lde::new(device, source, target, input_order, output_order)?;
            Ok(MemberPlan::Lde(Box::new(lde)))
        });
        Ok(Self {
            plans: plans.collect::<Result<_>>()?,
            group,
            input_rows: Some(source.len()),
            output_rows: target.len(),
        })
    }

    fn from_ntts(
        group: Group,
        input_rows: Option<usize>,
        output_rows: usize,
        plan_ntt: &dyn Fn(&Device) -> Ntt<B>,
    ) -> Self {
        let plans = group.devices().iter().map(plan_ntt).map(Box::new);
        Self {
            plans: plans.map(MemberPlan::Ntt).collect(),
            group,
            input_rows,
            output_rows,
        }
    }

    /// Transforms each column of `matrix` in place. An extension must be between domains of equal size.
    ///
    /// # Errors
    /// - [`Error::Runtime`] if `matrix` has the wrong number of rows, a device fails, or a single column
    ///   does not fit in a device's memory.
    /// - [`Error::PartialTransform`], with such an error as its cause, if some columns were finished
    ///   before it. It lists them.
    ///
    /// After running out of memory, every unfinished column still holds its input. After any other device
    /// failure, the contents of the unfinished columns are unspecified.
    pub fn run<F: DeviceField<Base = B>>(&self, matrix: HostMatrixMut<'_, F>) -> Result<()> {
        let shape = matrix.shape();
        let _span =
            debug_span!("host_transform", rows = shape.rows, columns = shape.columns).entered();
        self.check_shapes(shape, shape)?;
        let chunk_size = |member, column_count| {
            self.chunk_size(
                member,
                column_count,
                [shape; 2],
                size_of::<F>(),
                |plan, [chunk, _]| plan.memory_bytes::<F>(chunk),
            )
        };
        run_pipeline(
            &self.group,
            matrix,
            &chunk_size,
            &|member, stream, chunk| chunk.update_on(stream, |chunk| self.plans[member].run(chunk)),
        )
        .map_err(attach_finished_columns)
    }

    /// Transforms each column of `input` into the same column of `output`, which may have another layout.
    ///
    /// As in [`Ntt::run_into`], a forward transform accepts fewer coefficients than points.
    ///
    /// # Errors
    /// - [`Error::Runtime`] if a matrix has the wrong dimensions, a device fails, or a single column does
    ///   not fit in a device's memory. In the last two cases, the contents of `output` are unspecified.
    /// - [`Error::NotPowerOfTwo`] if the row count of `input` is not a power of two.
    pub fn run_into<F: DeviceField<Base = B>>(
        &self,
        input: HostMatrix<'_, F>,
        output: HostMatrixMut<'_, F>,
    ) -> Result<()> {
        let shapes = [input.shape(), output.shape()];
        let Shape { rows, columns, .. } = output.shape();
        let _span = debug_span!("host_transform_into", rows, columns).entered();
        self.check_shapes(shapes[0], shapes[1])?;
        let chunk_size = |member, column_count| {
            self.chunk_size(
                member,
                column_count,
                shapes,
                size_of::<F>(),
                MemberPlan::memory_bytes_into::<F>,
            )
        };
        run_pipeline(&self.group, (input, output), &chunk_size, &|member,
                                                                  stream,
                                                                  (
            input,
            output,
        )| {
            output.overwrite_on(stream, |output| {
                input.read_on(stream, |input| self.plans[member].run_into(input, output))
            })
        })
        .map_err(|failure| failure.error)
    }

    /// Performs each chunk's shape checks in advance, so that invalid arguments cause no copy or write.
    fn check_shapes(&self, input: Shape, output: Shape) -> Result<()> {
        check_shape("number of rows", self.output_rows, output.rows)?;
        check_shape("number of columns", input.columns, output.columns)?;
        let expected_rows = self.input_rows.unwrap_or(input.rows.min(output.rows));
        check_shape("number of rows", expected_rows, input.rows)?;
        exact_log("the number of coefficients", input.rows).map(drop)
    }

    /// Returns the chunk size for a share of `column_count` columns of an input and an output with
    /// `shapes`. `memory_bytes` returns the device memory that a plan needs for the shapes of a chunk.
    fn chunk_size(
        &self,
        member: usize,
        column_count: usize,
        shapes: [Shape; 2],
        element_bytes: usize,
        memory_bytes: fn(&MemberPlan<B>, [Shape; 2]) -> usize,
    ) -> Result<ChunkSize> {
        let share_shapes = shapes.map(|shape| Shape {
            columns: column_count,
            ..shape
        });
        if let Some(size) =
            zero_copy_chunk_size(&self.group.devices()[member], column_count, &share_shapes)
        {
            return Ok(size);
        }
        let granularity = if shapes.iter().any(|shape| shape.layout == Layout::RowMajor) {
            MIN_ROW_SEGMENT_BYTES.div_ceil(element_bytes)
        } else {
            1
        };
        let max_columns =
            (CHUNK_BYTES / element_bytes / self.output_rows / granularity).max(1) * granularity;
        fit_chunk_size(
            &self.group,
            member,
            column_count.min(max_columns),
            &|columns| {
                let chunk_shapes =
                    shapes.map(|shape| Shape::dense(shape.rows, columns, shape.layout));
                memory_bytes(&self.plans[member], chunk_shapes)
            },
        )
    }
}

/// Converts the failure of an in-place transform to an error that lists the finished columns, if any.
fn attach_finished_columns(PipelineError { error, finished }: PipelineError<Error>) -> Error {
    if finished.is_empty() {
        error
    } else {
        Error::PartialTransform {
            finished_columns: finished,
            cause: Box::new(error),
        }
    }
}

impl<B: DevicePrimeField> MemberPlan<B> {
    /// Transforms `matrix` in place. On the CPU, where it can be the caller's memory, every allocation
    /// precedes the first write, so that a chunk can be retried.
    fn run<F: DeviceField<Base = B>>(&self, matrix: MatrixViewMut<'_, F>) -> Result<()> {
        match self {
            Self::Ntt(ntt) => ntt.run(matrix),
            Self::Lde(lde) => {
                let input = matrix.view().elements().to_buffer()?;
                lde.run_into(MatrixView::new(input.view(), matrix.shape())?, matrix)
            }
        }
    }

    fn run_into<'a, F: DeviceField<Base = B>>(
        &self,
        input: MatrixView<'a, F>,
        output: MatrixViewMut<'a, F>,
    ) -> Result<()> {
        match self {
            Self::Ntt(ntt) => ntt.run_into(input, output),
            Self::Lde(lde) => lde.run_into(input, output),
        }
    }

    /// Returns the device memory that [`run`](Self::run) needs, including the matrix.
    fn memory_bytes<F: DeviceField<Base = B>>(&self, shape: Shape) -> usize {
        match self {
            Self::Ntt(ntt) => shape.span() * size_of::<F>() + ntt.scratch_bytes::<F>(shape),
            Self::Lde(_) => self.memory_bytes_into::<F>([shape; 2]),
        }
    }

    /// Returns the device memory that [`run_into`](Self::run_into) needs, including both matrices.
    fn memory_bytes_into<F: DeviceField<Base = B>>(&self, [input, output]: [Shape; 2]) -> usize {
        let scratch_bytes = match self {
            Self::Ntt(ntt) => ntt.scratch_bytes_into::<F>(input, output),
            Self::Lde(lde) => lde.scratch_bytes_into::<F>(input, output),
        };
        (input.span() + output.span()) * size_of::<F>() + scratch_bytes
    }
}
