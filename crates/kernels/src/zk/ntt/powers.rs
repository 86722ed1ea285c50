//! The kernel that fills tables of powers: twiddle factors, and the points of a domain.
//!
//! A thread computes one row of the table. Threads do not cooperate, and shared memory is unused.

use super::bit_field::BitField;
use core::marker::PhantomData;
use cyclotome_math::field::Field;
use cyclotome_math::ntt::MAX_RADIX;
use cyclotome_simt::{self as simt, GlobalMut, Kernel, WARP_SIZE};

/// The interleaving of a table's rows that coalesces a warp's loads of 32 consecutive rows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TwiddleLayout {
    /// The number of entries in a row.
    pub row_len: u32,
    /// The number of a row's entries that are adjacent in memory, for one vector load.
    pub vector_len: u32,
}

impl TwiddleLayout {
    /// A plain array: one entry per row.
    pub const LINEAR: Self = Self {
        row_len: 1,
        vector_len: 1,
    };

    /// Returns the layout for rows of `radix` elements of `F`, in vectors of 16 bytes or one element.
    #[inline(always)]
    pub const fn for_radix<F>(radix: usize) -> Self {
        Self {
            row_len: radix as u32,
            vector_len: 16_usize.div_ceil(size_of::<F>()) as u32,
        }
    }

    /// Returns the index in the table of `entry` of `row`.
    #[inline(always)]
    pub const fn index(self, row: u32, entry: u32) -> u32 {
        row / WARP_SIZE * WARP_SIZE * self.row_len
            + row % WARP_SIZE * self.vector_len
            + entry / self.vector_len * self.vector_len * WARP_SIZE
            + entry % self.vector_len
    }

    /// Returns the number of elements that a table of `row_count` rows spans. `row_count` is at least 1.
    pub const fn table_len(self, row_count: u32) -> usize {
        self.index(row_count - 1, self.row_len - 1) as usize + 1
    }
}

/// The contents of a table of powers.
///
/// A row index consists of two bit fields, k and j. Entry m of that row is
/// `scale[0]`·`scale[1]`^k · `cross`^(k·j) · (`base[0]`·`base[1]`^k)^`exponents[m]`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PowerTable<F> {
    /// The bits of the row index that hold k.
    pub k: BitField,
    /// The bits of the row index that hold j: all those not in `k`.
    pub j: BitField,
    /// Whether k is stored bit-reversed. Otherwise j is.
    pub reverses_k: bool,
    /// The first term and the ratio of the factor that a row's entries share.
    pub scale: [F; 2],
    /// The base of the factor that depends on both k and j.
    pub cross: F,
    /// The first term and the ratio of the value that a row raises to `exponents`.
    pub base: [F; 2],
    /// The exponent of each entry of a row.
    pub exponents: [u32; MAX_RADIX],
}

impl<F> PowerTable<F> {
    /// Returns the number of rows.
    #[inline(always)]
    pub const fn row_count(&self) -> u32 {
        self.k.value_count() * self.j.value_count()
    }
}

/// The arguments of [`FillPowers`]. The launch must have at least one thread per row.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FillPowersArgs<F> {
    /// The output, of [`TwiddleLayout::table_len`] elements.
    pub target: GlobalMut<F>,
    /// The layout of the output.
    pub layout: TwiddleLayout,
    /// The contents of the output.
    pub table: PowerTable<F>,
}

/// Kernel that fills a [`PowerTable`].
pub struct FillPowers<F>(PhantomData<F>);

impl<F: Field> Kernel for FillPowers<F> {
    type Args = FillPowersArgs<F>;
    const THREADS: u32 = 128;

    #[inline(always)]
    unsafe fn run(args: &FillPowersArgs<F>) {
        let row = simt::block_index() * Self::THREADS + simt::thread_index();
        let table = &args.table;
        if row >= table.row_count() {
            return;
        }
        let (k, j) = if table.reverses_k {
            (table.k.extract_reversed(row), table.j.extract(row))
        } else {
            (table.k.extract(row), table.j.extract_reversed(row))
        };
        let scale = table.scale[0] * (table.scale[1] * table.cross.pow(j.into())).pow(k.into());
        let base = table.base[0] * table.base[1].pow(k.into());
        for entry in 0..args.layout.row_len {
            // SAFETY: the reference points into `args`, the kernel's arguments.
            let exponent =
                unsafe { simt::read_argument(args, &table.exponents[entry as usize % MAX_RADIX]) };
            let value = scale * base.pow(exponent.into());
            // SAFETY: `target` spans all rows of the table, and only this thread writes `row`.
            unsafe {
                args.target
                    .add(args.layout.index(row, entry) as usize)
                    .store(value)
            }
        }
    }
}
