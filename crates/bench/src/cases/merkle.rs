//! Merkle tree cases. The check verifies random authentication paths with a reference Poseidon2.

use std::array::from_fn;

use cyclotome::zk::hash::{Digest, Hasher, Poseidon2, Poseidon2Field};
use cyclotome::zk::{Matrix, MerkleTree};

use crate::data::{check_available_memory, generate_random_elements};
use crate::error::Result;
use crate::measurement::{Measurement, WorkPerRun};
use crate::oracle::Residue;
use crate::timer::{Clock, Timer};
use crate::workload::MatrixSize;

const CHECKED_PATH_COUNT: usize = 16;

/// Times a tree that hashes rows with Poseidon2 of width `LEAF_WIDTH`, and compresses pairs of nodes
/// with Poseidon2 of width `NODE_WIDTH`.
pub fn measure_tree<F, const LEAF_WIDTH: usize, const NODE_WIDTH: usize>(
    size: MatrixSize,
    timer: &mut Timer,
) -> Result<Measurement>
where
    F: Poseidon2Field<LEAF_WIDTH> + Poseidon2Field<NODE_WIDTH>,
{
    let device = &timer.device.clone();
    let tree_element_count = MerkleTree::<F>::bytes(size.height) / size_of::<F>();
    check_available_memory(
        device,
        size.element_count() as u128 + tree_element_count as u128,
        size_of::<F>(),
    )?;
    let input = generate_random_elements::<F>(size.element_count());
    let matrix = Matrix::from_columns(device, &input, size.width)?;
    let (leaf_permutation, node_permutation) = (
        Poseidon2::<F, LEAF_WIDTH>::default(),
        Poseidon2::<F, NODE_WIDTH>::default(),
    );
    let hasher = Hasher::poseidon2(&leaf_permutation, &node_permutation);
    let (timing, tree) = timer.measure(Clock::Device, || {
        Ok(MerkleTree::new(&hasher, &[matrix.view()], 0)?)
    })?;

    let to_residues = |digest: &Digest| {
        digest
            .elements::<F>()
            .iter()
            .copied()
            .map(Residue::from_element)
            .collect::<Vec<_>>()
    };
    let root = to_residues(&tree.cap()?[0]);
    let mut is_correct = true;
    for _ in 0..CHECKED_PATH_COUNT {
        let leaf_index = rand::random_range(0..size.height);
        let row: Vec<_> = input[leaf_index..]
            .iter()
            .step_by(size.height)
            .copied()
            .map(Residue::from_element)
            .collect();
        let mut node = hash_with_sponge(&leaf_permutation, &row, LEAF_WIDTH - root.len());
        for (level, sibling) in tree.siblings(&[leaf_index])?.iter().enumerate() {
            let mut pair = [node, to_residues(sibling)];
            pair.rotate_left(leaf_index >> level & 1);
            node = hash_with_sponge(&node_permutation, &pair.concat(), NODE_WIDTH);
        }
        is_correct &= node == root;
    }
    Ok(Measurement {
        timing,
        work: WorkPerRun::Bytes(size_of_val(&input[..])),
        is_correct,
    })
}

/// Hashes `input` with an overwrite-mode sponge without padding.
fn hash_with_sponge<F: Poseidon2Field<W>, const W: usize>(
    permutation: &Poseidon2<F, W>,
    input: &[Residue<F>],
    rate: usize,
) -> Vec<Residue<F>> {
    let mut state = [Residue::ZERO; W];
    for block in input.chunks(rate) {
        state[..block.len()].copy_from_slice(block);
        state = permute(permutation, state);
    }
    state[..size_of::<Digest>() / size_of::<F>()].to_vec()
}

/// Applies the Poseidon2 permutation by its definition, with dense matrix products.
fn permute<F: Poseidon2Field<W>, const W: usize>(
    permutation: &Poseidon2<F, W>,
    state: [Residue<F>; W],
) -> [Residue<F>; W] {
    // The S-box degree: the smallest exponent above 1 that is coprime to p - 1, for these fields.
    let degree = if F::MODULUS[0] % 3 == 1 { 7 } else { 3 };
    let sbox = |x: Residue<F>, constant: F| (x + Residue::from_element(constant)).pow(degree);
    let external_layer = |state: [Residue<F>; W]| {
        let matrix_entry =
            |i: usize, j: usize| [2, 3, 1, 1][(W + j - i) % 4] << u32::from(i / 4 == j / 4);
        from_fn(|i| {
            (0..W).fold(Residue::ZERO, |sum, j| {
                sum + Residue::from_element(F::from_u64(matrix_entry(i, j))) * state[j]
            })
        })
    };
    let full_round = |state: [Residue<F>; W], constants: &[F; W]| {
        external_layer(from_fn(|i| sbox(state[i], constants[i])))
    };
    let diagonal = Poseidon2::<F, W>::diagonal().map(Residue::from_element);
    let partial_round = |mut state: [Residue<F>; W], &constant: &F| {
        state[0] = sbox(state[0], constant);
        let sum = state.iter().fold(Residue::ZERO, |sum, &x| sum + x);
        from_fn(|i| sum + diagonal[i] * state[i])
    };
    let constants = permutation.full_constants();
    let state = constants[..4]
        .iter()
        .fold(external_layer(state), full_round);
    let state = permutation
        .partial_constants()
        .iter()
        .fold(state, partial_round);
    constants[4..].iter().fold(state, full_round)
}
