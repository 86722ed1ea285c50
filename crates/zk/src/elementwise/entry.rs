//! The per-field entry points of element-wise operations: validation and device dispatch.

use super::operand::Operand;
use super::{cpu, gpu};
use crate::error::Result;
use cyclotome_kernels::zk::vector::VectorKernels;
use cyclotome_math::simd::Vectorized;
use cyclotome_math::vector::{Formula, Map};
use cyclotome_math::{field, with_fields};
use cyclotome_runtime::{View, ViewMut};

/// A field whose element-wise operations are compiled in this crate.
pub trait ElementwiseOps: VectorKernels {
    /// Evaluates `formula`, other than [`Formula::Pow`], at the operands a, b and c.
    fn run_arithmetic(
        formula: Formula,
        output: ViewMut<'_, Self>,
        operands: [Operand<'_, Self>; 3],
    ) -> Result<()>;

    /// Implements [`pow`](super::pow).
    fn run_power(output: ViewMut<'_, Self>, base: Operand<'_, Self>, exponent: u64) -> Result<()>;

    /// Implements [`inverse`](super::inverse).
    fn run_batch_inversion(output: ViewMut<'_, Self>, input: Operand<'_, Self>) -> Result<()>;
}

macro_rules! impl_elementwise_ops {
    ($($($_name:ident: $field:ident),+;)+) => {$($(
        impl ElementwiseOps for field::$field {
            #[inline(never)]
            fn run_arithmetic(
                formula: Formula,
                output: ViewMut<'_, Self>,
                operands: [Operand<'_, Self>; 3],
            ) -> Result<()> {
                evaluate_formula(formula, 0, output, operands)
            }

            #[inline(never)]
            fn run_power(output: ViewMut<'_, Self>, base: Operand<'_, Self>, exponent: u64) -> Result<()> {
                evaluate_formula(Formula::Pow, exponent, output, [base, Operand::UNUSED, Operand::UNUSED])
            }

            #[inline(never)]
            fn run_batch_inversion(output: ViewMut<'_, Self>, input: Operand<'_, Self>) -> Result<()> {
                invert(output, input)
            }
        }
    )+)+};
}
with_fields!(vector, [impl_elementwise_ops]);

fn evaluate_formula<F: VectorKernels<Base: Vectorized>>(
    formula: Formula,
    exponent: u64,
    mut output: ViewMut<'_, F>,
    mut operands: [Operand<'_, F>; 3],
) -> Result<()> {
    let len = output.len();
    let _span = tracing::debug_span!("elementwise", field = F::NAME, ?formula, len).entered();
    for operand in operands {
        operand.check_matches(&output)?;
    }
    // Only the second factor has a fast path for the base field.
    if formula.has_product() && operands[0].is_in_base_field() {
        operands.swap(0, 1);
    }
    let map = Map {
        formula,
        is_base_factor: operands[1].is_in_base_field(),
        exponent,
        exponent_step: 0,
    };
    if output.device().is_cpu() {
        cpu::apply_map(map, output.host_slice_mut(), operands);
        Ok(())
    } else {
        // SAFETY: `check_matches` has checked that every vector operand is as long as `output`.
        unsafe { gpu::apply_map(map, output, operands) }
    }
}

fn invert<F: ElementwiseOps<Base: Vectorized>>(
    mut output: ViewMut<'_, F>,
    input: Operand<'_, F>,
) -> Result<()> {
    let _span = tracing::debug_span!("inverse", field = F::NAME, len = output.len()).entered();
    input.check_matches(&output)?;
    let assign = |output: ViewMut<'_, F>, value| {
        F::run_arithmetic(
            Formula::Add,
            output,
            [value, F::ZERO.into(), Operand::UNUSED],
        )
    };
    // `None` inverts `output` in place.
    let input = match input {
        Operand::Scalar(value) => return assign(output, value.inverse_or_zero().into()),
        Operand::Base(_) => {
            // Loading a module can run out of memory, which must happen before `output` is written.
            if !output.device().is_cpu() {
                output.device().launcher().preload(F::INVERT)?;
            }
            assign(output.reborrow(), input)?;
            None
        }
        Operand::Vector(vector) => Some(vector),
        Operand::Output => None,
    };
    if output.device().is_cpu() {
        cpu::invert(input.map(View::host_slice), output.host_slice_mut());
        Ok(())
    } else {
        // SAFETY: `check_matches` has checked that `input` is as long as `output`.
        unsafe { gpu::invert(input, output) }
    }
}
