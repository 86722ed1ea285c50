//! Splits CSV text into blocks of complete records, and enforces the limits on a line.

use std::io::Read;
use std::mem;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr2, memrchr_iter, memrchr2};

use super::records::{count_byte, count_lines};
use crate::error::{CliError, Result};
use crate::input::append_bytes;

/// The number of bytes that are read at a time.
const BLOCK_BYTES: usize = 1 << 20;
/// The `csv` crate aborts if it cannot allocate a record, so the size of a record is limited.
const MAX_LINE_BYTES: usize = 32 << 20;
const MAX_COLUMNS: usize = 1 << 20;
/// The delimiters that are detected, in ascending order of preference.
pub const DELIMITERS: [u8; 3] = *b"\t;,";

/// A sequence of complete records.
pub struct Block {
    pub text: Vec<u8>,
    /// The 1-based line number of the start of `text` in the file.
    pub first_line: usize,
}

pub struct BlockReader<'a> {
    reader: Box<dyn Read + 'a>,
    /// Text that is read but not yet consumed. It starts at a record boundary.
    buffer: Vec<u8>,
    /// The 1-based line number of the start of `buffer`.
    line_number: usize,
    is_at_end: bool,
}

impl<'a> BlockReader<'a> {
    /// Reads UTF-8, or UTF-16 with a byte-order mark.
    pub fn new(reader: &'a mut dyn Read) -> Self {
        let decoder = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(reader);
        Self {
            reader: Box::new(decoder),
            buffer: Vec::new(),
            line_number: 1,
            is_at_end: false,
        }
    }

    /// Returns the complete lines at the start of the remaining text, and the line number of the first,
    /// without consuming them. There are at least two lines unless the input ends.
    pub fn peek_lines(&mut self) -> Result<(&[u8], usize)> {
        while !self.is_at_end && count_lines(self.complete_lines()) < 2 {
            self.fill_buffer()?;
        }
        Ok((self.complete_lines(), self.line_number))
    }

    /// Discards the first `byte_count` bytes of the remaining text, which must not split a CRLF pair.
    pub fn consume(&mut self, byte_count: usize) {
        self.line_number += count_lines(self.buffer.drain(..byte_count).as_slice());
    }

    /// Reads about two blocks for each thread. Returns an empty vector at the end of the input.
    pub fn read_batch(&mut self) -> Result<Vec<Block>> {
        let (mut blocks, mut byte_count) = (Vec::new(), 0);
        // Half a block less, because a block is usually slightly shorter than `BLOCK_BYTES`.
        while byte_count < 2 * rayon::current_num_threads() * BLOCK_BYTES - BLOCK_BYTES / 2
            && let Some(block) = self.read_block()?
        {
            byte_count += block.text.len();
            blocks.push(block);
        }
        Ok(blocks)
    }

    fn read_block(&mut self) -> Result<Option<Block>> {
        let block_len = loop {
            if let Some(block_len) = self.find_last_record_end() {
                break block_len;
            }
            if self.is_at_end && self.buffer.is_empty() {
                return Ok(None);
            }
            // Every buffered line terminator is inside quotes. No valid cell continues for a whole block.
            let first_line_end = memchr2(b'\r', b'\n', &self.buffer);
            if self.is_at_end
                || first_line_end.is_some_and(|end| self.buffer.len() - end > BLOCK_BYTES)
            {
                return Err(create_unclosed_quote_error(self.line_number));
            }
            self.fill_buffer()?;
        };
        let mut remainder = Vec::new();
        remainder.try_reserve_exact(self.buffer.len() - block_len + BLOCK_BYTES)?;
        remainder.extend_from_slice(&self.buffer[block_len..]);
        let mut text = mem::replace(&mut self.buffer, remainder);
        text.truncate(block_len);
        let first_line = self.line_number;
        self.line_number += count_lines(&text);
        Ok(Some(Block { text, first_line }))
    }

    /// Returns the buffer up to its last line terminator, or all of it at the end of the input.
    fn complete_lines(&self) -> &[u8] {
        if self.is_at_end {
            return &self.buffer;
        }
        // A CR at the end of the buffer may be the first half of a CRLF pair.
        let text = self.buffer.strip_suffix(b"\r").unwrap_or(&self.buffer);
        &text[..memrchr2(b'\r', b'\n', text).map_or(0, |index| index + 1)]
    }

    /// Returns the end of the last complete line that follows an even number of quotes.
    fn find_last_record_end(&self) -> Option<usize> {
        let text = self.complete_lines();
        let mut is_inside_quotes = count_byte(b'"', text) % 2 == 1;
        if !is_inside_quotes {
            return (!text.is_empty()).then_some(text.len());
        }
        // Search the segments between quotes backward.
        let mut segment_end = text.len();
        for segment_start in memrchr_iter(b'"', text).map(|index| index + 1).chain([0]) {
            if !is_inside_quotes
                && let Some(index) = memrchr2(b'\r', b'\n', &text[segment_start..segment_end])
            {
                return Some(segment_start + index + 1);
            }
            is_inside_quotes = !is_inside_quotes;
            segment_end = segment_start.saturating_sub(1);
        }
        None
    }

    /// Appends `BLOCK_BYTES` to the buffer, and checks the line that was incomplete. Any other new line
    /// is shorter than `BLOCK_BYTES`, and therefore within the limits.
    fn fill_buffer(&mut self) -> Result<()> {
        let line_start = memrchr2(b'\r', b'\n', &self.buffer).map_or(0, |index| index + 1);
        let old_len = self.buffer.len();
        self.is_at_end =
            append_bytes(&mut self.reader, BLOCK_BYTES, &mut self.buffer)? < BLOCK_BYTES;
        let line_end = memchr2(b'\r', b'\n', &self.buffer[old_len..]).map(|index| old_len + index);
        let line = &self.buffer[line_start..line_end.unwrap_or(self.buffer.len())];
        if self.line_number == 1 && old_len == 0 && memchr::memchr(0, line).is_some() {
            return Err(CliError::new(
                "expected CSV or .npy, got a binary file of another format",
                "export the table as CSV in UTF-8, or extract it from its archive",
            ));
        }
        let is_complete = line_end.is_some() || self.is_at_end;
        let has_too_many_columns = || {
            DELIMITERS
                .iter()
                .any(|&byte| count_byte(byte, line) >= MAX_COLUMNS)
        };
        let limit = if line.len() > MAX_LINE_BYTES {
            format!("{} MiB", MAX_LINE_BYTES >> 20)
        } else if is_complete && line.len() >= MAX_COLUMNS && has_too_many_columns() {
            format!("{MAX_COLUMNS} columns")
        } else {
            return Ok(());
        };
        let line_number = self.line_number + count_lines(&self.buffer[..line_start]);
        Err(CliError::new(
            format!("row {line_number} exceeds the CSV limit of {limit}"),
            "check for missing line breaks, or use .npy for such a wide table",
        ))
    }
}

pub fn create_unclosed_quote_error(line_number: usize) -> CliError {
    CliError::new(
        format!("row {line_number} has an unclosed quote"),
        "close the quote, or remove it",
    )
}
