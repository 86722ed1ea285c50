//! The mathematical description of a transform, which the CPU and GPU back ends share.

use super::order::Order;
use cyclotome_kernels::zk::ntt::NttKernels;
use cyclotome_math::field::PrimeField;
use cyclotome_math::ntt::{ButterflyRoots, InputPermutation};
use cyclotome_math::simd::Vectorized;

/// A prime field with NTT kernels and SIMD butterflies: the bound of the generic implementation.
pub trait TransformField: PrimeField + Vectorized + NttKernels {}

impl<B: PrimeField + Vectorized + NttKernels> TransformField for B {}

/// Maps inputs x_j to the outputs `scale`·`ratio`^k · Σ_j x_j·(`shift`·`root`^k)^j, for k < 2^`log_len`.
///
/// This covers both directions: an inverse transform has the inverse root, and undoes the coset shift
/// through `ratio`.
#[derive(Clone, Copy)]
pub(super) struct TransformParameters<B: TransformField> {
    pub log_len: u32,
    pub root: B,
    pub shift: B,
    pub scale: B,
    pub ratio: B,
    pub input_order: Order,
    pub output_order: Order,
    /// Adapts the constant butterflies to `root`.
    pub input_permutation: InputPermutation,
    pub roots: ButterflyRoots<B>,
}

/// A transform as the user requests it, over the points `shift`·`root`^i for i < 2^`log_len`.
#[derive(Clone, Copy)]
pub struct NttRequest<B> {
    pub(super) log_len: u32,
    pub(super) root: B,
    pub(super) shift: B,
    pub(super) input_order: Order,
    pub(super) output_order: Order,
    pub(super) is_inverse: bool,
}

impl<B: TransformField> TransformParameters<B> {
    pub fn new(request: NttRequest<B>) -> Self {
        let len = 1 << request.log_len;
        let (root, shift, scale, ratio) = if request.is_inverse {
            let len_inverse = B::from_u64(len).inverse_or_zero();
            (
                request.root.pow(len - 1),
                B::ONE,
                len_inverse,
                request.shift.inverse_or_zero(),
            )
        } else {
            (request.root, request.shift, B::ONE, B::ONE)
        };
        Self {
            log_len: request.log_len,
            root,
            shift,
            scale,
            ratio,
            input_order: request.input_order,
            output_order: request.output_order,
            input_permutation: InputPermutation::new(root, request.log_len),
            roots: ButterflyRoots::default(),
        }
    }
}
