//! Conversion of matrix views to kernel arguments.

use crate::error::Result;
use bytemuck::Pod;
use cyclotome_kernels::zk::vector::Strided;
use cyclotome_runtime::{Launcher, MatrixView, MatrixViewMut, Shape};
use cyclotome_simt::GlobalMut;

/// Borrows `matrix` for the kernels of `launcher` to read. They must not write through the result.
pub fn borrow_input<'a, T: Pod>(
    launcher: &Launcher<'a>,
    matrix: MatrixView<'a, T>,
) -> Result<Strided<T>> {
    let origin = GlobalMut::at(launcher.input(matrix.elements())?.address());
    Ok(describe_matrix(origin, matrix.shape()))
}

/// Borrows `matrix` exclusively for the kernels of `launcher` to read and write.
pub fn borrow_output<'a, T: Pod>(
    launcher: &Launcher<'a>,
    matrix: MatrixViewMut<'a, T>,
) -> Result<Strided<T>> {
    let shape = matrix.shape();
    Ok(describe_matrix(launcher.output(matrix.elements())?, shape))
}

fn describe_matrix<T>(origin: GlobalMut<T>, shape: Shape) -> Strided<T> {
    Strided {
        origin,
        row_step: shape.row_step(),
        column_step: shape.column_step(),
    }
}
