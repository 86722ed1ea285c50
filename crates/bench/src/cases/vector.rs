//! Reduction, scan and element-wise cases.

use cyclotome::Buffer;
use cyclotome::runtime::{self, HostMatrix, MatrixView};
use cyclotome::zk::{self, DeviceField, Scan};
use rayon::prelude::*;

use crate::data::{check_available_memory, download, generate_random_elements};
use crate::error::Result;
use crate::measurement::{Measurement, WorkPerRun};
use crate::oracle::FieldOracle;
use crate::timer::{Clock, Timer};
use crate::workload::{DataLocation, FieldOperation, MatrixSize};

pub fn measure_reduce<F: DeviceField>(
    operation: FieldOperation,
    size: MatrixSize,
    location: DataLocation,
    timer: &mut Timer,
) -> Result<Measurement> {
    check_available_memory(
        &location.storage_device(&timer.device),
        size.element_count() as u128 + size.width as u128,
        size_of::<F>(),
    )?;
    let input = generate_random_elements::<F>(size.element_count());
    let (fold, shape) = (
        operation.into(),
        runtime::Shape::column_major(size.height, size.width),
    );
    let (timing, totals) = match location {
        DataLocation::Device => {
            let buffer = Buffer::from_slice(&timer.device, &input)?;
            let segments = MatrixView::new(buffer.view(), shape)?;
            let mut totals = Buffer::zeroed(&timer.device, size.width)?;
            let (timing, ()) = timer.measure(Clock::Device, || {
                Ok(zk::reduce_into(fold, segments, &mut totals)?)
            })?;
            (timing, download(totals.view())?)
        }
        DataLocation::Host => {
            let (group, segments) = (timer.group.clone(), HostMatrix::new(&input, shape)?);
            timer.measure(Clock::Host, || {
                Ok(zk::host::reduce(&group, fold, segments)?)
            })?
        }
    };

    let oracle = FieldOracle::new(operation);
    let pairs = input.par_chunks(size.height).zip(totals);
    let is_correct = pairs.all(|(segment, total)| oracle.check_reduction(segment, total));
    Ok(Measurement {
        timing,
        work: WorkPerRun::Bytes(size_of_val(&input[..])),
        is_correct,
    })
}

pub fn measure_scan<F: DeviceField>(
    operation: FieldOperation,
    length: usize,
    timer: &mut Timer,
) -> Result<Measurement> {
    check_available_memory(&timer.device, 2 * length as u128, size_of::<F>())?;
    let input = generate_random_elements::<F>(length);
    let buffer = Buffer::from_slice(&timer.device, &input)?;
    let mut prefixes = Buffer::zeroed(&timer.device, input.len())?;
    let inclusive = Scan::inclusive(operation.into());
    let (timing, ()) = timer.measure(Clock::Device, || {
        Ok(zk::scan(inclusive, &buffer, &mut prefixes)?)
    })?;

    let (oracle, prefixes) = (FieldOracle::new(operation), download(prefixes.view())?);
    let scan_steps = prefixes.par_windows(2).zip(&input[1..]);
    let is_correct = prefixes[0] == input[0]
        && scan_steps.all(|(pair, &next)| oracle.check_binary(pair[0], next, pair[1]));
    Ok(Measurement {
        timing,
        work: WorkPerRun::Bytes(2 * size_of_val(&input[..])),
        is_correct,
    })
}

pub fn measure_elementwise<F: DeviceField>(
    operation: FieldOperation,
    length: usize,
    timer: &mut Timer,
) -> Result<Measurement> {
    check_available_memory(&timer.device, 3 * length as u128, size_of::<F>())?;
    let (left, right) = (
        generate_random_elements::<F>(length),
        generate_random_elements::<F>(length),
    );
    let left_buffer = Buffer::from_slice(&timer.device, &left)?;
    let right_buffer = Buffer::from_slice(&timer.device, &right)?;
    let mut results = Buffer::<F>::zeroed(&timer.device, length)?;
    let (timing, ()) = timer.measure(Clock::Device, || match operation {
        FieldOperation::Sum => Ok(zk::elementwise::add(
            &mut results,
            &left_buffer,
            &right_buffer,
        )?),
        FieldOperation::Product => Ok(zk::elementwise::mul(
            &mut results,
            &left_buffer,
            &right_buffer,
        )?),
    })?;

    let oracle = FieldOracle::new(operation);
    let triples = (left, right, download(results.view())?).into_par_iter();
    let is_correct = triples.all(|(left, right, result)| oracle.check_binary(left, right, result));
    Ok(Measurement {
        timing,
        work: WorkPerRun::Bytes(3 * length * size_of::<F>()),
        is_correct,
    })
}
