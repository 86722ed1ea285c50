//! The bootstrap key and the twiddle factor tables in GPU memory.

use cyclotome_kernels::fhe::blind_rotation::{SpectrumOrder, TwiddleTables, thread_twiddles};
use cyclotome_math::tfhe::fft::Complex;
use cyclotome_runtime::{Buffer, Device, Launcher, Result};
use cyclotome_simt::Global;
use rayon::prelude::*;

use crate::blind_rotation::{cpu::CpuBootstrapKey, shape::RotationShape};

/// A bootstrap key in the Fourier domain, on a GPU.
pub(in crate::blind_rotation) struct GpuBootstrapKey {
    pub(super) shape: RotationShape,
    /// The key in [`SpectrumOrder::BY_4`].
    pub(super) spectra: Buffer<Complex>,
    /// The key in [`SpectrumOrder::BY_16`] if the throughput kernel supports the shape, and otherwise
    /// empty.
    pub(super) throughput_spectra: Buffer<Complex>,
    /// The tables of [`TwiddleTables`] in the order of its fields, followed by [`thread_twiddles`].
    twiddles: Buffer<Complex>,
    /// The offset of each table in `twiddles`.
    twiddle_offsets: [usize; 7],
}

impl GpuBootstrapKey {
    /// Copies `key` and its twiddle factors to `device`.
    pub fn upload(device: &Device, key: &CpuBootstrapKey) -> Result<Self> {
        /// Points per 128-byte cache line. Each table starts at a line boundary.
        const LINE_POINTS: usize = 8;
        let (shape, tables) = (key.shape, &key.tables);
        let butterflies = tables.inverse_butterflies.iter();
        let inverse_twiddles: Vec<_> = butterflies
            .map(|butterfly| butterfly.twiddle_or_one())
            .collect();
        let thread_twiddles: Vec<_> = if shape.has_u32_accumulator() {
            thread_twiddles().collect()
        } else {
            Vec::new()
        };
        let mut twiddles = Vec::new();
        let twiddle_offsets = [
            bytemuck::cast_slice(&tables.forward_twiddles),
            bytemuck::cast_slice(&inverse_twiddles),
            &tables.last_row_roots[..],
            &tables.row_twiddles,
            &tables.column_twiddles,
            &tables.powers,
            &thread_twiddles,
        ]
        .map(|table| {
            twiddles.resize(twiddles.len().next_multiple_of(LINE_POINTS), Complex::ZERO);
            twiddles.extend_from_slice(table);
            twiddles.len() - table.len()
        });
        Ok(Self {
            shape,
            spectra: upload_spectra(device, key, SpectrumOrder::BY_4)?,
            throughput_spectra: if shape.has_u32_accumulator() && !shape.is_multi_bit() {
                upload_spectra(device, key, SpectrumOrder::BY_16)?
            } else {
                Buffer::zeroed(device, 0)?
            },
            twiddles: Buffer::from_slice(device, &twiddles)?,
            twiddle_offsets,
        })
    }

    /// Returns the addresses, for `launcher`, of the twiddle tables and of [`thread_twiddles`].
    pub(super) fn bind_twiddles<'a>(
        &'a self,
        launcher: &Launcher<'a>,
    ) -> Result<(TwiddleTables, Global<Complex>)> {
        let base = launcher.input(self.twiddles.view())?;
        let [
            forward,
            inverse,
            last_row_roots,
            row_twiddles,
            column_twiddles,
            powers,
            thread_twiddles,
        ] = self.twiddle_offsets.map(|offset| base.add(offset));
        let tables = TwiddleTables {
            forward_twiddles: forward.cast(),
            inverse_butterflies: inverse.cast(),
            last_row_roots,
            row_twiddles,
            column_twiddles,
            powers,
        };
        Ok((tables, thread_twiddles))
    }
}

/// Copies the spectra of `key` to `device`, each permuted into `order`.
fn upload_spectra(
    device: &Device,
    key: &CpuBootstrapKey,
    order: SpectrumOrder,
) -> Result<Buffer<Complex>> {
    /// The capacity of the host staging buffer.
    const STAGING_POINTS: usize = 1 << 20;
    let point_count = key.tables.point_count();
    let total_points = key.shape.step_count * key.shape.key_points_per_step();
    let positions: Vec<_> = (0..point_count as u32)
        .map(|index| order.position(point_count as u32, index))
        .collect();
    let mut buffer = Buffer::for_overwrite(device, total_points)?;
    let mut staging = vec![Complex::ZERO; STAGING_POINTS.min(total_points)];
    for start in (0..total_points).step_by(STAGING_POINTS) {
        staging.truncate(total_points - start);
        staging
            .par_chunks_mut(point_count)
            .enumerate()
            .for_each(|(polynomial, spectrum)| {
                for (point, &position) in spectrum.iter_mut().zip(&positions) {
                    *point =
                        key.spectrum_point(start / point_count + polynomial, position as usize);
                }
            });
        buffer
            .slice_mut(start..start + staging.len())?
            .copy_from_slice(&staging)?;
    }
    Ok(buffer)
}
