//! The parser of case ids.

use std::str::FromStr;

use cyclotome::fhe::ValueType;
use cyclotome::fhe::integer::Style;
use cyclotome::runtime::Layout;
use cyclotome::zk::{FieldId, Order};

use crate::error::{Error, Result};
use crate::workload::{
    DataLocation, IdComponent, IntegerCase, MIN_KECCAK_ROWS, MatrixSize, TransformCase,
    TransformKind, Workload,
};

/// The syntax of case ids, as help text.
pub const ID_SYNTAX: &str = "\
Case ids (F is a field, OP is sum or product, SET is a parameter set):
  ntt/F/LxC[/OPTION...]       forward NTT of C columns of 2^L elements
  lde/F/LxC[/OPTION...]       low-degree extension to a coset of twice the size
  reduce/OP/F/SxL[/host]      reduction of S segments of 2^L elements each
  scan/OP/F/L                 inclusive scan of 2^L elements
  elementwise/OP/F/L          element-wise sum or product of two vectors of 2^L elements
  merkle/F/LxC                Poseidon2 tree over 2^L rows of C; F is goldilocks, babybear or koalabear
  prove/keccak-babybear/L     Plonky3 proof of a trace of 2^L rows, for L >= 5
  transfer/DIRECTION[/L]      2^L bytes (default 1 GiB); DIRECTION is upload, download or copy
  keyswitch/SET/B[/host]      keyswitch of B ciphertexts, in device or in host memory
  bootstrap/SET/B[/host]      keyswitch and bootstrap of B ciphertexts
  carry/SET/B[/host]          only the transfers of a keyswitch: input upload and output download
  integer/NAME/T/R[/MODE...]  operation NAME on R rows of the integer type T

OPTION is nn, nr, rn or rr (natural or bit-reversed input and output; default nr, and nn for stark252),
rows (row-major), inverse or coset (ntt only), xB (lde only: blowup factor B), or host.
All selected devices share the host cases; the first device runs all others.

NAME is add, sub, mul, div, rem, overflowing-add, overflowing-sub, overflowing-mul, neg, abs, and,
or, xor, shl, shr, rotate, eq, gt, min, max, select, sum or transfer.
MODE is clear (a plaintext second operand), shallow or frugal (the circuit style), or a SET.";

/// A benchmark case, parsed from an id with the syntax [`ID_SYNTAX`].
#[derive(Debug, Clone, PartialEq)]
pub struct Case {
    id: String,
    pub(crate) workload: Workload,
}

impl Case {
    /// Returns the id that the case was parsed from.
    pub fn id(&self) -> &str {
        &self.id
    }
}

impl FromStr for Case {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        let workload = parse_workload(id).ok_or_else(|| Error::InvalidId(id.into()))?;
        Ok(Self {
            id: id.into(),
            workload,
        })
    }
}

fn parse_workload(id: &str) -> Option<Workload> {
    let components: Vec<_> = id.split('/').collect();
    Some(match components[..] {
        [
            workload_name @ ("ntt" | "lde"),
            field,
            size,
            ref options @ ..,
        ] => {
            let (log_height, width) = size.split_once('x')?;
            let (field, size) = (field.parse().ok()?, parse_size(log_height, width)?);
            Workload::Transform(field, parse_transform(workload_name, field, size, options)?)
        }
        ["reduce", operation, field, size, ref options @ ..] => {
            let (width, log_height) = size.split_once('x')?;
            Workload::Reduce(
                field.parse().ok()?,
                IdComponent::from_name(operation)?,
                parse_size(log_height, width)?,
                parse_location(options)?,
            )
        }
        ["scan", operation, field, log_length] => Workload::Scan(
            field.parse().ok()?,
            IdComponent::from_name(operation)?,
            parse_log_size(log_length)?,
        ),
        ["elementwise", operation, field, log_length] => Workload::Elementwise(
            field.parse().ok()?,
            IdComponent::from_name(operation)?,
            parse_log_size(log_length)?,
        ),
        ["merkle", field, size] => {
            let (log_height, width) = size.split_once('x')?;
            Workload::Merkle(
                IdComponent::from_name(field)?,
                parse_size(log_height, width)?,
            )
        }
        ["prove", "keccak-babybear", log_height] => Workload::KeccakProof(
            parse_log_size(log_height).filter(|&row_count| row_count >= MIN_KECCAK_ROWS)?,
        ),
        ["transfer", direction] => Workload::Transfer(IdComponent::from_name(direction)?, 1 << 30),
        ["transfer", direction, log_bytes] => Workload::Transfer(
            IdComponent::from_name(direction)?,
            parse_log_size(log_bytes)?,
        ),
        [
            "integer",
            operation,
            value_type,
            row_count,
            ref options @ ..,
        ] => Workload::Integer(parse_integer_case(
            operation, value_type, row_count, options,
        )?),
        [operation, parameter_set, batch_size, ref options @ ..] => Workload::Lwe(
            parameter_set.parse().ok()?,
            IdComponent::from_name(operation)?,
            parse_positive(batch_size)?,
            parse_location(options)?,
        ),
        _ => return None,
    })
}

fn parse_location(options: &[&str]) -> Option<DataLocation> {
    match options {
        [] => Some(DataLocation::Device),
        ["host"] => Some(DataLocation::Host),
        _ => None,
    }
}

fn parse_size(log_height: &str, width: &str) -> Option<MatrixSize> {
    let (height, width) = (parse_log_size(log_height)?, parse_positive(width)?);
    height
        .checked_mul(width)
        .map(|_| MatrixSize { height, width })
}

fn parse_transform(
    workload_name: &str,
    field: FieldId,
    size: MatrixSize,
    options: &[&str],
) -> Option<TransformCase> {
    use Order::{BitReversed, Natural};
    let mut kind = match workload_name {
        "ntt" => TransformKind::Ntt {
            inverse: false,
            coset: false,
        },
        _ => TransformKind::Lde { blowup: 2 },
    };
    let (mut layout, mut location) = (Layout::ColumnMajor, DataLocation::Device);
    // The default output order is that of the libraries commonly used with the field.
    let mut orders = match field {
        FieldId::Stark252 => (Natural, Natural),
        _ => (Natural, BitReversed),
    };
    for &option in options {
        match (option, &mut kind) {
            ("nn", _) => orders = (Natural, Natural),
            ("nr", _) => orders = (Natural, BitReversed),
            ("rn", _) => orders = (BitReversed, Natural),
            ("rr", _) => orders = (BitReversed, BitReversed),
            ("rows", _) => layout = Layout::RowMajor,
            ("host", _) => location = DataLocation::Host,
            ("inverse", TransformKind::Ntt { inverse, .. }) => *inverse = true,
            ("coset", TransformKind::Ntt { coset, .. }) => *coset = true,
            (_, TransformKind::Lde { blowup }) => {
                *blowup = parse_positive(option.strip_prefix('x')?)?;
                size.element_count().checked_mul(*blowup)?;
            }
            _ => return None,
        }
    }
    let (input_order, output_order) = orders;
    Some(TransformCase {
        kind,
        size,
        layout,
        input_order,
        output_order,
        location,
    })
}

fn parse_integer_case(
    operation: &str,
    value_type: &str,
    row_count: &str,
    options: &[&str],
) -> Option<IntegerCase> {
    let is_integer = |parsed: &_| matches!(parsed, ValueType::Unsigned(_) | ValueType::Signed(_));
    let mut case = IntegerCase {
        operation: IdComponent::from_name(operation)?,
        value_type: value_type.parse().ok().filter(is_integer)?,
        row_count: parse_positive(row_count)?,
        has_clear_operand: false,
        style: Style::Auto,
        parameters: None,
    };
    for &option in options {
        match option {
            "clear" => case.has_clear_operand = true,
            "shallow" => case.style = Style::Shallow,
            "frugal" => case.style = Style::Frugal,
            parameter_set => case.parameters = Some(parameter_set.parse().ok()?),
        }
    }
    Some(case)
}

fn parse_positive(text: &str) -> Option<usize> {
    text.parse().ok().filter(|&number| number > 0)
}

/// Parses a base-2 logarithm and returns the size.
fn parse_log_size(text: &str) -> Option<usize> {
    1_usize.checked_shl(text.parse().ok()?)
}
