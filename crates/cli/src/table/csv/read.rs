//! Parses blocks of CSV records in parallel, while the calling thread reads the next blocks.

use std::io::Read;

use csv::ByteRecord;
use rayon::prelude::*;

use super::blocks::{Block, BlockReader};
use super::layout::{CsvLayout, HeaderMode, read_layout};
use super::records::{RecordReader, count_lines, get_record_offset, get_trimmed_len};
use crate::error::{CliError, Result, format_count, quote};
use crate::table::cell::{is_blank, is_missing_value, looks_like_value, trim_cell};
use crate::table::types::{CellParser, Table, create_no_rows_error};

pub fn read_table<P: CellParser>(
    reader: &mut dyn Read,
    header_mode: HeaderMode,
    parser: &mut P,
) -> Result<Table<P::Value>> {
    let mut blocks = BlockReader::new(reader);
    let layout = read_layout(&mut blocks, header_mode)?;
    parser.set_columns(layout.column_names.as_deref(), layout.width)?;
    let parser = &*parser;

    let mut values = Vec::new();
    let mut batch = blocks.read_batch()?;
    while !batch.is_empty() {
        let mut parsed_blocks = Vec::new();
        let next_batch = rayon::in_place_scope(|scope| {
            let results = batch
                .par_iter()
                .map(|block| parse_block(block, &layout, parser));
            scope.spawn(|_| results.collect_into_vec(&mut parsed_blocks));
            blocks.read_batch()
        });
        for block_values in parsed_blocks {
            let block_values = block_values?;
            values.try_reserve(block_values.len())?;
            values.extend(block_values);
        }
        batch = next_batch?;
    }
    if values.is_empty() {
        return Err(create_no_rows_error());
    }
    Ok(Table {
        column_names: layout.column_names,
        width: layout.width,
        values,
    })
}

fn parse_block<P: CellParser>(
    block: &Block,
    layout: &CsvLayout,
    parser: &P,
) -> Result<Vec<P::Value>> {
    let mut reader = RecordReader::new(&block.text, layout.delimiter);
    reader.keeps_quoted_empty_record = layout.width == 1;
    let mut record = ByteRecord::new();
    let mut values = Vec::new();
    while reader.read_record(&mut record) {
        if record.len() != layout.width {
            // Trailing delimiters are allowed.
            if record.len() < layout.width || get_trimmed_len(&record) > layout.width {
                return Err(create_width_error(block, layout, &record));
            }
            record.truncate(layout.width);
        }
        values.try_reserve(layout.width)?;
        for (column_index, cell) in record.iter().enumerate() {
            match parser.parse_cell(column_index, cell) {
                Ok(value) => values.push(value),
                Err(error) => {
                    return Err(add_cell_context(
                        error,
                        block,
                        layout,
                        &record,
                        column_index,
                    ));
                }
            }
        }
    }
    Ok(values)
}

fn get_line_number(block: &Block, record: &ByteRecord) -> usize {
    block.first_line + count_lines(&block.text[..get_record_offset(&block.text, record)])
}

/// Prefixes `error` with the position of the cell, and suggests `--header` where that may be the cause.
fn add_cell_context(
    error: CliError,
    block: &Block,
    layout: &CsvLayout,
    record: &ByteRecord,
    column_index: usize,
) -> CliError {
    let line_number = get_line_number(block, record);
    let mut position = format!("row {line_number}, column {}", column_index + 1);
    if let Some(names) = &layout.column_names {
        position += &format!(" ({})", quote(&names[column_index]));
    }
    let error = error.with_context(position);
    let cell = String::from_utf8_lossy(&record[column_index]);
    let cell = trim_cell(&cell);
    let may_be_name =
        !is_blank(cell.as_bytes()) && !looks_like_value(cell) && !is_missing_value(cell);
    match &layout.first_value {
        Some((first_line, value)) if *first_line == line_number && may_be_name => {
            error.with_help(format!(
                "add --header if this row is the header; it was read as values because of {}",
                quote(value)
            ))
        }
        _ => error,
    }
}

fn create_width_error(block: &Block, layout: &CsvLayout, record: &ByteRecord) -> CliError {
    let first_row = match &layout.column_names {
        Some(names) => format!("the header ({})", quote(&names.join(", "))),
        None => "the first row".into(),
    };
    CliError::new(
        format!(
            "row {} has {}, but {first_row} has {}; the row starts with {}",
            get_line_number(block, record),
            format_count(record.len(), "cell"),
            layout.width,
            quote(&String::from_utf8_lossy(&record[0])),
        ),
        "fill in empty cells so that all rows have the same width, and remove notes and any unnamed index column",
    )
}
