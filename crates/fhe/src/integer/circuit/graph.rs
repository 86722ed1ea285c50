//! Construction of a circuit, with safety checks and local optimizations.
//!
//! Each node is checked when it is added: the noise level of a sum against `MAX_NOISE_LEVEL`, and the
//! possible inputs of a lookup against the table size. Constants are folded, equal lookups are shared,
//! and a lookup of a lookup is fused into one.

use foldhash::HashMap;

use super::{
    digit::{Digit, LinearTerms, Wire},
    lut::{LutEntries, LutFunction},
    value_set::ValueSet,
};
use crate::{Error, Result};

/// The maximum number of wires in the circuit of one row, dead wires included.
const MAX_WIRES: usize = 1 << 21;

/// The ciphertext that an input reads: for row r, element `index + r * stride` of list number `list`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct InputLocation {
    pub list: usize,
    pub stride: usize,
    pub index: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum WireDefinition {
    Input(InputLocation),
    Lookup(LinearTerms, LutFunction),
}

pub(super) struct WireNode {
    pub definition: WireDefinition,
    values: ValueSet,
    pub level: u32,
}

pub(crate) struct Circuit {
    /// Whether algorithms should minimize levels instead of bootstraps.
    pub is_shallow: bool,
    /// Indexed by wire, in topological order.
    pub(super) nodes: Vec<WireNode>,
    wire_by_definition: HashMap<WireDefinition, Wire>,
    /// The first safety check that failed. Such a circuit cannot be planned.
    violation: Option<&'static str>,
}

impl Circuit {
    pub fn new(is_shallow: bool) -> Self {
        Self {
            is_shallow,
            nodes: Vec::new(),
            wire_by_definition: HashMap::default(),
            violation: None,
        }
    }

    #[cfg(test)]
    pub fn wire_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn add_input(&mut self, location: InputLocation, values: ValueSet) -> Digit {
        self.intern_wire(WireDefinition::Input(location), values, 0)
    }

    /// Returns the sum of `coefficient * digit` over `operands`.
    ///
    /// While the sum exceeds the noise limit, a lookup replaces the noisiest operand by its scaled
    /// value. If that operand is the output of a lookup, fusion avoids adding a level.
    pub fn weighted_sum(&mut self, operands: &[(i32, Digit)]) -> Digit {
        let mut operands = operands.to_vec();
        let scaled_noise =
            |&(coefficient, digit): &(i32, Digit)| coefficient.abs() * digit.noise_level();
        loop {
            if let Some(sum) = self.try_combine(&operands) {
                return sum;
            }
            let noisiest = operands
                .iter_mut()
                .max_by_key(|operand| scaled_noise(operand));
            let Some(operand) = noisiest.filter(|operand| scaled_noise(operand) > 1) else {
                return self.record_violation("a sum exceeds the maximum noise level");
            };
            let (coefficient, digit) = *operand;
            *operand = (1, self.add_lookup(digit, &|value| coefficient * value));
        }
    }

    pub fn sum(&mut self, digits: &[Digit]) -> Digit {
        let operands: Vec<_> = digits.iter().map(|&digit| (1, digit)).collect();
        self.weighted_sum(&operands)
    }

    pub fn difference(&mut self, left: Digit, right: Digit) -> Digit {
        self.sum(&[left, right.negate()])
    }

    /// Applies `function` to `digit`. No bootstrap is needed if it has the form `c`, `x + c` or `c - x`.
    pub fn apply_lut(&mut self, digit: Digit, function: impl Fn(i32) -> i32) -> Digit {
        if digit.values == ValueSet::UNKNOWN {
            return self.record_violation("the range of a sum is unknown");
        }
        let offset = |slope: i32| {
            let offsets = digit.values.map(|value| function(value) - slope * value);
            offsets.single()
        };
        if let Some(result) = offset(0) {
            Digit::constant(result)
        } else if let Some(offset) = offset(1) {
            digit.plus(offset)
        } else if let Some(offset) = offset(-1) {
            digit.negate().plus(offset)
        } else {
            self.add_lookup(digit, &function)
        }
    }

    /// Applies `function` to two digits packed into one. `high` is scaled, so it should be the digit
    /// with less noise.
    pub fn apply_bivariate_lut(
        &mut self,
        high: Digit,
        low: Digit,
        function: impl Fn(i32, i32) -> i32,
    ) -> Digit {
        let (span, min) = (low.span(), low.min());
        let packed = self.weighted_sum(&[(1, low.plus(-min)), (span, high)]);
        self.apply_lut(packed, |pair| {
            function(pair.div_euclid(span), pair.rem_euclid(span) + min)
        })
    }

    /// Reduces the noise level of `digit` to at most 1.
    pub fn clean(&mut self, digit: Digit) -> Digit {
        match digit.noise_level() {
            0 | 1 => digit,
            _ => self.add_lookup(digit, &|value| value),
        }
    }

    /// Returns an error if a safety check has failed or the circuit is too large.
    pub fn check(&self) -> Result<()> {
        if let Some(violation) = self.violation {
            return Err(Error::Invalid(format!(
                "circuit failed a safety check: {violation}; please report this as a bug"
            )));
        }
        check_wire_count(self.nodes.len())
    }

    /// Returns the weighted sum without any lookup, or `None` if it exceeds the noise limit.
    fn try_combine(&self, operands: &[(i32, Digit)]) -> Option<Digit> {
        let scaled_terms = |&(coefficient, digit): &(i32, Digit)| {
            let terms = digit.terms.iter();
            terms.map(move |(wire, inner)| (wire, coefficient * inner))
        };
        let mut sum = Digit::constant(0);
        sum.terms = LinearTerms::merge(operands.iter().flat_map(scaled_terms))?;
        for &(coefficient, digit) in operands {
            sum.constant += coefficient * digit.constant;
            sum.values =
                (sum.values).map_pairs(digit.values, |sum, value| sum + coefficient * value);
            sum.level = sum.level.max(digit.level);
        }
        // Operands that share wires are correlated, which narrows the value set of their sum.
        Some(match sum.terms.single() {
            Some((wire, coefficient)) => {
                let values = self.nodes[wire as usize].values;
                sum.restrict_to(values.map(|value| coefficient * value + sum.constant))
            }
            None if sum.noise_level() == 0 => Digit::constant(sum.constant),
            None => sum,
        })
    }

    fn add_lookup(&mut self, digit: Digit, function: &dyn Fn(i32) -> i32) -> Digit {
        if let Some(fused) = self.try_fuse(digit, function) {
            return fused;
        }
        // Move the constant and the sign into the table, so that more lookups share an input.
        let sign = digit.terms.sign();
        let terms = if sign < 0 {
            digit.terms.negate()
        } else {
            digit.terms
        };
        let entry = |value| {
            (
                (sign * (value - digit.constant)) as i16,
                function(value) as i16,
            )
        };
        let mut entries: Vec<_> = digit.values.iter().map(entry).collect();
        entries.sort_unstable();
        let result =
            (digit.values != ValueSet::UNKNOWN).then(|| self.try_add_lookup(terms, entries.into()));
        result.flatten().unwrap_or_else(|| {
            self.record_violation("the input range of a lookup exceeds its table")
        })
    }

    /// If `digit` depends only on the output of one lookup, composes `function` with that lookup.
    fn try_fuse(&mut self, digit: Digit, function: &dyn Fn(i32) -> i32) -> Option<Digit> {
        let (wire, coefficient) = digit.terms.single()?;
        let WireDefinition::Lookup(terms, inner) = &self.nodes[wire as usize].definition else {
            return None;
        };
        let entry = |&(input, result): &(i16, i16)| {
            let value = coefficient * i32::from(result) + digit.constant;
            (digit.values.contains(value)).then(|| (input, function(value) as i16))
        };
        self.try_add_lookup(*terms, inner.iter().filter_map(entry).collect())
    }

    /// Adds the lookup of `function` on `terms`. Returns `None` if no table can represent `function`.
    fn try_add_lookup(&mut self, terms: LinearTerms, function: LutFunction) -> Option<Digit> {
        LutEntries::default().try_insert(&function, 0)?;
        let values = ValueSet::new(function.iter().map(|&(_, result)| result.into()));
        let levels = terms
            .iter()
            .map(|(wire, _)| self.nodes[wire as usize].level);
        let level = levels.max().unwrap_or(0) + 1;
        Some(self.intern_wire(WireDefinition::Lookup(terms, function), values, level))
    }

    fn intern_wire(&mut self, definition: WireDefinition, values: ValueSet, level: u32) -> Digit {
        if let Some(value) = values.single() {
            return Digit::constant(value);
        }
        let wire = *self
            .wire_by_definition
            .entry(definition)
            .or_insert_with_key(|definition| {
                self.nodes.push(WireNode {
                    definition: definition.clone(),
                    values,
                    level,
                });
                (self.nodes.len() - 1) as Wire
            });
        Digit {
            terms: LinearTerms::from_wire(wire),
            constant: 0,
            values,
            level,
        }
    }

    /// Records a failed safety check, and returns a placeholder.
    fn record_violation(&mut self, violation: &'static str) -> Digit {
        self.violation.get_or_insert(violation);
        Digit::constant(0)
    }
}

/// Returns an error if a circuit with at least `wire_count` wires is too large.
pub(crate) fn check_wire_count(wire_count: usize) -> Result<()> {
    if wire_count > MAX_WIRES {
        return Err(Error::Invalid(format!(
            "program too large: expected at most {MAX_WIRES} lookups per row, got at least \
             {wire_count}; split it into several programs"
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add_inputs<const COUNT: usize>(circuit: &mut Circuit, degree: i32) -> [Digit; COUNT] {
        std::array::from_fn(|index| {
            let (list, stride) = (0, COUNT);
            circuit.add_input(
                InputLocation {
                    list,
                    stride,
                    index,
                },
                ValueSet::new(0..=degree),
            )
        })
    }

    #[test]
    fn a_sum_above_the_noise_limit_is_rejected() {
        let mut circuit = Circuit::new(false);
        let bits = add_inputs::<6>(&mut circuit, 1);
        circuit.sum(&bits[..5]);
        assert!(circuit.check().is_ok());
        circuit.sum(&bits);
        assert!(circuit.check().is_err());
    }

    #[test]
    fn only_antisymmetric_functions_may_use_the_padding_bit() {
        let mut circuit = Circuit::new(false);
        let [left, right] = add_inputs(&mut circuit, 15);
        let difference = circuit.difference(left, right);
        circuit.apply_lut(difference, i32::signum);
        assert!(circuit.check().is_ok());
        circuit.apply_lut(difference, |value| value.max(0));
        assert!(circuit.check().is_err());
    }
}
