//! The row gather on the CPU. It only moves bytes, so it is compiled per element size and not per field.

use crate::parallel::for_each_chunk;
use cyclotome_runtime::{Layout, Shape};

/// The minimum number of elements that justifies a parallel task.
const TASK_LEN: usize = 1 << 12;

/// Copies row `indices[i]` of `input` to row `i` of `output`, which must not be empty.
///
/// Each matrix is given as its bytes and its shape in elements of `element_bytes` bytes.
pub fn gather_rows(
    element_bytes: usize,
    input: (&[u8], Shape),
    indices: &[usize],
    output: (&mut [u8], Shape),
) {
    match element_bytes {
        4 => gather_elements::<4>(input, indices, output),
        8 => gather_elements::<8>(input, indices, output),
        16 => gather_elements::<16>(input, indices, output),
        32 => gather_elements::<32>(input, indices, output),
        _ => unreachable!("invalid element size: expected 4, 8, 16 or 32, got {element_bytes}"),
    }
}

fn gather_elements<const BYTES: usize>(
    (input, input_shape): (&[u8], Shape),
    indices: &[usize],
    (output, output_shape): (&mut [u8], Shape),
) where
    [u8; BYTES]: bytemuck::Pod,
{
    let (input, output) = (input.as_chunks().0, output.as_chunks_mut::<BYTES>().0);
    let (row_step, column_step) = (input_shape.row_step(), input_shape.column_step());
    let (line_len, stride) = (output_shape.line_len(), output_shape.stride);
    // A line is a row of a row-major output, or a column of a column-major one.
    let gather_line = |line: usize, start: usize, elements: &mut [[u8; BYTES]]| {
        for (offset, element) in (start..).zip(elements) {
            let (row, column) = match output_shape.layout {
                Layout::RowMajor => (line, offset),
                Layout::ColumnMajor => (offset, line),
            };
            *element = input[indices[row] * row_step + column * column_step];
        }
    };
    // A task has several short lines, or a section of one long line.
    let lines_per_task = (TASK_LEN / line_len).max(1);
    let task_stride = stride.saturating_mul(lines_per_task);
    for_each_chunk(output, task_stride, 1, |task, lines| {
        for (line, elements) in (task * lines_per_task..).zip(lines.chunks_mut(stride)) {
            let elements = &mut elements[..line_len];
            if line_len <= TASK_LEN {
                gather_line(line, 0, elements);
            } else {
                for_each_chunk(elements, TASK_LEN, 1, |index, section| {
                    gather_line(line, index * TASK_LEN, section);
                });
            }
        }
    });
}
