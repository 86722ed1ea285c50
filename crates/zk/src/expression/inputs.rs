//! The inputs of a program, and their validation.

use super::program::{ColumnId, Program};
use crate::error::{check_shape, exact_log};
use crate::{Error, Order, Result, StarkField};
use cyclotome_kernels::zk::expression::WEIGHT_BYTES;
use cyclotome_math::expression::{MAX_MATRICES, RowMap};
use cyclotome_runtime::MatrixView;

/// An input matrix of a [`Program`]. If it has fewer rows than the output, they repeat periodically.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a, F> {
    pub(super) matrix: MatrixView<'a, F>,
    shift: usize,
}

impl<'a, F: StarkField> Input<'a, F> {
    /// Creates an input that provides row i of `matrix` for output row i.
    pub fn new(matrix: impl Into<MatrixView<'a, F>>) -> Self {
        Self {
            matrix: matrix.into(),
            shift: 0,
        }
    }

    /// Sets the row offset: output row i reads row i + `shift`, modulo the height and in natural order.
    #[must_use]
    #[doc(alias = "rotation")]
    pub fn shifted(self, shift: usize) -> Self {
        Self { shift, ..self }
    }

    pub(super) fn row_map(&self) -> RowMap {
        let rows = self.matrix.shape().rows.max(1);
        RowMap {
            rows,
            shift: self.shift % rows,
        }
    }
}

/// The matrices, parameters and row order for one run of a [`Program`].
#[derive(Clone, Copy, Debug)]
pub struct Inputs<'a, F> {
    matrices: &'a [Input<'a, F>],
    parameters: &'a [F],
    order: Order,
}

impl<'a, F: StarkField> Inputs<'a, F> {
    /// Creates the inputs from up to 16 `matrices`, in natural order and without parameters.
    pub fn new(matrices: &'a [Input<'a, F>]) -> Self {
        Self {
            matrices,
            parameters: &[],
            order: Order::Natural,
        }
    }

    /// Sets the values of [`Graph::parameter`](super::Graph::parameter). Surplus values are ignored.
    #[must_use]
    pub fn with_parameters(self, parameters: &'a [F]) -> Self {
        Self { parameters, ..self }
    }

    /// Sets the row order of all matrices and of the output. Shifts and periods still refer to natural order.
    #[must_use]
    pub fn in_order(self, order: Order) -> Self {
        Self { order, ..self }
    }
}

/// A program with inputs that have been validated for one non-empty output.
pub(super) struct Evaluation<'a, F> {
    pub program: &'a Program<F>,
    pub matrices: &'a [Input<'a, F>],
    /// The constants, followed by the parameters.
    pub scalars: Vec<F>,
    pub is_bit_reversed: bool,
    /// For each result, one coefficient for each output column. Without weights, each result has its own column.
    pub weights: Option<&'a [F]>,
}

impl<'a, F: StarkField> Evaluation<'a, F> {
    /// Checks that every operand of `program` exists for every row of `output`, on the same device.
    ///
    /// Returns `None` if `output` is empty.
    ///
    /// # Panics
    /// Panics if the width of `output` does not match `weights`, or the number of results without them.
    pub fn new(
        program: &'a Program<F>,
        inputs: Inputs<'a, F>,
        weights: Option<&'a [F]>,
        output: MatrixView<'_, F>,
    ) -> Result<Option<Self>> {
        let Inputs {
            matrices,
            parameters,
            order,
        } = inputs;
        let (rows, width) = (output.shape().rows, output.shape().columns);
        assert!(weights.map_or(width == program.result_count, |weights| {
            weights.len() == width * program.result_count && width * size_of::<F>() <= WEIGHT_BYTES
        }));
        if matrices.len() > MAX_MATRICES {
            return Err(Error::ProgramTooLarge {
                what: "inputs",
                limit: MAX_MATRICES,
            });
        }
        let parameters = &parameters[..parameters.len().min(program.parameter_count)];
        check_shape(
            "number of parameters",
            program.parameter_count,
            parameters.len(),
        )?;
        for input in matrices {
            output.device().check_same(input.matrix.device())?;
        }
        for &ColumnId { input, column } in &program.columns {
            let shape = matrices.get(input).map(|input| input.matrix.shape());
            if shape.is_none_or(|shape| column >= shape.columns) {
                return Err(Error::NoSuchColumn { input, column });
            }
        }
        if output.shape().is_empty() {
            return Ok(None);
        }
        let is_bit_reversed = order == Order::BitReversed;
        let input_heights = matrices.iter().map(|input| input.matrix.shape().rows);
        for period in input_heights.chain([rows]) {
            if !rows.is_multiple_of(period) {
                return Err(Error::NoPeriod { period, rows });
            }
            if is_bit_reversed {
                exact_log("the number of rows", period)?;
            }
        }
        Ok(Some(Self {
            program,
            matrices,
            scalars: [&program.constants, parameters].concat(),
            is_bit_reversed,
            weights,
        }))
    }
}
