//! Lists of LWE and GLWE ciphertexts, their storage, and their public bounds.

mod bounds;
mod columns;
mod lists;
mod lwe_list;
pub(crate) mod random;
mod seeded_list;
mod shape;
mod value_type;

pub use bounds::Bounds;
pub use columns::{Column, Columns};
pub use lists::{Ciphertexts, Keyswitched};
pub(crate) use lwe_list::{CHUNK_WORDS, LweList, Storage};
pub(crate) use seeded_list::SeededCiphertextList;
pub(crate) use shape::CiphertextShape;
pub use value_type::ValueType;
