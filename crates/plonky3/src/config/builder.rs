//! The parameters that the prover and Plonky3's verifier share.

use super::hash_suite::{Config, HashSuite, NativeVal};
use crate::{Error, Result};
use cyclotome_zk::hash::max_grinding_bits;
use p3_commit::ExtensionMmcs;
use p3_dft::Radix2DitParallel;
use p3_field::TwoAdicField;
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_uni_stark::StarkConfig;

const MAX_QUERIES: usize = 1 << 16;

/// The parameters of a proof system that is **not zero-knowledge**.
///
/// It builds both a [`Prover`](crate::Prover) and the matching Plonky3 [`Config`]. The [crate](crate)
/// documentation has an example.
///
/// The FRI parameters have `()` as their MMCS, which follows from the hash suite. Parameters that bring an
/// MMCS, hiding or not, do not compile:
/// ```compile_fail,E0308
/// # use cyclotome_plonky3::{Builder, HashSuite, Keccak};
/// let hash = Keccak::<p3_baby_bear::BabyBear>::default();
/// Builder::without_hiding(hash, p3_fri::FriParameters::new_benchmark_zk(hash.mmcs(0)));
/// ```
/// Nor is there a constructor that leaves the lack of hiding unstated:
/// ```compile_fail,E0599
/// # use cyclotome_plonky3::{Builder, Keccak};
/// let hash = Keccak::<p3_baby_bear::BabyBear>::default();
/// Builder::new(hash, p3_fri::FriParameters::new_benchmark_zk(()));
/// ```
#[derive(Clone, Debug)]
pub struct Builder<H> {
    pub(crate) hash: H,
    pub(crate) fri: FriParameters<()>,
    pub(crate) cap_height: usize,
    pub(crate) ood_proof_of_work_bits: usize,
}

impl<H: HashSuite> Builder<H> {
    /// Creates the parameters for proofs that do not hide the trace, like those of `TwoAdicFriPcs`.
    ///
    /// Each query reveals a row of the trace's low-degree extension, so do not use it for a secret trace.
    /// No value of `fri` changes that: `FriParameters::new_benchmark_zk(())` only sets numbers.
    pub fn without_hiding(hash: H, fri: FriParameters<()>) -> Self {
        Self {
            hash,
            fri,
            cap_height: 0,
            ood_proof_of_work_bits: 0,
        }
    }

    /// Sets the Merkle cap height: a commitment has 2^`cap_height` digests. The default of 0 is the root.
    #[must_use]
    pub fn cap_height(self, cap_height: usize) -> Self {
        Self { cap_height, ..self }
    }

    /// Sets the difficulty of the proof of work that precedes the out-of-domain point. The default is 0.
    #[must_use]
    pub fn ood_proof_of_work_bits(self, ood_proof_of_work_bits: usize) -> Self {
        Self {
            ood_proof_of_work_bits,
            ..self
        }
    }

    /// Creates only the Plonky3 configuration, for a verifier.
    ///
    /// # Errors
    /// Returns [`Error::Parameter`] with the name of the first parameter that is out of range.
    pub fn config(&self) -> Result<Config<H>> {
        self.check_parameters()?;
        let (fri, mmcs) = (&self.fri, self.hash.mmcs(self.cap_height));
        let fri = FriParameters {
            log_blowup: fri.log_blowup,
            log_final_poly_len: fri.log_final_poly_len,
            max_log_arity: fri.max_log_arity,
            num_queries: fri.num_queries,
            batch_proof_of_work_bits: fri.batch_proof_of_work_bits,
            commit_proof_of_work_bits: fri.commit_proof_of_work_bits,
            query_proof_of_work_bits: fri.query_proof_of_work_bits,
            mmcs: ExtensionMmcs::new(mmcs.clone()),
        };
        let pcs = TwoAdicFriPcs::new(Radix2DitParallel::default(), mmcs, fri);
        Ok(StarkConfig::new(pcs, self.hash.challenger())
            .with_ood_proof_of_work_bits(self.ood_proof_of_work_bits))
    }

    fn check_parameters(&self) -> Result<()> {
        let (fri, two_adicity) = (&self.fri, H::Val::TWO_ADICITY);
        check_range("log_blowup", fri.log_blowup, 1, two_adicity)?;
        check_range("log_final_poly_len", fri.log_final_poly_len, 0, two_adicity)?;
        check_range("max_log_arity", fri.max_log_arity, 1, two_adicity)?;
        check_range("num_queries", fri.num_queries, 1, MAX_QUERIES)?;
        let max_bits = max_grinding_bits::<NativeVal<H>>() as usize;
        let check_bits = |name, bits| check_range(name, bits, 0, max_bits);
        check_bits("batch_proof_of_work_bits", fri.batch_proof_of_work_bits)?;
        check_bits("commit_proof_of_work_bits", fri.commit_proof_of_work_bits)?;
        check_bits("query_proof_of_work_bits", fri.query_proof_of_work_bits)?;
        check_bits("ood_proof_of_work_bits", self.ood_proof_of_work_bits)
    }
}

fn check_range(name: &'static str, value: usize, min: usize, max: usize) -> Result<()> {
    if (min..=max).contains(&value) {
        return Ok(());
    }
    Err(Error::Parameter {
        name,
        value,
        least: min,
        most: max,
    })
}
