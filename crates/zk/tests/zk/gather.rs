//! Row gathers.

use crate::samples::{Sample, shapes};
use cyclotome_runtime::Device;
use cyclotome_zk::{DeviceField, Layout, Result, Shape, gather_rows};

for_every_field!(gather_copies_selected_rows_between_layouts);

fn gather_copies_selected_rows_between_layouts<F: DeviceField>(device: &Device) -> Result<()> {
    // The last shape has rows long enough for the CPU to split each into several tasks.
    for shape in shapes().chain([Shape::row_major(2, 5000)]) {
        let input = Sample::<F>::new(device, shape, 1)?;
        let indices: Vec<_> = (0..1500.min(2 * shape.rows))
            .map(|i| i * i % shape.rows)
            .collect();
        for layout in [Layout::ColumnMajor, Layout::RowMajor] {
            let dense = Shape::dense(indices.len(), shape.columns, layout);
            let mut output = Sample::new(device, dense.with_stride(dense.stride + 1), 2)?;
            gather_rows(input.view(), &indices, output.view_mut())?;
            let select_rows = |column: Vec<F>| indices.iter().map(|&row| column[row]).collect();
            output.assert_columns_eq(input.columns().into_iter().map(select_rows), shape);
        }
    }
    Ok(())
}
