//! Transforms that are too large for a reference implementation on the host. Each column is a geometric
//! sequence, whose transform has a closed form.

use cyclotome_runtime::Device;
use cyclotome_runtime::testing::{devices, gpu};
use cyclotome_zk::Order::{BitReversed, Natural};
use cyclotome_zk::field::{BabyBear, Goldilocks, Stark252};
use cyclotome_zk::{
    DeviceField, DevicePrimeField, Domain, Fold, Matrix, Ntt, Order, Result, Scan, Shape,
};
use cyclotome_zk::{elementwise, gather_rows, scan_in_place};

/// Checks a forward transform on a coset and its inverse. It compares six rows directly, and all others
/// through the column sums.
fn check_round_trip<B: DevicePrimeField + DeviceField>(
    device: &Device,
    shape: Shape,
    order: Order,
) -> Result<()> {
    let (len, domain) = (
        shape.rows,
        Domain::new(shape.rows)?.with_shift(B::GENERATOR)?,
    );
    let forward = Ntt::forward(device, &domain, Natural, order);
    let mut matrix = Matrix::for_overwrite(device, shape)?;
    let step = B::from_u64(0x9e37_79b9_7f4a_7c15);
    elementwise::assign(matrix.view_mut().elements(), step)?;
    scan_in_place(Scan::exclusive(Fold::Product), matrix.view_mut().elements())?;
    let ratio = step.pow(shape.row_step() as u64);
    let first_terms = || {
        step.pow(shape.column_step() as u64)
            .powers()
            .take(shape.columns)
    };

    let rows = [0, 1, len / 3, len / 2, len - len / 7 - 1, len - 1];
    let assert_matches =
        |matrix: &Matrix<B>, factor_at_row: &dyn Fn(usize) -> B, sum: B| -> Result<()> {
            let mut gathered = Matrix::zeroed(device, Shape::row_major(rows.len(), shape.columns))?;
            gather_rows(matrix, &rows, &mut gathered)?;
            let actual = [gathered.to_rows()?, matrix.column_sums()?.to_vec()?].concat();
            let factors = rows.map(factor_at_row).into_iter().chain([sum]);
            let expected =
                factors.flat_map(|factor| first_terms().map(move |first| first * factor));
            assert!(
                actual.into_iter().eq(expected),
                "{device}: {} {shape:?} {order:?}",
                B::NAME
            );
            Ok(())
        };
    let geometric_sum = |x: B| (x.pow(len as u64) - B::ONE) * (x - B::ONE).inverse_or_zero();
    let index = |row: usize| match order {
        Natural => row,
        BitReversed => row.reverse_bits() >> (usize::BITS - domain.log_len()),
    };

    forward.run(&mut matrix)?;
    assert_matches(
        &matrix,
        &|row| geometric_sum(ratio * domain.point(index(row))),
        B::from_u64(len as u64),
    )?;
    Ntt::inverse(device, &domain, order, Natural).run(&mut matrix)?;
    assert_matches(&matrix, &|row| ratio.pow(row as u64), geometric_sum(ratio))
}

#[test]
fn small_transforms_match_the_closed_form() -> Result<()> {
    for device in &devices() {
        check_round_trip::<BabyBear>(device, Shape::row_major(64, 5), BitReversed)?;
        check_round_trip::<Goldilocks>(device, Shape::column_major(256, 3), Natural)?;
    }
    Ok(())
}

/// Above half the L2 cache, passes share a launch and synchronize through semaphores.
#[test]
fn matrices_larger_than_the_cache_match_the_closed_form() -> Result<()> {
    for device in devices().iter().filter(|device| !device.is_cpu()) {
        let columns = (device.info().cache_bytes / 2).div_ceil(8 << 13) + 1;
        check_round_trip::<Goldilocks>(device, Shape::column_major(1 << 13, columns), Natural)?;
        check_round_trip::<BabyBear>(
            device,
            Shape::column_major(1 << 15, columns / 2 + 1),
            BitReversed,
        )?;
    }
    Ok(())
}

/// A single column of that size needs several launches, which overlap on sm_90.
#[test]
fn one_column_larger_than_the_cache_matches_the_closed_form() -> Result<()> {
    for device in devices().iter().filter(|device| !device.is_cpu()) {
        let bytes = (device.info().cache_bytes / 2 + 1).next_power_of_two();
        check_round_trip::<Goldilocks>(device, Shape::column_major(bytes / 8, 1), BitReversed)?;
        check_round_trip::<BabyBear>(device, Shape::column_major(bytes / 4, 1), BitReversed)?;
        check_round_trip::<Stark252>(device, Shape::column_major(bytes / 32, 1), Natural)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_transforms_of_many_columns_match_the_closed_form() -> Result<()> {
    let device = &gpu().expect("this test needs a GPU");
    check_round_trip::<Goldilocks>(device, Shape::column_major(1 << 13, 70_001), BitReversed)?;
    check_round_trip::<BabyBear>(device, Shape::row_major(1 << 8, 70_001), Natural)?;
    check_round_trip::<Stark252>(device, Shape::column_major(1 << 4, 70_001), Natural)
}

/// The cases are one test, so that they never compete for device memory. Each runs if it fits in half of
/// that memory, since other tests may use the other half, and at least one must.
#[test]
#[ignore = "needs a GPU"]
fn gpu_transforms_of_several_gigabytes_match_the_closed_form() -> Result<()> {
    /// Returns whether the case fits in the device's memory.
    fn check_if_fits<B: DevicePrimeField + DeviceField>(
        device: &Device,
        shape: Shape,
        order: Order,
    ) -> Result<bool> {
        let domain = Domain::new(shape.rows)?.with_shift(B::GENERATOR)?;
        let scratch_bytes = Ntt::forward(device, &domain, Natural, order).scratch_bytes::<B>(shape);
        if 2 * (shape.span() * size_of::<B>() + 2 * scratch_bytes) > device.info().memory_bytes {
            eprintln!("skipped: {device} has too little memory for {shape:?}");
            return Ok(false);
        }
        check_round_trip::<B>(device, shape, order).map(|()| true)
    }
    let device = &gpu().expect("this test needs a GPU");
    let has_run = [
        check_if_fits::<BabyBear>(device, Shape::column_major(1 << 27, 2), Natural)?,
        check_if_fits::<BabyBear>(device, Shape::column_major(1 << 20, 4099), Natural)?,
        check_if_fits::<BabyBear>(device, Shape::row_major(1 << 24, 259), BitReversed)?,
        check_if_fits::<Goldilocks>(device, Shape::column_major(1 << 30, 1), Natural)?,
        check_if_fits::<Goldilocks>(device, Shape::row_major(1 << 30, 2), BitReversed)?,
        check_if_fits::<Stark252>(device, Shape::column_major(1 << 28, 1), Natural)?,
    ];
    assert!(
        has_run.contains(&true),
        "no case fits in the memory of {device}"
    );
    Ok(())
}
