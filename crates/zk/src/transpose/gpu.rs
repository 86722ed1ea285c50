//! Matrix copies on a GPU.

use crate::error::Result;
use cyclotome_kernels::registry;
use cyclotome_kernels::zk::transpose::{LOG_TILE_LEN, TransposeArgs};
use cyclotome_runtime::{Layout, Shape, View, ViewMut};

/// Copies a non-empty row-major matrix whose elements have `element_bytes` bytes.
pub(super) fn copy(
    source: View<'_, u8>,
    source_shape: Shape,
    target: ViewMut<'_, u8>,
    target_shape: Shape,
    element_bytes: usize,
) -> Result<()> {
    let Shape {
        rows,
        columns,
        layout,
        stride,
    } = source_shape;
    assert!(
        layout == Layout::RowMajor && (rows, columns) == (target_shape.rows, target_shape.columns)
    );
    assert!(source_shape.span().saturating_mul(element_bytes) == source.len());
    assert!(target_shape.span().saturating_mul(element_bytes) == target.len());
    let kernel = match element_bytes {
        4 => &registry::transpose_4,
        8 => &registry::transpose_8,
        16 => &registry::transpose_16,
        32 => &registry::transpose_32,
        _ => panic!("invalid `element_bytes`: expected 4, 8, 16 or 32, got {element_bytes}"),
    };
    // A transposition uses roughly square tiles, unless the matrix is narrower or shorter than that.
    let log_extent = |len: usize| len.next_power_of_two().ilog2().min(LOG_TILE_LEN);
    let preferred_log_width = if target_shape.layout == Layout::RowMajor {
        LOG_TILE_LEN
    } else {
        LOG_TILE_LEN / 2
    };
    let log_tile_width = preferred_log_width
        .max(LOG_TILE_LEN - log_extent(rows))
        .min(log_extent(columns));
    let tiles_per_row = columns.div_ceil(1 << log_tile_width);

    let launcher = target.device().launcher();
    let args = TransposeArgs {
        source: launcher.input(source)?,
        target: launcher.output(target)?,
        column_count: columns as u64,
        row_count: rows as u64,
        source_row_stride: stride as u64,
        target_column_stride: target_shape.column_step() as u64,
        target_row_stride: target_shape.row_step() as u64,
        log_tile_width,
        tiles_per_row: tiles_per_row as u32,
    };
    let block_count = tiles_per_row * rows.div_ceil(1 << (LOG_TILE_LEN - log_tile_width));
    // SAFETY: by the assertions, both views hold matrices of these dimensions and strides, with elements
    // of the kernel's size. There is one block per tile.
    Ok(unsafe { launcher.launch(kernel, block_count, &args) }?)
}
