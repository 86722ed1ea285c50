//! Formats blocks of decimal CSV in parallel, while the calling thread writes the previous blocks.

use std::io::{self, Write};

use rayon::prelude::*;

use crate::progress::Progress;
use crate::table::cell::looks_like_value;
use crate::table::types::{CellFormat, Table};

/// The number of cells in a block, before it is rounded up to whole rows.
const BLOCK_CELLS: usize = 1 << 15;

pub fn write_table<T: CellFormat>(
    table: &Table<T>,
    writer: &mut dyn Write,
    progress: &Progress,
) -> io::Result<()> {
    if let Some(names) = &table.column_names {
        writer.write_all(&format_header(names)?)?;
    }
    let block_len = BLOCK_CELLS.next_multiple_of(table.width);
    let mut write_blocks = |blocks: Vec<io::Result<Vec<u8>>>| {
        blocks
            .into_iter()
            .try_for_each(|text| writer.write_all(&text?))
    };
    let mut previous_blocks = Vec::new();
    for batch in table
        .values
        .chunks(2 * rayon::current_num_threads() * block_len)
    {
        let mut blocks = Vec::new();
        rayon::in_place_scope(|scope| {
            let texts = batch
                .par_chunks(block_len)
                .map(|rows| format_rows(rows, table.width));
            scope.spawn(|_| texts.collect_into_vec(&mut blocks));
            write_blocks(previous_blocks)
        })?;
        previous_blocks = blocks;
        progress.advance(batch.len());
    }
    write_blocks(previous_blocks)
}

fn format_rows<T: CellFormat>(rows: &[T], width: usize) -> io::Result<Vec<u8>> {
    // A decimal digit encodes more than three bits. Two more bytes are for a sign and the delimiter.
    let max_digit_count = T::get_integer_type(&rows[..width]).bit_width.div_ceil(3) as usize;
    let mut text = Vec::new();
    text.try_reserve_exact(rows.len() * (max_digit_count.max("false".len()) + 2))?;
    for row in rows.chunks(width) {
        for value in row {
            value.append_text(&mut text);
            text.push(b',');
        }
        text.pop();
        text.push(b'\n');
    }
    Ok(text)
}

fn format_header(names: &[String]) -> io::Result<Vec<u8>> {
    // A spreadsheet would evaluate such a name as a formula, unless an apostrophe precedes it.
    let escape_formula = |name: &String| match name.trim_start().chars().next() {
        Some('=' | '+' | '-' | '@') => format!("'{name}"),
        _ => name.clone(),
    };
    // Without quotes, the reader could take a semicolon or tab for the delimiter, or a name for a value.
    let needs_quotes = |name: &String| name.contains([';', '\t']) || looks_like_value(name);
    let mut builder = csv::WriterBuilder::new();
    if names.iter().any(needs_quotes) {
        builder.quote_style(csv::QuoteStyle::Always);
    }
    let mut writer = builder.from_writer(Vec::new());
    writer.write_record(names.iter().map(escape_formula))?;
    writer.into_inner().map_err(|error| error.into_error())
}
