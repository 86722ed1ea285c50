//! The description of a scan, which both back ends consume.

use cyclotome_math::vector::ScanStep;

/// A scan with any recurrence.
#[derive(Clone, Copy)]
pub struct ScanOperator<F> {
    /// The step over one element.
    pub step: ScanStep<F>,
    /// Whether the prefix of a row excludes that row.
    pub exclusive: bool,
    /// Whether the scan runs from the last row to the first.
    pub reversed: bool,
}

impl<F> ScanOperator<F> {
    /// Returns the index in `0..count` that the scan visits at `position`, given its direction.
    #[inline(always)]
    pub fn index_at(&self, position: usize, count: usize) -> usize {
        if self.reversed {
            count - 1 - position
        } else {
            position
        }
    }
}
