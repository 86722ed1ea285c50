//! The kernel faults that the emulator detects.

use core::fmt;

/// A fault in an emulated kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An access outside every buffer, or outside the block's shared memory.
    OutOfBounds(MemoryAccess),
    /// An access at an address that is not a multiple of its width.
    Misaligned(MemoryAccess),
    /// A read of shared memory that has not been written.
    Uninitialized(MemoryAccess),
    /// Some threads wait at a barrier that the others never reach.
    Deadlock,
    /// The kernel panicked with this message.
    Panic(String),
}

/// The memory access that caused a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    /// The address space: `"global"` or `"shared"`.
    pub space: &'static str,
    /// The offset in bytes from the start of the buffer or of shared memory.
    pub offset: usize,
    /// The number of bytes accessed.
    pub size: usize,
}

impl Fault {
    /// Unwinds to the scheduler without invoking the panic hook.
    #[cold]
    pub(crate) fn raise(self) -> ! {
        std::panic::resume_unwind(Box::new(self))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (
            kind,
            MemoryAccess {
                space,
                offset,
                size,
            },
        ) = match self {
            Self::OutOfBounds(access) => ("out-of-bounds access", access),
            Self::Misaligned(access) => ("misaligned access", access),
            Self::Uninitialized(access) => ("read before any write", access),
            Self::Deadlock => return f.write_str("not all threads reach a barrier"),
            Self::Panic(message) => return write!(f, "panic: {message}"),
        };
        write!(
            f,
            "{kind} of {size} bytes at offset {offset} in {space} memory"
        )
    }
}
