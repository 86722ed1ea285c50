//! The modulus switch of keyswitched ciphertexts to exponents modulo 2N.

mod cpu;
mod gpu;

use cyclotome_math::tfhe::modulus_switch::ModulusSwitch;
use cyclotome_runtime::{Buffer, View};

use crate::{Result, Specification};

/// Returns a row of exponents for each ciphertext of `input`, allocated on the same device.
///
/// # Errors
/// Returns an error if the allocation or the launch fails.
pub(crate) fn switch_modulus(spec: &Specification, input: View<'_, u64>) -> Result<Buffer<u16>> {
    let switch = ModulusSwitch {
        dimension: spec.lwe_dimension as u32,
        group_size: spec.group_size as u32,
        torus_bits: spec.lwe_torus.bits,
        exponent_bits: spec.polynomial_size.ilog2() + 1,
    };
    let (device, count) = (input.device(), input.len() / (spec.lwe_dimension + 1));
    let _span = tracing::debug_span!("modulus_switch", ciphertexts = count).entered();
    let mut output = Buffer::for_overwrite(device, count * switch.exponent_count() as usize)?;
    if device.is_cpu() {
        cpu::switch_modulus(
            switch,
            input.host_slice(),
            output.view_mut().host_slice_mut(),
        );
    } else {
        // SAFETY: `input` and `output` both have `count` rows of the lengths that `switch` defines.
        unsafe { gpu::switch_modulus(switch, count, input, output.view_mut()) }?;
    }
    Ok(output)
}
