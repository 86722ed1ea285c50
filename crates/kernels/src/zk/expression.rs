//! Interprets the bytecode of [`cyclotome_math::expression`].
//!
//! Each thread evaluates one row at a time, in a grid-stride loop. All threads execute the same
//! instructions, so warps do not diverge, and threads do not cooperate. For each thread, shared memory
//! holds the address of its row in every source, followed by the *shared slots*: the most accessed ones.
//! The remaining *spilled slots* are in global memory, and are read like any other source.
//!
//! Instructions execute in groups. A group issues all its global loads before it uses the first, to
//! overlap their latencies. The host precomputes every offset and encodes each action as one bit, so
//! that most of an instruction compiles to predicated code.

use crate::zk::vector::Strided;
use bytemuck::{Pod, Zeroable};
use core::marker::PhantomData;
use cyclotome_math::expression::{FIRST_MATRIX_SOURCE, MAX_MATRICES, Opcode, RowMap, SLOT_SOURCE};
use cyclotome_math::field::Field;
use cyclotome_simt::{self as simt, Global, GlobalMut, Kernel, Shared};

/// The number of threads in a block.
pub const THREADS: u32 = 128;
/// The number of instructions in a group.
pub const GROUP_LEN: usize = 8;
/// The maximum size of one thread's shared slots. More would reduce occupancy.
pub const MAX_SHARED_SLOT_BYTES: usize = 128;
/// The maximum number of operand sources.
pub const MAX_SOURCES: usize = FIRST_MATRIX_SOURCE as usize + MAX_MATRICES;
/// The size of one weight: an extension element, or a base element padded with zeros.
pub const WEIGHT_BYTES: usize = 16;

/// A matrix from which instructions read operands. The scalars are a matrix of one row.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct OperandSource<F> {
    /// The elements, in global memory.
    pub matrix: Strided<F>,
    /// The row of `matrix` for each output row.
    pub row_map: RowMap,
}

/// The address space of a slot, and its index among the slots in that space.
#[derive(Clone, Copy, PartialEq)]
pub enum SlotLocation {
    /// In shared memory.
    Shared(u32),
    /// In global memory.
    Spilled(u32),
}

/// A bytecode instruction whose operand is resolved to byte offsets.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct GpuInstruction {
    /// Bits 0..5: the [`Opcode`], one-hot. 5..9: the flags below. 9..32: the destination slot.
    bits: u32,
    /// With `READS_GLOBAL`, the byte offset of the source's entry in the thread's row addresses.
    /// Otherwise the byte offset of the operand in the thread's shared slots.
    shared_offset: u32,
    /// With `READS_GLOBAL`, the byte offset of the operand from the row address.
    global_offset: u64,
}

impl GpuInstruction {
    const READS_GLOBAL: u32 = 1 << 5;
    const STORES_SHARED: u32 = 1 << 6;
    const STORES_SPILLED: u32 = 1 << 7;
    const IS_RESULT: u32 = 1 << 8;
    const SLOT_SHIFT: u32 = 9;

    /// Creates an instruction whose operand is the element of `F` in the shared slot `slot`.
    pub fn with_shared_operand<F>(opcode: Opcode, slot: u32) -> Self {
        Self {
            bits: 1 << opcode as u32,
            shared_offset: slot * THREADS * size_of::<F>() as u32,
            global_offset: 0,
        }
    }

    /// Creates an instruction whose operand is `element_offset` elements past the row's start in `source`.
    pub fn with_global_operand<F>(opcode: Opcode, source: u32, element_offset: usize) -> Self {
        Self {
            bits: 1 << opcode as u32 | Self::READS_GLOBAL,
            shared_offset: source * THREADS * size_of::<u64>() as u32,
            global_offset: (element_offset * size_of::<F>()) as u64,
        }
    }

    /// Sets the slot that receives the new accumulator, and whether that value is the next result.
    #[must_use]
    pub fn with_destination(mut self, slot: Option<SlotLocation>, is_result: bool) -> Self {
        self.bits |= u32::from(is_result) * Self::IS_RESULT;
        self.bits |= match slot {
            Some(SlotLocation::Shared(slot)) => Self::STORES_SHARED | slot << Self::SLOT_SHIFT,
            Some(SlotLocation::Spilled(slot)) => Self::STORES_SPILLED | slot << Self::SLOT_SHIFT,
            None => 0,
        };
        self
    }

    #[inline(always)]
    fn has_flag(self, flag: u32) -> bool {
        self.bits & flag != 0
    }

    /// Returns the new value of the accumulator.
    #[inline(always)]
    fn apply<F: Field>(self, accumulator: F, operand: F) -> F {
        let has_opcode = |opcode: Opcode| self.has_flag(1 << opcode as u32);
        let apply = |opcode: Opcode| opcode.apply(accumulator, operand);
        // The most frequent opcodes are tested first.
        if has_opcode(Opcode::Add) {
            apply(Opcode::Add)
        } else if has_opcode(Opcode::Load) {
            operand
        } else if has_opcode(Opcode::Multiply) {
            apply(Opcode::Multiply)
        } else if has_opcode(Opcode::Subtract) {
            apply(Opcode::Subtract)
        } else {
            apply(Opcode::SubtractFrom)
        }
    }
}

/// The arguments of [`ExpressionKernel`].
///
/// A launch may have any number of blocks, each with [`shared_bytes`](Self::shared_bytes) of shared memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ExpressionArgs<F> {
    /// Indexed by source ID. The entry for `SLOT_SOURCE` is not read.
    pub sources: [OperandSource<F>; MAX_SOURCES],
    /// The program. Each operand must be an existing scalar or column, or a slot that an earlier
    /// instruction stored. A spilled slot must not be read in the group that stores it.
    pub groups: Global<[GpuInstruction; GROUP_LEN]>,
    /// The length of `groups`.
    pub group_count: usize,
    /// If `is_weighted`, [`WEIGHT_BYTES`] of coefficients for each result.
    pub weights: Global<u8>,
    /// Receives one column for each result or, if `is_weighted`, for each coefficient of the weighted sum.
    pub output: Strided<F>,
    /// The number of output rows.
    pub row_count: usize,
    /// The spilled slots: slot s of global thread t is at index `s * thread_count + t`.
    pub spilled_slots: GlobalMut<F>,
    /// The number of shared slots of each thread.
    pub shared_slot_count: u32,
    /// The number of entries of `sources` that are in use.
    pub source_count: u32,
    /// If `is_weighted`, the number of coefficients of the weighted sum to write.
    pub weight_degree: u32,
    /// Whether the output is the weighted sum of the results.
    pub is_weighted: bool,
    /// Whether the rows of all matrices are in bit-reversed order.
    pub is_bit_reversed: bool,
}

impl<F> ExpressionArgs<F> {
    /// Returns the size of a block's shared memory.
    pub fn shared_bytes(&self) -> u32 {
        THREADS * (self.source_count * 8 + self.shared_slot_count * size_of::<F>() as u32)
    }
}

/// The interpreter kernel over the base field of `E`, with weights in `E`.
pub struct ExpressionKernel<E>(PhantomData<E>);

/// The addresses of one thread's first shared slot and first spilled slot.
struct ThreadSlots<F> {
    shared: Shared<F>,
    spilled: GlobalMut<F>,
    /// The distance between consecutive spilled slots, in elements.
    spilled_step: usize,
}

impl<E: Field> Kernel for ExpressionKernel<E> {
    type Args = ExpressionArgs<E::Base>;
    const THREADS: u32 = THREADS;
    const MIN_BLOCKS: u32 = if size_of::<E::Base>() == 4 { 8 } else { 6 };

    #[inline(always)]
    unsafe fn run(args: &Self::Args) {
        let thread = simt::thread_index();
        let thread_count = simt::block_count() as usize * THREADS as usize;
        let mut row = simt::block_index() as usize * THREADS as usize + thread as usize;
        let row_addresses = Shared::<u64>::base().add(thread);
        let slots = ThreadSlots {
            shared: Shared::<u64>::base()
                .add(args.source_count * THREADS)
                .cast()
                .add(thread),
            spilled: args.spilled_slots.add(row),
            spilled_step: thread_count,
        };
        // SAFETY: shared memory has one address for each source and thread, and this one is this thread's.
        unsafe {
            row_addresses
                .add(SLOT_SOURCE * THREADS)
                .store(slots.spilled.address())
        };
        while row < args.row_count {
            // SAFETY: `source_count` is at most `MAX_SOURCES`, and `args` is this kernel's arguments.
            // The loop stores this thread's address of every source before `evaluate_row` reads them.
            unsafe {
                for source in SLOT_SOURCE + 1..args.source_count {
                    simt::disable_unroll();
                    let OperandSource { matrix, row_map } =
                        simt::read_argument(args, args.sources.get_unchecked(source as usize));
                    let input_row = row_map.input_row(row, args.row_count, args.is_bit_reversed);
                    let row_start = matrix.at(input_row, 0);
                    row_addresses
                        .add(source * THREADS)
                        .store(row_start.address());
                }
                evaluate_row::<E>(args, row, row_addresses, &slots);
            }
            row += thread_count;
        }
    }
}

/// Runs the program for `row`, and writes that row of the output.
///
/// # Safety
/// `args` must meet its documented preconditions, and `row` must be less than `args.row_count`.
/// `row_addresses` must hold the address of the row in each source. No other thread may access `slots`.
#[inline(always)]
unsafe fn evaluate_row<E: Field>(
    args: &ExpressionArgs<E::Base>,
    row: usize,
    row_addresses: Shared<u64>,
    slots: &ThreadSlots<E::Base>,
) {
    const { assert!(size_of::<E>() == WEIGHT_BYTES) };
    let (mut accumulator, mut weighted_sum) = (E::Base::ZERO, E::ZERO);
    let (mut next_weight, mut next_result) = (args.weights.cast::<E>(), args.output.at(row, 0));
    // SAFETY: the program reads only existing operands and stored slots. It has one weight or output
    // column for each result, and only this thread writes this row of the output.
    unsafe {
        for group_index in 0..args.group_count {
            simt::disable_unroll();
            let group = args.groups.add(group_index).load();
            let mut operands = [E::Base::ZERO; GROUP_LEN];
            for i in 0..GROUP_LEN {
                if group[i].has_flag(GpuInstruction::READS_GLOBAL) {
                    let entry = row_addresses.cast::<u8>().add(group[i].shared_offset);
                    let row_address: u64 = entry.cast().load();
                    operands[i] = GlobalMut::at(row_address + group[i].global_offset).load();
                }
            }
            for i in 0..GROUP_LEN {
                let (instruction, slot) = (group[i], group[i].bits >> GpuInstruction::SLOT_SHIFT);
                if !instruction.has_flag(GpuInstruction::READS_GLOBAL) {
                    let operand = slots.shared.cast::<u8>().add(instruction.shared_offset);
                    operands[i] = operand.cast().load();
                }
                accumulator = instruction.apply(accumulator, operands[i]);
                if instruction.has_flag(GpuInstruction::STORES_SHARED) {
                    slots.shared.add(slot * THREADS).store(accumulator);
                }
                if instruction.has_flag(GpuInstruction::STORES_SPILLED) {
                    let destination = slots.spilled.add(slot as usize * slots.spilled_step);
                    destination.store(accumulator);
                }
                if instruction.has_flag(GpuInstruction::IS_RESULT) && args.is_weighted {
                    weighted_sum += next_weight.load().mul_base(accumulator);
                    next_weight = next_weight.add(1);
                } else if instruction.has_flag(GpuInstruction::IS_RESULT) {
                    next_result.store(accumulator.canonical());
                    next_result = next_result.add(args.output.column_step);
                }
            }
        }
        for k in 0..E::DEGREE {
            if args.is_weighted && (k as u32) < args.weight_degree {
                args.output.at(row, k).store(weighted_sum.coefficients()[k]);
            }
        }
    }
}

/// A field that has a compiled interpreter kernel.
///
/// # Safety
/// The constant must be [`ExpressionKernel`], instantiated for an extension of this field.
#[cfg(not(target_arch = "nvptx64"))]
pub unsafe trait ExpressionKernels: cyclotome_math::field::PrimeField {
    /// The interpreter.
    const EXPRESSION: &'static cyclotome_simt::CompiledKernel<ExpressionArgs<Self>>;
}

/// Declares `expression_FIELD` for the `stark` rows of the field table.
macro_rules! expression_kernels {
    ($($name:ident: $field:ident, $extension_name:ident: $extension:ident $widths:tt;)*) => {$(
        const _: () = {
            use cyclotome_math::field;
            use $crate::zk::expression;

            $crate::declare::kernels!(@ interpreter, concat!("expression_", stringify!($name)),
                expression::ExpressionKernel<field::$extension>);

            #[cfg(not(target_arch = "nvptx64"))]
            // SAFETY: `interpreter` is declared above, for the extension in this field's table row.
            unsafe impl expression::ExpressionKernels for field::$field {
                const EXPRESSION: &'static cyclotome_simt::CompiledKernel<expression::ExpressionArgs<Self>> =
                    &interpreter;
            }
        };
    )*};
}
pub(crate) use expression_kernels;
