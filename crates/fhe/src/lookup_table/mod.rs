//! Lookup tables: the functions that a programmable bootstrap evaluates.

mod encoding;
mod set;
mod table;

pub(crate) use encoding::{encode_entries, encode_torus_entries};
pub(crate) use set::LookupTableSet;
pub use table::{EncryptedTable, Table};
