//! Permutations of a batch of independent states, one state in each SIMD lane.
//!
//! A batch is stored word-major: `batch[i][j]` is word i of state j.

use super::Arch;
use crate::field::{self, PrimeField};
use crate::hash::DirectLoader;
use crate::hash::keccak::{self, Keccak};
use crate::hash::poseidon2::{Poseidon2, Poseidon2Arithmetic, Poseidon2Instance};
use bytemuck::{bytes_of, bytes_of_mut};
use core::array::from_fn;

/// The number of states in a batch.
pub const BATCH_LEN: usize = 64;

/// Makes type inference treat `closure` as `FnOnce` only.
///
/// An `Fn` or `FnMut` closure is called through a shim that is compiled without the target features,
/// and runs tens of times slower.
#[inline(always)]
fn as_fn_once<Closure: FnOnce()>(closure: Closure) -> Closure {
    closure
}

/// A field that has a SIMD implementation of Poseidon2.
pub trait SimdPoseidon2: PrimeField {
    /// Permutes at least the first `state_count` states of `batch`, with the instruction set `arch`.
    fn permute_batch<const W: usize>(
        arch: Arch,
        permutation: &Poseidon2<Self, W>,
        batch: &mut [[Self; BATCH_LEN]],
        state_count: usize,
    ) where
        Self: Poseidon2Instance<W>;
}

#[inline(always)]
fn permute_batch_packed<P: Poseidon2Arithmetic<Scalar: Poseidon2Instance<W>>, const W: usize>(
    isa: P::Isa,
    permutation: &Poseidon2<P::Scalar, W>,
    batch: &mut [[P::Scalar; BATCH_LEN]],
    state_count: usize,
) {
    for start in (0..state_count).step_by(P::WIDTH) {
        let mut state = [P::load(isa, &batch[0][start..]); W];
        for i in 1..W {
            state[i] = P::load(isa, &batch[i][start..]);
        }
        permutation.permute_packed(&mut state, DirectLoader);
        for i in 0..W {
            state[i].store(&mut batch[i][start..]);
        }
    }
}

/// Implements [`SimdPoseidon2`] for the `stark` rows of the field table.
macro_rules! impl_simd_poseidon2 {
    ($($name:ident: $field:ident, $extension_name:ident: $extension:ident $widths:tt;)+) => {$(
        impl_simd_poseidon2!(@ $field, "x86_64" V3, "x86_64" V4, "aarch64" Neon);
    )+};
    (@ $field:ident, $($target:literal $variant:ident),+) => {
        impl SimdPoseidon2 for field::$field {
            fn permute_batch<const W: usize>(
                arch: Arch,
                permutation: &Poseidon2<Self, W>,
                batch: &mut [[Self; BATCH_LEN]],
                state_count: usize,
            ) where
                Self: Poseidon2Instance<W>,
            {
                match arch {
                    $(#[cfg(target_arch = $target)]
                    Arch::$variant(isa) => pulp::Simd::vectorize(isa, as_fn_once(
                        #[inline(always)]
                        || permute_batch_packed::<super::packed::SimdField<Self, _>, W>(isa, permutation, batch, state_count),
                    )),)+
                    _ => permute_batch_packed::<Self, W>((), permutation, batch, state_count),
                }
            }
        }
    };
}

crate::with_fields!(stark, [impl_simd_poseidon2]);

/// Permutes the first `state_count` states of `batch` with Keccak-f. `F` must have 4 or 8 bytes.
pub fn permute_keccak_batch<F: PrimeField>(
    arch: Arch,
    permutation: &Keccak,
    batch: &mut [[F; BATCH_LEN]],
    state_count: usize,
) {
    let size = size_of::<F>();
    // The index of the 64-bit word that holds element i of a state, and the element's bytes in it.
    let locate_element = |i: usize| (i * size / 8, i * size % 8..i * size % 8 + size);
    let mut words = [[0; BATCH_LEN]; keccak::STATE_WORDS];
    for (i, elements) in batch.iter().enumerate() {
        let (index, bytes) = locate_element(i);
        for (word, element) in words[index].iter_mut().zip(&elements[..state_count]) {
            bytes_of_mut(word)[bytes.clone()].copy_from_slice(bytes_of(element));
        }
    }
    apply_keccak_rounds(arch, permutation, &mut words, state_count);
    for (i, elements) in batch.iter_mut().enumerate() {
        let (index, bytes) = locate_element(i);
        for (word, element) in words[index].iter().zip(&mut elements[..state_count]) {
            bytes_of_mut(element).copy_from_slice(&bytes_of(word)[bytes.clone()]);
        }
    }
}

/// Applies all rounds. The compiler auto-vectorizes the inner loop over the states.
fn apply_keccak_rounds(
    arch: Arch,
    permutation: &Keccak,
    batch: &mut [[u64; BATCH_LEN]; keccak::STATE_WORDS],
    state_count: usize,
) {
    arch.dispatch(as_fn_once(
        #[inline(always)]
        || {
            for &round_constant in &permutation.round_constants {
                for state_index in 0..state_count.min(BATCH_LEN) {
                    let mut state = from_fn(|i| batch[i][state_index]);
                    keccak::apply_round(&mut state, round_constant);
                    for i in 0..keccak::STATE_WORDS {
                        batch[i][state_index] = state[i];
                    }
                }
            }
        },
    ));
}
