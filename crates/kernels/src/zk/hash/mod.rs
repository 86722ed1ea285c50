//! Hashing kernels. Each thread keeps one whole permutation state in registers, and loads the round
//! constants from the kernel's parameter space.

pub mod grind;
mod loader;
pub mod sponge;

#[cfg(not(target_arch = "nvptx64"))]
use {
    cyclotome_math::field::PrimeField,
    cyclotome_math::hash::keccak::Keccak,
    cyclotome_math::hash::poseidon2::{Poseidon2, Poseidon2Instance},
    cyclotome_simt::CompiledKernel,
};

/// A field that has compiled Poseidon2 kernels of width `W`.
///
/// # Safety
/// Each constant must be the kernel that it documents, instantiated for this field and width.
#[cfg(not(target_arch = "nvptx64"))]
pub unsafe trait Poseidon2Kernels<const W: usize>: Poseidon2Instance<W> {
    /// [`sponge::SpongeKernel`] with Poseidon2.
    const POSEIDON2_SPONGE: &'static CompiledKernel<sponge::SpongeArgs<Self, Poseidon2<Self, W>>>;
    /// [`grind::GrindKernel`].
    const POSEIDON2_GRIND: &'static CompiledKernel<grind::GrindArgs<Self, W>>;
}

/// A field that has a compiled Keccak kernel.
///
/// # Safety
/// The constant must be the kernel that it documents, instantiated for this field.
#[cfg(not(target_arch = "nvptx64"))]
pub unsafe trait KeccakKernels: PrimeField {
    /// [`sponge::SpongeKernel`] with Keccak-f.
    const KECCAK_SPONGE: &'static CompiledKernel<sponge::SpongeArgs<Self, Keccak>>;
}

/// Declares `hash_keccak_FIELD`, `hash_sponge_FIELD_WIDTH` and `hash_grind_FIELD_WIDTH` for the `stark`
/// rows of the field table.
macro_rules! hash_kernels {
    ($($name:ident: $field:ident, $extension_name:ident: $extension:ident [$($width:literal),+];)*) => {$(
        const _: () = {
            use cyclotome_math::field::$field as F;
            use cyclotome_math::hash::keccak::{Keccak, STATE_WORDS};
            use cyclotome_math::hash::poseidon2::Poseidon2;
            use $crate::declare::kernels;
            use $crate::zk::hash::{grind, sponge};

            kernels!(@ keccak_sponge, concat!("hash_keccak_", stringify!($name)),
                sponge::SpongeKernel<F, Keccak, { 8 * STATE_WORDS / size_of::<F>() }>);

            #[cfg(not(target_arch = "nvptx64"))]
            // SAFETY: `keccak_sponge` is declared above, for `F`.
            unsafe impl $crate::zk::hash::KeccakKernels for F {
                const KECCAK_SPONGE: &'static cyclotome_simt::CompiledKernel<sponge::SpongeArgs<F, Keccak>> =
                    &keccak_sponge;
            }

            $(const _: () = {
                kernels!(@ poseidon2_sponge, concat!("hash_sponge_", stringify!($name), "_", $width),
                    sponge::SpongeKernel<F, Poseidon2<F, $width>, $width>);
                kernels!(@ poseidon2_grind, concat!("hash_grind_", stringify!($name), "_", $width),
                    grind::GrindKernel<F, $width>);

                #[cfg(not(target_arch = "nvptx64"))]
                // SAFETY: both kernels are declared above, for `F` and this width.
                unsafe impl $crate::zk::hash::Poseidon2Kernels<$width> for F {
                    const POSEIDON2_SPONGE: &'static cyclotome_simt::CompiledKernel<
                        sponge::SpongeArgs<F, Poseidon2<F, $width>>,
                    > = &poseidon2_sponge;
                    const POSEIDON2_GRIND: &'static cyclotome_simt::CompiledKernel<grind::GrindArgs<F, $width>> =
                        &poseidon2_grind;
                }
            };)+
        };
    )*};
}
pub(crate) use hash_kernels;
