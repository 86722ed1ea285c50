//! Input files and standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::error::{CliError, Result};
use crate::progress::Progress;

/// A reader that advances the progress bar.
pub struct Input<'a> {
    reader: Box<dyn Read>,
    progress: &'a Progress,
}

/// Calls `parse` on the file at `path`, or on standard input for `-`. Errors name the input.
pub fn parse_input<T>(
    path: &Path,
    progress: &Progress,
    parse: impl FnOnce(Input) -> Result<T>,
) -> Result<T> {
    parse(Input::open(path, progress)?).map_err(|error| error.with_context(describe_input(path)))
}

/// Returns the name of an input in messages.
pub fn describe_input(path: &Path) -> String {
    if path == "-" {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

pub fn to_read_error(error: io::Error) -> CliError {
    CliError::from_io("read the input", error)
}

/// Appends `byte_count` bytes to `buffer`, or fewer at the end of the input. Returns the number appended.
pub fn append_bytes(
    reader: &mut dyn Read,
    byte_count: usize,
    buffer: &mut Vec<u8>,
) -> Result<usize> {
    buffer.try_reserve(byte_count)?;
    reader
        .take(byte_count as u64)
        .read_to_end(buffer)
        .map_err(to_read_error)
}

impl<'a> Input<'a> {
    fn open(path: &Path, progress: &'a Progress) -> Result<Self> {
        let name = describe_input(path);
        let (reader, byte_count): (Box<dyn Read>, _) = if path == "-" {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path)
                .map_err(|error| CliError::from_io(format!("open {name}"), error))?;
            let metadata = file.metadata().ok().filter(|metadata| metadata.is_file());
            (Box::new(file), metadata.map(|metadata| metadata.len()))
        };
        progress.start_phase(format!("reading {name}"), byte_count);
        Ok(Self { reader, progress })
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.reader.read(buffer)?;
        self.progress.advance(byte_count);
        Ok(byte_count)
    }
}
