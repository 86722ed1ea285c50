//! The entry point of the prover, and the preparation of an AIR.

use super::prepared::{PreparedAir, check_statement};
use super::protocol::{ProvingKey, estimate_peak_bytes};
use crate::air::constraints::{CompiledConstraints, compile_constraints};
use crate::air::quotient::QuotientEvaluator;
use crate::config::hash_suite::{Config, HashSuite, NativeVal};
use crate::error::check_shape;
use crate::pcs::Pcs;
use crate::pcs::domains::{Domains, generator_coset};
use crate::{Builder, Device, Error, Result, Timings};
use p3_air::Air;
use p3_air::symbolic::SymbolicAirBuilder;
use p3_matrix::Matrix as _;
use p3_matrix::dense::RowMajorMatrix;
use p3_uni_stark::{Proof, StarkShape};
use std::{panic, thread};

/// The stack size of the thread that compiles an AIR. Plonky3 drops its symbolic expressions recursively.
const COMPILER_STACK_BYTES: usize = 64 << 20;

/// A STARK prover on one device, for single-table AIRs without lookups. Its proofs are not zero-knowledge.
///
/// [`Builder::build`] creates it, and any number of threads can share it. The [crate](crate) documentation
/// has an example.
#[derive(Clone, Debug)]
pub struct Prover<H: HashSuite> {
    pcs: Pcs<H>,
    ood_proof_of_work_bits: usize,
}

impl<H: HashSuite> Builder<H> {
    /// Creates the prover on `device`, and the Plonky3 configuration that verifies its proofs.
    ///
    /// # Errors
    /// Returns [`Error::Parameter`] with the name of the first parameter that is out of range.
    pub fn build(self, device: &Device) -> Result<(Prover<H>, Config<H>)> {
        let config = self.config()?;
        let prover = Prover {
            ood_proof_of_work_bits: self.ood_proof_of_work_bits,
            pcs: Pcs::new(device, self),
        };
        Ok((prover, config))
    }
}

impl<H: HashSuite> Prover<H> {
    /// Proves that `trace` satisfies the constraints of `air` with `public_values`.
    ///
    /// The constraints are not checked: an invalid trace yields a proof that the verifier rejects. Each call
    /// compiles the AIR. To compile it once, or to get the verifier's key for preprocessed columns, use
    /// [`prepare`](Self::prepare).
    ///
    /// # Errors
    /// Returns the errors of [`prepare`](Self::prepare) and of [`PreparedAir::prove`].
    pub fn prove<A: Air<SymbolicAirBuilder<H::Val>>>(
        &self,
        air: &A,
        trace: &RowMajorMatrix<H::Val>,
        public_values: &[H::Val],
    ) -> Result<Proof<Config<H>>> {
        self.prepare_and_prove(air, trace, public_values, &mut Timings::disabled())
    }

    /// Proves like [`prove`](Self::prove), and times each phase. It synchronizes the device after each.
    ///
    /// # Errors
    /// Returns the errors of [`prove`](Self::prove).
    pub fn prove_timed<A: Air<SymbolicAirBuilder<H::Val>>>(
        &self,
        air: &A,
        trace: &RowMajorMatrix<H::Val>,
        public_values: &[H::Val],
    ) -> Result<(Proof<Config<H>>, Timings)> {
        let mut timings = Timings::enabled();
        Ok((
            self.prepare_and_prove(air, trace, public_values, &mut timings)?,
            timings,
        ))
    }

    /// Compiles `air` and commits to its preprocessed columns, for traces of `rows` rows.
    ///
    /// # Errors
    /// - [`Error::Unsupported`] if `air` has no columns, constraints over the extension field (as lookups
    ///   do), `public_boundary_io` or `assumes_boolean_trace`.
    /// - [`Error::PeriodicColumn`] if a period does not divide `rows`.
    /// - [`Error::TraceTooShort`] if `rows` does not exceed the length of a non-constant final polynomial.
    /// - [`Error::TraceTooLarge`] if a proof would not fit in the device's available memory.
    /// - [`Error::Zk`] if `rows` is not a power of two, if a domain is too large for the field, if the
    ///   preprocessed trace has the wrong shape, or if the device fails.
    pub fn prepare<A: Air<SymbolicAirBuilder<H::Val>>>(
        &self,
        air: &A,
        rows: usize,
    ) -> Result<PreparedAir<H>> {
        let domains = self.create_domains(rows)?;
        let constraints = compile_constraints(air, rows)?;
        self.prepare_compiled(
            air,
            domains,
            constraints,
            self.pcs.device.available_bytes()?,
        )
    }

    /// Compiles `air` on another thread while the device commits to `trace`, then completes the proof.
    fn prepare_and_prove<A: Air<SymbolicAirBuilder<H::Val>>>(
        &self,
        air: &A,
        trace: &RowMajorMatrix<H::Val>,
        public_values: &[H::Val],
        timings: &mut Timings,
    ) -> Result<Proof<Config<H>>> {
        let (device, height) = (&self.pcs.device, trace.height());
        let _span =
            tracing::debug_span!("prepare_and_prove", height, width = trace.width).entered();
        check_statement(trace, air.width(), public_values, air.num_public_values())?;
        let domains = self.create_domains(height)?;
        // If even the simplest AIR of this width would not fit, the commitment is skipped, so that the
        // error is `TraceTooLarge` with the full size and not an allocation failure.
        let available_bytes = device.available_bytes()?;
        let exceeds_memory =
            estimate_peak_bytes(&domains, [trace.width, 0], 1, 0) > available_bytes;
        let compile = || compile_constraints(air, height);
        let (constraints, committed) = thread::scope(|scope| {
            let compiler = thread::Builder::new()
                .stack_size(COMPILER_STACK_BYTES)
                .spawn_scoped(scope, compile);
            let committed = (!exceeds_memory).then(|| -> Result<_> {
                let committed = self.pcs.commit_trace(&domains, trace)?;
                timings.end_phase("trace commitment", device)?;
                Ok(committed)
            });
            let constraints = match compiler {
                Ok(thread) => thread
                    .join()
                    .unwrap_or_else(|payload| panic::resume_unwind(payload)),
                // No thread could be spawned.
                Err(_) => compile(),
            };
            (constraints, committed)
        });
        let (constraints, committed) = (constraints?, committed.transpose()?);
        let prepared = self.prepare_compiled(air, domains, constraints, available_bytes)?;
        timings.end_phase("preparation", device)?;
        match committed {
            Some(committed) => prepared
                .key
                .prove_committed(&committed, public_values, timings),
            None => prepared.prove_with_timings(trace, public_values, timings),
        }
    }

    /// Builds the proving key. `available_bytes` is the free memory before any allocation for the proof.
    fn prepare_compiled<A: Air<SymbolicAirBuilder<H::Val>>>(
        &self,
        air: &A,
        domains: Domains<NativeVal<H>>,
        constraints: CompiledConstraints<NativeVal<H>>,
        available_bytes: usize,
    ) -> Result<PreparedAir<H>> {
        let (device, chunk_count) = (&self.pcs.device, constraints.chunk_count);
        let (width, preprocessed_width) = (air.width(), air.preprocessed_width());
        let _span =
            tracing::debug_span!("prepare_air", width, preprocessed_width, chunk_count).entered();
        if width == 0 {
            return Err(Error::Unsupported("no columns"));
        }
        let quotient_domain = generator_coset::<NativeVal<H>>(domains.trace.len() * chunk_count)?;
        let program_bytes = constraints
            .program
            .scratch_bytes(device, quotient_domain.len());
        let needed_bytes = estimate_peak_bytes(
            &domains,
            [width, preprocessed_width],
            chunk_count,
            program_bytes,
        );
        if needed_bytes > available_bytes {
            return Err(Error::TraceTooLarge {
                device: device.id(),
                needed: needed_bytes,
                available: available_bytes,
            });
        }

        let preprocessed = air.preprocessed_trace().filter(|trace| trace.width > 0);
        let actual_width = preprocessed.as_ref().map_or(0, |trace| trace.width);
        check_shape("preprocessed width", preprocessed_width, actual_width)?;
        let preprocessed = preprocessed
            .map(|trace| self.pcs.commit_trace(&domains, &trace))
            .transpose()?;
        let (log_height, has_randomization) = (domains.trace.log_len() as usize, false);
        let shape = StarkShape::new(
            air,
            preprocessed_width,
            log_height,
            log_height,
            chunk_count,
            has_randomization,
            self.ood_proof_of_work_bits,
        );
        let key = ProvingKey {
            pcs: self.pcs.clone(),
            shape,
            quotient: QuotientEvaluator::new(device, &domains, constraints)?,
            preprocessed,
            domains,
        };
        Ok(PreparedAir { key, needed_bytes })
    }

    /// Validates the trace height `rows`, and returns its domains.
    fn create_domains(&self, rows: usize) -> Result<Domains<NativeVal<H>>> {
        let domains = Domains::new(&self.pcs.device, rows, self.pcs.fri.log_blowup)?;
        let final_len = self.pcs.fri.final_poly_len();
        if final_len > 1 && rows <= final_len {
            return Err(Error::TraceTooShort { rows, final_len });
        }
        Ok(domains)
    }
}
