//! The text front end: assignments in Rust's expression syntax, compiled to a [`Program`].
//!
//! `grammar` builds the syntax tree of `ast`, `infer` determines the types of its literals, and
//! `translate` replays it through a [`Builder`].

mod ast;
mod error;
mod grammar;
mod infer;
mod methods;
mod translate;

use std::{panic, thread};

pub use self::error::ParseError;
use self::{grammar::parse_assignment, translate::Scope};
use super::{Builder, Program};
use crate::{Result, ValueType};

/// Enough for the deepest recursion that the source size limit allows (`if if if ...`), in an
/// unoptimized build.
const PARSER_STACK_BYTES: usize = 32 << 20;

impl Program {
    /// Compiles `assignments` of the form `NAME = EXPRESSION`. Each name becomes an output.
    ///
    /// An expression uses Rust's syntax and typing rules. It can read `columns`, given by name and
    /// type, and the results of earlier assignments, which shadow them. Only the columns that are
    /// read become inputs.
    ///
    /// | Part | Forms |
    /// | --- | --- |
    /// | Operators | `+ - * / % & \| ^ ! << >> == != < <= > >= && \|\|`, `as`, `if` with `else` |
    /// | Methods | `min`, `max`, `abs`, `rotate_left`, `rotate_right`, `wrapping_*`, and `.0` or `.1` of `overflowing_*` |
    /// | Reductions | `sum()`, `min()`, `max()` |
    /// | Constants | Integer literals, `true`, `false`, `T::MIN`, `T::MAX` |
    ///
    /// A literal without a suffix has the type of the other operand, `u32` as the amount of a
    /// method, and otherwise `i32`. An assignment has at most 4,096 bytes, brackets nest at most 64
    /// deep, and comments are rejected.
    ///
    /// # Errors
    /// [`Error::Parse`](crate::Error::Parse) for the first syntax, name or type error, and
    /// [`Error::Io`](crate::Error::Io) if the parser's thread cannot be spawned.
    ///
    /// # Examples
    /// ```
    /// use cyclotome_fhe::ValueType;
    /// use cyclotome_fhe::integer::{ClearColumn, Program};
    ///
    /// let source = ["fee = if amount > 100 { amount / 8 } else { 1 }"];
    /// let program = Program::parse(&source, [("amount", ValueType::Unsigned(8))])?;
    /// let outputs = program.simulate(&[ClearColumn::new("amount", [250_u8, 3])])?.outputs;
    /// assert_eq!(outputs[0].to_vec::<u8>()?, [31, 1]);
    /// # Ok::<(), cyclotome_fhe::Error>(())
    /// ```
    pub fn parse<'a>(
        assignments: &[impl AsRef<str>],
        columns: impl IntoIterator<Item = (&'a str, ValueType)>,
    ) -> Result<Self> {
        let sources: Vec<_> = assignments.iter().map(AsRef::as_ref).collect();
        compile_sources(&sources, &Vec::from_iter(columns))
    }

    /// Checks the syntax and size of `assignments` for [`parse`](Self::parse), which needs no columns.
    ///
    /// # Errors
    /// As for [`parse`](Self::parse), except for name and type errors.
    pub fn check_syntax(assignments: &[impl AsRef<str>]) -> Result<()> {
        check_sources(&Vec::from_iter(assignments.iter().map(AsRef::as_ref)))
    }
}

fn compile_sources(sources: &[&str], columns: &[(&str, ValueType)]) -> Result<Program> {
    let _span = tracing::debug_span!("parse_program", assignments = sources.len()).entered();
    run_on_parser_thread(|| {
        let builder = Builder::new();
        let mut scope = Scope::new(&builder, columns);
        for source in sources {
            parse_assignment(source)
                .and_then(|assignment| scope.add_assignment(assignment))
                .map_err(|diagnostic| diagnostic.with_source(source))?;
        }
        builder.finish()
    })
}

fn check_sources(sources: &[&str]) -> Result<()> {
    run_on_parser_thread(|| {
        for source in sources {
            parse_assignment(source).map_err(|diagnostic| diagnostic.with_source(source))?;
        }
        Ok(())
    })
}

/// Runs `parse` on a new thread. That fixes the stack size, and frees the thread-local source map
/// in which `proc_macro2` would otherwise retain every parsed text.
fn run_on_parser_thread<T: Send>(parse: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(PARSER_STACK_BYTES);
        let result = builder.spawn_scoped(scope, parse)?.join();
        result.unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}
