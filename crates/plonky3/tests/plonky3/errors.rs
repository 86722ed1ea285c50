//! Invalid parameters and statements, insufficient memory, and device failures.

use crate::airs::Recurrence;
use crate::proofs::{DefaultSuite, fri_parameters};
use crate::to_json;
use cyclotome_plonky3::{Builder, Device, Error, Prover, Result};
use cyclotome_runtime::testing::{Call, emulator, probed_emulator};
use p3_air::{
    Air, AirBuilder, BaseAir, BoundaryEnd, BoundaryPublic, ExtensionBuilder, WindowAccess,
};
use p3_baby_bear::BabyBear;
use p3_field::PrimeCharacteristicRing;
use p3_fri::FriParameters;
use p3_matrix::dense::RowMajorMatrix;

fn new_prover(device: &Device, log_final_poly_len: usize) -> Result<Prover<DefaultSuite>> {
    Ok(Builder::without_hiding(
        DefaultSuite::default(),
        fri_parameters(1, 1, log_final_poly_len),
    )
    .build(device)?
    .0)
}

#[test]
fn parameters_out_of_range_are_rejected_by_name() {
    let cases = [
        ("log_blowup", fri_parameters(0, 1, 0)),
        ("log_blowup", fri_parameters(usize::MAX, 1, 0)),
        ("max_log_arity", fri_parameters(1, 0, 0)),
        ("log_final_poly_len", fri_parameters(1, 1, 64)),
        (
            "num_queries",
            FriParameters {
                num_queries: 0,
                ..fri_parameters(1, 1, 0)
            },
        ),
        (
            "query_proof_of_work_bits",
            FriParameters {
                query_proof_of_work_bits: 31,
                ..fri_parameters(1, 1, 0)
            },
        ),
    ];
    for (expected, fri) in cases {
        let error = Builder::without_hiding(DefaultSuite::default(), fri)
            .build(&Device::cpu())
            .err();
        assert!(
            matches!(error, Some(Error::Parameter { name, .. }) if name == expected),
            "{error:?}"
        );
    }
}

#[test]
fn statements_that_mismatch_the_air_are_rejected() -> Result<()> {
    let (prover, air) = (new_prover(&Device::cpu(), 2)?, Recurrence::fibonacci(8));
    let zero_trace =
        |rows: usize, width: usize| RowMajorMatrix::new(vec![BabyBear::ZERO; rows * width], width);
    let public_values = [BabyBear::ZERO; 3];
    let error_message = |air: Recurrence, trace, public_values: &[_]| {
        prover
            .prove(&air, &trace, public_values)
            .err()
            .unwrap()
            .to_string()
    };
    assert!(error_message(air, zero_trace(8, 3), &public_values).contains("width of the trace"));
    assert!(error_message(air, zero_trace(8, 2), &public_values[1..]).contains("public values"));
    assert!(error_message(air, zero_trace(12, 2), &public_values).contains("power of two"));
    assert!(error_message(air, zero_trace(0, 2), &public_values).contains("power of two"));
    assert!(error_message(air, zero_trace(4, 2), &public_values).contains("final polynomial"));
    assert!(
        error_message(
            Recurrence {
                periods: &[16],
                ..air
            },
            zero_trace(8, 2),
            &public_values
        )
        .contains("periodic column 0")
    );
    assert!(
        error_message(
            Recurrence {
                preprocessed_rows: 1,
                ..air
            },
            zero_trace(16, 2),
            &public_values
        )
        .contains("number of rows")
    );
    assert!(
        error_message(
            Recurrence {
                degree: 1 << 30,
                ..air
            },
            zero_trace(8, 2),
            &public_values
        )
        .contains("too large")
    );
    assert!(
        prover
            .prepare(&air, 8)?
            .prove(&zero_trace(16, 2), &public_values)
            .is_err()
    );
    assert!(prover.prepare(&air, 1 << 27).is_err());
    Ok(())
}

/// An AIR with one feature that the prover does not support.
enum UnsupportedAir {
    ExtensionConstraint,
    BooleanTrace,
    BoundaryIo,
}

impl<F> BaseAir<F> for UnsupportedAir {
    fn width(&self) -> usize {
        1
    }

    fn assumes_boolean_trace(&self) -> bool {
        matches!(self, Self::BooleanTrace)
    }

    fn public_boundary_io(&self) -> &[BoundaryPublic] {
        match self {
            Self::BoundaryIo => const { &[BoundaryPublic::new(0, BoundaryEnd::First, 0)] },
            _ => &[],
        }
    }
}

impl<AB: ExtensionBuilder> Air<AB> for UnsupportedAir {
    fn eval(&self, builder: &mut AB) {
        let cell: AB::Expr = AirBuilder::main(builder).current_slice()[0].into();
        match self {
            Self::ExtensionConstraint => builder.assert_zero_ext(AB::ExprEF::from(cell)),
            Self::BooleanTrace | Self::BoundaryIo => builder.assert_zero(cell),
        }
    }
}

#[test]
fn unsupported_airs_are_rejected() -> Result<()> {
    for air in [
        UnsupportedAir::ExtensionConstraint,
        UnsupportedAir::BooleanTrace,
        UnsupportedAir::BoundaryIo,
    ] {
        assert!(matches!(
            new_prover(&Device::cpu(), 0)?.prepare(&air, 4),
            Err(Error::Unsupported(_))
        ));
    }
    Ok(())
}

#[test]
fn trace_too_large_reports_sufficient_memory_size() -> Result<()> {
    let air = Recurrence {
        degree: 5,
        ..Recurrence::fibonacci(2048)
    };
    let (trace, public_values) = air.generate_statement();
    let prove = |device: &Device| new_prover(device, 0)?.prove(&air, &trace, &public_values);
    let Err(Error::TraceTooLarge {
        needed, available, ..
    }) = prove(&emulator(100_000))
    else {
        panic!("expected `Error::TraceTooLarge` with 100,000 bytes of device memory");
    };
    assert!(available <= 100_000 && needed < 4 << 20, "{needed}");
    assert_eq!(
        to_json(&prove(&emulator(needed))?),
        to_json(&prove(&Device::cpu())?)
    );
    Ok(())
}

#[test]
fn each_launch_failure_is_an_error_and_leaks_no_device_memory() -> Result<()> {
    let (device, probe) = probed_emulator(1 << 24);
    let builder = Builder::without_hiding(DefaultSuite::default(), fri_parameters(1, 1, 0))
        .ood_proof_of_work_bits(1);
    let air = Recurrence::fibonacci(2);
    let (trace, public_values) = air.generate_statement();
    let prepared = builder.build(&device)?.0.prepare(&air, 2)?;
    let expected = to_json(&prepared.prove(&trace, &public_values)?);
    let baseline_bytes = probe.device_bytes();
    for launch_index in 0.. {
        let (result, has_failed) = probe.fail(Call::Launch, launch_index, || {
            prepared.prove(&trace, &public_values)
        });
        assert_eq!(
            (result.is_err(), probe.device_bytes()),
            (has_failed, baseline_bytes)
        );
        if let Ok(proof) = result {
            assert!(launch_index > 20 && to_json(&proof) == expected);
            break;
        }
    }
    Ok(())
}
