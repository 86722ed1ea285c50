//! Paths that name a file descriptor, such as `/dev/fd/3` or the target of `/dev/stdout`.
//!
//! On Linux, opening such a path creates an open file description with an offset of its own. If the shell
//! redirected the descriptor to a file, its later writes would overwrite the command's output. The
//! descriptor is therefore duplicated, which shares the offset.

use std::fs::File;
use std::io;
use std::path::Path;

/// Returns the number of the descriptor that `path` names, without following a symbolic link at `path`.
pub fn parse_descriptor_path(path: &Path) -> Option<i32> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let directory = path.parent()?.canonicalize().ok()?;
    let is_same_directory = |name| {
        Path::new(name)
            .canonicalize()
            .is_ok_and(|known| known == directory)
    };
    (cfg!(unix)
        && ["/dev/fd", "/proc/self/fd"]
            .into_iter()
            .any(is_same_directory))
    .then_some(number)
}

/// Duplicates the descriptor `number`, which `path` names.
#[cfg(unix)]
#[allow(unsafe_code)]
pub fn duplicate(path: &Path, number: i32) -> io::Result<File> {
    path.symlink_metadata()?;
    // SAFETY: `path` exists only while descriptor `number` is open, and it was just found. Outputs are
    // opened before any other thread opens or closes a file, so it stays open during this borrow.
    let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(number) };
    Ok(descriptor.try_clone_to_owned()?.into())
}

#[cfg(not(unix))]
pub fn duplicate(_: &Path, _: i32) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}
