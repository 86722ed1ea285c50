//! The Poseidon2 permutation with its round constants, and proof-of-work grinding.

use super::job::GrindJob;
use super::sponge::{Sponge, launch_sponge};
use super::{cpu, gpu};
use crate::{Error, Result, StarkField};
use cyclotome_kernels::zk::hash::Poseidon2Kernels;
use cyclotome_kernels::zk::hash::sponge::SpongeOperands;
use cyclotome_math::hash::poseidon2::{
    DiagonalEntry, MAX_PARTIAL_ROUNDS, Poseidon2 as RawPoseidon2, RoundConstants,
};
use cyclotome_math::hash::{DirectLoader, Permutation};
use cyclotome_math::simd::hash::{BATCH_LEN, SimdPoseidon2};
use cyclotome_math::simd::{Arch, instruction_set};
use cyclotome_math::{field, with_fields};
use cyclotome_runtime::{Device, Launcher};
use std::array::from_fn;
use std::sync::Arc;

/// A field that has Poseidon2 of width `W`: 16 or 24 for BabyBear and KoalaBear, 8 or 12 for Goldilocks.
pub trait Poseidon2Field<const W: usize>:
    StarkField + Poseidon2Kernels<W> + Poseidon2Ops<W>
{
}

impl<F: StarkField + Poseidon2Kernels<W> + Poseidon2Ops<W>, const W: usize> Poseidon2Field<W>
    for F
{
}

/// Returns the maximum difficulty of a proof of work over `F`: 26 bits, or 40 for Goldilocks.
///
/// With more bits, a 31-bit field might contain no witness.
pub const fn max_grinding_bits<F: StarkField>() -> u32 {
    if size_of::<F>() == 4 { 26 } else { 40 }
}

/// The Poseidon2 permutation of `W` elements of `F`, with the matrices of Plonky3.
///
/// The S-box is x^7, or x^3 for KoalaBear. The default value also has Plonky3's default round constants.
///
/// # Examples
/// ```
/// use cyclotome_runtime::Device;
/// use cyclotome_zk::field::{BabyBear, Field, PrimeField};
/// use cyclotome_zk::hash::Poseidon2;
///
/// let poseidon2 = Poseidon2::<BabyBear, 16>::default();
/// let mut state = [BabyBear::ONE; 16];
/// state[0] = poseidon2.grind(&Device::best()?, state, 0, 4)?;
/// poseidon2.permute(&mut state);
/// assert_eq!(state[Poseidon2::<BabyBear, 16>::RATE - 1].to_limbs()[0] % 16, 0);
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Poseidon2<F, const W: usize>(RawPoseidon2<F, W>);

impl<F: Poseidon2Field<W>, const W: usize> Default for Poseidon2<F, W> {
    fn default() -> Self {
        Self(F::default_poseidon2())
    }
}

impl<F: Poseidon2Field<W>, const W: usize> Poseidon2<F, W> {
    /// The sponge rate: `W` minus the number of elements in a digest.
    pub const RATE: usize = RawPoseidon2::<F, W>::RATE;

    /// Creates a permutation with custom round constants.
    ///
    /// `full` holds the constants of the four initial and the four terminal full rounds. `partial` holds
    /// one constant for each partial round.
    ///
    /// # Errors
    /// Returns [`Error::PartialRounds`] if `partial` has fewer constants than the default, or more than 32.
    pub fn new(full: [[F; W]; 8], partial: &[F]) -> Result<Self> {
        if !(F::PARTIAL_ROUNDS..=MAX_PARTIAL_ROUNDS).contains(&partial.len()) {
            return Err(Error::PartialRounds {
                rounds: partial.len(),
                least: F::PARTIAL_ROUNDS,
                most: MAX_PARTIAL_ROUNDS,
            });
        }
        Ok(Self(RawPoseidon2 {
            full_constants: full.map(RoundConstants),
            partial_constants: from_fn(|round| partial.get(round).copied().unwrap_or_default()),
            partial_round_count: partial.len() as u32,
        }))
    }

    /// Returns the constants of each full round.
    pub fn full_constants(&self) -> [[F; W]; 8] {
        self.0.full_constants.map(|round| round.0)
    }

    /// Returns the constant of each partial round.
    pub fn partial_constants(&self) -> &[F] {
        &self.0.partial_constants[..self.0.partial_round_count as usize]
    }

    /// Returns the diagonal D of the internal matrix J + D, where J is the all-ones matrix.
    pub fn diagonal() -> [F; W] {
        F::INTERNAL_DIAGONAL.map(DiagonalEntry::to_element)
    }

    /// Permutes `state` in place, on the calling thread.
    pub fn permute(&self, state: &mut [F; W]) {
        F::permute_poseidon2(&self.0, state);
    }

    /// Searches on `device` for the smallest proof-of-work witness, and waits for the result.
    ///
    /// An element x is a witness if permuting `state`, with x at index `position`, gives a state whose
    /// element `RATE - 1` is a multiple of 2^`bits`.
    ///
    /// # Errors
    /// - [`Error::NoSuchElement`] if `position` is not less than `W`.
    /// - [`Error::TooMuchWork`] if `bits` exceeds [`max_grinding_bits`].
    /// - [`Error::NoWitness`] if no element of `F` is a witness.
    /// - [`Error::Runtime`] if the device fails.
    pub fn grind(&self, device: &Device, state: [F; W], position: usize, bits: u32) -> Result<F> {
        F::grind_poseidon2(self, device, state, position, bits)
    }

    fn grind_impl(&self, device: &Device, state: [F; W], position: usize, bits: u32) -> Result<F> {
        let _span = tracing::debug_span!("grind", width = W, bits).entered();
        if position >= W {
            return Err(Error::NoSuchElement { position, width: W });
        }
        if bits > max_grinding_bits::<F>() {
            return Err(Error::TooMuchWork {
                bits,
                limit: max_grinding_bits::<F>(),
            });
        }
        let job = GrindJob {
            permutation: &self.0,
            state,
            position,
            mask: (1 << bits) - 1,
        };
        // A GPU tests twice the expected number of candidates, so that one launch usually suffices. On
        // the CPU an iteration has little overhead, and short ones test fewer candidates after the witness.
        let chunk_len = if device.is_cpu() {
            1 << bits.clamp(6, 13)
        } else {
            2 << bits.clamp(6, 23)
        };
        for start in (0..F::MODULUS[0]).step_by(chunk_len) {
            let candidates = start..start.saturating_add(chunk_len as u64);
            let witness = if device.is_cpu() {
                cpu::find_witness(&job, self, candidates)
            } else {
                gpu::find_witness(&job, device, candidates)?
            };
            if let Some(witness) = witness {
                return Ok(F::from_u64(witness));
            }
        }
        Err(Error::NoWitness { bits })
    }

    pub(super) fn to_sponge(&self) -> Arc<dyn Sponge<F>> {
        F::new_poseidon2_sponge(self)
    }
}

impl<F: Poseidon2Field<W>, const W: usize> Sponge<F> for Poseidon2<F, W> {
    fn width(&self) -> usize {
        W
    }

    fn rate(&self) -> usize {
        Self::RATE
    }

    fn permute_batch(&self, batch: &mut [[F; BATCH_LEN]], state_count: usize) {
        F::permute_poseidon2_batch(instruction_set(), self, batch, state_count);
    }

    unsafe fn launch(&self, launcher: &Launcher<'_>, operands: SpongeOperands) -> Result<()> {
        // SAFETY: the caller guarantees that `operands` is valid on `launcher` for this sponge.
        unsafe { launch_sponge(launcher, F::POSEIDON2_SPONGE, self.0, operands) }
    }
}

/// The non-generic entry points of Poseidon2 of width `W`.
///
/// Their implementations are compiled in this crate, so that a dependent instantiates only the calls.
#[doc(hidden)]
pub trait Poseidon2Ops<const W: usize>: Sized {
    /// Implements [`Poseidon2::default`].
    fn default_poseidon2() -> RawPoseidon2<Self, W>;

    /// Implements [`Poseidon2::permute`].
    fn permute_poseidon2(permutation: &RawPoseidon2<Self, W>, state: &mut [Self; W]);

    /// Calls [`SimdPoseidon2::permute_batch`].
    fn permute_poseidon2_batch(
        arch: Arch,
        permutation: &Poseidon2<Self, W>,
        batch: &mut [[Self; BATCH_LEN]],
        state_count: usize,
    );

    /// Implements [`Poseidon2::grind`].
    fn grind_poseidon2(
        permutation: &Poseidon2<Self, W>,
        device: &Device,
        state: [Self; W],
        position: usize,
        bits: u32,
    ) -> Result<Self>;

    /// Copies `permutation` into a trait object. Creating one instantiates all its methods.
    fn new_poseidon2_sponge(permutation: &Poseidon2<Self, W>) -> Arc<dyn Sponge<Self>>;
}

/// Implements [`Poseidon2Ops`] for the `stark` rows of the field table.
macro_rules! impl_entry_points {
    ($($name:ident: $field:ident, $extension_name:ident: $extension:ident [$($width:literal),+];)+) => {$($(
        impl Poseidon2Ops<$width> for field::$field {
            #[inline(never)]
            fn default_poseidon2() -> RawPoseidon2<Self, $width> {
                RawPoseidon2::default()
            }

            #[inline(never)]
            fn permute_poseidon2(permutation: &RawPoseidon2<Self, $width>, state: &mut [Self; $width]) {
                permutation.permute(state, DirectLoader);
            }

            #[inline(never)]
            fn permute_poseidon2_batch(
                arch: Arch,
                permutation: &Poseidon2<Self, $width>,
                batch: &mut [[Self; BATCH_LEN]],
                state_count: usize,
            ) {
                Self::permute_batch(arch, &permutation.0, batch, state_count);
            }

            #[inline(never)]
            fn grind_poseidon2(
                permutation: &Poseidon2<Self, $width>,
                device: &Device,
                state: [Self; $width],
                position: usize,
                bits: u32,
            ) -> Result<Self> {
                permutation.grind_impl(device, state, position, bits)
            }

            #[inline(never)]
            fn new_poseidon2_sponge(permutation: &Poseidon2<Self, $width>) -> Arc<dyn Sponge<Self>> {
                Arc::new(permutation.clone())
            }
        }
    )+)+};
}

with_fields!(stark, [impl_entry_points]);
