//! Plonky3's mixed matrix commitment scheme (MMCS) on a device.

use crate::config::hash_suite::{Cap, HashSuite, MultiProof, convert_cap};
use crate::error::unwrap_or_panic;
use crate::field::{NativeBase, to_native};
use crate::{Device, Result};
use cyclotome_zk::hash::{Digest, Hasher};
use cyclotome_zk::{MerkleTree, Shape};
use p3_commit::{BatchOpening, BatchOpeningRef};
use p3_matrix::{Dimensions, Matrix};
use p3_merkle_tree::MerkleTreeError;

/// A **non-hiding** [`Mmcs`](p3_commit::Mmcs) that builds its Merkle trees on a device.
///
/// Its commitments and openings equal those of [`HashSuite::mmcs`]. Only the digests stay on the device.
///
/// Leaves are not salted, so it cannot replace `MerkleTreeHidingMmcs`. Plonky3's `HidingFriPcs` accepts any
/// MMCS at compile time, but with this one its proofs are not zero-knowledge.
///
/// # Panics
/// The trait cannot return errors, so committing and opening panic:
/// - if the device fails or is out of memory;
/// - on any input for which Plonky3's `MerkleTreeMmcs` panics;
/// - if a matrix has fewer rows than the cap has digests, because the cap would not bind that matrix.
///
/// # Examples
/// ```
/// use cyclotome_plonky3::{Device, Keccak, Mmcs};
/// use p3_baby_bear::BabyBear;
/// use p3_commit::Mmcs as _;
///
/// let mmcs = Mmcs::without_hiding(&Device::best()?, &Keccak::<BabyBear>::default(), 0);
/// let (commitment, data) = mmcs.commit_vec([5, 6, 7, 8].map(BabyBear::new).to_vec());
/// assert_eq!(mmcs.open_batch(2, &data).opened_values, [[BabyBear::new(7)]]);
/// # Ok::<(), cyclotome_plonky3::Error>(())
/// ```
#[derive(Clone)]
pub struct Mmcs<H: HashSuite> {
    device: Device,
    hasher: Hasher<NativeBase<H::Val>>,
    cap_height: usize,
    /// Plonky3's implementation, which verifies openings.
    verifier: H::Mmcs,
}

/// The prover data of an [`Mmcs`] commitment: the matrices on the host, and their tree on the device.
#[derive(Debug)]
pub struct MmcsData<H: HashSuite, M> {
    matrices: Vec<M>,
    tree: MerkleTree<NativeBase<H::Val>>,
}

impl<H: HashSuite> Mmcs<H> {
    /// Creates an MMCS with unsalted leaves on `device`, whose commitments have 2^`cap_height` digests.
    pub fn without_hiding(device: &Device, hash: &H, cap_height: usize) -> Self {
        Self {
            device: device.clone(),
            hasher: hash.hasher(),
            cap_height,
            verifier: hash.mmcs(cap_height),
        }
    }

    fn upload_matrix(
        &self,
        matrix: &impl Matrix<H::Val>,
    ) -> Result<cyclotome_zk::Matrix<NativeBase<H::Val>>> {
        let shape = Shape::row_major(matrix.height(), matrix.width());
        let mut uploaded = cyclotome_zk::Matrix::for_overwrite(&self.device, shape)?;
        uploaded
            .view_mut()
            .elements()
            .write_rows(shape.columns, |index, row| {
                let values = matrix.row(index).into_iter().flatten();
                for (element, value) in row.iter_mut().zip(values) {
                    *element = to_native(value);
                }
            })?;
        Ok(uploaded)
    }

    fn try_commit<M: Matrix<H::Val>>(&self, matrices: Vec<M>) -> Result<(Cap<H>, MmcsData<H, M>)> {
        let _span = tracing::debug_span!("mmcs_commit", matrices = matrices.len()).entered();
        let uploaded = matrices
            .iter()
            .map(|matrix| self.upload_matrix(matrix))
            .collect::<Result<Vec<_>>>()?;
        let views: Vec<_> = uploaded.iter().map(cyclotome_zk::Matrix::view).collect();
        let tree = MerkleTree::new(&self.hasher, &views, self.cap_height)?;
        Ok((convert_cap::<H>(&tree.cap()?), MmcsData { matrices, tree }))
    }
}

impl<H: HashSuite, M: Matrix<H::Val>> MmcsData<H, M> {
    fn download_siblings(&self, indices: &[usize]) -> Vec<Digest> {
        unwrap_or_panic(self.tree.siblings(indices).map_err(Into::into))
    }

    /// Returns the row of each matrix that belongs to the leaf `index`.
    fn read_rows(&self, index: usize) -> Vec<Vec<H::Val>> {
        let log_height = |matrix: &M| matrix.height().next_power_of_two().ilog2();
        let max_log_height = self.matrices.iter().map(log_height).max().unwrap_or(0);
        let read_row = |matrix: &M| {
            matrix
                .row(index >> (max_log_height - log_height(matrix)))
                .into_iter()
                .flatten()
                .collect()
        };
        self.matrices.iter().map(read_row).collect()
    }
}

impl<H: HashSuite> p3_commit::Mmcs<H::Val> for Mmcs<H> {
    type ProverData<M> = MmcsData<H, M>;
    type Commitment = Cap<H>;
    type Proof = Vec<H::Digest>;
    type MultiProof = MultiProof<H>;
    type Error = MerkleTreeError;

    fn commit<M: Matrix<H::Val>>(&self, inputs: Vec<M>) -> (Cap<H>, MmcsData<H, M>) {
        unwrap_or_panic(self.try_commit(inputs))
    }

    fn open_batch<M: Matrix<H::Val>>(
        &self,
        index: usize,
        data: &MmcsData<H, M>,
    ) -> BatchOpening<H::Val, Self> {
        let path = data
            .download_siblings(&[index])
            .iter()
            .map(H::convert_digest)
            .collect();
        BatchOpening::new(data.read_rows(index), path)
    }

    fn open_multi_batch<M: Matrix<H::Val>>(
        &self,
        indices: &[usize],
        data: &MmcsData<H, M>,
    ) -> (Vec<Vec<Vec<H::Val>>>, MultiProof<H>) {
        let proof = H::convert_multi_proof(&data.download_siblings(indices));
        (
            indices.iter().map(|&index| data.read_rows(index)).collect(),
            proof,
        )
    }

    fn get_matrices<'a, M: Matrix<H::Val>>(&self, data: &'a MmcsData<H, M>) -> Vec<&'a M> {
        data.matrices.iter().collect()
    }

    fn verify_batch(
        &self,
        commit: &Cap<H>,
        dimensions: &[Dimensions],
        index: usize,
        opening: BatchOpeningRef<'_, H::Val, Self>,
    ) -> Result<(), MerkleTreeError> {
        let opening = BatchOpeningRef::new(opening.opened_values, opening.opening_proof);
        self.verifier
            .verify_batch(commit, dimensions, index, opening)
    }

    fn verify_multi_batch<R: AsRef<[H::Val]> + PartialEq>(
        &self,
        commit: &Cap<H>,
        dimensions: &[Dimensions],
        indices: &[usize],
        opened_values: &[Vec<R>],
        proof: &MultiProof<H>,
    ) -> Result<(), MerkleTreeError> {
        self.verifier
            .verify_multi_batch(commit, dimensions, indices, opened_values, proof)
    }
}
