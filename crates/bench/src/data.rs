//! Random input, downloads of output, and the memory check that precedes them.

use bytemuck::Pod;
use cyclotome::Device;
use cyclotome::runtime::{Error, View};
use cyclotome::zk::field::{Field, PrimeField};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use ruint::aliases::U256;

use crate::error::Result;

const CHUNK_LEN: usize = 1 << 14;

/// Rejects a case, before any allocation, unless `item_count` items of `item_bytes` each fit in the
/// memory of `device`, and as many in host memory.
pub fn check_available_memory(device: &Device, item_count: u128, item_bytes: usize) -> Result<()> {
    let needed = item_count * item_bytes as u128 * if device.is_cpu() { 2 } else { 1 };
    for device in [device, &Device::cpu()] {
        let (device, available) = (device.id(), device.available_bytes()?);
        if needed > available as u128 {
            return Err(Error::OutOfMemory {
                device,
                needed,
                available,
            }
            .into());
        }
    }
    Ok(())
}

pub fn generate_random<T: Pod + Send>(
    length: usize,
    sample: impl Fn(&mut SmallRng) -> T + Sync,
) -> Vec<T> {
    let mut values = bytemuck::zeroed_vec(length);
    values.par_chunks_mut(CHUNK_LEN).for_each(|chunk| {
        let mut generator = SmallRng::seed_from_u64(rand::random());
        chunk.fill_with(|| sample(&mut generator));
    });
    values
}

/// Generates uniform elements with nonzero coefficients. A zero would make a product trivial.
pub fn generate_random_elements<F: Field>(length: usize) -> Vec<F> {
    let modulus_bits = U256::from_limbs(F::Base::MODULUS).bit_len();
    let mask = (U256::MAX >> (256 - modulus_bits)).into_limbs();
    let sample_coefficient = |generator: &mut SmallRng| loop {
        let sample_limb = |i: usize| {
            if 64 * i < modulus_bits {
                generator.random::<u64>() & mask[i]
            } else {
                0
            }
        };
        match F::Base::from_limbs(std::array::from_fn(sample_limb)) {
            Some(value) if !value.is_zero() => break value,
            _ => {}
        }
    };
    generate_random(length, |generator| {
        F::from_coefficients(|_| sample_coefficient(generator))
    })
}

/// Copies `view` to a new vector, whose pages are first faulted in by all threads in parallel.
pub fn download<T: Pod + Send>(view: View<T>) -> Result<Vec<T>> {
    let mut values = bytemuck::zeroed_vec(view.len());
    values
        .par_chunks_mut(CHUNK_LEN)
        .for_each(|chunk| chunk.fill(T::zeroed()));
    view.copy_to_slice(&mut values)?;
    Ok(values)
}
