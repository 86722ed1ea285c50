//! Merkle trees over the rows of matrices.

use crate::error::check_shape;
use crate::hash::{Digest, FillColumns, Hasher};
use crate::{Error, Matrix, Result, StarkField, gather_rows};
use cyclotome_math::hash::digest_len;
use cyclotome_runtime::{Buffer, Device, MatrixView, MatrixViewMut, Shape, ViewMut};
use std::marker::PhantomData;
use std::ops::Range;

/// A binary Merkle tree on a device, which commits to the rows of matrices like Plonky3's `MerkleTreeMmcs`.
///
/// Leaf i is the hash of row i of all the tallest matrices, concatenated. A layer of n nodes has a
/// parent layer of ⌈n/2⌉, and a missing child counts as a digest of zeros. Each shorter matrix must have
/// the height of some layer. It is *injected* there: node i is compressed once more, with the hash of row i.
///
/// The tree stores only digests. Leaves are not salted, so the commitment does not hide the rows.
///
/// # Examples
/// ```
/// use cyclotome_runtime::Device;
/// use cyclotome_zk::field::BabyBear;
/// use cyclotome_zk::hash::Hasher;
/// use cyclotome_zk::{Matrix, MerkleTree};
///
/// let matrix = Matrix::from_rows(&Device::best()?, &[1, 2, 3, 4, 5, 6, 7, 8].map(BabyBear::new), 2)?;
/// let tree = MerkleTree::new(&Hasher::keccak(), &[matrix.view()], 0)?;
/// assert_eq!(tree.cap()?.len(), 1);
///
/// let opening = tree.open(&[matrix.view()], &[2])?;
/// assert_eq!(opening.rows, [[[5, 6].map(BabyBear::new)]]);
/// assert_eq!(opening.siblings.len(), 2);
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[derive(Debug)]
#[doc(alias = "Mmcs")]
pub struct MerkleTree<F> {
    /// The nodes of all layers, each layer padded to whole pairs.
    digests: Buffer<Digest>,
    /// Indexed by level: the leaves first, and the cap last.
    layers: Vec<Layer>,
    field: PhantomData<F>,
}

/// Opened rows of the committed matrices, with their Merkle proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MerkleOpening<F> {
    /// `rows[q][m]` is the row of matrix m for the q-th requested index.
    pub rows: Vec<Vec<Vec<F>>>,
    /// The authentication paths of all indices, as [`MerkleTree::siblings`] returns them.
    pub siblings: Vec<Digest>,
}

#[derive(Clone, Copy, Debug)]
struct Layer {
    /// The index of the first node in the tree's digests.
    offset: usize,
    node_count: usize,
}

impl Layer {
    /// Returns the layer's indices in the tree's digests, including the zero that completes the last pair.
    fn padded_range(self) -> Range<usize> {
        let len = if self.node_count == 1 {
            1
        } else {
            self.node_count.next_multiple_of(2)
        };
        self.offset..self.offset + len
    }
}

/// Returns the layers of a tree with `leaf_count` leaves, except the top `cap_height`. The leaves always remain.
fn plan_layers(leaf_count: usize, cap_height: usize) -> Vec<Layer> {
    let leaves = Layer {
        offset: 0,
        node_count: leaf_count,
    };
    let parent_layer = |layer: &Layer| {
        (layer.node_count > 1).then(|| Layer {
            offset: layer.padded_range().end,
            node_count: layer.node_count.div_ceil(2),
        })
    };
    let mut layers: Vec<_> = std::iter::successors(Some(leaves), parent_layer).collect();
    layers.truncate(layers.len().saturating_sub(cap_height).max(1));
    layers
}

impl<F: StarkField> MerkleTree<F> {
    /// Builds the tree of `matrices` on their device, up to the layer `cap_height` levels below the root.
    ///
    /// To commit to a matrix over an extension field, pass its coefficients; see
    /// [`View::cast`](cyclotome_runtime::View::cast).
    ///
    /// # Errors
    /// - [`Error::NothingToCommit`] if no matrix has a row.
    /// - [`Error::NoSuchLayer`] if a matrix's height is not that of a layer.
    /// - [`Error::ShorterThanCap`] if a matrix has fewer rows than the cap has digests.
    /// - [`Error::Runtime`] if the matrices are on different devices, or the device fails or is out of memory.
    pub fn new(
        hasher: &Hasher<F>,
        matrices: &[MatrixView<'_, F>],
        cap_height: usize,
    ) -> Result<Self> {
        F::build_merkle_tree(hasher, matrices, cap_height)
    }

    /// Builds the tree of one `matrix` while `fill` writes it, which overlaps uploads with hashing.
    ///
    /// `fill` receives a range of columns and a view of those columns. A GPU requests tiles of
    /// `tile_columns` columns, rounded up to a multiple of the sponge rate, and hashes each tile while
    /// `fill` uploads the next. The sponge states take up to 200 more bytes for each row. The CPU
    /// requests all columns at once.
    ///
    /// # Errors
    /// Returns the first error of `fill`, or an error of [`new`](Self::new).
    pub fn while_filling<'a>(
        hasher: &Hasher<F>,
        matrix: impl Into<MatrixViewMut<'a, F>>,
        cap_height: usize,
        tile_columns: usize,
        mut fill: impl FnMut(Range<usize>, MatrixViewMut<'_, F>) -> Result<()>,
    ) -> Result<Self> {
        F::build_merkle_tree_while_filling(
            hasher,
            matrix.into(),
            cap_height,
            tile_columns,
            &mut fill,
        )
    }

    /// Returns an upper bound on the device memory of a tree with `leaves` leaves, in bytes.
    ///
    /// Injecting shorter matrices temporarily takes up to 50% more.
    pub fn bytes(leaves: usize) -> usize {
        // Rounding up and padding add at most two digests to each layer.
        let digest_count = leaves
            .saturating_add(usize::BITS as usize)
            .saturating_mul(2);
        digest_count.saturating_mul(size_of::<Digest>())
    }

    /// Downloads the Merkle cap: the top layer, which is the commitment. With a cap height of 0 it is the root.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`] if the device fails.
    pub fn cap(&self) -> Result<Vec<Digest>> {
        Ok(self
            .digests
            .slice(self.cap_layer().padded_range())?
            .to_vec()?)
    }

    /// Downloads the multi-proof for the leaves at `indices`: their authentication paths up to the cap,
    /// without duplicates and without the nodes that a verifier can compute.
    ///
    /// The order is by layer from the leaves upwards, then from left to right.
    ///
    /// # Errors
    /// Returns [`Error::NoSuchRow`] if an index is out of range, and [`Error::Runtime`] if the device fails.
    #[doc(alias = "authentication_path")]
    pub fn siblings(&self, indices: &[usize]) -> Result<Vec<Digest>> {
        F::download_merkle_siblings(self, indices)
    }

    /// Downloads the rows at the leaf `indices`, which may repeat, with their multi-proof.
    ///
    /// `matrices` must be those that the tree was built from. A matrix injected k levels above the
    /// leaves opens row `index >> k`.
    ///
    /// # Errors
    /// - [`Error::NoSuchRow`] if an index is out of range.
    /// - [`Error::NoSuchLayer`] or [`Error::ShorterThanCap`] if a matrix's height is not that of a layer.
    /// - [`Error::Runtime`] if the tallest matrix does not have one row for each leaf, or the device fails.
    pub fn open(
        &self,
        matrices: &[MatrixView<'_, F>],
        indices: &[usize],
    ) -> Result<MerkleOpening<F>> {
        F::open_merkle_tree(self, matrices, indices)
    }
}

/// The code behind the entry points of `StarkOps`.
impl<F: StarkField> MerkleTree<F> {
    pub(crate) fn new_impl(
        hasher: &Hasher<F>,
        matrices: &[MatrixView<'_, F>],
        cap_height: usize,
    ) -> Result<Self> {
        let leaf_count = max_height(matrices).ok_or(Error::NothingToCommit)?;
        let _span =
            tracing::debug_span!("merkle_tree", leaf_count, matrices = matrices.len()).entered();
        let mut tree = Self::for_overwrite(matrices[0].device(), leaf_count, cap_height)?;
        let mut matrices_by_level = vec![Vec::new(); tree.layers.len()];
        for &matrix in matrices {
            matrices_by_level[tree.find_level(matrix)?].push(matrix);
        }
        hasher.hash_rows(&matrices_by_level[0], tree.pad_and_split_layer(0)?.1, 1)?;
        for (level, injected) in matrices_by_level.iter().enumerate().skip(1) {
            tree.build_inner_layer(hasher, level, injected)?;
        }
        Ok(tree)
    }

    pub(crate) fn while_filling_impl(
        hasher: &Hasher<F>,
        matrix: MatrixViewMut<'_, F>,
        cap_height: usize,
        tile_columns: usize,
        fill: &mut FillColumns<'_, F>,
    ) -> Result<Self> {
        let leaf_count = matrix.shape().rows;
        let _span = tracing::debug_span!("merkle_tree", leaf_count, tile_columns).entered();
        let mut tree = Self::for_overwrite(matrix.device(), leaf_count, cap_height)?;
        hasher.fill_and_hash_rows(matrix, tile_columns, fill, tree.pad_and_split_layer(0)?.1)?;
        (1..tree.layers.len()).try_for_each(|level| tree.build_inner_layer(hasher, level, &[]))?;
        Ok(tree)
    }

    pub(crate) fn siblings_impl(&self, indices: &[usize]) -> Result<Vec<Digest>> {
        let _span = tracing::debug_span!("merkle_siblings", indices = indices.len()).entered();
        let rows = self.layers[0].node_count;
        if let Some(&row) = indices.iter().find(|&&index| index >= rows) {
            return Err(Error::NoSuchRow { row, rows });
        }
        // The nodes of the current layer that the verifier can compute.
        let mut known_nodes = indices.to_vec();
        known_nodes.sort_unstable();
        let mut sibling_indices = Vec::new();
        for layer in &self.layers[..self.layers.len() - 1] {
            known_nodes.dedup();
            for known_children in known_nodes.chunk_by(|left, right| left / 2 == right / 2) {
                if let [child] = known_children {
                    sibling_indices.push(layer.offset + (child ^ 1));
                }
            }
            known_nodes.iter_mut().for_each(|index| *index /= 2);
        }
        let shape = Shape::row_major(self.digests.len(), digest_len::<F>());
        let digests = MatrixView::new(self.digests.view().cast()?, shape)?;
        let words = download_rows::<F>(digests, &sibling_indices)?;
        Ok(bytemuck::pod_collect_to_vec(&words))
    }

    pub(crate) fn open_impl(
        &self,
        matrices: &[MatrixView<'_, F>],
        indices: &[usize],
    ) -> Result<MerkleOpening<F>> {
        let _span = tracing::debug_span!("merkle_open", indices = indices.len()).entered();
        let siblings = self.siblings(indices)?;
        let height = max_height(matrices).unwrap_or(0);
        check_shape("number of rows", self.layers[0].node_count, height)?;
        let mut rows = vec![Vec::new(); indices.len()];
        for &matrix in matrices {
            let (level, columns) = (self.find_level(matrix)?, matrix.shape().columns);
            let row_indices: Vec<_> = indices.iter().map(|index| index >> level).collect();
            let values = download_rows(matrix, &row_indices)?;
            for (query, query_rows) in rows.iter_mut().enumerate() {
                query_rows.push(values[query * columns..][..columns].to_vec());
            }
        }
        Ok(MerkleOpening { rows, siblings })
    }

    /// Allocates a tree whose digests are yet to be written.
    fn for_overwrite(device: &Device, leaf_count: usize, cap_height: usize) -> Result<Self> {
        if leaf_count == 0 {
            return Err(Error::NothingToCommit);
        }
        // A matrix without columns can have any height. The clamp keeps the offsets from overflowing,
        // and the allocation then fails.
        let layers = plan_layers(leaf_count.min(usize::MAX / 4), cap_height);
        Ok(Self {
            digests: Buffer::for_overwrite(device, layers[layers.len() - 1].padded_range().end)?,
            layers,
            field: PhantomData,
        })
    }

    fn cap_layer(&self) -> Layer {
        self.layers[self.layers.len() - 1]
    }

    /// Zeroes the padding of the layer at `level`. Returns the digests of all lower layers, and its nodes.
    fn pad_and_split_layer(
        &mut self,
        level: usize,
    ) -> Result<(ViewMut<'_, Digest>, ViewMut<'_, Digest>)> {
        let layer = self.layers[level];
        let (lower_layers, rest) = self.digests.view_mut().split_at(layer.offset)?;
        let padded_layer = rest.slice(..layer.padded_range().len())?;
        let (nodes, mut padding) = padded_layer.split_at(layer.node_count)?;
        padding.fill(Digest::default())?;
        Ok((lower_layers, nodes))
    }

    /// Computes the layer at `level` from the layer below it and the rows of the `injected` matrices.
    fn build_inner_layer(
        &mut self,
        hasher: &Hasher<F>,
        level: usize,
        injected: &[MatrixView<'_, F>],
    ) -> Result<()> {
        let child_range = self.layers[level - 1].padded_range();
        let (lower_layers, nodes) = self.pad_and_split_layer(level)?;
        let children = lower_layers.view().slice(child_range)?;
        if injected.is_empty() {
            return hasher.compress_pairs(children, nodes, 1);
        }
        // Each pair is the compression of two children, followed by the hash of a row.
        let mut pairs = Buffer::for_overwrite(nodes.device(), 2 * nodes.len())?;
        hasher.compress_pairs(children, pairs.view_mut(), 2)?;
        hasher.hash_rows(injected, pairs.slice_mut(1..)?, 2)?;
        hasher.compress_pairs(pairs.view(), nodes, 1)
    }

    /// Returns the level of the layer that has one node for each row of `matrix`.
    fn find_level(&self, matrix: MatrixView<'_, F>) -> Result<usize> {
        let (rows, cap) = (matrix.shape().rows, self.cap_layer().node_count);
        match self
            .layers
            .iter()
            .position(|layer| layer.node_count == rows)
        {
            Some(level) => Ok(level),
            None if (1..cap).contains(&rows) => Err(Error::ShorterThanCap { rows, cap }),
            None => Err(Error::NoSuchLayer {
                rows,
                leaves: self.layers[0].node_count,
            }),
        }
    }
}

fn max_height<F: StarkField>(matrices: &[MatrixView<'_, F>]) -> Option<usize> {
    matrices.iter().map(|matrix| matrix.shape().rows).max()
}

/// Downloads the rows of `matrix` at `indices`, concatenated.
fn download_rows<F: StarkField>(matrix: MatrixView<'_, F>, indices: &[usize]) -> Result<Vec<F>> {
    let shape = Shape::row_major(indices.len(), matrix.shape().columns);
    let mut rows = Matrix::for_overwrite(matrix.device(), shape)?;
    gather_rows(matrix, indices, &mut rows)?;
    rows.to_rows()
}
