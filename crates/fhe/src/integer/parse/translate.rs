//! Name resolution, and translation of the syntax tree to [`Builder`] calls.

use std::{collections::HashMap, ops::Range};

use super::{
    ast::{Assignment, Expression, ExpressionId, ExpressionKind, IntegerLiteral, limit_magnitudes},
    error::{Diagnostic, quote},
    infer::infer_expected_types,
};
use crate::{
    ValueType,
    integer::{Binary, Builder, U256, Unary, Value},
};

type Result<T> = std::result::Result<T, Diagnostic>;

/// The type of a literal that has neither a suffix nor an expected type, as in Rust.
const DEFAULT_LITERAL_TYPE: ValueType = ValueType::Signed(32);
/// The maximum number of column names in the help for an unknown name.
const MAX_LISTED_COLUMNS: usize = 32;
const COMPARE_HELP: &str = "compare it, as in `a != 0`";

/// The names that an expression can use.
pub(super) struct Scope<'b> {
    builder: &'b Builder,
    columns: &'b [(&'b str, ValueType)],
    column_types: HashMap<&'b str, ValueType>,
    /// The results of earlier assignments. They shadow columns of the same name.
    results: HashMap<String, Value<'b>>,
}

impl<'b> Scope<'b> {
    pub fn new(builder: &'b Builder, columns: &'b [(&'b str, ValueType)]) -> Self {
        Self {
            builder,
            columns,
            column_types: columns.iter().copied().collect(),
            results: HashMap::new(),
        }
    }

    /// Translates `assignment`, and makes its result an output and a name in this scope.
    pub fn add_assignment(&mut self, assignment: Assignment) -> Result<()> {
        let expressions = &assignment.expressions;
        let expected_types = infer_expected_types(expressions, |name| self.type_of_name(name));
        let mut values = Vec::with_capacity(expressions.len());
        for expected_type in expected_types {
            values.push(self.translate_next(expressions, &values, expected_type)?);
        }
        let root = values[values.len() - 1];
        self.builder.output(&assignment.name, root);
        if self.results.insert(assignment.name.clone(), root).is_some() {
            let cause = format!("{} is assigned twice", quote(&assignment.name));
            let help = "give each result its own name";
            return Err(Diagnostic::new(assignment.name_span, cause, help));
        }
        Ok(())
    }

    fn type_of_name(&self, name: &str) -> Option<ValueType> {
        let result_type = self.results.get(name).map(|result| result.value_type());
        result_type.or_else(|| self.column_types.get(name).copied())
    }

    /// Translates `expressions[values.len()]`, given the `values` of all earlier expressions.
    fn translate_next(
        &self,
        expressions: &[Expression],
        values: &[Value<'b>],
        expected_type: Option<ValueType>,
    ) -> Result<Value<'b>> {
        let Expression { kind, span } = &expressions[values.len()];
        let require_bool = |id: ExpressionId| match values[id].value_type() {
            ValueType::Bool => Ok(values[id]),
            actual => {
                let cause = format!("expected bool, found {actual}");
                Err(Diagnostic::new(
                    expressions[id].span.clone(),
                    cause,
                    COMPARE_HELP,
                ))
            }
        };
        let mut help = "convert a value with `as`, or compare it to get a bool";
        let result = match *kind {
            ExpressionKind::Literal(literal) => {
                let (bits, value_type) = evaluate_literal(literal, expected_type, span.clone())?;
                self.builder.constant_of(bits, value_type)
            }
            ExpressionKind::Constant(bits, value_type) => {
                self.builder.constant_of(bits, value_type)
            }
            ExpressionKind::Name(ref name) => match self.results.get(name) {
                Some(&result) => Ok(result),
                None => (self.builder).input_of(name, self.resolve_column(name, span.clone())?),
            },
            ExpressionKind::Minus(operand) => {
                if let unsigned @ ValueType::Unsigned(_) = values[operand].value_type() {
                    let cause = format!("cannot negate a value of the unsigned type {unsigned}");
                    let help = "cast it to a signed type, or use wrapping_neg()";
                    return Err(Diagnostic::new(span.clone(), cause, help));
                }
                values[operand].unary(Unary::Neg)
            }
            ExpressionKind::Unary(operation, operand) => values[operand].unary(operation),
            ExpressionKind::NegOverflows(operand) => {
                let zero = (self.builder).constant_of(U256::ZERO, values[operand].value_type());
                zero.and_then(|zero| zero.binary(Binary::SubOverflows, values[operand]))
            }
            ExpressionKind::Binary(operation, [left, right]) => {
                values[left].binary(operation, values[right])
            }
            ExpressionKind::Logical(operation, [left, right]) => {
                require_bool(left)?.binary(operation, require_bool(right)?)
            }
            ExpressionKind::Reduce(reduction, operand) => {
                help = "reduce an expression that reads a column, of an integer type for `sum`; to count \
                    the rows, write `((a == a) as u32).sum()`";
                values[operand].reduce(reduction)
            }
            ExpressionKind::Cast(operand, target) => {
                let source = values[operand].value_type();
                if target == ValueType::Bool && source != target {
                    let cause = format!("cannot cast {source} to bool");
                    return Err(Diagnostic::new(span.clone(), cause, COMPARE_HELP));
                }
                values[operand].cast(target)
            }
            ExpressionKind::If([condition, if_true, if_false]) => {
                require_bool(condition)?.select(values[if_true], values[if_false])
            }
            ExpressionKind::Tuple(_) => unreachable!("the parser rejects tuples"),
        };
        result.map_err(|error| Diagnostic::new(span.clone(), error, help))
    }

    /// Returns the type of the column called `name`.
    fn resolve_column(&self, name: &str, span: Range<usize>) -> Result<ValueType> {
        match self.column_types.get(name) {
            Some(ValueType::Block) => Err(Diagnostic::new(
                span,
                format!(
                    "column {} holds single blocks (u4), which only lookup tables accept",
                    quote(name)
                ),
                "encrypt it as u8 or a wider type",
            )),
            Some(&value_type) => Ok(value_type),
            None => Err(Diagnostic::new(
                span,
                format!("no column or earlier result is named {}", quote(name)),
                self.describe_columns(),
            )),
        }
    }

    fn describe_columns(&self) -> String {
        let listed = self.columns.iter().take(MAX_LISTED_COLUMNS);
        let names: Vec<_> = listed.map(|(name, _)| quote(name)).collect();
        match (self.columns.len(), self.columns.len() - names.len()) {
            (0, _) => "there are no columns".to_owned(),
            (_, 0) => format!("the columns are {}", names.join(", ")),
            (_, omitted) => format!("the columns are {} and {omitted} more", names.join(", ")),
        }
    }
}

/// Returns the two's complement and the type of `literal`, or an error if it is out of range.
fn evaluate_literal(
    literal: IntegerLiteral,
    expected_type: Option<ValueType>,
    span: Range<usize>,
) -> Result<(U256, ValueType)> {
    let is_integer = |it: &ValueType| matches!(it, ValueType::Unsigned(_) | ValueType::Signed(_));
    let value_type = (literal.suffix)
        .or(expected_type.filter(is_integer))
        .unwrap_or(DEFAULT_LITERAL_TYPE);
    let (min, max) = limit_magnitudes(value_type);
    let magnitude = literal.magnitude;
    let (sign, limit, bits) = if literal.is_negative {
        ("-", min, magnitude.wrapping_neg() & (min | max))
    } else {
        ("", max, magnitude)
    };
    if magnitude > limit {
        let min_sign = if min.is_zero() { "" } else { "-" };
        return Err(Diagnostic::new(
            span,
            format!("{sign}{magnitude} is outside the type {value_type}"),
            format!("use values from {min_sign}{min} to {max}, or another type"),
        ));
    }
    Ok((bits, value_type))
}
