//! The `--field` option, and field elements as table cells.

use std::marker::PhantomData;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cyclotome::zk::FieldId;
use cyclotome::zk::field::PrimeField;
use ruint::aliases::U256;

use crate::error::{CliError, Result, format_count};
use crate::table::{CellFormat, CellParser, Integer, IntegerType, append_decimal};

#[derive(clap::Args)]
pub struct FieldOption {
    /// The field. The coefficients of an extension element are adjacent columns, lowest degree first
    #[arg(long = "field", value_name = "F", ignore_case = true, value_parser = create_field_parser())]
    pub id: FieldId,
}

fn create_field_parser() -> impl TypedValueParser<Value = FieldId> {
    PossibleValuesParser::new(FieldId::ALL.iter().map(|id| id.name()))
        .try_map(|name| name.to_ascii_lowercase().parse::<FieldId>())
}

/// Parses cells as coefficients, in the prime field `P`, of elements of `field`.
pub struct CoefficientParser<P> {
    field: FieldId,
    prime_field: PhantomData<P>,
}

impl<P> CoefficientParser<P> {
    pub fn new(field: FieldId) -> Self {
        Self {
            field,
            prime_field: PhantomData,
        }
    }
}

impl<P: PrimeField> CellParser for CoefficientParser<P> {
    type Value = P;

    fn set_columns(&mut self, _: Option<&[String]>, width: usize) -> Result<()> {
        let (field, degree) = (self.field, self.field.degree());
        if width.is_multiple_of(degree) {
            return Ok(());
        }
        let columns = format_count(width, "column");
        Err(CliError::new(
            format!("expected a multiple of {degree} columns for {field}, got {columns}"),
            "put an element's coefficients in adjacent columns, lowest degree first, or check --field",
        ))
    }

    #[inline(always)]
    fn convert_integer(&self, _: usize, integer: Integer) -> Result<P> {
        convert_to_element(integer)
    }
}

/// Converts an integer with a magnitude below the modulus p. A negative integer -x maps to p - x.
#[inline]
pub fn convert_to_element<P: PrimeField>(integer: Integer) -> Result<P> {
    match P::from_limbs(integer.magnitude.into_limbs()) {
        Some(element) if integer.is_negative => Ok(-element),
        Some(element) => Ok(element),
        None => Err(CliError::new(
            format!("{integer} is outside the field {}", P::NAME),
            format!(
                "check --field, or reduce the values modulo {}",
                U256::from_limbs(P::MODULUS)
            ),
        )),
    }
}

impl<P: PrimeField> CellFormat for P {
    fn get_integer_type(_: &[P]) -> IntegerType {
        IntegerType {
            bit_width: U256::from_limbs(P::MODULUS).bit_len() as u32,
            is_signed: false,
        }
    }

    #[inline]
    fn append_text(self, text: &mut Vec<u8>) {
        append_decimal(text, U256::from_limbs(self.to_limbs()));
    }

    #[inline]
    fn low_bits(self) -> u64 {
        self.to_limbs()[0]
    }
}
