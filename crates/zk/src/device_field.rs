//! The trait bounds that operations put on a field.
//!
//! Each bound is implemented for every type that has its supertraits. The unexported supertraits hold
//! the GPU kernels and the non-generic entry points of each field.

use crate::ntt::ops::NttOps;
use crate::stark_ops::StarkOps;
use crate::subfield::Subfield;
use crate::vector_ops::VectorOps;
use cyclotome_kernels::zk::expression::ExpressionKernels;
use cyclotome_kernels::zk::hash::KeccakKernels;
use cyclotome_kernels::zk::ntt::NttKernels;
use cyclotome_math::field::{Field, PrimeField};
use cyclotome_math::simd::Vectorized;

/// A field that supports reductions, scans, element-wise operations, openings and row gathers on every
/// device. It need not support transforms.
///
/// Every [`DeviceField`] implements it.
pub trait VectorOpsField: Field<Base: Subfield<Self> + VectorOps> + VectorOps {}

impl<F: Field<Base: Subfield<F> + VectorOps> + VectorOps> VectorOpsField for F {}

/// A prime or extension field that supports transforms and vector operations on every device.
///
/// Every field in [`field`](crate::field) implements it.
pub trait DeviceField: VectorOpsField<Base: DevicePrimeField> {}

impl<F: VectorOpsField<Base: DevicePrimeField>> DeviceField for F {}

/// A prime [`DeviceField`]: the field of a transform's domain and twiddle factors.
///
/// Every prime field in [`field`](crate::field) implements it.
pub trait DevicePrimeField: PrimeField + Vectorized + NttKernels + NttOps + VectorOps {}

impl<F: PrimeField + Vectorized + NttKernels + NttOps + VectorOps> DevicePrimeField for F {}

/// A prime field that also supports Merkle trees, expressions and FRI: Goldilocks, BabyBear or KoalaBear.
pub trait StarkField: DevicePrimeField + KeccakKernels + ExpressionKernels + StarkOps {}

impl<F: DevicePrimeField + KeccakKernels + ExpressionKernels + StarkOps> StarkField for F {}
