//! Transforms on the CPU, with SIMD vectors of base-field elements and all rayon threads.

mod level;
mod recursion;
mod reversal;
mod rows;
#[cfg(test)]
mod tests;

use crate::error::Result;
use crate::ntt::base_matrix::{BaseMatrix, BaseMatrixMut, BaseShape};
use crate::ntt::order::Order;
use crate::ntt::parameters::{TransformField, TransformParameters};
use cyclotome_math::simd::instruction_set;
use cyclotome_runtime::Layout;
use parking_lot::Mutex;
use rayon::prelude::*;
use recursion::RecursiveNtt;
use reversal::bit_reverse_rows;
use rows::{MIN_TASK_BYTES, RawRows, RowLayout};
use std::sync::Arc;

/// A matrix as row-major submatrices of base-field elements, which are transformed independently.
///
/// A row-major matrix is a single submatrix. In a column-major matrix, each column is a submatrix whose
/// width is the extension degree.
#[derive(Clone, Copy, PartialEq)]
struct Submatrices {
    count: usize,
    /// The distance in base-field elements between the starts of adjacent submatrices.
    stride: usize,
    layout: RowLayout,
}

impl Submatrices {
    /// Splits a non-empty matrix.
    fn new(BaseShape { shape, degree }: BaseShape) -> Self {
        let (stride, columns) = match shape.layout {
            Layout::RowMajor => (shape.span(), shape.columns),
            Layout::ColumnMajor => (shape.stride.min(shape.span()), 1),
        };
        let row_stride = if shape.rows == 1 {
            columns
        } else {
            shape.row_step()
        };
        Self {
            count: shape.columns / columns,
            stride: stride * degree,
            layout: RowLayout {
                row_count: shape.rows,
                width: columns * degree,
                stride: row_stride * degree,
            },
        }
    }

    /// Calls `process(index, elements)` for each submatrix of `matrix`, in parallel.
    fn for_each<B: TransformField>(
        self,
        matrix: BaseMatrixMut<'_, B>,
        process: &(dyn Fn(usize, &mut [B]) + Sync),
    ) {
        matrix
            .elements()
            .host_slice_mut()
            .par_chunks_mut(self.stride)
            .with_min_len(MIN_TASK_BYTES / size_of::<B>() / self.stride)
            .enumerate()
            .for_each(|(index, elements)| process(index, elements));
    }
}

/// A transform on the CPU, with the twiddle tables of its last call.
pub(super) struct CpuTransform<B: TransformField> {
    parameters: TransformParameters<B>,
    /// Cached because one thread computes the tables, which would dominate a small parallel transform.
    last_recursion: Mutex<Option<CachedRecursion<B>>>,
}

struct CachedRecursion<B: TransformField> {
    input_rows: usize,
    output: Submatrices,
    recursion: Arc<RecursiveNtt<B>>,
}

impl<B: TransformField> CpuTransform<B> {
    pub fn new(parameters: TransformParameters<B>) -> Self {
        Self {
            parameters,
            last_recursion: Mutex::default(),
        }
    }

    /// Transforms `matrix` in place. Its first `input_rows` rows hold the input, which is zero-padded.
    pub fn run(&self, input_rows: usize, matrix: BaseMatrixMut<'_, B>) {
        if matrix.shape().is_empty() {
            return;
        }
        let submatrices = Submatrices::new(matrix.base_shape());
        let recursion = self.get_recursion(input_rows, submatrices);
        submatrices.for_each(matrix, &|_, elements| recursion.run(None, elements));
    }

    /// Transforms `input`, which may be zero-padded, into `output`. They have the same columns, and the
    /// same layout unless there is one column.
    pub fn run_into(
        &self,
        input: BaseMatrix<'_, B>,
        mut output: BaseMatrixMut<'_, B>,
    ) -> Result<()> {
        if input.shape().is_empty() {
            return Ok(());
        }
        let (source, target) = (
            Submatrices::new(input.base_shape()),
            Submatrices::new(output.base_shape()),
        );
        assert_eq!(source.layout.width, target.layout.width);
        let input_rows = source.layout.row_count;
        if source.layout.width < source.layout.stride {
            // The recursion reads only sources without gaps.
            output.reborrow().first_rows(input_rows)?.copy_from(input)?;
            self.run(input_rows, output);
            return Ok(());
        }
        let input = input.elements().host_slice();
        let recursion = self.get_recursion(input_rows, target);
        target.for_each(output, &|index, elements| {
            recursion.run(Some(&input[index * source.stride..]), elements);
        });
        Ok(())
    }

    /// Returns the recursion for these dimensions, reusing that of the last call if they are the same.
    fn get_recursion(&self, input_rows: usize, output: Submatrices) -> Arc<RecursiveNtt<B>> {
        let mut last = self.last_recursion.lock();
        last.take_if(|last| (last.input_rows, last.output) != (input_rows, output));
        let cached = last.get_or_insert_with(|| {
            let arch = instruction_set();
            let recursion = RecursiveNtt::new(
                arch,
                &self.parameters,
                input_rows,
                output.layout,
                output.count,
            );
            CachedRecursion {
                input_rows,
                output,
                recursion: Arc::new(recursion),
            }
        });
        cached.recursion.clone()
    }
}

/// Bit-reverses the rows of `matrix`, and makes its elements canonical as the GPU kernel does.
pub(super) fn bit_reverse<B: TransformField>(matrix: BaseMatrixMut<'_, B>) {
    if matrix.shape().is_empty() {
        return;
    }
    let submatrices = Submatrices::new(matrix.base_shape());
    let layout = submatrices.layout;
    submatrices.for_each(matrix, &|_, elements| {
        bit_reverse_in_place(elements, layout);
        for row in elements.chunks_mut(layout.stride).take(layout.row_count) {
            for value in &mut row[..layout.width] {
                *value = value.canonical();
            }
        }
    });
}

fn bit_reverse_in_place<B: TransformField>(elements: &mut [B], layout: RowLayout) {
    let rows = RawRows::new(elements, layout);
    // SAFETY: the source and the target are identical, and `elements` is borrowed exclusively.
    unsafe { bit_reverse_rows(instruction_set(), rows, rows) };
}

/// Fills `table`, whose length is a power of two, with `first`·`ratio`^i in `order`.
pub(super) fn fill_powers<B: TransformField>(table: &mut [B], first: B, ratio: B, order: Order) {
    let task_len = MIN_TASK_BYTES / size_of::<B>();
    table
        .par_chunks_mut(task_len)
        .enumerate()
        .for_each(|(task, chunk)| {
            let mut power = first * ratio.pow((task * task_len) as u64);
            for entry in chunk {
                (*entry, power) = (power, power * ratio);
            }
        });
    if order == Order::BitReversed {
        let layout = RowLayout {
            row_count: table.len(),
            width: 1,
            stride: 1,
        };
        bit_reverse_in_place(table, layout);
    }
}
