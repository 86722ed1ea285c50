//! Test programs, with their expected outputs computed by big-integer arithmetic.

use std::{cell::Cell, rc::Rc};

use cyclotome_fhe::{
    ValueType::{self, Bool, Signed, Unsigned},
    integer::{Binary, Builder, ClearColumn, Program, Reduction, Style, U256, Unary, Value},
};
use num_bigint::{BigInt, Sign};
use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

pub const STYLES: [Style; 2] = [Style::Shallow, Style::Frugal];

const BINARY_OPERATIONS: [Binary; 26] = {
    use Binary::*;
    [
        Add,
        Sub,
        Mul,
        Div,
        Rem,
        And,
        Or,
        Xor,
        Shl,
        Shr,
        WrappingShl,
        WrappingShr,
        RotateLeft,
        RotateRight,
        Min,
        Max,
        Eq,
        Ne,
        Lt,
        Le,
        Gt,
        Ge,
        AddOverflows,
        SubOverflows,
        MulOverflows,
        DivOverflows,
    ]
};
const UNARY_OPERATIONS: [Unary; 3] = [Unary::Neg, Unary::Not, Unary::Abs];
pub const REDUCTIONS: [Reduction; 3] = [Reduction::Sum, Reduction::Min, Reduction::Max];

pub fn integer_types(widths: &[u16]) -> Vec<ValueType> {
    widths
        .iter()
        .flat_map(|&bits| [Unsigned(bits), Signed(bits)])
        .collect()
}

fn to_bigint(bits: U256, value_type: ValueType) -> BigInt {
    let unsigned = BigInt::from_bytes_le(Sign::Plus, &bits.to_le_bytes::<32>());
    match value_type {
        Signed(width) if bits.bit(usize::from(width) - 1) => unsigned - (BigInt::from(1) << width),
        _ => unsigned,
    }
}

fn wrap_to_bits(number: BigInt, value_type: ValueType) -> U256 {
    let mask = (BigInt::from(1) << value_type.bits()) - 1;
    U256::from_le_slice(&BigInt::to_bytes_le(&(number & mask)).1)
}

fn evaluate_binary(operation: Binary, value_type: ValueType, a: BigInt, b: BigInt) -> BigInt {
    use Binary::*;
    let width = usize::from(value_type.bits());
    let amount = || wrap_to_bits(b.clone(), Unsigned(8)).to::<usize>() % width;
    let rotate = |left: usize| {
        let bits = to_bigint(wrap_to_bits(a.clone(), value_type), Unsigned(256));
        (&bits << left) | (bits >> (width - left))
    };
    let overflows = |exact: BigInt| {
        (to_bigint(wrap_to_bits(exact.clone(), value_type), value_type) != exact).into()
    };
    match operation {
        Div if b == BigInt::ZERO => (if a < b { 1 } else { -1 }).into(),
        Rem if b == BigInt::ZERO => a,
        DivOverflows if b == BigInt::ZERO => b,
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => a / b,
        Rem => a % b,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl | Shr if b < BigInt::ZERO || b >= width.into() => {
            if operation == Shl {
                BigInt::ZERO
            } else {
                a >> width
            }
        }
        Shl | WrappingShl => &a << amount(),
        Shr | WrappingShr => &a >> amount(),
        RotateLeft => rotate(amount()),
        RotateRight => rotate(width - amount()),
        Min => a.min(b),
        Max => a.max(b),
        Eq => (a == b).into(),
        Ne => (a != b).into(),
        Lt => (a < b).into(),
        Le => (a <= b).into(),
        Gt => (a > b).into(),
        Ge => (a >= b).into(),
        AddOverflows => overflows(a + b),
        SubOverflows => overflows(a - b),
        MulOverflows => overflows(a * b),
        DivOverflows => overflows(a / b),
        _ => unreachable!(),
    }
}

/// Returns a random value. Half are edge cases: powers of two, runs of ones, or small magnitudes.
pub fn edge_case_value(rng: &mut StdRng, value_type: ValueType) -> U256 {
    let width = usize::from(value_type.bits());
    let random = U256::from_limbs(rng.random()) >> (256 - width);
    let power = U256::ONE
        << *[0, width - 1, rng.random_range(0..width)]
            .choose(rng)
            .unwrap();
    let bits = match rng.random_range(0..6) {
        0 => power,
        1 => power - U256::ONE,
        2 => random >> rng.random_range(0..width),
        _ => random,
    };
    (if rng.random() { !bits } else { bits }) & U256::MAX >> (256 - width)
}

/// A program value and its expected rows.
#[derive(Clone)]
pub struct OracleValue<'b> {
    pub value: Value<'b>,
    rows: Vec<U256>,
    label: String,
    /// Whether any operation reads the value. Clones share the flag.
    is_read: Rc<Cell<bool>>,
}

impl<'b> OracleValue<'b> {
    fn new(value: Value<'b>, rows: Vec<U256>, label: String) -> Self {
        let is_read = Rc::default();
        Self {
            value,
            rows,
            label,
            is_read,
        }
    }

    fn derive(
        value: Value<'b>,
        label: String,
        operands: &[&Self],
        function: impl Fn(&[BigInt]) -> BigInt,
    ) -> Self {
        let height = operands
            .iter()
            .map(|operand| operand.rows.len())
            .find(|&len| len != 1);
        let row = |row: usize| {
            let operand =
                |it: &&Self| to_bigint(it.rows[row % it.rows.len()], it.value.value_type());
            wrap_to_bits(
                function(&operands.iter().map(operand).collect::<Vec<_>>()),
                value.value_type(),
            )
        };
        let rows = (0..height.unwrap_or(1)).map(row).collect();
        operands
            .iter()
            .for_each(|operand| operand.is_read.set(true));
        Self::new(value, rows, label)
    }

    pub fn constant(builder: &'b Builder, bits: U256, value_type: ValueType) -> Self {
        let value = builder.constant_of(bits, value_type).unwrap();
        Self::derive(value, format!("{bits:#x}"), &[], |_| {
            to_bigint(bits, value_type)
        })
    }

    pub fn unary(&self, operation: Unary) -> Option<Self> {
        let value = self.value.unary(operation).ok()?;
        Some(Self::derive(
            value,
            format!("{operation:?}"),
            &[self],
            |x| match operation {
                Unary::Neg => -&x[0],
                Unary::Not => !&x[0],
                _ => x[0].magnitude().clone().into(),
            },
        ))
    }

    pub fn binary(&self, operation: Binary, other: &Self) -> Option<Self> {
        let value = self.value.binary(operation, other.value).ok()?;
        let label = format!("{operation:?}({:.40}, {:.40})", self.label, other.label);
        let function = |x: &[BigInt]| {
            evaluate_binary(
                operation,
                self.value.value_type(),
                x[0].clone(),
                x[1].clone(),
            )
        };
        Some(Self::derive(value, label, &[self, other], function))
    }

    pub fn select(&self, if_true: &Self, if_false: &Self) -> Option<Self> {
        let value = self.value.select(if_true.value, if_false.value).ok()?;
        let function = |x: &[BigInt]| x[if x[0] == BigInt::ZERO { 2 } else { 1 }].clone();
        Some(Self::derive(
            value,
            "Select".into(),
            &[self, if_true, if_false],
            function,
        ))
    }

    pub fn cast(&self, value_type: ValueType) -> Option<Self> {
        let value = self.value.cast(value_type).ok()?;
        Some(Self::derive(value, "Cast".into(), &[self], |x| {
            x[0].clone()
        }))
    }

    pub fn reduce(&self, reduction: Reduction) -> Option<Self> {
        let value = self.value.reduce(reduction).ok()?;
        self.is_read.set(true);
        let numbers = || {
            self.rows
                .iter()
                .map(|&bits| to_bigint(bits, value.value_type()))
        };
        Some(Self::derive(
            value,
            format!("{reduction:?}"),
            &[],
            |_| match reduction {
                Reduction::Sum => numbers().sum(),
                Reduction::Min => numbers().min().unwrap(),
                _ => numbers().max().unwrap(),
            },
        ))
    }

    /// Applies each binary operation that accepts the types of `self` and `other`.
    pub fn all_binary_operations(&self, other: &Self) -> Vec<Self> {
        BINARY_OPERATIONS
            .iter()
            .filter_map(|&operation| self.binary(operation, other))
            .collect()
    }

    /// Applies each binary and unary operation, two casts and a selection.
    pub fn all_row_operations(&self, other: &Self) -> Vec<Self> {
        let mut all = self.all_binary_operations(other);
        all.extend(
            UNARY_OPERATIONS
                .iter()
                .filter_map(|&operation| self.unary(operation)),
        );
        all.extend(
            [Unsigned(8), Signed(16)]
                .iter()
                .filter_map(|&to| self.cast(to)),
        );
        all.extend(self.binary(Binary::Lt, other).unwrap().select(other, self));
        all
    }
}

/// A program with its inputs and expected outputs.
pub struct TestCase {
    pub program: Program,
    pub inputs: Vec<ClearColumn>,
    pub expected: Vec<ClearColumn>,
}

impl TestCase {
    /// Builds a program with `outputs`, which receives one input value per element of `columns`.
    pub fn new(
        columns: Vec<(ValueType, Vec<U256>)>,
        outputs: impl for<'b> FnOnce(&'b Builder, Vec<OracleValue<'b>>) -> Vec<OracleValue<'b>>,
    ) -> Self {
        let builder = Builder::new();
        let input = |(index, (value_type, rows)): (_, (_, Vec<_>))| {
            let label = format!("{value_type}#{index}");
            let column = ClearColumn::from_bits(&label, value_type, rows.clone()).unwrap();
            let value = builder.input_of(&label, value_type).unwrap();
            (column, OracleValue::new(value, rows, label))
        };
        let (inputs, values) = columns.into_iter().enumerate().map(input).unzip();
        let output = |OracleValue {
                          value, rows, label, ..
                      }| {
            builder.output(&label, value);
            ClearColumn::from_bits(label, value.value_type(), rows).unwrap()
        };
        let expected = outputs(&builder, values).into_iter().map(output).collect();
        Self {
            program: builder.finish().unwrap(),
            inputs,
            expected,
        }
    }

    /// Builds a chain of `length` random operations on columns, single values and constants of `types`.
    /// Every operation contributes to an output.
    pub fn random(rng: &mut StdRng, types: &[ValueType], rows: usize, length: usize) -> Self {
        let heights = [rows, rows, 1];
        let shapes = types
            .iter()
            .chain(&[Bool])
            .flat_map(|&it| heights.map(|height| (it, height)));
        let columns = shapes
            .map(|(value_type, height)| random_column(rng, value_type, height))
            .collect();
        Self::new(columns, |builder, mut values| {
            let end = values.len() + length;
            while values.len() < end {
                let recent = values[values.len() - 3..].choose(rng).unwrap().clone();
                let value_type = recent.value.value_type();
                let constant =
                    OracleValue::constant(builder, edge_case_value(rng, value_type), value_type);
                let [arbitrary, flag] = [(); 2].map(|()| values.choose(rng).unwrap());
                let other = if rng.random_ratio(1, 10) {
                    &constant
                } else {
                    arbitrary
                };
                let (left, right) = if rng.random() {
                    (&recent, other)
                } else {
                    (other, &recent)
                };
                let result = match rng.random_range(0..40) {
                    0 => arbitrary.unary(*UNARY_OPERATIONS.choose(rng).unwrap()),
                    1 => left.cast(*types.choose(rng).unwrap()),
                    2 => left.reduce(*REDUCTIONS.choose(rng).unwrap()),
                    3..16 => flag.select(left, right),
                    16..22 => left.binary(*BINARY_OPERATIONS[..3].choose(rng).unwrap(), right),
                    _ => left.binary(*BINARY_OPERATIONS.choose(rng).unwrap(), right),
                };
                values.extend(result);
            }
            // Values that are not outputs exercise deferred carries and accumulated noise.
            let mut outputs = values.split_off(end - length);
            outputs.retain(|result| !result.is_read.get() || rng.random_ratio(1, 5));
            outputs
        })
    }

    pub fn with_style(self, style: Style) -> Self {
        Self {
            program: self.program.with_style(style),
            ..self
        }
    }

    #[track_caller]
    pub fn assert_outputs(&self, outputs: &[ClearColumn]) {
        assert_eq!(outputs.len(), self.expected.len());
        for (actual, expected) in outputs.iter().zip(&self.expected) {
            let mismatch = actual
                .bits()
                .iter()
                .zip(expected.bits())
                .position(|(a, b)| a != b);
            assert!(
                actual == expected,
                "output {} differs in row {mismatch:?}",
                expected.name()
            );
        }
    }

    /// Simulates both styles, and checks their outputs.
    #[track_caller]
    pub fn assert_simulation(mut self) {
        for style in STYLES {
            self = self.with_style(style);
            self.assert_outputs(&self.program.simulate(&self.inputs).unwrap().outputs);
        }
    }
}

pub fn random_column(
    rng: &mut StdRng,
    value_type: ValueType,
    rows: usize,
) -> (ValueType, Vec<U256>) {
    (
        value_type,
        (0..rows)
            .map(|_| edge_case_value(rng, value_type))
            .collect(),
    )
}
