//! Plaintext values of the encrypted types, as table cells.

use std::io::Write;

use cyclotome::fhe::ValueType;
use ruint::aliases::U256;

use crate::error::{CliError, Result, quote};
use crate::table::{CellFormat, Integer, IntegerType};

#[derive(Debug, Clone, Copy)]
pub struct TypedValue {
    /// The value in two's complement, with zeros above the bit width of `value_type`.
    pub bits: U256,
    pub value_type: ValueType,
}

/// Returns the name of a type on the command line, where a single block is called `u4`.
fn format_type(value_type: ValueType) -> String {
    match value_type {
        ValueType::Block => "u4".into(),
        _ => value_type.to_string(),
    }
}

pub fn parse_type(name: &str) -> Result<ValueType> {
    match (name, name.parse()) {
        ("u4", _) => Ok(ValueType::Block),
        (_, Ok(value_type)) if value_type != ValueType::Block => Ok(value_type),
        _ => Err(CliError::new(
            format!("{} is not a type", quote(name)),
            "use u4, bool, or uN or iN with N = 8, 16, 32, 64, 128 or 256",
        )),
    }
}

fn is_signed(value_type: ValueType) -> bool {
    matches!(value_type, ValueType::Signed(_))
}

impl TypedValue {
    /// Truncates `bits` to the bit width of `value_type`.
    pub fn from_low_bits(bits: U256, value_type: ValueType) -> Self {
        let bits = bits & (U256::MAX >> (256 - usize::from(value_type.bits())));
        Self { bits, value_type }
    }

    /// Converts `integer`, or fails if it is outside the range of `value_type`.
    pub fn from_integer(integer: Integer, value_type: ValueType) -> Result<Self> {
        let value = Self::from_low_bits(integer.to_twos_complement(), value_type);
        if value.to_integer() == integer {
            return Ok(value);
        }
        let min = Self::min_value(value_type);
        let max = Self::from_low_bits(!min.bits, value_type);
        Err(CliError::new(
            format!("{integer} is outside the type {}", format_type(value_type)),
            format!(
                "use values from {} to {}, or another type",
                min.to_integer(),
                max.to_integer()
            ),
        ))
    }

    fn min_value(value_type: ValueType) -> Self {
        let sign_bit = U256::from(is_signed(value_type)) << (value_type.bits() - 1);
        Self::from_low_bits(sign_bit, value_type)
    }

    fn to_integer(self) -> Integer {
        if (self.bits & Self::min_value(self.value_type).bits).is_zero() {
            Integer::new(false, self.bits)
        } else {
            Integer::new(
                true,
                Self::from_low_bits(self.bits.wrapping_neg(), self.value_type).bits,
            )
        }
    }
}

impl CellFormat for TypedValue {
    fn get_integer_type(row: &[Self]) -> IntegerType {
        let has_signed_column = row.iter().any(|value| is_signed(value.value_type));
        // An unsigned column needs one more bit in a signed type.
        let required_bits = |value: &Self| {
            u32::from(value.value_type.bits())
                + u32::from(has_signed_column && !is_signed(value.value_type))
        };
        let bit_width = row.iter().map(required_bits).max().unwrap_or(0);
        IntegerType {
            bit_width,
            is_signed: has_signed_column,
        }
    }

    fn append_text(self, text: &mut Vec<u8>) {
        let result = match self.value_type {
            ValueType::Bool => write!(text, "{}", self.bits.bit(0)),
            _ => write!(text, "{}", self.to_integer()),
        };
        result.expect("writing to a `Vec` cannot fail");
    }

    fn low_bits(self) -> u64 {
        self.to_integer().to_twos_complement().wrapping_to()
    }
}
