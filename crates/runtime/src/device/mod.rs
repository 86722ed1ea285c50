//! Device handles: opening them, their streams, and their limits.

pub(crate) mod choice;
pub(crate) mod handle;
mod limits;
mod open;
mod quota;
pub(crate) mod staging;
mod sync_workspace;
