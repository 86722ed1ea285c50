//! The bytecode interpreter for the CPU.
//!
//! A *tile* holds one value for each of [`TILE_ROWS`] consecutive rows. For each such block of rows, the
//! interpreter gathers the columns that the program reads into tiles, and then runs each instruction on
//! whole tiles with SIMD, which amortizes the instruction dispatch.

use super::inputs::Evaluation;
use super::program::ColumnId;
use crate::StarkField;
use cyclotome_math::expression::{Opcode, SCALAR_SOURCE};
use cyclotome_math::packed::Packed;
use cyclotome_math::simd::{Vector, VectorJob, instruction_set, prefetch_slice};
use cyclotome_runtime::{Layout, MatrixViewMut, Shape};
use rayon::prelude::*;
use std::array::from_fn;

const TILE_ROWS: usize = 64;
/// The minimum number of instructions that a parallel task executes, summed over its blocks.
const MIN_TASK_INSTRUCTIONS: usize = 1 << 10;
/// The prefetch distance while gathering, in columns.
const PREFETCH_COLUMNS: usize = 6;

type Tile<F> = [F; TILE_ROWS];

pub(super) fn evaluate<F: StarkField>(
    evaluation: &Evaluation<'_, F>,
    output: MatrixViewMut<'_, F>,
) {
    let (program, shape) = (evaluation.program, output.shape());
    let mut output = output.elements();
    let output = output.host_slice_mut();
    let blocks_per_task = MIN_TASK_INSTRUCTIONS.div_ceil(program.instructions.len().max(1));
    let tile_count = program.slot_count + program.columns.len() + shape.columns;
    let allocate_tiles = || vec![[F::ZERO; TILE_ROWS]; tile_count];

    if shape.layout == Layout::RowMajor {
        let blocks = output.par_chunks_mut(TILE_ROWS.saturating_mul(shape.stride));
        let blocks = blocks.enumerate().with_min_len(blocks_per_task);
        return blocks.for_each_init(allocate_tiles, |tiles, (block, output)| {
            let results = evaluate_block(evaluation, shape, block, tiles);
            for (row, output_row) in output.chunks_mut(shape.stride).enumerate() {
                for (element, result) in output_row.iter_mut().zip(results) {
                    *element = result[row];
                }
            }
        });
    }
    // Each task writes one chunk of every output column.
    let task_rows = blocks_per_task * TILE_ROWS;
    let mut columns: Vec<_> = (output.chunks_mut(shape.stride))
        .map(|column| column[..shape.rows].chunks_mut(task_rows))
        .collect();
    let tasks: Vec<Vec<_>> = (0..shape.rows.div_ceil(task_rows))
        .map(|_| columns.iter_mut().filter_map(Iterator::next).collect())
        .collect();
    let tasks = tasks.into_par_iter().enumerate();
    tasks.for_each_init(allocate_tiles, |tiles, (task, mut chunks)| {
        for block in 0..chunks[0].len().div_ceil(TILE_ROWS) {
            let results = evaluate_block(evaluation, shape, task * blocks_per_task + block, tiles);
            for (chunk, result) in chunks.iter_mut().zip(results) {
                for (element, &value) in chunk[block * TILE_ROWS..].iter_mut().zip(result) {
                    *element = value;
                }
            }
        }
    });
}

/// Evaluates the block of rows with index `block`, and returns one tile for each output column.
///
/// `tiles` is the workspace: the slots, then the gathered columns, then the results.
fn evaluate_block<'a, F: StarkField>(
    evaluation: &Evaluation<'_, F>,
    output_shape: Shape,
    block: usize,
    tiles: &'a mut [Tile<F>],
) -> &'a [Tile<F>] {
    let (operands, results) = tiles.split_at_mut(tiles.len() - output_shape.columns);
    let column_tiles = &mut operands[evaluation.program.slot_count..];
    gather_columns(evaluation, output_shape.rows, block, column_tiles);
    let interpreter = Interpreter {
        evaluation,
        operands,
        results,
    };
    F::dispatch(instruction_set(), interpreter);
    results
}

/// The element offsets of one block's rows within each column of an input.
struct RowOffsets {
    offsets: [usize; TILE_ROWS],
    is_contiguous: bool,
}

/// Copies the rows of `block` from each column that the program reads to that column's tile.
fn gather_columns<F: StarkField>(
    evaluation: &Evaluation<'_, F>,
    output_height: usize,
    block: usize,
    tiles: &mut [Tile<F>],
) {
    let rows_by_input: Vec<_> = (evaluation.matrices.iter())
        .map(|input| {
            let (row_map, row_step) = (input.row_map(), input.matrix.shape().row_step());
            let offsets: [_; TILE_ROWS] = from_fn(|i| {
                // A partial last block is padded by repeating the last row.
                let row = (block * TILE_ROWS + i).min(output_height - 1);
                row_map.input_row(row, output_height, evaluation.is_bit_reversed) * row_step
            });
            RowOffsets {
                is_contiguous: offsets.is_sorted_by(|left, right| left + 1 == *right),
                offsets,
            }
        })
        .collect();
    let locate_column = |&ColumnId { input, column }: &ColumnId| {
        let matrix = evaluation.matrices[input].matrix;
        let elements = &matrix.elements().host_slice()[column * matrix.shape().column_step()..];
        (&rows_by_input[input], elements)
    };
    let columns = evaluation.program.columns.iter().map(locate_column);
    let mut prefetch_columns = columns.clone().skip(PREFETCH_COLUMNS);
    for (tile, (rows, column)) in tiles.iter_mut().zip(columns) {
        if let Some((rows, column)) = prefetch_columns.next()
            && rows.is_contiguous
        {
            prefetch_slice(&column[rows.offsets[0]..][..TILE_ROWS]);
        }
        if rows.is_contiguous {
            tile.copy_from_slice(&column[rows.offsets[0]..][..TILE_ROWS]);
        } else {
            for (element, &offset) in tile.iter_mut().zip(&rows.offsets) {
                *element = column[offset];
            }
        }
    }
}

/// Runs the program on one block of rows.
struct Interpreter<'a, F> {
    evaluation: &'a Evaluation<'a, F>,
    /// The slots, followed by the gathered columns.
    operands: &'a mut [Tile<F>],
    results: &'a mut [Tile<F>],
}

impl<F: StarkField> VectorJob<F> for Interpreter<'_, F> {
    #[inline(always)]
    fn run<P: Vector<Scalar = F>, const W: usize>(self, isa: P::Isa) {
        let Self {
            evaluation,
            operands,
            results,
        } = self;
        let program = evaluation.program;
        results.fill([F::ZERO; TILE_ROWS]);
        let (mut accumulator, mut scalar) = ([F::ZERO; TILE_ROWS], [F::ZERO; TILE_ROWS]);
        let mut result_index = 0;
        for (instruction, &tile_index) in program.instructions.iter().zip(&program.operand_tiles) {
            let operand = if instruction.source() == SCALAR_SOURCE {
                scalar.fill(evaluation.scalars[instruction.operand_index as usize]);
                &scalar
            } else {
                &operands[tile_index as usize]
            };
            // Each arm passes a constant opcode, so that its loop has no branch.
            match instruction.opcode() {
                Opcode::Load => accumulator = *operand,
                Opcode::Add => apply_opcode::<P>(isa, Opcode::Add, &mut accumulator, operand),
                Opcode::Subtract => {
                    apply_opcode::<P>(isa, Opcode::Subtract, &mut accumulator, operand)
                }
                Opcode::SubtractFrom => {
                    apply_opcode::<P>(isa, Opcode::SubtractFrom, &mut accumulator, operand)
                }
                Opcode::Multiply => {
                    apply_opcode::<P>(isa, Opcode::Multiply, &mut accumulator, operand)
                }
            }
            if let Some(slot) = instruction.destination_slot() {
                operands[slot as usize] = accumulator;
            }
            if !instruction.is_result() {
                continue;
            }
            if let Some(weights) = evaluation.weights {
                let weight = &weights[result_index * results.len()..];
                for (sum, &coefficient) in results.iter_mut().zip(weight) {
                    let coefficient = P::splat(isa, coefficient);
                    for i in (0..TILE_ROWS).step_by(W) {
                        let term = P::load(isa, &accumulator[i..]) * coefficient;
                        (P::load(isa, &sum[i..]) + term).store(&mut sum[i..]);
                    }
                }
            } else {
                // Adding to zero canonicalizes a value that was only loaded.
                apply_opcode::<P>(isa, Opcode::Add, &mut results[result_index], &accumulator);
            }
            result_index += 1;
        }
    }
}

#[inline(always)]
fn apply_opcode<P: Packed>(
    isa: P::Isa,
    opcode: Opcode,
    accumulator: &mut Tile<P::Scalar>,
    operand: &Tile<P::Scalar>,
) {
    for i in (0..TILE_ROWS).step_by(P::WIDTH) {
        let (left, right) = (P::load(isa, &accumulator[i..]), P::load(isa, &operand[i..]));
        opcode.apply(left, right).store(&mut accumulator[i..]);
    }
}
