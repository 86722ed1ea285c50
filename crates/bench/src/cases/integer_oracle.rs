//! Plaintext reference results of the integer cases. Values are in two's complement, with zeros above
//! the bit width of their type.

use cyclotome::fhe::ValueType;
use ruint::aliases::{U256, U768};

use crate::workload::{IntegerCase, IntegerOperation};

/// Clears the bits above the width of `value_type`.
pub fn truncate(bits: U256, value_type: ValueType) -> U256 {
    bits & (U256::MAX >> (256 - usize::from(value_type.bits())))
}

/// Returns the expected values of output column `output_index` for the input `rows`, not yet truncated.
pub fn compute_expected_column(
    case: &IntegerCase,
    rows: &[[U256; 3]],
    output_index: usize,
) -> Vec<U256> {
    let values = rows
        .iter()
        .map(|&row| compute_expected_row(case, row)[output_index]);
    if case.operation == IntegerOperation::Sum {
        vec![values.fold(U256::ZERO, U256::wrapping_add)]
    } else {
        values.collect()
    }
}

/// Returns the two outputs of a row. An operation with one output returns it twice, and `Sum` returns
/// the row's term.
fn compute_expected_row(case: &IntegerCase, [a, b, c]: [U256; 3]) -> [U256; 2] {
    use IntegerOperation::*;
    let value_type = case.value_type;
    let width = usize::from(value_type.bits());
    let sign_mask = U256::from(matches!(value_type, ValueType::Signed(_))) << (width - 1);
    let is_negative = |bits: U256| !(bits & sign_mask).is_zero();
    let negate_if =
        |condition: bool, bits: U256| if condition { bits.wrapping_neg() } else { bits };
    let magnitude = |bits: U256| truncate(negate_if(is_negative(bits), bits), value_type);
    // Flipping the sign bit maps the signed order to the unsigned order.
    let sort_key = |bits: &U256| *bits ^ sign_mask;
    // 768 bits hold the signed product of any two 256-bit values.
    let sign_extend = |bits: U256| {
        let wide = U768::from(magnitude(bits));
        if is_negative(bits) {
            wide.wrapping_neg()
        } else {
            wide
        }
    };
    let with_overflow_flag = |operation: fn(U768, U768) -> U768| {
        let exact = operation(sign_extend(a), sign_extend(b));
        let wrapped = truncate(exact.wrapping_to(), value_type);
        [wrapped, U256::from(sign_extend(wrapped) != exact)]
    };
    let shift = b.saturating_to::<usize>().min(width);
    let rotation = b.wrapping_to::<usize>() % width;
    let result = match case.operation {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        Div => negate_if(
            is_negative(a) != is_negative(b),
            magnitude(a) / magnitude(b),
        ),
        Rem => negate_if(is_negative(a), magnitude(a) % magnitude(b)),
        OverflowingAdd => return with_overflow_flag(U768::wrapping_add),
        OverflowingSub => return with_overflow_flag(U768::wrapping_sub),
        OverflowingMul => return with_overflow_flag(U768::wrapping_mul),
        Neg => a.wrapping_neg(),
        Abs => magnitude(a),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << shift,
        Shr => (sign_extend(a) >> shift).wrapping_to(),
        Rotate => (a << rotation) | (a >> (width - rotation)),
        Eq => U256::from(a == b),
        Gt => U256::from(sort_key(&a) > sort_key(&b)),
        Min => std::cmp::min_by_key(a, b, sort_key),
        Max => std::cmp::max_by_key(a, b, sort_key),
        Select if c.bit(0) => a,
        Select => b,
        Sum => a,
        Transfer if sort_key(&a) >= sort_key(&b) => return [a.wrapping_sub(b), c.wrapping_add(b)],
        Transfer => return [a, c],
    };
    [result; 2]
}
