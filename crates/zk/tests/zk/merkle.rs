//! Compares Merkle trees with a reference implementation over Plonky3's permutations.

use crate::hash::wrap_plonky3_permutation;
use crate::samples::Sample;
use bytemuck::{Pod, cast_slice, pod_collect_to_vec, pod_read_unaligned};
use cyclotome_runtime::Device;
use cyclotome_runtime::testing::{devices, emulator};
use cyclotome_zk::field::{BabyBear, Goldilocks, KoalaBear};
use cyclotome_zk::hash::{Digest, Hasher, Poseidon2, Poseidon2Field};
use cyclotome_zk::{Error, Layout, Matrix, MerkleTree, Result, Shape, StarkField, copy_matrix};
use p3_symmetric::Permutation;
use std::collections::BTreeSet;

/// The reference implementation of a [`Hasher`], on the bytes of a row and of two digests.
struct ReferenceHasher<'a> {
    hash_row: &'a dyn Fn(&[u8]) -> Digest,
    compress: &'a dyn Fn(&[u8]) -> Digest,
}

/// Hashes `bytes`, zero-padded to whole words of `T`, with a sponge in overwrite mode.
fn hash_with_sponge<T: Pod, const W: usize>(
    permute: impl Fn([T; W]) -> [T; W],
    rate: usize,
    bytes: &[u8],
) -> Digest {
    let mut state = [T::zeroed(); W];
    for block in pod_collect_to_vec::<u8, T>(bytes).chunks(rate) {
        state[..block.len()].copy_from_slice(block);
        state = permute(state);
    }
    pod_read_unaligned(&cast_slice(&state)[..32])
}

fn hash_with_keccak(bytes: &[u8]) -> Digest {
    hash_with_sponge(
        |state: [u64; 25]| p3_keccak::KeccakF.permute(state),
        17,
        bytes,
    )
}

fn read_row<F: StarkField>(matrix: &Sample<F>, row: usize) -> Vec<F> {
    let shape = matrix.shape;
    (0..shape.columns)
        .map(|column| matrix.host[row * shape.row_step() + column * shape.column_step()])
        .collect()
}

/// Returns all layers of the tree of `matrices` from the leaves to the root, with their padding.
fn build_reference_layers<F: StarkField>(
    hasher: &ReferenceHasher<'_>,
    matrices: &[Sample<F>],
) -> Vec<Vec<Digest>> {
    let compress = |pair: &[Digest]| (hasher.compress)(cast_slice(pair));
    // Hashes a row of all matrices of `height`, if there are any.
    let hash_row = |height: usize, row: usize| {
        let mut matrices = matrices
            .iter()
            .filter(|matrix| matrix.shape.rows == height)
            .peekable();
        matrices.peek()?;
        let elements = matrices.flat_map(|matrix| read_row(matrix, row));
        let elements: Vec<_> = elements.map(F::canonical).collect();
        Some((hasher.hash_row)(cast_slice(&elements)))
    };
    let leaf_count = matrices
        .iter()
        .map(|matrix| matrix.shape.rows)
        .max()
        .unwrap();
    let leaves: Vec<_> = (0..leaf_count)
        .flat_map(|row| hash_row(leaf_count, row))
        .collect();
    let mut layers = vec![leaves];
    while let Some(children) = layers.last_mut().filter(|layer| layer.len() > 1) {
        let node_count = children.len().div_ceil(2);
        children.resize(2 * node_count, Digest::default());
        let inject = |(i, node)| hash_row(node_count, i).map_or(node, |row| compress(&[node, row]));
        let parents = children
            .chunks(2)
            .map(compress)
            .enumerate()
            .map(inject)
            .collect();
        layers.push(parents);
    }
    layers
}

/// Checks the rows and the multi-proof for `indices`. `layers` are the reference layers below the cap.
fn check_opening<F: StarkField>(
    tree: &MerkleTree<F>,
    matrices: &[Sample<F>],
    layers: &[Vec<Digest>],
    indices: &[usize],
) -> Result<()> {
    let views: Vec<_> = matrices.iter().map(Sample::view).collect();
    let opening = tree.open(&views, indices)?;

    let mut expected_siblings = Vec::new();
    for (level, layer) in layers.iter().enumerate() {
        let ancestors: BTreeSet<_> = indices.iter().map(|index| index >> level).collect();
        let siblings: BTreeSet<_> = ancestors.iter().map(|index| index ^ 1).collect();
        expected_siblings.extend(siblings.difference(&ancestors).map(|&index| layer[index]));
    }
    assert_eq!(opening.siblings, expected_siblings);

    let log_height = |matrix: &Sample<F>| matrix.shape.rows.next_power_of_two().ilog2();
    let max_log_height = matrices.iter().map(log_height).max().unwrap();
    let expected_rows = indices.iter().map(|index| {
        let open = |matrix| read_row(matrix, index >> (max_log_height - log_height(matrix)));
        matrices.iter().map(open).collect::<Vec<_>>()
    });
    assert_eq!(opening.rows, expected_rows.collect::<Vec<_>>());
    Ok(())
}

/// The height and width of each matrix, and the cap height.
#[rustfmt::skip]
const TREE_CASES: [(&[(usize, usize)], usize); 8] = [
    (&[(1, 1)], 0),
    (&[(2, 0)], 0),
    (&[(4, 16)], 9),
    (&[(256, 35)], 3),
    (&[(5, 103)], 1),
    (&[(3, 69), (3, 1)], 0),
    (&[(9, 5), (133, 7), (133, 0), (34, 40), (133, 30), (9, 2), (133, 1)], 2),
    (&[(8, 8), (1, 3), (4, 17), (2, 34)], 0),
];

fn check_hasher<F: StarkField>(hasher: &Hasher<F>, reference: &ReferenceHasher<'_>) -> Result<()> {
    for device in &devices() {
        for (case, (sizes, cap_height)) in TREE_CASES.into_iter().enumerate() {
            let mut matrices = Vec::new();
            for (i, &(rows, columns)) in sizes.iter().enumerate() {
                let layout = [Layout::RowMajor, Layout::ColumnMajor][(case + i) % 2];
                let shape = Shape::dense(rows, columns, layout);
                matrices.push(Sample::<F>::new(
                    device,
                    shape.with_stride(shape.stride + i % 3),
                    i as u64,
                )?);
            }
            let views: Vec<_> = matrices.iter().map(Sample::view).collect();
            let tree = MerkleTree::new(hasher, &views, cap_height)?;
            let layers = build_reference_layers(reference, &matrices);
            let cap_level = (layers.len() - 1).saturating_sub(cap_height);
            let context = format!("{device}, {hasher:?}, {sizes:?}");
            assert_eq!(tree.cap()?, layers[cap_level], "{context}");
            if let [source] = views[..] {
                let mut copy = Matrix::zeroed(device, source.shape())?;
                let tiled = MerkleTree::while_filling(
                    hasher,
                    &mut copy,
                    cap_height,
                    1,
                    |columns, mut tile| copy_matrix(source.block(.., columns)?, tile.reborrow()),
                )?;
                assert_eq!(tiled.cap()?, layers[cap_level], "{context}");
            }

            let leaf_count = sizes.iter().map(|size| size.0).max().unwrap();
            let last = leaf_count - 1;
            for indices in [
                &[][..],
                &[last],
                &[leaf_count / 2, 0, last, 0, 1 % leaf_count],
            ] {
                check_opening(&tree, &matrices, &layers[..cap_level], indices)?;
            }
        }
    }
    Ok(())
}

/// Checks Keccak, and Poseidon2 with either width for the rows. `NARROW` is the size of two digests.
fn check_field<F, const NARROW: usize, const WIDE: usize>(
    permute_narrow: impl Fn([F; NARROW]) -> [F; NARROW],
    permute_wide: impl Fn([F; WIDE]) -> [F; WIDE],
) -> Result<()>
where
    F: Poseidon2Field<NARROW> + Poseidon2Field<WIDE>,
{
    let (narrow, wide) = (
        Poseidon2::<F, NARROW>::default(),
        Poseidon2::<F, WIDE>::default(),
    );
    let reference = ReferenceHasher {
        hash_row: &hash_with_keccak,
        compress: &hash_with_keccak,
    };
    check_hasher::<F>(&Hasher::keccak(), &reference)?;
    let reference = ReferenceHasher {
        hash_row: &|bytes| hash_with_sponge(&permute_wide, NARROW, bytes),
        compress: &|bytes| hash_with_sponge(&permute_narrow, NARROW, bytes),
    };
    check_hasher(&Hasher::poseidon2(&wide, &narrow), &reference)?;
    let reference = ReferenceHasher {
        hash_row: &|bytes| hash_with_sponge(&permute_narrow, NARROW / 2, bytes),
        compress: &|bytes| hash_with_sponge(&permute_wide, NARROW, bytes),
    };
    check_hasher(&Hasher::poseidon2(&narrow, &wide), &reference)
}

#[test]
fn babybear_trees_match_the_reference() -> Result<()> {
    use p3_baby_bear::{
        BabyBear as P, default_babybear_poseidon2_16, default_babybear_poseidon2_24,
    };
    check_field(
        wrap_plonky3_permutation::<BabyBear, P, 16>(default_babybear_poseidon2_16()),
        wrap_plonky3_permutation::<BabyBear, P, 24>(default_babybear_poseidon2_24()),
    )
}

#[test]
fn koalabear_trees_match_the_reference() -> Result<()> {
    use p3_koala_bear::{
        KoalaBear as P, default_koalabear_poseidon2_16, default_koalabear_poseidon2_24,
    };
    check_field(
        wrap_plonky3_permutation::<KoalaBear, P, 16>(default_koalabear_poseidon2_16()),
        wrap_plonky3_permutation::<KoalaBear, P, 24>(default_koalabear_poseidon2_24()),
    )
}

#[test]
fn goldilocks_trees_match_the_reference() -> Result<()> {
    use p3_goldilocks::{
        Goldilocks as P, default_goldilocks_poseidon2_8, default_goldilocks_poseidon2_12,
    };
    check_field(
        wrap_plonky3_permutation::<Goldilocks, P, 8>(default_goldilocks_poseidon2_8()),
        wrap_plonky3_permutation::<Goldilocks, P, 12>(default_goldilocks_poseidon2_12()),
    )
}

#[test]
fn invalid_heights_devices_and_indices_are_rejected() -> Result<()> {
    let (cpu, hasher) = (Device::cpu(), Hasher::<BabyBear>::keccak());
    let new_column = |device: &Device, rows| Matrix::zeroed(device, Shape::row_major(rows, 1));
    let [empty, two_rows, three_rows, eight_rows] =
        [0, 2, 3, 8].map(|rows| new_column(&cpu, rows).unwrap());
    let build_tree = |matrices: &[&Matrix<_>], cap_height| {
        let views: Vec<_> = matrices.iter().map(|matrix| matrix.view()).collect();
        MerkleTree::new(&hasher, &views, cap_height)
    };
    assert_eq!(build_tree(&[], 0).unwrap_err(), Error::NothingToCommit);
    assert_eq!(
        build_tree(&[&empty], 0).unwrap_err(),
        Error::NothingToCommit
    );
    assert_eq!(
        build_tree(&[&eight_rows, &three_rows], 0).unwrap_err(),
        Error::NoSuchLayer { rows: 3, leaves: 8 }
    );
    assert_eq!(
        build_tree(&[&eight_rows, &two_rows], 2).unwrap_err(),
        Error::ShorterThanCap { rows: 2, cap: 4 }
    );
    let on_other_device = new_column(&emulator(1 << 20), 2)?;
    assert!(matches!(
        build_tree(&[&eight_rows, &on_other_device], 0),
        Err(Error::Runtime(_))
    ));

    let tree = build_tree(&[&eight_rows], 0)?;
    assert_eq!(
        tree.siblings(&[0, 8]),
        Err(Error::NoSuchRow { row: 8, rows: 8 })
    );
    assert!(matches!(
        tree.open(&[two_rows.view()], &[0]),
        Err(Error::Runtime(_))
    ));
    Ok(())
}
