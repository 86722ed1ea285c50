//! The modulus switch on the CPU.

use cyclotome_math::tfhe::modulus_switch::{ModulusSwitch, RoundingError};
use rayon::prelude::*;

/// Writes the exponents of each ciphertext of `input` to its row of `output`.
pub(super) fn switch_modulus(switch: ModulusSwitch, input: &[u64], output: &mut [u16]) {
    input
        .par_chunks(switch.dimension as usize + 1)
        .zip(output.par_chunks_mut(switch.exponent_count() as usize))
        .for_each(|(input, output)| switch_ciphertext(switch, input, output));
}

fn switch_ciphertext(switch: ModulusSwitch, input: &[u64], output: &mut [u16]) {
    if switch.group_size > 1 {
        for (index, exponent) in (0..).zip(output) {
            *exponent = switch.switch_subset_sum(index, |word| input[word as usize]);
        }
        return;
    }
    let body_index = switch.dimension as usize;
    let mut error = RoundingError::default();
    for (exponent, &word) in output.iter_mut().zip(&input[..body_index]) {
        *exponent = switch.switch_element(word);
        error = error.combine(switch.rounding_error(word));
    }
    output[body_index] = switch.switch_centered_body(input[body_index], error);
}
