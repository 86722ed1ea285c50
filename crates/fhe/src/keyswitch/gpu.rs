//! The keyswitch on a GPU. [`cyclotome_kernels::fhe::keyswitch`] defines steps, tiles and strips.

use cyclotome_kernels::fhe::keyswitch::{
    Decompose, Fragment, K_STEP_ROWS, KeyswitchArgs, LargeBatchProduct, STRIP_COLUMNS,
    STRIP_FRAGMENTS, TILE_FRAGMENTS, TILE_ROWS, mask_index_in_step,
};
use cyclotome_kernels::registry;
use cyclotome_runtime::{Buffer, Device, View, ViewMut};
use rayon::prelude::*;

use crate::{
    Result, Specification, allocation::zeroed_words, watchdog::INT8_MULTIPLY_ADDS_PER_CYCLE,
};

/// Ciphertexts per block of the large-batch kernel.
const BLOCK_CIPHERTEXTS: usize = LargeBatchProduct::TILES as usize * TILE_ROWS;

/// A keyswitch key as MMA fragments.
pub(super) struct GpuKeyswitchKey {
    spec: Specification,
    fragments: Buffer<Fragment>,
}

/// Returns the number of strips that cover a key row, excluding padding strips.
fn strip_count(spec: &Specification) -> usize {
    ((spec.lwe_dimension + 1) * spec.lwe_torus.bits as usize).div_ceil(64 * STRIP_COLUMNS)
}

/// Returns the 64 bits of the key `row` in `column`: one word, or two words of a 32-bit torus.
fn column_bits(spec: &Specification, row: &[u64], column: usize) -> u64 {
    let word = |index: usize| row.get(index).copied().unwrap_or(0);
    match spec.lwe_torus.bits {
        64 => word(column),
        _ => word(2 * column) >> 32 | word(2 * column + 1) >> 32 << 32,
    }
}

/// Returns the number of ciphertexts that `processors` multiprocessors keyswitch in `max_cycles`, as a
/// positive multiple of [`BLOCK_CIPHERTEXTS`].
fn max_launch_ciphertexts(spec: &Specification, processors: usize, max_cycles: u64) -> usize {
    let key_bytes = spec.keyswitch_rows() * strip_count(spec) * STRIP_COLUMNS * size_of::<u64>();
    // Each ciphertext costs one multiply-add per key byte.
    let count = max_cycles * INT8_MULTIPLY_ADDS_PER_CYCLE * processors as u64 / key_bytes as u64;
    (count as usize / BLOCK_CIPHERTEXTS).max(1) * BLOCK_CIPHERTEXTS
}

impl GpuKeyswitchKey {
    /// Rearranges the expanded key `words` into fragments and uploads them to `device`.
    pub fn upload(device: &Device, spec: &Specification, words: &[u64]) -> Result<Self> {
        let (width, levels) = (spec.lwe_dimension + 1, spec.keyswitch.levels as usize);
        let step_count = spec.keyswitch_rows() / K_STEP_ROWS;
        let padded_strips = strip_count(spec).next_multiple_of(LargeBatchProduct::STRIPS as usize);
        let mut host_words = zeroed_words(padded_strips * step_count, 2 * STRIP_FRAGMENTS)?;
        let fragments: &mut [Fragment] = bytemuck::cast_slice_mut(&mut host_words);
        fragments
            .par_chunks_mut(STRIP_FRAGMENTS)
            .enumerate()
            .for_each(|(index, fragments)| {
                let (strip, step) = (index / step_count, index % step_count);
                for (lane, half, byte) in (0..256).map(|slot| (slot / 8, slot / 4 % 2, slot % 4)) {
                    let mask_index =
                        step / levels * K_STEP_ROWS + mask_index_in_step(lane, half, byte);
                    let row = &words[(mask_index * levels + step % levels) * width..][..width];
                    let bits = column_bits(spec, row, strip * STRIP_COLUMNS + lane / 4);
                    for (plane, value) in bits.to_le_bytes().into_iter().enumerate() {
                        fragments[plane / 2 * 32 + lane][plane % 2 * 2 + half] |=
                            u32::from(value) << (8 * byte);
                    }
                }
            });
        Ok(Self {
            spec: *spec,
            fragments: Buffer::from_slice(device, fragments)?,
        })
    }

    /// Queues the keyswitch of `input` on the stream of `output`, in launches of at most `max_cycles`.
    pub fn apply(
        &self,
        input: View<'_, u64>,
        mut output: ViewMut<'_, u64>,
        max_cycles: u64,
    ) -> Result<()> {
        let (input_width, output_width) =
            (self.spec.large_dimension() + 1, self.spec.lwe_dimension + 1);
        let count = input.len() / input_width;
        let chunk_len =
            max_launch_ciphertexts(&self.spec, output.device().info().processors, max_cycles);
        for start in (0..count).step_by(chunk_len) {
            let end = count.min(start + chunk_len);
            let input = input.slice(start * input_width..end * input_width)?;
            let output = output
                .reborrow()
                .slice(start * output_width..end * output_width)?;
            // SAFETY: both views were sliced to `end - start` ciphertexts, which is at least one.
            unsafe { self.launch_chunk(end - start, input, output) }?;
        }
        Ok(())
    }

    /// Queues one decomposition launch and one product launch.
    ///
    /// # Safety
    /// `input` and `output` must each hold `count` ciphertexts, and `count` must be at least 1.
    unsafe fn launch_chunk(
        &self,
        count: usize,
        input: View<'_, u64>,
        output: ViewMut<'_, u64>,
    ) -> Result<()> {
        let (spec, device) = (&self.spec, output.device());
        let (block_tiles, tiles) = (LargeBatchProduct::TILES as usize, count.div_ceil(TILE_ROWS));
        // Until the tiles fill one large-batch block, reading the key once per tile is faster.
        let (product_kernel, tiles, product_blocks) = if tiles < block_tiles {
            (
                &registry::keyswitch_small_batch,
                tiles,
                tiles * strip_count(spec),
            )
        } else {
            let block_rows = tiles.div_ceil(block_tiles);
            let block_columns = strip_count(spec).div_ceil(LargeBatchProduct::STRIPS as usize);
            (
                &registry::keyswitch_large_batch,
                block_rows * block_tiles,
                block_rows * block_columns,
            )
        };
        let decompose_blocks = tiles * spec.large_dimension() / Decompose::BLOCK_WORDS as usize;
        let mut digits = Buffer::for_overwrite(
            device,
            tiles * spec.keyswitch_rows() / K_STEP_ROWS * TILE_FRAGMENTS,
        )?;
        let launcher = device.launcher();
        let args = KeyswitchArgs {
            input: launcher.input(input)?,
            digits: launcher.output(digits.view_mut())?,
            key: launcher.input(self.fragments.view())?,
            output: launcher.output(output)?,
            count: count as u32,
            tiles: tiles as u32,
            input_dimension: spec.large_dimension() as u32,
            output_dimension: spec.lwe_dimension as u32,
            output_bits: spec.lwe_torus.bits,
            decomposer: spec.keyswitch.decomposer(),
        };
        // SAFETY: the buffers have the sizes that `args` states, the grids are as the kernels document,
        // and `Parameters` keeps the dimensions and the decomposition within the kernels' limits.
        unsafe {
            launcher.launch(&registry::keyswitch_decompose, decompose_blocks, &args)?;
            Ok(launcher.launch(product_kernel, product_blocks, &args)?)
        }
    }
}

#[cfg(test)]
mod tests {
    use cyclotome_runtime::testing::{self, Call};
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::{Parameters, keyswitch::cpu::CpuKeyswitchKey, watchdog::MAX_LAUNCH_CYCLES};

    #[test]
    fn a_batch_over_the_launch_limit_is_split_and_matches_the_cpu() {
        let spec = Specification {
            polynomial_size: 256,
            lwe_dimension: 7,
            ..*Parameters::CLASSIC.specification()
        };
        let count = 2 * BLOCK_CIPHERTEXTS + 3;
        let mut rng = StdRng::seed_from_u64(5);
        let words: Vec<u64> = (0..spec.keyswitch_rows() * 8)
            .map(|_| rng.random())
            .collect();
        let input: Vec<u64> = (0..count * 257).map(|_| rng.random()).collect();
        let mut expected = vec![0; count * 8];
        CpuKeyswitchKey::new(&spec, &words).apply(&input, &mut expected);

        let (device, probe) = testing::probed_emulator(64 << 20);
        let key = GpuKeyswitchKey::upload(&device, &spec, &words).unwrap();
        let input = Buffer::from_slice(&device, &input).unwrap();
        let mut output = Buffer::zeroed(&device, expected.len()).unwrap();
        key.apply(input.view(), output.view_mut(), 1).unwrap();
        assert_eq!(output.to_vec().unwrap(), expected);
        // Three chunks take two launches each.
        let (_, reached) = probe.fail(Call::Launch, 5, || {
            key.apply(input.view(), output.view_mut(), 1)
        });
        assert!(reached, "expected at least 6 launches");
    }

    #[test]
    fn a_large_default_batch_is_one_launch_on_an_h100() {
        let spec = Parameters::CLASSIC.specification();
        assert!(max_launch_ciphertexts(spec, 132, MAX_LAUNCH_CYCLES) > 100_000);
    }
}
