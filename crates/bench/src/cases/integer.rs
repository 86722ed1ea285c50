//! Encrypted integer cases. The check decrypts every output and compares it with plaintext arithmetic.

use cyclotome::fhe;
use cyclotome::fhe::integer::{Binary, Builder, ClearColumn, Program, Reduction, Unary, Value};
use ruint::aliases::U256;

use super::integer_oracle::{compute_expected_column, truncate};
use super::keys::Keys;
use crate::data::check_available_memory;
use crate::error::Result;
use crate::measurement::{Measurement, WorkPerRun};
use crate::timer::{Clock, Timer};
use crate::workload::{IntegerCase, IntegerOperation};

const COLUMN_NAMES: [&str; 3] = ["a", "b", "c"];
/// The bit pattern of plaintext operands. A random operand could be trivial, such as a divisor of 1.
const CLEAR_OPERAND_PATTERN: U256 = U256::from_limbs([0x9e37_79b9_7f4a_7c15; 4]);

pub fn measure_program(case: &IntegerCase, keys: &Keys, timer: &mut Timer) -> Result<Measurement> {
    let (value_type, row_count) = (case.value_type, case.row_count);
    let value_bytes = keys.ciphertext_bytes() * value_type.blocks(&keys.parameters());
    check_available_memory(&timer.device, 5 * row_count as u128, value_bytes)?;
    let rows = generate_rows(case);
    let program = build_program(case)?;

    let mut inputs = Vec::new();
    for (index, name) in COLUMN_NAMES.into_iter().enumerate() {
        if program.inputs().any(|input| input.0 == name) {
            let values = rows.iter().map(|row| row[index]).collect();
            let clear_column = ClearColumn::from_bits(name, value_type, values)?;
            let mut column = keys.client.encrypt_column(&clear_column)?;
            column.ciphertexts = column.ciphertexts.to_device(&timer.device)?;
            inputs.push(column);
        }
    }
    let cost = program.cost(row_count)?;
    let (timing, outputs) =
        timer.measure(Clock::Host, || Ok(program.run(&keys.server, &inputs)?))?;

    let mut is_correct = true;
    for (index, output) in outputs.iter().enumerate() {
        let expected = compute_expected_column(case, &rows, index);
        let expected = expected
            .into_iter()
            .map(|bits| truncate(bits, output.value_type));
        is_correct &= match keys.client.decrypt_column(output) {
            Err(fhe::Error::Undecryptable { .. }) => false,
            decrypted => decrypted?.bits().iter().copied().eq(expected),
        };
    }
    Ok(Measurement {
        timing,
        work: WorkPerRun::Rows { row_count, cost },
        is_correct,
    })
}

/// Returns the number of high bits that are zero in the second operand. A divisor has half the width,
/// so that the quotient is nontrivial. A shift amount is below twice the width, so that half are in range.
fn get_operand_leading_zeros(case: &IntegerCase) -> u16 {
    let width = case.value_type.bits();
    match case.operation {
        IntegerOperation::Div | IntegerOperation::Rem => width / 2,
        IntegerOperation::Shl | IntegerOperation::Shr => width - width.ilog2() as u16 - 1,
        _ => 0,
    }
}

/// Returns the second operand, if it is a plaintext constant.
fn get_clear_operand(case: &IntegerCase) -> Option<U256> {
    case.has_clear_operand.then(|| match case.operation {
        IntegerOperation::Shl | IntegerOperation::Shr | IntegerOperation::Rotate => U256::from(3),
        _ => {
            CLEAR_OPERAND_PATTERN
                >> (256 - case.value_type.bits() + get_operand_leading_zeros(case))
        }
    })
}

/// Generates the nonzero operands `[a, b, c]` of each row.
fn generate_rows(case: &IntegerCase) -> Vec<[U256; 3]> {
    let sample = |leading_zeros: u16| {
        let bits = truncate(U256::from_limbs(rand::random()), case.value_type);
        (bits >> leading_zeros).max(U256::ONE)
    };
    let sample_b =
        || get_clear_operand(case).unwrap_or_else(|| sample(get_operand_leading_zeros(case)));
    (0..case.row_count)
        .map(|_| [sample(0), sample_b(), sample(0)])
        .collect()
}

fn build_program(case: &IntegerCase) -> Result<Program> {
    let builder = Builder::new();
    for (name, output) in COLUMN_NAMES.into_iter().zip(build_outputs(case, &builder)?) {
        builder.output(name, output);
    }
    Ok(builder.finish()?.with_style(case.style))
}

fn build_outputs<'b>(case: &IntegerCase, builder: &'b Builder) -> fhe::Result<Vec<Value<'b>>> {
    use IntegerOperation::*;
    let operand = |index: usize| match get_clear_operand(case) {
        Some(bits) if index == 1 => builder.constant_of(bits, case.value_type),
        _ => builder.input_of(COLUMN_NAMES[index], case.value_type),
    };
    let a = operand(0)?;
    let binary = |operation| a.binary(operation, operand(1)?);
    let zero = builder.constant_of(U256::ZERO, case.value_type)?;
    let with_overflow_flag = |operation, flag| Ok(vec![binary(operation)?, binary(flag)?]);
    Ok(vec![match case.operation {
        Add => binary(Binary::Add),
        Sub => binary(Binary::Sub),
        Mul => binary(Binary::Mul),
        Div => binary(Binary::Div),
        Rem => binary(Binary::Rem),
        OverflowingAdd => return with_overflow_flag(Binary::Add, Binary::AddOverflows),
        OverflowingSub => return with_overflow_flag(Binary::Sub, Binary::SubOverflows),
        OverflowingMul => return with_overflow_flag(Binary::Mul, Binary::MulOverflows),
        Neg => a.unary(Unary::Neg),
        Abs => a.unary(Unary::Abs),
        And => binary(Binary::And),
        Or => binary(Binary::Or),
        Xor => binary(Binary::Xor),
        Shl => binary(Binary::Shl),
        Shr => binary(Binary::Shr),
        Rotate => binary(Binary::RotateLeft),
        Eq => binary(Binary::Eq),
        Gt => binary(Binary::Gt),
        Min => binary(Binary::Min),
        Max => binary(Binary::Max),
        Select => {
            let one = builder.constant_of(U256::ONE, case.value_type)?;
            let is_odd = operand(2)?
                .binary(Binary::And, one)?
                .binary(Binary::Eq, one)?;
            is_odd.select(a, operand(1)?)
        }
        Sum => a.reduce(Reduction::Sum),
        Transfer => {
            let amount = binary(Binary::Ge)?.select(operand(1)?, zero)?;
            return Ok(vec![
                a.binary(Binary::Sub, amount)?,
                operand(2)?.binary(Binary::Add, amount)?,
            ]);
        }
    }?])
}

#[cfg(test)]
mod tests {
    use cyclotome::fhe::ValueType;
    use cyclotome::fhe::integer::Style;

    use super::*;
    use crate::workload::IdComponent;

    #[test]
    fn every_program_agrees_with_the_oracle_in_simulation() {
        for &(name, operation) in IntegerOperation::VARIANTS {
            for (value_type, has_clear_operand) in [
                (ValueType::Signed(8), false),
                (ValueType::Unsigned(16), false),
                (ValueType::Signed(16), true),
            ] {
                if operation == IntegerOperation::Abs && value_type == ValueType::Unsigned(16) {
                    continue;
                }
                let case = IntegerCase {
                    operation,
                    value_type,
                    row_count: 16,
                    has_clear_operand,
                    style: Style::Auto,
                    parameters: None,
                };
                let (rows, program) = (generate_rows(&case), build_program(&case).unwrap());
                let inputs = [0, 1, 2].map(|index| {
                    let values = rows.iter().map(|row| row[index]).collect();
                    ClearColumn::from_bits(COLUMN_NAMES[index], value_type, values).unwrap()
                });
                for (index, output) in program
                    .simulate(&inputs)
                    .unwrap()
                    .outputs
                    .iter()
                    .enumerate()
                {
                    let expected: Vec<_> = compute_expected_column(&case, &rows, index)
                        .into_iter()
                        .map(|bits| truncate(bits, output.value_type()))
                        .collect();
                    assert_eq!(output.bits(), expected, "{name} on {value_type}: {rows:?}");
                }
            }
        }
    }
}
