//! The builder of expression graphs.

use super::compile::{Node, compile_program};
use super::program::{ColumnId, Program};
use crate::{Error, Result, StarkField};
use cyclotome_math::expression::Opcode;
use foldhash::HashMap;
use std::cell::{Cell, RefCell};
use std::ops::{Add, Mul, Neg, Sub};

/// A directed acyclic graph of expressions over matrix columns, parameters and constants.
///
/// Common subexpressions are stored and evaluated once. The [module](super) has an example.
#[derive(Debug, Default)]
pub struct Graph<F> {
    /// In topological order: operands precede their users.
    nodes: RefCell<Vec<Node<F>>>,
    node_indices: RefCell<HashMap<Node<F>, usize>>,
    /// Whether an operator received an operand of another graph. Operators cannot return errors.
    has_foreign_operand: Cell<bool>,
}

/// A node of a [`Graph`], with one value for each row. Combine nodes of one graph with `+`, `-` and `*`.
#[derive(Clone, Copy, Debug)]
pub struct Expression<'a, F> {
    graph: &'a Graph<F>,
    index: usize,
}

impl<F: StarkField> Graph<F> {
    /// Creates an empty graph.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns the expression that reads column `column` of the [`Input`](super::Input) at index `input`.
    pub fn column(&self, input: usize, column: usize) -> Expression<'_, F> {
        self.insert(Node::Column(ColumnId { input, column }))
    }

    /// Returns the expression that reads parameter `index`: a scalar that is supplied for each run.
    pub fn parameter(&self, index: usize) -> Expression<'_, F> {
        self.insert(Node::Parameter(index))
    }

    /// Returns the expression that is `value` in every row.
    pub fn constant(&self, value: F) -> Expression<'_, F> {
        self.insert(Node::Constant(value))
    }

    /// Compiles a program that evaluates `results`, in that order.
    ///
    /// # Errors
    /// - [`Error::ForeignExpression`] if a result, or an operand of any node, belongs to another graph.
    /// - [`Error::ProgramTooLarge`] if an input index is 16 or more, if a column or parameter index is 2^30
    ///   or more, or if there are too many nodes or simultaneously live values.
    pub fn compile(&self, results: &[Expression<'_, F>]) -> Result<Program<F>> {
        F::compile_graph(self, results)
    }

    pub(crate) fn compile_impl(&self, results: &[Expression<'_, F>]) -> Result<Program<F>> {
        let nodes = self.nodes.borrow();
        let _span = tracing::debug_span!(
            "compile_graph",
            nodes = nodes.len(),
            results = results.len()
        )
        .entered();
        if self.has_foreign_operand.get() || !results.iter().all(|result| self.contains(result)) {
            return Err(Error::ForeignExpression);
        }
        let results: Vec<_> = results.iter().map(|result| result.index).collect();
        compile_program(&nodes, &results)
    }

    fn contains(&self, expression: &Expression<'_, F>) -> bool {
        std::ptr::eq(self, expression.graph)
    }

    fn insert(&self, node: Node<F>) -> Expression<'_, F> {
        Expression {
            graph: self,
            index: F::insert_graph_node(self, node),
        }
    }

    /// Returns the index of `node`, which is appended unless an equal node exists.
    pub(crate) fn insert_impl(&self, node: Node<F>) -> usize {
        *self
            .node_indices
            .borrow_mut()
            .entry(node)
            .or_insert_with(|| {
                let mut nodes = self.nodes.borrow_mut();
                nodes.push(node);
                nodes.len() - 1
            })
    }
}

impl<F: StarkField> Expression<'_, F> {
    fn combine(self, opcode: Opcode, other: Self) -> Self {
        if !self.graph.contains(&other) {
            self.graph.has_foreign_operand.set(true);
        }
        // Sorting the operands of commutative operations makes a + b and b + a one node.
        let (left, right) = match opcode {
            Opcode::Subtract => (self.index, other.index),
            _ => (self.index.max(other.index), self.index.min(other.index)),
        };
        self.graph.insert(Node::Binary(opcode, left, right))
    }
}

macro_rules! impl_binary_operators {
    ($($trait:ident $method:ident $opcode:ident),+) => {$(
        impl<F: StarkField> $trait for Expression<'_, F> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.combine(Opcode::$opcode, other)
            }
        }
    )+};
}

impl_binary_operators!(Add add Add, Sub sub Subtract, Mul mul Multiply);

impl<F: StarkField> Neg for Expression<'_, F> {
    type Output = Self;

    fn neg(self) -> Self {
        self.graph.constant(F::ZERO) - self
    }
}
