//! The public options of a scan.

use super::operator::ScanOperator;
use cyclotome_math::field::Field;
use cyclotome_math::vector::{Fold, ScanStep};

/// The kind of a prefix scan: its operator, its direction, and whether it is inclusive or exclusive.
///
/// | scan of a, b, c | result |
/// | --- | --- |
/// | `Scan::inclusive(Fold::Product)` | a, ab, abc |
/// | `Scan::exclusive(Fold::Product)` | 1, a, ab |
/// | `Scan::inclusive(Fold::Sum).reversed()` | a + b + c, b + c, c |
/// | `Scan::exclusive(Fold::Sum).reversed()` | b + c, c, 0 |
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scan {
    fold: Fold,
    exclusive: bool,
    reversed: bool,
}

impl Scan {
    /// Returns the scan in which output row `i` is the reduction of the input rows `0..=i`.
    pub const fn inclusive(fold: Fold) -> Self {
        Self {
            fold,
            exclusive: false,
            reversed: false,
        }
    }

    /// Returns the scan in which output row `i` is the reduction of the input rows `0..i`.
    pub const fn exclusive(fold: Fold) -> Self {
        Self {
            fold,
            exclusive: true,
            reversed: false,
        }
    }

    /// Returns this scan with the opposite direction. A reversed scan computes suffixes.
    #[must_use]
    pub const fn reversed(self) -> Self {
        Self {
            reversed: !self.reversed,
            ..self
        }
    }

    pub(super) fn to_operator<F: Field>(self) -> ScanOperator<F> {
        ScanOperator {
            step: ScanStep {
                recurrence: self.fold.into(),
                weight: F::ONE,
            },
            exclusive: self.exclusive,
            reversed: self.reversed,
        }
    }
}
