//! A finished program: binding of inputs, the compilation cache, and the entry points that run it.

use std::{collections::HashMap, fmt, sync::Arc};

use parking_lot::Mutex;

use super::{
    clear_column::ClearColumn,
    encoding::{check_bounds, check_column_type, check_parameters, column_height, fresh_bounds},
    executor::{Executable, repeat_bounds, run_clear},
    ir::{Builder, Graph, NodeId},
    schedule::{Cost, Style, schedule_program},
};
use crate::{Ciphertexts, Column, Error, Result, Server, ValueType, ciphertext::LweList};

/// The number of compiled forms that a program caches.
const CACHE_CAPACITY: usize = 4;

/// The result of [`Program::simulate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Simulation {
    /// The values that the encrypted outputs would decrypt to.
    pub outputs: Vec<ClearColumn>,
    /// The cost of the encrypted run.
    pub cost: Cost,
}

/// A computation on named input columns, from [`Builder::finish`] or [`Program::parse`].
///
/// A program is compiled on first use for each combination of input heights (row counts). It caches the
/// last four compiled forms, with their lookup tables on the devices that ran them. Threads may share it.
pub struct Program {
    graph: Graph,
    style: Style,
    /// Keyed by the input heights, from the least to the most recently used.
    cache: Mutex<Vec<(Vec<usize>, Arc<Executable>)>>,
}

impl Builder {
    /// Returns the recorded program.
    ///
    /// # Errors
    /// The first error of [`output`](Self::output) or of a statically typed operation: an input
    /// declared with two types, a value of another builder, or a reduction of a constant.
    pub fn finish(self) -> Result<Program> {
        Ok(Program {
            graph: self.into_graph()?,
            style: Style::default(),
            cache: Mutex::default(),
        })
    }
}

impl Program {
    /// Sets the circuit style, and clears the cache of compiled forms.
    pub fn with_style(self, style: Style) -> Self {
        Self {
            style,
            cache: Mutex::default(),
            ..self
        }
    }

    /// Returns the name and type of each input.
    pub fn inputs(&self) -> impl Iterator<Item = (&str, ValueType)> {
        self.names_and_types(&self.graph.inputs)
    }

    /// Returns the name and type of each output, in order.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, ValueType)> {
        self.names_and_types(&self.graph.outputs)
    }

    /// Returns the cost of a run in which **every** input has `rows` rows.
    ///
    /// If some inputs are single values, use [`cost_for_heights`](Self::cost_for_heights): operations
    /// on them run once, and this method counts them for each row.
    ///
    /// # Errors
    /// Fails if the circuit of one row exceeds 2^21 lookups, or for the minimum or maximum of 0 rows.
    pub fn cost(&self, rows: usize) -> Result<Cost> {
        Ok(self
            .compile(vec![rows; self.graph.inputs.len()])?
            .schedule
            .cost())
    }

    /// Returns the cost of a run in which each input has the row count that `heights` gives for its name.
    ///
    /// # Errors
    /// Fails if an input is missing from `heights` or is repeated, if two heights other than 1 differ,
    /// and as [`cost`](Self::cost) does.
    ///
    /// # Examples
    /// ```
    /// use cyclotome_fhe::{ValueType, integer::Program};
    ///
    /// let columns = ["pay", "total", "count"].map(|name| (name, ValueType::Unsigned(8)));
    /// let program = Program::parse(&["above = pay > total / count"], columns)?;
    /// let cost = program.cost_for_heights(&[("pay", 1000), ("total", 1), ("count", 1)])?;
    /// assert!(10 * cost.bootstraps < program.cost(1000)?.bootstraps);
    /// # Ok::<(), cyclotome_fhe::Error>(())
    /// ```
    pub fn cost_for_heights(&self, heights: &[(&str, usize)]) -> Result<Cost> {
        let entries = self.bind_inputs(heights, |&(name, _)| (name, None))?;
        let heights = entries.iter().map(|&&(_, height)| height).collect();
        Ok(self.compile(heights)?.schedule.cost())
    }

    /// Evaluates the program on encrypted `columns`, and returns its outputs in order.
    ///
    /// Inputs are bound by name, and other columns are ignored. All inputs must have the same height,
    /// except that an input with one row is broadcast.
    ///
    /// If all inputs are on one of the server's devices, so are the outputs, and the call returns once
    /// the work is enqueued. Otherwise the outputs are on the host. If all inputs are on the host, the
    /// rows are split among the server's devices. The [module documentation](super) has an example.
    ///
    /// # Errors
    /// - The errors of [`simulate`](Self::simulate).
    /// - [`Error::WrongKey`] or [`Error::UnsupportedParameters`] if the key is incompatible with the
    ///   inputs.
    /// - [`Error::Invalid`] if an input has unpropagated carries or a noise level above 1.
    /// - [`Error::Runtime`] if a device fails or is out of memory. Results that exceed the free memory
    ///   are rejected before the first bootstrap, with their size.
    pub fn run(&self, server: &Server, columns: &[Column]) -> Result<Vec<Column>> {
        self.run_reporting(server, columns, |_, _| ())
    }

    /// Evaluates the program as [`run`](Self::run) does, and reports progress.
    ///
    /// After each launch, `report` receives the number of bootstraps enqueued so far and their total.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    #[doc(alias = "progress")]
    pub fn run_reporting(
        &self,
        server: &Server,
        columns: &[Column],
        mut report: impl FnMut(u64, u64) + Send,
    ) -> Result<Vec<Column>> {
        self.run_with_progress(server, columns, &mut report)
    }

    /// Evaluates the program's circuits and lookup tables on clear `columns`, without a key.
    ///
    /// # Errors
    /// Fails if an input is missing, is repeated or has the wrong type, if two heights other than 1
    /// differ, if the host is out of memory, and as [`cost`](Self::cost) does.
    #[doc(alias = "dry_run")]
    pub fn simulate(&self, columns: &[ClearColumn]) -> Result<Simulation> {
        let _span = tracing::debug_span!("simulate_program", columns = columns.len()).entered();
        let inputs =
            self.bind_inputs(columns, |column| (column.name(), Some(column.value_type())))?;
        let executable = self.compile(inputs.iter().map(|column| column.bits().len()).collect())?;
        let schedule = &executable.schedule;
        let digits = inputs.iter().map(|column| column.to_digits());
        let lists = run_clear(schedule, digits.collect::<Result<_>>()?)?;
        let outputs =
            self.outputs()
                .zip(&schedule.output_lists)
                .map(|((name, value_type), &list)| {
                    ClearColumn::from_digits(name, value_type, &lists[list])
                });
        Ok(Simulation {
            outputs: outputs.collect::<Result<_>>()?,
            cost: schedule.cost(),
        })
    }

    /// The non-generic body of [`run_reporting`](Self::run_reporting).
    fn run_with_progress(
        &self,
        server: &Server,
        columns: &[Column],
        report: &mut (dyn FnMut(u64, u64) + Send),
    ) -> Result<Vec<Column>> {
        let _span = tracing::debug_span!("run_program", columns = columns.len()).entered();
        check_parameters(&server.keyset().parameters)?;
        let inputs = self.bind_inputs(columns, |column| (&column.name, Some(column.value_type)))?;
        for column in &inputs {
            server.keyset().check(column.ciphertexts.keyset())?;
            check_bounds(column)?;
        }
        let heights = inputs.iter().map(|column| column_height(column));
        let executable = self.compile(heights.collect::<Result<_>>()?)?;
        let (progress, total) = (
            Mutex::new((0, report)),
            executable.schedule.cost().bootstraps,
        );
        let lists = inputs.iter().map(|column| column.ciphertexts.0.clone());
        let lists = executable.run(server, lists.collect(), &|bootstrap_count| {
            let (enqueued, report) = &mut *progress.lock();
            // A chunk that runs out of memory is retried, which counts its bootstraps twice.
            *enqueued = total.min(*enqueued + bootstrap_count as u64);
            report(*enqueued, total);
        })?;
        let to_column = |((name, value_type), mut list): ((&str, _), LweList)| {
            list.bounds = repeat_bounds(fresh_bounds(value_type), list.len())?;
            Ok(Column {
                name: name.to_owned(),
                value_type,
                ciphertexts: Ciphertexts(list),
            })
        };
        self.outputs().zip(lists).map(to_column).collect()
    }

    fn names_and_types<'a>(
        &'a self,
        named_nodes: &'a [(String, NodeId)],
    ) -> impl Iterator<Item = (&'a str, ValueType)> {
        (named_nodes.iter()).map(|(name, node)| (name.as_str(), self.graph.nodes[*node].value_type))
    }

    /// Returns the element of `columns` for each input. `describe` returns an element's name, and its
    /// type if it has one.
    fn bind_inputs<'a, C>(
        &self,
        columns: &'a [C],
        describe: impl Fn(&'a C) -> (&'a str, Option<ValueType>),
    ) -> Result<Vec<&'a C>> {
        let mut columns_by_name = HashMap::<_, Vec<_>>::new();
        for column in columns {
            columns_by_name
                .entry(describe(column).0)
                .or_default()
                .push(column);
        }
        let bind = |(name, expected)| match columns_by_name.get(name).map(Vec::as_slice) {
            Some(&[column]) => {
                let actual = describe(column).1.unwrap_or(expected);
                check_column_type(name, expected, actual).map(|()| column)
            }
            Some(_) => Err(Error::Invalid(format!(
                "several columns are named {name:?}"
            ))),
            None => Err(Error::Invalid(format!("no column is named {name:?}"))),
        };
        self.inputs().map(bind).collect()
    }

    /// Returns the compiled form for inputs of `heights`, from the cache if possible.
    fn compile(&self, heights: Vec<usize>) -> Result<Arc<Executable>> {
        let mut cache = self.cache.lock();
        let executable = match cache.iter().position(|(key, _)| *key == heights) {
            Some(index) => cache.remove(index).1,
            None => Arc::new(Executable::new(schedule_program(
                &self.graph,
                &heights,
                self.style,
            )?)),
        };
        if cache.len() == CACHE_CAPACITY {
            cache.remove(0);
        }
        cache.push((heights, executable.clone()));
        Ok(executable)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program")
            .field("inputs", &self.inputs().collect::<Vec<_>>())
            .field("outputs", &self.outputs().collect::<Vec<_>>())
            .field("style", &self.style)
            .finish()
    }
}
