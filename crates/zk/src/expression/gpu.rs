//! Runs an expression's bytecode on a GPU, with one upload and one launch.
//!
//! A *slot* is a per-thread temporary. A *group* is [`GROUP_LEN`] instructions whose global loads are
//! issued together. A *weight* is the coefficient of one result in a linear combination of the results.

use super::inputs::Evaluation;
use super::program::Program;
use crate::strided::{borrow_input, borrow_output};
use crate::{Result, StarkField};
use bytemuck::cast_slice;
use cyclotome_kernels::zk::expression::{
    ExpressionArgs, GROUP_LEN, GpuInstruction, MAX_SHARED_SLOT_BYTES, MAX_SOURCES, OperandSource,
    SlotLocation, THREADS, WEIGHT_BYTES,
};
use cyclotome_kernels::zk::vector::Strided;
use cyclotome_math::expression::{FIRST_MATRIX_SOURCE, Opcode, RowMap, SCALAR_SOURCE, SLOT_SOURCE};
use cyclotome_runtime::{Buffer, Device, LaunchConfig, MatrixViewMut};
use cyclotome_simt::GlobalMut;

/// The maximum number of blocks for each multiprocessor if slots spill. It bounds the spill buffer.
const MAX_SPILLING_BLOCKS_PER_SM: usize = 8;

/// The grid size, and the division of the slots between shared and global memory.
struct ExpressionPlan {
    block_count: usize,
    shared_slot_count: usize,
    /// The length of the spill buffer, in elements.
    spilled_len: usize,
}

impl ExpressionPlan {
    fn new<F>(program: &Program<F>, device: &Device, row_count: usize) -> Self {
        let shared_slot_count = program
            .slot_count
            .min(MAX_SHARED_SLOT_BYTES / size_of::<F>());
        let spilled_slot_count = program.slot_count - shared_slot_count;
        let max_blocks = if spilled_slot_count > 0 {
            MAX_SPILLING_BLOCKS_PER_SM * device.info().processors
        } else {
            i32::MAX as usize
        };
        let block_count = row_count.div_ceil(THREADS as usize).min(max_blocks);
        Self {
            block_count,
            shared_slot_count,
            spilled_len: spilled_slot_count * block_count * THREADS as usize,
        }
    }

    fn locate_slot(&self, slot: u32) -> SlotLocation {
        slot.checked_sub(self.shared_slot_count as u32)
            .map_or(SlotLocation::Shared(slot), SlotLocation::Spilled)
    }

    /// Lowers `program` to whole groups of GPU instructions. `column_step(i)` is the distance in
    /// elements between adjacent columns of input i.
    fn lower_program<F>(
        &self,
        program: &Program<F>,
        column_step: impl Fn(usize) -> usize,
    ) -> Vec<GpuInstruction> {
        let pad_group = |lowered: &mut Vec<GpuInstruction>| {
            // Scalar 0 is always the constant zero, so this is a no-op.
            let add_zero = GpuInstruction::with_global_operand::<F>(Opcode::Add, SCALAR_SOURCE, 0);
            lowered.resize(lowered.len().next_multiple_of(GROUP_LEN), add_zero);
        };
        let mut lowered = Vec::with_capacity(program.instructions.len());
        let mut stored_in_group = Vec::new();
        for instruction in &program.instructions {
            if lowered.len() % GROUP_LEN == 0 {
                stored_in_group.clear();
            }
            let (opcode, index) = (instruction.opcode(), instruction.operand_index);
            let read_global = |source, index: u32, step: usize| {
                GpuInstruction::with_global_operand::<F>(opcode, source, index as usize * step)
            };
            let gpu_instruction = match (instruction.source(), self.locate_slot(index)) {
                (SLOT_SOURCE, SlotLocation::Shared(slot)) => {
                    GpuInstruction::with_shared_operand::<F>(opcode, slot)
                }
                (SLOT_SOURCE, location @ SlotLocation::Spilled(slot)) => {
                    // A group's global loads precede all its stores, so this read needs a new group.
                    if stored_in_group.contains(&location) {
                        pad_group(&mut lowered);
                        stored_in_group.clear();
                    }
                    read_global(SLOT_SOURCE, slot, self.block_count * THREADS as usize)
                }
                (SCALAR_SOURCE, _) => read_global(SCALAR_SOURCE, index, 1),
                (source, _) => {
                    let input = (source - FIRST_MATRIX_SOURCE) as usize;
                    read_global(source, index, column_step(input))
                }
            };
            let destination = instruction
                .destination_slot()
                .map(|slot| self.locate_slot(slot));
            stored_in_group.extend(destination);
            lowered.push(gpu_instruction.with_destination(destination, instruction.is_result()));
        }
        pad_group(&mut lowered);
        lowered
    }
}

/// Returns an upper bound on the bytes that [`evaluate`] allocates for an output of `row_count` rows.
pub(super) fn scratch_bytes<F>(program: &Program<F>, device: &Device, row_count: usize) -> usize {
    let plan = ExpressionPlan::new(program, device, row_count);
    let element_count = plan.spilled_len + program.constants.len() + program.parameter_count;
    element_count * size_of::<F>()
        + size_of_val(&plan.lower_program(program, |_| 0)[..])
        + program.result_count * WEIGHT_BYTES
}

/// Uploads the program and queues the interpreter kernel.
///
/// # Safety
/// `evaluation` must be the unmodified result of [`Evaluation::new`] for `output`.
pub(super) unsafe fn evaluate<F: StarkField>(
    evaluation: &Evaluation<'_, F>,
    output: MatrixViewMut<'_, F>,
) -> Result<()> {
    let (device, shape) = (output.device(), output.shape());
    let plan = ExpressionPlan::new(evaluation.program, device, shape.rows);

    // One upload holds the instructions, the weights and the scalars.
    let column_step = |input: usize| evaluation.matrices[input].matrix.shape().column_step();
    let instructions = plan.lower_program(evaluation.program, column_step);
    let mut bytes = cast_slice::<_, u8>(&instructions).to_vec();
    let weights_offset = bytes.len();
    for weight in evaluation.weights.unwrap_or_default().chunks(shape.columns) {
        bytes.extend_from_slice(cast_slice(weight));
        bytes.resize(bytes.len().next_multiple_of(WEIGHT_BYTES), 0);
    }
    let scalars_offset = bytes.len();
    bytes.extend_from_slice(cast_slice(&evaluation.scalars));
    let uploaded = Buffer::from_slice(device, &bytes)?;
    let mut spilled_slots = Buffer::for_overwrite(device, plan.spilled_len)?;

    let launcher = device.launcher();
    let uploaded_address = launcher.input(uploaded.view())?;
    let scalars = OperandSource {
        matrix: Strided {
            origin: GlobalMut::at(uploaded_address.add(scalars_offset).address()),
            row_step: 0,
            column_step: 1,
        },
        row_map: RowMap { rows: 1, shift: 0 },
    };
    let mut sources = [scalars; MAX_SOURCES];
    let matrix_sources = &mut sources[FIRST_MATRIX_SOURCE as usize..];
    for (source, input) in matrix_sources.iter_mut().zip(evaluation.matrices) {
        *source = OperandSource {
            matrix: borrow_input(&launcher, input.matrix)?,
            row_map: input.row_map(),
        };
    }
    let args = ExpressionArgs {
        sources,
        groups: uploaded_address.cast(),
        group_count: instructions.len() / GROUP_LEN,
        weights: uploaded_address.add(weights_offset),
        output: borrow_output(&launcher, output)?,
        row_count: shape.rows,
        spilled_slots: launcher.output(spilled_slots.view_mut())?,
        shared_slot_count: plan.shared_slot_count as u32,
        source_count: FIRST_MATRIX_SOURCE + evaluation.matrices.len() as u32,
        weight_degree: shape.columns as u32,
        is_weighted: evaluation.weights.is_some(),
        is_bit_reversed: evaluation.is_bit_reversed,
    };
    let config = LaunchConfig {
        shared_bytes: Some(args.shared_bytes()),
        ..plan.block_count.into()
    };
    // SAFETY: `launcher` borrows every address. A compiled program reads only slots that it has stored,
    // and `Evaluation::new` has checked every column, parameter, weight and height against `output`.
    Ok(unsafe { launcher.launch(F::EXPRESSION, config, &args) }?)
}
