//! The non-generic entry points of the transforms, one set per prime field.
//!
//! Rust compiles generic code in the crate that instantiates it, at that crate's optimization level.
//! These implementations instantiate the transforms here, so a dependent compiles only thin wrappers.

use super::base_matrix::{BaseMatrix, BaseMatrixMut, BaseShape};
use super::dispatch::{self, LdePlan, NttPlan};
use super::order::Order;
use super::parameters::{NttRequest, TransformField};
use crate::error::Result;
use cyclotome_runtime::{Buffer, Device};

/// Declares [`NttOps`], and implements each method for each prime field by a call of its target.
macro_rules! ntt_ops {
    ($methods:tt $($_name:ident: $field:ident $(, $_extension_name:ident: $_extension:ident)*;)+) => {
        ntt_ops!(@declare $methods);
        $(ntt_ops!(@implement $field $methods);)+
    };
    (@declare {$(fn $method:ident($($argument:ident: $type:ty),*) -> $result:ty = $target:path;)+}) => {
        /// The transforms over a prime field and its extensions, compiled in this crate.
        pub trait NttOps: TransformField {$(
            #[doc(hidden)]
            fn $method($($argument: $type),*) -> $result;
        )+}
    };
    (@implement $field:ident {$(fn $method:ident($($argument:ident: $type:ty),*) -> $result:ty = $target:path;)+}) => {
        impl NttOps for cyclotome_math::field::$field {$(
            #[inline(never)]
            fn $method($($argument: $type),*) -> $result {
                $target($($argument),*)
            }
        )+}
    };
}

cyclotome_math::with_fields!(ntt, [ntt_ops] {
    fn plan_ntt(device: &Device, request: NttRequest<Self>) -> NttPlan<Self> = NttPlan::new;
    fn run_ntt(plan: &NttPlan<Self>, matrix: BaseMatrixMut<'_, Self>) -> Result<()> = NttPlan::run;
    fn run_ntt_into(plan: &NttPlan<Self>, input: BaseMatrix<'_, Self>, output: BaseMatrixMut<'_, Self>)
        -> Result<()> = NttPlan::run_into;
    fn ntt_scratch_bytes(plan: &NttPlan<Self>, matrix: BaseShape) -> usize = NttPlan::scratch_bytes;
    fn ntt_scratch_bytes_into(plan: &NttPlan<Self>, input: BaseShape, output: BaseShape)
        -> usize = NttPlan::scratch_bytes_into;
    fn run_lde_into(plan: &LdePlan<Self>, input: BaseMatrix<'_, Self>, output: BaseMatrixMut<'_, Self>)
        -> Result<()> = LdePlan::run_into;
    fn lde_scratch_bytes_into(plan: &LdePlan<Self>, input: BaseShape, output: BaseShape)
        -> usize = LdePlan::scratch_bytes_into;
    fn bit_reverse_rows(matrix: BaseMatrixMut<'_, Self>) -> Result<()> = dispatch::bit_reverse;
    fn bit_reverse_rows_into(input: BaseMatrix<'_, Self>, output: BaseMatrixMut<'_, Self>)
        -> Result<()> = dispatch::bit_reverse_into;
    fn compute_power_table(device: &Device, first: Self, ratio: Self, log_len: u32, order: Order)
        -> Result<Buffer<Self>> = dispatch::compute_powers;
});
