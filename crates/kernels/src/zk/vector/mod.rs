//! Kernels on vectors and columns of field elements.
//!
//! Each kernel is compiled once per field and selects its operation at run time. The kernels are
//! memory-bound, so the branch is free.

pub mod gather;
pub mod invert;
pub mod map;
pub mod reduce;
pub mod scan;
mod striped;
mod tile_status;
mod tiling;
mod tree;

pub use tile_status::status_words;
pub use tiling::{Strided, THREADS, Tiling};

#[cfg(not(target_arch = "nvptx64"))]
use cyclotome_simt::CompiledKernel;

/// A field for which these kernels are compiled.
///
/// # Safety
/// Each constant must be the kernel that it is named after, instantiated for this field.
#[cfg(not(target_arch = "nvptx64"))]
#[allow(missing_docs)]
pub unsafe trait VectorKernels: cyclotome_math::field::Field {
    const GATHER: &'static CompiledKernel<gather::GatherArgs<Self>>;
    const INVERT: &'static CompiledKernel<invert::InvertArgs<Self>>;
    const MAP: &'static CompiledKernel<map::MapArgs<Self>>;
    const REDUCE: &'static CompiledKernel<reduce::ReduceArgs<Self>>;
    const SCAN: &'static CompiledKernel<scan::ScanArgs<Self>>;
}

/// Declares the kernels and implements [`VectorKernels`] for each field. A callback of `with_fields!`.
macro_rules! vector_kernels {
    ($($($name:ident: $field:ident),+;)+) => {$($(const _: () = {
        use cyclotome_math::field::$field as F;
        use $crate::zk::vector::{gather, invert, map, reduce, scan};

        $crate::declare::kernels! {
            vector_gather + $name: gather::Gather<F>;
            vector_invert + $name: invert::Invert<F>;
            vector_map + $name: map::Elementwise<F>;
            vector_reduce + $name: reduce::Reduce<F>;
            vector_scan + $name: scan::Scan<F>;
        }

        #[cfg(not(target_arch = "nvptx64"))]
        // SAFETY: each constant refers to the kernel of the same name that is declared above for `F`.
        unsafe impl $crate::zk::vector::VectorKernels for F {
            const GATHER: &'static cyclotome_simt::CompiledKernel<gather::GatherArgs<F>> = &vector_gather;
            const INVERT: &'static cyclotome_simt::CompiledKernel<invert::InvertArgs<F>> = &vector_invert;
            const MAP: &'static cyclotome_simt::CompiledKernel<map::MapArgs<F>> = &vector_map;
            const REDUCE: &'static cyclotome_simt::CompiledKernel<reduce::ReduceArgs<F>> = &vector_reduce;
            const SCAN: &'static cyclotome_simt::CompiledKernel<scan::ScanArgs<F>> = &vector_scan;
        }
    };)+)+};
}
pub(crate) use vector_kernels;

/// Evaluates `$body` with the constant `$name` set to `$bytes / size_of::<$field>()`, the number of items
/// per thread. Stable Rust cannot compute an array length from a type parameter.
macro_rules! with_item_count {
    ($name:ident = $bytes:expr, $field:ty, $body:expr) => {
        with_item_count!($name = $bytes, $field, $body; 4 8 16 32)
    };
    ($name:ident = $bytes:expr, $field:ty, $body:expr; $($size:literal)+) => {
        $(if const { size_of::<$field>() == $size } {
            const $name: usize = $bytes / $size;
            $body
        } else)+ {
            unreachable!("a field element has 4, 8, 16 or 32 bytes")
        }
    };
}
use with_item_count;
