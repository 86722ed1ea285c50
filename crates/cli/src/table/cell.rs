//! Classifies the text of CSV cells.

/// The minus sign, the en dash and the full-width hyphen-minus, which editors substitute for `-`.
pub const UNICODE_MINUS_SIGNS: [char; 3] = ['\u{2212}', '\u{2013}', '\u{ff0d}'];

/// Removes white space and invisible format characters around a cell. It also removes enclosing quotes,
/// which the CSV reader keeps if white space precedes them.
pub fn trim_cell(cell: &str) -> &str {
    let is_invisible = |c: char| {
        c.is_whitespace()
            || matches!(c, '\u{feff}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
    };
    let cell = cell.trim_matches(is_invisible);
    let unquoted = cell
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    unquoted.unwrap_or(cell).trim_matches(is_invisible)
}

/// Returns whether a cell contains only white space and delimiters.
pub fn is_blank(cell: &[u8]) -> bool {
    let is_content = |c: char| !c.is_whitespace() && c != ',' && c != ';';
    !cell.first().is_some_and(u8::is_ascii_digit)
        && !trim_cell(&String::from_utf8_lossy(cell)).contains(is_content)
}

/// Parses `true` or `false`, in any letter case.
pub fn parse_boolean(cell: &str) -> Option<bool> {
    trim_cell(cell).to_ascii_lowercase().parse().ok()
}

/// Returns whether a trimmed cell is a valid or malformed value, such as `1.5`, `$5` or `(5)`, and
/// therefore unlikely to be a column name.
pub fn looks_like_value(cell: &str) -> bool {
    // Some exporters write `="12"` to prevent a spreadsheet from rounding a long number.
    let cell = cell.strip_prefix("=\"").unwrap_or(cell);
    // A currency symbol may follow a country code, as in `US$5`.
    let after_currency = cell
        .trim_start_matches(|c: char| c.is_ascii_uppercase())
        .strip_prefix(is_currency_symbol);
    let is_number_prefix =
        |c: char| c.is_whitespace() || is_currency_symbol(c) || ".,'(<>~≈≤≥±-".contains(c);
    let digits = after_currency
        .unwrap_or(cell)
        .trim_start_matches(is_number_prefix);
    digits.starts_with(char::is_numeric)
        || cell.starts_with(['+', '-'])
        || cell.starts_with(UNICODE_MINUS_SIGNS)
        || parse_boolean(cell).is_some()
}

/// Returns whether a trimmed cell marks a missing or non-finite value, or is a spreadsheet error code.
pub fn is_missing_value(cell: &str) -> bool {
    const MARKERS: [&str; 10] = [
        "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "inf", "infinity", "-",
    ];
    MARKERS
        .iter()
        .any(|marker| cell.eq_ignore_ascii_case(marker))
        || (cell.starts_with('#') && cell.ends_with(['!', '?']))
}

pub fn is_currency_symbol(c: char) -> bool {
    matches!(c, '$' | '¢'..='¥' | '฿' | '\u{20a0}'..='\u{20cf}' | '＄' | '￡' | '￥')
}
