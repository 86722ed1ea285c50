//! Reads CSV records from text in memory, and counts lines.

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::table::cell::is_blank;

/// Reads the records that are not blank.
pub struct RecordReader<'a> {
    reader: Reader<&'a [u8]>,
    /// Whether to return a record `""`, which is how Python writes a missing value in a single column.
    pub keeps_quoted_empty_record: bool,
}

impl<'a> RecordReader<'a> {
    pub fn new(text: &'a [u8], delimiter: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter);
        Self {
            reader: builder.from_reader(text),
            keeps_quoted_empty_record: false,
        }
    }

    /// Reads the next record. Returns false at the end of the text.
    pub fn read_record(&mut self, record: &mut ByteRecord) -> bool {
        // Reading byte records of flexible length from memory cannot fail.
        while matches!(self.reader.read_byte_record(record), Ok(true)) {
            // The reader skips empty lines, so a record of one empty cell was quoted.
            let is_kept =
                self.keeps_quoted_empty_record && record.len() == 1 && record[0].is_empty();
            if is_kept || !record.iter().all(is_blank) {
                return true;
            }
        }
        false
    }

    /// Returns the byte offset after the last record read.
    pub fn offset(&self) -> usize {
        self.reader.position().byte() as usize
    }
}

pub fn is_line_terminator(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Returns the byte offset in `text` of the first byte of `record`.
pub fn get_record_offset(text: &[u8], record: &ByteRecord) -> usize {
    // The position that the reader reports precedes any empty lines before the record.
    let offset = record
        .position()
        .map_or(0, |position| position.byte() as usize);
    offset
        + text[offset..]
            .iter()
            .take_while(|byte| is_line_terminator(byte))
            .count()
}

/// Returns the number of cells in `record`, excluding blank cells at its end.
pub fn get_trimmed_len(record: &ByteRecord) -> usize {
    record.len()
        - record
            .iter()
            .rev()
            .take_while(|cell| is_blank(cell))
            .count()
}

pub fn count_byte(byte: u8, text: &[u8]) -> usize {
    memchr::memchr_iter(byte, text).count()
}

/// Counts the line terminators LF, CRLF and CR.
pub fn count_lines(text: &[u8]) -> usize {
    let line_feed_count = count_byte(b'\n', text);
    if memchr::memchr(b'\r', text).is_none() {
        return line_feed_count;
    }
    // The count of a chunk fits in a `u8`, so that the inner loop is vectorized with byte lanes.
    const CHUNK_LEN: usize = 128;
    let count_lone_crs = |(bytes, next_bytes): (&[u8], &[u8])| {
        let is_lone_cr = |(&byte, &next): (&u8, &u8)| u8::from((byte == b'\r') & (next != b'\n'));
        usize::from(bytes.iter().zip(next_bytes).map(is_lone_cr).sum::<u8>())
    };
    let chunk_pairs = text.chunks(CHUNK_LEN).zip(text[1..].chunks(CHUNK_LEN));
    line_feed_count
        + chunk_pairs.map(count_lone_crs).sum::<usize>()
        + usize::from(text.ends_with(b"\r"))
}
