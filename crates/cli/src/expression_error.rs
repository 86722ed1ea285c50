//! Renders an error in an `--expr` with its source text and an underline.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use cyclotome::fhe;

use crate::error::CliError;

pub fn render_expression_error(error: fhe::Error) -> CliError {
    let fhe::Error::Parse(error) = error else {
        return error.into();
    };
    let snippet =
        Snippet::source(error.source_text()).annotation(AnnotationKind::Primary.span(error.span()));
    // `CliError::report` prints the `error:` prefix.
    let title = Level::ERROR.no_name().primary_title(error.cause());
    let message = Renderer::plain().render(&[title.element(snippet)]);
    CliError::new(message, error.help()).with_context("--expr")
}
