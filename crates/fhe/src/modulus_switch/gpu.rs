//! The modulus switch on a GPU.

use cyclotome_kernels::fhe::modulus_switch::{SwitchModulus, SwitchModulusArgs};
use cyclotome_kernels::registry;
use cyclotome_math::tfhe::modulus_switch::ModulusSwitch;
use cyclotome_runtime::{Result, View, ViewMut};

/// Queues the modulus switch of `count` ciphertexts on the stream of `output`.
///
/// # Safety
/// `input` must hold `count` rows of `switch.dimension + 1` words, and `output` must hold `count` rows
/// of `switch.exponent_count()` exponents.
pub(super) unsafe fn switch_modulus(
    switch: ModulusSwitch,
    count: usize,
    input: View<'_, u64>,
    output: ViewMut<'_, u16>,
) -> Result<()> {
    let launcher = output.device().launcher();
    let args = SwitchModulusArgs {
        input: launcher.input(input)?,
        output: launcher.output(output)?,
        switch,
    };
    let blocks = count * SwitchModulus::blocks_per_ciphertext(switch) as usize;
    // SAFETY: both views have a row for each of the `count` ciphertexts that the grid covers.
    unsafe { launcher.launch(&registry::modulus_switch, blocks, &args) }
}
