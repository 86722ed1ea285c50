//! Device memory: buffers, and the views that borrow them.

pub(crate) mod allocation;
pub(crate) mod buffer;
pub(crate) mod matrix;
mod range;
pub(crate) mod shape;
pub(crate) mod view;
pub(crate) mod view_mut;
