//! Reads and writes CSV. Blocks of rows are parsed and formatted in parallel.

mod blocks;
mod layout;
mod read;
mod records;
mod write;

pub use self::layout::HeaderMode;
pub use self::read::read_table;
pub use self::write::write_table;
