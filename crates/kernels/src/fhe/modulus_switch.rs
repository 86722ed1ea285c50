//! The modulus switch of keyswitched ciphertexts to the exponents of a blind rotation.
//!
//! In the centered switch a block owns one ciphertext, its threads stride over the mask, and shared
//! memory holds each warp's partial sum of rounding errors. In the multi-bit switch a thread computes
//! one exponent.

use cyclotome_math::tfhe::modulus_switch::{ModulusSwitch, RoundingError};
use cyclotome_simt::Kernel;
use cyclotome_simt::{self as simt, Global, GlobalMut, Shared, WARP_SIZE};

const WARPS: u32 = 8;

/// The modulus switch kernel. The grid has [`blocks_per_ciphertext`](Self::blocks_per_ciphertext)
/// blocks for each ciphertext.
pub struct SwitchModulus;

impl SwitchModulus {
    /// Returns the number of blocks that process one ciphertext.
    #[inline(always)]
    pub fn blocks_per_ciphertext(switch: ModulusSwitch) -> u32 {
        match switch.group_size {
            1 => 1,
            _ => switch.exponent_count().div_ceil(Self::THREADS),
        }
    }
}

/// The arguments of [`SwitchModulus`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SwitchModulusArgs {
    /// A row of `switch.dimension + 1` words for each ciphertext.
    pub input: Global<u64>,
    /// Receives a row of `switch.exponent_count()` exponents for each ciphertext.
    pub output: GlobalMut<u16>,
    /// The dimensions and moduli.
    pub switch: ModulusSwitch,
}

impl Kernel for SwitchModulus {
    type Args = SwitchModulusArgs;
    const THREADS: u32 = WARPS * WARP_SIZE;
    const SHARED_BYTES: u32 = WARPS * size_of::<RoundingError>() as u32;

    #[inline(always)]
    unsafe fn run(args: &SwitchModulusArgs) {
        let (switch, thread) = (args.switch, simt::thread_index());
        let (block, block_count) = (simt::block_index(), Self::blocks_per_ciphertext(switch));
        let row = (block / block_count) as usize;
        let input = args.input.add(row * (switch.dimension as usize + 1));
        let output = args.output.add(row * switch.exponent_count() as usize);
        let warp_errors = Shared::<RoundingError>::base();
        // SAFETY: indices stay inside this block's rows, and each exponent has one writer. The whole
        // block takes the same branch, and a barrier separates the writes of `warp_errors` from its
        // reads.
        unsafe {
            let read_word = |index: u32| input.add(index as usize).load();
            if switch.group_size > 1 {
                let index = block % block_count * Self::THREADS + thread;
                if index < switch.exponent_count() {
                    output
                        .add(index as usize)
                        .store(switch.switch_subset_sum(index, read_word));
                }
                return;
            }
            let mut rounding_error = RoundingError::default();
            for index in (thread..switch.dimension).step_by(Self::THREADS as usize) {
                let element = read_word(index);
                output
                    .add(index as usize)
                    .store(switch.switch_element(element));
                rounding_error = rounding_error.combine(switch.rounding_error(element));
            }
            for step in 0..WARP_SIZE.ilog2() {
                rounding_error =
                    rounding_error.combine(simt::shuffle_xor(rounding_error, 1 << step));
            }
            if simt::lane_index() == 0 {
                warp_errors.add(thread / WARP_SIZE).store(rounding_error);
            }
            simt::sync_block();
            if thread == 0 {
                for warp in 1..WARPS {
                    rounding_error = rounding_error.combine(warp_errors.add(warp).load());
                }
                let body = switch.switch_centered_body(read_word(switch.dimension), rounding_error);
                output.add(switch.dimension as usize).store(body);
            }
        }
    }
}
