//! The operand layout and the arguments that all keyswitch kernels share.

use cyclotome_math::tfhe::decomposition::SignedDecomposer;
use cyclotome_simt::{Global, GlobalMut, WARP_SIZE};

/// The 16 bytes of an MMA operand that one thread loads with one instruction.
pub type Fragment = [u32; 4];

/// Key rows per step.
pub const K_STEP_ROWS: usize = 32;
/// Ciphertexts per tile.
pub const TILE_ROWS: usize = 16;
/// Key columns per strip.
pub const STRIP_COLUMNS: usize = 8;
/// Fragments per tile and step.
pub const TILE_FRAGMENTS: usize = WARP_SIZE as usize;
/// Fragments per strip and step.
pub const STRIP_FRAGMENTS: usize = 4 * WARP_SIZE as usize;

/// Returns which of a step's 32 mask elements `lane` holds in `byte` of its operand register `half`.
///
/// Any permutation yields the same sum. This one makes four adjacent lanes read four adjacent words.
#[inline(always)]
pub const fn mask_index_in_step(lane: usize, half: usize, byte: usize) -> usize {
    16 * half + 4 * byte + lane % 4
}

/// The arguments of the keyswitch kernels.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeyswitchArgs {
    /// `count` rows of `input_dimension + 1` words.
    pub input: Global<u64>,
    /// `tiles` tiles of digits, written by the decomposition kernel and read by a product kernel.
    pub digits: GlobalMut<Fragment>,
    /// The strips of the key, padded to a multiple of `LargeBatchProduct::STRIPS`.
    pub key: Global<Fragment>,
    /// Receives `count` rows of `output_dimension + 1` words.
    pub output: GlobalMut<u64>,
    /// Number of ciphertexts.
    pub count: u32,
    /// Number of tiles that cover them: for `LargeBatchProduct`, a multiple of its `TILES`.
    pub tiles: u32,
    /// The input LWE dimension kN, a multiple of 256.
    pub input_dimension: u32,
    /// The output LWE dimension n.
    pub output_dimension: u32,
    /// Bit width of the output torus: 32 or 64.
    pub output_bits: u32,
    /// The decomposition: at most 7 bits per digit and 30 bits in total.
    pub decomposer: SignedDecomposer,
}

impl KeyswitchArgs {
    /// Returns the number of steps in the matrix product, a multiple of 8.
    #[inline(always)]
    pub const fn steps(&self) -> usize {
        (self.input_dimension / K_STEP_ROWS as u32 * self.decomposer.levels) as usize
    }
}
