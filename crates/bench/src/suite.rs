//! The predefined lists of cases, and selection from them by filters.

use crate::case::Case;
use crate::error::{Error, Result};
use crate::workload::{IdComponent, IntegerOperation};

/// A predefined list of cases.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Suite {
    /// The cases with published figures, sized for a GPU.
    Standard,
    /// One small case of each workload and field.
    Quick,
    /// Many sizes, orders, layouts and batch sizes, to find performance regressions between the
    /// standard cases.
    Sweep,
}

impl Suite {
    /// Returns the cases that `filters` select, in order and without duplicates, or the whole suite if
    /// `filters` is empty.
    ///
    /// A filter that is a complete id selects that case, even if it is not in the suite. Any other
    /// filter selects the suite's cases whose id contains it.
    ///
    /// # Errors
    /// Returns [`Error::UnmatchedFilter`] if a filter selects no case.
    pub fn select_cases(self, filters: &[String]) -> Result<Vec<Case>> {
        let suite_ids = self.list_ids();
        let match_all = [String::new()];
        let mut cases: Vec<Case> = Vec::new();
        for filter in if filters.is_empty() {
            &match_all
        } else {
            filters
        } {
            let ids: Vec<_> = if filter.parse::<Case>().is_ok() {
                vec![filter]
            } else {
                suite_ids.iter().filter(|id| id.contains(filter)).collect()
            };
            if ids.is_empty() {
                return Err(Error::UnmatchedFilter(filter.clone()));
            }
            for id in ids {
                if cases.iter().all(|case| case.id() != id) {
                    cases.push(id.parse()?);
                }
            }
        }
        Ok(cases)
    }

    fn list_ids(self) -> Vec<String> {
        let to_owned = |ids: &[&str]| ids.iter().map(|&id| id.to_owned()).collect();
        match self {
            Self::Standard => to_owned(STANDARD_IDS),
            Self::Quick => to_owned(QUICK_IDS),
            Self::Sweep => list_sweep_ids(),
        }
    }
}

const STANDARD_IDS: &[&str] = &[
    "ntt/goldilocks/12x4096",
    "ntt/goldilocks/16x256",
    "ntt/goldilocks/20x1",
    "ntt/goldilocks/20x64",
    "ntt/goldilocks/22x16",
    "ntt/goldilocks/24x1",
    "ntt/goldilocks/24x8",
    "lde/goldilocks/20x64",
    "ntt/babybear/12x4096",
    "ntt/babybear/16x256",
    "ntt/babybear/20x1",
    "ntt/babybear/20x64",
    "ntt/babybear/22x16",
    "ntt/babybear/24x1",
    "lde/babybear/20x64",
    "ntt/stark252/16x1",
    "ntt/stark252/20x1",
    "ntt/stark252/24x1",
    "reduce/sum/goldilocks/1x16",
    "reduce/sum/goldilocks/1x26",
    "reduce/product/goldilocks2/1x20",
    "reduce/product/goldilocks2/1x26",
    "reduce/sum/goldilocks/256x8",
    "reduce/sum/goldilocks/8x22",
    "reduce/product/goldilocks2/8x22",
    "reduce/product/goldilocks/128x20",
    "reduce/sum/goldilocks/262144x4",
    "reduce/product/goldilocks2/262144x4",
    "scan/product/goldilocks/24",
    "merkle/babybear/21x64",
    "merkle/goldilocks/21x64",
    "prove/keccak-babybear/16",
    "keyswitch/classic/1",
    "keyswitch/classic/8448",
    "bootstrap/classic/1",
    "bootstrap/classic/32",
    "bootstrap/classic/264",
    "bootstrap/classic/8448",
    "bootstrap/classic/8448/host",
    "bootstrap/multibit/1",
    "bootstrap/multibit/32",
    "bootstrap/multibit/264",
    "bootstrap/multibit/8448",
    "integer/add/u64/1",
    "integer/gt/u64/1",
    "integer/mul/u64/1",
    "integer/div/u64/1",
    "integer/transfer/u64/1",
    "integer/add/u64/1024",
    "integer/mul/u64/128",
    "integer/transfer/u64/1024",
    "elementwise/product/goldilocks/26",
    "elementwise/product/babybear4/24",
    "ntt/goldilocks/20x64/host",
    "ntt/goldilocks/20x64/rows/host",
    "lde/goldilocks/20x64/host",
    "reduce/sum/goldilocks/1x26/host",
    "keyswitch/classic/8448/host",
    "carry/classic/8448/host",
    "transfer/copy",
    "transfer/upload",
    "transfer/download",
];

const QUICK_IDS: &[&str] = &[
    "ntt/goldilocks/12x64",
    "ntt/goldilocks/18x4",
    "lde/goldilocks/16x8",
    "ntt/babybear/18x4",
    "lde/babybear/16x8",
    "ntt/koalabear/18x4",
    "ntt/stark252/16x1",
    "reduce/sum/goldilocks/1x16",
    "reduce/sum/goldilocks/256x8",
    "reduce/product/goldilocks2/1x20",
    "reduce/product/babybear4/4x16",
    "reduce/product/koalabear4/4x16",
    "scan/product/goldilocks/18",
    "elementwise/product/goldilocks/20",
    "merkle/babybear/14x64",
    "merkle/goldilocks/12x64",
    "prove/keccak-babybear/8",
    "transfer/upload/24",
    "transfer/download/24",
    "keyswitch/classic/1",
    "keyswitch/classic/32",
    "bootstrap/classic/1",
    "bootstrap/classic/32",
    "bootstrap/multibit/1",
    "integer/transfer/u8/1",
];

fn list_sweep_ids() -> Vec<String> {
    let mut ids = Vec::new();
    // A batch of 2^`log_batch` elements occupies at most 128 MiB.
    for (field, log_batch) in [("goldilocks", 24), ("babybear", 24), ("stark252", 22)] {
        let batch_width = |log_height: u32| ((1_usize << log_batch) >> log_height).clamp(1, 10_000);
        for log_height in 4..=27 {
            ids.push(format!("ntt/{field}/{log_height}x1"));
            if batch_width(log_height) > 1 {
                ids.push(format!(
                    "ntt/{field}/{log_height}x{}",
                    batch_width(log_height)
                ));
            }
        }
        for width in [3, 10, 33, 100, 333, 1000, 3333] {
            ids.push(format!("ntt/{field}/{}x{width}", log_batch - 11));
        }
        for log_height in (8..=log_batch).step_by(4) {
            let shape = format!("{field}/{log_height}x{}", batch_width(log_height).max(4));
            ids.extend(NTT_OPTIONS.map(|options| format!("ntt/{shape}/{options}")));
            ids.extend(LDE_OPTIONS.map(|options| format!("lde/{shape}/{options}")));
        }
    }
    for operation_and_field in ["sum/goldilocks", "product/goldilocks2", "sum/babybear"] {
        for log_length in (2..=24).step_by(2) {
            ids.push(format!(
                "reduce/{operation_and_field}/{}x{log_length}",
                1 << (24 - log_length)
            ));
        }
        for workload in ["scan", "elementwise"] {
            ids.extend(
                (12..=26)
                    .step_by(2)
                    .map(|log_length| format!("{workload}/{operation_and_field}/{log_length}")),
            );
        }
    }
    for id_prefix in [
        "keyswitch/classic",
        "bootstrap/classic",
        "bootstrap/multibit",
    ] {
        ids.extend(BATCH_SIZES.map(|batch| format!("{id_prefix}/{batch}")));
    }
    for parameter_set in ["classic-1-1", "classic-3-3"] {
        ids.extend([1, 8, 32, 264].map(|batch| format!("bootstrap/{parameter_set}/{batch}")));
    }
    ids.extend(list_integer_sweep_ids());
    ids
}

/// Lists each integer operation at three bit widths, for one row and for a batch.
fn list_integer_sweep_ids() -> Vec<String> {
    use IntegerOperation::*;
    let mut ids = Vec::new();
    for &(name, operation) in IntegerOperation::VARIANTS {
        let sign = if operation == Abs { 'i' } else { 'u' };
        // The bootstrap count of these operations is quadratic in the bit width.
        let is_quadratic = matches!(operation, Mul | Div | Rem | OverflowingMul);
        let batch_sizes = if is_quadratic {
            [256, 16, 4]
        } else {
            [1024, 128, 32]
        };
        for (bits, batch_size) in [8, 64, 256].into_iter().zip(batch_sizes) {
            for row_count in [1, batch_size] {
                // The sum of one row needs no bootstrap.
                if row_count > 1 || operation != Sum {
                    ids.push(format!("integer/{name}/{sign}{bits}/{row_count}"));
                }
                if matches!(operation, Add | Mul | Div | And | Shl | Eq | Gt) {
                    ids.push(format!("integer/{name}/{sign}{bits}/{row_count}/clear"));
                }
            }
        }
    }
    ids
}

const NTT_OPTIONS: [&str; 11] = [
    "nn",
    "nr",
    "rn",
    "rr",
    "inverse/nn",
    "inverse/nr",
    "inverse/rn",
    "coset",
    "rows/nn",
    "rows/nr",
    "rows/inverse/rn",
];
const LDE_OPTIONS: [&str; 4] = ["nn", "nr", "x4", "rows"];
/// Includes 133, 265 and 529: one more than one, two and four waves on an H100's 132 multiprocessors.
const BATCH_SIZES: [usize; 18] = [
    1, 2, 4, 8, 16, 33, 66, 67, 132, 133, 200, 265, 400, 529, 1000, 2000, 5000, 20_000,
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_id_in_a_suite_is_valid() {
        for suite in [Suite::Standard, Suite::Quick, Suite::Sweep] {
            suite.select_cases(&[]).unwrap();
        }
    }
}
