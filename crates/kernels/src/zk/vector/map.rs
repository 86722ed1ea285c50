//! The kernel for element-wise arithmetic.
//!
//! A block owns [`block_len`] consecutive elements, striped over its threads. A thread holds its items of
//! all operands in registers. Warps do not cooperate, and no shared memory is used.

use super::striped::StripedItems;
use super::tiling::THREADS;
use super::with_item_count;
use core::marker::PhantomData;
use cyclotome_math::field::Field;
use cyclotome_math::vector::{Map, MapAccumulator};
use cyclotome_simt::{GlobalMut, Kernel};

/// The number of bytes of each operand that a thread processes.
const BYTES_PER_THREAD: usize = 32;

/// The element-wise kernel. The grid has one block for every [`block_len`] elements.
pub struct Elementwise<F>(PhantomData<F>);

/// Returns the number of elements that a block processes.
pub const fn block_len<F>() -> usize {
    THREADS as usize * BYTES_PER_THREAD / size_of::<F>()
}

/// An operand of [`Elementwise`].
#[derive(Clone, Copy)]
#[repr(C, u32)]
pub enum MapOperand<F> {
    /// A value that is broadcast to every index.
    Scalar(F),
    /// A vector over `F`. It must equal the output or not overlap it.
    Vector(GlobalMut<F>),
    /// A vector over the base field of `F`. It must not overlap the output.
    Base(GlobalMut<F>),
}

impl<F: Field> MapOperand<F> {
    /// Loads the calling thread's `items` as elements of `F`.
    ///
    /// # Safety
    /// A vector operand must have the length that `items` was created with.
    #[inline(always)]
    unsafe fn load<const N: usize>(self, items: StripedItems<N>) -> [F; N] {
        // SAFETY: the caller guarantees the vector's length, and the variant determines its element type.
        unsafe {
            match self {
                Self::Scalar(value) => [value; N],
                Self::Base(base) if F::DEGREE > 1 => items.load(base.cast()).map(embed_unreduced),
                Self::Vector(vector) | Self::Base(vector) => items.load(vector),
            }
        }
    }
}

/// The arguments of [`Elementwise`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MapArgs<F> {
    /// The operands a, b and c of the formula.
    pub operands: [MapOperand<F>; 3],
    /// The vector of results.
    pub output: GlobalMut<F>,
    /// The length of `output` and of every vector operand.
    pub len: usize,
    /// The operation to apply.
    pub map: Map,
}

impl<F: Field> Kernel for Elementwise<F> {
    type Args = MapArgs<F>;
    const THREADS: u32 = THREADS;
    const MIN_BLOCKS: u32 = if size_of::<F>() > 16 { 4 } else { 5 };

    #[inline(always)]
    unsafe fn run(args: &MapArgs<F>) {
        // SAFETY: the launch guarantees that each vector has `len` elements and no partial overlap.
        unsafe { with_item_count!(N = BYTES_PER_THREAD, F, map_items::<F, N>(args)) }
    }
}

/// Applies the operation to the calling thread's `N` items.
///
/// # Safety
/// `args` must meet the requirements of [`MapArgs`].
#[inline(always)]
unsafe fn map_items<F: Field, const N: usize>(args: &MapArgs<F>) {
    let items = StripedItems::<N>::new(args.len);
    // SAFETY: every vector has `len` elements. A thread reads and writes only its own items, so an
    // operand may equal the output.
    unsafe {
        let [a, b, c] = args.operands;
        let (mut a, b, c) = (a.load(items), b.load(items), c.load(items));
        let mut accumulator = ItemAccumulator {
            values: &mut a,
            items,
        };
        args.map.apply(&mut accumulator, &b, &c);
        items.store(args.output, &a);
    }
}

/// Embeds `value` in `F` without a modular reduction, which would stall until the load has completed.
#[inline(always)]
fn embed_unreduced<F: Field>(value: F::Base) -> F {
    F::from_coefficients(|degree| if degree == 0 { value } else { F::Base::ZERO })
}

/// A thread's items of the first operand, which become the results.
struct ItemAccumulator<'a, F, const N: usize> {
    values: &'a mut [F; N],
    items: StripedItems<N>,
}

impl<F: Field, const N: usize> ItemAccumulator<'_, F, N> {
    /// Replaces each value by `compute(item, value)`.
    #[inline(always)]
    fn update(&mut self, compute: impl Fn(usize, F) -> F) {
        for (item, value) in self.values.iter_mut().enumerate() {
            *value = compute(item, *value);
        }
    }
}

impl<'a, F: Field, const N: usize> MapAccumulator<F> for ItemAccumulator<'a, F, N> {
    type Operand = &'a [F; N];

    #[inline(always)]
    fn add(&mut self, operand: &[F; N]) {
        self.update(|item, value| value + operand[item]);
    }

    #[inline(always)]
    fn sub(&mut self, operand: &[F; N]) {
        self.update(|item, value| value - operand[item]);
    }

    #[inline(always)]
    fn mul(&mut self, operand: &[F; N]) {
        self.update(|item, value| value * operand[item]);
    }

    #[inline(always)]
    fn mul_base(&mut self, operand: &[F; N]) {
        self.update(|item, value| value.mul_base(operand[item].coefficients()[0]));
    }

    #[inline(always)]
    fn pow(&mut self, exponent: u64, exponent_step: u64) {
        let items = self.items;
        self.update(|item, value| value.pow(exponent + exponent_step * items.index(item) as u64));
    }
}
