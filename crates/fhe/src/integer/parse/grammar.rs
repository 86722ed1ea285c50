//! A precedence-climbing parser for a subset of Rust's expressions, over `syn`'s tokens.

use std::ops::Range;

use proc_macro2::{Delimiter, Spacing};
use syn::{
    Ident, LitBool, LitInt, Token, braced,
    ext::IdentExt,
    parenthesized,
    parse::{ParseBuffer, ParseStream, Parser as _},
    token::{Brace, Paren},
};

use super::{
    ast::{Assignment, Expression, ExpressionId, ExpressionKind, IntegerLiteral, limit_magnitudes},
    error::{Diagnostic, quote},
    methods::resolve_method,
};
use crate::{
    ValueType,
    integer::{Binary, U256, Unary},
};

const MAX_SOURCE_BYTES: usize = 4096;
const MAX_BRACKET_DEPTH: usize = 64;

const SYNTAX_HELP: &str =
    "write NAME = EXPR in Rust's syntax, such as 'fee = if a > 100 { a / 8 } else { 1 }'";
const SPLIT_HELP: &str = "split it into several assignments; later ones can use earlier results";
const SUPPORTED_HELP: &str = "use names, literals, operators, `as`, `if` with `else`, and the \
    methods min, max, abs, sum, rotate_left, rotate_right, wrapping_*, and .0 or .1 of \
    overflowing_add, _sub, _mul, _div, _rem and _neg";

/// Rust's precedence levels, from the loosest binding to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Lowest,
    LogicalOr,
    LogicalAnd,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
}

/// Each operator precedes those that are a prefix of it.
const BINARY_OPERATORS: [(&str, Binary, Precedence); 18] = [
    ("||", Binary::Or, Precedence::LogicalOr),
    ("&&", Binary::And, Precedence::LogicalAnd),
    ("<<", Binary::Shl, Precedence::Shift),
    (">>", Binary::Shr, Precedence::Shift),
    ("==", Binary::Eq, Precedence::Comparison),
    ("!=", Binary::Ne, Precedence::Comparison),
    ("<=", Binary::Le, Precedence::Comparison),
    (">=", Binary::Ge, Precedence::Comparison),
    ("<", Binary::Lt, Precedence::Comparison),
    (">", Binary::Gt, Precedence::Comparison),
    ("|", Binary::Or, Precedence::BitOr),
    ("^", Binary::Xor, Precedence::BitXor),
    ("&", Binary::And, Precedence::BitAnd),
    ("+", Binary::Add, Precedence::Sum),
    ("-", Binary::Sub, Precedence::Sum),
    ("*", Binary::Mul, Precedence::Product),
    ("/", Binary::Div, Precedence::Product),
    ("%", Binary::Rem, Precedence::Product),
];

type Result<T> = std::result::Result<T, Diagnostic>;

impl From<syn::Error> for Diagnostic {
    fn from(error: syn::Error) -> Self {
        let mut span = error.span().byte_range();
        // `syn` reports the end of the input as `0..0`. `with_source` clamps this to the length.
        if span == (0..0) {
            span = usize::MAX..usize::MAX;
        }
        Self::new(span, error, SYNTAX_HELP)
    }
}

/// Parses `NAME = EXPRESSION`.
pub(super) fn parse_assignment(source: &str) -> Result<Assignment> {
    check_source(source)?;
    let mut result = None;
    let parse = |input: ParseStream<'_>| {
        result = Some(Parser::default().parse_assignment(input));
        Ok(())
    };
    // `parse` does not run if tokenizing fails, and its own error precedes "unexpected token".
    let tokenized = parse.parse_str(source);
    result.unwrap_or_else(|| Err(tokenized.expect_err("`parse` did not run").into()))
}

/// Checks the size limits, and rejects comments, which the tokenizer would silently drop.
fn check_source(source: &str) -> Result<()> {
    let len = source.len();
    if len > MAX_SOURCE_BYTES {
        let cause = format!("an assignment may have at most {MAX_SOURCE_BYTES} bytes, got {len}");
        return Err(Diagnostic::new(MAX_SOURCE_BYTES..len, cause, SPLIT_HELP));
    }
    let mut depth = 0_usize;
    for offset in 0..len {
        match source.as_bytes()[offset..] {
            [b'(' | b'[' | b'{', ..] => depth += 1,
            [b')' | b']' | b'}', ..] => depth = depth.saturating_sub(1),
            [b'/', b'/' | b'*', ..] => {
                return Err(Diagnostic::new(
                    offset..offset + 2,
                    "comments are not allowed in expressions",
                    "write integer division as `/`, or remove the comment",
                ));
            }
            _ => {}
        }
        if depth > MAX_BRACKET_DEPTH {
            let cause = format!("brackets may nest at most {MAX_BRACKET_DEPTH} deep");
            return Err(Diagnostic::new(offset..offset + 1, cause, SPLIT_HELP));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Parser {
    expressions: Vec<Expression>,
}

impl Parser {
    fn parse_assignment(mut self, input: ParseStream<'_>) -> Result<Assignment> {
        let name: Ident = input.parse()?;
        input.parse::<Token![=]>()?;
        self.parse_to_end(input)?;
        let is_tuple =
            |expression: &&Expression| matches!(expression.kind, ExpressionKind::Tuple(_));
        if let Some(tuple) = self.expressions.iter().find(is_tuple) {
            return Err(Diagnostic::new(
                tuple.span.clone(),
                "a tuple is not supported as a value",
                "append `.0` for the wrapped result, or `.1` for the overflow flag",
            ));
        }
        Ok(Assignment {
            name: name.unraw().to_string(),
            name_span: name.span().byte_range(),
            expressions: self.expressions,
        })
    }

    fn push(&mut self, kind: ExpressionKind, span: Range<usize>) -> ExpressionId {
        self.expressions.push(Expression { kind, span });
        self.expressions.len() - 1
    }

    fn span(&self, id: ExpressionId) -> Range<usize> {
        self.expressions[id].span.clone()
    }

    /// Parses one expression, which must use all of `input`.
    fn parse_to_end(&mut self, input: ParseStream<'_>) -> Result<ExpressionId> {
        let id = self.parse_binary(input, Precedence::Lowest)?;
        if !input.is_empty() {
            return Err(unsupported_syntax(input.span().byte_range()));
        }
        Ok(id)
    }

    /// Parses operands joined by operators that bind more tightly than `outer`.
    fn parse_binary(&mut self, input: ParseStream<'_>, outer: Precedence) -> Result<ExpressionId> {
        let mut left = self.parse_cast(input)?;
        let mut previous = Precedence::Lowest;
        while let Some((symbol, operation, precedence)) = peek_binary_operator(input)
            && precedence > outer
        {
            if (previous, precedence) == (Precedence::Comparison, Precedence::Comparison) {
                return Err(Diagnostic::new(
                    input.span().byte_range(),
                    "comparison operators cannot be chained",
                    "join two comparisons with `&&`",
                ));
            }
            for _ in 0..symbol.len() {
                input.parse::<proc_macro2::Punct>()?;
            }
            let right = self.parse_binary(input, precedence)?;
            let kind = if precedence <= Precedence::LogicalAnd {
                ExpressionKind::Logical(operation, [left, right])
            } else {
                ExpressionKind::Binary(operation, [left, right])
            };
            left = self.push(kind, self.span(left).start..self.span(right).end);
            previous = precedence;
        }
        Ok(left)
    }

    fn parse_cast(&mut self, input: ParseStream<'_>) -> Result<ExpressionId> {
        let mut operand = self.parse_prefix(input)?;
        while input.parse::<Option<Token![as]>>()?.is_some() {
            let name: Ident = input.parse()?;
            let name_span = name.span().byte_range();
            let value_type = parse_type(&name.to_string(), name_span.clone())?;
            let span = self.span(operand).start..name_span.end;
            operand = self.push(ExpressionKind::Cast(operand, value_type), span);
        }
        Ok(operand)
    }

    /// Parses an operand with any number of leading `-` and `!`.
    fn parse_prefix(&mut self, input: ParseStream<'_>) -> Result<ExpressionId> {
        let mut operators = Vec::new();
        while input.peek(Token![-]) || input.peek(Token![!]) {
            operators.push(input.parse::<proc_macro2::Punct>()?);
        }
        let mut operand = self.parse_postfix(input)?;
        for operator in operators.iter().rev() {
            let span = operator.span().byte_range().start..self.span(operand).end;
            let expression = &mut self.expressions[operand];
            match (operator.as_char(), &mut expression.kind) {
                ('-', ExpressionKind::Literal(literal)) if !literal.is_negative => {
                    literal.is_negative = true;
                    expression.span = span;
                }
                ('-', _) => operand = self.push(ExpressionKind::Minus(operand), span),
                _ => operand = self.push(ExpressionKind::Unary(Unary::Not, operand), span),
            }
        }
        Ok(operand)
    }

    /// Parses a primary expression followed by any number of method calls and field accesses.
    fn parse_postfix(&mut self, input: ParseStream<'_>) -> Result<ExpressionId> {
        let mut receiver = self.parse_primary(input)?;
        while input.parse::<Option<Token![.]>>()?.is_some() {
            if input.peek(LitInt) {
                self.select_field(receiver, &input.parse()?)?;
            } else {
                receiver = self.parse_method_call(input, receiver)?;
            }
        }
        Ok(receiver)
    }

    /// Replaces the expression `tuple` by its element number `field`.
    fn select_field(&mut self, tuple: ExpressionId, field: &LitInt) -> Result<()> {
        let expression = &mut self.expressions[tuple];
        expression.span.end = field.span().byte_range().end;
        expression.kind = match (&expression.kind, &field.to_string()[..]) {
            (ExpressionKind::Tuple(elements), "0") => elements[0].clone(),
            (ExpressionKind::Tuple(elements), "1") => elements[1].clone(),
            _ => return Err(unsupported_syntax(expression.span.clone())),
        };
        Ok(())
    }

    fn parse_method_call(
        &mut self,
        input: ParseStream<'_>,
        receiver: ExpressionId,
    ) -> Result<ExpressionId> {
        let name: Ident = input.parse()?;
        let (content, brackets) = parse_group(input, Delimiter::Parenthesis)?;
        let mut arguments = Vec::new();
        while !content.is_empty() {
            arguments.push(self.parse_binary(&content, Precedence::Lowest)?);
            if !content.is_empty() {
                content.parse::<Token![,]>()?;
            }
        }
        let Some(kind) = resolve_method(&name.to_string(), receiver, &arguments) else {
            let (span, count) = (
                name.span().byte_range().start..brackets.end,
                arguments.len(),
            );
            let plural = if count == 1 { "" } else { "s" };
            let cause = format!("method `{name}` with {count} argument{plural} is not supported");
            return Err(Diagnostic::new(span, cause, SUPPORTED_HELP));
        };
        Ok(self.push(kind, self.span(receiver).start..brackets.end))
    }

    fn parse_primary(&mut self, input: ParseStream<'_>) -> Result<ExpressionId> {
        if input.peek(Paren) {
            return self.parse_bracketed(input, Delimiter::Parenthesis);
        } else if input.peek(Brace) {
            return self.parse_bracketed(input, Delimiter::Brace);
        } else if input.peek(Token![if]) {
            return self.parse_if(input);
        } else if input.is_empty() {
            return Err(input.error("expected an expression").into());
        }
        let mut span = input.span().byte_range();
        let kind = if input.peek(LitInt) {
            ExpressionKind::Literal(parse_integer_literal(&input.parse()?)?)
        } else if input.peek(LitBool) {
            let value = input.parse::<LitBool>()?.value;
            ExpressionKind::Constant(U256::from(value), ValueType::Bool)
        } else if input.peek(Ident) {
            let name = input.parse::<Ident>()?.unraw().to_string();
            if input.parse::<Option<Token![::]>>()?.is_some() {
                let value_type = parse_type(&name, span.clone())?;
                let constant: Ident = input.parse()?;
                span.end = constant.span().byte_range().end;
                // The magnitude of the minimum is also its two's complement.
                let (min, max) = limit_magnitudes(value_type);
                match &constant.to_string()[..] {
                    "MIN" => ExpressionKind::Constant(min, value_type),
                    "MAX" => ExpressionKind::Constant(max, value_type),
                    _ => return Err(unsupported_syntax(span)),
                }
            } else {
                ExpressionKind::Name(name)
            }
        } else {
            return Err(unsupported_syntax(span));
        };
        Ok(self.push(kind, span))
    }

    /// Parses one expression in parentheses or braces, and extends its span over them.
    fn parse_bracketed(
        &mut self,
        input: ParseStream<'_>,
        delimiter: Delimiter,
    ) -> Result<ExpressionId> {
        let (content, span) = parse_group(input, delimiter)?;
        let id = self.parse_to_end(&content)?;
        self.expressions[id].span = span;
        Ok(id)
    }

    fn parse_if(&mut self, input: ParseStream<'_>) -> Result<ExpressionId> {
        let start = input.parse::<Token![if]>()?.span.byte_range().start;
        let condition = self.parse_binary(input, Precedence::Lowest)?;
        let if_true = self.parse_bracketed(input, Delimiter::Brace)?;
        input.parse::<Token![else]>()?;
        let if_false = if input.peek(Token![if]) {
            self.parse_if(input)?
        } else {
            self.parse_bracketed(input, Delimiter::Brace)?
        };
        let span = start..self.span(if_false).end;
        Ok(self.push(ExpressionKind::If([condition, if_true, if_false]), span))
    }
}

/// Consumes a group in braces or parentheses. Returns its content and its span.
fn parse_group<'a>(
    input: &ParseBuffer<'a>,
    delimiter: Delimiter,
) -> syn::Result<(ParseBuffer<'a>, Range<usize>)> {
    let content;
    let delimiters = if delimiter == Delimiter::Brace {
        braced!(content in input).span
    } else {
        parenthesized!(content in input).span
    };
    Ok((content, delimiters.join().byte_range()))
}

fn peek_binary_operator(input: ParseStream<'_>) -> Option<(&'static str, Binary, Precedence)> {
    let (first, rest) = input.cursor().punct()?;
    let second = rest.punct().filter(|_| first.spacing() == Spacing::Joint);
    let mut symbols = first.as_char().to_string();
    symbols.extend(second.map(|(second, _)| second.as_char()));
    BINARY_OPERATORS
        .into_iter()
        .find(|(symbol, ..)| symbols.starts_with(symbol))
}

fn parse_integer_literal(literal: &LitInt) -> Result<IntegerLiteral> {
    let span = literal.span().byte_range();
    let suffix = match literal.suffix() {
        "" => None,
        name => Some(parse_type(name, span.clone())?),
    };
    let magnitude = U256::from_str_radix(literal.base10_digits(), 10).map_err(|_| {
        let cause = format!("{} has more than 256 bits", quote(&literal.to_string()));
        Diagnostic::new(span, cause, "use a value that fits u256 or i256")
    })?;
    Ok(IntegerLiteral {
        is_negative: false,
        magnitude,
        suffix,
    })
}

fn parse_type(name: &str, span: Range<usize>) -> Result<ValueType> {
    let value_type = name
        .parse()
        .ok()
        .filter(|&parsed| parsed != ValueType::Block);
    value_type.ok_or_else(|| {
        Diagnostic::new(
            span,
            format!("{} is not a type that expressions support", quote(name)),
            "use bool, or u or i with 8, 16, 32, 64, 128 or 256 bits",
        )
    })
}

fn unsupported_syntax(span: Range<usize>) -> Diagnostic {
    Diagnostic::new(span, "this syntax is not supported", SUPPORTED_HELP)
}
