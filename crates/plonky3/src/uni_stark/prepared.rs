//! Proofs of an AIR that has been compiled in advance.

use super::protocol::ProvingKey;
use crate::config::hash_suite::{Config, HashSuite};
use crate::error::check_shape;
use crate::{Result, Timings};
use p3_matrix::Matrix as _;
use p3_matrix::dense::RowMajorMatrix;
use p3_uni_stark::{PreprocessedVerifierKey, Proof};

/// The proving key of an AIR for traces of one height: its compiled constraints, its committed
/// preprocessed columns and its twiddle tables. [`Prover::prepare`](crate::Prover::prepare) creates it.
#[derive(Debug)]
#[doc(alias = "ProvingKey")]
pub struct PreparedAir<H: HashSuite> {
    pub(super) key: ProvingKey<H>,
    pub(super) needed_bytes: usize,
}

impl<H: HashSuite> PreparedAir<H> {
    /// Returns the key for `p3_uni_stark::verify_with_preprocessed`, if the AIR has preprocessed columns.
    pub fn verifier_key(&self) -> Option<PreprocessedVerifierKey<Config<H>>> {
        Some(PreprocessedVerifierKey {
            width: self.key.shape.preprocessed_width,
            degree_bits: self.key.shape.log_degree,
            commitment: self.key.preprocessed.as_ref()?.commitment::<H>(),
        })
    }

    /// Returns an upper bound on the device memory of one proof in bytes, including this value's own.
    pub fn needed_bytes(&self) -> usize {
        self.needed_bytes
    }

    /// Proves that `trace` satisfies the AIR, like [`Prover::prove`](crate::Prover::prove).
    ///
    /// # Errors
    /// - [`Error::Zk`](crate::Error::Zk) if the shape of `trace` or the number of `public_values` differs
    ///   from the prepared one, or if the device fails or is out of memory.
    /// - [`Error::InvalidWitness`](crate::Error::InvalidWitness) if the device returns a wrong proof of work.
    pub fn prove(
        &self,
        trace: &RowMajorMatrix<H::Val>,
        public_values: &[H::Val],
    ) -> Result<Proof<Config<H>>> {
        self.prove_with_timings(trace, public_values, &mut Timings::disabled())
    }

    /// Proves like [`prove`](Self::prove), and times each phase. It synchronizes the device after each.
    ///
    /// # Errors
    /// Returns the errors of [`prove`](Self::prove).
    pub fn prove_timed(
        &self,
        trace: &RowMajorMatrix<H::Val>,
        public_values: &[H::Val],
    ) -> Result<(Proof<Config<H>>, Timings)> {
        let mut timings = Timings::enabled();
        Ok((
            self.prove_with_timings(trace, public_values, &mut timings)?,
            timings,
        ))
    }

    pub(super) fn prove_with_timings(
        &self,
        trace: &RowMajorMatrix<H::Val>,
        public_values: &[H::Val],
        timings: &mut Timings,
    ) -> Result<Proof<Config<H>>> {
        let ProvingKey {
            pcs,
            shape,
            domains,
            ..
        } = &self.key;
        let _span =
            tracing::debug_span!("prove", height = trace.height(), width = trace.width).entered();
        check_statement(
            trace,
            shape.main_width,
            public_values,
            shape.num_public_values,
        )?;
        let committed = pcs.commit_trace(domains, trace)?;
        timings.end_phase("trace commitment", &pcs.device)?;
        self.key.prove_committed(&committed, public_values, timings)
    }
}

/// Checks that `trace` consists of whole rows of `width` values, and the number of `public_values`.
pub(super) fn check_statement<V>(
    trace: &RowMajorMatrix<V>,
    width: usize,
    public_values: &[V],
    public_value_count: usize,
) -> Result<()> {
    check_shape("width of the trace", width, trace.width)?;
    let whole_rows_len = trace.values.len().checked_div(width).unwrap_or(0) * width;
    check_shape(
        "number of values in the trace",
        whole_rows_len,
        trace.values.len(),
    )?;
    check_shape(
        "number of public values",
        public_value_count,
        public_values.len(),
    )
}
