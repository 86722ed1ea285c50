//! Commits to polynomials: a Merkle tree over their low-degree extension (LDE).

use super::Pcs;
use super::domains::{Domains, matrix_bytes};
use crate::Result;
use crate::config::hash_suite::{Cap, HashSuite, NativeVal, convert_cap};
use crate::error::check_shape;
use crate::field::as_native_slice;
use cyclotome_zk::hash::Digest;
use cyclotome_zk::{HostMatrix, Matrix, MatrixView, MatrixViewMut, MerkleTree, Shape, StarkField};
use p3_matrix::Matrix as _;
use p3_matrix::dense::RowMajorMatrix;

/// The padding between LDE columns on the CPU, in elements. A power-of-two stride causes cache set conflicts.
const CPU_COLUMN_PADDING: usize = 64;
/// The size of the largest sponge state, Keccak's.
const MAX_SPONGE_STATE_BYTES: u128 = 200;

/// The prover's data for one commitment, which Plonky3 calls `ProverData`.
#[derive(Debug)]
pub struct CommittedMatrix<F: StarkField> {
    /// The committed evaluations, in bit-reversed order.
    pub values: Matrix<F>,
    pub tree: MerkleTree<F>,
    cap: Vec<Digest>,
}

impl<F: StarkField> CommittedMatrix<F> {
    fn new(values: Matrix<F>, tree: MerkleTree<F>) -> Result<Self> {
        let cap = tree.cap()?;
        Ok(Self { values, tree, cap })
    }

    /// Returns the Merkle cap as Plonky3's type.
    pub fn commitment<H: HashSuite>(&self) -> Cap<H> {
        convert_cap::<H>(&self.cap)
    }

    /// Returns the evaluations on the [`generator_coset`](super::domains::generator_coset) of `len` points,
    /// which must not be larger than the committed domain.
    pub fn evaluations_on_coset(&self, len: usize) -> Result<MatrixView<'_, F>> {
        Ok(self.values.view().block(..len, ..)?)
    }
}

impl<H: HashSuite> Pcs<H> {
    /// Commits to `values`, which already are evaluations in bit-reversed order.
    pub fn commit_evaluations(
        &self,
        values: Matrix<NativeVal<H>>,
    ) -> Result<CommittedMatrix<NativeVal<H>>> {
        let tree = MerkleTree::new(&self.hasher, &[values.view()], self.cap_height)?;
        CommittedMatrix::new(values, tree)
    }

    /// Commits to the LDE of the columns of `trace`.
    ///
    /// The upload of each column tile overlaps the extension and hashing of the previous one.
    pub fn commit_trace(
        &self,
        domains: &Domains<NativeVal<H>>,
        trace: &RowMajorMatrix<H::Val>,
    ) -> Result<CommittedMatrix<NativeVal<H>>> {
        let (device, height, width) = (&self.device, trace.height(), trace.width);
        let _span = tracing::debug_span!("commit_trace", height, width).entered();
        check_shape("number of rows", domains.trace.len(), height)?;
        let trace = HostMatrix::new(
            as_native_slice(&trace.values),
            Shape::row_major(height, width),
        )?;
        let shape = Shape::column_major(domains.extended.len(), width);
        let padding = if device.is_cpu() {
            CPU_COLUMN_PADDING
        } else {
            0
        };
        let mut values = Matrix::for_overwrite(device, shape.with_stride(shape.stride + padding))?;
        let tile_columns = choose_tile_columns::<NativeVal<H>>(height, width);
        // The stream that uploads a tile must wait for the tile's LDE before it frees the tile. So two
        // streams alternate.
        let mut upload_streams = if tile_columns < width {
            [device.new_stream()?, device.new_stream()?]
        } else {
            [device.clone(), device.clone()]
        };
        let extend_tile = |columns, mut output: MatrixViewMut<'_, NativeVal<H>>| {
            upload_streams.reverse();
            let tile = trace.block(.., columns)?;
            tile.read_on(&upload_streams[0], |tile| {
                domains.lde.run_into(tile, output.reborrow())
            })
        };
        let tree = MerkleTree::while_filling(
            &self.hasher,
            &mut values,
            self.cap_height,
            tile_columns,
            extend_tile,
        )?;
        CommittedMatrix::new(values, tree)
    }
}

/// Returns how many columns of a row-major trace to upload at once.
///
/// Short contiguous segments and small transfers are both slow. The tiles have nearly equal widths.
fn choose_tile_columns<F>(height: usize, width: usize) -> usize {
    const TARGET_SEGMENT_BYTES: usize = 4 << 10;
    const TARGET_TILE_BYTES: usize = 128 << 20;
    let segment_bytes = TARGET_SEGMENT_BYTES.max(TARGET_TILE_BYTES / height);
    let tile_count = width.div_ceil(segment_bytes / size_of::<F>());
    width.div_ceil(tile_count.max(1))
}

/// Returns an upper bound on the size of the result of [`Pcs::commit_trace`] for `width` columns.
pub fn committed_trace_bytes<F: StarkField>(domains: &Domains<F>, width: usize) -> u128 {
    matrix_bytes::<F>(domains.extended.len() + CPU_COLUMN_PADDING, width) + domains.tree_bytes()
}

/// Returns an upper bound on the temporary memory of [`Pcs::commit_trace`] for `width` columns.
pub fn commit_trace_scratch_bytes<F: StarkField>(domains: &Domains<F>, width: usize) -> u128 {
    let height = domains.trace.len();
    let sponge_states = if choose_tile_columns::<F>(height, width) < width {
        domains.extended.len() as u128 * MAX_SPONGE_STATE_BYTES
    } else {
        0
    };
    matrix_bytes::<F>(height, width) + domains.lde_scratch_bytes(width) + sponge_states
}
