//! Element-wise operations on the CPU.

use super::operand::Operand;
use crate::parallel::for_each_chunk;
use cyclotome_math::field::Field;
use cyclotome_math::simd::{PackedElements, Vector, VectorJob, Vectorized, instruction_set};
use cyclotome_math::vector::{Map, MapAccumulator, prefix_products, prefixes_to_inverses};
use rayon::prelude::*;

/// The number of elements in a parallel task. A task of a batch inversion needs one field inversion.
const TASK_LEN: usize = 1 << 12;
/// The maximum number of independent SIMD accumulators in a batch inversion.
const MAX_ACCUMULATORS: usize = 4;

/// Evaluates `map` at the operands a, b and c. `map.exponent_step` must be zero.
pub fn apply_map<F: Field<Base: Vectorized>>(
    map: Map,
    output: &mut [F],
    operands: [Operand<'_, F>; 3],
) {
    assert_eq!(
        map.exponent_step, 0,
        "only the GPU supports `exponent_step`"
    );
    for_each_chunk(output, TASK_LEN, 1, |task, output| {
        let job = MapJob {
            map,
            operands: operands.map(|operand| HostOperand::new(operand, task * TASK_LEN)),
            output,
        };
        F::Base::dispatch(instruction_set(), job);
    });
}

/// An operand in host memory, starting at a task's first index.
#[derive(Clone, Copy)]
enum HostOperand<'a, F: Field> {
    /// A vector over `F`, or the output if `None`. One variant for both shares the inlined load.
    Vector(Option<&'a [F]>),
    Base(&'a [F::Base]),
    Scalar(F),
}

impl<'a, F: Field> HostOperand<'a, F> {
    fn new(operand: Operand<'a, F>, start: usize) -> Self {
        match operand {
            Operand::Vector(vector) => Self::Vector(Some(&vector.host_slice()[start..])),
            Operand::Base(vector) => Self::Base(&vector.host_slice()[start..]),
            Operand::Scalar(value) => Self::Scalar(value),
            Operand::Output => Self::Vector(None),
        }
    }
}

/// The position of one SIMD vector within a task.
#[derive(Clone, Copy)]
struct VectorPosition<'a, F, V: Vector> {
    isa: V::Isa,
    output: &'a [F],
    offset: usize,
}

impl<F: Field, V: Vector<Scalar = F::Base>> VectorPosition<'_, F, V> {
    /// Loads the SIMD vector of `operand` at this position.
    #[inline(always)]
    fn load(self, operand: &HostOperand<'_, F>) -> PackedElements<F, V> {
        let Self {
            isa,
            output,
            offset,
        } = self;
        match *operand {
            HostOperand::Vector(values) => {
                PackedElements::load(isa, &values.unwrap_or(output)[offset..])
            }
            HostOperand::Base(values) => PackedElements::load(isa, &values[offset..]).embedded(),
            HostOperand::Scalar(value) => PackedElements::splat(isa, value),
        }
    }
}

/// One SIMD vector of the first operand, which becomes the result. Other operands are loaded on demand.
struct SimdAccumulator<'a, F, V: Vector> {
    value: PackedElements<F, V>,
    position: VectorPosition<'a, F, V>,
}

impl<'a, F: Field, V: Vector<Scalar = F::Base>> MapAccumulator<F> for SimdAccumulator<'a, F, V> {
    type Operand = &'a HostOperand<'a, F>;

    #[inline(always)]
    fn add(&mut self, operand: Self::Operand) {
        self.value = self.value + self.position.load(operand);
    }

    #[inline(always)]
    fn sub(&mut self, operand: Self::Operand) {
        self.value = self.value - self.position.load(operand);
    }

    #[inline(always)]
    fn mul(&mut self, operand: Self::Operand) {
        self.value = self.value * self.position.load(operand);
    }

    #[inline(always)]
    fn mul_base(&mut self, operand: Self::Operand) {
        self.value = self.value.mul_base(self.position.load(operand));
    }

    /// `apply_map` has checked that the exponent step is zero.
    #[inline(always)]
    fn pow(&mut self, exponent: u64, _exponent_step: u64) {
        self.value = self.value.pow(exponent);
    }
}

/// One task of [`apply_map`].
struct MapJob<'a, F: Field> {
    map: Map,
    operands: [HostOperand<'a, F>; 3],
    output: &'a mut [F],
}

impl<F: Field<Base: Vectorized>> VectorJob<F::Base> for MapJob<'_, F> {
    #[inline(always)]
    fn run<V: Vector<Scalar = F::Base>, const W: usize>(self, isa: V::Isa) {
        let Self {
            map,
            operands: [a, b, c],
            output,
        } = self;
        for offset in (0..output.len()).step_by(W) {
            let position = VectorPosition::<F, V> {
                isa,
                output,
                offset,
            };
            let mut accumulator = SimdAccumulator {
                value: position.load(&a),
                position,
            };
            map.apply(&mut accumulator, &b, &c);
            accumulator.value.store(&mut output[offset..]);
        }
    }
}

/// Inverts `input` into `output`, or `output` in place if `input` is `None`. Zero maps to zero.
pub fn invert<F: Field<Base: Vectorized>>(input: Option<&[F]>, output: &mut [F]) {
    let tasks = output.par_chunks_mut(TASK_LEN).enumerate();
    tasks.for_each_init(Vec::new, |input_copy, (task, output)| {
        let input = match input {
            Some(input) => &input[task * TASK_LEN..][..output.len()],
            None => {
                output.clone_into(input_copy);
                input_copy
            }
        };
        F::Base::dispatch(instruction_set(), InversionJob { input, output });
    });
}

/// Runs Montgomery's batch inversion without SIMD. Zero maps to zero.
#[inline(never)]
fn invert_scalars<F: Field>(input: &[F], output: &mut [F]) {
    if !output.is_empty() {
        let product = prefix_products(output, |i| input[i]);
        prefixes_to_inverses(output, product.inverse_or_zero(), |i| input[i]);
    }
}

/// One task of [`invert`]: an independent batch inversion in each lane of a few SIMD accumulators.
///
/// A task that contains a zero falls back to [`invert_scalars`].
struct InversionJob<'a, F> {
    input: &'a [F],
    output: &'a mut [F],
}

impl<F: Field<Base: Vectorized>> VectorJob<F::Base> for InversionJob<'_, F> {
    #[inline(always)]
    fn run<V: Vector<Scalar = F::Base>, const W: usize>(self, isa: V::Isa) {
        let Self { input, output } = self;
        // In a small field, one dependency chain of multiplications cannot saturate the multipliers.
        let accumulators = if size_of::<F>() <= 8 {
            MAX_ACCUMULATORS
        } else {
            1
        };
        if const { W == 1 } {
            return invert_scalars(input, output);
        }
        if input.len() < 4 * accumulators * W {
            return invert_scalars(input, output);
        }
        let (vectors, input_tail) = input.as_chunks::<W>();
        let (prefixes, output_tail) = output.as_chunks_mut::<W>();
        let products = &mut [[F::ONE; W]; MAX_ACCUMULATORS][..accumulators];
        let inverses = &mut [[F::ZERO; W]; MAX_ACCUMULATORS][..accumulators];
        for (index, (prefix, vector)) in prefixes.iter_mut().zip(vectors).enumerate() {
            let product = &mut products[index % accumulators];
            *prefix = *product;
            (PackedElements::<F, V>::load(isa, product) * PackedElements::load(isa, vector))
                .store(product);
        }
        if products.as_flattened().contains(&F::ZERO) {
            return invert_scalars(input, output);
        }
        invert_scalars(products.as_flattened(), inverses.as_flattened_mut());
        for (index, (prefix, vector)) in prefixes.iter_mut().zip(vectors).enumerate().rev() {
            // The backward pass runs from cache, so it prefetches the next task's input.
            PackedElements::<F, V>::prefetch(input.as_ptr().wrapping_add(2 * TASK_LEN - index * W));
            let inverse = &mut inverses[index % accumulators];
            let factor = PackedElements::<F, V>::load(isa, inverse);
            (factor * PackedElements::load(isa, prefix)).store(prefix);
            (factor * PackedElements::load(isa, vector)).store(inverse);
        }
        invert_scalars(input_tail, output_tail);
    }
}
