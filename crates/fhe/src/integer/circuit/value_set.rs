//! The abstract domain of the circuit's range analysis.

use std::iter;

/// A nonempty set of integers in `-64..=63`, as a bit mask. It refines a ciphertext's degree: a
/// lookup table needs entries only for these values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ValueSet(u128);

impl ValueSet {
    const MIN_VALUE: i32 = -64;
    /// Represents any set with a value out of range. Every lookup rejects it.
    pub const UNKNOWN: Self = Self(u128::MAX);

    pub fn new(values: impl IntoIterator<Item = i32>) -> Self {
        let bit = |value: i32| 1_u128.checked_shl((value - Self::MIN_VALUE) as u32);
        let insert = |set, value| set | bit(value).unwrap_or(u128::MAX);
        Self(values.into_iter().fold(0, insert))
    }

    /// Iterates over the values in ascending order.
    pub fn iter(self) -> impl Iterator<Item = i32> + Clone {
        let remove_min = |&set: &u128| Some(set & (set - 1)).filter(|&rest| rest != 0);
        iter::successors(Some(self.0), remove_min).map(|set| Self(set).min())
    }

    pub fn min(self) -> i32 {
        Self::MIN_VALUE + self.0.trailing_zeros() as i32
    }

    pub fn max(self) -> i32 {
        Self::MIN_VALUE + self.0.ilog2() as i32
    }

    /// Returns the value if the set is a singleton.
    pub fn single(self) -> Option<i32> {
        self.0.is_power_of_two().then(|| self.min())
    }

    pub fn contains(self, value: i32) -> bool {
        self.intersection(Self::new([value])) == Some(Self::new([value]))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        Some(self.0 & other.0).filter(|&set| set != 0).map(Self)
    }

    pub fn map(self, function: impl Fn(i32) -> i32) -> Self {
        self.map_pairs(Self::new([0]), |value, _| function(value))
    }

    /// Returns the image of the Cartesian product of `self` and `other` under `function`.
    pub fn map_pairs(self, other: Self, function: impl Fn(i32, i32) -> i32) -> Self {
        if self == Self::UNKNOWN || other == Self::UNKNOWN {
            return Self::UNKNOWN;
        }
        let function = &function;
        let images = |left| other.iter().map(move |right| function(left, right));
        Self::new(self.iter().flat_map(images))
    }
}
