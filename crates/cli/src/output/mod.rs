//! The destination of a result: standard output, a stream, or a file that is replaced atomically.

mod atomic_file;
mod descriptor;
mod permissions;

use std::fs::{self, File, OpenOptions};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use cyclotome::fhe::FileKind;
use zeroize::Zeroizing;

pub use self::atomic_file::{AtomicFile, create_directories};
pub use self::permissions::FileAccess;
use crate::error::{CliError, Result};
use crate::progress::Progress;

/// The length of the file prefix that [`FileKind::of`] needs.
const KEY_PREFIX_BYTES: u64 = 4096;
const STDOUT_DESCRIPTOR: i32 = 1;

pub enum Output {
    Stdout,
    /// A pipe, a device or an inherited descriptor, which is written directly.
    Stream(File, PathBuf),
    File(AtomicFile, PathBuf),
}

impl Output {
    /// Opens `path`, or standard output for `None` and `-`. Fails if `path` is a key file.
    pub fn open(path: Option<&Path>, access: FileAccess) -> Result<Self> {
        let Some(path) = path.filter(|&path| path != "-") else {
            return Ok(Self::Stdout);
        };
        check_not_a_key(path)?;
        Self::open_path(path, access).map_err(|error| to_write_error(path, error))
    }

    /// Opens an output for ciphertexts. Fails if it is standard output and that is a terminal.
    pub fn open_binary(path: &Path) -> Result<Self> {
        match Self::open(Some(path), FileAccess::Default)? {
            Self::Stdout if io::stdout().is_terminal() => Err(CliError::new(
                "cannot write binary ciphertexts to a terminal",
                "specify a file with -o, or redirect standard output",
            )
            .into_usage_error()),
            output => Ok(output),
        }
    }

    fn open_path(path: &Path, access: FileAccess) -> io::Result<Self> {
        match descriptor::parse_descriptor_path(path) {
            Some(STDOUT_DESCRIPTOR) => return Ok(Self::Stdout),
            Some(number) => {
                return Ok(Self::Stream(
                    descriptor::duplicate(path, number)?,
                    path.into(),
                ));
            }
            None => {}
        }
        // This fails for a loop of symbolic links, which bounds the recursion below.
        let exists = path.try_exists()?;
        // A symbolic link is preserved, and its target is written, even if that does not exist yet.
        if let Ok(target) = fs::read_link(path) {
            return Self::open_path(&path.with_file_name(target), access);
        }
        if !exists {
            return Ok(Self::File(AtomicFile::create(path, access)?, path.into()));
        }
        // A rename would also replace a read-only file, so write permission is checked by opening it.
        let existing_file = OpenOptions::new().write(true).open(path)?;
        if !existing_file.metadata()?.is_file() {
            return Ok(Self::Stream(existing_file, path.into()));
        }
        let replacement = AtomicFile::create(path, FileAccess::OwnerOnly)?;
        permissions::inherit_permissions(&existing_file, &replacement.file, access)?;
        Ok(Self::File(replacement, path.into()))
    }

    /// Calls `write`, which advances `progress` by `step_count` steps, and commits the output.
    pub fn write_with(
        self,
        progress: &Progress,
        step_count: Option<u64>,
        write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        progress.start_phase("writing", step_count);
        match self {
            Self::Stdout => {
                if io::stdout().is_terminal() {
                    progress.hide();
                }
                write_to_stdout(write)
            }
            Self::Stream(mut file, path) => {
                write(&mut file).map_err(|error| to_write_error(&path, error))
            }
            Self::File(mut atomic_file, path) => {
                write(&mut atomic_file.file).map_err(|error| to_write_error(&path, error))?;
                // Another process may have written a key to this path since it was opened.
                check_not_a_key(&path)?;
                atomic_file
                    .commit()
                    .map_err(|error| to_write_error(&path, error))
            }
        }
    }
}

/// Prints a line to standard output. Unlike `println!`, it does not panic on a broken pipe.
pub fn print_line(line: impl std::fmt::Display) -> Result<()> {
    write_to_stdout(&mut |writer| writeln!(writer, "{line}"))
}

fn write_to_stdout(write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let result = write(&mut stdout).and_then(|()| stdout.flush());
    result.map_err(|error| CliError::from_io("write to standard output", error))
}

pub fn to_write_error(path: &Path, error: io::Error) -> CliError {
    CliError::from_io(format!("write {}", path.display()), error)
}

/// Fails if the file at `path` contains a key, even a damaged one, or cannot be read.
fn check_not_a_key(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    // The prefix may contain a secret key. Spare capacity prevents a reallocation, which would leave a copy.
    let mut prefix = Zeroizing::new(Vec::with_capacity(2 * KEY_PREFIX_BYTES as usize));
    File::open(path)
        .and_then(|file| file.take(KEY_PREFIX_BYTES).read_to_end(&mut prefix))
        .map_err(|error| {
            CliError::from_io(format!("check whether {} is a key", path.display()), error)
        })?;
    match FileKind::of(&prefix) {
        Some(FileKind::ClientKey | FileKind::ServerKey) => Err(create_key_exists_error(path)),
        _ => Ok(()),
    }
}

pub fn create_key_exists_error(path: &Path) -> CliError {
    CliError::new(
        format!("{} exists, and a key is never overwritten", path.display()),
        "choose another output path; delete a key only when no data encrypted under it is needed",
    )
}
