//! The per-field entry points of scans: validation and device dispatch.

use super::kind::Scan;
use super::operator::ScanOperator;
use super::{cpu, gpu};
use crate::error::{Error, Result, check_shape};
use cyclotome_kernels::zk::vector::VectorKernels;
use cyclotome_math::simd::Vectorized;
use cyclotome_math::vector::{Recurrence, ScanStep};
use cyclotome_math::{field, with_fields};
use cyclotome_runtime::{Buffer, MatrixView, MatrixViewMut, Shape, ViewMut};
use tracing::debug_span;

/// A field whose scans are compiled in this crate.
pub trait ScanOps: VectorKernels {
    /// Scans `input` into `output`, or `output` in place if `input` is `None`.
    fn run_scan(
        scan: Scan,
        input: Option<MatrixView<'_, Self>>,
        output: MatrixViewMut<'_, Self>,
    ) -> Result<()>;

    /// Implements [`divide_by_linear`](crate::divide_by_linear).
    fn run_synthetic_division(matrix: MatrixViewMut<'_, Self>, point: Self)
    -> Result<Buffer<Self>>;
}

macro_rules! impl_scan_ops {
    ($($($_name:ident: $field:ident),+;)+) => {$($(
        impl ScanOps for field::$field {
            #[inline(never)]
            fn run_scan(
                scan: Scan,
                input: Option<MatrixView<'_, Self>>,
                output: MatrixViewMut<'_, Self>,
            ) -> Result<()> {
                scan_columns(scan, input, output)
            }

            #[inline(never)]
            fn run_synthetic_division(matrix: MatrixViewMut<'_, Self>, point: Self) -> Result<Buffer<Self>> {
                divide_by_linear(matrix, point)
            }
        }
    )+)+};
}
with_fields!(vector, [impl_scan_ops]);

fn scan_columns<F: VectorKernels<Base: Vectorized>>(
    scan: Scan,
    input: Option<MatrixView<'_, F>>,
    output: MatrixViewMut<'_, F>,
) -> Result<()> {
    let Shape { rows, columns, .. } = output.shape();
    let _span = debug_span!("scan", field = F::NAME, rows, columns).entered();
    if let Some(input) = input {
        output.device().check_same(input.device())?;
        check_same_shape(input.shape(), output.shape())?;
    }
    // SAFETY: the shapes match, and a `Scan` is never `Recurrence::Horner`, which needs `totals`.
    unsafe { dispatch_scan(scan.to_operator(), input, output, None) }
}

fn divide_by_linear<F: VectorKernels<Base: Vectorized>>(
    matrix: MatrixViewMut<'_, F>,
    point: F,
) -> Result<Buffer<F>> {
    let Shape { rows, columns, .. } = matrix.shape();
    let _span = debug_span!("divide_by_linear", field = F::NAME, rows, columns).entered();
    let mut remainders = Buffer::zeroed(matrix.device(), columns)?;
    // The quotient's coefficients are the intermediate values of Horner's rule.
    let operator = ScanOperator {
        step: ScanStep {
            recurrence: Recurrence::Horner,
            weight: point,
        },
        exclusive: true,
        reversed: true,
    };
    // SAFETY: the scan is in place, and `remainders` has one element per column.
    unsafe { dispatch_scan(operator, None, matrix, Some(remainders.view_mut())) }?;
    Ok(remainders)
}

/// Checks that the dimensions and the layouts agree. The strides may differ.
fn check_same_shape(expected: Shape, actual: Shape) -> Result<()> {
    check_shape("number of rows", expected.rows, actual.rows)?;
    check_shape("number of columns", expected.columns, actual.columns)?;
    if expected.layout != actual.layout {
        return Err(Error::WrongLayout {
            expected: expected.layout,
            actual: actual.layout,
        });
    }
    Ok(())
}

/// Scans on the device of `output`. If `output` is not empty, `totals` receives each column's last
/// inclusive prefix.
///
/// # Safety
/// `input` must have the dimensions of `output`. With [`Recurrence::Horner`], `totals` must have one
/// element per column.
unsafe fn dispatch_scan<F: VectorKernels<Base: Vectorized>>(
    operator: ScanOperator<F>,
    input: Option<MatrixView<'_, F>>,
    output: MatrixViewMut<'_, F>,
    mut totals: Option<ViewMut<'_, F>>,
) -> Result<()> {
    let shape = output.shape();
    if shape.is_empty() {
        return Ok(());
    }
    if output.device().is_cpu() {
        let input = input.map(|input| cpu::StridedInput {
            elements: input.elements().host_slice(),
            stride: input.shape().stride,
        });
        let totals = totals.as_mut().map(ViewMut::host_slice_mut);
        cpu::scan_columns(
            operator,
            input,
            output.elements().host_slice_mut(),
            shape,
            totals,
        );
        Ok(())
    } else {
        // SAFETY: `output` is not empty, and the caller guarantees the dimensions of `input` and `totals`.
        unsafe { gpu::scan_columns(operator, input, output, totals) }
    }
}
