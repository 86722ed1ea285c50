//! The keyswitch as an exact matrix product on the int8 tensor cores.
//!
//! The left operand has one row of signed digits per ciphertext. The right operand is the keyswitch
//! key, with each 64-bit column split into eight byte planes. Both are stored in the register order of
//! [`mma_s8_u8`](cyclotome_simt::mma_s8_u8), so every thread loads one contiguous 16-byte [`Fragment`]
//! at a time, without bank conflicts.
//!
//! - A *step* is 32 key rows, the K extent of one MMA instruction: one level of 32 mask elements. Step
//!   `s` covers level `s % levels` of the elements from `32 * (s / levels)`.
//! - A *tile* is 16 ciphertexts, the M extent. Digit fragments are indexed `[tile][step][lane]`.
//! - A *strip* is 8 key columns, the N extent. Key fragments are indexed
//!   `[strip][step][plane pair][lane]`. On a 32-bit torus a column holds two output words, the first in
//!   its low half.

mod decompose;
mod large_batch;
mod layout;
mod mma;
mod small_batch;

pub use decompose::Decompose;
pub use large_batch::LargeBatchProduct;
pub use layout::{
    Fragment, K_STEP_ROWS, KeyswitchArgs, STRIP_COLUMNS, STRIP_FRAGMENTS, TILE_FRAGMENTS,
    TILE_ROWS, mask_index_in_step,
};
pub use small_batch::SmallBatchProduct;
