//! Poseidon2 (Grassi, Khovratovich and Schofnegger, 2023), with the matrices of Plonky3.
//!
//! A full round adds a constant to each element, applies the S-box x^d to each, and multiplies by the
//! external matrix. A partial round applies the constant and the S-box to element 0 only, and multiplies
//! by the internal matrix: all ones, plus a diagonal of small integers and inverse powers of two.

mod arithmetic;
mod grain;
mod instances;

pub use arithmetic::Poseidon2Arithmetic;
pub use instances::{DiagonalEntry, Poseidon2Instance};

use super::permutation::{ConstantLoader, Permutation, digest_len};
use crate::unrolled;
use grain::GrainLfsr;

/// The number of full rounds. Half precede the partial rounds, and half follow them.
pub const FULL_ROUNDS: usize = 8;
/// The maximum number of partial rounds.
pub const MAX_PARTIAL_ROUNDS: usize = 32;

/// The constants of one full round, aligned for 64-bit loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct RoundConstants<F, const W: usize>(pub [F; W]);

/// The Poseidon2 permutation of `W` elements of `F`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Poseidon2<F, const W: usize> {
    /// The constants of each full round.
    pub full_constants: [RoundConstants<F, W>; FULL_ROUNDS],
    /// The constant of each partial round. Entries from `partial_round_count` on are unused.
    pub partial_constants: [F; MAX_PARTIAL_ROUNDS],
    /// The number of partial rounds, at most [`MAX_PARTIAL_ROUNDS`].
    pub partial_round_count: u32,
}

impl<F: Poseidon2Instance<W>, const W: usize> Default for Poseidon2<F, W> {
    /// Derives the round constants from the paper's Grain LFSR, as Plonky3's defaults do.
    fn default() -> Self {
        let mut lfsr = GrainLfsr::new::<F>(W, FULL_ROUNDS, F::PARTIAL_ROUNDS);
        let mut full_constants = [RoundConstants([F::ZERO; W]); FULL_ROUNDS];
        let mut partial_constants = [F::ZERO; MAX_PARTIAL_ROUNDS];
        let (initial, terminal) = full_constants.split_at_mut(FULL_ROUNDS / 2);
        (initial.iter_mut().flat_map(|round| &mut round.0))
            .chain(&mut partial_constants[..F::PARTIAL_ROUNDS])
            .chain(terminal.iter_mut().flat_map(|round| &mut round.0))
            .for_each(|constant| *constant = lfsr.next_element());
        Self {
            full_constants,
            partial_constants,
            partial_round_count: F::PARTIAL_ROUNDS as u32,
        }
    }
}

impl<F: Poseidon2Instance<W>, const W: usize> Permutation<F, W> for Poseidon2<F, W> {
    /// The capacity is one digest.
    const RATE: usize = W - digest_len::<F>();

    #[inline(always)]
    fn permute(&self, state: &mut [F; W], loader: impl ConstantLoader) {
        self.permute_packed(state, loader);
    }
}

impl<F: Poseidon2Instance<W>, const W: usize> Poseidon2<F, W> {
    /// Permutes one independent state in each lane of `state`. The results are canonical.
    #[inline(always)]
    pub fn permute_packed<P: Poseidon2Arithmetic<Scalar = F>>(
        &self,
        state: &mut [P; W],
        loader: impl ConstantLoader,
    ) {
        let mut sums = apply_external_matrix::<P, W>(state);
        // One loop runs the initial and the terminal full rounds, so their code is emitted once.
        // The loop bounds are opaque; the remainders remove the bounds checks.
        for round in 0..loader.loop_bound(FULL_ROUNDS) {
            let constants = loader.load(&self.full_constants[round % FULL_ROUNDS]).0;
            for block in 0..W / 4 {
                let start = 4 * block;
                let (sums, constants, outputs) =
                    (&sums[start..], &constants[start..], &mut state[start..]);
                // Stable Rust does not accept `F::SBOX_DEGREE` itself as a const argument.
                if const { F::SBOX_DEGREE == 3 } {
                    P::apply_four_sboxes::<3>(sums, constants, outputs);
                } else {
                    P::apply_four_sboxes::<7>(sums, constants, outputs);
                }
            }
            sums = apply_external_matrix::<P, W>(state);
            if round + 1 == FULL_ROUNDS / 2 {
                for round in 0..self.partial_round_count as usize {
                    let constant = loader.load(&self.partial_constants[round % MAX_PARTIAL_ROUNDS]);
                    apply_partial_round::<P, W>(&mut sums, constant);
                }
            }
        }
        for i in 0..W {
            state[i] = P::from_sum(sums[i]).to_canonical();
        }
    }
}

/// Multiplies each block of four elements by circ(2, 3, 1, 1), then adds the sum of all blocks to each.
///
/// An output is at most 49 times the largest input.
#[inline(always)]
fn apply_external_matrix<P: Poseidon2Arithmetic, const W: usize>(state: &[P; W]) -> [P::Sum; W] {
    let mut sums = [state[0].to_sum(); W];
    unrolled!(for block in 0..W / 4 => {
        let x = &state[4 * block..][..4];
        let [a, b, c, d] = [x[0].to_sum(), x[1].to_sum(), x[2].to_sum(), x[3].to_sum()];
        let (ab, cd) = (P::add_sums(a, b), P::add_sums(c, d));
        let abcd = P::add_sums(ab, cd);
        let (abbcd, abcdd) = (P::add_sums(abcd, b), P::add_sums(abcd, d));
        sums[4 * block] = P::add_sums(abbcd, ab);
        sums[4 * block + 1] = P::add_sums(abbcd, P::add_sums(c, c));
        sums[4 * block + 2] = P::add_sums(abcdd, cd);
        sums[4 * block + 3] = P::add_sums(abcdd, P::add_sums(a, a));
    });
    unrolled!(for offset in 0..4 => {
        let mut total = sums[offset];
        for block in 1..W / 4 {
            total = P::add_sums(total, sums[4 * block + offset]);
        }
        for block in 0..W / 4 {
            sums[4 * block + offset] = P::add_sums(sums[4 * block + offset], total);
        }
    });
    sums
}

/// Applies the round `constant` and the S-box to element 0, then multiplies by the internal matrix.
#[inline(always)]
fn apply_partial_round<P: Poseidon2Arithmetic<Scalar: Poseidon2Instance<W>>, const W: usize>(
    sums: &mut [P::Sum; W],
    constant: P::Scalar,
) {
    // The sum of the other elements is independent of the S-box, so it overlaps that latency.
    let first = if const { P::Scalar::SBOX_DEGREE == 3 } {
        P::apply_sbox::<3>(sums[0], constant).to_sum()
    } else {
        P::apply_sbox::<7>(sums[0], constant).to_sum()
    };
    let mut partial_sums = [sums[1], sums[2]];
    unrolled!(for i in 0..W - 3 => {
        partial_sums[i % 2] = P::add_sums(partial_sums[i % 2], sums[i + 3]);
    });
    let others = P::add_sums(partial_sums[0], partial_sums[1]);
    let total = P::bias_sum(P::reduce_sum(P::add_sums(others, first)));
    // The first diagonal entry is -2 in every instance.
    sums[0] = P::sub_sums(total, P::add_sums(first, first));
    unrolled!(for i in 0..W - 1 => {
        sums[i + 1] = add_multiple::<P>(total, P::Scalar::INTERNAL_DIAGONAL[i + 1], sums[i + 1]);
    });
}

/// Returns `total + factor·x`, for a biased `total` and a compile-time constant `factor`.
#[inline(always)]
fn add_multiple<P: Poseidon2Arithmetic>(total: P::Sum, factor: DiagonalEntry, x: P::Sum) -> P::Sum {
    let (DiagonalEntry::Integer(encoded) | DiagonalEntry::InversePowerOfTwo(encoded)) = factor;
    let multiple = match (factor, encoded.unsigned_abs()) {
        (DiagonalEntry::InversePowerOfTwo(_), exponent) => P::div_sum_2exp(x, exponent.into()),
        (DiagonalEntry::Integer(_), 1) => x,
        (DiagonalEntry::Integer(_), magnitude) => {
            let x = P::reduce_sum(x);
            let doubled = P::add_sums(x, x);
            match magnitude {
                2 => doubled,
                3 => P::add_sums(doubled, x),
                _ => P::add_sums(doubled, doubled),
            }
        }
    };
    if encoded > 0 {
        P::add_sums(total, multiple)
    } else {
        P::sub_sums(total, multiple)
    }
}
