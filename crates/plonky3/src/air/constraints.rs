//! Checks that an AIR is supported, and compiles its symbolic constraints.

use super::translate::translate_constraints;
use crate::error::check_shape;
use crate::field::{NativeBase, Val, to_native};
use crate::{Error, Result};
use cyclotome_zk::StarkField;
use cyclotome_zk::expression::{Graph, Program};
use p3_air::Air;
use p3_air::symbolic::{
    AirLayout, SymbolicAirBuilder, SymbolicExpression, constraint_degree_from_poly_degree,
    get_all_symbolic_constraints,
};
use p3_commit::PeriodicColumns;

/// The device-independent form of an AIR, for traces of one height.
pub struct CompiledConstraints<F: StarkField> {
    /// Has one result for each constraint. Its parameters are the public values.
    pub program: Program<F>,
    /// The number of quotient chunks: the constraint degree minus one, rounded up to a power of two.
    pub chunk_count: usize,
    /// The periodic columns in column-major order, each repeated up to the longest period.
    pub periodic_values: Vec<F>,
    pub periodic_column_count: usize,
}

/// Evaluates `air` symbolically and compiles its constraints, for traces of `height` rows.
pub fn compile_constraints<V: Val, A: Air<SymbolicAirBuilder<V>>>(
    air: &A,
    height: usize,
) -> Result<CompiledConstraints<NativeBase<V>>> {
    let _span = tracing::debug_span!("compile_constraints", height, width = air.width()).entered();
    if !air.public_boundary_io().is_empty() {
        return Err(Error::Unsupported(
            "public values that no constraint binds (`public_boundary_io`)",
        ));
    }
    if air.assumes_boolean_trace() {
        return Err(Error::Unsupported(
            "cells that only a commitment to bits keeps boolean (`assumes_boolean_trace`)",
        ));
    }
    let periodic_columns = air.periodic_columns();
    check_shape(
        "number of periodic columns",
        air.num_periodic_columns(),
        periodic_columns.len(),
    )?;
    let max_period = PeriodicColumns::new(&periodic_columns, height)?
        .max_period()
        .unwrap_or(0);
    let periodic_values =
        (periodic_columns.iter()).flat_map(|column| column.iter().cycle().take(max_period));

    let (constraints, extension_constraints) =
        get_all_symbolic_constraints::<V, V, A>(air, AirLayout::from_air(air));
    if !extension_constraints.is_empty() {
        return Err(Error::Unsupported(
            "constraints over the extension field, as lookups use",
        ));
    }
    // Plonky3's function for the maximum degree would evaluate the AIR a second time.
    let periods: Vec<_> = periodic_columns.iter().map(Vec::len).collect();
    let constraint_degree = |constraint: &SymbolicExpression<V>| {
        if periods.is_empty() {
            constraint.degree_multiple()
        } else {
            constraint_degree_from_poly_degree(constraint.poly_degree(height, &periods), height)
        }
    };
    let max_degree = (constraints.iter().map(constraint_degree))
        .chain(air.max_constraint_degree())
        .fold(2, usize::max);

    let graph = Graph::new();
    Ok(CompiledConstraints {
        program: graph.compile(&translate_constraints(&graph, &constraints))?,
        // The clamp prevents overflow. A quotient domain of that size is rejected later, in every field.
        chunk_count: (max_degree - 1).min(1 << 32).next_power_of_two(),
        periodic_values: periodic_values.copied().map(to_native).collect(),
        periodic_column_count: periodic_columns.len(),
    })
}
