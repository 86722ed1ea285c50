//! Detects the layout of a CSV file from its first rows: the delimiter, titles and the header.

use std::borrow::Cow;
use std::ops::Range;

use csv::ByteRecord;

use super::blocks::{BlockReader, DELIMITERS, create_unclosed_quote_error};
use super::records::{
    RecordReader, count_byte, count_lines, get_record_offset, get_trimmed_len, is_line_terminator,
};
use crate::error::{CliError, Result, quote};
use crate::table::cell::{is_blank, is_missing_value, looks_like_value, parse_boolean, trim_cell};
use crate::table::integer::Integer;
use crate::table::types::create_no_rows_error;

/// The maximum number of title and comment rows above a table.
const MAX_TITLE_ROWS: usize = 64;

/// Whether the first row of the table is a header.
#[derive(Clone, Copy, PartialEq)]
pub enum HeaderMode {
    Present,
    Absent,
    /// It is a header unless it looks like values. An ambiguous row is an error.
    Detect,
}

pub struct CsvLayout {
    pub delimiter: u8,
    /// The number of columns, excluding blank cells after a trailing delimiter.
    pub width: usize,
    pub column_names: Option<Vec<String>>,
    /// If header detection classified the first row as values: its line number, and the cell that
    /// looks like a value.
    pub first_value: Option<(usize, String)>,
}

/// Detects the layout, and consumes all text before the first row of values.
pub fn read_layout(blocks: &mut BlockReader, header_mode: HeaderMode) -> Result<CsvLayout> {
    let mut declared_delimiter = None;
    loop {
        let (text, first_line) = blocks.peek_lines()?;
        if text.is_empty() {
            return Err(create_no_rows_error());
        }
        let consumed_len = if let Some((delimiter, line_len)) = parse_sep_line(text) {
            declared_delimiter = Some(delimiter);
            line_len
        } else if let Some(start) = select_table_start(text, declared_delimiter) {
            let line_number = first_line + count_lines(&text[..start.first.span.start]);
            let layout = start.to_layout(text, line_number, header_mode)?;
            let span = start.first.span;
            blocks.consume(if layout.column_names.is_some() {
                span.end
            } else {
                span.start
            });
            return Ok(layout);
        } else {
            text.len()
        };
        blocks.consume(consumed_len);
    }
}

/// Parses Excel's delimiter declaration, such as `sep=;`. Returns the delimiter and the line's length.
fn parse_sep_line(text: &[u8]) -> Option<(u8, usize)> {
    let line = text.split(is_line_terminator).next()?;
    let unquoted = line
        .strip_prefix(b"\"")
        .and_then(|rest| rest.strip_suffix(b"\""));
    let (key, &[delimiter]) = unquoted.unwrap_or(line).split_at_checked(4)? else {
        return None;
    };
    (key.eq_ignore_ascii_case(b"sep=") && !delimiter.is_ascii_alphanumeric())
        .then_some((delimiter, line.len()))
}

/// A record that is not blank.
struct Row {
    record: ByteRecord,
    /// Its bytes in the text, without the line terminator.
    span: Range<usize>,
    nonblank_count: usize,
    /// The number of cells, excluding blank cells at the end.
    width: usize,
}

impl Row {
    fn read(reader: &mut RecordReader, text: &[u8]) -> Option<Self> {
        let mut record = ByteRecord::new();
        reader.read_record(&mut record).then(|| {
            let terminator_len = text[..reader.offset()]
                .iter()
                .rev()
                .take_while(|byte| is_line_terminator(byte))
                .count();
            Self {
                span: get_record_offset(text, &record)..reader.offset() - terminator_len,
                nonblank_count: record.iter().filter(|cell| !is_blank(cell)).count(),
                width: get_trimmed_len(&record),
                record,
            }
        })
    }

    fn cells(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.record
            .iter()
            .take(self.width)
            .map(String::from_utf8_lossy)
    }

    /// Returns a cell that prevents this row from being detected as a header. Markers such as `na` or
    /// `inf` are also plausible names, so they count only if the row has no other cells.
    fn find_value_cell(&self) -> Option<Cow<'_, str>> {
        if self.cells().all(|cell| is_missing_value(trim_cell(&cell))) {
            return self.cells().next();
        }
        self.cells().find(|cell| looks_like_value(trim_cell(cell)))
    }

    /// Returns whether this row is a single cell of text. With the wrong delimiter, a row of values is
    /// also a single cell, so that is excluded.
    fn may_be_title(&self) -> bool {
        let is_text = |part: &[u8]| !is_blank(part) && !is_valid_value(part);
        self.nonblank_count == 1
            && self.record[self.width - 1]
                .split(|byte| DELIMITERS.contains(byte))
                .any(is_text)
    }

    /// Returns whether this row, which may be a title, cannot be a header or incomplete data instead.
    fn is_title_of(&self, first_row: &Row, text: &[u8]) -> bool {
        let is_comment = self.record[0].starts_with(b"# ");
        // A spreadsheet pads a title to the width of the table.
        let is_padded = self.width == 1 && self.record.len() == first_row.record.len();
        let precedes_blank_row = count_lines(&text[self.span.end..first_row.span.start]) > 1;
        is_comment
            || first_row.find_value_cell().is_none()
            || (is_padded && precedes_blank_row && self.find_value_cell().is_none())
    }
}

fn is_valid_value(cell: &[u8]) -> bool {
    Integer::parse(cell).is_ok() || parse_boolean(&String::from_utf8_lossy(cell)).is_some()
}

/// The first two rows of the table, after any titles, as parsed with one delimiter.
struct TableStart {
    delimiter: u8,
    first: Row,
    second: Option<Row>,
}

/// Selects the delimiter that yields the most cells in the first row, and prefers one for which the
/// second row has the same width, because a name may contain another delimiter without quotes. Returns
/// `None` if `text` is blank.
fn select_table_start(text: &[u8], declared_delimiter: Option<u8>) -> Option<TableStart> {
    let delimiters = if declared_delimiter.is_some() {
        declared_delimiter.as_slice()
    } else {
        &DELIMITERS
    };
    let candidates = delimiters
        .iter()
        .filter_map(|&delimiter| TableStart::find(text, delimiter));
    candidates.max_by_key(
        |TableStart {
             delimiter,
             first,
             second,
         }| {
            let is_consistent = second.as_ref().is_some_and(|second| {
                second.width == first.width || second.record.len() == first.record.len()
            });
            // A tab may be padding, so it loses a tie.
            (
                is_consistent && first.nonblank_count > 1,
                first.nonblank_count,
                *delimiter != b'\t',
                first.record.len(),
            )
        },
    )
}

impl TableStart {
    /// Titles are skipped only above a table of two or more columns. In a single column, a title above
    /// a header is indistinguishable from a header above an invalid value.
    fn find(text: &[u8], delimiter: u8) -> Option<Self> {
        let mut reader = RecordReader::new(text, delimiter);
        let mut rows = std::iter::from_fn(|| Row::read(&mut reader, text));
        let mut leading_rows = vec![rows.next()?];
        while leading_rows.len() <= MAX_TITLE_ROWS
            && leading_rows.last().is_some_and(Row::may_be_title)
            && let Some(row) = rows.next()
        {
            leading_rows.push(row);
        }
        let (last, titles) = leading_rows.split_last()?;
        let are_titles =
            last.nonblank_count > 1 && titles.iter().all(|title| title.is_title_of(last, text));
        let title_count = if are_titles { titles.len() } else { 0 };
        let mut table_rows = leading_rows.into_iter().skip(title_count).chain(rows);
        Some(Self {
            delimiter,
            first: table_rows.next()?,
            second: table_rows.next(),
        })
    }

    fn to_layout(
        &self,
        text: &[u8],
        line_number: usize,
        header_mode: HeaderMode,
    ) -> Result<CsvLayout> {
        let first = &self.first;
        // The CSV reader reports no error for an unclosed quote, and includes the next lines in the cell.
        let first_text = &text[first.span.clone()];
        let may_be_unclosed = self.second.is_none() || first_text.iter().any(is_line_terminator);
        if may_be_unclosed && count_byte(b'"', first_text) % 2 == 1 {
            return Err(create_unclosed_quote_error(line_number));
        }
        if header_mode != HeaderMode::Absent && is_blank(&first.record[0]) {
            return Err(CliError::new(
                format!(
                    "row {line_number}, column 1: the cell is empty, as in the header of an index column"
                ),
                "remove the index column (in pandas: index=False); otherwise enter a name or a value",
            ));
        }
        let mut first_value = None;
        if header_mode == HeaderMode::Detect {
            self.check_unambiguous(text, line_number)?;
            first_value = first
                .find_value_cell()
                .map(|cell| (line_number, cell.into_owned()));
        }
        let has_header = header_mode != HeaderMode::Absent && first_value.is_none();
        let parse_name = |(cell, column): (&[u8], usize)| {
            parse_column_name(cell)
                .map_err(|error| error.with_context(format!("row {line_number}, column {column}")))
        };
        let names = first
            .record
            .iter()
            .take(first.width)
            .zip(1..)
            .map(parse_name);
        Ok(CsvLayout {
            delimiter: self.delimiter,
            width: first.width,
            column_names: has_header.then(|| names.collect()).transpose()?,
            first_value,
        })
    }

    /// Rejects a first row of valid values that is also a plausible header.
    fn check_unambiguous(&self, text: &[u8], line_number: usize) -> Result<()> {
        let first = &self.first;
        let has_quotes = |row: &Row| text[row.span.clone()].contains(&b'"');
        let is_own_index = |(index, cell): (usize, Cow<str>)| trim_cell(&cell) == index.to_string();
        let reason = if first.width > 1 && first.cells().enumerate().all(is_own_index) {
            "0, 1, ... are the default column names of pandas"
        } else if has_quotes(first)
            && self
                .second
                .as_ref()
                .is_some_and(|second| !has_quotes(second))
            && first.record.iter().take(first.width).all(is_valid_value)
        {
            "it is quoted, but the next row is not"
        } else {
            return Ok(());
        };
        let row_text = quote(&String::from_utf8_lossy(&text[first.span.clone()]));
        Err(CliError::new(
            format!(
                "row {line_number} ({row_text}) is ambiguous, and may be a header or values: {reason}"
            ),
            "add --header if it contains column names, or --no-header if it contains values",
        ))
    }
}

fn parse_column_name(cell: &[u8]) -> Result<String> {
    match str::from_utf8(cell).map(trim_cell) {
        Ok("") => Err(CliError::new(
            "the header cell is empty",
            "name every column, or remove the empty column",
        )),
        Ok(name) => Ok(name.into()),
        Err(_) => Err(CliError::new(
            "the column name is not UTF-8",
            "save the table as CSV in UTF-8, or as .npy",
        )),
    }
}
