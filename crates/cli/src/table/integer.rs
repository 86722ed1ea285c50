//! Parses and formats integers with a magnitude of up to 256 bits.

use std::io::Write;

use ruint::aliases::U256;

use super::cell::{UNICODE_MINUS_SIGNS, is_currency_symbol, is_missing_value, trim_cell};
use crate::error::{CliError, Result, quote};

/// An integer in sign-magnitude form.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Integer {
    /// Always false for zero.
    pub is_negative: bool,
    pub magnitude: U256,
}

impl Integer {
    #[inline]
    pub fn new(is_negative: bool, magnitude: U256) -> Self {
        let is_negative = is_negative && !magnitude.is_zero();
        Self {
            is_negative,
            magnitude,
        }
    }

    pub fn to_twos_complement(self) -> U256 {
        if self.is_negative {
            self.magnitude.wrapping_neg()
        } else {
            self.magnitude
        }
    }

    /// Parses a decimal or `0x` hexadecimal integer, with an optional sign, white space and quotes.
    #[inline(always)]
    pub fn parse(cell: &[u8]) -> Result<Self> {
        match Self::parse_ascii(cell.trim_ascii()) {
            Some(integer) => Ok(integer),
            None => Self::parse_slow(cell),
        }
    }

    #[inline(always)]
    fn parse_ascii(text: &[u8]) -> Option<Self> {
        let (is_negative, digits, radix) = split_sign_and_radix(text);
        let as_u64 = (radix == 10).then(|| atoi_simd::parse_pos::<u64, false>(digits));
        let magnitude = match as_u64 {
            Some(Ok(value)) => U256::from(value),
            _ => parse_u256(digits, radix)?,
        };
        Some(Self::new(is_negative, magnitude))
    }

    /// Parses the uncommon spellings: non-ASCII characters, quotes, and a zero fraction as in `12.0`.
    #[cold]
    fn parse_slow(cell: &[u8]) -> Result<Self> {
        let text: String = trim_cell(&String::from_utf8_lossy(cell))
            .chars()
            .map(normalize_char)
            .collect();
        Self::parse_ascii(text.as_bytes()).map_or_else(|| Self::parse_zero_fraction(&text), Ok)
    }

    fn parse_zero_fraction(text: &str) -> Result<Self> {
        let parse_parts = || {
            let (whole, fraction) = text.split_once('.')?;
            let (_, digits, radix) = split_sign_and_radix(whole.as_bytes());
            let integer = Self::parse_ascii(whole.as_bytes())?;
            (radix == 10 && fraction.bytes().all(|digit| digit == b'0'))
                .then_some((integer, digits, fraction))
        };
        let (integer, digits, fraction) = parse_parts().ok_or_else(|| create_syntax_error(text))?;
        if fraction.len() == 3 && digits.len() <= 3 && digits[0] != b'0' {
            return Err(CliError::new(
                format!(
                    "{} is ambiguous: it can mean {integer} or {integer}000",
                    quote(text)
                ),
                "write the value without a decimal point or thousands separators",
            ));
        }
        // A decimal point indicates a floating-point source, which rounds integers from 2^53 upward.
        if integer.magnitude.bit_len() > f64::MANTISSA_DIGITS as usize {
            return Err(CliError::new(
                format!(
                    "{} may be rounded: a value with a decimal point must be below 2^53",
                    quote(text)
                ),
                "export the column with an integer type or as text",
            ));
        }
        Ok(integer)
    }
}

impl std::fmt::Display for Integer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let sign = if self.is_negative { "-" } else { "" };
        write!(formatter, "{sign}{}", self.magnitude)
    }
}

/// Maps Unicode minus signs and full-width digits to ASCII.
fn normalize_char(c: char) -> char {
    match c {
        '０'..='９' => char::from(b'0' + (u32::from(c) - u32::from('０')) as u8),
        _ if UNICODE_MINUS_SIGNS.contains(&c) => '-',
        _ => c,
    }
}

/// Returns whether `text` has a minus sign, its digits, and their radix.
#[inline(always)]
fn split_sign_and_radix(text: &[u8]) -> (bool, &[u8], u32) {
    let is_negative = text.first() == Some(&b'-');
    let has_sign = is_negative | (text.first() == Some(&b'+'));
    match &text[usize::from(has_sign)..] {
        [b'0', b'x' | b'X', digits @ ..] => (is_negative, digits, 16),
        digits => (is_negative, digits, 10),
    }
}

fn are_valid_digits(digits: &[u8], radix: u32) -> bool {
    // Branchless, because hexadecimal digits would cause branch mispredictions.
    let is_digit = |byte: u8| byte.is_ascii_digit() | ((radix == 16) & byte.is_ascii_hexdigit());
    (digits.iter()).fold(!digits.is_empty(), |all_valid, &byte| {
        all_valid & is_digit(byte)
    })
}

fn parse_u256(digits: &[u8], radix: u32) -> Option<U256> {
    // `from_str_radix` alone would accept an empty string and skip underscores.
    let digits = are_valid_digits(digits, radix).then_some(digits)?;
    U256::from_str_radix(str::from_utf8(digits).ok()?, radix.into()).ok()
}

fn create_syntax_error(text: &str) -> CliError {
    if text.is_empty() {
        return CliError::new(
            "the cell is empty",
            "enter a value, or remove the row or column",
        );
    }
    let (_, digits, radix) = split_sign_and_radix(text.as_bytes());
    if are_valid_digits(digits, radix) {
        let message = format!("{} has more than 256 bits", quote(text));
        return CliError::new(message, "check for a missing delimiter");
    }
    let help = if is_missing_value(text) {
        "replace the missing value with an integer, or remove its row"
    } else if text.parse::<f64>().is_ok() {
        "write every digit, without a fraction or an exponent; a spreadsheet rounds long numbers \
         unless their cells are formatted as text"
    } else if text.contains(is_currency_symbol) {
        "remove the currency symbol"
    } else if text.starts_with('(') || text.ends_with('-') {
        "write a negative value with a leading minus sign"
    } else if text.starts_with(char::is_alphabetic) {
        "remove text columns, and rows of units, totals or notes"
    } else {
        "write values in decimal or as 0x hexadecimal, without thousands separators, and delimit \
         them with commas, semicolons or tabs"
    };
    CliError::new(format!("{} is not an integer", quote(text)), help)
}

/// Appends the decimal digits of `value`.
#[inline]
pub fn append_decimal(text: &mut Vec<u8>, value: U256) {
    match u64::try_from(value) {
        Ok(value) => text.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
        Err(_) => write!(text, "{value}").expect("writing to a `Vec` cannot fail"),
    }
}
