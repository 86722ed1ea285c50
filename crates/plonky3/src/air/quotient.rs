//! The quotient polynomial: the random linear combination of the constraints, divided by the vanishing
//! polynomial of the trace domain.
//!
//! It is evaluated on the quotient domain, a coset with `chunk_count` times as many points as the trace
//! has rows. Plonky3 splits that domain into `chunk_count` cosets, the *chunks*. In bit-reversed order each
//! chunk is one contiguous block of rows, on which the vanishing polynomial is constant.

use super::constraints::CompiledConstraints;
use super::inputs::{self, Selector};
use crate::Result;
use crate::pcs::commit::CommittedMatrix;
use crate::pcs::domains::{CHALLENGE_BYTES, Domains, generator_coset, matrix_bytes};
use cyclotome_runtime::{Buffer, Device};
use cyclotome_zk::elementwise::{self, Operand};
use cyclotome_zk::expression::{Input, Inputs, Program};
use cyclotome_zk::{DeviceField, Domain, Lde, Matrix, MatrixView, Order, Shape, StarkField};

/// The maximum degree of the challenge field over the trace field.
const MAX_CHALLENGE_DEGREE: usize = 4;

/// The part of the quotient computation that depends on neither the trace nor the challenge.
#[derive(Debug)]
pub struct QuotientEvaluator<F: StarkField> {
    program: Program<F>,
    domain: Domain<F>,
    selectors: Matrix<F>,
    /// The value of the vanishing polynomial on each block.
    vanishing: Buffer<F>,
    periodic: Option<Matrix<F>>,
    /// Extends committed columns to `domain`, if that is larger than the committed domain.
    trace_lde: Option<Lde<F>>,
    chunks: Vec<QuotientChunk<F>>,
}

#[derive(Debug)]
struct QuotientChunk<F: StarkField> {
    /// The index of the chunk's block of rows: the chunk's index, bit-reversed.
    block_index: usize,
    inverse_vanishing: F,
    /// Extends from the chunk's coset to the committed domain.
    lde: Lde<F>,
}

/// Upper bounds on the device memory of a [`QuotientEvaluator`], in bytes.
pub struct QuotientMemory {
    /// The selectors, and the domain's points while they are computed.
    pub selectors: u128,
    /// The temporary memory of [`QuotientEvaluator::evaluate`].
    pub scratch: u128,
    /// The result of [`QuotientEvaluator::evaluate`], and the LDEs that compute it.
    pub output: u128,
}

impl QuotientMemory {
    /// Computes the bounds for traces of `trace_widths`, and a program that needs `program_scratch_bytes`.
    pub fn estimate<F: StarkField>(
        domains: &Domains<F>,
        trace_widths: &[usize],
        chunk_count: usize,
        program_scratch_bytes: usize,
    ) -> Self {
        let len = domains.trace.len() * chunk_count;
        let extended_trace =
            |&width: &usize| matrix_bytes::<F>(len, width) + domains.lde_scratch_bytes(width);
        let extended_traces = if len > domains.extended.len() {
            trace_widths.iter().map(extended_trace).sum()
        } else {
            0
        };
        let chunk = domains.extended.len() as u128 * CHALLENGE_BYTES
            + domains.lde_scratch_bytes(MAX_CHALLENGE_DEGREE);
        Self {
            selectors: matrix_bytes::<F>(len, Selector::COUNT + 1),
            scratch: extended_traces
                + program_scratch_bytes as u128
                + len as u128 * CHALLENGE_BYTES,
            output: chunk_count as u128 * chunk,
        }
    }
}

impl<F: StarkField> QuotientEvaluator<F> {
    /// Computes the selectors, the periodic columns and the vanishing polynomial on `device`.
    pub fn new(
        device: &Device,
        domains: &Domains<F>,
        constraints: CompiledConstraints<F>,
    ) -> Result<Self> {
        let (height, chunk_count) = (domains.trace.len(), constraints.chunk_count);
        let domain = generator_coset::<F>(height * chunk_count)?;
        let new_lde = |source: &Domain<F>, target: &Domain<F>| {
            Lde::new(
                device,
                source,
                target,
                Order::BitReversed,
                Order::BitReversed,
            )
        };

        let (mut vanishing, mut chunks) = (vec![F::ZERO; chunk_count], Vec::new());
        for index in 0..chunk_count {
            let block_index = index
                .reverse_bits()
                .unbounded_shr(usize::BITS - chunk_count.ilog2());
            vanishing[block_index] = domain.point(index).pow(height as u64) - F::ONE;
            chunks.push(QuotientChunk {
                block_index,
                inverse_vanishing: vanishing[block_index].inverse_or_zero(),
                lde: new_lde(&domain.coset(index, chunk_count)?, &domains.extended)?,
            });
        }
        let trace_lde = if domain.len() > domains.extended.len() {
            Some(new_lde(&generator_coset(height)?, &domain)?)
        } else {
            None
        };
        Ok(Self {
            periodic: evaluate_periodic_columns(device, &constraints, height)?,
            selectors: evaluate_selectors(device, &domains.trace, &domain)?,
            vanishing: Buffer::from_slice(device, &vanishing)?,
            program: constraints.program,
            trace_lde,
            chunks,
            domain,
        })
    }

    /// Returns the LDE of each quotient chunk, as `E::DEGREE` adjacent columns over the base field.
    ///
    /// The constraints are combined by Horner's rule in `alpha`, so the first has the highest power.
    pub fn evaluate<E: DeviceField<Base = F>>(
        &self,
        trace: &CommittedMatrix<F>,
        preprocessed: Option<&CommittedMatrix<F>>,
        public_values: &[F],
        alpha: E,
    ) -> Result<Matrix<F>> {
        let (device, chunk_count) = (self.vanishing.device(), self.chunks.len());
        let _span =
            tracing::debug_span!("quotient", len = self.domain.len(), chunk_count).entered();
        let mut numerator = self.combine_constraints(trace, preprocessed, public_values, alpha)?;

        let height = self.domain.len() / chunk_count;
        let shape = Shape::column_major(trace.values.rows(), chunk_count * E::DEGREE);
        let mut output = Matrix::for_overwrite(device, shape)?;
        for (index, chunk) in self.chunks.iter().enumerate() {
            let block = numerator
                .slice_mut(chunk.block_index * height..)?
                .slice(..height)?;
            let mut block = block.cast::<F>()?;
            elementwise::mul(block.reborrow(), Operand::Output, chunk.inverse_vanishing)?;
            let block = MatrixView::new(block.view(), Shape::row_major(height, E::DEGREE))?;
            let columns = index * E::DEGREE..(index + 1) * E::DEGREE;
            chunk
                .lde
                .run_into(block, output.view_mut().block(.., columns)?)?;
        }
        Ok(output)
    }

    /// Evaluates the random linear combination of the constraints on the quotient domain.
    fn combine_constraints<E: DeviceField<Base = F>>(
        &self,
        trace: &CommittedMatrix<F>,
        preprocessed: Option<&CommittedMatrix<F>>,
        public_values: &[F],
        alpha: E,
    ) -> Result<Buffer<E>> {
        let mut combined = Buffer::<E>::for_overwrite(self.vanishing.device(), self.domain.len())?;
        // The vanishing polynomial is also the placeholder for inputs that the AIR does not have.
        let mut matrices = [Input::new(&self.vanishing); inputs::COUNT];
        matrices[inputs::SELECTORS] = Input::new(&self.selectors);
        if let Some(periodic) = &self.periodic {
            matrices[inputs::PERIODIC] = Input::new(periodic);
        }
        let mut extended_traces = [None, None];
        let traces = [
            (inputs::MAIN, Some(trace)),
            (inputs::PREPROCESSED, preprocessed),
        ];
        for (([current, next], committed), storage) in traces.into_iter().zip(&mut extended_traces)
        {
            if let Some(committed) = committed {
                matrices[current] =
                    Input::new(self.evaluate_on_quotient_domain(committed, storage)?);
                // The next trace row is `chunk_count` points further in the quotient domain.
                matrices[next] = matrices[current].shifted(self.chunks.len());
            }
        }
        let mut weights: Vec<_> = alpha.powers().take(self.program.results()).collect();
        weights.reverse();
        let inputs = Inputs::new(&matrices)
            .with_parameters(public_values)
            .in_order(Order::BitReversed);
        self.program.run_weighted(inputs, &weights, &mut combined)?;
        Ok(combined)
    }

    /// Returns the evaluations of `committed` on the quotient domain. If they need an LDE, `storage` owns it.
    fn evaluate_on_quotient_domain<'a>(
        &self,
        committed: &'a CommittedMatrix<F>,
        storage: &'a mut Option<Matrix<F>>,
    ) -> Result<MatrixView<'a, F>> {
        let Some(lde) = &self.trace_lde else {
            return committed.evaluations_on_coset(self.domain.len());
        };
        let shape = Shape::column_major(self.domain.len(), committed.values.columns());
        let extended = storage.insert(Matrix::for_overwrite(committed.values.device(), shape)?);
        let height = self.domain.len() / self.chunks.len();
        lde.run_into(committed.evaluations_on_coset(height)?, &mut *extended)?;
        Ok(extended.view())
    }
}

/// Evaluates one period of the periodic columns on the quotient domain, if the AIR has any.
fn evaluate_periodic_columns<F: StarkField>(
    device: &Device,
    constraints: &CompiledConstraints<F>,
    height: usize,
) -> Result<Option<Matrix<F>>> {
    let width = constraints.periodic_column_count;
    if width == 0 {
        return Ok(None);
    }
    // A column of period k is a polynomial in x^(height/k), so the target is that power of the domain.
    let columns = Matrix::from_columns(device, &constraints.periodic_values, width)?;
    let source = Domain::new(columns.rows())?;
    let shift = F::GENERATOR.pow((height / source.len()) as u64);
    let target = Domain::new(source.len() * constraints.chunk_count)?.with_shift(shift)?;
    let mut values = Matrix::for_overwrite(device, Shape::column_major(target.len(), width))?;
    Lde::new(device, &source, &target, Order::Natural, Order::BitReversed)?
        .run_into(&columns, &mut values)?;
    Ok(Some(values))
}

/// Evaluates each [`Selector`] of `trace_domain` on `quotient_domain`.
fn evaluate_selectors<F: StarkField>(
    device: &Device,
    trace_domain: &Domain<F>,
    quotient_domain: &Domain<F>,
) -> Result<Matrix<F>> {
    let (points, len) = (
        quotient_domain.points(device, Order::BitReversed)?,
        quotient_domain.len(),
    );
    let last_point = trace_domain.point(trace_domain.len() - 1);
    let mut columns = Buffer::for_overwrite(device, Selector::COUNT * len)?;
    for (selector, root) in [
        (Selector::FirstRow, F::ONE),
        (Selector::LastRow, last_point),
        (Selector::Transition, last_point),
    ] {
        let column = columns.slice_mut(selector as usize * len..)?.slice(..len)?;
        elementwise::sub(column, &points, root)?;
    }
    let boundary_columns = columns.slice_mut(..Selector::Transition as usize * len)?;
    elementwise::inverse(boundary_columns, Operand::Output)?;
    Ok(Matrix::new(
        columns,
        Shape::column_major(len, Selector::COUNT),
    )?)
}
