//! Hashing and grinding on a GPU.

use super::job::{GrindJob, HashJob, SpongeStates};
use super::sponge::Sponge;
use crate::Result;
use bytemuck::Pod;
use cyclotome_kernels::zk::hash::Poseidon2Kernels;
use cyclotome_kernels::zk::hash::grind::{self, GrindArgs};
use cyclotome_kernels::zk::hash::sponge::{SpongeMatrix, SpongeOperands};
use cyclotome_runtime::{Buffer, Device};
use cyclotome_simt::{Global, GlobalMut};
use std::ops::Range;

/// Queues `job`. With `states`, its matrices are one column tile of longer rows.
pub(super) fn hash_rows<F: Pod>(
    job: HashJob<'_, F>,
    sponge: &dyn Sponge<F>,
    states: Option<SpongeStates<'_, F>>,
) -> Result<()> {
    let (device, row_count) = (job.output.device(), job.matrices[0].shape().rows);
    // Declared before the launcher, which borrows it.
    let uploaded_matrices;
    let launcher = device.launcher();
    let mut matrices = Vec::with_capacity(job.matrices.len());
    for matrix in job.matrices {
        let shape = matrix.shape();
        matrices.push(SpongeMatrix {
            address: launcher.input(matrix.elements())?.address(),
            row_step: shape.row_step(),
            column_step: shape.column_step(),
            columns: shape.columns,
        });
    }
    let mut operands = SpongeOperands {
        first_matrix: matrices[0],
        other_matrices: Global::at(0),
        other_matrix_count: matrices.len() - 1,
        row_count,
        output: launcher.output(job.output)?.cast(),
        output_stride: job.output_stride,
        states: GlobalMut::at(0),
        loads_states: false,
        stores_states: false,
        is_compression: job.is_compression,
    };
    // An upload synchronizes the stream, so a single matrix is passed in the arguments alone.
    if matrices.len() > 1 {
        uploaded_matrices = Buffer::from_slice(device, &matrices[1..])?;
        operands.other_matrices = launcher.input(uploaded_matrices.view())?;
    }
    if let Some(states) = states {
        let words = states.words.slice(..row_count * sponge.width())?;
        operands.states = launcher.output(words)?.cast();
        operands.loads_states = !states.is_first_tile;
        operands.stores_states = !states.is_last_tile;
    }
    // SAFETY: `launcher` borrows every address. `HashJob` guarantees that each matrix has `row_count`
    // rows and that the output has a digest for each. The states were sliced to one for each row.
    unsafe { sponge.launch(&launcher, operands) }
}

/// Returns the smallest witness among `candidates`, whose count must be a multiple of the block size.
///
/// # Panics
/// Panics if there are 2^32 candidates or more.
pub(super) fn find_witness<F: Poseidon2Kernels<W>, const W: usize>(
    job: &GrindJob<'_, F, W>,
    device: &Device,
    candidates: Range<u64>,
) -> Result<Option<u64>> {
    const NOT_FOUND: u32 = u32::MAX;
    let candidate_count = u32::try_from(candidates.end - candidates.start)
        .expect("a launch must have fewer than 2^32 candidates");
    let mut min_index = Buffer::for_overwrite(device, 1)?;
    min_index.fill(NOT_FOUND)?;
    let launcher = device.launcher();
    let args = GrindArgs {
        permutation: *job.permutation,
        state: job.state,
        first_candidate: candidates.start,
        mask: job.mask,
        min_index: launcher.output(min_index.view_mut())?,
        position: job.position as u32,
    };
    let block_count = (candidate_count / grind::THREADS) as usize;
    // SAFETY: the only address is that of `min_index`, and the grid has fewer than 2^32 threads.
    unsafe { launcher.launch(F::POSEIDON2_GRIND, block_count, &args) }?;
    let index = min_index.to_vec()?[0];
    Ok((index != NOT_FOUND).then(|| candidates.start + u64::from(index)))
}
