//! Serialization of keys and ciphertexts, as specified in docs/formats.md.
//!
//! Every file is a safetensors container with one metadata entry and a trailing BLAKE3 checksum.
//! `header`, `reader` and `writer` implement the container, and `keys`, `columns` and `table` map each
//! type to its tensors.

mod columns;
mod error;
mod header;
mod keys;
mod kind;
mod reader;
mod table;
mod writer;

pub use error::FileError;
pub use kind::FileKind;

/// The format version that this release writes, and the only one that it reads.
const VERSION: u32 = 1;

/// The size of the trailing checksum.
const CHECKSUM_BYTES: usize = blake3::OUT_LEN;

/// Tensor data is transferred and hashed in chunks of this size, which fit the CPU cache.
///
/// A secret key is smaller than one chunk, so its buffer is never reallocated, which would leave a
/// copy that is not zeroized.
const CHUNK_BYTES: usize = 1 << 18;
