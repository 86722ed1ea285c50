//! Fused evaluation of arithmetic expressions on each row of some matrices.
//!
//! Build the expressions in a [`Graph`], compile them once, and run the [`Program`] on any device. A run
//! makes one pass over the rows, without intermediate vectors.
//!
//! # Examples
//! ```
//! use cyclotome_runtime::{Buffer, Device};
//! use cyclotome_zk::expression::{Graph, Input, Inputs};
//! use cyclotome_zk::field::Goldilocks;
//!
//! // output[i] = values[i + 1]^2 - parameter·values[i]
//! let graph = Graph::new();
//! let (current, next) = (graph.column(0, 0), graph.column(1, 0));
//! let program = graph.compile(&[next * next - graph.parameter(0) * current])?;
//!
//! let device = Device::best()?;
//! let values = Buffer::from_slice(&device, &[3, 5, 4].map(Goldilocks::new))?;
//! let mut output = Buffer::zeroed(&device, 3)?;
//! let matrices = [Input::new(&values), Input::new(&values).shifted(1)];
//! program.run(Inputs::new(&matrices).with_parameters(&[Goldilocks::new(2)]), &mut output)?;
//! assert_eq!(output.to_vec()?, [25 - 6, 16 - 10, 9 - 8].map(Goldilocks::new));
//! # Ok::<(), cyclotome_zk::Error>(())
//! ```

mod compile;
mod cpu;
mod gpu;
mod graph;
mod inputs;
mod program;

pub(crate) use compile::Node;
pub use graph::{Expression, Graph};
pub use inputs::{Input, Inputs};
pub use program::Program;

use crate::error::check_shape;
use crate::{Result, StarkField};
use cyclotome_kernels::zk::expression::WEIGHT_BYTES;
use cyclotome_math::field::Field;
use cyclotome_runtime::{Device, MatrixViewMut, Shape, ViewMut};
use inputs::Evaluation;

impl<F: StarkField> Program<F> {
    /// Returns the number of results.
    pub fn results(&self) -> usize {
        self.result_count
    }

    /// Evaluates the program for each row of `output`, and writes result j to column j.
    ///
    /// # Errors
    /// - [`Error::NoSuchColumn`] if the program reads an input or a column that `inputs` lacks.
    /// - [`Error::NoPeriod`] if an input's height does not divide the output's.
    /// - [`Error::NotPowerOfTwo`] if the order is bit-reversed and a height is not a power of two.
    /// - [`Error::ProgramTooLarge`] if there are more than 16 inputs.
    /// - [`Error::Runtime`] if `output` does not have one column for each result, if a parameter is missing,
    ///   if an input is on another device, or if the device fails or is out of memory.
    ///
    /// [`Error::NoSuchColumn`]: crate::Error::NoSuchColumn
    /// [`Error::NoPeriod`]: crate::Error::NoPeriod
    /// [`Error::NotPowerOfTwo`]: crate::Error::NotPowerOfTwo
    /// [`Error::ProgramTooLarge`]: crate::Error::ProgramTooLarge
    /// [`Error::Runtime`]: crate::Error::Runtime
    pub fn run<'a>(
        &self,
        inputs: Inputs<'_, F>,
        output: impl Into<MatrixViewMut<'a, F>>,
    ) -> Result<()> {
        let output = output.into();
        check_shape(
            "number of columns",
            self.result_count,
            output.shape().columns,
        )?;
        F::run_program(self, inputs, None, output)
    }

    /// Evaluates the program for each row, and writes Σ `weights[j]`·result_j to `output`.
    ///
    /// `E` is `F` or its extension.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`](crate::Error::Runtime) unless there is one weight for each result. The
    /// other errors are those of [`run`](Self::run).
    pub fn run_weighted<'a, E: Field<Base = F>>(
        &self,
        inputs: Inputs<'_, F>,
        weights: &[E],
        output: impl Into<ViewMut<'a, E>>,
    ) -> Result<()> {
        const { assert!(size_of::<E>() <= WEIGHT_BYTES) };
        check_shape("number of weights", self.result_count, weights.len())?;
        let output = output.into();
        let shape = Shape::row_major(output.len(), E::DEGREE);
        let output = MatrixViewMut::new(output.cast()?, shape)?;
        F::run_program(self, inputs, Some(bytemuck::cast_slice(weights)), output)
    }

    /// Returns an upper bound on the temporary device memory of a run with `rows` output rows, in bytes.
    pub fn scratch_bytes(&self, device: &Device, rows: usize) -> usize {
        F::program_scratch_bytes(self, device, rows)
    }

    pub(crate) fn scratch_bytes_impl(&self, device: &Device, rows: usize) -> usize {
        if device.is_cpu() {
            0
        } else {
            gpu::scratch_bytes(self, device, rows)
        }
    }

    /// Implements [`run`](Self::run) or, with `weights`, [`run_weighted`](Self::run_weighted).
    pub(crate) fn run_impl(
        &self,
        inputs: Inputs<'_, F>,
        weights: Option<&[F]>,
        output: MatrixViewMut<'_, F>,
    ) -> Result<()> {
        let (rows, instructions) = (output.shape().rows, self.instructions.len());
        let _span = tracing::debug_span!("run_program", rows, instructions).entered();
        let Some(evaluation) = Evaluation::new(self, inputs, weights, output.view())? else {
            return Ok(());
        };
        if output.device().is_cpu() {
            cpu::evaluate(&evaluation, output);
            Ok(())
        } else {
            // SAFETY: `evaluation` is the unmodified result of `Evaluation::new` for `output`.
            unsafe { gpu::evaluate(&evaluation, output) }
        }
    }
}
