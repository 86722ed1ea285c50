//! Recording of the operation graph, with run-time type checks.

use std::{cell::RefCell, collections::HashMap, fmt, ptr};

use ruint::aliases::U256;

use super::{
    graph::{Graph, Instruction, Node, NodeId},
    operation::{Binary, Reduction, Unary, check_integer, check_same_type},
};
use crate::{
    Error, Result, ValueType,
    integer::encoding::{check_bits, check_column_type},
};

/// Records the operations of a [`Program`](crate::integer::Program).
///
/// [`input`](Self::input) and [`constant`](Self::constant) return statically typed values with Rust's
/// operators; their errors are deferred to [`finish`](Self::finish). For types that are chosen at run
/// time, [`input_of`](Self::input_of) and [`constant_of`](Self::constant_of) return a [`Value`], whose
/// operations return errors immediately.
///
/// # Examples
/// ```
/// use cyclotome_fhe::integer::{Builder, ClearColumn};
///
/// let builder = Builder::new();
/// let score = builder.input::<u8>("score");
/// builder.output("gap", score.maximum() - score);
/// let simulation = builder.finish()?.simulate(&[ClearColumn::new("score", [4_u8, 9])])?;
/// assert_eq!(simulation.outputs[0].to_vec::<u8>()?, [5, 0]);
/// # Ok::<(), cyclotome_fhe::Error>(())
/// ```
#[derive(Default)]
pub struct Builder(RefCell<BuilderState>);

#[derive(Default)]
struct BuilderState {
    graph: Graph,
    /// For common subexpression elimination.
    id_by_node: HashMap<Node, NodeId>,
    input_index_by_name: HashMap<String, usize>,
    /// For each node, whether it depends on no input.
    is_constant: Vec<bool>,
    /// The first error of a method that cannot return one.
    deferred_error: Option<Error>,
}

/// A column or a single value in a program, with a run-time type.
///
/// Each operation returns [`Error::Type`] for operand types that it does not accept, and
/// [`Error::Invalid`] for an operand of another [`Builder`].
#[derive(Clone, Copy)]
pub struct Value<'b> {
    builder: &'b Builder,
    node: NodeId,
}

impl Builder {
    /// Creates a builder with no operations.
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares an input, which is bound to the column called `name` when the program runs.
    ///
    /// Declaring the same name again returns the same value.
    ///
    /// # Errors
    /// Fails if `value_type` is neither `bool` nor a supported integer type, or if `name` is already
    /// declared with another type.
    pub fn input_of(&self, name: &str, value_type: ValueType) -> Result<Value<'_>> {
        check_bool_or_integer(value_type)?;
        let state = self.0.borrow();
        if let Some(&index) = state.input_index_by_name.get(name) {
            let value = self.value(state.graph.inputs[index].1);
            return check_column_type(name, value.value_type(), value_type).map(|()| value);
        }
        let index = state.graph.inputs.len();
        drop(state);
        let value = self.add_node(Instruction::Input(index), value_type);
        let mut state = self.0.borrow_mut();
        state.graph.inputs.push((name.to_owned(), value.node));
        state.input_index_by_name.insert(name.to_owned(), index);
        Ok(value)
    }

    /// Adds a clear constant, from `bits` in the form of [`Scalar::to_bits`](crate::integer::Scalar::to_bits).
    ///
    /// # Errors
    /// Fails if `value_type` is neither `bool` nor a supported integer type, or if `bits` exceeds it.
    pub fn constant_of(&self, bits: U256, value_type: ValueType) -> Result<Value<'_>> {
        check_bool_or_integer(value_type)?;
        check_bits(value_type, bits)?;
        Ok(self.add_node(Instruction::Constant(bits), value_type))
    }

    /// Appends `value` to the outputs of the program, as a column called `name`.
    pub fn output<'b>(&'b self, name: &str, value: impl Into<Value<'b>>) {
        let node = self.node_of(value.into());
        let node = self.defer_error(node.map(|node| self.value(node))).node;
        let outputs = &mut self.0.borrow_mut().graph.outputs;
        outputs.push((name.to_owned(), node));
    }

    /// Returns the recorded graph, or the first deferred error.
    pub(crate) fn into_graph(self) -> Result<Graph> {
        let state = self.0.into_inner();
        state.deferred_error.map_or(Ok(state.graph), Err)
    }

    /// Unwraps `result`, or records its error and returns a placeholder.
    pub(super) fn defer_error<'b>(&'b self, result: Result<Value<'b>>) -> Value<'b> {
        result.unwrap_or_else(|error| {
            self.0.borrow_mut().deferred_error.get_or_insert(error);
            self.add_node(Instruction::Constant(U256::ZERO), ValueType::Bool)
        })
    }

    fn add_node(&self, instruction: Instruction, value_type: ValueType) -> Value<'_> {
        let BuilderState {
            graph,
            id_by_node,
            is_constant,
            ..
        } = &mut *self.0.borrow_mut();
        let node = Node {
            instruction,
            value_type,
        };
        self.value(*id_by_node.entry(node).or_insert_with(|| {
            let is_input = matches!(instruction, Instruction::Input(_));
            is_constant.push(!is_input && node.operands().iter().all(|&id| is_constant[id]));
            graph.nodes.push(node);
            graph.nodes.len() - 1
        }))
    }

    fn value(&self, node: NodeId) -> Value<'_> {
        Value {
            builder: self,
            node,
        }
    }

    /// Returns the node of `value`, which must belong to this builder.
    fn node_of(&self, value: Value<'_>) -> Result<NodeId> {
        if !ptr::eq(self, value.builder) {
            return Err(Error::Invalid(
                "a value belongs to another builder".to_owned(),
            ));
        }
        Ok(value.node)
    }
}

fn check_bool_or_integer(value_type: ValueType) -> Result<()> {
    match value_type {
        ValueType::Bool => Ok(()),
        _ => check_integer(value_type),
    }
}

impl<'b> Value<'b> {
    /// Returns the type of this value.
    pub fn value_type(self) -> ValueType {
        self.builder.0.borrow().graph.nodes[self.node].value_type
    }

    /// Returns the builder that this value belongs to.
    pub fn builder(self) -> &'b Builder {
        self.builder
    }

    /// Applies `operation` to each row.
    ///
    /// # Errors
    /// Fails for [`Unary::Neg`] of a boolean, and for [`Unary::Abs`] of anything but a signed integer.
    pub fn unary(self, operation: Unary) -> Result<Self> {
        operation.check_operand(self.value_type())?;
        let instruction = Instruction::Unary(operation, self.node);
        Ok(self.builder.add_node(instruction, self.value_type()))
    }

    /// Applies `operation` to each row of `self` and `other`. A single value is broadcast.
    ///
    /// # Errors
    /// Fails if the operand types do not meet the rules of [`Binary`].
    pub fn binary(self, operation: Binary, other: Self) -> Result<Self> {
        let instruction = Instruction::Binary(operation, [self.node, self.builder.node_of(other)?]);
        let value_type = operation.result_type(self.value_type(), other.value_type())?;
        Ok(self.builder.add_node(instruction, value_type))
    }

    /// Computes `if self { if_true } else { if_false }` for each row. Both alternatives are evaluated.
    ///
    /// # Errors
    /// Fails if `self` is not a boolean, or if the alternatives have different types.
    #[doc(alias("if_then_else", "cmux"))]
    pub fn select(self, if_true: Self, if_false: Self) -> Result<Self> {
        let builder = self.builder;
        let operands = [
            self.node,
            builder.node_of(if_true)?,
            builder.node_of(if_false)?,
        ];
        check_same_type(ValueType::Bool, self.value_type())?;
        check_same_type(if_true.value_type(), if_false.value_type())?;
        Ok(builder.add_node(Instruction::Select(operands), if_true.value_type()))
    }

    /// Converts each row to `value_type`, as Rust's `as` does.
    ///
    /// # Errors
    /// Fails if `value_type` is neither a supported integer type nor the type of `self`.
    pub fn cast(self, value_type: ValueType) -> Result<Self> {
        if value_type == self.value_type() {
            return Ok(self);
        }
        check_integer(value_type)?;
        Ok(self
            .builder
            .add_node(Instruction::Cast(self.node), value_type))
    }

    /// Reduces all rows to a single value.
    ///
    /// # Errors
    /// Fails if `self` depends on no input, since a constant has no row count, and for
    /// [`Reduction::Sum`] of booleans.
    pub fn reduce(self, reduction: Reduction) -> Result<Self> {
        if self.builder.0.borrow().is_constant[self.node] {
            let message = "cannot reduce a constant: it depends on no input, so it has no rows";
            return Err(Error::Invalid(message.to_owned()));
        }
        if reduction == Reduction::Sum {
            check_integer(self.value_type())?;
        }
        let instruction = Instruction::Reduce(reduction, self.node);
        Ok(self.builder.add_node(instruction, self.value_type()))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Value({})", self.value_type())
    }
}
