//! Translates Plonky3's symbolic expressions to an expression graph of `cyclotome_zk`.

use super::inputs::{self, Selector};
use crate::field::{NativeBase, Val, to_native};
use cyclotome_zk::expression::{Expression, Graph};
use foldhash::HashMap;
use p3_air::symbolic::{BaseEntry, BaseLeaf, SymbolicExpression};
use std::sync::Arc;

/// Adds `constraints` to `graph`, and returns the node of each.
pub fn translate_constraints<'a, V: Val>(
    graph: &'a Graph<NativeBase<V>>,
    constraints: &'a [SymbolicExpression<V>],
) -> Vec<Expression<'a, NativeBase<V>>> {
    let mut translator = Translator {
        graph,
        cache: HashMap::default(),
        tasks: Vec::new(),
        values: Vec::new(),
    };
    constraints
        .iter()
        .map(|constraint| translator.translate(constraint))
        .collect()
}

/// A post-order traversal with explicit stacks. A long sum is a deep tree, on which recursion would overflow.
struct Translator<'a, V: Val> {
    graph: &'a Graph<NativeBase<V>>,
    /// The translation of each visited subexpression that has several owners, by address.
    cache: HashMap<*const SymbolicExpression<V>, Expression<'a, NativeBase<V>>>,
    tasks: Vec<TranslationTask<'a, V>>,
    /// The translated operands that have not been consumed yet.
    values: Vec<Expression<'a, NativeBase<V>>>,
}

enum TranslationTask<'a, V> {
    /// Push the translation of this operand onto the value stack.
    PushOperand(&'a Arc<SymbolicExpression<V>>),
    /// Pop the operands of this expression, and push its translation.
    Combine(&'a SymbolicExpression<V>),
    /// Cache the top of the value stack as the translation of this expression.
    Cache(&'a SymbolicExpression<V>),
}

impl<'a, V: Val> Translator<'a, V> {
    fn translate(&mut self, root: &'a SymbolicExpression<V>) -> Expression<'a, NativeBase<V>> {
        self.push_tasks(root);
        while let Some(task) = self.tasks.pop() {
            match task {
                TranslationTask::PushOperand(operand) if Arc::strong_count(operand) == 1 => {
                    self.push_tasks(operand)
                }
                TranslationTask::PushOperand(operand) => {
                    match self.cache.get(&Arc::as_ptr(operand)) {
                        Some(&value) => self.values.push(value),
                        None => {
                            self.tasks.push(TranslationTask::Cache(operand));
                            self.push_tasks(operand);
                        }
                    }
                }
                TranslationTask::Combine(expression) => {
                    let value = match expression {
                        SymbolicExpression::Leaf(leaf) => self.translate_leaf(leaf),
                        SymbolicExpression::Add { .. } => self.pop_value() + self.pop_value(),
                        SymbolicExpression::Sub { .. } => self.pop_value() - self.pop_value(),
                        SymbolicExpression::Mul { .. } => self.pop_value() * self.pop_value(),
                        SymbolicExpression::Neg { .. } => -self.pop_value(),
                    };
                    self.values.push(value);
                }
                TranslationTask::Cache(expression) => {
                    self.cache
                        .insert(expression, self.values[self.values.len() - 1]);
                }
            }
        }
        self.pop_value()
    }

    /// Pushes the tasks that translate `expression`. Its left operand is translated last, and popped first.
    fn push_tasks(&mut self, expression: &'a SymbolicExpression<V>) {
        use p3_air::symbolic::SymbolicExpr::{Add, Leaf, Mul, Neg, Sub};
        self.tasks.push(TranslationTask::Combine(expression));
        match expression {
            Leaf(_) => {}
            Neg { x, .. } => self.tasks.push(TranslationTask::PushOperand(x)),
            Add { x, y, .. } | Sub { x, y, .. } | Mul { x, y, .. } => {
                self.tasks.extend([x, y].map(TranslationTask::PushOperand))
            }
        }
    }

    fn pop_value(&mut self) -> Expression<'a, NativeBase<V>> {
        self.values.pop().expect("each operand pushes a value")
    }

    fn translate_leaf(&self, leaf: &BaseLeaf<V>) -> Expression<'a, NativeBase<V>> {
        let graph = self.graph;
        let selector = |selector: Selector| graph.column(inputs::SELECTORS, selector as usize);
        let vanishing = || graph.column(inputs::VANISHING, 0);
        match leaf {
            BaseLeaf::Constant(value) => graph.constant(to_native(*value)),
            BaseLeaf::IsFirstRow => selector(Selector::FirstRow) * vanishing(),
            BaseLeaf::IsLastRow => selector(Selector::LastRow) * vanishing(),
            BaseLeaf::IsTransition => selector(Selector::Transition),
            BaseLeaf::Variable(variable) => match variable.entry {
                BaseEntry::Main { offset } => {
                    graph.column(inputs::MAIN[offset.min(1)], variable.index)
                }
                BaseEntry::Preprocessed { offset } => {
                    graph.column(inputs::PREPROCESSED[offset.min(1)], variable.index)
                }
                BaseEntry::Periodic => graph.column(inputs::PERIODIC, variable.index),
                BaseEntry::Public => graph.parameter(variable.index),
            },
        }
    }
}
