//! Reads and writes NumPy `.npy` arrays of integers.

use std::fmt::Display;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};

use npyz::{AutoSerialize, DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar, WriterBuilder};
use rayon::prelude::*;
use ruint::aliases::U256;

use super::integer::Integer;
use super::types::{CellFormat, CellParser, IntegerType, Table, create_no_rows_error};
use crate::error::{CliError, Result};
use crate::input::{append_bytes, to_read_error};
use crate::progress::Progress;

pub const MAGIC: &[u8] = b"\x93NUMPY";

const BUFFER_BYTES: usize = 1 << 18;
/// The number of elements that are decoded or encoded at a time. A chunk fits in the L1 cache.
const CHUNK_LEN: usize = 1 << 10;
/// NumPy's own limit. The header of an integer array has about 128 bytes.
const MAX_HEADER_BYTES: usize = 10_000;
/// The header parser's time is exponential in the nesting depth. An integer array has two brackets.
const MAX_OPENING_BRACKETS: usize = 12;

pub fn read_table<P: CellParser>(reader: &mut dyn Read, parser: &mut P) -> Result<Table<P::Value>> {
    let mut prefix = Vec::new();
    append_bytes(reader, MAX_HEADER_BYTES, &mut prefix)?;
    check_bracket_count(&prefix)?;
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, prefix.as_slice().chain(reader));
    let (header, height, width) = read_header(&mut reader)?;
    parser.set_columns(None, width)?;
    let is_column_major = header.order() == Order::Fortran;
    let to_row_and_column = |index: usize| {
        if is_column_major {
            (index % height, index / height)
        } else {
            (index / width, index % width)
        }
    };

    // Memory grows with the data that is present, not with the size that the header declares.
    let mut values = Vec::new();
    decode_elements(NpyFile::with_header(header, &mut reader), &mut |chunk| {
        values.try_reserve(chunk.len())?;
        for &element in chunk {
            let integer = Integer::new(element < 0, U256::from(element.unsigned_abs()));
            let value = parser.convert_integer(to_row_and_column(values.len()).1, integer);
            values.push(value.map_err(|error| {
                let (row, column) = to_row_and_column(values.len());
                error.with_context(format!("row {}, column {}", row + 1, column + 1))
            })?);
        }
        Ok(())
    })?;
    let has_trailing_bytes = append_bytes(&mut reader, 1, &mut Vec::new())? > 0;
    if has_trailing_bytes || Some(values.len()) != height.checked_mul(width) {
        return Err(create_format_error(format_args!(
            "its length does not match its shape ({height}, {width})"
        )));
    }
    if is_column_major && width > 1 {
        let mut transposed = Vec::new();
        transposed.try_reserve_exact(values.len())?;
        (0..values.len())
            .into_par_iter()
            .map(|index| values[index % width * height + index / width])
            .collect_into_vec(&mut transposed);
        values = transposed;
    }
    Ok(Table {
        column_names: None,
        width,
        values,
    })
}

/// Rejects a header that would take too long to parse. `prefix` is the start of the file.
fn check_bracket_count(prefix: &[u8]) -> Result<()> {
    // In every format version, bytes 8 and 9 are the low 16 bits of the header length.
    let Some(([.., low, high], rest)) = prefix.split_first_chunk::<10>() else {
        return Ok(());
    };
    let header = rest.iter().take(u16::from_le_bytes([*low, *high]).into());
    if header.filter(|byte| b"([{".contains(byte)).count() > MAX_OPENING_BRACKETS {
        return Err(create_dtype_error("a structured dtype"));
    }
    Ok(())
}

/// Returns the header, and the nonzero height and width of the table.
fn read_header(reader: &mut dyn Read) -> Result<(NpyHeader, usize, usize)> {
    let header = NpyHeader::from_reader(reader.take(MAX_HEADER_BYTES as u64))
        .map_err(|error| create_format_error(format_args!("its header is damaged ({error})")))?;
    let (height, width) = match *header.shape() {
        [height] => (height as usize, 1),
        [height, width] => (height as usize, width as usize),
        ref shape => {
            let message = format!(
                "expected an array of 1 or 2 dimensions, got {} dimensions",
                shape.len()
            );
            return Err(CliError::new(message, "reshape the array"));
        }
    };
    if height == 0 || width == 0 {
        return Err(create_no_rows_error());
    }
    Ok((header, height, width))
}

type ChunkConsumer<'a> = &'a mut dyn FnMut(&[i128]) -> Result<()>;

/// Passes the elements to `consume` in chunks, in file order. Widening them to `i128` keeps this
/// function independent of the cell parser, so that it is compiled once for each dtype.
fn decode_elements(file: NpyFile<impl Read>, consume: ChunkConsumer) -> Result<()> {
    let dtype = file.dtype();
    let kind_and_size = match &dtype {
        DType::Plain(scalar) => Some((scalar.type_char(), scalar.size_field())),
        _ => None,
    };
    match kind_and_size {
        Some((TypeChar::Bool, 1)) => decode_as::<bool>(file, consume),
        Some((TypeChar::Uint, 1)) => decode_as::<u8>(file, consume),
        Some((TypeChar::Uint, 2)) => decode_as::<u16>(file, consume),
        Some((TypeChar::Uint, 4)) => decode_as::<u32>(file, consume),
        Some((TypeChar::Uint, 8)) => decode_as::<u64>(file, consume),
        Some((TypeChar::Int, 1)) => decode_as::<i8>(file, consume),
        Some((TypeChar::Int, 2)) => decode_as::<i16>(file, consume),
        Some((TypeChar::Int, 4)) => decode_as::<i32>(file, consume),
        Some((TypeChar::Int, 8)) => decode_as::<i64>(file, consume),
        _ => Err(create_dtype_error(format_args!("dtype {}", dtype.descr()))),
    }
}

fn decode_as<Element: Deserialize + Into<i128>>(
    file: NpyFile<impl Read>,
    consume: ChunkConsumer,
) -> Result<()> {
    let (mut chunk, mut chunk_len) = ([0; CHUNK_LEN], 0);
    for element in file.data::<Element>().map_err(create_format_error)? {
        chunk[chunk_len] = match element {
            Ok(element) => element.into(),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                return Err(create_format_error("it is truncated"));
            }
            Err(error) => return Err(to_read_error(error)),
        };
        chunk_len += 1;
        if chunk_len == CHUNK_LEN {
            consume(&chunk)?;
            chunk_len = 0;
        }
    }
    consume(&chunk[..chunk_len])
}

fn create_dtype_error(dtype: impl Display) -> CliError {
    CliError::new(
        format!("{dtype} is not an integer type"),
        "save the array with an integer or bool dtype; values of more than 64 bits require CSV",
    )
}

fn create_format_error(reason: impl Display) -> CliError {
    CliError::new(
        format!("invalid .npy file: {reason}"),
        "copy the file again, or rewrite it with numpy.save",
    )
}

pub fn check_bit_width(IntegerType { bit_width, .. }: IntegerType) -> Result<()> {
    if bit_width <= u64::BITS {
        return Ok(());
    }
    Err(CliError::new(
        format!(".npy stores at most 64 bits per value, but the table requires {bit_width}"),
        "write to a .csv file",
    ))
}

/// Writes a two-dimensional array in C order, with the narrowest sufficient dtype of 8, 32 or 64 bits.
pub fn write_table<T: CellFormat>(
    table: &Table<T>,
    writer: &mut dyn Write,
    progress: &Progress,
) -> io::Result<()> {
    let IntegerType {
        bit_width,
        is_signed,
    } = table.integer_type();
    let shape = [table.height() as u64, table.width as u64];
    let mut chunks = table.values.chunks(CHUNK_LEN);
    let next_chunk: ChunkProducer = &mut |buffer| {
        buffer.clear();
        buffer.extend(
            chunks
                .next()
                .unwrap_or_default()
                .iter()
                .map(|value| value.low_bits()),
        );
        progress.advance(buffer.len());
    };
    encode_elements(bit_width, is_signed, shape, next_chunk, writer)
}

/// Replaces the contents of its argument with the next chunk of values, which is empty at the end.
type ChunkProducer<'a> = &'a mut dyn FnMut(&mut Vec<u64>);

fn encode_elements(
    bit_width: u32,
    is_signed: bool,
    shape: [u64; 2],
    next_chunk: ChunkProducer,
    writer: &mut dyn Write,
) -> io::Result<()> {
    match (bit_width, is_signed) {
        (..=8, false) => encode_as(shape, next_chunk, writer, |bits| bits as u8),
        (..=32, false) => encode_as(shape, next_chunk, writer, |bits| bits as u32),
        (_, false) => encode_as(shape, next_chunk, writer, |bits| bits),
        (..=8, true) => encode_as(shape, next_chunk, writer, |bits| bits as i8),
        (..=32, true) => encode_as(shape, next_chunk, writer, |bits| bits as i32),
        (_, true) => encode_as(shape, next_chunk, writer, |bits| bits as i64),
    }
}

fn encode_as<Element: AutoSerialize>(
    shape: [u64; 2],
    next_chunk: ChunkProducer,
    writer: &mut dyn Write,
    truncate: impl Fn(u64) -> Element,
) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(BUFFER_BYTES, writer);
    let options = npyz::WriteOptions::new().default_dtype().shape(&shape);
    let mut array_writer = options.writer(&mut writer).begin_nd()?;
    let mut chunk = Vec::new();
    next_chunk(&mut chunk);
    while !chunk.is_empty() {
        array_writer.extend(chunk.iter().map(|&bits| truncate(bits)))?;
        next_chunk(&mut chunk);
    }
    array_writer.finish()?;
    writer.flush()
}
