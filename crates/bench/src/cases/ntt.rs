//! NTT and low-degree extension (LDE) cases.

use cyclotome::Buffer;
use cyclotome::runtime::zeroed_vec;
use cyclotome::zk::field::{Field, PrimeField};
use cyclotome::zk::{
    DeviceField, Domain, HostMatrix, HostMatrixMut, Lde, Matrix, Ntt, Shape, host,
};

use crate::data::{check_available_memory, download, generate_random_elements};
use crate::error::Result;
use crate::measurement::{Measurement, WorkPerRun};
use crate::oracle::{PolynomialBatch, Representation, Residue, are_same_polynomials};
use crate::timer::{Clock, Timer, Timing};
use crate::workload::{DataLocation, TransformCase, TransformKind};

pub fn measure_transform<F: DeviceField>(
    case: TransformCase,
    timer: &mut Timer,
) -> Result<Measurement> {
    let (blowup, shift) = match case.kind {
        TransformKind::Ntt { coset: false, .. } => (1, F::Base::ONE),
        TransformKind::Ntt { coset: true, .. } => (1, F::Base::GENERATOR),
        TransformKind::Lde { blowup } => (blowup, F::Base::GENERATOR),
    };
    let element_count = case.size.element_count() * blowup;
    check_available_memory(
        &case.location.storage_device(&timer.device),
        case.size.element_count() as u128 + element_count as u128,
        size_of::<F>(),
    )?;
    let domain = Domain::new(case.size.height * blowup)?.with_shift(shift)?;

    let input = generate_random_elements::<F>(case.size.element_count());
    let (timing, output) = match case.location {
        DataLocation::Device => time_in_device_memory(case, &domain, &input, timer)?,
        DataLocation::Host => time_in_host_memory(case, &domain, &input, timer)?,
    };

    let evaluations = |shift| Representation::Evaluations {
        shift: Residue::from_element(shift),
    };
    let (input_representation, output_representation) = match case.kind {
        TransformKind::Ntt { inverse: false, .. } => {
            (Representation::Coefficients, evaluations(shift))
        }
        TransformKind::Ntt { inverse: true, .. } => {
            (evaluations(shift), Representation::Coefficients)
        }
        TransformKind::Lde { .. } => (evaluations(F::Base::ONE), evaluations(shift)),
    };
    let to_batch = |elements, order, representation| PolynomialBatch {
        elements,
        width: case.size.width,
        layout: case.layout,
        order,
        representation,
    };
    let is_correct = are_same_polynomials(
        &to_batch(&input, case.input_order, input_representation),
        &to_batch(&output, case.output_order, output_representation),
    );
    let stage_count = case.size.height.ilog2();
    Ok(Measurement {
        timing,
        work: WorkPerRun::Transform {
            element_count,
            stage_count,
        },
        is_correct,
    })
}

/// Returns the shapes of the input and of the output.
fn get_shapes(case: TransformCase, domain_size: usize) -> [Shape; 2] {
    [case.size.height, domain_size].map(|rows| Shape::dense(rows, case.size.width, case.layout))
}

fn time_in_device_memory<F: DeviceField>(
    case: TransformCase,
    domain: &Domain<F::Base>,
    input: &[F],
    timer: &mut Timer,
) -> Result<(Timing, Vec<F>)> {
    let (device, [input_shape, output_shape]) =
        (&timer.device.clone(), get_shapes(case, domain.len()));
    let mut matrix = Matrix::new(Buffer::from_slice(device, input)?, input_shape)?;
    let (timing, output) = match case.kind {
        TransformKind::Ntt { inverse, .. } => {
            let plan = if inverse { Ntt::inverse } else { Ntt::forward };
            let plan = plan(device, domain, case.input_order, case.output_order);
            let mut output = matrix.to_layout(case.layout)?;
            let (timing, ()) = timer.measure(Clock::Device, || Ok(plan.run(&mut matrix)?))?;
            // Each timed run transformed the previous output in place, so the check uses a copy of the input.
            plan.run(&mut output)?;
            (timing, output)
        }
        TransformKind::Lde { .. } => {
            let source_domain = Domain::new(input_shape.rows)?;
            let plan = Lde::new(
                device,
                &source_domain,
                domain,
                case.input_order,
                case.output_order,
            )?;
            let mut output = Matrix::zeroed(device, output_shape)?;
            let (timing, ()) =
                timer.measure(Clock::Device, || Ok(plan.run_into(&matrix, &mut output)?))?;
            (timing, output)
        }
    };
    Ok((timing, download(output.view().elements())?))
}

fn time_in_host_memory<F: DeviceField>(
    case: TransformCase,
    domain: &Domain<F::Base>,
    input: &[F],
    timer: &mut Timer,
) -> Result<(Timing, Vec<F>)> {
    let (group, [input_shape, output_shape]) = (&timer.group, get_shapes(case, domain.len()));
    let (input_order, output_order) = (case.input_order, case.output_order);
    let plan = match case.kind {
        TransformKind::Ntt { inverse: false, .. } => {
            host::Transform::forward(group, domain, input_order, output_order)
        }
        TransformKind::Ntt { inverse: true, .. } => {
            host::Transform::inverse(group, domain, input_order, output_order)
        }
        TransformKind::Lde { .. } => host::Transform::extension(
            group,
            &Domain::new(input_shape.rows)?,
            domain,
            input_order,
            output_order,
        )?,
    };
    let (input, mut output) = (
        HostMatrix::new(input, input_shape)?,
        zeroed_vec(output_shape.span())?,
    );
    let (timing, ()) = timer.measure(Clock::Host, || {
        Ok(plan.run_into(input, HostMatrixMut::new(&mut output, output_shape)?)?)
    })?;
    Ok((timing, output))
}
