//! Hashes each row of a horizontal concatenation of matrices.
//!
//! Each thread owns one row, with the sponge state in registers. Threads do not cooperate, and the
//! kernel uses no shared memory.
//!
//! The sponge is padding-free and in overwrite mode, like Plonky3's `PaddingFreeSponge`. The kernel is
//! therefore also the 2-to-1 compression of a Merkle tree: two digests are a row of one sponge block.

use super::loader::ParameterLoader;
use bytemuck::{Pod, Zeroable};
use core::marker::PhantomData;
use cyclotome_math::field::PrimeField;
use cyclotome_math::hash::{DIGEST_BYTES, Permutation};
use cyclotome_simt::{self as simt, Global, GlobalMut, Kernel};

/// The number of threads in a block.
pub const THREADS: u32 = 128;

/// An input matrix in global memory.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SpongeMatrix {
    /// The address of the element in row 0 and column 0.
    pub address: u64,
    /// The distance between consecutive rows, in elements.
    pub row_step: usize,
    /// The distance between consecutive columns, in elements.
    pub column_step: usize,
    /// The number of columns.
    pub columns: usize,
}

/// The arguments of [`SpongeKernel`] that do not depend on the permutation.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SpongeOperands {
    /// The leftmost matrix.
    pub first_matrix: SpongeMatrix,
    /// The remaining matrices, from left to right.
    pub other_matrices: Global<SpongeMatrix>,
    /// The length of `other_matrices`.
    pub other_matrix_count: usize,
    /// The number of rows of every matrix.
    pub row_count: usize,
    /// Receives the digest of row i at index `i * output_stride`.
    pub output: GlobalMut<[u64; 4]>,
    /// The distance between consecutive outputs, in digests. At least 1.
    pub output_stride: usize,
    /// The sponge states between launches: word j of row i is at index `j * row_count + i`. Accessed
    /// only if `loads_states` or `stores_states` is set.
    pub states: GlobalMut<u8>,
    /// Whether each sponge starts from `states` instead of zeros.
    pub loads_states: bool,
    /// Whether to write `states` instead of `output`. The column count must then be a multiple of the rate.
    pub stores_states: bool,
    /// Whether each row is two digests. Their words are absorbed as they are, without canonicalization.
    pub is_compression: bool,
}

/// The arguments of [`SpongeKernel`]. A launch needs one thread for each row.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SpongeArgs<F, P> {
    /// The round constants.
    pub permutation: P,
    /// The inputs and outputs.
    pub operands: SpongeOperands,
    /// The element type of the matrices.
    pub field: PhantomData<F>,
}

/// The sponge kernel for the permutation `P`, whose state has `W` words of the size of `F`.
pub struct SpongeKernel<F, P, const W: usize>(PhantomData<(F, P)>);

/// A thread's read position in its concatenated row.
struct RowCursor<F> {
    next_element: Global<F>,
    column_step: usize,
    /// The number of unread columns in the current matrix.
    remaining_columns: usize,
    /// The index in `other_matrices` of the matrix after the current one.
    next_matrix: usize,
}

impl<F: PrimeField> RowCursor<F> {
    #[inline(always)]
    fn new(matrix: SpongeMatrix, row: usize, next_matrix: usize) -> Self {
        Self {
            next_element: Global::at(matrix.address).add(row * matrix.row_step),
            column_step: matrix.column_step,
            remaining_columns: matrix.columns,
            next_matrix,
        }
    }

    /// Overwrites the start of `state` with the row's next elements, at most `rate`, and returns their count.
    ///
    /// # Safety
    /// The matrices of `operands` must be readable, `row` must be less than their row count, and the
    /// cursor must have been created for that row of `operands.first_matrix`.
    #[inline(always)]
    unsafe fn read_block(
        &mut self,
        operands: &SpongeOperands,
        row: usize,
        state: &mut [F],
        rate: u32,
    ) -> u32 {
        let mut filled = 0;
        loop {
            simt::disable_unroll();
            let count = self.remaining_columns.min((rate - filled) as usize) as u32;
            // The state stays in registers only with constant indices. So the loop visits every word,
            // starting `filled` columns early, and loads only those in `filled..filled + count`.
            let mut address =
                (self.next_element).add((filled as usize * self.column_step).wrapping_neg());
            for i in 0..state.len() {
                if (i as u32).wrapping_sub(filled) < count {
                    // SAFETY: `address` is one of the next `count` elements of the current matrix's row.
                    let word = unsafe { address.load() };
                    state[i] = if operands.is_compression {
                        word
                    } else {
                        word.canonical()
                    };
                }
                address = address.add(self.column_step);
            }
            filled += count;
            self.next_element = self.next_element.add(count as usize * self.column_step);
            self.remaining_columns -= count as usize;
            if filled == rate || self.next_matrix == operands.other_matrix_count {
                return filled;
            }
            // SAFETY: `next_matrix` is less than `other_matrix_count`.
            let matrix = unsafe { operands.other_matrices.add(self.next_matrix).load() };
            *self = Self::new(matrix, row, self.next_matrix + 1);
        }
    }
}

impl<F: PrimeField, P: Permutation<F, W>, const W: usize> Kernel for SpongeKernel<F, P, W> {
    type Args = SpongeArgs<F, P>;
    const THREADS: u32 = THREADS;
    const MIN_BLOCKS: u32 = if size_of::<F>() == 4 && W <= 24 { 8 } else { 5 };

    #[inline(always)]
    unsafe fn run(args: &Self::Args) {
        let operands = &args.operands;
        let row = simt::block_index() as usize * THREADS as usize + simt::thread_index() as usize;
        if row >= operands.row_count {
            return;
        }
        let pair_len = 2 * DIGEST_BYTES / size_of::<F>();
        let rate = if operands.is_compression {
            pair_len
        } else {
            P::RATE
        } as u32;
        let (mut cursor, mut state) = (RowCursor::new(operands.first_matrix, row, 0), [F::ZERO; W]);
        let state_address = |word: usize| {
            operands
                .states
                .cast::<F>()
                .add(word * operands.row_count + row)
        };
        if operands.loads_states {
            for word in 0..W {
                // SAFETY: `states` has `W` words for each row, and only this thread accesses this row's.
                state[word] = unsafe { state_address(word).load() };
            }
        }
        loop {
            let block = &mut state[..pair_len.max(P::RATE)];
            // SAFETY: `row` is less than `row_count`, and the cursor was created for it.
            let filled = unsafe { cursor.read_block(operands, row, block, rate) };
            if filled == 0 {
                break;
            }
            for i in 0..P::RATE {
                if P::PADS_TO_U64 && i % 2 == 1 && i as u32 == filled {
                    state[i] = F::ZERO;
                }
            }
            // SAFETY: `args` is this kernel's arguments, and contains the permutation.
            let loader = unsafe { ParameterLoader::new(args) };
            args.permutation.permute(&mut state, loader);
        }
        if operands.stores_states {
            for word in 0..W {
                // SAFETY: `states` has `W` words for each row, and only this thread accesses this row's.
                unsafe { state_address(word).store(state[word]) };
            }
            return;
        }
        let digest = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&state[..pair_len / 2]));
        // SAFETY: `output` has a distinct digest at `row * output_stride` for each row.
        unsafe {
            operands
                .output
                .add(row * operands.output_stride)
                .store(digest)
        };
    }
}
