//! The FRI low-degree test: the commit phase and the query phase.

use super::Pcs;
use super::commit::CommittedMatrix;
use crate::challenger::Challenger;
use crate::config::hash_suite::{Challenge, FriMmcs, HashSuite, NativeChallenge, NativeVal};
use crate::field::{from_native_challenges, to_native_challenge};
use crate::{Result, Timings};
use cyclotome_runtime::Buffer;
use cyclotome_zk::field::Field;
use cyclotome_zk::fri::fold;
use cyclotome_zk::{Domain, Matrix, MatrixViewMut, Ntt, Order, Shape};
use p3_field::PrimeCharacteristicRing;
use p3_fri::{BatchMultiOpening, CommitPhaseMultiStep, FriShape, ProverTranscript};
use std::mem::ManuallyDrop;

/// The queried rows of one input commitment, with their Merkle proof.
pub type InputOpening<H> = BatchMultiOpening<<H as HashSuite>::Val, <H as HashSuite>::Mmcs>;
pub type FriProof<H> =
    p3_fri::FriProof<Challenge<H>, FriMmcs<H>, <H as HashSuite>::Val, Vec<InputOpening<H>>>;

impl<H: HashSuite> Pcs<H> {
    /// Proves that `codeword`, in bit-reversed order, is the evaluation of a low-degree polynomial.
    ///
    /// `open_inputs` opens, at the query indices, the commitments from which `codeword` was derived.
    /// `batch_pow_witness` is only copied into the proof.
    pub(super) fn prove_low_degree(
        &self,
        mut codeword: Buffer<NativeChallenge<H>>,
        open_inputs: impl FnOnce(&[usize]) -> Result<Vec<InputOpening<H>>>,
        batch_pow_witness: H::Val,
        challenger: &mut Challenger<'_, H>,
        timings: &mut Timings,
    ) -> Result<FriProof<H>> {
        let log_len = codeword.len().ilog2() as usize;
        let _span = tracing::debug_span!("fri", log_len).entered();
        let shape = FriShape::new(&self.fri, &[log_len], log_len);
        let log_arities = shape.log_arities.clone();
        // This transcript cannot be aborted, and panics if it is dropped unfinished. So an early return
        // leaks its few bytes of host memory.
        let transcript = ProverTranscript::<_, H::Val, Challenge<H>>::new(challenger, shape);
        let mut transcript = ManuallyDrop::new(transcript);

        let (mut layers, mut commit_pow_witnesses) = (Vec::new(), Vec::new());
        for &log_arity in &log_arities {
            let (len, arity) = (codeword.len(), 1 << log_arity);
            // Each row holds the coefficients of the `arity` values that fold into one.
            let shape = Shape::row_major(len / arity, arity * NativeChallenge::<H>::DEGREE);
            let layer =
                self.commit_evaluations(Matrix::new(codeword.view().cast()?.to_buffer()?, shape)?)?;
            let (beta, witness) = transcript.commit_round(layer.commitment::<H>());
            codeword = fold(
                &codeword,
                &Domain::new(len)?,
                arity,
                to_native_challenge::<H::Val>(beta),
            )?;
            layers.push(layer);
            commit_pow_witnesses.push(witness.unwrap_or(H::Val::ZERO));
        }
        let final_poly = self.interpolate_final_polynomial(&mut codeword)?;
        timings.end_phase("folding", &self.device)?;

        let (mut indices, query_pow_witness) = transcript.query_phase(&final_poly);
        ManuallyDrop::into_inner(transcript).finish();
        timings.end_phase("proof of work", &self.device)?;

        let input_openings = open_inputs(&indices)?;
        let commit_phase_openings = (layers.iter().zip(log_arities))
            .map(|(layer, log_arity)| open_layer::<H>(layer, log_arity, &mut indices))
            .collect::<Result<_>>()?;
        timings.end_phase("queries", &self.device)?;
        Ok(p3_fri::FriProof {
            batch_pow_witness,
            commit_phase_commits: layers
                .iter()
                .map(CommittedMatrix::commitment::<H>)
                .collect(),
            commit_pow_witnesses,
            input_openings,
            commit_phase_openings,
            final_poly,
            query_pow_witness: query_pow_witness.unwrap_or(H::Val::ZERO),
        })
    }

    /// Returns the coefficients of the last layer's polynomial, and overwrites the start of `codeword`.
    fn interpolate_final_polynomial(
        &self,
        codeword: &mut Buffer<NativeChallenge<H>>,
    ) -> Result<Vec<Challenge<H>>> {
        // In bit-reversed order, the first `len` values are the evaluations on the subgroup of that size.
        let len = self.fri.final_poly_len();
        let shape = Shape::row_major(len, NativeChallenge::<H>::DEGREE);
        let values = MatrixViewMut::<NativeVal<H>>::new(codeword.view_mut().cast()?, shape)?;
        Ntt::inverse(
            &self.device,
            &Domain::new(len)?,
            Order::BitReversed,
            Order::Natural,
        )
        .run(values)?;
        Ok(from_native_challenges::<H::Val>(
            &codeword.slice(..len)?.to_vec()?,
        ))
    }
}

/// Opens the values that fold together with those at `indices`, and maps `indices` to the next layer.
fn open_layer<H: HashSuite>(
    layer: &CommittedMatrix<NativeVal<H>>,
    log_arity: usize,
    indices: &mut Vec<usize>,
) -> Result<CommitPhaseMultiStep<Challenge<H>, FriMmcs<H>>> {
    let row_indices: Vec<_> = indices.iter().map(|index| index >> log_arity).collect();
    let opening = layer.tree.open(&[layer.values.view()], &row_indices)?;
    // The verifier computes the queried value itself, so the proof omits it.
    let remove_queried_value = |(rows, index): (&Vec<Vec<_>>, &usize)| {
        let mut values = from_native_challenges::<H::Val>(bytemuck::cast_slice(&rows[0]));
        values.remove(index % (1 << log_arity));
        values
    };
    let sibling_values = opening
        .rows
        .iter()
        .zip(&*indices)
        .map(remove_queried_value)
        .collect();
    *indices = row_indices;
    Ok(CommitPhaseMultiStep {
        sibling_values,
        opening_proof: H::convert_multi_proof(&opening.siblings),
    })
}
