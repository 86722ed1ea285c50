//! Errors that point into the source text of an assignment.

use std::{fmt, ops::Range};

/// An error in the source text of a program, from [`Program::parse`](crate::integer::Program::parse).
///
/// Its parts are those of a compiler diagnostic, for a renderer such as `annotate-snippets`.
/// `Display` prints the cause, the span and the help on one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(Box<(String, Diagnostic)>);

impl ParseError {
    /// Returns the text of the assignment that contains the error.
    pub fn source_text(&self) -> &str {
        &self.0.0
    }

    /// Returns the byte range of the error in [`source_text`](Self::source_text).
    ///
    /// Both ends are character boundaries. The range is empty if the text ends too early.
    pub fn span(&self) -> Range<usize> {
        self.0.1.span.clone()
    }

    /// Returns a description of what is wrong.
    pub fn cause(&self) -> &str {
        &self.0.1.cause
    }

    /// Returns a suggestion for correcting the error.
    pub fn help(&self) -> &str {
        &self.0.1.help
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (source, Diagnostic { span, cause, help }) = &*self.0;
        write!(f, "{cause} (bytes {span:?} of {}); {help}", quote(source))
    }
}

impl std::error::Error for ParseError {}

/// A [`ParseError`] without its source text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Diagnostic {
    span: Range<usize>,
    cause: String,
    help: String,
}

impl Diagnostic {
    pub fn new(span: Range<usize>, cause: impl ToString, help: impl ToString) -> Self {
        Self {
            span,
            cause: cause.to_string(),
            help: help.to_string(),
        }
    }

    /// Attaches `source`, and clamps the span to its character boundaries.
    pub fn with_source(mut self, source: &str) -> ParseError {
        self.span =
            source.floor_char_boundary(self.span.start)..source.ceil_char_boundary(self.span.end);
        ParseError(Box::new((source.to_owned(), self)))
    }
}

/// Formats user text for a message: in backticks, truncated, and with control characters escaped.
pub(super) fn quote(text: &str) -> String {
    const MAX_CHARS: usize = 90;
    let prefix: String = text.chars().take(MAX_CHARS).collect();
    let ellipsis = if prefix.len() < text.len() { "..." } else { "" };
    format!("`{}{ellipsis}`", prefix.escape_debug())
}
