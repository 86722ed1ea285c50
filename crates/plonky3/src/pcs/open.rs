//! Opens committed polynomials at out-of-domain points, and reduces those claims to one FRI instance.

use super::Pcs;
use super::commit::CommittedMatrix;
use super::domains::{CHALLENGE_BYTES, Domains, generator_coset};
use super::fri::{FriProof, InputOpening};
use crate::challenger::Challenger;
use crate::config::hash_suite::{Challenge, HashSuite, NativeChallenge, NativeVal};
use crate::field::{from_native_challenges, from_native_slice, to_native_challenge};
use crate::{Result, Timings};
use cyclotome_zk::fri::{Claim, OpeningQuotients};
use cyclotome_zk::{Order, StarkField, evaluate_barycentric};
use p3_commit::OpenedValues;
use p3_field::PrimeCharacteristicRing;
use p3_fri::{BatchMultiOpening, PcsProverTranscript, PcsShape};

/// The evaluation of each column of a commitment at each point, indexed by point and then by column.
type Evaluations<H> = Vec<Vec<NativeChallenge<H>>>;

/// A commitment, and the points at which to open all its columns.
pub struct OpeningRequest<'a, H: HashSuite> {
    pub committed: &'a CommittedMatrix<NativeVal<H>>,
    pub points: &'a [NativeChallenge<H>],
    /// In the proof, the columns form consecutive matrices of this width. Several matrices require a
    /// single point, because Plonky3 batches claims by matrix first, and [`OpeningQuotients`] by point.
    pub matrix_width: usize,
}

impl<H: HashSuite> Pcs<H> {
    /// Evaluates and proves all `requests`, whose commitments must be over `domains`.
    ///
    /// The opened values are indexed by request, matrix, point and column.
    pub fn open(
        &self,
        domains: &Domains<NativeVal<H>>,
        requests: &[OpeningRequest<'_, H>],
        challenger: &mut Challenger<'_, H>,
        timings: &mut Timings,
    ) -> Result<(OpenedValues<Challenge<H>>, FriProof<H>)> {
        let _span = tracing::debug_span!("pcs_open", commitments = requests.len()).entered();
        let evaluations = (requests.iter())
            .map(|request| request.evaluate_columns(domains.trace.len()))
            .collect::<Result<Vec<_>>>()?;
        let opened_values = (requests.iter().zip(&evaluations))
            .map(|(request, evaluations)| request.split_by_matrix(evaluations))
            .collect();

        let shape = PcsShape::from_opened_values(&self.fri, &opened_values);
        let mut transcript = PcsProverTranscript::<_, H::Val, Challenge<H>>::new(challenger, shape);
        transcript.claimed_openings(&opened_values);
        let (alpha, witness) = transcript.batch_phase();
        let proof = transcript.delegate(|challenger| {
            let alpha = to_native_challenge::<H::Val>(alpha);
            let mut quotients = OpeningQuotients::new(&self.device, &domains.extended, alpha)?;
            for (request, evaluations) in requests.iter().zip(&evaluations) {
                let claims: Vec<_> = (request.points.iter().zip(evaluations))
                    .map(|(&point, values)| Claim { point, values })
                    .collect();
                quotients.add(&request.committed.values, &claims)?;
            }
            timings.end_phase("openings", &self.device)?;
            let open_inputs = |indices: &[usize]| {
                requests
                    .iter()
                    .map(|request| request.open_rows(indices))
                    .collect()
            };
            let witness = witness.unwrap_or(H::Val::ZERO);
            self.prove_low_degree(
                quotients.into_values(),
                open_inputs,
                witness,
                challenger,
                timings,
            )
        });
        // The transcript panics if it is dropped unfinished, so the error is returned only afterwards.
        transcript.finish();
        Ok((opened_values, proof?))
    }
}

/// Returns an upper bound on the temporary memory of [`Pcs::open`].
pub fn open_scratch_bytes<F: StarkField>(domains: &Domains<F>) -> u128 {
    // The opening quotient takes five vectors over the challenge field. The FRI layers take four in
    // total, and their trees about as much as one tree over the whole domain.
    5 * domains.extended.len() as u128 * CHALLENGE_BYTES + 2 * domains.tree_bytes()
}

impl<H: HashSuite> OpeningRequest<'_, H> {
    /// Evaluates each column, a polynomial of degree less than `degree_bound`, at each point.
    fn evaluate_columns(&self, degree_bound: usize) -> Result<Evaluations<H>> {
        let values = self.committed.evaluations_on_coset(degree_bound)?;
        let domain = generator_coset(degree_bound)?;
        let evaluate_at = |&point| {
            Ok(evaluate_barycentric(values, &domain, Order::BitReversed, point)?.to_vec()?)
        };
        self.points.iter().map(evaluate_at).collect()
    }

    /// Converts `evaluations` to Plonky3's type, indexed by matrix, point and column.
    fn split_by_matrix(&self, evaluations: &Evaluations<H>) -> Vec<Vec<Vec<Challenge<H>>>> {
        let convert_matrix = |first_column: usize| {
            (evaluations.iter())
                .map(|values| {
                    from_native_challenges::<H::Val>(&values[first_column..][..self.matrix_width])
                })
                .collect()
        };
        let first_columns = (0..self.committed.values.columns()).step_by(self.matrix_width);
        first_columns.map(convert_matrix).collect()
    }

    /// Opens the committed rows at the query `indices`.
    fn open_rows(&self, indices: &[usize]) -> Result<InputOpening<H>> {
        let CommittedMatrix { values, tree, .. } = self.committed;
        let opening = tree.open(&[values.view()], indices)?;
        let split_row = |rows: &Vec<Vec<_>>| {
            rows[0]
                .chunks(self.matrix_width)
                .map(from_native_slice)
                .collect()
        };
        Ok(BatchMultiOpening {
            opened_values: opening.rows.iter().map(split_row).collect(),
            opening_proof: H::convert_multi_proof(&opening.siblings),
        })
    }
}
