//! The command's error type: a message, optional help text, and an exit code.

use std::collections::TryReserveError;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use cyclotome::{fhe, runtime, zk};

pub const OUT_OF_MEMORY_HELP: &str = "split the input into smaller tables, or provide more memory";

pub type Result<T, E = CliError> = std::result::Result<T, E>;

/// The details are boxed, so that the `Result` of parsing one cell stays small.
#[derive(Debug)]
pub struct CliError(Box<ErrorDetails>);

#[derive(Debug)]
struct ErrorDetails {
    category: ErrorCategory,
    message: String,
    help: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum ErrorCategory {
    /// Exit code 1.
    Runtime,
    /// Exit code 2: the command line is invalid for any input.
    Usage,
    /// Exit code 0, without a message: the reader closed the output pipe, as `head` does.
    BrokenPipe,
}

impl CliError {
    #[cold]
    pub fn new(message: impl Display, help: impl Display) -> Self {
        Self::from_message(message).with_help(help)
    }

    /// Creates an error without help text, for a message that includes its own advice.
    #[cold]
    pub fn from_message(message: impl Display) -> Self {
        Self(Box::new(ErrorDetails {
            category: ErrorCategory::Runtime,
            message: message.to_string(),
            help: None,
        }))
    }

    /// Creates the error "cannot `action`: `error`", with help text for the kind of `error`.
    pub fn from_io(action: impl Display, error: io::Error) -> Self {
        let help = match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => "check the path",
            ErrorKind::IsADirectory => "specify a file, not a directory",
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                "check the permissions of the file and its directory"
            }
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                "free some disk space, or write to another file system"
            }
            ErrorKind::OutOfMemory => OUT_OF_MEMORY_HELP,
            _ => "check the file and its file system, then try again",
        };
        let mut result = Self::new(format_args!("cannot {action}: {error}"), help);
        if error.kind() == ErrorKind::BrokenPipe {
            result.0.category = ErrorCategory::BrokenPipe;
        }
        result
    }

    /// Sets or replaces the help text.
    pub fn with_help(mut self, help: impl Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }

    /// Prefixes the message with the file, row or option that it refers to.
    pub fn with_context(mut self, context: impl Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Marks this as a usage error, which has exit code 2.
    pub fn into_usage_error(mut self) -> Self {
        self.0.category = ErrorCategory::Usage;
        self
    }

    /// Prints the error to standard error and returns the exit code.
    pub fn report(&self) -> ExitCode {
        let exit_code = match self.0.category {
            ErrorCategory::BrokenPipe => return ExitCode::SUCCESS,
            ErrorCategory::Runtime => 1,
            ErrorCategory::Usage => 2,
        };
        print_to_stderr(format_args!("error: {}", self.0.message));
        if let Some(help) = &self.0.help {
            print_to_stderr(format_args!("help: {help}"));
        }
        ExitCode::from(exit_code)
    }
}

/// Prints a line to standard error. Unlike `eprintln!`, it does not panic if the stream is closed.
pub fn print_to_stderr(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Formats user input for a message: in backticks, truncated, and with control characters escaped.
pub fn quote(text: &str) -> String {
    const MAX_CHARS: usize = 90;
    let prefix: String = text.chars().take(MAX_CHARS).collect();
    let ellipsis = if prefix.len() < text.len() { "..." } else { "" };
    let escaped = prefix.escape_debug().to_string().replace("\\\"", "\"");
    format!("`{escaped}{ellipsis}`")
}

/// Formats a count and a noun, as in `1 row` or `2 rows`.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl From<TryReserveError> for CliError {
    #[cold]
    fn from(_: TryReserveError) -> Self {
        Self::new(
            "out of memory: the table does not fit in host memory",
            OUT_OF_MEMORY_HELP,
        )
    }
}

impl From<runtime::Error> for CliError {
    fn from(error: runtime::Error) -> Self {
        match error {
            runtime::Error::OutOfMemory { .. } => Self::new(error, OUT_OF_MEMORY_HELP),
            runtime::Error::NoSuchGpu { .. } => {
                Self::new(error, "`cyclotome devices` lists the GPUs")
            }
            runtime::Error::Driver { .. } => {
                Self::new(error, "check the GPU with nvidia-smi, or add --device cpu")
            }
            _ => Self::from_message(error),
        }
    }
}

impl From<zk::Error> for CliError {
    fn from(error: zk::Error) -> Self {
        match error {
            zk::Error::Runtime(error) => error.into(),
            // The command discards a partial result, so only the cause is relevant.
            zk::Error::PartialTransform { cause, .. } => (*cause).into(),
            _ => Self::from_message(error),
        }
    }
}

impl From<fhe::Error> for CliError {
    fn from(error: fhe::Error) -> Self {
        match error {
            fhe::Error::Runtime(error) => error.into(),
            _ => Self::from_message(error),
        }
    }
}

impl From<cyclotome_bench::Error> for CliError {
    fn from(error: cyclotome_bench::Error) -> Self {
        match error {
            cyclotome_bench::Error::Library(cyclotome::Error::Runtime(error)) => error.into(),
            cyclotome_bench::Error::UnmatchedFilter(_) => Self::new(
                error,
                "--list without a filter prints the ids, and --help describes their syntax",
            )
            .into_usage_error(),
            _ => Self::from_message(error),
        }
    }
}
