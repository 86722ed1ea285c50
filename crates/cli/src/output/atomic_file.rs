//! Atomic and durable file creation: write a temporary file, sync it, rename it, and sync the directory.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use super::permissions::FileAccess;

/// A temporary file that is renamed to its target path on commit, and deleted if it is dropped before.
/// On Linux it is anonymous (`O_TMPFILE`) until then, so a killed process leaves no file either.
pub struct AtomicFile {
    pub file: File,
    /// `None` for an anonymous file.
    temporary_path: Option<TempPath>,
    target_path: PathBuf,
}

impl AtomicFile {
    pub fn create(target_path: &Path, access: FileAccess) -> io::Result<Self> {
        let target_path = std::path::absolute(target_path)?;
        let (directory, mut options) = (get_parent(&target_path), access.to_open_options());
        let (file, temporary_path) = match anonymous_file::create(directory, options.clone()) {
            Some(file) => (file, None),
            None => {
                let (file, path) =
                    create_temporary(directory, |path| options.create_new(true).open(path))?;
                (file, Some(path))
            }
        };
        Ok(Self {
            file,
            temporary_path,
            target_path,
        })
    }

    /// Renames the file to its target path, replacing any existing file.
    pub fn commit(self) -> io::Result<()> {
        self.commit_with(|temporary_path, target_path| Ok(temporary_path.persist(target_path)?))
    }

    /// Renames the file to its target path, or fails with `AlreadyExists`.
    pub fn commit_new(self) -> io::Result<()> {
        self.commit_with(|temporary_path, target_path| {
            Ok(temporary_path.persist_noclobber(target_path)?)
        })
    }

    fn commit_with(self, rename: fn(TempPath, &Path) -> io::Result<()>) -> io::Result<()> {
        self.file.sync_all()?;
        let directory = get_parent(&self.target_path);
        let temporary_path = match self.temporary_path {
            Some(path) => path,
            None => create_temporary(directory, |path| anonymous_file::link(&self.file, path))?.1,
        };
        rename(temporary_path, &self.target_path)?;
        sync_directory(directory)
    }
}

/// Creates `path` and its missing ancestors, and syncs the parent of each new directory.
pub fn create_directories(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let missing: Vec<_> = path
        .ancestors()
        .take_while(|ancestor| !ancestor.exists())
        .collect();
    fs::create_dir_all(&path)?;
    missing
        .into_iter()
        .map(get_parent)
        .try_for_each(sync_directory)
}

/// Flushes the entries of `directory` to storage, so that a new entry survives a power loss.
fn sync_directory(directory: &Path) -> io::Result<()> {
    #[cfg(test)]
    tests::SYNCED_DIRECTORIES.with_borrow_mut(|synced| synced.push(directory.into()));
    match File::open(directory).and_then(|handle| handle.sync_all()) {
        // Windows, some network file systems and directories without read permission do not allow it.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::PermissionDenied | ErrorKind::InvalidInput | ErrorKind::Unsupported
            ) =>
        {
            Ok(())
        }
        result => result,
    }
}

fn get_parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Calls `create` with an unused path in `directory`.
fn create_temporary<T>(
    directory: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<(T, TempPath)> {
    Ok(Builder::new()
        .prefix(".cyclotome-")
        .make_in(directory, create)?
        .into_parts())
}

#[cfg(target_os = "linux")]
mod anonymous_file {
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, OFlags, linkat};

    /// Returns `None` if the file system does not support `O_TMPFILE`, or /proc is not mounted.
    pub fn create(directory: &Path, mut options: OpenOptions) -> Option<File> {
        options.custom_flags(OFlags::TMPFILE.bits().cast_signed());
        let file = options.open(directory).ok()?;
        get_proc_path(&file).exists().then_some(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(linkat(
            CWD,
            get_proc_path(file),
            CWD,
            path,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    }

    fn get_proc_path(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod anonymous_file {
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::path::Path;

    pub fn create(_: &Path, _: OpenOptions) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    thread_local! {
        /// The arguments of `sync_directory`, whose effect is only observable after a power loss.
        pub static SYNCED_DIRECTORIES: RefCell<Vec<PathBuf>> = const { RefCell::new(Vec::new()) };
    }

    #[test]
    fn every_directory_with_a_new_entry_is_synced() {
        let root = tempfile::tempdir().unwrap();
        let (parent, directory) = (root.path().join("a"), root.path().join("a").join("b"));
        create_directories(&directory).unwrap();
        assert_eq!(SYNCED_DIRECTORIES.take(), [&parent, root.path()]);

        for commit in [AtomicFile::commit_new, AtomicFile::commit] {
            commit(AtomicFile::create(&directory.join("file"), FileAccess::Default).unwrap())
                .unwrap();
            assert_eq!(SYNCED_DIRECTORIES.take(), [directory.as_path()]);
        }
    }
}
