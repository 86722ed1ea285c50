//! Tables of powers, computed on the GPU.

use super::plan::TwiddlePlan;
use crate::error::Result;
use crate::ntt::order::Order;
use crate::ntt::parameters::TransformField;
use cyclotome_kernels::zk::ntt::{BitField, FillPowersArgs, PowerTable, TwiddleLayout};
use cyclotome_math::ntt::MAX_RADIX;
use cyclotome_runtime::{Buffer, Device, ViewMut};
use std::sync::OnceLock;

const CACHE_LINE_BYTES: usize = 128;

/// Returns the base-2 logarithm of the maximum number of entries in a twiddle table, which is 16 MiB.
pub(super) const fn max_log_table_len<B>() -> u32 {
    24 - size_of::<B>().ilog2()
}

/// Returns a table with one row of ones, as a base for struct update syntax.
pub(super) fn table_of_ones<B: TransformField>() -> PowerTable<B> {
    PowerTable {
        k: BitField::default(),
        j: BitField::default(),
        reverses_k: false,
        scale: [B::ONE; 2],
        cross: B::ONE,
        base: [B::ONE; 2],
        exponents: [0; MAX_RADIX],
    }
}

/// Writes `table` to the start of `target`.
fn fill_table<B: TransformField>(
    target: ViewMut<'_, B>,
    layout: TwiddleLayout,
    table: PowerTable<B>,
) -> Result<()> {
    let launcher = target.device().launcher();
    let row_count = table.row_count();
    let args = FillPowersArgs {
        target: launcher.output(target.slice(..layout.table_len(row_count))?)?,
        layout,
        table,
    };
    let block_count = row_count.div_ceil(B::FILL_POWERS.requirements.threads) as usize;
    // SAFETY: the target was sliced to the length of the table, and there is a thread for each row.
    Ok(unsafe { launcher.launch(B::FILL_POWERS, block_count, &args) }?)
}

/// The twiddle tables of a schedule. They share one buffer, which is filled on first use.
pub(super) struct TwiddleTables<B> {
    layout: TwiddleLayout,
    offsets_and_tables: Vec<(usize, PowerTable<B>)>,
    len: usize,
    buffer: OnceLock<Buffer<B>>,
}

impl<B: TransformField> TwiddleTables<B> {
    /// Returns an empty set of tables for threads with 2^`log_radix` registers.
    pub fn new(log_radix: u32) -> Self {
        Self {
            layout: TwiddleLayout::for_radix::<B>(1 << log_radix),
            offsets_and_tables: Vec::new(),
            len: 0,
            buffer: OnceLock::new(),
        }
    }

    /// Appends `table`, whose row index is the `row_bits` of a position. Returns `None`, and appends
    /// nothing, if all its entries are one.
    pub fn push(&mut self, table: PowerTable<B>, row_bits: [BitField; 2]) -> Option<TwiddlePlan> {
        let is_one =
            |[first, ratio]: [B; 2]| first == B::ONE && (ratio == B::ONE || table.k.width() == 0);
        let scales_first_register = !is_one(table.scale) || table.j.width() > 0;
        if !scales_first_register && is_one(table.base) {
            return None;
        }
        let offset = self.len;
        self.offsets_and_tables.push((offset, table));
        self.len += self
            .layout
            .table_len(table.row_count())
            .next_multiple_of(CACHE_LINE_BYTES / size_of::<B>());
        Some(TwiddlePlan {
            offset,
            row_bits,
            scales_first_register,
        })
    }

    /// Returns the size of the buffer in bytes.
    pub fn byte_len(&self) -> usize {
        self.len * size_of::<B>()
    }

    /// Returns the buffer. The first call allocates and fills it on `device`.
    pub fn get_or_fill(&self, device: &Device) -> Result<&Buffer<B>> {
        if let Some(buffer) = self.buffer.get() {
            return Ok(buffer);
        }
        let mut buffer = Buffer::for_overwrite(device, self.len)?;
        for &(offset, table) in &self.offsets_and_tables {
            fill_table(buffer.slice_mut(offset..)?, self.layout, table)?;
        }
        Ok(self.buffer.get_or_init(|| buffer))
    }
}

/// Fills `target`, whose length is a power of two, with `first`·`ratio`^i in `order`.
pub(in crate::ntt) fn fill_powers<B: TransformField>(
    target: ViewMut<'_, B>,
    first: B,
    ratio: B,
    order: Order,
) -> Result<()> {
    let table = PowerTable {
        k: BitField::new(0, target.len().ilog2()),
        reverses_k: order == Order::BitReversed,
        scale: [first, ratio],
        ..table_of_ones()
    };
    fill_table(target, TwiddleLayout::LINEAR, table)
}
