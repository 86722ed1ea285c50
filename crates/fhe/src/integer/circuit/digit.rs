//! Digits: affine combinations of wires, with their noise levels and possible values.

use super::value_set::ValueSet;

/// The maximum noise level of the input of a lookup.
pub(crate) const MAX_NOISE_LEVEL: i32 = 5;

/// The index of a ciphertext of noise level 1: an input, or the output of a lookup.
pub(crate) type Wire = u32;

/// Wires in ascending order with their coefficients, padded with zero coefficients.
///
/// The noise level is the sum of the coefficients' absolute values, at most [`MAX_NOISE_LEVEL`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct LinearTerms([(Wire, i32); MAX_NOISE_LEVEL as usize]);

impl LinearTerms {
    pub fn from_wire(wire: Wire) -> Self {
        let mut terms = Self::default();
        terms.0[0] = (wire, 1);
        terms
    }

    /// Combines like terms. Returns `None` if the result exceeds [`MAX_NOISE_LEVEL`].
    pub fn merge(terms: impl Iterator<Item = (Wire, i32)>) -> Option<Self> {
        let mut terms: Vec<_> = terms.collect();
        terms.sort_unstable();
        let (mut merged, mut count) = (Self::default(), 0);
        for like_terms in terms.chunk_by(|left, right| left.0 == right.0) {
            let coefficient: i32 = like_terms.iter().map(|term| term.1).sum();
            if coefficient != 0 {
                *merged.0.get_mut(count)? = (like_terms[0].0, coefficient);
                count += 1;
            }
        }
        (merged.noise_level() <= MAX_NOISE_LEVEL).then_some(merged)
    }

    pub fn iter(self) -> impl Iterator<Item = (Wire, i32)> {
        self.0
            .into_iter()
            .take_while(|&(_, coefficient)| coefficient != 0)
    }

    /// Returns the term if there is exactly one.
    pub fn single(self) -> Option<(Wire, i32)> {
        (self.iter().count() == 1).then_some(self.0[0])
    }

    pub fn noise_level(self) -> i32 {
        self.iter().map(|(_, coefficient)| coefficient.abs()).sum()
    }

    /// Returns -1 if the first coefficient is negative, and otherwise 1.
    pub fn sign(self) -> i32 {
        if self.0[0].1 < 0 { -1 } else { 1 }
    }

    pub fn negate(self) -> Self {
        Self(self.0.map(|(wire, coefficient)| (wire, -coefficient)))
    }
}

/// A constant plus a linear combination of wires. It is evaluated only when a lookup or an output
/// reads it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Digit {
    pub terms: LinearTerms,
    pub constant: i32,
    /// The values that the digit may have, with its constant included.
    pub values: ValueSet,
    /// The maximum level of its wires.
    pub level: u32,
}

impl Digit {
    pub fn constant(value: i32) -> Self {
        Self {
            terms: LinearTerms::default(),
            constant: value,
            values: ValueSet::new([value]),
            level: 0,
        }
    }

    pub fn as_constant(self) -> Option<i32> {
        self.values.single()
    }

    pub fn is_zero(self) -> bool {
        self.as_constant() == Some(0)
    }

    pub fn noise_level(self) -> i32 {
        self.terms.noise_level()
    }

    pub fn min(self) -> i32 {
        self.values.min()
    }

    pub fn max(self) -> i32 {
        self.values.max()
    }

    /// Returns `max - min + 1`.
    pub fn span(self) -> i32 {
        self.max() - self.min() + 1
    }

    pub fn plus(self, constant: i32) -> Self {
        Self {
            constant: self.constant + constant,
            values: self.values.map(|value| value + constant),
            ..self
        }
    }

    pub fn negate(self) -> Self {
        Self {
            terms: self.terms.negate(),
            constant: -self.constant,
            values: self.values.map(|value| -value),
            ..self
        }
    }

    /// Narrows the value set to `values`, which the caller derives from correlations between the terms.
    pub fn restrict_to(self, values: ValueSet) -> Self {
        let values = self.values.intersection(values).unwrap_or(self.values);
        values
            .single()
            .map_or(Self { values, ..self }, Self::constant)
    }
}
