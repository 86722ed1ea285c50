//! The rounds of the protocol that follow the trace commitment, and the memory of a whole proof.

use crate::air::quotient::{QuotientEvaluator, QuotientMemory};
use crate::challenger::Challenger;
use crate::config::hash_suite::{Challenge, Config, HashSuite, NativeVal};
use crate::field::{as_native_slice, to_native_challenge};
use crate::pcs::Pcs;
use crate::pcs::commit::{CommittedMatrix, commit_trace_scratch_bytes, committed_trace_bytes};
use crate::pcs::domains::Domains;
use crate::pcs::open::{OpeningRequest, open_scratch_bytes};
use crate::{Result, Timings};
use cyclotome_zk::StarkField;
use cyclotome_zk::field::Field;
use p3_field::PrimeCharacteristicRing;
use p3_uni_stark::{
    Commitments, OpenedValues, PreprocessedOpenedValues, Proof, StarkProverTranscript, StarkShape,
};

/// The size of the workspace that a stream retains for reductions and transforms.
const STREAM_WORKSPACE_BYTES: u128 = 512 << 10;

/// Everything that the protocol needs besides the trace and the public values.
#[derive(Debug)]
pub struct ProvingKey<H: HashSuite> {
    pub pcs: Pcs<H>,
    pub shape: StarkShape,
    pub domains: Domains<NativeVal<H>>,
    pub quotient: QuotientEvaluator<NativeVal<H>>,
    pub preprocessed: Option<CommittedMatrix<NativeVal<H>>>,
}

impl<H: HashSuite> ProvingKey<H> {
    /// Proves the statement for the committed `trace`, whose shape the caller has validated.
    pub fn prove_committed(
        &self,
        trace: &CommittedMatrix<NativeVal<H>>,
        public_values: &[H::Val],
        timings: &mut Timings,
    ) -> Result<Proof<Config<H>>> {
        let mut challenger = Challenger::new(&self.pcs.hash, &self.pcs.device);
        let mut transcript = StarkProverTranscript::new(&mut challenger, self.shape.clone());
        let proof = self.run_protocol(&mut transcript, trace, public_values, timings);
        // The transcript panics if it is dropped without either call.
        match proof {
            Ok(_) => transcript.finish(),
            Err(_) => { transcript }.abort(),
        }
        challenger.finish()?;
        proof
    }

    /// Commits to the quotient, and opens all commitments at the out-of-domain point ζ.
    fn run_protocol(
        &self,
        transcript: &mut StarkProverTranscript<'_, Challenger<'_, H>, H::Val, Challenge<H>>,
        trace: &CommittedMatrix<NativeVal<H>>,
        public_values: &[H::Val],
        timings: &mut Timings,
    ) -> Result<Proof<Config<H>>> {
        let (pcs, shape, preprocessed) = (&self.pcs, &self.shape, self.preprocessed.as_ref());
        let preprocessed_commitment = preprocessed.map(CommittedMatrix::commitment::<H>);
        let alpha = transcript.constraint_phase(
            trace.commitment::<H>(),
            preprocessed_commitment,
            public_values,
        );
        let alpha = to_native_challenge::<H::Val>(alpha);
        let quotient =
            self.quotient
                .evaluate(trace, preprocessed, as_native_slice(public_values), alpha)?;
        timings.end_phase("quotient", &pcs.device)?;
        let quotient = pcs.commit_evaluations(quotient)?;
        timings.end_phase("quotient tree", &pcs.device)?;

        let (zeta, ood_pow_witness) = transcript.ood_phase(quotient.commitment::<H>(), None);
        let zeta = to_native_challenge::<H::Val>(zeta);
        let points = [zeta, zeta.mul_base(self.domains.trace.root())];
        let new_request = |committed, opens_next_row: bool, matrix_width| OpeningRequest {
            committed,
            points: &points[..1 + usize::from(opens_next_row)],
            matrix_width,
        };
        let chunk_width = quotient.values.columns() / shape.num_quotient_chunks;
        let mut requests = vec![
            new_request(trace, shape.opens_main_next_row, shape.main_width),
            new_request(&quotient, false, chunk_width),
        ];
        requests.extend(preprocessed.map(|committed| {
            new_request(
                committed,
                shape.opens_preprocessed_next_row,
                shape.preprocessed_width,
            )
        }));
        let (opened, opening_proof) = transcript
            .delegate(|challenger| pcs.open(&self.domains, &requests, challenger, timings))?;

        // `opened` is indexed by request, matrix and point. Each trace is a single matrix.
        let opened_rows = |request: usize| {
            let by_point = &opened[request][0];
            (by_point[0].clone(), by_point.get(1).cloned())
        };
        let (trace_local, trace_next) = opened_rows(0);
        Ok(Proof {
            commitments: Commitments {
                trace: trace.commitment::<H>(),
                quotient_chunks: quotient.commitment::<H>(),
                random: None,
            },
            opened_values: OpenedValues {
                trace_local,
                trace_next,
                preprocessed: preprocessed
                    .map(|_| opened_rows(2))
                    .map(|(local, next)| PreprocessedOpenedValues { local, next }),
                quotient_chunks: opened[1].concat(),
                random: None,
            },
            opening_proof,
            degree_bits: shape.log_degree,
            ood_pow_witness: ood_pow_witness.unwrap_or(H::Val::ZERO),
        })
    }
}

/// Returns an upper bound on the peak device memory of a proof, including its [`ProvingKey`]. It saturates.
///
/// `trace_widths` holds the widths of the main and the preprocessed trace.
pub fn estimate_peak_bytes<F: StarkField>(
    domains: &Domains<F>,
    trace_widths: [usize; 2],
    chunk_count: usize,
    program_scratch_bytes: usize,
) -> usize {
    let quotient =
        QuotientMemory::estimate(domains, &trace_widths, chunk_count, program_scratch_bytes);
    let committed_traces: u128 = (trace_widths.iter())
        .filter(|&&width| width > 0)
        .map(|&width| committed_trace_bytes(domains, width))
        .sum();
    let twiddle_tables = domains.lde_scratch_bytes(0);
    let persistent =
        STREAM_WORKSPACE_BYTES + twiddle_tables + committed_traces + quotient.selectors;

    let commit_phase = commit_trace_scratch_bytes(domains, trace_widths[0].max(trace_widths[1]));
    let committed_quotient = quotient.output + domains.tree_bytes();
    let later_phases = committed_quotient + quotient.scratch.max(open_scratch_bytes(domains));
    (persistent + commit_phase.max(later_phases))
        .try_into()
        .unwrap_or(usize::MAX)
}
