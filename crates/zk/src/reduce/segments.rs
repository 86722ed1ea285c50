//! Segmented reductions.

use super::segment_plan::SegmentPlan;
use crate::{Fold, Result, VectorOpsField};
use cyclotome_runtime::{Buffer, Device, View, ViewMut};

/// A plan for segmented reductions: a partition of a vector into consecutive segments of any lengths.
///
/// It is validated and load-balanced once, and then reduces any number of vectors over any field.
///
/// # Examples
/// ```
/// # use cyclotome_runtime::{Buffer, Device};
/// # use cyclotome_zk::{Fold, Segments, field::BabyBear};
/// # let device = Device::best()?;
/// let values = Buffer::from_slice(&device, &[1, 2, 3, 4].map(BabyBear::new))?;
/// let segments = Segments::new(&device, &[0, 3, 3, 4])?;
/// let sums = segments.reduce(Fold::Sum, &values)?;
/// assert_eq!(sums.to_vec()?, [6, 0, 4].map(BabyBear::new));
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[doc(alias = "segmented_reduce")]
#[derive(Debug)]
pub struct Segments {
    plan: SegmentPlan,
}

impl Segments {
    /// Plans reductions on `device` in which segment `i` is the range `offsets[i]..offsets[i + 1]`.
    ///
    /// The plan keeps about two `usize` values per segment in device memory.
    ///
    /// # Errors
    /// [`Error::BackwardSegment`](crate::Error::BackwardSegment) if `offsets` decreases.
    /// [`Error::Runtime`](crate::Error::Runtime) if the last offset exceeds the length of any vector that
    /// fits on `device`, or if the device runs out of memory or fails.
    pub fn new(device: &Device, offsets: &[usize]) -> Result<Self> {
        SegmentPlan::new(device, offsets).map(|plan| Self { plan })
    }

    /// Returns the number of segments.
    pub fn len(&self) -> usize {
        self.plan.final_pass().segment_count()
    }

    /// Returns whether there are no segments.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the peak device memory of one reduction over `F` in bytes, excluding its input and output.
    pub fn scratch_bytes<F: VectorOpsField>(&self) -> usize {
        self.plan.scratch_len() * size_of::<F>()
    }

    /// Returns the sum or the product of each segment of `input`, on the device of `input`.
    ///
    /// # Errors
    /// [`Error::Runtime`](crate::Error::Runtime) if `input` ends before the last segment or is not on the
    /// plan's device, or if the device runs out of memory or fails.
    pub fn reduce<'a, F: VectorOpsField>(
        &self,
        fold: Fold,
        input: impl Into<View<'a, F>>,
    ) -> Result<Buffer<F>> {
        let input = input.into();
        let mut output = Buffer::for_overwrite(input.device(), self.len())?;
        self.reduce_into(fold, input, &mut output)?;
        Ok(output)
    }

    /// Writes the sum or the product of each segment of `input` to `output`.
    ///
    /// # Errors
    /// The errors of [`reduce`](Self::reduce), and [`Error::Runtime`](crate::Error::Runtime) if `output`
    /// does not have one element per segment or is on another device.
    pub fn reduce_into<'a, F: VectorOpsField>(
        &self,
        fold: Fold,
        input: impl Into<View<'a, F>>,
        output: impl Into<ViewMut<'a, F>>,
    ) -> Result<()> {
        F::run_segmented_reduction(&self.plan, fold, input.into(), output.into())
    }
}
